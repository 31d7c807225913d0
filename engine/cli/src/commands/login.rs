//! `esker login` and `esker logout`.

use std::process::Stdio;

use esker_install::{Dialogue, Installer};
use esker_project::Result;
use esker_value::{Diagnostic, Diagnostics, Environment};

use crate::progress::InstallProgress;
use crate::terminal::Terminal;

struct User<'a> {
    environment: &'a Environment,
    terminal: &'a Terminal,
}

pub(super) fn log_in(environment: &Environment, terminal: &Terminal, host: &str) -> Result {
    let user = User { environment, terminal };
    InstallProgress::around(terminal, |progress| {
        Ok(Installer::new(progress, environment).log_in(host, &user)?)
    })?;
    terminal.print(&format!("\nSuccess! Esker has saved a token for {host}.\n"))
}

pub(super) fn log_out(environment: &Environment, terminal: &Terminal, host: &str) -> Result {
    esker_install::log_out(environment, host)?;
    terminal.print(&format!(
        "Success! Esker has no saved token for {host} now. To revoke a token, use the host's own settings.\n"
    ))
}

fn first(mut problems: Diagnostics) -> Diagnostic {
    problems.remove(0)
}

impl Dialogue for User<'_> {
    fn agrees(&self, host: &str, place: &str) -> Result<bool, Diagnostic> {
        let question = format!(
            "Esker will request a token for {host} through your browser, and save it in {place}.\nDo you want to proceed? Only 'yes' will be accepted: "
        );
        Ok(self
            .terminal
            .ask(&question, false)
            .map_err(first)?
            .is_some_and(|answer| answer.trim() == "yes"))
    }

    fn open(&self, page: &str) -> Result<(), Diagnostic> {
        self.terminal
            .print(&format!("\nIf a browser does not open, go to this page:\n  {page}\n"))
            .map_err(first)?;
        let usual = if cfg!(target_os = "macos") {
            "open"
        } else if cfg!(windows) {
            "explorer"
        } else {
            "xdg-open"
        };
        let mut browser =
            self.environment.command(self.environment.text("BROWSER").unwrap_or(usual));
        // The address has been shown, so a machine with no browser is no obstacle.
        let _ = browser
            .arg(page)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Ok(())
    }

    fn ask_for_token(&self) -> Result<Option<String>, Diagnostic> {
        self.terminal.ask("\nCreate a token on that page, and paste it here: ", true).map_err(first)
    }
}
