//! The command line, as a library. It is the only crate that prints or reads a terminal.
//!
//! Internal, but for the methods of [`CommandLine`] that the `esker` crate hands on.

mod args;
mod backend;
mod commands;
mod diagnostics;
mod git;
mod inert;
mod interrupts;
mod key;
mod loading;
mod logging;
mod peer;
mod pins;
mod plugins;
mod private_file;
mod progress;
mod project;
mod provenance;
mod remote_state;
mod selection;
mod stream;
mod table;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use esker_core::{Engine, STACK_BYTES};
use esker_install::LockFile;
use esker_provider::Provider;
use esker_value::function::Functions;
use esker_value::{Diagnostic, Diagnostics, Environment};

use crate::args::Parsed;
use crate::plugins::{Bridge, Plugins};
use crate::project::Project;
pub use crate::remote_state::read_remote_state;
use crate::terminal::Terminal;

static ENVIRONMENT: OnceLock<Environment> = OnceLock::new();

/// The root module's, for code that is given no project.
fn environment() -> &'static Environment {
    ENVIRONMENT.get().expect("it is set before a command runs")
}

/// Errors end a command with status 1.
type Outcome<T = ()> = Result<T, Diagnostics>;

/// Gives the configuration for some manifests, and their problems.
type Converter = fn(&Environment, &[PathBuf]) -> (String, Diagnostics);

/// Esker's whole command line, around a set of providers.
pub struct CommandLine {
    functions: Functions,
    providers: Vec<Provider>,
    bridge: Bridge,
    converter: Option<Converter>,
}

impl CommandLine {
    #[doc(hidden)]
    pub fn new(functions: Functions, bridge: Bridge) -> Self {
        Self { functions, providers: Vec::new(), bridge, converter: None }
    }

    /// Sets what `esker convert` runs.
    #[doc(hidden)]
    #[must_use]
    pub fn converter(self, converter: Converter) -> Self {
        Self { converter: Some(converter), ..self }
    }

    /// Adds a provider. It takes the place of an earlier one with the same source.
    #[must_use]
    pub fn provider(mut self, provider: Provider) -> Self {
        self.providers.insert(0, provider);
        self
    }

    /// Runs the command that the process's arguments name. Return the result from `main`.
    pub fn run(self) -> ExitCode {
        if let Some(status) = esker_process::run_as_terminal_helper() {
            return status;
        }
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| self.run_here());
        thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(ExitCode::FAILURE)
    }

    fn run_here(self) -> ExitCode {
        let parsed = args::parse(std::env::args_os().skip(1).collect());
        let terminal = Terminal::new(parsed.as_ref().ok().and_then(Parsed::arguments));
        let outcome =
            parsed.map_err(Diagnostics::from).and_then(|parsed| self.execute(parsed, &terminal));
        outcome.unwrap_or_else(|problems| {
            terminal.report(problems);
            ExitCode::FAILURE
        })
    }

    fn execute(self, parsed: Parsed, terminal: &Terminal) -> Outcome<ExitCode> {
        let arguments = match parsed {
            Parsed::Run(arguments) => arguments,
            Parsed::Help(text) => return terminal.print(&text).map(|()| ExitCode::SUCCESS),
        };
        logging::start()?;
        log::info!("Esker {}: {}", env!("CARGO_PKG_VERSION"), arguments.line);
        if terminal.is_stream() {
            terminal.emit(&stream::version())?;
        }
        let mut environment = Environment::new(std::env::current_dir()?, std::env::vars_os())
            .with_home(std::env::home_dir());
        if let Some(folder) = &arguments.chdir {
            let refusal = |error| {
                Diagnostic::error(format!("Cannot change to `{}`: {error}", folder.display()))
            };
            environment = environment.in_folder(folder).map_err(refusal)?;
            std::env::set_current_dir(folder).map_err(refusal)?;
        }
        ENVIRONMENT.get_or_init(|| environment.clone());
        let plugins = Arc::new(Plugins::new(environment.clone(), self.bridge));
        // A lock file that cannot be read is reported by the commands that depend on it.
        let lock = LockFile::read(&environment).unwrap_or_default();
        let engine = Engine::new(self.functions, plugins::built_in(self.providers)?, environment)
            .with_locked_providers(lock.versions().map(|(source, _)| source.clone()).collect())
            .with_plugins(plugins.clone());
        let engine = pins::obeyed(&engine, &[], &lock, false);
        let mut project = Project::new(engine, plugins, terminal);
        project.command_line = arguments.line;
        commands::run(arguments.command, &project, self.converter)
    }
}
