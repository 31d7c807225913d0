//! An apply's progress: a line for each step, and on a terminal a live list of what is running.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use esker_core::{CancellationToken, Event, Observer, Step};
use esker_plan::Plan;
use esker_state::ObjectKey;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::diagnostics::tame;

/// How often lines are written, so that thousands of quick steps do not cost a write each.
const TICK: Duration = Duration::from_millis(50);
/// Without a terminal, how often a step that is still running is mentioned.
const REMINDER: Duration = Duration::from_secs(10);
const STOPPING: &str =
    "Stopping once the running operations are recorded. Interrupt again to stop at once.";
const RUNNING_LISTED: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Only what provisioners print.
    Concise,
    Lines,
    Live,
}

/// Prints on a thread of its own, so that a slow reader holds up no operation.
pub(crate) struct Progress {
    events: Sender<Message>,
    thread: JoinHandle<()>,
}

enum Message {
    Event(Event),
    End,
}

struct Feed(Sender<Message>);

impl Observer for Feed {
    fn notify(&self, event: Event) {
        let _ = self.0.send(Message::Event(event));
    }
}

impl Progress {
    pub fn start(plan: &Plan, detail: Detail, stop: CancellationToken) -> Self {
        let steps = plan.changes.iter().map(|it| u64::from(it.writes()) + u64::from(it.destroys()));
        let bar = (detail == Detail::Live).then(|| live_bar(steps.sum()));
        let (events, receiver) = mpsc::channel();
        let display = Display { detail, bar, running: BTreeMap::new(), lines: String::new() };
        Self { events, thread: std::thread::spawn(move || display.run(&receiver, &stop)) }
    }

    pub fn observer(&self) -> Arc<dyn Observer> {
        Arc::new(Feed(self.events.clone()))
    }

    /// Returns once all is printed.
    pub fn finish(self) {
        let _ = self.events.send(Message::End);
        self.thread.thread().unpark();
        let _ = self.thread.join();
    }
}

fn live_bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}{wide_bar:.cyan} {pos}/{len} {elapsed}");
    let bar = ProgressBar::with_draw_target(Some(steps), ProgressDrawTarget::stdout());
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

struct Running {
    start: Instant,
    reminders: u32,
}

struct Display {
    detail: Detail,
    bar: Option<ProgressBar>,
    running: BTreeMap<(ObjectKey, Step), Running>,
    /// What is yet to be written.
    lines: String,
}

impl Display {
    fn run(mut self, events: &Receiver<Message>, stop: &CancellationToken) {
        let (mut is_over, mut is_stopping) = (false, false);
        while !is_over {
            std::thread::park_timeout(TICK);
            for event in events.try_iter() {
                match event {
                    Message::Event(event) => self.take(event),
                    Message::End => is_over = true,
                }
            }
            self.draw();
            if stop.is_cancelled() && !std::mem::replace(&mut is_stopping, true) {
                self.notice(STOPPING);
            }
        }
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }

    fn take(&mut self, event: Event) {
        let _ = match event {
            Event::Provisioner { key, line } => {
                writeln!(self.lines, "{key} (local-exec): {}", tame(&line))
            }
            _ if self.detail == Detail::Concise => Ok(()),
            Event::Started { key, step } => {
                let written = if self.bar.is_none() {
                    writeln!(self.lines, "{key}: {}...", words(step).0)
                } else {
                    Ok(())
                };
                self.running.insert((key, step), Running { start: Instant::now(), reminders: 0 });
                written
            }
            Event::Finished { key, step, id, elapsed } => {
                let id = id
                    .map(|id| format!(" [id={}]", tame(&id).replace('\n', " ")))
                    .unwrap_or_default();
                let written = writeln!(
                    self.lines,
                    "{key}: {} complete after {}{id}",
                    words(step).1,
                    brief(elapsed)
                );
                self.end(key, step);
                written
            }
            Event::Failed { key, step } => {
                let written = writeln!(self.lines, "{key}: {} failed", words(step).1);
                self.end(key, step);
                written
            }
        };
    }

    fn notice(&self, text: &str) {
        let write = || drop(writeln!(io::stderr(), "\n{text}"));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    fn end(&mut self, key: ObjectKey, step: Step) {
        self.running.remove(&(key, step));
        self.bar.iter().for_each(|bar| bar.inc(1));
    }

    fn draw(&mut self) {
        let Some(bar) = &self.bar else {
            for ((key, step), running) in &mut self.running {
                if running.start.elapsed() >= REMINDER * (running.reminders + 1) {
                    running.reminders += 1;
                    let (doing, elapsed) =
                        (words(*step).0.to_lowercase(), brief(running.start.elapsed()));
                    let _ = writeln!(self.lines, "{key}: Still {doing}... [{elapsed} elapsed]");
                }
            }
            return flush(&mut self.lines);
        };
        let listed = self.running.iter().take(RUNNING_LISTED);
        let listed = listed.map(|((key, step), it)| {
            format!("  {key}: {}... {}\n", words(*step).0, brief(it.start.elapsed()))
        });
        bar.set_message(listed.collect::<String>());
        if !self.lines.is_empty() {
            bar.suspend(|| flush(&mut self.lines));
        }
    }
}

/// An apply goes on whether or not anyone reads its progress.
fn flush(lines: &mut String) {
    let _ = io::stdout().write_all(std::mem::take(lines).as_bytes());
}

fn words(step: Step) -> (&'static str, &'static str) {
    match step {
        Step::Create => ("Creating", "Creation"),
        Step::Read => ("Reading", "Read"),
        Step::Update => ("Modifying", "Modifications"),
        Step::Delete => ("Destroying", "Destruction"),
    }
}

fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{}s", seconds / 60, seconds % 60),
    }
}
