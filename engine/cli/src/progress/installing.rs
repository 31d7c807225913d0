//! Progress while modules and providers are installed.

use std::cell::RefCell;

use esker_install::Reporter;
use esker_value::{Diagnostic, Diagnostics};
use indicatif::{ProgressBar, ProgressStyle};

use crate::diagnostics::tame;
use crate::terminal::Terminal;

/// Shows each step as it happens, or else keeps them.
pub(crate) struct InstallProgress<'a> {
    terminal: Option<&'a Terminal>,
    bar: RefCell<Option<ProgressBar>>,
    kept: RefCell<(Vec<String>, Diagnostics)>,
}

impl<'a> InstallProgress<'a> {
    /// Shows the progress of some work as text, and then its warnings and errors.
    pub fn around(
        terminal: &'a Terminal,
        work: impl FnOnce(&Self) -> Result<(), Diagnostics>,
    ) -> Result<(), Diagnostics> {
        let progress = Self::new(terminal, false);
        let outcome = work(&progress);
        let (_, mut problems) = progress.finish();
        problems.keep(outcome);
        terminal.check(problems)
    }

    pub fn new(terminal: &'a Terminal, is_quiet: bool) -> Self {
        Self {
            terminal: (!is_quiet).then_some(terminal),
            bar: RefCell::default(),
            kept: RefCell::default(),
        }
    }

    /// The lines that have not been shown, and the warnings.
    pub fn finish(&self) -> (Vec<String>, Diagnostics) {
        self.clear_bar();
        self.kept.take()
    }

    fn clear_bar(&self) {
        self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Reporter for InstallProgress<'_> {
    fn note(&self, line: &str) {
        self.clear_bar();
        let mut kept = self.kept.borrow_mut();
        match self.terminal {
            Some(terminal) => _ = kept.1.keep(terminal.print(&format!("{}\n", tame(line)))),
            None => kept.0.push(line.into()),
        }
    }

    fn warn(&self, warning: Diagnostic) {
        self.kept.borrow_mut().1.push(warning);
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        if self.terminal.is_some_and(Terminal::draws_over) {
            let template = match total {
                Some(_) => "  {bar:30} {bytes} of {total_bytes}, {eta} left",
                None => "  {bytes}",
            };
            let style = || ProgressStyle::with_template(template).expect("the template is valid");
            let start = || ProgressBar::new(total.unwrap_or(0)).with_style(style());
            self.bar.borrow_mut().get_or_insert_with(start).set_position(done);
        }
    }
}
