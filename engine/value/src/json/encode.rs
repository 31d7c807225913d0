//! Values to JSON. Marks are not written, so callers decide what may be shown.

use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::JsonError;
use crate::{Type, Value, View};

/// Serializes a value without its type. An unknown or an infinity is an error.
#[derive(Clone, Copy)]
pub struct Plain<'a>(pub &'a Value);

/// Serializes a value as state holds it: wherever the given type says `any`, the value is wrapped
/// with its own type.
#[derive(Clone, Copy)]
pub struct Typed<'a>(pub &'a Value, pub Type);

impl Plain<'_> {
    pub fn to_json(self) -> Result<String, JsonError> {
        Ok(serde_json::to_string(&self)?)
    }
}

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Typed(self.0, self.0.ty()).serialize(serializer)
    }
}

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, ty) = *self;
        if ty.is_dynamic() && !value.ty().is_dynamic() {
            let mut wrapper = serializer.serialize_map(Some(2))?;
            wrapper.serialize_entry("value", &Plain(value))?;
            wrapper.serialize_entry("type", value.ty().raw_json())?;
            return wrapper.end();
        }
        let items = value.items().iter().enumerate().map(|(at, item)| {
            let declared = ty.element().or_else(|| ty.children().get(at).copied());
            Typed(item, declared.unwrap_or(item.ty()))
        });
        match value.view() {
            View::Null => serializer.serialize_none(),
            View::Unknown => Err(S::Error::custom("the value is not known yet")),
            View::Bool(value) => serializer.serialize_bool(value),
            View::String(text) => serializer.serialize_str(text),
            View::Number(number) => match number.to_printed_i64() {
                Some(small) => serializer.serialize_i64(small),
                None => RawValue::from_string(number.to_string())
                    .map_err(|_| S::Error::custom("JSON cannot represent an infinite number"))?
                    .serialize(serializer),
            },
            View::List(_) | View::Set(_) | View::Tuple(_) => serializer.collect_seq(items),
            View::Map(fields) | View::Object(fields) => {
                serializer.collect_map(fields.keys().iter().zip(items))
            }
        }
    }
}
