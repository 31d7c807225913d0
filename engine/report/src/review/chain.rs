//! `esker why`: the chain of causes behind a change, for a terminal.

use std::io::{self, Write};

use esker_plan::{Action, Change, End, Location, OutputChange, Source, Thread, Topic};
use esker_value::{Path, Value};
use foldhash::HashSet;

use super::model::Origin;
use super::phrasing::fate;
use super::sentence::Sentence;
use super::study::{Evidence, Study};
use super::{phrasing, shown_name};
use crate::Style;
use crate::diff::{Differ, Mask, flatten};
use crate::terminal::page::{Color, Page};

const DEEPEST_INDENT: usize = 20;
const MOST_LINES: usize = 12;
/// A longer row does not push the places of its neighbours out.
const WIDEST_ALIGNED: usize = 72;

struct Row {
    depth: usize,
    text: String,
    place: Option<Location>,
}

enum Task {
    Row(Row),
    /// The causes of the change at a position, at a depth.
    Explain(usize, usize),
}

/// `chosen` are positions among the plan's changes.
pub fn write_why(
    out: &mut dyn Write,
    evidence: &Evidence<'_>,
    chosen: &[usize],
    style: Style,
) -> io::Result<()> {
    let (study, mut page) = (Study::new(evidence), Page::new(style));
    let mut explained = HashSet::default();
    for (number, at) in chosen.iter().enumerate() {
        if number > 0 {
            page.end_line();
        }
        page.paint(Color::BOLD, shown_name(&study.verdict(*at), &study)).end_line();
        explained.remove(at);
        let (mut rows, mut tasks) = (Vec::new(), vec![Task::Explain(*at, 1)]);
        while let Some(task) = tasks.pop() {
            match task {
                Task::Row(row) => rows.push(Row { text: shown_name(&row.text, &study), ..row }),
                Task::Explain(at, depth) if explained.insert(at) => {
                    tasks.extend(study.causes(at, depth).into_iter().rev())
                }
                Task::Explain(_, depth) => {
                    rows.push(Row { depth, text: "(see above)".into(), place: None })
                }
            }
        }
        let indent = |row: &Row| 2 * row.depth.min(DEEPEST_INDENT);
        let width = |row: &Row| indent(row) + row.text.chars().count();
        let placed = rows.iter().filter(|row| row.place.is_some());
        let widest = placed.map(width).filter(|it| *it <= WIDEST_ALIGNED).max().unwrap_or(0);
        for row in &rows {
            page.spaces(indent(row)).put(&row.text);
            if let Some(place) = &row.place {
                page.spaces(widest.saturating_sub(width(row)) + 2).paint(Color::CYAN, place);
            }
            page.end_line();
        }
        page.send(out)?;
    }
    Ok(())
}

fn row(depth: usize, text: impl ToString, place: Option<&Location>) -> Task {
    Task::Row(Row { depth, text: text.to_string(), place: place.cloned() })
}

impl Study<'_> {
    fn verdict(&self, at: usize) -> String {
        let change = &self.plan.changes[at];
        let order = match change.action {
            Action::Replace if change.creates_first() => " (created first)",
            Action::Replace if change.forgets() => " (the old object is forgotten)",
            Action::Replace => " (destroyed first)",
            _ => "",
        };
        let origin = match self.class(at).map(|class| class.origin) {
            Some(Origin::Pending) => ", which the base would do too",
            Some(Origin::Drift) => ", because of drift",
            _ => "",
        };
        format!("{} {}{order}{origin}", change.key, fate(change))
    }

    fn causes(&self, at: usize, depth: usize) -> Vec<Task> {
        let (change, threads) = (&self.plan.changes[at], self.threads(at));
        let is_told = threads
            .iter()
            .any(|it| matches!(it.topic, Topic::Argument(_)) && change.action == Action::Replace);
        let reason = phrasing::reason(change, threads.is_empty()).filter(|_| !is_told);
        let mut tasks = Vec::from_iter(reason.map(|reason| row(depth, reason, None)));
        tasks.extend(
            change
                .previous_address
                .iter()
                .map(|it| row(depth, format_args!("moved from {it}"), None)),
        );
        if change.action == Action::Create && change.reason.is_none() {
            let place = self.explain.location(&change.key.address.block());
            tasks.push(row(depth, "it is not in the state yet", place.as_ref()));
        }
        for thread in threads {
            let place = thread.location.as_ref();
            match &thread.topic {
                Topic::Attribute(path) => tasks.extend(self.difference(change, path, depth, place)),
                Topic::Argument(name) => tasks.push(row(depth, name, place)),
                Topic::Wait => {}
                Topic::Removal => tasks.push(row(depth, "the base has it", place)),
            }
            match self.is_drift(change, thread) {
                true => tasks.push(row(
                    depth,
                    "it was changed outside Esker, and applying sets it back",
                    None,
                )),
                false => {
                    tasks.extend(thread.sources.iter().flat_map(|it| self.way(thread, it, depth)))
                }
            }
        }
        let remarks = [change.doubt.as_ref().map(phrasing::doubt), phrasing::destruction(change)];
        tasks.extend(remarks.into_iter().flatten().map(|it: Sentence| row(depth, it, None)));
        tasks
    }

    fn difference(
        &self,
        change: &Change,
        path: &Path,
        depth: usize,
        place: Option<&Location>,
    ) -> Vec<Task> {
        let (path, [old, new]) = (self.visible(change, path), self.objects(change));
        let sides = [Mask::of([&new]).apply(old.clone()), Mask::of([&old]).apply(new)];
        let [before, after] = sides.map(|side| {
            let parts = (0..=path.len()).map_while(|depth| side.at(&path[..depth]));
            let marks = parts.fold(esker_value::Marks::empty(), |marks, part| marks | part.marks());
            side.at(&path).cloned().unwrap_or(Value::NULL).with_marks(marks)
        });
        let is_short = |side: &Value| {
            side.marks().is_secret()
                || (side.items().is_empty() && side.to_string().len() <= WIDEST_ALIGNED)
        };
        if is_short(&before) && is_short(&after) {
            return vec![row(depth, format_args!("{path}: {before} -> {after}"), place)];
        }
        let diff =
            Differ::new(false).output(&OutputChange { action: Action::Update, before, after });
        let lines = flatten(&path.to_string(), &diff);
        let mut rows =
            vec![row(depth, format_args!("{path}{}", phrasing::verb(change, &path)), place)];
        rows.extend(
            lines
                .iter()
                .take(MOST_LINES)
                .map(|it| row(depth + 1, format_args!("{} {}", it.edit.sign(), it.text), None)),
        );
        rows.extend((lines.len() > MOST_LINES).then(|| {
            row(depth + 1, format_args!("({} more lines)", lines.len() - MOST_LINES), None)
        }));
        rows
    }

    fn way(&self, thread: &Thread, source: &Source, depth: usize) -> Vec<Task> {
        let (cause, mut tasks) = (self.cause(source), Vec::new());
        if source.via.is_empty() && thread.sources.len() > 1 {
            tasks.push(row(depth, "from the expression itself", None));
        }
        for (at, hop) in source.via.iter().enumerate() {
            let lead = match at {
                0 if source.is_certain => "from",
                0 => "perhaps from",
                _ => "  from",
            };
            let (end, place) = match cause {
                _ if at + 1 < source.via.len() => (String::new(), hop.location.as_ref()),
                Some(cause) => (format!(", which {}", fate(&self.plan.changes[cause])), None),
                None if source.end == End::Untold => {
                    (", and the plan has no more detail".into(), None)
                }
                None => (String::new(), hop.location.as_ref()),
            };
            tasks.push(row(depth, format_args!("{lead} {}{end}", hop.name), place));
        }
        tasks.extend(cause.map(|cause| Task::Explain(cause, depth + source.via.len().min(2))));
        tasks
    }
}
