//! Exact arithmetic on `mantissa * 2^exponent`, and the one rounding step.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Bits, NumberError};
use crate::limits::DECIMAL_EXPONENT;

/// The decimal limit in bits, rounded up.
const BINARY_EXPONENT: i64 = DECIMAL_EXPONENT * 3322 / 1000 + 1;

/// The mantissa is odd, or both parts are zero.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Float {
    pub mantissa: IBig,
    pub exponent: i64,
}

impl Float {
    pub fn new(mantissa: IBig, exponent: i64) -> Self {
        match mantissa.trailing_zeros() {
            Some(zeros) => Self { mantissa: mantissa >> zeros, exponent: exponent + zeros as i64 },
            None => Self { mantissa, exponent: 0 },
        }
    }

    pub fn magnitude(&self) -> UBig {
        (&self.mantissa).unsigned_abs()
    }

    /// The fewest bits of mantissa that hold it exactly.
    pub fn bits(&self) -> Bits {
        self.magnitude().bit_len() as Bits
    }

    /// Rounds half to even.
    pub fn round(self, precision: Bits) -> Result<Self, NumberError> {
        let magnitude = self.magnitude();
        let bits = magnitude.bit_len();
        if (self.exponent + bits as i64).abs() > BINARY_EXPONENT {
            return Err(NumberError::OutOfRange);
        }
        if bits <= precision as usize {
            return Ok(self);
        }
        let excess = bits - precision as usize;
        // The mantissa is odd, so only a single excess bit is a tie.
        let up = magnitude.bit(excess - 1) && (excess > 1 || magnitude.bit(excess));
        let kept = (magnitude >> excess) + u8::from(up);
        Ok(Self::new(IBig::from_parts(self.mantissa.sign(), kept), self.exponent + excess as i64))
    }

    pub fn to_i64(&self) -> Option<i64> {
        (0..64).contains(&self.exponent).then(|| self.floor().try_into().ok())?
    }

    pub fn floor(&self) -> IBig {
        let shift = self.exponent.unsigned_abs() as usize;
        if self.exponent >= 0 { &self.mantissa << shift } else { &self.mantissa >> shift }
    }

    /// Both mantissas on one scale, and that scale's exponent.
    fn aligned(&self, other: &Self) -> (IBig, IBig, i64) {
        let exponent = self.exponent.min(other.exponent);
        let scaled = |float: &Self| &float.mantissa << (float.exponent - exponent) as usize;
        (scaled(self), scaled(other), exponent)
    }

    pub fn add(&self, other: &Self) -> Self {
        let (a, b, exponent) = self.aligned(other);
        Self::new(a + b, exponent)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let (a, b, _) = self.aligned(other);
        a.cmp(&b)
    }

    pub fn multiply(&self, other: &Self) -> Self {
        Self::new(&self.mantissa * &other.mantissa, self.exponent + other.exponent)
    }

    /// A quotient that rounds as the exact one would. `other` is not zero.
    pub fn divide(&self, other: &Self, precision: Bits) -> Self {
        let (dividend, divisor) = (self.magnitude(), other.magnitude());
        let shift = (precision as usize + 2 + divisor.bit_len()).saturating_sub(dividend.bit_len());
        let (quotient, remainder) = (dividend << shift).div_rem(&divisor);
        // A last bit stands for whatever remains, so that it is never taken for a tie.
        let sticky = (quotient << 1) + u8::from(!remainder.is_zero());
        let sign = self.mantissa.sign() * other.mantissa.sign();
        Self::new(IBig::from_parts(sign, sticky), self.exponent - other.exponent - shift as i64 - 1)
    }
}
