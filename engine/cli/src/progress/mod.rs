//! Progress: a line for each step, and on a terminal a live list of what is running.

mod installing;
mod lines;

use crate::root_output::{Channel, Label};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use esker_core::{CancellationToken, Event, Observer, Provision, Step};
use esker_state::ObjectKey;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
pub(crate) use installing::InstallProgress;
pub(crate) use lines::brief;
use lines::{News, words};

/// How often lines are written, so that thousands of quick steps do not cost a write each.
const TICK: Duration = Duration::from_millis(50);
/// Without a terminal, how often a step that is still running is mentioned.
const REMINDER: Duration = Duration::from_secs(10);
const STOPPING: &str = "Stopping once the running operations are saved in the state. Interrupt again to stop immediately.";
const RUNNING_LISTED: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Only what provisioners print.
    Concise,
    Lines,
    Live,
    Json,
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
    pub fn start(
        steps: u64,
        detail: Detail,
        label: Option<Label>,
        stop: CancellationToken,
    ) -> Self {
        let bar = (detail == Detail::Live).then(|| live_bar(steps));
        let (events, receiver) = mpsc::channel();
        let display =
            Display { detail, bar, label, running: BTreeMap::new(), lines: String::new() };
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
    label: Option<Label>,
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
        let is_shown = match (&event, self.detail) {
            (_, Detail::Json) | (Event::Provisioner { news: Provision::Line(_), .. }, _) => true,
            (Event::Provisioner { .. }, _) | (_, Detail::Concise) => false,
            (Event::Started { .. }, detail) => detail == Detail::Lines,
            _ => true,
        };
        if is_shown {
            add(&mut self.lines, self.detail, &News::Of(&event));
        }
        match event {
            Event::Started { key, step, .. }
                if self.detail != Detail::Concise && step != Step::Refresh =>
            {
                self.running.insert((key, step), Running { start: Instant::now(), reminders: 0 });
            }
            Event::Finished { key, step, .. }
            | Event::Failed { key, step, .. }
            | Event::Unsaved { key, step, .. } => {
                self.running.remove(&(key, step));
                self.bar.iter().for_each(|bar| bar.inc(1));
            }
            _ => {}
        }
    }

    fn notice(&self, text: &str) {
        let write = || drop(writeln!(io::stderr(), "\n{text}"));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    fn draw(&mut self) {
        let Some(bar) = &self.bar else {
            for ((key, step), running) in &mut self.running {
                if running.start.elapsed() >= REMINDER * (running.reminders + 1) {
                    running.reminders += 1;
                    add(
                        &mut self.lines,
                        self.detail,
                        &News::Still(key, *step, running.start.elapsed()),
                    );
                }
            }
            if let Some(label) = &self.label {
                self.lines = label.put_on(&self.lines, Channel::Output);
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
    let _ = io::stdout().write_all(crate::inert::text(&std::mem::take(lines)).as_bytes());
}

fn add(lines: &mut String, detail: Detail, news: &News<'_>) {
    lines.push_str(&if detail == Detail::Json { news.json() } else { news.text() + "\n" });
}
