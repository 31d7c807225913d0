//! How a project warns its user, and asks questions.

use esker_lang::Variable;
use esker_value::{Diagnostic, Diagnostics, Severity};

use crate::result::Result;

pub trait Prompter: Send + Sync {
    /// Shows problems that do not stop the work.
    fn report(&self, problems: Diagnostics);

    /// The text of a value for a root variable, or `None` if there is nobody to answer.
    fn ask_for_variable(&self, variable: &Variable) -> Result<Option<String>>;

    /// Whether the user says yes, or `None` if there is nobody to answer.
    fn ask_for_approval(&self, question: &str) -> Result<Option<bool>>;

    /// Shows a whole state file, secrets included. This is the last resort, for when neither the
    /// backend nor any file can be written.
    fn show_unsaved_state(&self, file: &[u8]);

    /// Asks that `clean_up` be called if the user ends the process early, as with Ctrl-C. It releases
    /// the locks that would outlive the process.
    fn before_exit(&self, clean_up: Box<dyn Fn() + Send>);
}

/// Where the approval for a change comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// As with `-auto-approve`.
    Given,
    Ask,
    /// As with `-input=false`.
    CannotAsk,
}

impl dyn Prompter + '_ {
    pub(crate) fn warn(&self, warning: Diagnostic) {
        self.report(warning.into());
    }

    /// Shows as a warning what would be an error for a command that changes something.
    pub(crate) fn warn_of(&self, problem: Option<Diagnostic>) {
        self.report(problem.into_iter().map(as_warning).collect());
    }

    /// Hands on problems among which is an error, and otherwise shows them.
    pub(crate) fn check(&self, problems: Diagnostics) -> Result {
        if problems.has_errors() {
            return Err(problems);
        }
        self.report(problems);
        Ok(())
    }

    /// `None` if there is nobody to ask.
    pub fn approves(&self, approval: Approval, question: &str) -> Result<Option<bool>> {
        match approval {
            Approval::Given => Ok(Some(true)),
            Approval::Ask => self.ask_for_approval(question),
            Approval::CannotAsk => Ok(None),
        }
    }
}

pub(crate) fn as_warning(mut problem: Diagnostic) -> Diagnostic {
    problem.severity = Severity::Warning;
    problem
}

/// For work whose problems another step reports.
pub(crate) struct Silence;

impl Prompter for Silence {
    fn report(&self, _: Diagnostics) {}

    fn ask_for_variable(&self, _: &Variable) -> Result<Option<String>> {
        Ok(None)
    }

    fn ask_for_approval(&self, _: &str) -> Result<Option<bool>> {
        Ok(None)
    }

    fn show_unsaved_state(&self, _: &[u8]) {}

    fn before_exit(&self, _: Box<dyn Fn() + Send>) {}
}
