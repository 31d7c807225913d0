//! Takes the place of the terminal: it answers no question, and keeps the warnings.

use std::sync::{Arc, Mutex, PoisonError};

use esker_core::{CancellationToken, Observer};
use esker_lang::Variable;
use esker_plan::Plan;
use esker_project::run::{ApplyListener, Summary, Supervision};
use esker_project::{Prompter, Result};
use esker_value::Diagnostics;

#[derive(Default)]
pub(super) struct Unattended {
    warnings: Mutex<Vec<String>>,
}

impl Unattended {
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Prompter for Unattended {
    fn report(&self, problems: Diagnostics) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.extend(problems.iter().map(ToString::to_string));
    }

    fn ask_for_variable(&self, _: &Variable) -> Result<Option<String>> {
        Ok(None)
    }

    fn ask_for_approval(&self, _: &str) -> Result<Option<bool>> {
        Ok(None)
    }

    /// The apply fails too, and a test's state is not worth printing its secrets for.
    fn show_unsaved_state(&self, _: &[u8]) {}

    fn before_exit(&self, _: Box<dyn Fn() + Send>) {}
}

impl ApplyListener for &Unattended {
    fn planning(&mut self) -> Option<Arc<dyn Observer>> {
        None
    }

    fn planned(&mut self, _: Option<&Plan>) -> Result {
        Ok(())
    }

    fn applying(&mut self, _: &Plan) -> Result<Supervision> {
        let (stop, abort) = (CancellationToken::new(), CancellationToken::new());
        Ok(Supervision { observer: Arc::new(()), stop, abort })
    }

    fn applied(&mut self) {}

    fn going_on(&mut self) -> Result {
        Ok(())
    }

    fn finished(&mut self, summary: Summary) -> Result {
        self.report(summary.warning.into_iter().collect());
        Ok(())
    }
}
