//! JSON to values with no type given. Each level is split into raw pieces, so that numbers keep their digits.

use std::cell::RefCell;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::JsonError;
use crate::limits::VALUE_DEPTH;
use crate::{Number, Text, Type, Value};

type Decoded<T = Value> = Result<T, JsonError>;

/// Levels of JSON that a value may take: its type needs two for each of its own.
pub(super) const JSON_DEPTH: usize = 2 * VALUE_DEPTH + 8;

/// Reads JSON as `jsondecode` does: arrays become tuples, and objects become objects.
pub fn decode_untyped(text: &str) -> Decoded {
    check_depth(text, VALUE_DEPTH)?;
    untyped(serde_json::from_str(text)?)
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
            return Err(too_deep(limit));
        }
    }
    Ok(())
}

pub(super) fn too_deep(limit: usize) -> JsonError {
    problem(format!("the JSON is nested deeper than the limit of {limit} levels"))
}

fn problem(message: impl ToString) -> JsonError {
    JsonError(message.to_string())
}

pub(super) fn first_byte(raw: &RawValue) -> u8 {
    raw.get().bytes().next().unwrap_or(b' ')
}

pub(super) fn untyped(raw: &RawValue) -> Decoded {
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
