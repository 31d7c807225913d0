//! One reading of a shared file. Its earlier versions are fetched only if the history is asked for.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use esker_value::{Address, Text};

use super::document::Document;
use super::lock::claimant;
use super::lock_claim::Claimant;
use super::remote::RemoteFile;
use super::timeline::Timeline;
use crate::change::{Change, ObjectVersion, Superseded};
use crate::error::Result;
use crate::model::{Intent, Object, ObjectKey, Objects, State, Status, Version};
use crate::origin::Origin;
use crate::payload::Output;
use crate::run::{Outcome, Run};
use crate::snapshot::{History, Snapshot};
use crate::work::Work;

pub(super) struct FileSnapshot {
    reading: Rc<Reading>,
    /// Set if it differs from the stored file, being earlier or having a journal's results.
    state: Option<State>,
    is_past: bool,
}

struct Reading {
    remote: RemoteFile,
    stored: Arc<Document>,
    timeline: OnceCell<Result<Timeline>>,
}

impl FileSnapshot {
    pub fn new(remote: RemoteFile, stored: Arc<Document>, recovered: Option<State>) -> Self {
        let reading = Rc::new(Reading { remote, stored, timeline: OnceCell::new() });
        Self { reading, state: recovered, is_past: false }
    }

    fn own(&self) -> &State {
        self.state.as_ref().unwrap_or(&self.reading.stored.state)
    }

    fn objects_where(&self, is_wanted: impl Fn(&ObjectKey, &Object) -> bool) -> Objects {
        let wanted = self.own().objects.iter().filter(|(key, object)| is_wanted(key, object));
        wanted.map(|(key, object)| (key.clone(), object.clone())).collect()
    }

    fn timeline(&self) -> Result<&Timeline> {
        let Reading { remote, stored, timeline } = &*self.reading;
        timeline.get_or_init(|| Timeline::read(remote, stored)).as_ref().map_err(Clone::clone)
    }

    /// A run with no end is taken to go on while its lock is held, unless its process is known to be dead.
    fn with_outcome_now(&self, mut run: Run) -> Result<Run> {
        let Reading { remote, stored, .. } = &*self.reading;
        if let Some(record) =
            stored.run.as_ref().filter(|it| it.serial == run.serial && it.outcome.is_none())
            && remote
                .store()
                .lock_holder(remote.workspace())?
                .is_some_and(|it| it.id == record.lock)
            && claimant(remote, &record.lock) != Claimant::Dead
        {
            run.outcome = Outcome::Running;
        }
        Ok(run)
    }
}

impl Snapshot for FileSnapshot {
    fn version(&self) -> Result<Version> {
        Ok(self.own().version.clone())
    }

    fn state(&self) -> Result<State> {
        Ok(self.own().clone())
    }

    fn origin(&self) -> Result<Option<Origin>> {
        Ok(None)
    }

    fn addresses(&self) -> Result<Vec<Address>> {
        let mut addresses =
            Vec::from_iter(self.own().objects.keys().map(|key| key.address.clone()));
        addresses.dedup();
        Ok(addresses)
    }

    fn objects(&self) -> Result<Objects> {
        Ok(self.own().objects.clone())
    }

    fn objects_at(&self, address: &Address) -> Result<Objects> {
        Ok(self.objects_where(|key, _| key.address == *address))
    }

    fn unsettled_objects(&self) -> Result<Objects> {
        Ok(self
            .objects_where(|key, object| key.deposed.is_some() || object.status != Status::Ready))
    }

    fn outputs(&self) -> Result<BTreeMap<Text, Output>> {
        Ok(self.own().outputs.clone())
    }

    fn intents(&self) -> Result<Vec<(Intent, u64)>> {
        Ok(self.own().intents.iter().map(|it| (it.clone(), self.own().version.serial)).collect())
    }

    fn is_ahead_of_store(&self) -> bool {
        self.state.is_some() && !self.is_past
    }

    fn is_past(&self) -> bool {
        self.is_past
    }

    fn history(&self) -> &dyn History {
        self
    }
}

impl History for FileSnapshot {
    fn runs(&self) -> Result<Vec<Run>> {
        let runs = self.timeline()?.runs().filter(|run| run.serial <= self.own().version.serial);
        runs.map(|run| self.with_outcome_now(run.clone())).collect()
    }

    fn last_run(&self) -> Result<Option<Run>> {
        let Reading { remote, stored, .. } = &*self.reading;
        if self.is_past || !stored.exists() {
            return Ok(self.runs()?.pop());
        }
        // Only the store knows when a run outside Esker wrote the file.
        let versions = stored.run.is_none().then(|| remote.versions()).transpose()?;
        let last = versions.filter(|it| !it.are_archived).and_then(|mut it| it.all.pop());
        let (time, user) =
            last.map_or((jiff::Timestamp::now().as_second(), None), |it| (it.time, it.user));
        self.with_outcome_now(stored.as_run(time, user)).map(Some)
    }

    fn after(&self, serial: u64) -> Result<Box<dyn Snapshot>> {
        let Reading { remote, stored, .. } = &*self.reading;
        let state = match serial == stored.state.version.serial {
            true => stored.state.clone(),
            false => self.timeline()?.after(remote, serial)?.state,
        };
        let state = Some(State { intents: Vec::new(), ..state });
        Ok(Box::new(Self { reading: self.reading.clone(), state, is_past: true }))
    }

    fn pruned(&self) -> Result<u64> {
        Ok(self.timeline()?.pruned())
    }

    fn changes(&self) -> Result<Vec<Change>> {
        let changes = self.timeline()?.changes().iter();
        Ok(changes.filter(|it| it.serial <= self.own().version.serial).cloned().collect())
    }

    fn work(&self) -> Result<Vec<Work>> {
        Ok(self.timeline()?.work().to_vec())
    }

    fn versions_of(&self, address: &Address) -> Result<Vec<ObjectVersion>> {
        let key = ObjectKey::from(address.clone());
        let mut versions =
            self.timeline()?.versions_of(&key, self.reading.stored.state.objects.get(&key));
        versions.retain(|it| it.since <= self.own().version.serial);
        Ok(versions)
    }

    fn superseded(&self) -> Result<Superseded> {
        let (mut found, serial) =
            (self.timeline()?.superseded().clone(), self.own().version.serial);
        found.objects.retain(|(_, until, _)| *until <= serial);
        found.outputs.retain(|(_, until, _)| *until <= serial);
        Ok(found)
    }

    fn every_object(&self) -> Result<Vec<(ObjectKey, Arc<Object>)>> {
        let states = self.state.iter().chain([&self.reading.stored.state]);
        Ok(states.flat_map(|state| state.objects.clone()).collect())
    }

    fn every_output(&self) -> Result<Vec<(Text, Output)>> {
        let states = self.state.iter().chain([&self.reading.stored.state]);
        Ok(states.flat_map(|state| state.outputs.clone()).collect())
    }
}
