//! Drawing a diff.
//!
//! `column` is where a part's name starts, and its closing bracket. Its sign stands two before.

use std::borrow::Cow;

use esker_value::{Mode, Quoted, ResourceId, is_identifier};

use super::page::{Color, Page};
use crate::diff::{Body, Diff, Edit, Entry, Forces, Line, NestedBlock, Object, words};

pub(super) const INDENT: usize = 4;
/// A longer key does not push the `=` of its neighbours out.
const MAX_ALIGNED_KEY: usize = 64;

impl Page {
    /// A whole block, from the current place in the line.
    pub fn resource(&mut self, resource: &ResourceId, diff: &Diff, column: usize) {
        let keyword = if resource.mode == Mode::Data { "data" } else { "resource" };
        self.put(format_args!(
            "{keyword} {} {} ",
            Quoted(&resource.type_name),
            Quoted(&resource.name)
        ));
        self.part(diff, column).end_line();
    }

    /// Lines of `name = value`.
    pub fn outputs(&mut self, entries: &[Entry]) {
        self.entries(entries, INDENT, false, true);
    }

    fn sign(&mut self, edit: Edit, column: usize) -> &mut Self {
        let color = match edit {
            Edit::Keep => return self.spaces(column),
            Edit::Add => Color::GREEN,
            Edit::Remove => Color::RED,
            Edit::Change => Color::YELLOW,
        };
        self.spaces(column - 2).paint(color, edit.sign()).spaces(1)
    }

    fn part(&mut self, diff: &Diff, column: usize) -> &mut Self {
        let texts = self.has_color.then(|| swapped_strings(diff)).flatten();
        let marked = texts.as_ref().map(|[old, new]| words::compare([old, new]));
        if let Body::Swap(sides) = &diff.body {
            match &marked {
                Some([old, _]) => self.words(old, Edit::Remove),
                None => self.part(&sides[0], column),
            }
            .paint(Color::YELLOW, " -> ");
        }
        if diff.forces == Forces::Here {
            self.comment(Color::RED, "forces replacement");
        }
        if let Some(note) = &diff.note {
            self.comment(Color::YELLOW, note.to_string());
        }
        let (inner, nulls) = (column + INDENT, diff.edit == Edit::Change);
        match &diff.body {
            Body::Folded => self,
            Body::Secret => self.put("(sensitive value)"),
            Body::Scalar(value) => self.put(value),
            Body::Swap(_) if let Some([_, new]) = &marked => self.words(new, Edit::Add),
            Body::Swap(sides) => self.part(&sides[1], column),
            Body::Lines(lines) => {
                self.enclose(["<<-EOT", "EOT"], column, |it| it.lines(lines, inner))
            }
            Body::Encoded(format, json) => {
                self.enclose([&format!("{format}encode("), ")"], column, |page| {
                    page.sign(if nulls { json.edit } else { Edit::Keep }, inner)
                        .part(json, inner)
                        .end_line();
                })
            }
            Body::Sequence { items, .. } if items.is_empty() => self.put("[]"),
            Body::Sequence { items, .. } => {
                self.enclose(["[", "]"], column, |it| it.elements(items, inner))
            }
            Body::Map(entries) if entries.is_empty() => self.put("{}"),
            Body::Map(entries) => {
                self.enclose(["{", "}"], column, |it| it.entries(entries, inner, true, nulls))
            }
            Body::Object(it) if it.attributes.is_empty() && it.blocks.is_empty() => self.put("{}"),
            Body::Object(object) => {
                self.enclose(["{", "}"], column, |it| it.object(object, inner, nulls))
            }
        }
    }

    fn enclose(
        &mut self,
        [open, close]: [&str; 2],
        column: usize,
        inside: impl FnOnce(&mut Self),
    ) -> &mut Self {
        inside(self.put(open).end_line());
        self.spaces(column).put(close)
    }

    /// With `nulls`, a removed entry is followed by `-> null`.
    fn entries(&mut self, entries: &[Entry], column: usize, is_map: bool, nulls: bool) {
        let keys: Vec<Cow<'_, str>> = entries.iter().map(|it| key_text(&it.key, is_map)).collect();
        let widths = keys.iter().map(|key| key.chars().count());
        let widest = widths.clone().filter(|width| *width <= MAX_ALIGNED_KEY).max().unwrap_or(0);
        for ((Entry { diff, .. }, key), width) in entries.iter().zip(&keys).zip(widths) {
            if diff.is_folded() {
                continue;
            }
            self.sign(diff.edit, column).put(key).spaces(widest.saturating_sub(width)).put(" = ");
            self.part(diff, column);
            if nulls && diff.edit == Edit::Remove {
                self.paint(Color::DIM, " -> null");
            }
            self.end_line();
        }
        let folded = entries.iter().filter(|it| it.diff.is_folded()).count();
        self.folded(folded, if is_map { "element" } else { "attribute" }, column);
    }

    fn object(&mut self, object: &Object, column: usize, nulls: bool) {
        self.entries(&object.attributes, column, false, nulls || object.is_declared);
        let (folded, shown): (Vec<_>, Vec<_>) =
            object.blocks.iter().partition(|it| it.diff.is_folded());
        let mut previous = None;
        for NestedBlock { name, label, diff, .. } in shown {
            if previous.map_or(!object.attributes.is_empty(), |previous| previous != name) {
                self.end_line();
            }
            previous = Some(name);
            self.sign(diff.edit, column).put(name).spaces(1);
            if let Some(label) = label {
                self.put(Quoted(label)).spaces(1);
            }
            self.part(diff, column).end_line();
        }
        if !folded.is_empty() && (previous.is_some() || !object.attributes.is_empty()) {
            self.end_line();
        }
        self.folded(folded.len(), "block", column);
    }

    fn elements(&mut self, items: &[Diff], column: usize) {
        for run in items.chunk_by(|a, b| a.is_folded() && b.is_folded()) {
            match &run[0] {
                item if item.is_folded() => self.folded(run.len(), "element", column),
                item => _ = self.sign(item.edit, column).part(item, column).put(",").end_line(),
            }
        }
    }

    fn lines(&mut self, lines: &[Line], column: usize) {
        let texts = lines.iter().map(|line| match line {
            Line::Shown { edit, text, .. } => (*edit, text.as_str()),
            Line::Folded(_) => (Edit::Keep, ""),
        });
        let texts: Vec<_> = texts.collect();
        let marked = match self.has_color {
            true => words::in_lines(&texts),
            false => texts.iter().map(|(_, text)| vec![(*text, false)]).collect(),
        };
        for (line, marked) in lines.iter().zip(marked) {
            match line {
                Line::Folded(count) => self.folded(*count, "line", column),
                Line::Shown { edit, ending, .. } => {
                    ending.remark().into_iter().for_each(|it| self.comment(Color::DIM, it));
                    self.sign(*edit, column).words(&marked, *edit).end_line();
                }
            }
        }
    }

    fn words(&mut self, marked: &words::Marked<'_>, edit: Edit) -> &mut Self {
        let color = if edit == Edit::Remove { Color::ON_RED } else { Color::ON_GREEN };
        marked.iter().fold(
            self,
            |page, (text, stands_out)| {
                if *stands_out { page.paint(color, text) } else { page.put(text) }
            },
        )
    }

    fn folded(&mut self, count: usize, noun: &str, column: usize) {
        if count > 0 {
            let plural = if count == 1 { "" } else { "s" };
            let text = format_args!("# ({count} unchanged {noun}{plural} hidden)");
            self.spaces(column).paint(Color::DIM, text).end_line();
        }
    }
}

/// Both sides as they are printed, if one string of one line takes the place of another.
fn swapped_strings(diff: &Diff) -> Option<[String; 2]> {
    let Body::Swap(sides) = &diff.body else { return None };
    let [old, new] = sides.each_ref().map(|side| match &side.body {
        Body::Scalar(value) => value.as_str().map(|_| value.to_string()),
        _ => None,
    });
    Some([old?, new?])
}

fn key_text(key: &str, is_map: bool) -> Cow<'_, str> {
    if is_map || !is_identifier(key) { Quoted(key).to_string().into() } else { key.into() }
}
