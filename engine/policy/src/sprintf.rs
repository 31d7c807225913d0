//! OPA's `sprintf`, which is Go's and never fails.
//!
//! The interpreter's own fails on a verb that does not fit its argument. A failed call is undefined,
//! so a slip in a message would make the denial vanish.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use regorus::Value;

/// Flags, width, precision, the argument's number, and the verb.
static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%([-+# 0]*)([0-9]{0,4})(?:\.([0-9]{0,4}))?(?:\[([0-9]{1,4})\])?((?s:.)?)")
        .expect("a valid pattern")
});

/// What OPA makes of a value before Go sees it.
enum Argument {
    Integer(i64),
    Float(f64),
    Text(String),
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// As it would be written in a policy.
fn written(value: &Value) -> String {
    let list = |items: &mut dyn Iterator<Item = String>| Vec::from_iter(items).join(", ");
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", list(&mut items.iter().map(written))),
        Value::Set(items) if items.is_empty() => "set()".into(),
        Value::Set(items) => format!("{{{}}}", list(&mut items.iter().map(written))),
        Value::Object(fields) => format!(
            "{{{}}}",
            list(&mut fields.iter().map(|(key, it)| format!("{}: {}", written(key), written(it))))
        ),
        other => other.to_string(),
    }
}

impl Argument {
    fn new(value: &Value) -> Self {
        match (value.as_string(), value.as_i64(), value.as_f64()) {
            (Ok(text), ..) => Self::Text(text.to_string()),
            (_, Ok(number), _) => Self::Integer(number),
            (.., Ok(number)) => Self::Float(number),
            _ => Self::Text(written(value)),
        }
    }

    fn with_type(&self) -> String {
        match self {
            Self::Integer(number) => format!("int={number}"),
            Self::Float(number) => format!("float64={number}"),
            Self::Text(text) => format!("string={text}"),
        }
    }

    fn format(&self, verb: &str, precision: Option<usize>) -> Option<String> {
        Some(match (self, verb) {
            (Self::Text(text), "s" | "v") => {
                text.chars().take(precision.unwrap_or(usize::MAX)).collect()
            }
            (Self::Text(text), "q") => quoted(text),
            (Self::Integer(number), "d" | "v") => number.to_string(),
            (Self::Integer(number @ 0..), "x") => format!("{number:x}"),
            (Self::Integer(number @ 0..), "o") => format!("{number:o}"),
            (Self::Integer(number @ 0..), "b") => format!("{number:b}"),
            (Self::Float(number), "f" | "F") => format!("{number:.*}", precision.unwrap_or(6)),
            (Self::Float(number), "g" | "v") => number.to_string(),
            _ => return None,
        })
    }
}

pub(crate) fn sprintf(arguments: &[Value]) -> Option<Value> {
    let (format, values) = (
        arguments[0].as_string().ok()?,
        Vec::from_iter(arguments[1].as_array().ok()?.iter().map(Argument::new)),
    );
    let (mut next, mut is_reordered) = (0, false);
    let mut text = VERB
        .replace_all(format, |parts: &Captures<'_>| {
            let (flags, verb, number) = (&parts[1], &parts[5], |at| {
                parts.get(at).map(|it| it.as_str().parse::<usize>().unwrap_or(0))
            });
            if let Some(position) = number(4) {
                (next, is_reordered) = (position.saturating_sub(1), true);
            }
            let value = match (verb, values.get(next)) {
                ("%", _) => return "%".into(),
                ("", _) => return "%!(NOVERB)".into(),
                (_, None) => return format!("%!{verb}(MISSING)"),
                (_, Some(value)) => value,
            };
            next += 1;
            let Some(mut text) = value.format(verb, number(3)) else {
                return format!("%!{verb}({})", value.with_type());
            };
            if flags.contains('+')
                && verb != "v"
                && !matches!(value, Argument::Text(_))
                && !text.starts_with('-')
            {
                text.insert(0, '+');
            }
            match number(2).unwrap_or(0) {
                width if flags.contains('-') => format!("{text:<width$}"),
                width if flags.contains('0') && !text.starts_with(['-', '+']) => {
                    format!("{text:0>width$}")
                }
                width => format!("{text:>width$}"),
            }
        })
        .into_owned();
    if next < values.len() && !is_reordered {
        text += &format!(
            "%!(EXTRA {})",
            Vec::from_iter(values[next..].iter().map(Argument::with_type)).join(", ")
        );
    }
    Some(text.into())
}
