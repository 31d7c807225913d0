//! A diff as lines of `path = value`, with only what changes.

use esker_value::schema::Nesting;
use esker_value::{Quoted, is_identifier};
use serde::{Deserialize, Serialize};

use super::{Body, Diff, Edit, Ending, Forces, Line, Note};

/// A longer value that is added or removed whole gets a line for each of its parts.
const LONGEST_INLINE: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FlatLine {
    /// A changed line is one whose old value cannot be shown, or does not matter.
    pub(crate) edit: Edit,
    pub(crate) text: String,
    /// It is, or lies within, an attribute that forces a replacement.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) forces: bool,
    /// It is unchanged text around a change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_context: bool,
}

impl FlatLine {
    pub(crate) fn new(edit: Edit, text: String) -> Self {
        Self { edit, text, forces: false, is_context: false }
    }

    /// What stands before the value.
    pub(crate) fn path(&self) -> &str {
        let mut depth = 0_usize;
        let end = self.text.char_indices().find(|(at, c)| {
            depth = (depth + usize::from(*c == '[')).saturating_sub(usize::from(*c == ']'));
            depth == 0 && [" = ", ": "].iter().any(|sign| self.text[*at..].starts_with(sign))
        });
        end.map_or(&self.text, |(at, _)| &self.text[..at])
    }

    /// Says which lines force a replacement, unless all do.
    pub(crate) fn mark_forcing(lines: &mut [Self]) {
        if lines.iter().all(|line| line.forces) {
            return;
        }
        for run in lines.chunk_by_mut(|a, b| a.forces == b.forces && a.path() == b.path()) {
            run.last_mut()
                .filter(|it| it.forces && !it.text.starts_with(' '))
                .into_iter()
                .for_each(|it| it.text += " # forces replacement");
        }
    }
}

impl Edit {
    pub fn sign(self) -> char {
        match self {
            Self::Keep => ' ',
            Self::Add => '+',
            Self::Remove => '-',
            Self::Change => '~',
        }
    }
}

/// `name` is that of the whole value, or empty for an object's attributes.
pub(crate) fn flatten(name: &str, diff: &Diff) -> Vec<FlatLine> {
    let mut lines = Vec::new();
    LinePrefix { path: name.into(), sign: " = ", indent: 0, forces: false }.part(diff, &mut lines);
    lines
}

#[derive(Clone)]
struct LinePrefix {
    path: String,
    /// What stands between the path and a value: `=`, or `:` before an element of a set.
    sign: &'static str,
    indent: usize,
    forces: bool,
}

impl LinePrefix {
    fn then(&self, step: impl std::fmt::Display) -> Self {
        Self { path: format!("{}{step}", self.path), sign: " = ", ..self.clone() }
    }

    fn field(&self, key: &str, is_map: bool) -> Self {
        match () {
            () if (is_map && !self.path.is_empty()) || !is_identifier(key) => {
                self.then(format_args!("[{}]", Quoted(key)))
            }
            () if self.path.is_empty() => self.then(key),
            () => self.then(format_args!(".{key}")),
        }
    }

    /// `index` is missing in a set, whose edited element is told by a value that it keeps.
    fn element(&self, index: Option<usize>, diff: &Diff) -> Self {
        match index {
            Some(index) => self.then(format_args!("[{index}]")),
            None if diff.edit == Edit::Change => {
                self.then(format_args!("[{}]", trait_of(diff).unwrap_or("…".into())))
            }
            None => Self { sign: ": ", ..self.clone() },
        }
    }

    fn line(&self, edit: Edit, text: impl std::fmt::Display) -> FlatLine {
        FlatLine {
            edit,
            text: format!("{:1$}{text}", "", self.indent),
            forces: self.forces,
            is_context: false,
        }
    }

    fn value(&self, edit: Edit, value: &str, note: Option<&Note>) -> FlatLine {
        let note = note.map(|note| format!(" # {note}")).unwrap_or_default();
        self.line(edit, format_args!("{}{}{value}{note}", self.path, self.sign))
    }

    fn part(mut self, diff: &Diff, lines: &mut Vec<FlatLine>) {
        self.forces |= diff.forces == Forces::Here;
        let (edit, note, start) = (diff.edit, diff.note.as_ref(), lines.len());
        let is_whole = edit != Edit::Change && !self.path.is_empty();
        let is_element = self.sign != " = " || self.path.ends_with(']');
        let short = is_whole
            .then(|| inline(diff))
            .flatten()
            .filter(|it| is_element || it.len() <= LONGEST_INLINE);
        match &diff.body {
            _ if edit == Edit::Keep => return,
            _ if let Some(text) = short => lines.push(self.value(edit, &text, note)),
            Body::Folded => {}
            Body::Secret | Body::Scalar(_) => {
                lines.push(self.value(edit, &inline(diff).unwrap_or_default(), note))
            }
            Body::Swap(sides) if matches!(&sides[1].body, Body::Scalar(new) if new.is_unknown()) => {
                lines.push(self.value(Edit::Change, &inline(&sides[1]).unwrap_or_default(), note));
            }
            Body::Swap(sides) => {
                sides.iter().for_each(|side| self.clone().part(side, lines));
                lines.extend(note.map(|note| self.line(Edit::Keep, format_args!("# {note}"))));
            }
            Body::Lines(text) => self.text(text, diff, lines),
            Body::Encoded(format, inner) => {
                lines.push(
                    self.line(
                        Edit::Keep,
                        format_args!("{} ({})", self.path, format.to_uppercase()),
                    ),
                );
                Self { path: String::new(), sign: " = ", indent: self.indent + 2, ..self.clone() }
                    .part(inner, lines);
            }
            Body::Sequence { items, is_set } => self.elements(items.iter(), *is_set, lines),
            Body::Map(entries) => {
                entries.iter().for_each(|it| self.field(&it.key, true).part(&it.diff, lines))
            }
            Body::Object(object) => {
                object
                    .attributes
                    .iter()
                    .for_each(|it| self.field(&it.key, false).part(&it.diff, lines));
                for blocks in object.blocks.chunk_by(|a, b| a.name == b.name) {
                    let prefix = self.field(&blocks[0].name, false);
                    match blocks[0].nesting {
                        Nesting::List | Nesting::Set => prefix.elements(
                            blocks.iter().map(|it| &it.diff),
                            blocks[0].nesting == Nesting::Set,
                            lines,
                        ),
                        _ => blocks.iter().for_each(|it| {
                            it.label
                                .iter()
                                .fold(prefix.clone(), |it, label| it.field(label, true))
                                .part(&it.diff, lines)
                        }),
                    }
                }
            }
        }
        if let Some(note) = note.filter(|_| lines.len() == start) {
            lines.push(self.line(Edit::Change, format_args!("{} # {note}", self.path)));
        }
    }

    /// A removed element has its old index, and any other its new one.
    fn elements<'a>(
        &self,
        items: impl Iterator<Item = &'a Diff>,
        is_set: bool,
        lines: &mut Vec<FlatLine>,
    ) {
        let (mut old, mut new) = (0, 0);
        for item in items {
            if item.edit != Edit::Keep {
                let index = if item.edit == Edit::Remove { old } else { new };
                self.element((!is_set).then_some(index), item).part(item, lines);
            }
            old += usize::from(item.edit != Edit::Add);
            new += usize::from(item.edit != Edit::Remove);
        }
    }

    fn text(&self, text: &[Line], whole: &Diff, lines: &mut Vec<FlatLine>) {
        let note = whole.note.as_ref().map(|note| format!(" # {note}")).unwrap_or_default();
        lines.push(self.line(Edit::Keep, format_args!("{} (text){note}", self.path)));
        lines.extend(text.iter().map(|line| match line {
            Line::Folded(_) => FlatLine { is_context: true, ..self.line(Edit::Keep, "  …") },
            Line::Shown { edit, text, ending } => {
                let edit = if whole.edit == Edit::Change { edit } else { &whole.edit };
                let ending = ending.remark().map(|it| format!(" # {it}")).unwrap_or_default();
                FlatLine {
                    is_context: *edit == Edit::Keep,
                    ..self.line(*edit, format_args!("  {text}{ending}"))
                }
            }
        }));
    }
}

impl Ending {
    pub fn remark(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::WhiteSpace => Some("(ends in a space)"),
            Self::NoNewline => Some("(no final newline)"),
        }
    }
}

/// `name = "web"`, or the like, for an object that is edited.
fn trait_of(diff: &Diff) -> Option<String> {
    let Body::Object(object) = &diff.body else { return None };
    let kept = || {
        object
            .attributes
            .iter()
            .filter(|it| it.diff.edit == Edit::Keep && matches!(it.diff.body, Body::Scalar(_)))
    };
    let named = ["name", "key"].iter().find_map(|name| kept().find(|it| it.key == *name));
    named
        .or_else(|| kept().next())
        .and_then(|it| Some(format!("{} = {}", it.key, inline(&it.diff)?)))
}

/// A value that is all added or all removed, on one line; none if it holds text of several.
fn inline(diff: &Diff) -> Option<String> {
    let entries = |entries: &mut dyn Iterator<Item = (&str, &Diff)>| {
        let entry = |(key, diff): (&str, &Diff)| {
            let key = if is_identifier(key) { key.into() } else { Quoted(key).to_string() };
            Some(format!("{key} = {}", inline(diff)?))
        };
        Some(format!("{{{}}}", entries.map(entry).collect::<Option<Vec<_>>>()?.join(", ")))
    };
    match &diff.body {
        Body::Secret => Some("(sensitive value)".into()),
        Body::Scalar(value) => Some(value.to_string()),
        Body::Encoded(format, inner) => Some(format!("{format}encode({})", inline(inner)?)),
        Body::Sequence { items, .. } => {
            Some(format!("[{}]", items.iter().map(inline).collect::<Option<Vec<_>>>()?.join(", ")))
        }
        Body::Map(all) => entries(&mut all.iter().map(|it| (it.key.as_str(), &it.diff))),
        Body::Object(object) => {
            let blocks = object
                .blocks
                .iter()
                .map(|it| (it.label.as_ref().unwrap_or(&it.name).as_str(), &it.diff));
            entries(
                &mut object.attributes.iter().map(|it| (it.key.as_str(), &it.diff)).chain(blocks),
            )
        }
        Body::Folded | Body::Swap(_) | Body::Lines(_) => None,
    }
}
