//! Running a command in each root module, with its progress, and a table of how each has ended.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use esker_project::roots::{Ending, Order, Roots, Run, Turn};
use esker_project::{Project, Result};
use esker_value::{Code, Diagnostics, printable};

use crate::args::All;
use crate::progress::brief;
use crate::table;
use crate::terminal::Terminal;

pub(super) struct Passes<'a> {
    pub run: Run<'a>,
    terminal: &'a Terminal,
    /// Leaves out the lines that say when a root begins and ends.
    pub is_concise: bool,
    /// A few words for each root, by its position.
    results: BTreeMap<usize, String>,
    /// The roots that have failed or were skipped, each with whether only a policy stopped it.
    failures: BTreeMap<usize, bool>,
}

/// A root's work is over, and its output may still be held back.
struct Ended<T> {
    terminal: Arc<Terminal>,
    start: Instant,
    result: T,
}

impl<'a> Passes<'a> {
    pub fn new(
        roots: &'a Roots<'a>,
        terminal: &'a Terminal,
        flags: All,
        base: Option<&str>,
    ) -> Result<Self> {
        let (run, (results, failures)) =
            (Run::new(roots, base, flags.root_parallelism.map(Into::into))?, Default::default());
        Ok(Self { run, terminal, is_concise: terminal.is_stream(), results, failures })
    }

    /// `work` gives a few words for the table. A root that has failed before is not tried again.
    pub fn each(
        &mut self,
        order: Order,
        doing: &str,
        work: impl Fn(&Turn<'_>, &Project, &Terminal) -> Result<String> + Sync,
    ) {
        let (failed_before, roots) = (self.failures.clone(), self.run.roots);
        let (mut results, mut failures) = (BTreeMap::new(), BTreeMap::new());
        let work = |turn: &Turn<'_>, terminal: &Arc<Terminal>| match failed_before
            .contains_key(&turn.position())
        {
            true => Err(Diagnostics::new()),
            false => work(turn, &turn.open(terminal.clone())?, terminal),
        };
        self.each_with(order, doing, work, |at, ending, terminal| {
            let (result, is_denied) = match ending {
                Ending::Done(result) => return drop(results.insert(at, result)),
                Ending::Skipped(failed) => {
                    (format!("Skipped, because {} failed", roots.all()[failed].name), true)
                }
                Ending::Failed(problems) => {
                    let is_denied = problems.has_errors()
                        && problems
                            .iter()
                            .all(|it| !it.is_error() || it.code == Some(Code::Denied));
                    terminal.report(problems);
                    (if is_denied { "Denied by a policy" } else { "Failed" }.into(), is_denied)
                }
            };
            results.insert(at, result);
            failures.insert(at, is_denied);
        });
        self.results.extend(results.into_iter().filter(|(at, _)| !failed_before.contains_key(at)));
        self.failures.extend(failures.into_iter().chain(failed_before));
    }

    /// `ended` gets each root's own terminal, whose output is shown afterwards.
    pub fn each_with<T, F>(
        &mut self,
        order: Order,
        doing: &str,
        work: impl Fn(&Turn<'_>, &Arc<Terminal>) -> Result<T, F> + Sync,
        mut ended: impl FnMut(usize, Ending<T, F>, &Terminal) + Send,
    ) {
        let (terminal, is_concise, roots) = (self.terminal, self.is_concise, self.run.roots.all());
        let say = |at: usize, news: &str| {
            if !is_concise {
                terminal.remark(&format!("[{}] {news}\n", printable(&roots[at].name)));
            }
        };
        let (mut count, total) = (0, self.run.chosen().count());
        let work = |turn: &Turn<'_>| {
            say(turn.position(), &format!("{doing}..."));
            let (terminal, start) =
                (Arc::new(terminal.for_root(&turn.root().name)), Instant::now());
            match work(turn, &terminal) {
                Ok(result) => Ok(Ended { terminal, start, result }),
                Err(result) => Err(Ended { terminal, start, result }),
            }
        };
        self.run.each(order, work, |at, ending| {
            let after = |start: Instant| brief(start.elapsed());
            let (own, news, ending) = match ending {
                Ending::Done(it) => (
                    Some(it.terminal),
                    format!("Done after {}", after(it.start)),
                    Ending::Done(it.result),
                ),
                Ending::Failed(it) => (
                    Some(it.terminal),
                    format!("Failed after {}", after(it.start)),
                    Ending::Failed(it.result),
                ),
                Ending::Skipped(failed) => (None, "Skipped".into(), Ending::Skipped(failed)),
            };
            let own = own.as_deref().unwrap_or(terminal);
            ended(at, ending, own);
            // The other roots go on, whether or not anyone reads this one's output.
            own.release().unwrap_or_else(|error| terminal.report(error));
            count += 1;
            say(at, &format!("{news} ({count} of {total})"));
        });
    }

    pub fn has_failed(&self) -> bool {
        !self.failures.is_empty()
    }

    pub fn has_failed_in(&self, root: usize) -> bool {
        self.failures.contains_key(&root)
    }

    pub fn print_table(&self) -> Result {
        if self.terminal.is_stream() {
            return Ok(());
        } else if self.results.is_empty() {
            return self.terminal.print("No root module is affected.\n");
        }
        let rows = self
            .results
            .iter()
            .map(|(at, result)| vec![self.run.roots.all()[*at].name.clone(), result.clone()]);
        let rows = Vec::from_iter([vec!["Root".into(), "Result".into()]].into_iter().chain(rows));
        self.terminal.write(|out| writeln!(out).and_then(|()| table::write_columns(out, &rows)))
    }

    pub fn status(&self, on_success: u8) -> ExitCode {
        ExitCode::from(match self.failures.values().min() {
            None => on_success,
            Some(true) => 3,
            Some(false) => 1,
        })
    }
}
