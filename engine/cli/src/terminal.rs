//! Standard output, standard error and the questions that Esker asks.

use std::collections::HashSet;
use std::io::{self, BufRead, BufWriter, ErrorKind, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use esker_lang::Variable;
use esker_project::{Approval, Prompter, Result};
use esker_report::Style;
use esker_value::{Diagnostic, Diagnostics, Environment};

use crate::args::{Arguments, Command, switch};
use crate::diagnostics::tame;
use crate::interrupts::{Interrupts, is_closed_terminal};
use crate::root_output::{Channel, Label, RootOutput};
use crate::{diagnostics, inert, stream};

#[derive(Default)]
pub(crate) struct Terminal {
    allows_color: bool,
    compact_warnings: bool,
    /// Whether standard output is prose for people. Warnings go there then, as Terraform's do.
    prints_prose: bool,
    /// Whether standard output is a line of JSON for each message, errors included.
    is_stream: bool,
    /// Apply checks each block again, and so finds its plan's warnings again.
    shown_warnings: Mutex<HashSet<String>>,
    /// `TF_IN_AUTOMATION`.
    is_for_tools: bool,
    /// False under `TF_INPUT=false`.
    takes_input: bool,
    interrupts: Arc<OnceLock<io::Result<Interrupts>>>,
    /// Set if it serves one root module of several.
    root: Option<RootOutput>,
}

impl Terminal {
    /// `arguments` are missing if they could not be parsed.
    pub fn new(arguments: Option<&Arguments>, environment: &Environment) -> Self {
        let warnings = arguments.and_then(|arguments| match &arguments.command {
            Command::Init(init) if !init.json => Some(init.warnings),
            Command::Validate(validate) if !validate.json => Some(validate.warnings),
            Command::Import(import) => Some(import.warnings),
            Command::Query(query) => Some(query.warnings),
            Command::Plan(plan) => Some(plan.planning.warnings),
            Command::Apply(apply) => Some(apply.run.planning.warnings),
            Command::Destroy(destroy) => Some(destroy.planning.warnings),
            Command::Refresh(refresh) => Some(refresh.planning.warnings),
            Command::Test(test) => Some(test.warnings),
            _ => None,
        });
        let is_stream = arguments.is_some_and(|arguments| match &arguments.command {
            Command::Plan(it) => it.stream.json,
            Command::Query(it) => it.stream.json,
            Command::Apply(it) => it.run.stream.json,
            Command::Destroy(it) => it.stream.json,
            Command::Refresh(it) => it.stream.json,
            Command::Test(it) => it.json,
            _ => false,
        });
        let is_set = |name| environment.variable(name).is_some();
        let is_refused = is_set("NO_COLOR") || environment.text("TERM") == Some("dumb");
        Self {
            allows_color: arguments.is_some_and(|arguments| !arguments.no_color) && !is_refused,
            compact_warnings: warnings.is_some_and(|flags| flags.compact_warnings),
            prints_prose: warnings.is_some(),
            is_stream,
            shown_warnings: Mutex::default(),
            interrupts: Arc::default(),
            root: None,
            is_for_tools: is_set("TF_IN_AUTOMATION"),
            takes_input: environment.text("TF_INPUT").is_none_or(|it| switch(it) != Ok(false)),
        }
    }

    /// It holds all output back until [`Self::release`].
    pub fn for_root(&self, root: &str) -> Self {
        let root = Some(RootOutput::new(Label { root: root.into(), is_stream: self.is_stream }));
        Self {
            shown_warnings: Mutex::default(),
            interrupts: self.interrupts.clone(),
            root,
            ..*self
        }
    }

    /// `init -json` prints its own stream, in which each root's lines need their label.
    pub fn as_stream_if(&self, is_stream: bool) -> Self {
        Self {
            is_stream,
            shown_warnings: Mutex::default(),
            interrupts: self.interrupts.clone(),
            root: None,
            ..*self
        }
    }

    pub fn label(&self) -> Option<Label> {
        self.root.as_ref().map(|it| it.label.clone())
    }

    /// Shows what has been held back for a root, in one piece.
    pub fn release(&self) -> Result {
        let _others_wait = io::stdout().lock();
        self.root
            .iter()
            .flat_map(RootOutput::release)
            .try_for_each(|(channel, text)| send(channel, &text))
    }

    pub fn discard_held_output(&self) {
        self.root.iter().for_each(RootOutput::discard);
    }

    /// Whether text on standard output may be drawn over, which only one root at a time could do.
    pub fn draws_over(&self) -> bool {
        self.is_lively() && self.root.is_none()
    }

    /// Whether standard output takes colours.
    pub fn is_lively(&self) -> bool {
        self.allows_color && !self.is_stream && io::stdout().is_terminal()
    }

    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// From the first call on, a signal no longer ends the process by itself.
    pub fn interrupts(&self) -> Result<&Interrupts> {
        Ok(self.interrupts.get_or_init(Interrupts::listen).as_ref()?)
    }

    pub fn is_for_tools(&self) -> bool {
        self.is_for_tools
    }

    /// `input` is the flag of that name.
    pub fn may_ask(&self, input: bool) -> bool {
        input && self.takes_input
    }

    /// From `-auto-approve` and `-input`.
    pub fn approval(&self, is_given: bool, input: bool) -> Approval {
        match (is_given, self.may_ask(input)) {
            (true, _) => Approval::Given,
            (false, true) => Approval::Ask,
            (false, false) => Approval::CannotAsk,
        }
    }

    pub fn style(&self, show_sensitive: bool) -> Style {
        Style { color: self.is_lively(), show_sensitive, is_for_tools: self.is_for_tools }
    }

    /// Writes to standard output, in a form that no CI runner obeys.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
        let Some(root) = &self.root else {
            return write_out(inert::Writer::new(io::stdout().lock()), write);
        };
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        send(
            Channel::Output,
            &root.take_in(Channel::Output, String::from_utf8_lossy(&bytes).into()),
        )
    }

    /// Writes a file's contents or a raw value, in which every byte counts.
    pub fn write_exact(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
        write_out(BufWriter::with_capacity(1 << 16, io::stdout().lock()), write)
    }

    pub fn print_exact(&self, text: &str) -> Result {
        self.write_exact(|out| out.write_all(text.as_bytes()))
    }

    /// Prints prose, which a stream leaves out.
    pub fn print(&self, text: &str) -> Result {
        if self.is_stream { Ok(()) } else { self.emit(text) }
    }

    pub fn emit(&self, text: &str) -> Result {
        self.write(|out| out.write_all(text.as_bytes()))
    }

    pub fn print_json(&self, value: &impl serde::Serialize) -> Result {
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
        let mut shown = self.shown_warnings.lock().unwrap_or_else(PoisonError::into_inner);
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
        let labelled = self.root.as_ref().map(|it| it.take_in(Channel::Errors, text.into()));
        let _ = send(Channel::Errors, labelled.as_deref().unwrap_or(text));
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.report(warning.into());
    }

    /// Hands on problems among which is an error, and otherwise shows them.
    pub fn check(&self, problems: Diagnostics) -> Result {
        if problems.has_errors() {
            return Err(problems);
        }
        self.report(problems);
        Ok(())
    }

    /// One line of standard input, or `None` at its end. A secret is not echoed.
    pub fn ask(&self, prompt: &str, is_secret: bool) -> Result<Option<String>> {
        if self.is_stream {
            return Ok(None);
        }
        // Two roots must not ask at once.
        let mut input = io::stdin().lock();
        esker_process::reclaim_terminal();
        self.release()?;
        self.print(prompt)?;
        if is_secret && io::stdin().is_terminal() && io::stdout().is_terminal() {
            drop(input);
            return Ok(Some(console::Term::stdout().read_secure_line()?));
        }
        Ok(input.by_ref().lines().next().transpose()?)
    }
}

impl Prompter for Terminal {
    fn report(&self, problems: Diagnostics) {
        Terminal::report(self, problems);
    }

    fn ask_for_variable(&self, variable: &Variable) -> Result<Option<String>> {
        let name = &variable.name;
        let description =
            variable.description.iter().map(|text| format!("  {}\n", tame(text.trim())));
        let prompt = format!("var.{name}\n{}  Enter a value: ", description.collect::<String>());
        let answer = self.ask(&prompt, variable.is_secret())?;
        self.print("\n")?;
        Ok(answer)
    }

    fn ask_for_approval(&self, question: &str) -> Result<Option<bool>> {
        let prompt =
            format!("\n{question}\n  Only 'yes' will be accepted to approve.\n\n  Enter a value: ");
        Ok(self.ask(&prompt, false)?.map(|answer| answer.trim() == "yes"))
    }

    fn show_unsaved_state(&self, file: &[u8]) {
        // If this stream fails too, nothing is left to try.
        let _ = self.write_exact(|out| out.write_all(file));
    }

    fn before_exit(&self, clean_up: Box<dyn Fn() + Send>) {
        // Without a listener, the next run in this folder ends the lock.
        if let Ok(interrupts) = self.interrupts() {
            interrupts.before_exit(clean_up);
        }
    }
}

fn send(channel: Channel, text: &str) -> Result {
    match channel {
        Channel::Output => {
            write_out(inert::Writer::new(io::stdout().lock()), |out| out.write_all(text.as_bytes()))
        }
        Channel::Errors => {
            // If this stream fails, there is nowhere left to say so.
            let _ = io::stderr().write_all(inert::text(text).as_bytes());
            Ok(())
        }
    }
}

/// A reader that has gone away is no error, but a full disk is.
fn write_out(mut out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe && !is_closed_terminal(&error) => {
            Err(Diagnostic::error(format!("Cannot write the output: {error}")).into())
        }
        _ => Ok(()),
    }
}
