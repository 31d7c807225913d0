//! A state as one HTML page: its graph, its objects, its outputs and its history.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use esker_state::{Change, Object, ObjectKey, Objects, Status, Subject};
use esker_value::{BlockAddress, Mode, Schema, Text, Value};

use crate::html::{Escaped, GraphNode, controls, graph, page};
use crate::{Style, write_object, write_outputs};

/// A larger graph could not be read.
const MOST_BLOCKS: usize = 400;

pub struct StatePage<'a> {
    pub workspace: &'a str,
    pub objects: &'a Objects,
    /// For each object.
    pub schemas: &'a [Option<Arc<Schema>>],
    pub outputs: &'a BTreeMap<Text, Value>,
    /// The serial and a description of each, latest first.
    pub runs: &'a [(u64, String)],
    /// Sorted by serial.
    pub changes: &'a [Change],
    pub show_sensitive: bool,
}

/// The position of each object, and of each block's first, from which their ids are made.
struct Anchors<'a> {
    objects: BTreeMap<&'a ObjectKey, usize>,
    blocks: BTreeMap<BlockAddress, usize>,
}

impl StatePage<'_> {
    pub fn html(&self) -> io::Result<String> {
        let mut anchors =
            Anchors { objects: self.objects.keys().zip(0..).collect(), blocks: BTreeMap::new() };
        let mut kinds = BTreeMap::from([("output", self.outputs.len()), ("run", self.runs.len())]);
        for (at, (key, object)) in self.objects.iter().enumerate() {
            anchors.blocks.entry(key.address.block()).or_insert(at);
            *kinds.entry(kind(key, object).0).or_default() += 1;
        }
        let serial = self.runs.first().map_or(0, |(serial, _)| *serial);
        let title = format!("State of the workspace {} at serial {serial}", self.workspace);
        let mut body = format!("<h1>{}</h1>\n", Escaped(&title));
        body += &controls(kinds.into_iter().filter(|(_, count)| *count > 0));
        for (heading, html) in [
            ("Graph", self.graph(&anchors)),
            ("Resources", self.resources(&anchors)?),
            ("Outputs", self.outputs()?),
            ("History", self.history(&anchors)),
        ] {
            body.extend(
                (!html.is_empty())
                    .then(|| format!("<section>\n<h2>{heading}</h2>\n{html}</section>\n")),
            );
        }
        Ok(page(title, &body))
    }

    fn graph(&self, Anchors { blocks, .. }: &Anchors<'_>) -> String {
        match blocks.len() {
            0 => return String::new(),
            1..=MOST_BLOCKS => {}
            count => {
                return format!(
                    "<p>{count} blocks are too many to draw. Follow the links of each resource.</p>\n"
                );
            }
        }
        let positions: BTreeMap<_, usize> = blocks.keys().zip(0..).collect();
        let mut edges = BTreeSet::new();
        for (key, object) in self.objects {
            let own = positions[&key.address.block()];
            edges.extend(
                object.dependencies.iter().filter_map(|it| Some([*positions.get(it)?, own])),
            );
        }
        let labels: Vec<String> = blocks.keys().map(ToString::to_string).collect();
        let node = |(label, at)| GraphNode { label, kind: "", item: Some(format!("o{at}")) };
        let nodes: Vec<_> =
            labels.iter().map(String::as_str).zip(blocks.values()).map(node).collect();
        graph(&nodes, &Vec::from_iter(edges))
    }

    fn resources(&self, anchors: &Anchors<'_>) -> io::Result<String> {
        let mut runs: BTreeMap<&ObjectKey, Vec<String>> = BTreeMap::new();
        for Change { serial, subject, .. } in self.changes {
            if let Subject::Object(key) = subject {
                runs.entry(key).or_default().push(format!("<a href=\"#r{serial}\">{serial}</a>"));
            }
        }
        let mut html = String::new();
        for (at, ((key, object), schema)) in self.objects.iter().zip(self.schemas).enumerate() {
            let text =
                lines(|out| write_object(out, key, object, schema.as_deref(), self.style()))?;
            let uses =
                object.dependencies.iter().map(|it| link(it, anchors.blocks.get(it))).collect();
            let notes =
                [("Depends on", uses), ("Changed in serial", runs.remove(key).unwrap_or_default())];
            let notes = notes.iter().filter(|(_, links)| !links.is_empty());
            let notes: String = notes
                .map(|(label, links)| format!("<div>{label} {}</div>", links.join(", ")))
                .collect();
            let ((kind, tint), address) = (kind(key, object), Escaped(key));
            html += &format!(
                "<article class=\"item {tint}\" id=\"o{at}\" data-kind=\"{kind}\"><h3><code>{address}</code> {kind}</h3>\
                 {notes}<details><summary>Attributes</summary>{text}</details></article>\n"
            );
        }
        Ok(html)
    }

    fn outputs(&self) -> io::Result<String> {
        let item = |(name, value): (&Text, &Value)| {
            let one = BTreeMap::from([(name.clone(), value.clone())]);
            let text = lines(|out| write_outputs(out, &one, self.style()))?;
            Ok(format!("<article class=\"item\" data-kind=\"output\">{text}</article>\n"))
        };
        self.outputs.iter().map(item).collect()
    }

    fn history(&self, anchors: &Anchors<'_>) -> String {
        let item = |(serial, description): &(u64, String)| {
            let start = self.changes.partition_point(|it| it.serial < *serial);
            let own = self.changes[start..].iter().take_while(|it| it.serial == *serial);
            let own = own.map(|Change { subject, action, .. }| {
                let at = if let Subject::Object(key) = subject {
                    anchors.objects.get(key)
                } else {
                    None
                };
                format!("<li>{} {}</li>", action.word(), link(subject, at))
            });
            let (own, description) = (own.collect::<Vec<_>>(), Escaped(description));
            let list = format!(
                "<details><summary>{} change(s)</summary><ul>{}</ul></details>",
                own.len(),
                own.concat()
            );
            let list = if own.is_empty() { "" } else { &list };
            format!(
                "<article class=\"item\" id=\"r{serial}\" data-kind=\"run\"><h3><b>Serial {serial}</b> {description}</h3>{list}</article>\n"
            )
        };
        self.runs.iter().map(item).collect()
    }

    fn style(&self) -> Style {
        Style { show_sensitive: self.show_sensitive, ..Style::default() }
    }
}

/// With the class that gives it its colour.
fn kind(key: &ObjectKey, object: &Object) -> (&'static str, &'static str) {
    match object.status {
        _ if key.deposed.is_some() => ("deposed", "error"),
        Status::Ready if key.address.resource.mode == Mode::Data => ("data", ""),
        Status::Ready => ("managed", ""),
        unsound => (unsound.word(), "warning"),
    }
}

fn link(text: impl std::fmt::Display, object: Option<&usize>) -> String {
    let code = format!("<code>{}</code>", Escaped(text));
    object.map_or(code.clone(), |at| format!("<a href=\"#o{at}\">{code}</a>"))
}

/// What would go to a terminal, as an element.
fn lines(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> io::Result<String> {
    let mut text = Vec::new();
    write(&mut text)?;
    let lines: String =
        String::from_utf8_lossy(&text).lines().map(|it| format!("{}\n", Escaped(it))).collect();
    Ok(format!("<pre>{lines}</pre>"))
}
