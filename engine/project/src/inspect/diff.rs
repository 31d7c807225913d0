//! `state diff`.

use std::collections::{BTreeMap, BTreeSet};

use esker_report::{Difference, differences};
use esker_state::{Action, Object, Objects, State, Subject};
use esker_value::Value;

use super::history::{Moment, serial_of, with_history};
use super::redaction::Redactor;
use crate::project::Project;
use crate::result::Result;

pub struct StateDiff {
    pub from: u64,
    pub to: u64,
    pub changes: Vec<SubjectDiff>,
}

pub struct SubjectDiff {
    pub subject: Subject,
    pub action: Action,
    pub attributes: Vec<Difference>,
    /// What state holds of an object beside its attributes.
    pub metadata: Vec<Difference>,
}

/// With no `to`, it compares with the current state.
pub fn diff(
    project: &Project,
    from: Moment,
    to: Option<Moment>,
    shows_sensitive: bool,
) -> Result<StateDiff> {
    let current = with_history(project)?;
    let (history, from) = (current.history(), serial_of(current.history(), from)?);
    let new = match to {
        Some(to) => history.after(serial_of(history, to)?)?.state()?,
        None => current.state()?,
    };
    let past = history.after(from)?;
    let old = past.state()?;
    let redactor = Redactor::new(project, &*past, &old.objects, shows_sensitive)?;
    drop((past, current));
    Ok(StateDiff { from, to: new.version.serial, changes: compare(&redactor, &old, &new)? })
}

fn compare(redactor: &Redactor<'_>, old: &State, new: &State) -> Result<Vec<SubjectDiff>> {
    let mut sides = Vec::new();
    for (state, other) in [(old, new), (new, old)] {
        let changed = state.objects.iter().filter(|(key, it)| other.objects.get(key) != Some(it));
        let changed: Objects = changed.map(|(key, it)| (key.clone(), it.clone())).collect();
        let values = redactor.objects(changed.clone())?.values()?;
        let objects = changed.into_iter().zip(values);
        let mut side: BTreeMap<_, _> =
            objects.map(|((key, it), value)| (Subject::Object(key), (value, Some(it)))).collect();
        for (name, output) in &redactor.outputs(state.outputs.clone())? {
            let value = Value::object([("value", output.value()?)]);
            side.insert(Subject::Output(name.clone()), (value, None));
        }
        sides.push(side);
    }
    let subjects: BTreeSet<_> = sides.iter().flat_map(|side| side.keys()).collect();
    let entries = subjects.into_iter().map(|subject| {
        let (action, attributes, metadata) = match (sides[0].get(subject), sides[1].get(subject)) {
            (Some((a, old)), Some((b, new))) => (
                Action::Update,
                differences(a, b),
                metadata_differences(old.as_deref(), new.as_deref()),
            ),
            (Some((a, _)), None) => (Action::Delete, differences(a, &Value::NULL), Vec::new()),
            (None, b) => (
                Action::Create,
                differences(&Value::NULL, b.map_or(&Value::NULL, |b| &b.0)),
                Vec::new(),
            ),
        };
        SubjectDiff { subject: subject.clone(), action, attributes, metadata }
    });
    let differs = |it: &SubjectDiff| {
        it.action != Action::Update || it.attributes.len() + it.metadata.len() > 0
    };
    Ok(entries.filter(differs).collect())
}

/// An output has no object, and so no metadata.
pub(super) fn metadata_differences(old: Option<&Object>, new: Option<&Object>) -> Vec<Difference> {
    let Some((old, new)) = old.zip(new) else { return Vec::new() };
    // Listing a large set for each object would take quadratic time.
    let lists_dependencies = old.dependencies != new.dependencies;
    differences(&metadata(old, lists_dependencies), &metadata(new, lists_dependencies))
}

fn metadata(object: &Object, lists_dependencies: bool) -> Value {
    let dependencies = if lists_dependencies { object.dependencies.blocks() } else { Vec::new() };
    Value::object([
        ("status", object.status.word().into()),
        ("provider", object.provider.to_string().into()),
        ("dependencies", Value::tuple(dependencies.into_iter().map(|it| it.to_string().into()))),
        ("create_before_destroy", object.create_before_destroy.into()),
        ("prevent_destroy", object.prevent_destroy.into()),
    ])
}
