//! `esker completions` and `esker man`.

use std::path::Path;

use clap_complete::Shell;
use esker_project::Result;
use esker_value::{Diagnostic, Environment};

use crate::args;
use crate::terminal::Terminal;

pub(super) fn completions(terminal: &Terminal, shell: Shell) -> Result {
    // The generator panics if it cannot write, as when a pipe closes.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut args::documented(), "esker", &mut script);
    terminal.write_exact(|out| out.write_all(&script))
}

pub(super) fn man_pages(environment: &Environment, folder: &Path) -> Result {
    let command = args::documented().version(env!("CARGO_PKG_VERSION")).disable_version_flag(true);
    let path = environment.resolve(folder);
    let written =
        std::fs::create_dir_all(&path).and_then(|()| clap_mangen::generate_to(command, path));
    Ok(written.map_err(|error| {
        Diagnostic::error(format!("Cannot write to `{}`: {error}", folder.display()))
    })?)
}
