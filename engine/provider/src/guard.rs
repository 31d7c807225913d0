//! Turns a panic in an author's code into an error.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use esker_value::Diagnostic;
use futures_util::FutureExt;

use crate::Result;

pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(panicked)
}

pub(crate) async fn guarded_async<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let result = AssertUnwindSafe(work).catch_unwind().await.map_err(panicked)?;
    result.map_err(as_error)
}

/// An author's `Err` stops the work, even if it was built as a warning.
pub(crate) fn as_error(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.severity = esker_value::Severity::Error;
    diagnostic
}

fn panicked(payload: Box<dyn Any + Send>) -> Diagnostic {
    let literal = payload.downcast_ref::<&str>().copied();
    let mut error = providers_fault("The provider panicked");
    error.detail = literal.map(String::from).or_else(|| payload.downcast_ref::<String>().cloned());
    error
}

pub(crate) fn providers_fault(summary: impl Into<String>) -> Diagnostic {
    Diagnostic::error(summary).help("this is a fault in the provider; tell its author")
}
