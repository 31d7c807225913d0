//! One run on a shared file.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use uuid::Uuid;

use super::document::RunRecord;
use super::lock::LockedFile;
use super::remote::Fetched;
use super::run_log::RunLog;
use super::uploads::Uploads;
use crate::error::{Result, StateError};
use crate::lock::{Lineage, Lock, Writer};
use crate::model::{Edit, ObjectKey, State, Version};
use crate::payload::split;
use crate::run::{Outcome, Provenance};
use crate::tfstate::{self, VERSION_FIELD};

/// Between the end of one upload and the start of the next, so that a result is stored within 5 seconds.
const UPLOAD_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct SharedLock {
    pub file: Arc<LockedFile>,
    pub provenance: Provenance,
}

struct SharedWriter {
    file: Arc<LockedFile>,
    base: Version,
    /// Or why it could not start.
    run: Result<Started>,
    deletes: bool,
    has_committed: bool,
    ticker: Option<Ticker>,
}

struct Started {
    uploads: Arc<Uploads>,
    before: Fetched,
}

/// Uploads the latest results while operations run. Dropping it waits for an upload in flight.
struct Ticker(Option<(Sender<()>, JoinHandle<()>)>);

impl Lock for SharedLock {
    fn writer(&self, base: &Version, lineage: Lineage<'_>) -> Box<dyn Writer> {
        Box::new(SharedWriter {
            file: self.file.clone(),
            base: base.clone(),
            run: self.start(base, lineage),
            deletes: matches!(lineage, Lineage::End),
            has_committed: false,
            ticker: None,
        })
    }

    fn release(&self) -> Result {
        self.file.release()
    }
}

impl SharedLock {
    fn start(&self, base: &Version, lineage: Lineage<'_>) -> Result<Started> {
        let before = self.file.file()?;
        let recovered = RunLog::recover(self.file.remote(), &before.document)?;
        let mut state = recovered.unwrap_or_else(|| before.document.state.clone());
        if state.version != *base {
            return Err(StateError::LockLost);
        }
        if let Lineage::Adopt(other) = lineage {
            adopt(&mut state, other)?;
        }
        if state.version.lineage.is_empty() {
            state.version.lineage = Uuid::new_v4().to_string();
        }
        let record = RunRecord {
            id: Uuid::new_v4().to_string(),
            serial: 0,
            is_first: !before.document.exists(),
            lock: self.file.id().into(),
            provenance: self.provenance.clone(),
            started: jiff::Timestamp::now().as_second(),
            ended: None,
            outcome: None,
        };
        Ok(Started { uploads: Arc::new(Uploads::new(self.file.clone(), record, state)), before })
    }
}

/// The file keeps its own `terraform_version`, if `other` has none.
fn adopt(state: &mut State, other: &State) -> Result {
    let mut fields = other.fields_of_others()?;
    if let Some((name, version)) =
        split(&state.foreign_fields).unwrap_or_default().remove_entry(VERSION_FIELD)
    {
        fields.entry(name).or_insert(version);
    }
    state.foreign_fields = serde_json::to_string(&fields).map_err(StateError::damaged)?;
    state.version.serial = state.version.serial.max(other.version.serial);
    if !other.version.lineage.is_empty() {
        state.version.lineage.clone_from(&other.version.lineage);
    }
    Ok(())
}

impl Writer for SharedWriter {
    fn base(&self) -> &Version {
        &self.base
    }

    fn expect_creates(&mut self, keys: &mut dyn Iterator<Item = ObjectKey>) {
        if let Ok(run) = &self.run {
            run.uploads.expect(VecDeque::from_iter(keys));
        }
    }

    fn commit(&mut self, edits: &[Edit]) -> Result {
        let uploads = &self.run.as_ref().map_err(Clone::clone)?.uploads;
        self.has_committed = true;
        uploads.commit(edits)?;
        if self.ticker.is_none() && uploads.has_begun() {
            self.ticker = Some(Ticker::start(uploads.clone()));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, outcome: Outcome) -> Result {
        let Self { file, base, run, deletes, has_committed, ticker } = *self;
        drop(ticker);
        let (Started { uploads, before }, remote) = (run?, file.remote());
        if deletes {
            return file.delete().and_then(|()| RunLog::remove(remote));
        }
        let is_new = match before.document.exists() {
            _ if uploads.has_begun() => true,
            true => {
                before.document.is_outdated
                    || !tfstate::would_be_same_file(
                        &before.document.state,
                        &stored_form(uploads.state()),
                    )
            }
            // A journal may hold all that a killed first run did.
            false => has_committed || !base.lineage.is_empty(),
        };
        if is_new {
            uploads.upload(Some(outcome))?;
            // The state is stored, and a gap in its history is no reason to fail the run.
            if let Err(error) = file.file().and_then(|after| remote.archive_run(&before, &after)) {
                log::warn!("cannot keep this version of the state: {error}");
            }
        }
        RunLog::remove(remote)
    }
}

fn stored_form(mut state: State) -> State {
    state.version.revision = 0;
    state
}

impl Ticker {
    fn start(uploads: Arc<Uploads>) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(UPLOAD_PAUSE) == Err(RecvTimeoutError::Timeout) {
                uploads.upload_news();
            }
        });
        Self(Some((stop, thread)))
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
