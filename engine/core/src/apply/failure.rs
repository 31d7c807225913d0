//! Why an operation did not succeed.

use esker_value::{Diagnostic, Diagnostics};

pub(super) enum Failure {
    Failed(Diagnostics),
    /// It has no error of its own: the apply is stopping, the state cannot be written, or the
    /// object is blocked. The cause is reported once, elsewhere.
    Skipped,
}

impl Failure {
    pub fn into_problems(self) -> Diagnostics {
        match self {
            Self::Failed(problems) => problems,
            Self::Skipped => Diagnostics::new(),
        }
    }
}

impl From<Diagnostics> for Failure {
    fn from(problems: Diagnostics) -> Self {
        Self::Failed(problems)
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error.into())
    }
}
