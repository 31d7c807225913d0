//! Values in Terraform's JSON. Numbers keep every digit.

mod decode;
mod encode;
mod typed;

pub use decode::decode_untyped;
pub(crate) use decode::parse_type;
pub use encode::{Plain, Typed};
pub use typed::decode;

/// Why JSON could not be read or written. It quotes nothing from the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(String);

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        Self(error.to_string())
    }
}

/// The pieces of the JSON with Go's escapes, by which it can stand in a web page. Each character that is
/// escaped occurs only inside a string.
pub fn escaped_for_html(json: &str) -> impl Iterator<Item = &str> {
    const UNSAFE: [char; 5] = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    const ESCAPES: [&str; 5] = ["\\u003c", "\\u003e", "\\u0026", "\\u2028", "\\u2029"];
    json.split_inclusive(UNSAFE).flat_map(|piece| {
        let escaped = UNSAFE
            .into_iter()
            .zip(ESCAPES)
            .find_map(|(c, escape)| Some([piece.strip_suffix(c)?, escape]));
        escaped.unwrap_or([piece, ""])
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Type, Value};

    #[test]
    fn numbers_keep_every_digit() {
        let text = r#"{"a":[18446744073709551617,0.1],"b":null}"#;
        assert_eq!(Plain(&decode_untyped(text).unwrap()).to_json().unwrap(), text);
    }

    #[test]
    fn a_dynamic_attribute_carries_its_type() {
        let ty = Type::object([("any", Type::DYNAMIC), ("none", Type::DYNAMIC)]);
        let value =
            Value::object([("any", Value::set(Type::STRING, ["a".into()])), ("none", Value::NULL)]);
        let text = serde_json::to_string(&Typed(&value, ty)).unwrap();
        assert_eq!(text, r#"{"any":{"value":["a"],"type":["set","string"]},"none":null}"#);
        assert_eq!(decode(&text, ty).unwrap(), value);
    }

    #[test]
    fn attributes_follow_the_type() {
        let ty = Type::object([("new", Type::STRING), ("port", Type::NUMBER)]);
        let value = decode(r#"{"port": "80", "retired": true}"#, ty).unwrap();
        assert_eq!(value.to_string(), "{new = null, port = 80}");
    }

    #[test]
    fn errors_quote_nothing() {
        let error = decode(r#"{"a": "hunter2"}"#, Type::map(Type::list(Type::STRING))).unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }

    #[test]
    fn only_equal_text_of_an_equal_type_is_shared() {
        let text = r#"[{"value":"1","type":"string"},{"value":"1","type":"number"},{"value":"2","type":"number"}]"#;
        assert_eq!(
            decode(text, Type::tuple(&[Type::DYNAMIC; 3])).unwrap().to_string(),
            r#"["1", 1, 2]"#
        );
    }

    #[test]
    fn wrappers_within_wrappers_are_bounded() {
        let text = r#"{"type":"dynamic","value":"#.repeat(1_000) + "null" + &"}".repeat(1_000);
        let read = move || decode(&text, Type::DYNAMIC).unwrap_err().to_string();
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(read).unwrap();
        assert!(thread.join().unwrap().contains("limit"));
    }

    #[test]
    fn deep_nesting_is_refused() {
        let nested = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
        assert!(decode_untyped(&nested(128)).is_ok());
        assert!(decode_untyped(&nested(100_000)).unwrap_err().to_string().contains("limit"));
    }
}
