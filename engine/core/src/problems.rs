//! The crate's `Result`, and a place for the diagnostics of tasks that run side by side.

use std::sync::{Mutex, PoisonError};

use esker_value::Diagnostics;

pub(crate) type Result<T = (), E = Diagnostics> = std::result::Result<T, E>;

/// A step that succeeds may still have warnings. It reports those here, and returns only errors.
#[derive(Default)]
pub(crate) struct Problems(Mutex<Diagnostics>);

impl Problems {
    pub fn report(&self, problems: impl Into<Diagnostics>) {
        let problems = problems.into();
        if !problems.is_empty() {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(problems);
        }
    }

    /// Fails if there is an error among `problems`. Otherwise it reports the warnings.
    pub fn check(&self, problems: Diagnostics) -> Result {
        if problems.has_errors() {
            return Err(problems);
        }
        self.report(problems);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    pub fn take(&self) -> Diagnostics {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
