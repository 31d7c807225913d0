//! From the process's arguments to its exit status.

use std::process::ExitCode;
use std::sync::Arc;

use esker_core::STACK_BYTES;
use esker_project::{Invocation, Result, Session, roots};
use esker_provider::Provider;

use esker_value::{Code, Diagnostic, Diagnostics, Environment};

use crate::args::{self, Parsed};
use crate::commands::{self, Context, Converter};
use crate::terminal::Terminal;
use crate::{logging, stream};

/// Esker's whole command line, around a set of providers.
pub struct CommandLine {
    session: Session,
    converter: Option<Converter>,
}

impl CommandLine {
    #[doc(hidden)]
    pub fn new(session: Session) -> Self {
        Self { session, converter: None }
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
        self.session.add_provider(provider);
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
        let environment = match process_environment() {
            Ok(environment) => environment,
            Err(error) => return fail(&Terminal::default(), error.into()),
        };
        let parsed = args::parse(std::env::args_os().skip(1).collect(), &environment);
        let arguments = parsed.as_ref().ok().and_then(Parsed::arguments);
        let terminal = Arc::new(Terminal::new(arguments, &environment));
        let outcome = parsed
            .map_err(Diagnostics::from)
            .and_then(|it| self.execute(it, environment, &terminal));
        outcome.unwrap_or_else(|problems| fail(&terminal, problems))
    }

    fn execute(
        self,
        parsed: Parsed,
        mut environment: Environment,
        terminal: &Arc<Terminal>,
    ) -> Result<ExitCode> {
        let arguments = match parsed {
            Parsed::Run(arguments) => arguments,
            Parsed::Help(text) => return terminal.print(&text).map(|()| ExitCode::SUCCESS),
        };
        logging::start(&environment)?;
        log::info!("Esker {}: {}", env!("CARGO_PKG_VERSION"), arguments.line);
        if terminal.is_stream() {
            terminal.emit(&stream::version())?;
        }
        if let Some(folder) = &arguments.chdir {
            environment = environment.in_folder(folder).map_err(|error| {
                Diagnostic::error(format!("Cannot change to `{}`: {error}", folder.display()))
            })?;
        }
        let top = environment.clone();
        if let Some(name) = &arguments.root {
            environment = roots::environment_of(&environment, name)?;
        }
        let invocation =
            Invocation { command_line: arguments.line, variables: arguments.variables };
        let context = Context { session: &self.session, top, environment, invocation, terminal };
        commands::run(arguments.command, &context, self.converter)
    }
}

#[expect(clippy::disallowed_methods, reason = "all other code gets these as a value")]
fn process_environment() -> std::io::Result<Environment> {
    let environment = Environment::new(std::env::current_dir()?, std::env::vars_os());
    Ok(environment.with_home(std::env::home_dir()))
}

fn fail(terminal: &Terminal, problems: Diagnostics) -> ExitCode {
    let is_denied = problems.has_errors()
        && problems.iter().all(|it| !it.is_error() || it.code == Some(Code::Denied));
    terminal.report(problems);
    ExitCode::from(if is_denied { 3 } else { 1 })
}
