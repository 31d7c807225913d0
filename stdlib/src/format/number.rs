//! Numbers as Go's `math/big` formats them.

use dashu_int::ops::UnsignedAbs;
use esker_value::{Number, Precision};

use super::verb::Verb;
use crate::call::{Buffer, Fault, Result, check_text_size};

/// What `%v` gives.
pub fn plain(number: &Number) -> Result<String> {
    if number.is_infinite() {
        return Ok(number.to_string());
    }
    Ok(format!("{}{}", if number.has_minus_sign() { "-" } else { "" }, general(number, None)?))
}

pub fn write(out: &mut Buffer, verb: &Verb, number: &Number) -> Result<()> {
    let is_integer_verb = "bdoxX".contains(verb.letter);
    let (radix_mark, digits) = match verb.letter {
        _ if is_integer_verb => integer(verb, number)?,
        _ if number.is_infinite() => ("", "Inf".to_owned()),
        'E' | 'G' => ("", fractional(verb, number)?.to_uppercase()),
        _ => ("", fractional(verb, number)?),
    };
    if digits.is_empty() {
        return Ok(());
    }
    let sign = match () {
        () if number.is_negative() || (number.has_minus_sign() && !is_integer_verb) => "-",
        () if verb.has('+') => "+",
        () if verb.has(' ') => " ",
        () if number.is_infinite() => "+",
        () => "",
    };
    let missing = verb.width.saturating_sub(sign.len() + radix_mark.len() + digits.len());
    let takes_zeros = match is_integer_verb {
        true => verb.precision.is_none() && !verb.has('-'),
        false => !number.is_infinite(),
    };
    let (before, zeros, after) = match (verb.has('0') && takes_zeros, verb.has('-')) {
        (true, _) => (0, missing, 0),
        (false, true) => (0, 0, missing),
        (false, false) => (missing, 0, 0),
    };
    out.fill(' ', before)?;
    out.push(sign)?;
    out.push(radix_mark)?;
    out.fill('0', zeros)?;
    out.push(&digits)?;
    out.fill(' ', after)
}

/// The mark of the radix, if it was asked for, and the digits.
fn integer(verb: &Verb, number: &Number) -> Result<(&'static str, String)> {
    let whole = number.to_integer().ok_or_else(|| Fault::new("the verb needs a whole number"))?;
    let whole = whole.unsigned_abs();
    let (mark, digits) = match verb.letter {
        _ if whole.is_zero() && verb.precision == Some(0) => ("", String::new()),
        'b' => ("0b", format!("{whole:b}")),
        'o' => ("0", format!("{whole:o}")),
        'x' => ("0x", format!("{whole:x}")),
        'X' => ("0X", format!("{whole:X}")),
        _ => ("", whole.to_string()),
    };
    let zeros = verb.precision.unwrap_or(0).saturating_sub(digits.len());
    check_text_size(zeros)?;
    Ok((if verb.has('#') { mark } else { "" }, "0".repeat(zeros) + &digits))
}

fn fractional(verb: &Verb, number: &Number) -> Result<String> {
    let places = verb.precision.unwrap_or(6);
    match verb.letter {
        'f' => {
            let (digits, point) = number.to_digits(Precision::Places(places));
            fixed(&digits, point, places)
        }
        'e' | 'E' => {
            let (digits, point) = number.to_digits(Precision::Significant(places + 1));
            scientific(&digits, point, places)
        }
        _ => general(number, verb.precision.map(|digits| digits.max(1))),
    }
}

/// Scientific for large and small exponents, fixed otherwise, and with no trailing zeros.
fn general(number: &Number, significant: Option<usize>) -> Result<String> {
    let (digits, point) =
        number.to_digits(significant.map_or(Precision::Shortest, Precision::Significant));
    if (-4..significant.unwrap_or(6) as i64).contains(&(point - 1)) {
        fixed(&digits, point, (digits.len() as i64 - point).max(0) as usize)
    } else {
        scientific(&digits, point, digits.len() - 1)
    }
}

fn fixed(digits: &str, point: i64, places: usize) -> Result<String> {
    check_text_size(places)?;
    let digit = |at: i64| {
        let digit = usize::try_from(at).ok().and_then(|at| digits.as_bytes().get(at));
        digit.map_or('0', |digit| char::from(*digit))
    };
    let mut text: String = ((point - 1).min(0)..point).map(digit).collect();
    if places > 0 {
        text.push('.');
        text.extend((point..point + places as i64).map(digit));
    }
    Ok(text)
}

fn scientific(digits: &str, point: i64, places: usize) -> Result<String> {
    let exponent = if digits.is_empty() { 0 } else { point - 1 };
    Ok(format!("{}e{exponent:+03}", fixed(digits, 1, places)?))
}
