//! The commands. Each turns its flags into a request to `esker_project`, and prints the answer.

mod all;
mod apply;
mod console;
mod context;
mod convert;
mod editing;
mod format;
mod graph;
mod history;
mod import;
mod init;
mod login;
mod manual;
mod output;
mod plan;
mod providers;
mod query;
mod review;
mod schema;
mod show;
mod state;
mod test;
mod upkeep;
mod validate;
mod version;
mod why;
mod workspace;

use std::process::ExitCode;

pub(crate) use context::Context;
pub(crate) use convert::Converter;
use esker_project::{Project, Result};

use crate::args::{Apply, Command, Destroy, Inspection, Metadata, Mode, Refresh, State};
use crate::terminal::Terminal;

pub(crate) fn run(
    command: Command,
    context: &Context<'_>,
    converter: Option<Converter>,
) -> Result<ExitCode> {
    if all::is_asked_for(&command)? {
        return all::run(command, context);
    }
    let (project, terminal) = (&context.project()?, &**context.terminal);
    let environment = project.environment();
    match command {
        Command::Plan(flags) => return plan::run(project, terminal, &flags),
        Command::Review(flags) => return review::run(project, terminal, flags),
        Command::Drift(flags) => return review::drift(project, terminal, flags),
        Command::Validate(flags) => return validate::run(project, terminal, &flags),
        Command::Init(flags) => return init::run(project, terminal, &flags),
        Command::Test(flags) => return test::run(project, terminal, flags),
        Command::Fmt(flags) => return Ok(format::run(environment, terminal, flags)),
        Command::Schema(command) => return schema::run(project, terminal, command),
        Command::Roots(_) => unreachable!("it works on all roots"),
        Command::Console(flags) => console::run(project, terminal, &flags),
        Command::Providers(flags) => providers::run(project, terminal, flags),
        Command::Get(flags) => init::get(project, terminal, flags),
        Command::Metadata(Metadata::Functions { json }) => {
            schema::functions(project, terminal, json)
        }
        Command::Login(flags) => login::log_in(environment, terminal, &flags.host),
        Command::Logout(flags) => login::log_out(environment, terminal, &flags.host),
        Command::Apply(flags) => apply::run(project, terminal, &flags),
        Command::Destroy(flags) => apply::run(project, terminal, &Apply::of_destroy(flags)),
        Command::Refresh(Refresh { stream, planning }) => {
            let mode = Mode { refresh_only: true, ..Mode::default() };
            let run = Destroy {
                auto_approve: true,
                expect: None,
                suppress_forget_errors: false,
                roots: Default::default(),
                policies: Default::default(),
                stream,
                planning,
            };
            apply::run(
                project,
                terminal,
                &Apply { plan: None, mode, run, is_destroy_command: false },
            )
        }
        Command::Why(flags) => why::run(project, terminal, &flags),
        Command::Graph(flags) => graph::run(project, terminal, &flags),
        Command::Query(flags) => query::run(context, project, &flags),
        Command::Import(flags) => import::run(project, terminal, &flags),
        Command::Show(flags) => show::run(project, terminal, &flags),
        Command::Output(flags) => output::run(project, terminal, &flags),
        Command::Impact(flags) => state::impact(project, terminal, &flags),
        Command::State(command) => run_on_state(context, project, command),
        Command::Taint(flags) => editing::taint(project, terminal, &flags),
        Command::Untaint(flags) => editing::untaint(project, terminal, &flags),
        Command::ForceUnlock(flags) => upkeep::force_unlock(project, terminal, &flags),
        Command::Workspace(command) => workspace::run(project, terminal, command),
        Command::Convert(flags) => convert::run(environment, terminal, converter, &flags),
        Command::Completions { shell } => manual::completions(terminal, shell),
        Command::Man { folder } => manual::man_pages(environment, &folder),
        Command::Version(flags) => version::run(environment, terminal, &flags),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn run_on_state(context: &Context<'_>, project: &Project, command: State) -> Result {
    let terminal = &**context.terminal;
    match command {
        State::List { addresses, id, json, at } => {
            state::list(project, terminal, &addresses, id.as_deref(), at.at, json)
        }
        State::Show { address, at, showing } => {
            state::show(project, terminal, &address, at.at, showing)
        }
        State::Pull { allow_incomplete, at, .. } => {
            state::pull(project, terminal, allow_incomplete, at.at)
        }
        State::Push { file, force, locking } => editing::push(project, &file, force, &locking),
        State::Mv(flags) => editing::rename(context, project, &flags),
        State::Rm(flags) => editing::remove(project, terminal, &flags),
        State::ReplaceProvider(flags) => editing::replace_provider(project, terminal, &flags),
        State::Inspection(command) => inspect(project, terminal, command),
    }
}

fn inspect(project: &Project, terminal: &Terminal, command: Inspection) -> Result {
    match command {
        Inspection::Sql(flags) => state::sql(project, terminal, &flags),
        Inspection::Status { json } => history::status::run(project, terminal, json),
        Inspection::Log { address, limit, json } => {
            history::log::run(project, terminal, address.as_deref(), limit, json)
        }
        Inspection::Diff { from, to, showing } => {
            history::diff::run(project, terminal, from, to, showing)
        }
        Inspection::Blame { address, showing } => {
            history::blame::run(project, terminal, &address, showing)
        }
        Inspection::Report(flags) => history::report::run(project, terminal, &flags),
        Inspection::Restore(flags) => editing::restore(project, terminal, &flags),
        Inspection::Prune(flags) => upkeep::prune(project, terminal, &flags),
        Inspection::Backup { file, json } => upkeep::backup(project, terminal, &file, json),
        Inspection::Check { json } => upkeep::check(project, terminal, json),
        Inspection::Rekey { decrypt, locking } => {
            upkeep::rekey(project, terminal, decrypt, &locking)
        }
        Inspection::DiscardUnsaved { locking } => {
            upkeep::discard_unsaved(project, terminal, &locking)
        }
    }
}
