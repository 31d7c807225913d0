//! The history of a shared file, which comes from comparing each of its versions with the one before.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_store::FileVersion;

use super::document::Document;
use super::remote::{RemoteFile, Versions};
use crate::change::{Action, Change, ObjectVersion, Subject, Superseded};
use crate::error::{Result, StateError};
use crate::model::{Object, ObjectKey, State};
use crate::run::Run;
use crate::tfstate;
use crate::work::Work;

/// How many versions are fetched at once.
const BATCH: usize = 8;

pub(super) struct Timeline {
    versions: Versions,
    /// Oldest first, each with the version that has its state. The current one needs none.
    runs: Vec<(Run, Option<String>)>,
    changes: Vec<Change>,
    work: Vec<Work>,
    ended: Superseded,
    /// The serial before which nothing is known, or 0 if the history is whole.
    pruned: u64,
}

impl Timeline {
    /// It goes back from `current` for as long as the versions can be read, and their serials fall.
    pub fn read(remote: &RemoteFile, current: &Document) -> Result<Self> {
        let versions = remote.versions()?;
        let (runs, changes, work, ended) = Default::default();
        let mut timeline = Self { versions, runs, changes, work, ended, pruned: 0 };
        if !current.exists() {
            return Ok(timeline);
        }
        let newest_first = Vec::from_iter(timeline.versions.all.iter().rev().cloned());
        // Without a version of its own, the current file has only the time at which it was read.
        let mut later =
            (current.clone(), current.as_run(jiff::Timestamp::now().as_second(), None), None);
        let mut lowest = current.state.version.serial;
        'reading: for batch in newest_first.chunks(BATCH) {
            for (version, bytes) in batch.iter().zip(timeline.fetch(remote, batch)?) {
                let Some(bytes) = bytes else { continue };
                let Ok(document) = remote.parse(&bytes) else { break 'reading };
                let run = document.as_run(version.time, version.user.clone());
                if run.serial == later.1.serial
                    && run.lineage == later.1.lineage
                    && later.2.is_none()
                {
                    (later.1, later.2) = (
                        later.0.as_run(version.time, version.user.clone()),
                        Some(version.id.clone()),
                    );
                }
                if !document.exists() || run.serial >= lowest {
                    continue;
                }
                lowest = run.serial;
                // A run uploads several versions, and its last stands for it.
                if document.run_id().is_none_or(|id| Some(id) != later.0.run_id()) {
                    let (newer, run, id) =
                        std::mem::replace(&mut later, (document, run, Some(version.id.clone())));
                    timeline.add(&later.0.state, &newer.state, run, id);
                }
            }
        }
        let (oldest, run, id) = later;
        match lowest <= 1 || oldest.run.as_ref().is_some_and(|it| it.is_first) {
            // An empty file from `workspace new` has the serial 0, which stands for no run.
            true if run.serial == 0 => {}
            true => timeline.add(&State::default(), &oldest.state, run, id),
            false => {
                timeline.pruned = run.serial;
                timeline.runs.push((run, id));
            }
        }
        timeline.runs.reverse();
        timeline.changes.sort_by(|a, b| (a.serial, &a.subject).cmp(&(b.serial, &b.subject)));
        Ok(timeline)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().map(|(run, _)| run)
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub fn work(&self) -> &[Work] {
        &self.work
    }

    pub fn superseded(&self) -> &Superseded {
        &self.ended
    }

    pub fn pruned(&self) -> u64 {
        self.pruned
    }

    /// The file that an earlier run left.
    pub fn after(&self, remote: &RemoteFile, serial: u64) -> Result<Document> {
        let id =
            self.runs.iter().find(|(run, _)| run.serial == serial).and_then(|it| it.1.as_ref());
        match id.map(|id| remote.version(&self.versions, id)).transpose()?.flatten() {
            Some(bytes) => remote.parse(&bytes),
            None if serial < self.pruned => Err(StateError::Pruned { serial, oldest: self.pruned }),
            None if serial == 0 => Ok(Document::unwritten(remote.workspace())),
            None => Err(StateError::NoSuchRun(serial)),
        }
    }

    /// Oldest first. `current` is the object that the current state has at `key`.
    pub fn versions_of(
        &self,
        key: &ObjectKey,
        current: Option<&Arc<Object>>,
    ) -> Vec<ObjectVersion> {
        let subject = Subject::Object(key.clone());
        let starts =
            self.changes.iter().filter(|it| it.subject == subject && it.action != Action::Delete);
        let starts = Vec::from_iter(starts.map(|change| change.serial));
        let ended =
            self.ended.objects.iter().rev().filter(|it| it.0 == *key).map(|it| (Some(it.1), &it.2));
        let version = |(until, object): (Option<u64>, &Arc<Object>)| {
            let since = starts.iter().rfind(|start| until.is_none_or(|until| **start < until));
            ObjectVersion {
                key: key.clone(),
                since: since.copied().unwrap_or(self.pruned),
                until,
                object: object.clone(),
            }
        };
        ended.chain(current.map(|object| (None, object))).map(version).collect()
    }

    fn fetch(&self, remote: &RemoteFile, batch: &[FileVersion]) -> Result<Vec<Option<Vec<u8>>>> {
        std::thread::scope(|scope| {
            let fetches =
                batch.iter().map(|it| scope.spawn(|| remote.version(&self.versions, &it.id)));
            let died = |_| Err(StateError::Storage("a version could not be fetched".into()));
            Vec::from_iter(fetches).into_iter().map(|it| it.join().unwrap_or_else(died)).collect()
        })
    }

    /// Notes the run that made `new` of `old`.
    fn add(&mut self, old: &State, new: &State, run: Run, id: Option<String>) {
        let serial = run.serial;
        self.work.extend(Work::among(&new.foreign_fields));
        for (key, action) in
            differences(&old.objects, &new.objects, |a, b| tfstate::is_same_object(a, b))
        {
            self.ended
                .objects
                .extend(old.objects.get(key).map(|it| (key.clone(), serial, it.clone())));
            self.changes.push(Change { serial, subject: Subject::Object(key.clone()), action });
        }
        for (name, action) in
            differences(&old.outputs, &new.outputs, |a, b| a.value().ok() == b.value().ok())
        {
            self.ended
                .outputs
                .extend(old.outputs.get(name).map(|it| (name.clone(), serial, it.clone())));
            self.changes.push(Change { serial, subject: Subject::Output(name.clone()), action });
        }
        self.runs.push((run, id));
    }
}

fn differences<'a, K: Ord, V>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
    is_same: impl Fn(&V, &V) -> bool,
) -> Vec<(&'a K, Action)> {
    let deleted = old.keys().filter(|key| !new.contains_key(key)).map(|key| (key, Action::Delete));
    let others = new.iter().filter_map(|(key, value)| match old.get(key) {
        None => Some((key, Action::Create)),
        Some(earlier) => (!is_same(earlier, value)).then_some((key, Action::Update)),
    });
    deleted.chain(others).collect()
}
