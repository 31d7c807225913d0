//! A run's state in memory, and its way into the store: whole, one upload at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;

use super::document::{Document, RunRecord};
use super::lock::LockedFile;
use super::run_log::RunLog;
use crate::error::Result;
use crate::model::{Edit, Intent, ObjectKey, Operation, State};
use crate::run::Outcome;

/// How many creates an upload names ahead at first. It doubles each time that a create has to wait.
const FIRST_LOOKAHEAD: usize = 10;

pub(super) struct Uploads {
    file: Arc<LockedFile>,
    record: RunRecord,
    progress: Mutex<Progress>,
    /// Held during an upload, while commits go on.
    turn: Mutex<()>,
}

struct Progress {
    state: State,
    /// From the first operation on.
    log: Option<RunLog>,
    appended: usize,
    has_news: bool,
    /// Whether the last upload succeeded. Until one has, no operation begins.
    is_storing: bool,
    /// The creates that have not been named yet, the next first.
    expected: VecDeque<ObjectKey>,
    /// Those that each upload names until they begin.
    ahead: BTreeSet<ObjectKey>,
    /// Those of them that the store has been told of.
    announced: HashSet<ObjectKey>,
    begun: HashSet<ObjectKey>,
    lookahead: usize,
}

impl Uploads {
    pub fn new(file: Arc<LockedFile>, record: RunRecord, state: State) -> Self {
        let (log, appended, has_news, is_storing, expected, ahead, announced, begun) =
            Default::default();
        let lookahead = FIRST_LOOKAHEAD;
        let progress = Progress {
            state,
            log,
            appended,
            has_news,
            is_storing,
            expected,
            ahead,
            announced,
            begun,
            lookahead,
        };
        Self { file, record, progress: Mutex::new(progress), turn: Mutex::default() }
    }

    pub fn expect(&self, creates: VecDeque<ObjectKey>) {
        self.progress().expected = creates;
    }

    pub fn state(&self) -> State {
        self.progress().state.clone()
    }

    pub fn has_begun(&self) -> bool {
        self.progress().log.is_some()
    }

    /// No create begins before the store knows of it. Whoever plans next, on any machine, then names it.
    pub fn commit(&self, edits: &[Edit]) -> Result {
        let begins = || {
            edits.iter().filter_map(|edit| if let Edit::Begin(it) = edit { Some(it) } else { None })
        };
        let creates = || begins().filter(|it| it.operation == Operation::Create).map(|it| &it.key);
        let mut progress = self.progress();
        if begins().next().is_none() {
            return progress.record(edits);
        }
        if progress.log.is_none() {
            let stored = &self.file.file()?.document.state;
            progress.log =
                Some(RunLog::start(self.file.remote(), &self.record.id, stored, &progress.state)?);
        }
        let is_announced = creates().all(|key| progress.announced.contains(key));
        if is_announced && progress.is_storing {
            return progress.record(edits);
        }
        // The results in this commit must be safe even if the upload fails.
        let first =
            edits.iter().position(|edit| matches!(edit, Edit::Begin(_))).unwrap_or_default();
        progress.record(&edits[..first])?;
        progress.ahead.extend(creates().cloned());
        if progress.is_storing {
            progress.lookahead = progress.lookahead.saturating_mul(2);
        }
        drop(progress);
        self.upload(None)?;
        self.progress().record(&edits[first..])
    }

    /// A failure is left for the next operation, or the run's end, to meet again.
    pub fn upload_news(&self) {
        if self.progress().has_news {
            let _ = self.upload(None);
        }
    }

    /// With an outcome, it is the run's last, and names no create that has not begun.
    pub fn upload(&self, outcome: Option<Outcome>) -> Result {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let mut progress = self.progress();
        let named = if outcome.is_none() { progress.look_ahead() } else { BTreeSet::new() };
        let (mut state, appended) = (progress.state.clone(), progress.appended);
        progress.has_news = false;
        drop(progress);
        state.intents.retain(|intent| !named.contains(&intent.key));
        state.intents.extend(
            named.iter().map(|key| Intent { key: key.clone(), operation: Operation::Create }),
        );
        let ended = outcome.map(|_| jiff::Timestamp::now().as_second());
        let run = Some(RunRecord { ended, outcome, ..self.record.clone() });
        let stored = self.file.put(Document { state, run, is_outdated: false });
        let mut progress = self.progress();
        progress.is_storing = stored.is_ok();
        progress.has_news |= stored.is_err();
        stored?;
        let Progress { announced, ahead, log, .. } = &mut *progress;
        announced.extend(named.into_iter().filter(|key| ahead.contains(key)));
        // Without the note, a recovery at worst names an object too many.
        log.iter_mut().for_each(|log| drop(log.note_upload(appended)));
        Ok(())
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress {
    fn record(&mut self, edits: &[Edit]) -> Result {
        if let Some(log) = self.log.as_mut().filter(|_| !edits.is_empty()) {
            log.append(edits)?;
            self.appended += 1;
        }
        for edit in edits {
            if let Edit::Begin(Intent { key, operation: Operation::Create }) = edit {
                self.ahead.remove(key);
                self.announced.remove(key);
                self.begun.insert(key.clone());
            }
            self.state.apply_once(edit.clone());
            self.has_news = true;
        }
        Ok(())
    }

    /// Gives the creates to name.
    fn look_ahead(&mut self) -> BTreeSet<ObjectKey> {
        while self.ahead.len() < self.lookahead
            && let Some(key) = self.expected.pop_front()
        {
            self.ahead.extend(Some(key).filter(|key| !self.begun.contains(key)));
        }
        self.ahead.clone()
    }
}
