//! A string that holds JSON.

use esker_value::Value;
use esker_value::json::{Plain, decode_untyped, escaped_for_html};

pub(crate) struct JsonText {
    pub decoded: Value,
    /// What `jsonencode` makes of `decoded`, which may differ from the string in its spaces and its order.
    pub encoded: String,
}

impl JsonText {
    /// `None` unless the value is a string that holds an object or an array with something in it.
    pub fn of(value: &Value) -> Option<Self> {
        let text = value.as_str().filter(|it| it.trim_start().starts_with(['{', '[']))?;
        let decoded = decode_untyped(text).ok().filter(|it| !it.items().is_empty())?;
        Some(Self {
            encoded: escaped_for_html(&Plain(&decoded).to_json().ok()?).collect(),
            decoded,
        })
    }
}
