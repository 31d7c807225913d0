//! Turns a panic in an author's code into an error.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::Once;
use std::task::Poll;

use esker_value::Diagnostic;

use crate::Result;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    /// The file and line of this thread's latest guarded panic.
    static LOCATION: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(silence_guarded_panics);
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    result.map_err(panicked)
}

pub(crate) async fn guarded_async<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = pin!(work);
    let result = poll_fn(|context| {
        guarded(|| work.as_mut().poll(context)).unwrap_or_else(|error| Poll::Ready(Err(error)))
    });
    result.await.map_err(as_error)
}

/// Rust would print the message as it is. As an error, it has its secrets taken out first.
fn silence_guarded_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match IS_GUARDED.get() {
        true => LOCATION.set(panic.location().map(ToString::to_string)),
        false => print(panic),
    }));
}

/// An author's `Err` stops the work, even if it was built as a warning.
pub(crate) fn as_error(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.severity = esker_value::Severity::Error;
    diagnostic
}

fn panicked(payload: Box<dyn Any + Send>) -> Diagnostic {
    let literal = payload.downcast_ref::<&str>().copied();
    let location = LOCATION.take().map(|location| format!(" at {location}")).unwrap_or_default();
    let mut error = providers_fault(format!("The provider panicked{location}"));
    error.detail = literal.map(String::from).or_else(|| payload.downcast_ref::<String>().cloned());
    error
}

pub(crate) fn providers_fault(summary: impl Into<String>) -> Diagnostic {
    Diagnostic::error(summary)
        .help("this is a bug in the provider; report it to the provider's author")
}
