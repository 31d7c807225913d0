//! The page's JSON, which `script/model.js` reads.
//!
//! Each distinct text is stored once and named by its position. That keeps the file small, and lets
//! a search test each text once. Every text is ready to show: it has no secret, and no character
//! that does not show as itself but for line feeds.

use std::fmt::Display;

use esker_state::{Action, Effect, Subject};
use esker_value::{Mode, Path, Value};
use foldhash::HashMap;
use serde::Serialize;

use super::model::{Item, ItemChange, Root, RootRun, StatePage};
use crate::visible::Visible;
use crate::{Difference, differences};

/// A position in `texts`. The first text is empty, and stands for one that is absent.
type TextId = usize;

#[derive(Serialize)]
struct Data<'a> {
    texts: Vec<String>,
    roots: Vec<RootData<'a>>,
    items: Vec<ItemData<'a>>,
    groups: &'a [Vec<usize>],
    included: &'a [Vec<usize>],
    shows_sensitive: bool,
}

#[derive(Serialize)]
struct RootData<'a> {
    name: String,
    workspace: String,
    serial: u64,
    reads: &'a [usize],
    runs: Vec<RunData<'a>>,
}

#[derive(Serialize)]
struct RunData<'a> {
    serial: u64,
    time: &'a str,
    outcome: &'static str,
    command: String,
    user: String,
    commit: String,
    job: String,
    requests: String,
    digest: String,
    is_pruned: bool,
}

#[derive(Serialize)]
struct ItemData<'a> {
    root: usize,
    /// The steps to its module, such as `module.net[0]`.
    module: Vec<TextId>,
    /// The rest of its address is these two: the resource, and the instance's key.
    resource: TextId,
    key: TextId,
    kind: &'static str,
    #[serde(rename = "type")]
    type_name: TextId,
    provider: TextId,
    status: &'static str,
    /// A path and a value in turn.
    attributes: Vec<TextId>,
    reads: &'a [usize],
    changes: Vec<ChangeData>,
}

#[derive(Serialize)]
struct ChangeData {
    serial: u64,
    action: &'static str,
    effect: Option<Effect>,
    /// A path, the value before and the value after in turn. It is `None` for a creation that
    /// only repeats the item's attributes.
    lines: Option<Vec<TextId>>,
}

struct Encoder {
    texts: HashMap<String, TextId>,
    show_sensitive: bool,
}

pub(super) fn json(page: &StatePage, show_sensitive: bool) -> serde_json::Result<String> {
    let mut encoder = Encoder { texts: HashMap::from_iter([(String::new(), 0)]), show_sensitive };
    let items = page.items.iter().map(|item| encoder.item(item)).collect();
    let mut texts = Vec::from_iter(encoder.texts);
    texts.sort_unstable_by_key(|(_, id)| *id);
    serde_json::to_string(&Data {
        texts: texts.into_iter().map(|(text, _)| text).collect(),
        roots: page.roots.iter().map(root).collect(),
        items,
        groups: &page.groups,
        included: &page.included,
        shows_sensitive: show_sensitive,
    })
}

fn root(Root { name, workspace, serial, reads, runs }: &Root) -> RootData<'_> {
    let (name, workspace) = (optional(name), Visible(workspace).to_string());
    RootData { name, workspace, serial: *serial, reads, runs: runs.iter().map(run).collect() }
}

fn run(RootRun { run, time, requests, digest, is_pruned }: &RootRun) -> RunData<'_> {
    RunData {
        serial: run.serial,
        time,
        outcome: run.outcome.word(),
        command: Visible(&run.provenance.command).to_string(),
        user: optional(&run.provenance.user),
        commit: optional(&run.provenance.git_commit),
        job: optional(&run.provenance.ci_job),
        requests: optional(requests),
        digest: optional(digest),
        is_pruned: *is_pruned,
    }
}

fn optional(text: &Option<String>) -> String {
    Visible(text.as_deref().unwrap_or_default()).to_string()
}

impl Encoder {
    fn item<'a>(&mut self, item: &'a Item) -> ItemData<'a> {
        let (module, resource, key, kind, type_name) = match &item.subject {
            Subject::Output(_) => (Vec::new(), self.text(&item.subject), 0, "output", 0),
            Subject::Object(key) => {
                let (address, id) = (&key.address, &key.address.resource);
                let steps = address.module.iter();
                let module = steps.map(|it| self.text(format!("module.{}{}", it.name, it.key)));
                let module = module.collect();
                let deposed = key.deposed.iter().map(|it| format!(" (deposed object {it})"));
                let key = self.text(format!("{}{}", address.key, String::from_iter(deposed)));
                let kind = if id.mode == Mode::Data { "data" } else { "managed" };
                (module, self.text(id), key, kind, self.text(&id.type_name))
            }
        };
        ItemData {
            root: item.root,
            module,
            resource,
            key,
            kind,
            type_name,
            provider: item.provider.as_ref().map_or(0, |it| self.text(it)),
            status: item.status,
            attributes: self.leaves(&Path::root(), &self.shown(&item.attributes)).concat(),
            reads: &item.reads,
            changes: item.changes.iter().map(|change| self.change(item, change)).collect(),
        }
    }

    fn change(&mut self, item: &Item, change: &ItemChange) -> ChangeData {
        let ItemChange { serial, action, effect, .. } = *change;
        let is_latest = item.changes.last().is_some_and(|it| it.serial == serial);
        let lines = (action != Action::Create || !is_latest).then(|| self.lines(change));
        ChangeData { serial, action: action.word(), effect, lines }
    }

    fn lines(&mut self, change: &ItemChange) -> Vec<TextId> {
        let (before, after) = (self.shown(&change.before), self.shown(&change.after));
        let found = match change.action {
            Action::Update => differences(&before, &after),
            _ => vec![Difference { path: Path::root(), before, after }],
        };
        let mut lines = Vec::new();
        for Difference { path, before, after } in found {
            if before.is_null() || after.is_null() {
                lines.extend(self.leaves(&path, &before).iter().flat_map(|it| [it[0], it[1], 0]));
                lines.extend(self.leaves(&path, &after).iter().flat_map(|it| [it[0], 0, it[1]]));
            } else {
                lines.extend([self.text(path), self.value(&before), self.value(&after)]);
            }
        }
        for Difference { path, before, after } in &change.metadata {
            lines.extend([self.text(format!("({path})")), self.value(before), self.value(after)]);
        }
        lines
    }

    fn shown(&self, value: &Value) -> Value {
        if self.show_sensitive { value.unmarked_deep() } else { value.clone() }
    }

    /// The path and the value of each smallest part but nulls. A secret is one part, keys and all.
    fn leaves(&mut self, path: &Path, value: &Value) -> Vec<[TextId; 2]> {
        let (mut found, mut pending) = (Vec::new(), vec![(path.clone(), value)]);
        while let Some((path, value)) = pending.pop() {
            if !value.marks().is_secret() && !value.items().is_empty() {
                let parts = value.items().iter().enumerate().rev();
                pending.extend(parts.map(|(at, part)| (path.join(value.step_to(at)), part)));
            } else if !value.is_null() {
                found.push([self.text(path), self.value(value)]);
            }
        }
        found
    }

    /// A string keeps its lines and its own quotes, so that a script or a policy can be read.
    fn value(&mut self, value: &Value) -> TextId {
        let Some(text) = value.as_str().filter(|_| !value.marks().is_secret()) else {
            return self.text(value);
        };
        let lines = Vec::from_iter(text.split('\n').map(|line| Visible(line).to_string()));
        self.intern(format!("\"{}\"", lines.join("\n")))
    }

    fn text(&mut self, text: impl Display) -> TextId {
        self.intern(Visible(text).to_string())
    }

    fn intern(&mut self, text: String) -> TextId {
        let next = self.texts.len();
        *self.texts.entry(text).or_insert(next)
    }
}
