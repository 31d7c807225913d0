//! What a command works with.

use std::sync::Arc;

use esker_project::roots::Roots;
use esker_project::{Invocation, Project, Result, Session};
use esker_value::{Diagnostic, Environment};

use crate::terminal::Terminal;

pub(crate) struct Context<'a> {
    pub session: &'a Session,
    /// After `-chdir` alone, so it has nothing that `.esker.hcl` gives one root.
    pub top: Environment,
    /// After `-chdir` and `-root`.
    pub environment: Environment,
    pub invocation: Invocation,
    pub terminal: &'a Arc<Terminal>,
}

impl<'a> Context<'a> {
    /// The root module in the folder.
    pub fn project(&self) -> Result<Project> {
        self.session.open(self.environment.clone(), self.terminal.clone(), self.invocation.clone())
    }

    /// The root modules in the folder and below it, for a command with `-all`.
    pub fn roots(&self) -> Result<Roots<'a>> {
        let roots = self.any_roots()?;
        roots.refuse_misuse().map(|()| roots)
    }

    /// The same, but there may be none.
    pub fn any_roots(&self) -> Result<Roots<'a>> {
        if self.environment != self.top {
            return Err(Diagnostic::error(
                "`-root` selects one root module, so it cannot be used with a command that works on all root modules",
            )
            .help("use `-chdir` to work on the root modules below a folder")
            .into());
        }
        let roots = Roots::find(self.session, &self.environment, self.invocation.clone())?;
        self.terminal.report(roots.warnings.clone());
        Ok(roots)
    }
}
