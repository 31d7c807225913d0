//! JSON to values. Each level is split into raw pieces, so that numbers keep their digits.

use std::cell::RefCell;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::JsonError;
use crate::limits::VALUE_DEPTH;
use crate::{Number, Text, Type, TypeKind, Value, convert};

type Decoded<T = Value> = Result<T, JsonError>;

/// Levels of JSON that a value may take: its type needs two for each of its own.
const JSON_DEPTH: usize = 2 * VALUE_DEPTH + 8;

/// Reads JSON as `jsondecode` does: arrays become tuples, and objects become objects.
pub fn decode_untyped(text: &str) -> Decoded {
    check_depth(text, VALUE_DEPTH)?;
    untyped(serde_json::from_str(text)?)
}

/// Reads a value of a known type, as state holds it. Attributes that the type lacks are dropped,
/// and those that the text lacks are null.
pub fn decode(text: &str, ty: Type) -> Decoded {
    check_depth(text, JSON_DEPTH)?;
    typed(serde_json::from_str(text)?, ty.without_optional())
}

pub(crate) fn parse_type(
    text: &str,
    build: fn(&serde_json::Value) -> Option<Type>,
) -> Decoded<Type> {
    thread_local! {
        // Thousands of objects in one state have a handful of types.
        static KNOWN: RefCell<foldhash::HashMap<String, Type>> = RefCell::default();
    }
    if let Some(ty) = KNOWN.with_borrow(|known| known.get(text).copied()) {
        return Ok(ty);
    }
    check_depth(text, JSON_DEPTH)?;
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let ty = build(&Deserialize::deserialize(&mut parser)?).ok_or_else(|| problem("not a type"))?;
    KNOWN.with_borrow_mut(|known| known.insert(text.to_owned(), ty));
    Ok(ty)
}

/// Refuses deep nesting in one pass, before anything recurses.
fn check_depth(text: &str, limit: usize) -> Decoded<()> {
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limit {
            return Err(problem(format!(
                "the JSON is nested deeper than the limit of {limit} levels"
            )));
        }
    }
    Ok(())
}

fn problem(message: impl ToString) -> JsonError {
    JsonError(message.to_string())
}

fn first_byte(raw: &RawValue) -> u8 {
    raw.get().bytes().next().unwrap_or(b' ')
}

fn untyped(raw: &RawValue) -> Decoded {
    Ok(match first_byte(raw) {
        b'n' => Value::NULL,
        b't' => true.into(),
        b'f' => false.into(),
        b'"' => serde_json::from_str::<Text>(raw.get())?.into(),
        b'[' => Value::tuple(elements(raw)?.into_iter().map(untyped).collect::<Decoded<Vec<_>>>()?),
        b'{' => {
            let entries = entries(raw)?.into_iter().map(|(key, raw)| Ok((key, untyped(raw)?)));
            Value::object(entries.collect::<Decoded<Vec<_>>>()?)
        }
        _ => raw.get().parse::<Number>().map_err(problem)?.into(),
    })
}

fn typed(raw: &RawValue, ty: Type) -> Decoded {
    let loose = match (first_byte(raw), ty.kind()) {
        (b'n', _) => return Ok(Value::null(ty)),
        (b'{', TypeKind::Dynamic) => return wrapped(raw),
        (b'{', TypeKind::Object(object)) => {
            let mut items: Vec<Value> = object.types().iter().map(|ty| Value::null(*ty)).collect();
            for (name, raw) in entries(raw)? {
                if let Some(at) = object.names().position(&name) {
                    items[at] = typed(raw, object.types()[at])?;
                }
            }
            return Ok(Value::object_of(object.names(), items));
        }
        (b'{', TypeKind::Map(element)) => {
            let entries =
                entries(raw)?.into_iter().map(|(key, raw)| Ok((key, typed(raw, element)?)));
            let entries = entries.collect::<Decoded<Vec<_>>>()?;
            if !element.has_dynamic() {
                return Ok(Value::map(element, entries));
            }
            Value::object(entries)
        }
        (b'[', TypeKind::List(element) | TypeKind::Set(element)) => {
            let items = elements(raw)?.into_iter().map(|raw| typed(raw, element));
            let items = items.collect::<Decoded<Vec<_>>>()?;
            match ty.kind() {
                _ if element.has_dynamic() => Value::tuple(items),
                TypeKind::Set(_) => return Ok(Value::set(element, items)),
                _ => return Ok(Value::list(element, items)),
            }
        }
        (b'[', TypeKind::Tuple(types)) => {
            let declared = types.iter().copied().chain(std::iter::repeat(Type::DYNAMIC));
            let items = elements(raw)?.into_iter().zip(declared).map(|(raw, ty)| typed(raw, ty));
            Value::tuple(items.collect::<Decoded<Vec<_>>>()?)
        }
        (_, TypeKind::Dynamic) => {
            return Err(problem("a value of any type must come with its type"));
        }
        _ => untyped(raw)?,
    };
    convert(&loose, ty).map_err(|error| problem(error.message))
}

fn wrapped(raw: &RawValue) -> Decoded {
    #[derive(Deserialize)]
    struct Wrapper<'a> {
        #[serde(borrow)]
        value: &'a RawValue,
        r#type: &'a RawValue,
    }
    let wrapper: Wrapper = serde_json::from_str(raw.get())?;
    typed(wrapper.value, Type::from_json(wrapper.r#type.get())?.without_optional())
}

fn elements(raw: &RawValue) -> Decoded<Vec<&RawValue>> {
    Ok(serde_json::from_str(raw.get())?)
}

fn entries(raw: &RawValue) -> Decoded<Vec<(Text, &RawValue)>> {
    struct Entries;

    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(Text, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    Ok(serde_json::Deserializer::from_str(raw.get()).deserialize_map(Entries)?)
}
