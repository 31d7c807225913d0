//! Numbers to and from decimal text.

use std::fmt;
use std::str::FromStr;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};

use super::float::Float;
use super::{Bits, Number, NumberError};
use crate::limits::DECIMAL_EXPONENT;

/// Digits past these cannot change the rounded result by more than its last bit.
const DIGITS_READ: usize = 1_000;

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        if let Some(small) = text.parse::<i64>().ok().filter(|small| *small != 0) {
            return Ok(small.into());
        }
        let negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if matches!(unsigned, "Inf" | "inf") {
            return Ok(Self::infinity(negative));
        }
        let (digits, exponent) = split_decimal(unsigned)?;
        let digits = digits.trim_start_matches('0');
        if digits.is_empty() {
            return Ok(Self::zero(negative, Self::TEXT_BITS));
        }
        if exponent.saturating_add(digits.len() as i64).unsigned_abs() > DECIMAL_EXPONENT as u64 + 1
        {
            return Err(NumberError::OutOfRange);
        }
        let read = digits.len().min(DIGITS_READ);
        let exponent = exponent + (digits.len() - read) as i64;
        let mantissa: IBig = digits[..read].parse().map_err(|_| NumberError::Syntax)?;
        let mantissa = Float::new(if negative { -mantissa } else { mantissa }, 0);
        let scale = Float::new(IBig::from(10).pow(exponent.unsigned_abs() as usize), 0);
        let exact = match exponent < 0 {
            true => mantissa.divide(&scale, Self::TEXT_BITS),
            false => mantissa.multiply(&scale),
        };
        Self::rounded(exact, Self::TEXT_BITS)
    }
}

/// Splits `12.5e3` into `125` and 2.
fn split_decimal(text: &str) -> Result<(String, i64), NumberError> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let all_digits = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
    if !all_digits(&digits) || !all_digits(exponent.strip_prefix(['-', '+']).unwrap_or(exponent)) {
        return Err(NumberError::Syntax);
    }
    let exponent: i64 = exponent.parse().map_err(|_| NumberError::OutOfRange)?;
    Ok((digits, exponent.saturating_sub(fraction.len() as i64)))
}

/// The value `0.DIGITS * 10^point`, with no zero at either end of its digits.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    fn exact(mantissa: UBig, exponent: i64) -> Self {
        let shift = exponent.unsigned_abs() as usize;
        let whole =
            if exponent < 0 { mantissa * UBig::from(5_u8).pow(shift) } else { mantissa << shift };
        let digits = whole.to_string().into_bytes();
        let mut decimal = Self { point: digits.len() as i64 + exponent.min(0), digits };
        decimal.round_down(usize::MAX);
        decimal
    }

    /// The shortest decimal that reads back as `float`. Among those it makes Go's choice, since
    /// the text reaches users' resources.
    fn shortest(float: &Float, precision: Bits) -> Self {
        let mut decimal = Self::exact(float.magnitude(), float.exponent);
        // A bit is worth 0.3 digits. No other decimal this short rounds to the same float.
        if decimal.digits.len() + 3 < precision as usize * 3 / 10 {
            return decimal;
        }
        // With one more bit than the precision, the lowest bit is half a step.
        let shift = precision as usize + 1 - float.magnitude().bit_len();
        let (wide, exponent) = (float.magnitude() << shift, float.exponent - shift as i64);
        let lower = Self::exact(&wide - 1_u8, exponent);
        let upper = Self::exact(&wide + 1_u8, exponent);
        let ties_read_back = !wide.bit(1);
        for at in 0..decimal.digits.len() {
            let (low, own, high) = (lower.digit(at), decimal.digit(at), upper.digit(at));
            let may_cut = low != own || (ties_read_back && at + 1 == lower.digits.len());
            let may_raise =
                own != high && (ties_read_back || own + 1 < high || at + 1 < upper.digits.len());
            match (may_cut, may_raise) {
                (true, true) => decimal.round(at + 1),
                (true, false) => decimal.round_down(at + 1),
                (false, true) => decimal.round_up(at + 1),
                (false, false) => continue,
            }
            break;
        }
        decimal
    }

    fn digit(&self, at: usize) -> u8 {
        self.digits.get(at).copied().unwrap_or(b'0')
    }

    /// Keeps `length` digits, rounding half to even.
    fn round(&mut self, length: usize) {
        let is_tie = self.digit(length) == b'5' && length + 1 == self.digits.len();
        let is_odd = length > 0 && self.digit(length - 1) % 2 == 1;
        let up = if is_tie { is_odd } else { self.digit(length) >= b'5' };
        if up { self.round_up(length) } else { self.round_down(length) }
    }

    fn round_down(&mut self, length: usize) {
        self.digits.truncate(length);
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
    }

    fn round_up(&mut self, length: usize) {
        if length >= self.digits.len() {
            return;
        }
        self.digits.truncate(length);
        while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
        match self.digits.last_mut() {
            Some(last) => *last += 1,
            None => (self.digits, self.point) = (vec![b'1'], self.point + 1),
        }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = String::from_utf8_lossy(&self.digits);
        let places = self.point.unsigned_abs() as usize;
        if self.point <= 0 {
            write!(f, "0.{}{digits}", "0".repeat(places))
        } else if places >= digits.len() {
            write!(f, "{digits}{}", "0".repeat(places - digits.len()))
        } else {
            write!(f, "{}.{}", &digits[..places], &digits[places..])
        }
    }
}

/// How many of a number's decimal digits to keep.
#[derive(Clone, Copy)]
pub enum Precision {
    /// The fewest that read back as the same number.
    Shortest,
    Significant(usize),
    /// Up to this many places after the point.
    Places(usize),
}

impl Number {
    /// The magnitude as `0.DIGITS * 10^point`, rounded half to even, with no zero at either end of
    /// the digits. Zero and the infinities have none.
    pub fn to_digits(&self, precision: Precision) -> (String, i64) {
        let Some(float) = self.finite().filter(|_| !self.is_zero()) else {
            return (String::new(), 0);
        };
        let mut decimal = Decimal::exact(float.magnitude(), float.exponent);
        match precision {
            Precision::Shortest => decimal = Decimal::shortest(&float, self.precision()),
            Precision::Significant(digits) => decimal.round(digits),
            Precision::Places(places) => match places.checked_add_signed(decimal.point as isize) {
                Some(digits) => decimal.round(digits),
                None => decimal.round_down(0),
            },
        }
        (String::from_utf8_lossy(&decimal.digits).into_owned(), decimal.point)
    }

    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        let magnitude = match (self.to_i64(), self.finite()) {
            (Some(whole), _) => whole.unsigned_abs() as f64,
            (None, Some(float)) => {
                let exact = Decimal::exact(float.magnitude(), float.exponent);
                exact.to_string().parse().unwrap_or(f64::NAN)
            }
            (None, None) => f64::INFINITY,
        };
        if self.has_minus_sign() { -magnitude } else { magnitude }
    }

    /// Go's `%.10g`, by which sets of compound values are ordered.
    pub(crate) fn to_ten_digits(&self) -> String {
        let Some(float) = self.finite().filter(|_| !self.is_zero()) else {
            return self.to_string();
        };
        let mut decimal = Decimal::exact(float.magnitude(), float.exponent);
        decimal.round(10);
        let (sign, exponent) = (if self.is_negative() { "-" } else { "" }, decimal.point - 1);
        if (-4..10).contains(&exponent) {
            return format!("{sign}{decimal}");
        }
        decimal.point = 1;
        format!("{sign}{decimal}e{exponent:+03}")
    }
}

/// The shortest decimal that reads back the same at the number's precision, with no exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(whole) = self.to_printed_i64() {
            return write!(f, "{whole}");
        }
        let sign = if self.has_minus_sign() { "-" } else { "" };
        match self.finite() {
            None => f.write_str(if self.is_negative() { "-Inf" } else { "+Inf" }),
            Some(_) if self.is_zero() => write!(f, "{sign}0"),
            Some(float) => write!(f, "{sign}{}", Decimal::shortest(&float, self.precision())),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
