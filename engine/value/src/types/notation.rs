//! Types as people write them, and as Terraform's JSON formats do.

use std::fmt;

use serde::de::Error;
use serde::ser::{SerializeSeq, Serializer};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;
use serde_json::value::{RawValue, to_raw_value};

use super::{ObjectType, Type, TypeKind};
use crate::json::{self, JsonError};
use crate::{Quoted, Text, is_identifier};

impl Type {
    /// A short name for messages, such as `list of string`. It names no attribute, since the
    /// keys of an object may be secret.
    pub fn describe(self) -> String {
        match self.kind() {
            TypeKind::Dynamic => "any type".into(),
            TypeKind::List(element) => format!("list of {}", element.describe()),
            TypeKind::Set(element) => format!("set of {}", element.describe()),
            TypeKind::Map(element) => format!("map of {}", element.describe()),
            _ => self.keyword().into(),
        }
    }

    fn keyword(self) -> &'static str {
        match self.kind() {
            TypeKind::Dynamic => "dynamic",
            TypeKind::Bool => "bool",
            TypeKind::Number => "number",
            TypeKind::String => "string",
            TypeKind::List(_) => "list",
            TypeKind::Set(_) => "set",
            TypeKind::Map(_) => "map",
            TypeKind::Tuple(_) => "tuple",
            TypeKind::Object(_) => "object",
        }
    }

    /// Terraform's JSON form, such as `["list","string"]`.
    pub fn to_json(self) -> String {
        self.raw_json().get().into()
    }

    pub(crate) fn raw_json(self) -> &'static RawValue {
        self.0.json.get_or_init(|| to_raw_value(&self).expect("a type has only string keys"))
    }

    pub fn from_json(text: &str) -> Result<Self, JsonError> {
        json::parse_type(text, Self::from_tree)
    }

    fn from_tree(tree: &Json) -> Option<Self> {
        let (keyword, rest) = match tree {
            Json::Array(items) => (items.first()?.as_str()?, &items[1..]),
            _ => (tree.as_str()?, &[][..]),
        };
        Some(match (keyword, rest) {
            ("dynamic", []) => Self::DYNAMIC,
            ("bool", []) => Self::BOOL,
            ("number", []) => Self::NUMBER,
            ("string", []) => Self::STRING,
            ("list", [element]) => Self::list(Self::from_tree(element)?),
            ("set", [element]) => Self::set(Self::from_tree(element)?),
            ("map", [element]) => Self::map(Self::from_tree(element)?),
            ("tuple", [Json::Array(types)]) => {
                Self::tuple(&types.iter().map(Self::from_tree).collect::<Option<Vec<_>>>()?)
            }
            ("object", [Json::Object(types), optional @ ..]) => {
                let optional = optional.first().and_then(Json::as_array);
                let attributes = types.iter().map(|(name, ty)| {
                    let is_optional = optional.is_some_and(|names| names.iter().any(|n| n == name));
                    Some((Text::from(name.as_str()), Self::from_tree(ty)?, is_optional))
                });
                Self::object_constraint(attributes.collect::<Option<Vec<_>>>()?)
            }
            _ => return None,
        })
    }
}

/// The notation of a `type` argument, such as `list(object({ a = string }))`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |at: usize| if at == 0 { "" } else { ", " };
        match self.kind() {
            TypeKind::Dynamic => f.write_str("any"),
            TypeKind::Bool | TypeKind::Number | TypeKind::String => f.write_str(self.keyword()),
            TypeKind::List(element) | TypeKind::Set(element) | TypeKind::Map(element) => {
                write!(f, "{}({element})", self.keyword())
            }
            TypeKind::Tuple(types) => {
                f.write_str("tuple([")?;
                types.iter().enumerate().try_for_each(|(at, ty)| write!(f, "{}{ty}", comma(at)))?;
                f.write_str("])")
            }
            TypeKind::Object(object) => {
                f.write_str("object({")?;
                for (at, (name, ty)) in object.iter().enumerate() {
                    match is_identifier(name) {
                        true => write!(f, "{}{name} = ", comma(at))?,
                        false => write!(f, "{}{} = ", comma(at), Quoted(name))?,
                    }
                    match object.is_optional(at) {
                        true => write!(f, "optional({ty})")?,
                        false => write!(f, "{ty}")?,
                    }
                }
                f.write_str("})")
            }
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Terraform's JSON form; in a binary format, that JSON as a string.
impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return serializer.serialize_str(self.raw_json().get());
        }
        if self.depth() == 0 {
            return serializer.serialize_str(self.keyword());
        }
        let mut parts = serializer.serialize_seq(None)?;
        parts.serialize_element(self.keyword())?;
        match self.kind() {
            TypeKind::Tuple(types) => parts.serialize_element(types)?,
            TypeKind::Object(object) => {
                parts.serialize_element(&AttributeTypes(object))?;
                if !object.optional.is_empty() {
                    let names = object.names.iter().zip(object.optional).filter(|entry| *entry.1);
                    parts.serialize_element(&names.map(|entry| entry.0).collect::<Vec<_>>())?;
                }
            }
            _ => parts.serialize_element(&self.element())?,
        }
        parts.end()
    }
}

struct AttributeTypes(ObjectType<'static>);

impl Serialize for AttributeTypes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter())
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let tree = Json::deserialize(deserializer)?;
            Self::from_tree(&tree).ok_or_else(|| D::Error::custom("not a type"))
        } else {
            Self::from_json(<&str>::deserialize(deserializer)?).map_err(D::Error::custom)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_gives_back_the_same_interned_type() {
        let ty = Type::object_constraint([
            ("b".into(), Type::list(Type::DYNAMIC), true),
            ("a".into(), Type::tuple(&[Type::BOOL]), false),
        ]);
        let json = r#"["object",{"a":["tuple",["bool"]],"b":["list","dynamic"]},["b"]]"#;
        assert_eq!(ty.to_json(), json);
        assert_eq!(Type::from_json(json).unwrap(), ty);
        assert_eq!(ty.to_string(), "object({a = tuple([bool]), b = optional(list(any))})");
        assert_ne!(ty, ty.without_optional());
        assert!(Type::from_json(r#"["list"]"#).is_err());
    }
}
