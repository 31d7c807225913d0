//! `esker state diff`.

use std::io::{self, Write};

use esker_project::inspect::{self, Moment, Shown, StateDiff, SubjectDiff};
use esker_project::{Project, Result};
use esker_report::Difference;
use esker_state::Action;
use esker_value::printable;
use serde::Serialize;

use super::run::{as_word, sign};
use crate::args::Showing;
use crate::terminal::Terminal;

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

pub fn run(
    project: &Project,
    terminal: &Terminal,
    from: Moment,
    to: Option<Moment>,
    showing: Showing,
) -> Result {
    let reveals = showing.show_sensitive;
    let StateDiff { from, to, changes } = inspect::diff(project, from, to, reveals)?;
    let part = |it: Difference| Part {
        path: it.path.to_string(),
        before: Shown::new(&it.before, reveals),
        after: Shown::new(&it.after, reveals),
    };
    let entry = |it: SubjectDiff| Entry {
        address: it.subject.to_string(),
        action: it.action,
        attributes: it.attributes.into_iter().map(part).collect(),
        metadata: it.metadata.into_iter().map(part).collect(),
    };
    let document = Document { from, to, changes: changes.into_iter().map(entry).collect() };
    match showing.json {
        true => terminal.print_json(&document),
        false => terminal.write(|out| write_text(out, &document)),
    }
}

fn write_text(out: &mut dyn Write, Document { from, to, changes }: &Document) -> io::Result<()> {
    for Entry { address, action, attributes, metadata } in changes {
        writeln!(out, "{} {}", sign(*action), printable(address))?;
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
