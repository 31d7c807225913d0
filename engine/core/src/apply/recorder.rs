//! Writes the applier's edits to the journal, and tells the observer in the same order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Instant;

use esker_plan::{Counts, Plan};
use esker_provider::protocol::CancellationToken;
use esker_state::{Edit, Intent, Journal, ObjectKey, Outcome, State, StateError};
use esker_value::{Diagnostic, Value};
use foldhash::HashSet;
use tokio::sync::oneshot;

use super::failure::Failure;
use super::options::Applied;
use crate::event::{Event, Observer, Step, shown_id};

pub(super) struct Recorder {
    /// `None` once the run has finished.
    journal: RwLock<Option<Journal>>,
    observer: Arc<dyn Observer>,
    stop: CancellationToken,
    failed: Arc<AtomicBool>,
    /// All that changes the plan's prior state, from which the true state can be rebuilt even if
    /// the database can no longer be read.
    log: Mutex<Vec<Edit>>,
    /// The operations that have begun and not ended, which belong to the true state too.
    intents: Mutex<BTreeMap<ObjectKey, Intent>>,
    counts: Mutex<Counts>,
    /// The objects on which an operation was started.
    begun: Mutex<HashSet<ObjectKey>>,
    opening: Mutex<Opening>,
}

/// An edit that is no reason by itself to write the state.
enum Opening {
    /// Nothing has been submitted yet.
    Waiting(Option<Edit>),
    Done,
}

impl Recorder {
    pub fn new(journal: Journal, observer: Arc<dyn Observer>, stop: CancellationToken) -> Self {
        Self {
            journal: RwLock::new(Some(journal)),
            observer,
            stop,
            failed: Arc::default(),
            log: Mutex::default(),
            intents: Mutex::default(),
            counts: Mutex::default(),
            begun: Mutex::default(),
            opening: Mutex::new(Opening::Waiting(None)),
        }
    }

    /// Whether state can no longer be written.
    pub fn has_failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    /// Tells the observer, after the results that were recorded before.
    pub fn announce(&self, event: Event) {
        if let Event::Started { key, .. } = &event {
            self.begun.lock().unwrap_or_else(PoisonError::into_inner).insert(key.clone());
        }
        let observer = self.observer.clone();
        self.submit(Vec::new(), move |_| observer.notify(event));
    }

    pub fn take_begun(&self) -> HashSet<ObjectKey> {
        std::mem::take(&mut self.begun.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Queues an edit if the run has others, and otherwise holds it back until it has.
    pub fn record_with_first(&self, edit: Edit) {
        let mut opening = self.opening.lock().unwrap_or_else(PoisonError::into_inner);
        if let Opening::Waiting(held) = &mut *opening {
            *held = Some(edit);
        } else {
            drop(opening);
            self.submit(vec![edit], |_| ());
        }
    }

    /// Queues the edits that lead to the plan's prior state.
    pub fn record_refresh(&self, plan: &Plan) {
        let earlier: Vec<_> = plan.prior.intents.iter().cloned().map(Edit::Begin).collect();
        self.track_intents(&earlier);
        self.track_intents(&plan.state_edits);
        self.submit(plan.state_edits.clone(), |_| ());
    }

    /// Queues edits. Whatever is queued later reaches the disk no sooner.
    pub fn record(&self, edits: Vec<Edit>) {
        if !edits.is_empty() {
            self.record_then(edits, |_| ());
        }
    }

    /// Queues what a failed provider call left. One that was told to stop has no known end, so its
    /// intent stays open.
    pub fn record_failure(&self, mut edits: Vec<Edit>, end: Edit) {
        edits.extend((!self.stop.is_cancelled()).then_some(end));
        self.record(edits);
    }

    /// Returns once the edits are on disk. If they cannot be, `finish` reports why.
    pub async fn record_durably(&self, edits: Vec<Edit>) -> Result<(), Failure> {
        let (sender, receiver) = oneshot::channel();
        let ends = edits.iter().filter_map(|edit| match edit {
            Edit::Begin(intent) => Some(Edit::End(intent.key.clone())),
            _ => None,
        });
        let ends: Vec<Edit> = ends.collect();
        self.record_then(edits, move |is_saved| sender.send(is_saved).unwrap_or_default());
        if receiver.await == Ok(true) {
            return Ok(());
        }
        // An operation whose intent cannot be stored never begins.
        self.track_intents(&ends);
        Err(Failure::Skipped)
    }

    /// Queues the result of a step that succeeded, and announces it once it is on disk.
    pub fn record_success(
        &self,
        edits: Vec<Edit>,
        key: &ObjectKey,
        step: Step,
        start: Instant,
        object: &Value,
    ) {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        match step {
            Step::Create => counts.add += 1,
            Step::Update => counts.change += 1,
            Step::Delete => counts.destroy += 1,
            Step::Read | Step::Refresh => {}
        }
        drop(counts);
        let id = shown_id(object);
        let (observer, key, elapsed) = (self.observer.clone(), key.clone(), start.elapsed());
        self.record_then(edits, move |is_saved| {
            observer.notify(if is_saved {
                Event::Finished { key, step, id, elapsed }
            } else {
                Event::Unsaved { key, step, elapsed }
            });
        });
    }

    fn record_then(&self, edits: Vec<Edit>, then: impl FnOnce(bool) + Send + 'static) {
        let lasting = edits.iter().filter(|edit| !matches!(edit, Edit::Begin(_) | Edit::End(_)));
        self.log.lock().unwrap_or_else(PoisonError::into_inner).extend(lasting.cloned());
        self.track_intents(&edits);
        self.submit(edits, then);
    }

    fn track_intents(&self, edits: &[Edit]) {
        let mut intents = self.intents.lock().unwrap_or_else(PoisonError::into_inner);
        for edit in edits {
            match edit {
                Edit::Begin(intent) => drop(intents.insert(intent.key.clone(), intent.clone())),
                Edit::End(key) => drop(intents.remove(key)),
                _ => {}
            }
        }
    }

    fn submit(&self, mut edits: Vec<Edit>, then: impl FnOnce(bool) + Send + 'static) {
        let mut opening = self.opening.lock().unwrap_or_else(PoisonError::into_inner);
        if !edits.is_empty()
            && let Opening::Waiting(held) = std::mem::replace(&mut *opening, Opening::Done)
        {
            edits.splice(..0, held);
        }
        let failed = self.failed.clone();
        if let Some(journal) = &*self.journal.read().unwrap_or_else(PoisonError::into_inner) {
            journal.submit(edits, move |result| {
                failed.fetch_or(result.is_err(), Ordering::Relaxed);
                then(result.is_ok());
            });
        }
    }

    pub fn finish(&self, prior: &State, is_complete: bool) -> Applied {
        let journal = self.journal.write().unwrap_or_else(PoisonError::into_inner).take();
        let outcome = if is_complete { Outcome::Succeeded } else { Outcome::Failed };
        let finished = journal.map_or(Ok(()), |journal| journal.finish(outcome));
        let mut applied = Applied {
            counts: *self.counts.lock().unwrap_or_else(PoisonError::into_inner),
            ..Applied::default()
        };
        if let Err(error) = finished {
            let last_upload = if let StateError::NotUploaded { serial, .. } = error {
                Some(serial)
            } else {
                None
            };
            applied.problems.push(Diagnostic::from(error));
            let log = std::mem::take(&mut *self.log.lock().unwrap_or_else(PoisonError::into_inner));
            applied.unsaved = ((self.has_failed() || last_upload.is_some()) && !log.is_empty())
                .then(|| {
                    let mut state = prior.clone();
                    log.into_iter().for_each(|edit| state.apply(edit));
                    let intents = self.intents.lock().unwrap_or_else(PoisonError::into_inner);
                    state.intents = intents.values().cloned().collect();
                    // Past the serial that this run may have taken, so that it can be pushed.
                    state.version.serial = last_upload.unwrap_or(state.version.serial + 1) + 1;
                    state
                });
        }
        applied
    }
}
