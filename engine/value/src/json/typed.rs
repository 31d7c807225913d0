//! JSON to values of a known type, in one pass. Reading state is most of a plan with no changes.

use std::cell::RefCell;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::JsonError;
use super::decode::{JSON_DEPTH, first_byte, too_deep, untyped};
use crate::{Names, Text, Type, TypeKind, Value, convert};

/// Reads a value as state holds it. Attributes that the type lacks are dropped, and those that the
/// text lacks are null.
pub fn decode(text: &str, ty: Type) -> Result<Value, JsonError> {
    Ok(Reader { ty: ty.without_optional(), depth: 0, latest: &RefCell::default() }.read(text)?)
}

/// A value of any type, with that type.
#[derive(Clone, Copy, Deserialize)]
struct Wrapper<'a> {
    #[serde(borrow)]
    value: &'a RawValue,
    r#type: &'a RawValue,
}

#[derive(Clone, Copy)]
struct Reader<'a, 'de> {
    ty: Type,
    depth: usize,
    /// An attribute that repeats the one before it, as an output does its input, shares its value.
    latest: &'a RefCell<Option<(&'de str, Type, Value)>>,
}

impl<'de> Reader<'_, 'de> {
    fn read(self, text: &'de str) -> serde_json::Result<Value> {
        let mut parser = serde_json::Deserializer::from_str(text);
        parser.disable_recursion_limit();
        let value = self.deserialize(&mut parser)?;
        parser.end().map(|()| value)
    }

    fn of(self, ty: Type) -> Self {
        Self { ty, depth: self.depth + 1, ..self }
    }

    /// serde's own error would quote the value.
    fn misfit<E: Error>(self) -> Result<Value, E> {
        Err(match self.ty.is_dynamic() {
            true => E::custom("a value of any type must come with its type"),
            false => E::custom(format_args!("{} required", self.ty.describe())),
        })
    }

    fn fitted<E: Error>(self, loose: &Value) -> Result<Value, E> {
        convert(loose, self.ty).map_err(|error| E::custom(error.message))
    }

    /// It is taken raw, so that a number keeps its digits.
    fn primitive<E: Error>(self, raw: &RawValue) -> Result<Value, E> {
        let text = raw.get();
        match first_byte(raw) {
            b'n' => Ok(Value::null(self.ty)),
            b'[' | b'{' => self.misfit(),
            b'"' if self.ty == Type::STRING && !text.contains('\\') => {
                Ok(text[1..text.len() - 1].into())
            }
            _ => self.fitted(&untyped(raw).map_err(E::custom)?),
        }
    }

    fn unwrapped<E: Error>(self, Wrapper { value, r#type }: Wrapper<'de>) -> Result<Value, E> {
        let (text, ty) = (value.get(), Type::from_json(r#type.get()).map_err(E::custom)?);
        if let Some((.., known)) =
            self.latest.borrow().as_ref().filter(|it| (it.1, it.0) == (ty, text))
        {
            return Ok(known.clone());
        }
        let value = self.of(ty.without_optional()).read(text).map_err(E::custom)?;
        self.latest.replace(Some((text, ty, value.clone())));
        Ok(value)
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_, 'de> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        match self.ty.is_primitive() {
            _ if self.depth > JSON_DEPTH => Err(Error::custom(too_deep(JSON_DEPTH))),
            true => self.primitive(<&RawValue>::deserialize(parser)?),
            false => parser.deserialize_any(self),
        }
    }
}

macro_rules! misfits {
    ($($visit:ident: $ty:ty),*) => {$(
        fn $visit<E: Error>(self, _: $ty) -> Result<Value, E> {
            self.misfit()
        }
    )*};
}

impl<'de> Visitor<'de> for Reader<'_, 'de> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.ty.describe())
    }

    misfits!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::null(self.ty))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Value, A::Error> {
        let (TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_)) = self.ty.kind() else {
            return self.misfit();
        };
        let (types, element) = (self.ty.children(), self.ty.element());
        let declared = |at: usize| element.or(types.get(at).copied()).unwrap_or(Type::DYNAMIC);
        let mut items = Vec::with_capacity(types.len());
        while let Some(item) = elements.next_element_seed(self.of(declared(items.len())))? {
            items.push(item);
        }
        match self.ty.kind() {
            _ if self.ty.has_dynamic() => self.fitted(&Value::tuple(items)),
            TypeKind::Set(element) => Ok(Value::set(element, items)),
            TypeKind::Tuple(_) if items.len() != types.len() => self.fitted(&Value::tuple(items)),
            _ => Ok(Value::of_type(self.ty, items)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        match self.ty.kind() {
            TypeKind::Dynamic => {
                self.unwrapped(Wrapper::deserialize(MapAccessDeserializer::new(fields))?)
            }
            TypeKind::Object(object) => {
                let (names, types, mut next) = (object.names(), object.types(), 0);
                let mut items: Vec<Value> = types.iter().map(|ty| Value::null(*ty)).collect();
                while let Some(position) = fields.next_key_seed(Position { names, next })? {
                    match position {
                        Some(at) => {
                            (items[at], next) =
                                (fields.next_value_seed(self.of(types[at]))?, at + 1)
                        }
                        None => _ = fields.next_value::<IgnoredAny>()?,
                    }
                }
                Ok(match self.ty.has_dynamic() {
                    true => Value::object_of(names, items),
                    false => Value::of_type(self.ty, items),
                })
            }
            TypeKind::Map(element) => {
                let mut entries = Vec::new();
                while let Some(key) = fields.next_key::<Text>()? {
                    entries.push((key, fields.next_value_seed(self.of(element))?));
                }
                match element.has_dynamic() {
                    true => self.fitted(&Value::object(entries)),
                    false => Ok(Value::map(element, entries)),
                }
            }
            _ => self.misfit(),
        }
    }
}

/// Finds a key among the names. They are usually written in order, so `next` is tried first.
struct Position {
    names: Names,
    next: usize,
}

impl<'de> DeserializeSeed<'de> for Position {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for Position {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        let is_next = self.names.get(self.next).is_some_and(|name| name == key);
        Ok(if is_next { Some(self.next) } else { self.names.position(&Text::from(key)) })
    }
}
