//! Each object and output that a state has or had, with what each run changed in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_report::state_page::{Item, ItemChange};
use esker_state::{Action, Change, Object, Snapshot, Subject, Superseded};
use esker_value::{ProviderSource, Value};

use super::diff::metadata_differences;
use super::log::Log;
use super::redaction::Redactor;
use crate::project::Project;
use crate::result::Result;

/// In place of the serial that ended a version, for one that the state still has.
const CURRENT: u64 = u64::MAX;

/// An object or an output as it was for some time.
struct Version {
    status: &'static str,
    provider: Option<ProviderSource>,
    attributes: Value,
    /// `None` for an output.
    object: Option<Arc<Object>>,
}

/// By the serial of the run that ended each.
type Versions = BTreeMap<u64, Version>;

/// Each value has a mark on all that is secret in any version. No item reads anything yet.
pub(super) fn items(
    project: &Project,
    snapshot: &dyn Snapshot,
    log: &Log,
    shows_sensitive: bool,
) -> Result<Vec<Item>> {
    let mut changes: BTreeMap<&Subject, Vec<&Change>> = BTreeMap::new();
    log.changes().iter().for_each(|it| changes.entry(&it.subject).or_default().push(it));
    let item = |(subject, versions): (Subject, Versions)| {
        let own = changes.remove(&subject).unwrap_or_default();
        let current = versions.get(&CURRENT);
        Item {
            root: 0,
            status: current.map_or(Item::REMOVED, |it| it.status),
            provider: versions.values().next_back().and_then(|it| it.provider.clone()),
            attributes: current.map_or(Value::NULL, |it| it.attributes.clone()),
            reads: Vec::new(),
            changes: own.into_iter().map(|it| item_change(it, &versions, log)).collect(),
            subject,
        }
    };
    Ok(versions(project, snapshot, shows_sensitive)?.into_iter().map(item).collect())
}

fn versions(
    project: &Project,
    snapshot: &dyn Snapshot,
    shows_sensitive: bool,
) -> Result<BTreeMap<Subject, Versions>> {
    let Superseded { mut objects, mut outputs } = snapshot.history().superseded()?;
    objects.extend(snapshot.objects()?.into_iter().map(|(key, it)| (key, CURRENT, it)));
    outputs.extend(snapshot.outputs()?.into_iter().map(|(name, it)| (name, CURRENT, it)));
    let all_objects = Vec::from_iter(objects.iter().map(|(key, _, it)| (key.clone(), it.clone())));
    let all_outputs =
        Vec::from_iter(outputs.iter().map(|(name, _, it)| (name.clone(), it.clone())));
    let redactor = Redactor::of_versions(project, &all_objects, &all_outputs, shows_sensitive)?;

    let mut found: BTreeMap<Subject, Versions> = BTreeMap::new();
    for ((key, until, object), attributes) in objects.into_iter().zip(redactor.values(all_objects)?)
    {
        let status = if key.deposed.is_some() { "deposed" } else { object.status.word() };
        let provider = Some(object.provider.source.clone());
        let version = Version { status, provider, attributes, object: Some(object) };
        found.entry(Subject::Object(key)).or_default().insert(until, version);
    }
    for (name, until, output) in outputs {
        let attributes = Value::object([("value", redactor.output_value(&name, &output)?)]);
        let version = Version { status: "ready", provider: None, attributes, object: None };
        found.entry(Subject::Output(name)).or_default().insert(until, version);
    }
    Ok(found)
}

fn item_change(change: &Change, versions: &Versions, log: &Log) -> ItemChange {
    let Change { serial, action, .. } = *change;
    let before = versions.get(&serial);
    let after = versions.range(serial.saturating_add(1)..).map(|(_, it)| it).next();
    let after = after.filter(|_| action != Action::Delete);
    let [old, new] = [before, after].map(|it| it?.object.as_deref());
    let metadata = metadata_differences(old, new);
    let [before, after] =
        [before, after].map(|it| it.map_or(Value::NULL, |it| it.attributes.clone()));
    let effect = log.effect(change);
    ItemChange { serial, action, effect, before, after, metadata }
}
