//! Numbers: binary floats, each with a precision of its own, as in Terraform.
//!
//! Decimal arithmetic would give other counts than Terraform does (`ceil(0.15 * 100)` is 16), and
//! so destroy adopted objects. A number that is read from text has 512 bits, a length or an index
//! has 64, and the result of `pow` or `log` has 53. The precision decides how a result is rounded
//! and how many digits are printed, so `length(a) / length(b)` has fewer digits than `1 / 3`.

mod arithmetic;
mod compare;
mod decimal;
mod float;

use std::sync::Arc;

use dashu_int::IBig;
pub use decimal::Precision;
use float::Float;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("a decimal number is required")]
    Syntax,
    #[error("the result is not a number")]
    Undefined,
    #[error("the number exceeds the limit of 1e±{}", crate::limits::DECIMAL_EXPONENT)]
    OutOfRange,
}

type Result<T = Number> = std::result::Result<T, NumberError>;

/// A precision: the number of bits in a mantissa.
type Bits = u32;

#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// Every whole number that fits, except negative zero.
    Int(i64, Bits),
    NegativeZero(Bits),
    Big(Arc<Float>, Bits),
    Infinite {
        negative: bool,
        precision: Bits,
    },
}

impl Number {
    /// The precision of a number that is read from text.
    const TEXT_BITS: Bits = 512;
    /// The precision of a length, an index, or another integer that Terraform computes itself.
    const COUNT_BITS: Bits = 64;
    const F64_BITS: Bits = f64::MANTISSA_DIGITS;

    /// It has the lowest precision, so a sum with it takes that of the other number.
    pub const ZERO: Self = Self::zero(false, Self::F64_BITS);

    const fn zero(negative: bool, precision: Bits) -> Self {
        Self(if negative { Repr::NegativeZero(precision) } else { Repr::Int(0, precision) })
    }

    pub const fn infinity(negative: bool) -> Self {
        Self(Repr::Infinite { negative, precision: Self::F64_BITS })
    }

    /// Whether both are sure to give the same results. Equal numbers may differ in their precision.
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Int(a, a_bits), Repr::Int(b, b_bits)) => (a, a_bits) == (b, b_bits),
            (Repr::NegativeZero(a), Repr::NegativeZero(b)) => a == b,
            (Repr::Big(a, a_bits), Repr::Big(b, b_bits)) => Arc::ptr_eq(a, b) && a_bits == b_bits,
            _ => false,
        }
    }

    /// An integer with the 64-bit precision of a length or an index.
    pub const fn count(value: i64) -> Self {
        Self(Repr::Int(value, Self::COUNT_BITS))
    }

    /// An integer with 64 bits of precision, or with as many as it needs.
    pub fn from_integer(value: IBig) -> Result {
        let float = Float::new(value, 0);
        let precision = float.bits().saturating_add(float.exponent as Bits);
        Self::rounded(float, precision.max(Self::COUNT_BITS))
    }

    /// The number that the printed digits of `value` read as.
    pub fn from_f64(value: f64) -> Result {
        if value.is_finite() { format!("{value:e}").parse() } else { Self::from_f64_exactly(value) }
    }

    /// Exactly `value`, with the 53-bit precision of an `f64`.
    pub fn from_f64_exactly(value: f64) -> Result {
        const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        let fraction = value.to_bits() & ((1 << FRACTION_BITS) - 1);
        let (mantissa, exponent) = match value.abs().to_bits() >> FRACTION_BITS {
            _ if value.is_nan() => return Err(NumberError::Undefined),
            _ if value.is_infinite() => return Ok(Self::infinity(value < 0.0)),
            0 => (fraction, -1074),
            biased => (fraction | 1 << FRACTION_BITS, biased as i64 - 1075),
        };
        let magnitude = Self::rounded(Float::new(mantissa.into(), exponent), Self::F64_BITS)?;
        Ok(if value.is_sign_negative() { magnitude.negated() } else { magnitude })
    }

    fn rounded(exact: Float, precision: Bits) -> Result {
        Ok(Self::exact(exact.round(precision)?, precision))
    }

    /// `float` must be in range, and fit the precision.
    fn exact(float: Float, precision: Bits) -> Self {
        Self(match float.to_i64() {
            Some(small) => Repr::Int(small, precision),
            None => Repr::Big(Arc::new(float), precision),
        })
    }

    fn precision(&self) -> Bits {
        match self.0 {
            Repr::Int(_, precision)
            | Repr::NegativeZero(precision)
            | Repr::Big(_, precision)
            | Repr::Infinite { precision, .. } => precision,
        }
    }

    fn finite(&self) -> Option<Float> {
        match &self.0 {
            Repr::Big(float, _) => Some(Float::clone(float)),
            _ => Some(Float::new(self.to_i64()?.into(), 0)),
        }
    }

    /// Whether it has another precision than a number that is read from text.
    pub(crate) fn has_own_precision(&self) -> bool {
        self.precision() != Self::TEXT_BITS && !self.is_infinite()
    }

    /// The number as it comes back from a provider or from the state. An integer of up to 64 bits
    /// travels exactly, and any other number as its printed digits.
    pub(crate) fn as_stored(&self) -> Self {
        match self.0 {
            Repr::Int(value, _) => value.into(),
            _ => self.to_string().parse().unwrap_or_else(|_| self.clone()),
        }
    }

    /// The value, if it is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Int(value, _) => Some(value),
            Repr::NegativeZero(_) => Some(0),
            _ => None,
        }
    }

    /// The value, if it prints just as that `i64` does. Negative zero and `pow(2, 60)` do not.
    pub(crate) fn to_printed_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Int(value, precision) if fits(value, precision) => Some(value),
            _ => None,
        }
    }

    /// The value, if it is whole.
    pub fn to_integer(&self) -> Option<IBig> {
        self.finite().filter(|float| float.exponent >= 0).map(|float| float.floor())
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Int(..) | Repr::NegativeZero(_) => true,
            Repr::Big(float, _) => float.exponent >= 0,
            Repr::Infinite { .. } => false,
        }
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    pub fn is_zero(&self) -> bool {
        self.to_i64() == Some(0)
    }

    /// Whether it is below zero.
    pub fn is_negative(&self) -> bool {
        self.has_minus_sign() && !self.is_zero()
    }

    /// Whether it is below zero, or is negative zero.
    pub fn has_minus_sign(&self) -> bool {
        match &self.0 {
            Repr::Int(value, _) => *value < 0,
            Repr::NegativeZero(_) => true,
            Repr::Big(float, _) => float.mantissa < IBig::ZERO,
            Repr::Infinite { negative, .. } => *negative,
        }
    }
}

/// Whether a mantissa of this precision holds every integer up to `value`.
fn fits(value: i64, precision: Bits) -> bool {
    value.unsigned_abs().unbounded_shr(precision) == 0
}

macro_rules! from_integers {
    ($($integer:ty => $precision:expr),*) => {$(
        impl From<$integer> for Number {
            fn from(value: $integer) -> Self {
                match value.try_into() {
                    Ok(small) => Self(Repr::Int(small, $precision)),
                    Err(_) => Self::exact(Float::new(value.into(), 0), $precision),
                }
            }
        }
    )*};
}

// A `usize` is a length or an index. Any other integer is taken as if it were read from text.
from_integers!(usize => Self::COUNT_BITS, u64 => Self::TEXT_BITS, i128 => Self::TEXT_BITS);

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(Repr::Int(value, Self::TEXT_BITS))
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Self {
        i64::from(value).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn n(text: &str) -> Number {
        text.parse().unwrap()
    }

    #[test]
    fn arithmetic_is_binary() {
        assert_eq!(n("0.1").plus(&n("0.2")).unwrap(), n("0.3"));
        assert_eq!(n("0.15").times(&n("100")).unwrap().ceil(), n("16"));
        assert_eq!(n("0.16").times(&n("100")).unwrap().floor(), n("15"));
        assert_eq!(n("100").divided_by(&n("3")).unwrap().times(&n("3")).unwrap(), n("100"));
        let thirds = n("2").divided_by(&n("3")).unwrap();
        assert_eq!(thirds.to_string(), format!("0.{}7", "6".repeat(153)));
    }

    #[test]
    fn a_number_equals_what_the_state_gives_back() {
        let third = Number::count(1).divided_by(&Number::count(3)).unwrap();
        let root = Number::from_f64_exactly(2_f64.sqrt()).unwrap();
        for (number, text) in [(third, "0.33333333333333333334"), (root, "1.4142135623730951")] {
            assert_eq!(number.to_string(), text);
            assert_eq!(foldhash::HashSet::from_iter([number.clone(), n(text)]).len(), 1);
            assert!(number.cmp(&n(text)).is_eq() && number.compare_exactly(&n(text)).is_ne());
        }
        let stored = |value: f64| Number::from_f64_exactly(value).unwrap().as_stored().to_string();
        assert_eq!(stored(2_f64.powi(60)), "1152921504606846976");
        assert_eq!(stored(2_f64.powi(64)), "18446744073709550000");
        assert_eq!(stored(-0.0), "-0");
    }

    #[test]
    fn digits_round_half_to_even() {
        assert_eq!(n("-12.5").to_digits(Precision::Places(0)), ("12".into(), 2));
        assert_eq!(n("0.5").to_digits(Precision::Places(0)).0, "");
        assert_eq!(n("999").to_digits(Precision::Significant(2)), ("1".into(), 4));
        assert_eq!(n("0.01").to_digits(Precision::Shortest), ("1".into(), -1));
    }

    #[test]
    fn remainders_follow_the_dividend() {
        assert_eq!(n("-7").remainder(&n("3")).unwrap(), n("-1"));
        assert_eq!(n("5.5").remainder(&n("2")).unwrap(), n("1.5"));
        assert_eq!(n("5").remainder(&n("0")).unwrap(), n("5"));
    }

    #[test]
    fn the_edges_of_small_integers_hold() {
        let least = Number::from(i64::MIN);
        assert_eq!(least.negated().to_string(), "9223372036854775808");
        assert_eq!(least.negated().negated(), least);
        assert_eq!(least.divided_by(&n("-1")).unwrap(), least.negated());
        assert!(n("-0.5").floor() < n("-0.5") && n("-0.5").ceil().is_zero());
    }

    #[test]
    fn undefined_and_huge_results_are_errors() {
        assert_eq!(n("0").divided_by(&n("0")), Err(NumberError::Undefined));
        assert!(n("1").divided_by(&n("0")).unwrap().is_infinite());
        assert_eq!("1e100000000".parse::<Number>(), Err(NumberError::OutOfRange));
        assert_eq!(n("1e9000").times(&n("1e9000")), Err(NumberError::OutOfRange));
    }

    #[test]
    fn decimals_read_back_as_written() {
        for text in ["0.1", "-19.99", "0.0000001", "123456789012345678901234567890.5", "0.5"] {
            assert_eq!(n(text).to_string(), text);
        }
        assert_eq!(n("1e400").to_string(), format!("1{}", "0".repeat(400)));
        for text in ["", " 1", "1e", ".", "0x10", "1_000", "--1"] {
            assert_eq!(text.parse::<Number>(), Err(NumberError::Syntax), "{text}");
        }
    }
}
