//! `esker init` and `esker providers lock`.

use std::process::ExitCode;

use esker_install::Origin;
use esker_project::init::{self, BackendOptions, InitRequest, Initialized};
use esker_project::install::{self, InstallOptions, LockFileRequest};
use esker_project::{Project, Result};
use esker_value::Diagnostics;
use serde_json::json;

use crate::args::{Init, Lock};
use crate::progress::InstallProgress;
use crate::stream;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: Init) -> Result<ExitCode> {
    let (is_json, progress) = (flags.json, InstallProgress::new(terminal, flags.json));
    let Initialized { lines, mut problems } = init::run(project, &request(flags), &progress);
    let (earlier_lines, warnings) = progress.finish();
    let lines = [earlier_lines, lines].concat();
    problems.extend(warnings);
    if is_json {
        let status = ExitCode::from(u8::from(problems.has_errors()));
        return print_json(terminal, &lines, problems).map(|()| status);
    }
    if problems.has_errors() {
        lines.iter().try_for_each(|line| terminal.print(&format!("{line}\n")))?;
    }
    terminal.check(problems)?;
    terminal.print(&(lines.join("\n") + "\n")).map(|()| ExitCode::SUCCESS)
}

fn request(
    Init { variables, backend, choice, locking, installing, tests, .. }: Init,
) -> InitRequest {
    let options = BackendOptions {
        settings: choice.backend_config,
        reconfigures: choice.reconfigure,
        migrates: choice.migrate_state,
        forces_copy: choice.force_copy,
        locking: locking.options(),
    };
    InitRequest {
        variables: variables.0,
        installing: InstallOptions {
            upgrades: installing.upgrade,
            installs_modules: installing.get,
            plugin_folders: installing.plugin_dir,
            may_write_lock_file: installing.lockfile.is_none(),
        },
        backend: backend.then_some(options),
        test_folder: tests.test_directory,
    }
}

/// A line for each message, as in Terraform's machine-readable output.
fn print_json(terminal: &Terminal, lines: &[String], problems: Diagnostics) -> Result {
    let lines = lines.iter().map(|line| stream::message("output", line, json!({})));
    let problems = stream::problems(problems.into_iter().collect(), &json!({}));
    terminal.print(&(stream::version() + &lines.collect::<String>() + &problems))
}

pub(super) fn lock(project: &Project, terminal: &Terminal, flags: &Lock) -> Result {
    let origin = match (&flags.fs_mirror, &flags.net_mirror) {
        (Some(folder), _) => Origin::Folder(folder.clone()),
        (_, Some(address)) => Origin::mirror(address)?,
        _ => Origin::Registry,
    };
    let (providers, platforms, variables) = (&flags.providers, &flags.platform, &flags.variables.0);
    let request = LockFileRequest { providers, platforms, origin, variables };
    let progress = InstallProgress::new(terminal, false);
    let outcome = install::lock_providers(project, request, &progress);
    let (_, mut problems) = progress.finish();
    problems.keep(outcome);
    terminal.check(problems)?;
    terminal.print("Success! The lock file is up to date.\n")
}
