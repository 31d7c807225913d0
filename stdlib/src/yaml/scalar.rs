//! What a YAML scalar means to OpenTofu: the numbers of YAML 1.2, and the bools and dates of 1.1.

use esker_value::moment::{Moment, Syntax};
use esker_value::{Number, NumberError, Type, Value, convert};
use granit_parser::ScalarKind;

use crate::call::Result;
use crate::encoding::from_base64;

pub const TAGS: [&str; 7] = ["binary", "bool", "float", "int", "null", "str", "timestamp"];

/// `None` if the text does not fit its tag, which is empty or one of `TAGS`.
pub fn resolve(text: &str, style: ScalarKind, tag: &str) -> Result<Option<Value>> {
    let is_quoted = matches!(style, ScalarKind::SingleQuoted | ScalarKind::DoubleQuoted);
    if tag == "binary" {
        return Ok(from_base64(text).ok().map(|_| text.into()));
    }
    if tag == "str" || is_quoted {
        return Ok(Some(text.into()));
    }
    let value = match keyword(text) {
        Some(value) => Some(value),
        None => by_tag(text, tag)?,
    };
    // OpenTofu reads a block as if it were bare, and then makes a string of it: `007` becomes "7".
    let is_block = style != ScalarKind::Plain && tag.is_empty();
    Ok(if is_block { convert(&value.unwrap_or(text.into()), Type::STRING).ok() } else { value })
}

fn keyword(text: &str) -> Option<Value> {
    Some(match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            false.into()
        }
        "" | "~" | "null" | "Null" | "NULL" => Value::NULL,
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Number::infinity(false).into(),
        "-.inf" | "-.Inf" | "-.INF" => Number::infinity(true).into(),
        _ => return None,
    })
}

fn by_tag(text: &str, tag: &str) -> Result<Option<Value>> {
    if let Some(number) = number(text)? {
        return Ok(Some(number.into()));
    }
    let timestamp = || Moment::parse(text, Syntax::Yaml).map(|moment| moment.to_string().into());
    Ok(match tag {
        "" if matches!(text, ".nan" | ".NaN" | ".NAN") => None,
        "" => timestamp().or_else(|| Some(text.into())),
        "timestamp" => timestamp(),
        "int" | "float" => {
            let plain = text.replace('_', "");
            let magnitude = number(plain.strip_prefix(['-', '+']).unwrap_or(&plain))?;
            magnitude
                .map(|number| if plain.starts_with('-') { number.negated() } else { number }.into())
        }
        "null" => Some(Value::NULL),
        _ => None,
    })
}

fn number(text: &str) -> Result<Option<Number>> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+')) {
            let whole = u64::from_str_radix(digits, radix).ok();
            return Ok(whole.map(|whole| Number::from_integer(whole.into())).transpose()?);
        }
    }
    match text.parse::<Number>() {
        Ok(number) => Ok(Some(number).filter(|number| !number.is_infinite())),
        Err(NumberError::Syntax) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
