//! A provider's functions. Evaluation is not asynchronous, so each call waits for its answer.

use std::sync::Arc;
use std::sync::mpsc::channel;

use esker_value::function::{CallError, Function, Host};
use esker_value::{Diagnostics, Marks, Type, Value, convert};

use crate::binary::Binary;
use crate::msgpack::{decode_result, encode};
use crate::process::BACKGROUND;
use crate::wire::{self, DynamicValue, Method};

struct Remote {
    binary: Arc<Binary>,
    name: String,
    signature: wire::schema::Function,
}

fn wait_for<T: Send + 'static>(
    work: impl Future<Output = Result<T, Diagnostics>> + Send + 'static,
) -> Result<T, Diagnostics> {
    let (sender, receiver) = channel();
    BACKGROUND.spawn(async move { sender.send(work.await).is_ok() });
    receiver.recv()?
}

pub fn find(binary: &Arc<Binary>, name: &str) -> Result<Box<dyn Function>, Diagnostics> {
    let (binary, name) = (binary.clone(), name.to_owned());
    wait_for(async move {
        let signature = binary.catalog().await?.function(&name)?;
        Ok(Box::new(Remote { binary, name, signature }) as _)
    })
}

/// `try` must not take a broken provider for a bad argument.
fn breakdown(problems: impl Into<Diagnostics>) -> CallError {
    CallError::limit(problems.into().to_string().trim_end())
}

impl Remote {
    /// `None` if the provider cannot take them yet.
    fn arguments(&self, given: &[Value]) -> Result<Option<Vec<DynamicValue>>, CallError> {
        let (fixed, variadic) = (&self.signature.parameters, &self.signature.variadic);
        if given.len() < fixed.len() || (given.len() > fixed.len() && variadic.is_none()) {
            let least = if variadic.is_some() { "at least " } else { "" };
            let (wanted, count) = (fixed.len(), given.len());
            return Err(CallError::new(format!(
                "the function takes {least}{wanted} argument(s), not {count}"
            )));
        }
        let (mut encoded, mut is_ready) = (Vec::new(), true);
        let parameters = fixed.iter().chain(variadic.iter().cycle());
        for (at, (value, parameter)) in given.iter().zip(parameters).enumerate() {
            let (name, ty) = (&parameter.name, Type::from_json(&parameter.ty).map_err(breakdown)?);
            if value.is_null() && !parameter.allows_null {
                return Err(CallError::argument(at, format!("`{name}` must not be null")));
            }
            let value = convert(value, ty).map_err(|_| {
                CallError::argument(at, format!("`{name}` must be of the type {}", ty.describe()))
            })?;
            is_ready &= parameter.allows_unknown || !value.has_unknown();
            encoded.extend(encode(&value, ty));
        }
        Ok(is_ready.then_some(encoded))
    }
}

impl Function for Remote {
    fn call(&self, given: Vec<Value>, _: &dyn Host) -> Result<Value, CallError> {
        let marks = given.iter().fold(Marks::empty(), |marks, it| marks | it.deep_marks());
        let result = self.signature.result.as_ref().map_or("", |result| &result.ty);
        let ty = Type::from_json(result).map_err(breakdown)?;
        let Some(arguments) = self.arguments(&given)? else {
            return Ok(Value::unknown(ty).with_marks(marks));
        };
        let (binary, call) =
            (self.binary.clone(), wire::Call { name: self.name.clone(), arguments });
        let reply = wait_for(async move {
            Ok(binary.first_process().await?.call(Method::CALL_FUNCTION, call).await?)
        });
        let wire::Called { result, error } = reply.map_err(breakdown)?;
        let Some(wire::CallFailure { text, argument }) = error else {
            return Ok(decode_result(result, ty).map_err(breakdown)?.with_marks(marks));
        };
        let argument = argument.and_then(|at| at.try_into().ok());
        let text = if marks.is_secret() {
            "the error is hidden, because it could show a sensitive value"
        } else {
            &text
        };
        Err(CallError { argument, ..CallError::new(text.trim()) })
    }
}
