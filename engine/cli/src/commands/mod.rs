//! The commands, a file for each.

mod adoption;
mod apply;
mod backend_change;
mod console;
mod convert;
mod editing;
mod expectation;
mod format;
mod graph;
mod import;
mod init;
mod inspection;
mod installing;
mod manual;
mod moving;
mod output;
mod plan;
mod prepare;
mod replace_provider;
mod rescue;
mod review;
mod saved;
mod schema;
mod schema_source;
mod show;
mod state;
mod test;
mod transfer;
mod unlock;
mod validate;
mod version;
mod workspace;

use std::process::ExitCode;

use crate::args::{Apply, Command, Destroy, Mode, Providers, Refresh, State};
use crate::project::Project;
use crate::{Converter, Outcome};

pub(crate) fn run(
    command: Command,
    project: &Project<'_>,
    converter: Option<Converter>,
) -> Outcome<ExitCode> {
    match command {
        Command::Plan(flags) => return plan::run(project, &flags),
        Command::Review(flags) => return review::run(project, flags),
        Command::Validate(flags) => return validate::run(project, &flags),
        Command::Init(flags) => return init::run(project, &flags),
        Command::Test(flags) => return test::run(project, &flags),
        Command::Fmt(flags) => return Ok(format::run(project.terminal, flags)),
        Command::Console(flags) => return console::run(project, &flags),
        Command::Schema(command) => return schema::run(project, command),
        Command::Providers(Providers::Schema { json, variables }) => {
            schema::in_use(project, json, &variables)
        }
        Command::Providers(Providers::Lock(flags)) => installing::lock(project, &flags),
        Command::Apply(flags) => apply::run(project, &flags),
        Command::Destroy(run) => {
            let mode = Mode { destroy: true, ..Mode::default() };
            apply::run(project, &Apply { plan: None, mode, run })
        }
        Command::Refresh(Refresh { stream, planning }) => {
            let mode = Mode { refresh_only: true, ..Mode::default() };
            apply::run(
                project,
                &Apply {
                    plan: None,
                    mode,
                    run: Destroy {
                        auto_approve: true,
                        expect: None,
                        suppress_forget_errors: false,
                        stream,
                        planning,
                    },
                },
            )
        }
        Command::Why(flags) => review::why::run(project, &flags),
        Command::Graph(flags) => graph::run(project, &flags),
        Command::Import(flags) => import::run(project, &flags),
        Command::Show(flags) => show::run(project, &flags),
        Command::Output(flags) => output::run(project, &flags),
        Command::State(State::List { addresses, id, json, at }) => {
            state::list(project, &addresses, id.as_deref(), at.at, json)
        }
        Command::State(State::Show { address, at, showing }) => {
            state::show(project, &address, at.at, showing)
        }
        Command::State(State::Inspection(command)) => inspection::run(project, command),
        Command::Impact(flags) => inspection::impact::run(project, &flags),
        Command::State(State::Pull { allow_incomplete, at, .. }) => {
            transfer::pull(project, allow_incomplete, at.at)
        }
        Command::State(State::Push { file, force, locking }) => {
            transfer::push(project, &file, force, &locking)
        }
        Command::State(State::Mv(flags)) => moving::run(project, &flags),
        Command::State(State::Rm(flags)) => editing::remove(project, &flags),
        Command::State(State::ReplaceProvider(flags)) => replace_provider::run(project, &flags),
        Command::Taint(flags) => editing::taint(project, &flags),
        Command::Untaint(flags) => editing::untaint(project, &flags),
        Command::ForceUnlock(flags) => unlock::run(project, &flags),
        Command::Workspace(command) => workspace::run(project, command),
        Command::Convert(flags) => convert::run(project.terminal, converter, &flags),
        Command::Completions { shell } => manual::completions(project.terminal, shell),
        Command::Man { folder } => manual::man_pages(&folder),
        Command::Version(flags) => version::run(project.terminal, &flags),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
