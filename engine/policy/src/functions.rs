//! The built-in functions that Esker adds: its own `sprintf`, and three that OPA 1.0 dropped.

use esker_value::Diagnostic;
use regorus::{Engine, Value};

use crate::sprintf::sprintf;
use crate::{failure, members};

/// `None` is undefined.
type Function = fn(&[Value]) -> Option<Value>;

/// Each with its number of arguments.
pub(crate) const ADDED: [(&str, u8, Function); 4] = [
    ("all", 1, |it| Some(members(&it[0])?.into_iter().all(|it| *it == Value::Bool(true)).into())),
    ("any", 1, |it| Some(members(&it[0])?.contains(&&Value::Bool(true)).into())),
    ("re_match", 2, |it| {
        Some(
            regex::Regex::new(it[0].as_string().ok()?)
                .ok()?
                .is_match(it[1].as_string().ok()?)
                .into(),
        )
    }),
    ("sprintf", 2, sprintf),
];

pub(crate) fn add(engine: &mut Engine) -> Result<(), Diagnostic> {
    ADDED.into_iter().try_for_each(|(name, count, body)| {
        let function = move |arguments: Vec<Value>| {
            Ok((arguments.len() == usize::from(count))
                .then(|| body(&arguments))
                .flatten()
                .unwrap_or(Value::Undefined))
        };
        engine
            .add_extension(name.into(), count, Box::new(function))
            .map_err(|it| failure("Cannot set up the policies", it))
    })
}
