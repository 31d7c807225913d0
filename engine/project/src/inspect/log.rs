//! `state log`.

use std::collections::BTreeMap;

use esker_state::{Change, Effect, History, Run, Subject, Work};
use esker_value::{Address, Diagnostic, Pattern, Patterns};

use super::addresses::suggest_nearest;
use super::history::with_history;
use crate::project::Project;
use crate::result::Result;

/// The runs of a workspace, and what they changed.
#[derive(Default)]
pub struct Log {
    runs: Vec<Run>,
    changes: Vec<Change>,
    pruned: u64,
    /// By the serial of its run.
    work: BTreeMap<u64, Work>,
}

impl Log {
    pub(super) fn of(history: &dyn History) -> Result<Self> {
        let (runs, pruned) = (history.runs()?, history.pruned()?);
        let mut by_base = BTreeMap::from_iter(history.work()?.into_iter().map(|it| (it.base, it)));
        let bases = [0].into_iter().chain(runs.iter().map(|run| run.serial));
        let own = runs.iter().zip(bases).filter(|(run, _)| run.serial > pruned);
        let work =
            own.filter_map(|(run, base)| Some((run.serial, by_base.remove(&base)?))).collect();
        Ok(Self { runs, changes: history.changes()?, pruned, work })
    }

    /// `None` unless the run was an apply by Esker.
    pub fn work(&self, serial: u64) -> Option<&Work> {
        self.work.get(&serial)
    }

    pub fn effect(&self, change: &Change) -> Option<Effect> {
        self.work(change.serial)?.effect(change)
    }

    /// Oldest first.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Sorted by serial.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Latest first. What the oldest run after a prune changed is no longer known.
    pub fn entries(&self) -> impl Iterator<Item = (&Run, Option<&[Change]>)> {
        let mut changes = &self.changes[..];
        self.runs.iter().rev().map(move |run| {
            let own;
            (changes, own) = changes.split_at(changes.partition_point(|it| it.serial < run.serial));
            (run, (run.serial > self.pruned).then_some(own))
        })
    }
}

/// With a filter, it has only the changes to that module, resource, instance, glob or output.
pub fn log(project: &Project, filter: Option<&str>) -> Result<Log> {
    let snapshot = with_history(project)?;
    let mut log = Log::of(snapshot.history())?;
    if let Some(text) = filter {
        log.changes = about(text, log.changes, &snapshot.addresses()?)?;
    }
    Ok(log)
}

/// An error if the text names nothing that the state has, or had.
fn about(text: &str, changes: Vec<Change>, current: &[Address]) -> Result<Vec<Change>> {
    let patterns = Patterns::from_iter([text.parse::<Pattern>()?]);
    let (found, others): (Vec<_>, Vec<_>) = changes.into_iter().partition(|it| match &it.subject {
        Subject::Object(key) => !patterns.matching(&key.address).is_empty(),
        output => output.to_string() == text,
    });
    if found.is_empty() && current.iter().all(|address| patterns.matching(address).is_empty()) {
        let error = Diagnostic::error(format!("The history has nothing at `{text}`"));
        let known = others.iter().map(|change| change.subject.to_string());
        return Err(suggest_nearest(error, text, known).into());
    }
    Ok(found)
}
