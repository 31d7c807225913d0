//! Standard output, standard error and the questions that Esker asks.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, BufRead, BufWriter, ErrorKind, IsTerminal, Write};

use esker_report::Style;
use esker_value::{Diagnostic, Diagnostics};

use crate::args::{Arguments, Command};
use crate::interrupts::is_closed_terminal;
use crate::{Outcome, diagnostics, inert, stream};

pub(crate) struct Terminal {
    allows_color: bool,
    compact_warnings: bool,
    /// Whether standard output is prose for people. Warnings go there then, as Terraform's do.
    prints_prose: bool,
    /// Whether standard output is a line of JSON for each message, errors included.
    is_stream: bool,
    /// Apply checks each block again, and so finds its plan's warnings again.
    shown_warnings: RefCell<HashSet<String>>,
}

impl Terminal {
    /// `arguments` are missing if they could not be parsed.
    pub fn new(arguments: Option<&Arguments>) -> Self {
        let warnings = arguments.and_then(|arguments| match &arguments.command {
            Command::Init(init) if !init.json => Some(init.warnings),
            Command::Validate(validate) if !validate.json => Some(validate.warnings),
            Command::Import(import) => Some(import.warnings),
            Command::Plan(plan) => Some(plan.planning.warnings),
            Command::Apply(apply) => Some(apply.run.planning.warnings),
            Command::Destroy(destroy) => Some(destroy.planning.warnings),
            Command::Refresh(refresh) => Some(refresh.planning.warnings),
            Command::Test(test) => Some(test.warnings),
            _ => None,
        });
        let is_stream = arguments.is_some_and(|arguments| match &arguments.command {
            Command::Plan(it) => it.stream.json,
            Command::Apply(it) => it.run.stream.json,
            Command::Destroy(it) => it.stream.json,
            Command::Refresh(it) => it.stream.json,
            Command::Test(it) => it.json,
            _ => false,
        });
        let is_refused =
            is_set("NO_COLOR") || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            allows_color: arguments.is_some_and(|arguments| !arguments.no_color) && !is_refused,
            compact_warnings: warnings.is_some_and(|flags| flags.compact_warnings),
            prints_prose: warnings.is_some(),
            is_stream,
            shown_warnings: RefCell::default(),
        }
    }

    /// Whether standard output takes colours, and text that is drawn over.
    pub fn is_lively(&self) -> bool {
        self.allows_color && !self.is_stream && io::stdout().is_terminal()
    }

    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    pub fn style(&self, show_sensitive: bool) -> Style {
        Style { color: self.is_lively(), show_sensitive, is_for_tools: is_set("TF_IN_AUTOMATION") }
    }

    /// Writes to standard output, in a form that no CI runner obeys.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        write_out(inert::Writer::new(io::stdout().lock()), write)
    }

    /// Writes a file's contents or a raw value, in which every byte counts.
    pub fn write_exact(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        write_out(BufWriter::with_capacity(1 << 16, io::stdout().lock()), write)
    }

    pub fn print_exact(&self, text: &str) -> Outcome {
        self.write_exact(|out| out.write_all(text.as_bytes()))
    }

    /// Prints prose, which a stream leaves out.
    pub fn print(&self, text: &str) -> Outcome {
        if self.is_stream { Ok(()) } else { self.emit(text) }
    }

    pub fn emit(&self, text: &str) -> Outcome {
        self.write(|out| out.write_all(text.as_bytes()))
    }

    pub fn print_json(&self, value: &impl serde::Serialize) -> Outcome {
        self.write(|out| {
            serde_json::to_writer_pretty(&mut *out, value)
                .map_err(Into::into)
                .and_then(|()| writeln!(out))
        })
    }

    /// Shows warnings, and then errors.
    pub fn report(&self, problems: Diagnostics) {
        self.report_within(problems, &serde_json::json!({}));
    }

    /// In a stream, each line also gets the fields of `context`.
    pub fn report_within(&self, problems: Diagnostics, context: &serde_json::Value) {
        let (errors, mut warnings): (Vec<_>, Vec<_>) =
            problems.into_iter().partition(Diagnostic::is_error);
        let mut shown = self.shown_warnings.borrow_mut();
        warnings.retain(|warning| !shown.contains(&warning.to_string()));
        shown.extend(warnings.iter().map(ToString::to_string));
        if self.is_stream {
            let _ = self.emit(&stream::problems([warnings, errors].concat(), context));
            return;
        }
        let stderr_color = self.allows_color && io::stderr().is_terminal();
        let color = if self.prints_prose { self.is_lively() } else { stderr_color };
        let warnings = diagnostics::render(warnings, color, self.compact_warnings);
        match self.prints_prose {
            true => _ = self.emit(&warnings),
            false => self.remark(&warnings),
        }
        self.remark(&diagnostics::render(errors, stderr_color, false));
    }

    /// Says something on standard error, where it cannot mix with output for programs.
    pub fn remark(&self, text: &str) {
        // If this stream fails, there is nowhere left to say so.
        let _ = io::stderr().write_all(inert::text(text).as_bytes());
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.report(warning.into());
    }

    /// Hands on problems among which is an error, and otherwise shows them.
    pub fn check(&self, problems: Diagnostics) -> Outcome {
        if problems.has_errors() {
            return Err(problems);
        }
        self.report(problems);
        Ok(())
    }

    /// One line of standard input, or `None` at its end. A secret is not echoed.
    pub fn ask(&self, prompt: &str, is_secret: bool) -> Outcome<Option<String>> {
        if self.is_stream {
            return Ok(None);
        }
        esker_process::reclaim_terminal();
        self.print(prompt)?;
        if is_secret && io::stdin().is_terminal() && io::stdout().is_terminal() {
            return Ok(Some(console::Term::stdout().read_secure_line()?));
        }
        Ok(io::stdin().lock().lines().next().transpose()?)
    }
}

/// A reader that has gone away is no error, but a full disk is.
fn write_out(mut out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe && !is_closed_terminal(&error) => {
            Err(Diagnostic::error(format!("Cannot write the output: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// Whether an environment variable has a value.
pub(crate) fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty())
}
