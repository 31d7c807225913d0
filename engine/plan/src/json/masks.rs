//! A value without its unknown parts, and the masks that say which parts are unknown or sensitive.

use esker_value::json::Plain;
use esker_value::{TypeKind, Value};
use serde::{Serialize, Serializer};

/// An unknown attribute is left out, and an unknown element is null.
#[derive(Clone, Copy)]
pub(super) struct Known<'a>(pub &'a Value);

impl Serialize for Known<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_fields() {
            _ if !self.0.has_unknown() => Plain(self.0).serialize(serializer),
            _ if self.0.is_unknown() => serializer.serialize_none(),
            Some(fields) => {
                let known = fields.iter().filter(|(_, value)| !value.is_unknown());
                serializer.collect_map(known.map(|(key, value)| (key, Known(value))))
            }
            None => serializer.collect_seq(self.0.items().iter().map(Known)),
        }
    }
}

/// A tree in the shape of a value. Attributes that would be `false` are left out.
#[derive(Clone, Copy)]
pub(super) enum Mask<'a> {
    Unknown(&'a Value),
    Sensitive(&'a Value),
    Whole(bool),
    /// `{}`, which stands for the unknowns of an object that has none.
    Empty,
}

static NO_FIELDS: Value = Value::NULL;

impl<'a> Mask<'a> {
    /// The value, if the mask has to go into it, and otherwise the mask's one word.
    fn open(self) -> Result<&'a Value, bool> {
        match self {
            Self::Whole(flag) => Err(flag),
            Self::Empty => Ok(&NO_FIELDS),
            Self::Unknown(value) if value.is_unknown() => Err(true),
            Self::Sensitive(value) if value.marks().is_sensitive() => Err(true),
            Self::Unknown(value) | Self::Sensitive(value)
                if value.is_null() || value.ty().depth() == 0 =>
            {
                Err(false)
            }
            Self::Unknown(value) | Self::Sensitive(value) => Ok(value),
        }
    }

    fn of(self, part: &'a Value) -> Self {
        if let Self::Unknown(_) = self { Self::Unknown(part) } else { Self::Sensitive(part) }
    }
}

impl Serialize for Mask<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = match self.open() {
            Ok(value) => value,
            Err(flag) => return serializer.serialize_bool(flag),
        };
        if let TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_) = value.ty().kind() {
            return serializer.collect_seq(value.items().iter().map(|item| self.of(item)));
        }
        let fields = value.as_fields().unwrap_or_default();
        let masks = fields.iter().map(|(key, value)| (key, self.of(value)));
        serializer.collect_map(masks.filter(|(_, mask)| !matches!(mask.open(), Err(false))))
    }
}

#[cfg(test)]
mod tests {
    use esker_value::{Marks, Type};

    use super::*;

    #[test]
    fn masks_have_the_shape_that_terraform_gives_them() {
        let secret = Value::from(1).with_marks(Marks::SENSITIVE);
        let value = Value::object([
            ("id", Value::unknown(Type::STRING)),
            ("list", Value::tuple([Value::UNKNOWN, secret])),
            ("name", "a".into()),
            ("tags", Value::unknown(Type::map(Type::STRING))),
        ]);
        assert_eq!(
            serde_json::to_string(&Known(&value)).unwrap(),
            r#"{"list":[null,1],"name":"a"}"#
        );
        let unknown = serde_json::to_string(&Mask::Unknown(&value)).unwrap();
        assert_eq!(unknown, r#"{"id":true,"list":[true,false],"tags":true}"#);
        let sensitive = serde_json::to_string(&Mask::Sensitive(&value)).unwrap();
        assert_eq!(sensitive, r#"{"list":[false,true],"tags":{}}"#);
    }
}
