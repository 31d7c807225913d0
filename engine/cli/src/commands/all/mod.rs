//! The commands that work on all the root modules below a folder.

mod list;

use std::process::ExitCode;

use esker_project::Result;

use super::context::Context;
use crate::args::Command;

/// `None` for a command that works on one root.
pub(super) fn run(command: &Command, context: &Context<'_>) -> Option<Result<ExitCode>> {
    let done = |outcome: Result| outcome.map(|()| ExitCode::SUCCESS);
    Some(match command {
        Command::Roots(flags) => done(list::run(context, flags)),
        _ => return None,
    })
}
