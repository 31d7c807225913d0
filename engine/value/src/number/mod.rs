//! Numbers: binary floats with 512 bits of mantissa, as in Terraform.
//!
//! Decimal arithmetic would give other counts than Terraform does (`ceil(0.15 * 100)` is 16), and
//! so destroy adopted objects. Every operation is exact, and then rounded once.

mod decimal;
mod float;

use std::cmp::Ordering;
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
    #[error("the number is past the limit of 1e±{}", crate::limits::DECIMAL_EXPONENT)]
    OutOfRange,
}

type Outcome = Result<Number, NumberError>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Number(Repr);

/// Each number has one representation, so equality is structural.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Int(i64),
    Float(Arc<Float>),
    Infinite { negative: bool },
}

impl Number {
    pub const ZERO: Self = Self(Repr::Int(0));

    pub const fn infinity(negative: bool) -> Self {
        Self(Repr::Infinite { negative })
    }

    /// The number that prints as `value` does.
    pub fn from_f64(value: f64) -> Outcome {
        match value {
            _ if value.is_nan() => Err(NumberError::Undefined),
            _ if value.is_infinite() => Ok(Self::infinity(value < 0.0)),
            _ => format!("{value:e}").parse(),
        }
    }

    pub fn from_integer(value: IBig) -> Outcome {
        Self::rounded(Float::new(value, 0))
    }

    fn rounded(exact: Float) -> Outcome {
        let float = exact.round()?;
        Ok(Self(float.to_i64().map_or_else(|| Repr::Float(Arc::new(float)), Repr::Int)))
    }

    fn finite(&self) -> Option<Float> {
        match &self.0 {
            Repr::Int(value) => Some(Float::new((*value).into(), 0)),
            Repr::Float(float) => Some(Float::clone(float)),
            Repr::Infinite { .. } => None,
        }
    }

    /// The value, if it is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if it is whole.
    pub fn to_integer(&self) -> Option<IBig> {
        self.finite().filter(|float| float.exponent >= 0).map(|float| float.floor())
    }

    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        match self.0 {
            Repr::Int(value) => value as f64,
            _ => self.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Int(_) => true,
            Repr::Float(float) => float.exponent >= 0,
            Repr::Infinite { .. } => false,
        }
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Int(value) => *value < 0,
            Repr::Float(float) => float.mantissa < IBig::ZERO,
            Repr::Infinite { negative } => *negative,
        }
    }

    pub fn negated(&self) -> Self {
        match self.to_i64().and_then(i64::checked_neg) {
            Some(value) => value.into(),
            None if self.is_infinite() => Self::infinity(!self.is_negative()),
            None => self.map_exactly(|float| Float::new(-float.mantissa, float.exponent)),
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { self.negated() } else { self.clone() }
    }

    pub fn floor(&self) -> Self {
        if self.is_integer() {
            return self.clone();
        }
        self.map_exactly(|float| Float::new(float.floor(), 0))
    }

    pub fn ceil(&self) -> Self {
        self.negated().floor().negated()
    }

    /// Rounds towards zero.
    pub fn trunc(&self) -> Self {
        if self.is_negative() { self.ceil() } else { self.floor() }
    }

    /// Applies a change that cannot leave the range, to a finite number.
    fn map_exactly(&self, change: impl FnOnce(Float) -> Float) -> Self {
        let changed = self.finite().and_then(|float| Self::rounded(change(float)).ok());
        changed.unwrap_or_else(|| self.clone())
    }

    fn with_ints(&self, other: &Self, op: fn(i64, i64) -> Option<i64>) -> Option<Self> {
        op(self.to_i64()?, other.to_i64()?).map(Self::from)
    }

    pub fn plus(&self, other: &Self) -> Outcome {
        if let Some(sum) = self.with_ints(other, i64::checked_add) {
            return Ok(sum);
        }
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => Self::rounded(a.add(&b)),
            (None, None) if self != other => Err(NumberError::Undefined),
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    pub fn minus(&self, other: &Self) -> Outcome {
        self.plus(&other.negated())
    }

    pub fn times(&self, other: &Self) -> Outcome {
        if let Some(product) = self.with_ints(other, i64::checked_mul) {
            return Ok(product);
        }
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => Self::rounded(a.multiply(&b)),
            _ if self.is_zero() || other.is_zero() => Err(NumberError::Undefined),
            _ => Ok(Self::infinity(self.is_negative() != other.is_negative())),
        }
    }

    /// Anything but zero, divided by zero, is infinite.
    pub fn divided_by(&self, other: &Self) -> Outcome {
        let exactly = |a: i64, b: i64| (a.checked_rem(b)? == 0).then(|| a / b);
        if let Some(quotient) = self.with_ints(other, exactly) {
            return Ok(quotient);
        }
        match (self.finite(), other.finite()) {
            (None, None) => Err(NumberError::Undefined),
            (Some(_), None) => Ok(Self::ZERO),
            _ if self.is_zero() && other.is_zero() => Err(NumberError::Undefined),
            (Some(a), Some(b)) if !other.is_zero() => Self::rounded(a.divide(&b)),
            _ => Ok(Self::infinity(self.is_negative() != other.is_negative())),
        }
    }

    /// Has the sign of `self`. A zero divisor leaves `self` as it is.
    pub fn remainder(&self, other: &Self) -> Outcome {
        if let Some(remainder) = self.with_ints(other, i64::checked_rem) {
            return Ok(remainder);
        }
        if self.is_infinite() || other.is_infinite() {
            return self.times(other);
        }
        if other.is_zero() {
            return Ok(self.clone());
        }
        self.minus(&other.times(&self.divided_by(other)?.trunc())?)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Repr::Int(a), Repr::Int(b)) = (&self.0, &other.0) {
            return a.cmp(b);
        }
        let side = |number: &Self| match number.0 {
            Repr::Infinite { negative: true } => -1,
            Repr::Infinite { negative: false } => 1,
            _ => 0,
        };
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => side(self).cmp(&side(other)),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Number {
            fn from(value: $integer) -> Self {
                Self(match value.try_into() {
                    Ok(small) => Repr::Int(small),
                    Err(_) => Repr::Float(Arc::new(Float::new(value.into(), 0))),
                })
            }
        }
    )*};
}

from_integers!(u64, usize, i128);

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(Repr::Int(value))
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
