//! `esker state diff`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use esker_report::{Difference, differences};
use esker_state::{Action, Object, Objects, State, Subject};
use esker_value::Value;
use serde::Serialize;

use super::log::{as_word, sign};
use super::reading::{self, Shown};
use super::veil::Veil;
use crate::args::{Moment, Showing};
use crate::project::Project;
use crate::{Outcome, table};

#[derive(Serialize)]
struct Document {
    from: u64,
    to: u64,
    changes: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    address: String,
    #[serde(serialize_with = "as_word")]
    action: Action,
    attributes: Vec<Part>,
    /// What state holds of an object beside its attributes.
    metadata: Vec<Part>,
}

#[derive(Serialize)]
struct Part {
    path: String,
    before: Shown,
    after: Shown,
}

pub(super) fn run(
    project: &Project<'_>,
    from: Moment,
    to: Option<Moment>,
    showing: Showing,
) -> Outcome {
    let (store, mut reader) = reading::history(project)?;
    let from = reading::serial_of(&store, &reader, from)?;
    if let Some(to) = to {
        reader.rewind(reading::serial_of(&store, &reader, to)?)?;
    }
    let new = reader.state()?;
    reader.rewind(from)?;
    let old = reader.state()?;
    let veil = Veil::new(project, &reader, &old.objects, showing.show_sensitive)?;
    drop(reader);
    let changes = compare(&veil, &old, &new, showing.show_sensitive)?;
    let document = Document { from, to: new.version.serial, changes };
    match showing.json {
        true => project.terminal.print_json(&document),
        false => project.terminal.write(|out| write_text(out, &document)),
    }
}

fn compare(veil: &Veil<'_>, old: &State, new: &State, reveals: bool) -> Outcome<Vec<Entry>> {
    let mut sides = Vec::new();
    for (state, other) in [(old, new), (new, old)] {
        let changed = state.objects.iter().filter(|(key, it)| other.objects.get(key) != Some(it));
        let changed: Objects = changed.map(|(key, it)| (key.clone(), it.clone())).collect();
        let values = veil.values(&changed)?;
        let objects = changed.into_iter().zip(values);
        let mut side: std::collections::BTreeMap<_, _> = objects
            .map(|((key, it), value)| (Subject::Object(key), [value, metadata(&it)]))
            .collect();
        for (name, output) in &veil.outputs(state.outputs.clone())? {
            let value = Value::object([("value", output.value()?)]);
            side.insert(Subject::Output(name.clone()), [value, Value::NULL]);
        }
        sides.push(side);
    }
    let part = |it: Difference| Part {
        path: it.path.to_string(),
        before: Shown::new(&it.before, reveals),
        after: Shown::new(&it.after, reveals),
    };
    let parts =
        |before: &Value, after: &Value| differences(before, after).into_iter().map(part).collect();
    let subjects: BTreeSet<_> = sides.iter().flat_map(|side| side.keys()).collect();
    let entries = subjects.into_iter().map(|subject| {
        let (action, attributes, metadata) = match (sides[0].get(subject), sides[1].get(subject)) {
            (Some([a, of_a]), Some([b, of_b])) => (Action::Update, parts(a, b), parts(of_a, of_b)),
            (Some([a, _]), None) => (Action::Delete, parts(a, &Value::NULL), Vec::new()),
            (None, b) => {
                (Action::Create, parts(&Value::NULL, b.map_or(&Value::NULL, |b| &b[0])), Vec::new())
            }
        };
        Entry { address: subject.to_string(), action, attributes, metadata }
    });
    let differs =
        |it: &Entry| it.action != Action::Update || it.attributes.len() + it.metadata.len() > 0;
    Ok(entries.filter(differs).collect())
}

fn metadata(object: &Object) -> Value {
    Value::object([
        ("status", object.status.word().into()),
        ("provider", object.provider.to_string().into()),
        ("dependencies", Value::tuple(object.dependencies.iter().map(|it| it.to_string().into()))),
        ("create_before_destroy", object.create_before_destroy.into()),
        ("prevent_destroy", object.prevent_destroy.into()),
    ])
}

fn write_text(out: &mut dyn Write, Document { from, to, changes }: &Document) -> io::Result<()> {
    for Entry { address, action, attributes, metadata } in changes {
        writeln!(out, "{} {}", sign(*action), table::printable(address))?;
        let attributes = attributes.iter().map(|part| (part.path.clone(), part));
        let metadata = metadata.iter().map(|part| (format!("({})", part.path), part));
        for (name, Part { before, after, .. }) in attributes.chain(metadata) {
            match action {
                Action::Create => writeln!(out, "    {name} = {after}"),
                Action::Update => writeln!(out, "    {name} = {before} -> {after}"),
                Action::Delete => writeln!(out, "    {name} = {before}"),
            }?;
        }
        writeln!(out)?;
    }
    let count = |action| changes.iter().filter(|change| change.action == action).count();
    let [created, updated, deleted] = [Action::Create, Action::Update, Action::Delete].map(count);
    writeln!(
        out,
        "From serial {from} to {to}: {created} added, {updated} changed, {deleted} removed."
    )
}
