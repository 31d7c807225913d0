//! Arithmetic as Terraform does it. A result is rounded to the higher precision of its operands,
//! and a zero gets its sign by the rules of IEEE 754.

use super::float::Float;
use super::{Bits, Number, NumberError, Repr, Result, fits};

impl Number {
    pub fn negated(&self) -> Self {
        let (negative, precision) = (!self.has_minus_sign(), self.precision());
        match self.to_i64().and_then(i64::checked_neg) {
            Some(0) => Self::zero(negative, precision),
            Some(value) => Self(Repr::Int(value, precision)),
            None => match self.finite() {
                Some(float) => Self::exact(Float::new(-float.mantissa, float.exponent), precision),
                None => Self(Repr::Infinite { negative, precision }),
            },
        }
    }

    pub fn abs(&self) -> Self {
        if self.has_minus_sign() { self.negated() } else { self.clone() }
    }

    /// Never gives negative zero, and neither does `ceil`.
    pub fn floor(&self) -> Self {
        match &self.0 {
            Repr::Big(float, precision) => Self::exact(Float::new(float.floor(), 0), *precision),
            _ => self.clone().without_negative_zero(),
        }
    }

    pub fn ceil(&self) -> Self {
        self.negated().floor().negated().without_negative_zero()
    }

    /// Rounds towards zero.
    fn trunc(&self) -> Self {
        if self.is_negative() { self.ceil() } else { self.floor() }
    }

    fn without_negative_zero(self) -> Self {
        if self.is_zero() { self.abs() } else { self }
    }

    fn rounded_to(self, precision: Bits) -> Result {
        match self.finite() {
            _ if self.is_zero() => Ok(Self::zero(self.has_minus_sign(), precision)),
            Some(float) => Self::rounded(float, precision),
            None => Ok(Self(Repr::Infinite { negative: self.is_negative(), precision })),
        }
    }

    fn joint_precision(&self, other: &Self) -> Bits {
        self.precision().max(other.precision())
    }

    fn differs_in_sign(&self, other: &Self) -> bool {
        self.has_minus_sign() != other.has_minus_sign()
    }

    /// The quick way, for small integers whose result needs no rounding. It leaves out zero, which
    /// has a sign to work out.
    fn with_ints(&self, other: &Self, op: fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let (result, precision) =
            (op(self.to_i64()?, other.to_i64()?)?, self.joint_precision(other));
        (result != 0 && fits(result, precision)).then_some(Self(Repr::Int(result, precision)))
    }

    pub fn plus(&self, other: &Self) -> Result {
        if let Some(sum) = self.with_ints(other, i64::checked_add) {
            return Ok(sum);
        }
        let precision = self.joint_precision(other);
        match (self.finite(), other.finite()) {
            _ if self.is_zero() && other.is_zero() => {
                Ok(Self::zero(self.has_minus_sign() && other.has_minus_sign(), precision))
            }
            (Some(a), Some(b)) => Self::rounded(a.add(&b), precision),
            (None, None) if self != other => Err(NumberError::Undefined),
            (None, _) => self.clone().rounded_to(precision),
            (_, None) => other.clone().rounded_to(precision),
        }
    }

    pub fn minus(&self, other: &Self) -> Result {
        self.plus(&other.negated())
    }

    /// A product gains as much precision as it needs to be exact, up to 512 bits.
    pub fn times(&self, other: &Self) -> Result {
        if let Some(product) = self.with_ints(other, i64::checked_mul) {
            return Ok(product);
        }
        let product = self.product(other, Self::TEXT_BITS)?;
        let needed = product.finite().map_or(0, |float| float.bits());
        product.rounded_to(needed.max(self.joint_precision(other)))
    }

    fn product(&self, other: &Self, precision: Bits) -> Result {
        let (negative, has_zero) = (self.differs_in_sign(other), self.is_zero() || other.is_zero());
        match (self.finite(), other.finite()) {
            (Some(_), Some(_)) if has_zero => Ok(Self::zero(negative, precision)),
            (Some(a), Some(b)) => Self::rounded(a.multiply(&b), precision),
            _ if has_zero => Err(NumberError::Undefined),
            _ => Ok(Self(Repr::Infinite { negative, precision })),
        }
    }

    /// Anything but zero, divided by zero, is infinite.
    pub fn divided_by(&self, other: &Self) -> Result {
        let exactly = |a: i64, b: i64| (a.checked_rem(b)? == 0).then(|| a / b);
        if let Some(quotient) = self.with_ints(other, exactly) {
            return Ok(quotient);
        }
        let (negative, precision) = (self.differs_in_sign(other), self.joint_precision(other));
        match (self.finite(), other.finite()) {
            (None, None) => Err(NumberError::Undefined),
            _ if self.is_zero() && other.is_zero() => Err(NumberError::Undefined),
            _ if self.is_zero() || other.is_infinite() => Ok(Self::zero(negative, precision)),
            (Some(a), Some(b)) if !other.is_zero() => {
                Self::rounded(a.divide(&b, precision), precision)
            }
            _ => Ok(Self(Repr::Infinite { negative, precision })),
        }
    }

    /// Has the sign and the precision of `self`. A zero divisor leaves `self` as it is.
    pub fn remainder(&self, other: &Self) -> Result {
        let precision = self.precision();
        if let (Repr::Int(a, _), Some(b)) = (&self.0, other.to_i64())
            && fits(*a, precision)
            && let Some(remainder) = a.checked_rem(b)
        {
            return Ok(Self(Repr::Int(remainder, precision)));
        }
        if self.is_infinite() || other.is_infinite() {
            return self.times(other);
        }
        if other.is_zero() {
            return Ok(self.clone());
        }
        let quotient = self.divided_by(other)?.trunc().rounded_to(precision)?;
        self.minus(&other.product(&quotient, precision)?)
    }
}
