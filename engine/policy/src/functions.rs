//! The built-in functions that OPA 1.0 dropped, and that older policies still use.

use esker_value::Diagnostic;
use regorus::{Engine, Value};

use crate::{failure, members};

/// `None` is undefined.
type Test = fn(&[Value]) -> Option<bool>;

/// Each with its number of arguments.
pub(crate) const DROPPED: [(&str, u8, Test); 3] = [
    ("all", 1, |it| Some(members(&it[0])?.into_iter().all(|it| *it == Value::Bool(true)))),
    ("any", 1, |it| Some(members(&it[0])?.contains(&&Value::Bool(true)))),
    ("re_match", 2, |it| {
        Some(regex::Regex::new(it[0].as_string().ok()?).ok()?.is_match(it[1].as_string().ok()?))
    }),
];

pub(crate) fn add(engine: &mut Engine) -> Result<(), Diagnostic> {
    DROPPED.into_iter().try_for_each(|(name, count, test)| {
        let function =
            move |arguments: Vec<Value>| Ok(test(&arguments).map_or(Value::Undefined, Value::from));
        engine
            .add_extension(name.into(), count, Box::new(function))
            .map_err(|it| failure("Cannot set up the policies", it))
    })
}
