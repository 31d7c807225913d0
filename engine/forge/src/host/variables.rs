//! The variables that a CI sets.

use esker_http::Endpoint;
use esker_value::{Diagnostic, Environment};

use crate::git::is_commit_id;

pub(super) struct Variables<'a>(pub &'a Environment);

impl Variables<'_> {
    /// An empty one counts as unset, since that is what a missing secret becomes.
    pub fn get(&self, name: &str) -> Option<String> {
        self.0.text(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Result<String, Diagnostic> {
        self.get(name).ok_or_else(|| {
            Diagnostic::error(format!("{name} is not set")).help(
                "the CI system sets this variable for every job; if Esker runs in a \
                     container, pass the variable into the container",
            )
        })
    }

    pub fn number(&self, name: &str) -> Result<u64, Diagnostic> {
        self.text(name)?.parse().map_err(|_| Diagnostic::error(format!("{name} is not a number")))
    }

    pub fn commit(&self, name: &str) -> Result<String, Diagnostic> {
        checked_commit(self.text(name)?, name)
    }

    pub fn endpoint(&self, name: &str) -> Result<Endpoint, Diagnostic> {
        Endpoint::parse(&self.text(name)?, name)
    }
}

pub(super) fn checked_commit(text: String, source: &str) -> Result<String, Diagnostic> {
    if is_commit_id(&text) {
        Ok(text)
    } else {
        Err(Diagnostic::error(format!("{source} does not contain a full commit id")))
    }
}
