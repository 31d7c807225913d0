//! The functions of in-process providers.

use esker_value::function::{CallError, Function, Host};
use esker_value::{Environment, Type, Value, convert};

use crate::Result;
use crate::guard::guarded;

#[derive(Clone, Copy)]
pub(crate) struct UnaryFunction {
    pub parameter: Type,
    /// Gets a value that is known, not null and not marked. Its errors must not repeat that.
    pub body: fn(&Value, &Environment) -> Result<Value>,
}

impl Function for UnaryFunction {
    fn call(&self, arguments: Vec<Value>, host: &dyn Host) -> Result<Value, CallError> {
        let [given] = &arguments[..] else { return Err(CallError::new("it takes one argument")) };
        let misfit =
            || CallError::argument(0, format!("a {} is required", self.parameter.describe()));
        let value =
            convert(given, self.parameter).ok().filter(|it| !it.is_null()).ok_or_else(misfit)?;
        let result = match value.has_unknown() {
            true => Ok(Value::UNKNOWN),
            false => guarded(|| (self.body)(&value.unmarked_deep(), host.environment())).flatten(),
        };
        Ok(result
            .map_err(|error| CallError::argument(0, &error.summary))?
            .with_marks(given.deep_marks()))
    }
}
