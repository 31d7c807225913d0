//! `esker init` and `esker get`.

use std::process::ExitCode;

use esker_project::init::{self, BackendOptions, InitRequest, Initialized};
use esker_project::install::InstallOptions;
use esker_project::{Project, Result};
use esker_value::Diagnostics;
use serde_json::json;

use crate::args::{Get, Init};
use crate::progress::InstallProgress;
use crate::stream;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Init) -> Result<ExitCode> {
    let has_succeeded = initialize(project, terminal, &request(flags), flags.json)?;
    Ok(ExitCode::from(u8::from(!has_succeeded)))
}

/// False if it has failed, and has said so in JSON.
pub(super) fn initialize(
    project: &Project,
    terminal: &Terminal,
    request: &InitRequest,
    is_json: bool,
) -> Result<bool> {
    let progress = InstallProgress::new(terminal, is_json);
    let Initialized { lines, mut problems } = init::run(project, request, &progress);
    let (earlier_lines, warnings) = progress.finish();
    let lines = [earlier_lines, lines].concat();
    problems.extend(warnings);
    if is_json {
        let has_succeeded = !problems.has_errors();
        return print_json(terminal, &lines, problems).map(|()| has_succeeded);
    }
    if problems.has_errors() {
        lines.iter().try_for_each(|line| terminal.print(&format!("{line}\n")))?;
    }
    terminal.check(problems)?;
    terminal.print(&(lines.join("\n") + "\n")).map(|()| true)
}

pub(super) fn request(flags: &Init) -> InitRequest {
    let Init { variables, backend, choice, locking, installing, tests, from_module, .. } = flags;
    let options = BackendOptions {
        settings: choice.backend_config.clone(),
        reconfigures: choice.reconfigure,
        migrates: choice.migrate_state,
        forces_copy: choice.force_copy,
        locking: locking.options(),
    };
    InitRequest {
        variables: variables.0.clone(),
        installing: InstallOptions {
            upgrades: installing.upgrade,
            installs_modules: installing.get,
            plugin_folders: installing.plugin_dir.clone(),
            may_write_lock_file: installing.lockfile.is_none(),
        },
        backend: backend.then_some(options),
        test_folder: tests.test_directory.clone(),
        template: from_module.clone(),
    }
}

/// A line for each message, as in Terraform's machine-readable output.
fn print_json(terminal: &Terminal, lines: &[String], problems: Diagnostics) -> Result {
    let lines = lines.iter().map(|line| stream::message("output", line, json!({})));
    let problems = stream::problems(problems.into_iter().collect(), &json!({}));
    terminal.emit(&(stream::version() + &lines.collect::<String>() + &problems))
}

pub(super) fn get(project: &Project, terminal: &Terminal, flags: Get) -> Result {
    let installing = InstallOptions {
        upgrades: flags.update,
        installs_modules: true,
        plugin_folders: Vec::new(),
        may_write_lock_file: false,
    };
    let request = InitRequest {
        variables: flags.variables.0,
        installing,
        backend: None,
        test_folder: flags.tests.test_directory,
        template: None,
    };
    InstallProgress::around(terminal, |progress| {
        terminal.check(init::get_modules(project, &request, progress)?)
    })
}
