//! A value as serde data, whole: with its type, unknowns and marks, but not its refinements.
//! Plan files hold this. Terraform's JSON is in `json`.

use std::borrow::Cow;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Value, View};
use crate::limits::deeper;
use crate::{Marks, Text, Type};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored<'a> {
    Null(Type),
    Unknown(Type),
    Bool(bool),
    Integer(i64),
    Number(String),
    String(Text),
    List(Type, Cow<'a, [Value]>),
    Set(Type, Cow<'a, [Value]>),
    Tuple(Cow<'a, [Value]>),
    Map(Type, Cow<'a, [Text]>, Cow<'a, [Value]>),
    Object(Cow<'a, [Text]>, Cow<'a, [Value]>),
    Marked(u8, Box<Value>),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let element = self.ty().element().unwrap_or(Type::DYNAMIC);
        let stored = match self.view() {
            _ if !self.marks().is_empty() => {
                Stored::Marked(self.marks().bits(), Box::new(self.clone().unmark().0))
            }
            View::Null => Stored::Null(self.ty()),
            View::Unknown => Stored::Unknown(self.ty()),
            View::Bool(value) => Stored::Bool(value),
            // The precision is not kept, so a whole number needs all its digits to stay equal.
            View::Number(number) => match (number.to_printed_i64(), number.is_zero()) {
                (Some(small), _) => Stored::Integer(small),
                (None, false) if let Some(whole) = number.to_integer() => {
                    Stored::Number(whole.to_string())
                }
                (None, _) => Stored::Number(number.to_string()),
            },
            View::String(text) => Stored::String(text.clone()),
            View::List(items) => Stored::List(element, items.into()),
            View::Set(items) => Stored::Set(element, items.into()),
            View::Tuple(items) => Stored::Tuple(items.into()),
            View::Map(fields) => Stored::Map(element, fields.keys().into(), fields.values().into()),
            View::Object(fields) => Stored::Object(fields.keys().into(), fields.values().into()),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = |keys: Cow<[Text]>, items: Cow<[Value]>| {
            keys.into_owned().into_iter().zip(items.into_owned())
        };
        Ok(match deeper::<Stored<'_>, D>(deserializer)? {
            Stored::List(ty, items) | Stored::Set(ty, items) | Stored::Map(ty, _, items)
                if items.iter().any(|item| item.ty() != ty) =>
            {
                return Err(D::Error::custom("an element has the wrong type"));
            }
            Stored::Null(ty) => Self::null(ty),
            Stored::Unknown(ty) => Self::unknown(ty),
            Stored::Bool(value) => value.into(),
            Stored::Integer(value) => value.into(),
            Stored::Number(text) => text.parse::<crate::Number>().map_err(D::Error::custom)?.into(),
            Stored::String(text) => text.into(),
            Stored::List(element, items) => Self::list(element, items.into_owned()),
            Stored::Set(element, items) => Self::set(element, items.into_owned()),
            Stored::Tuple(items) => Self::tuple(items.into_owned()),
            Stored::Map(element, keys, items) => Self::map(element, entries(keys, items)),
            Stored::Object(keys, items) => Self::object(entries(keys, items)),
            Stored::Marked(bits, value) => value.with_marks(Marks::from_bits_retain(bits)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_nesting_is_refused() {
        let read = |levels: usize| {
            let text = r#"{"tuple":["#.repeat(levels) + &"]}".repeat(levels);
            let mut parser = serde_json::Deserializer::from_str(&text);
            parser.disable_recursion_limit();
            Value::deserialize(&mut parser).is_ok()
        };
        let thread = std::thread::Builder::new().stack_size(64 << 20);
        assert_eq!(
            thread.spawn(move || [1_000_000, 128].map(read)).unwrap().join().unwrap(),
            [false, true]
        );
    }
}
