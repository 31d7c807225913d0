//! The commands that work on all the root modules below a folder.

mod checking;
mod inspection;
mod list;
mod passes;
mod planning;
mod reviewing;

use std::process::ExitCode;

use esker_project::Result;

use super::context::Context;
use crate::args::{Apply, Command, Inspection, State};

/// False for a command that works on one root.
pub(super) fn is_asked_for(command: &Command) -> Result<bool> {
    let flags = match command {
        Command::Roots(_) => return Ok(true),
        Command::Review(it) => return Ok(it.roots.is_given(None)?),
        Command::Impact(it) => return Ok(it.all),
        Command::State(State::Inspection(Inspection::Sql(it))) => return Ok(it.all),
        Command::State(State::Inspection(Inspection::Report(it))) => return Ok(it.all),
        Command::Init(it) => &it.roots,
        Command::Validate(it) => &it.roots,
        Command::Plan(it) => &it.roots,
        Command::Apply(it) => &it.run.roots,
        Command::Destroy(it) => &it.roots,
        Command::Drift(it) => &it.roots,
        _ => return Ok(false),
    };
    Ok(flags.all.is_given(flags.base.as_ref())?)
}

pub(super) fn run(command: Command, context: &Context<'_>) -> Result<ExitCode> {
    match command {
        Command::Roots(flags) => list::run(context, &flags).map(|()| ExitCode::SUCCESS),
        Command::Init(flags) => checking::init(context, &flags),
        Command::Validate(flags) => checking::validate(context, &flags),
        Command::Plan(flags) => planning::plan(context, &flags),
        Command::Apply(flags) => planning::apply(context, &flags),
        Command::Destroy(flags) => planning::apply(context, &Apply::of_destroy(flags)),
        Command::Review(flags) => reviewing::review(context, &flags),
        Command::Drift(flags) => reviewing::drift(context, &flags),
        Command::Impact(flags) => inspection::impact(context, &flags),
        Command::State(State::Inspection(Inspection::Sql(flags))) => {
            inspection::sql(context, &flags)
        }
        Command::State(State::Inspection(Inspection::Report(flags))) => {
            inspection::report(context, &flags)
        }
        _ => unreachable!("it has no `-all`"),
    }
}
