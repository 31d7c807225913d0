//! The views of `state sql`, and one root's rows for them.

use esker_state::{History, Snapshot, Subject, Work};
use esker_value::{Mode, SecretFinder, Value};
use serde_json::{Value as Json, json};

use super::history::time_text;
use super::log::Log;
use super::redaction::Redactor;
use super::versions;
use crate::project::Project;
use crate::requirements::Requirements;
use crate::result::Result;

/// These are an interface: a column may be added at the end, but never changed or removed.
pub(super) const VIEWS: [(&str, &str); 8] = [
    (
        "resources",
        "address TEXT, module TEXT, type TEXT, name TEXT, provider TEXT, attributes TEXT",
    ),
    ("objects", "address TEXT, deposed TEXT, block TEXT, mode TEXT, status TEXT"),
    ("dependencies", "address TEXT, depends_on TEXT"),
    ("outputs", "name TEXT, value TEXT, sensitive INTEGER"),
    (
        "runs",
        "serial INTEGER, time TEXT, user TEXT, git_commit TEXT, ci_job TEXT, outcome TEXT,
        command TEXT, started TEXT, ended TEXT, pull_request TEXT, digest TEXT",
    ),
    ("changes", "serial INTEGER, address TEXT, action TEXT, deposed TEXT, kind TEXT, effect TEXT"),
    ("modules", "address TEXT, source TEXT, version TEXT, constraints TEXT"),
    ("providers", "source TEXT, version TEXT, constraints TEXT, built_in INTEGER"),
];

/// The views that come from the configuration, and not from the state.
pub(super) const OF_CONFIGURATION: [&str; 2] = ["modules", "providers"];

/// A value keeps its marks until it is inserted.
pub(crate) enum Cell {
    Plain(Json),
    Attributes(Value),
    Output(Value),
}

impl Cell {
    pub fn conceal(&mut self, finder: &SecretFinder) {
        match self {
            Self::Plain(_) => {}
            Self::Attributes(value) => *value = finder.conceal_within(value),
            Self::Output(value) => *value = finder.conceal(value),
        }
    }
}

/// Gathers the rows of the views that a query reads.
pub(crate) struct Rows<'a> {
    wanted: &'a [&'a str],
    shows_sensitive: bool,
    /// Each with the name of its view.
    pub rows: Vec<(&'static str, Vec<Cell>)>,
}

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(Cell::Plain(json!($cell))),*] };
}

impl<'a> Rows<'a> {
    pub fn new(wanted: &'a [&'a str], shows_sensitive: bool) -> Self {
        Self { wanted, shows_sensitive, rows: Vec::new() }
    }

    pub fn add_state(&mut self, project: &Project, snapshot: &dyn Snapshot) -> Result {
        if self.wants_any(&["resources", "objects", "dependencies", "outputs"]) {
            self.add_records(project, snapshot)?;
        }
        if self.wants_any(&["runs", "changes"]) {
            self.add_history(snapshot.history())?;
        }
        Ok(())
    }

    pub fn add_configuration(&mut self, project: &Project) -> Result {
        if !self.wants_any(&OF_CONFIGURATION) {
            return Ok(());
        }
        let found = Requirements::find(project, project.state().variable_flags())?;
        let modules = versions::modules(&found.config, project.environment(), self.shows_sensitive);
        let modules =
            modules.iter().map(|it| row![it.address, it.source, it.version, it.constraints]);
        self.add("modules", modules);
        let providers = versions::providers(&found).into_iter();
        self.add(
            "providers",
            providers.map(|it| row![it.source, it.version, it.constraints, it.is_built_in]),
        );
        Ok(())
    }

    fn wants_any(&self, views: &[&str]) -> bool {
        views.iter().any(|view| self.wanted.contains(view))
    }

    fn add(&mut self, view: &'static str, rows: impl Iterator<Item = Vec<Cell>>) {
        if self.wanted.contains(&view) {
            self.rows.extend(rows.map(|row| (view, row)));
        }
    }

    fn add_records(&mut self, project: &Project, snapshot: &dyn Snapshot) -> Result {
        let mut objects = snapshot.objects()?;
        let redactor = Redactor::new(project, snapshot, &objects, self.shows_sensitive)?;
        for (name, output) in
            snapshot.outputs()?.iter().filter(|_| self.wanted.contains(&"outputs"))
        {
            let value = redactor.output_value(name, output)?;
            let mut row = row![name, value.marks().is_sensitive()];
            row.insert(1, Cell::Output(value));
            self.rows.push(("outputs", row));
        }
        let all = objects.iter().map(|(key, object)| {
            let (address, block) = (key.address.to_string(), key.address.block().to_string());
            let mode = if key.address.resource.mode == Mode::Data { "data" } else { "managed" };
            row![address, key.deposed, block, mode, object.status.word()]
        });
        self.add("objects", all);
        objects.retain(|key, _| key.deposed.is_none());
        let dependencies = objects.iter().flat_map(|(key, object)| {
            object
                .dependencies
                .blocks()
                .into_iter()
                .map(|block| row![key.address.to_string(), block.to_string()])
        });
        self.add("dependencies", dependencies);
        if self.wanted.contains(&"resources") {
            let values = redactor.values(objects.clone().into_iter().collect())?;
            for ((key, object), value) in objects.iter().zip(values) {
                let (address, module) = (key.address.to_string(), key.address.module.to_string());
                let (id, provider) = (&key.address.resource, object.provider.source.to_string());
                let mut row = row![address, module, id.type_name, id.name, provider];
                row.push(Cell::Attributes(value));
                self.rows.push(("resources", row));
            }
        }
        Ok(())
    }

    fn add_history(&mut self, history: &dyn History) -> Result {
        let log = Log::of(history)?;
        let runs = log.runs().iter().map(|run| {
            let (by, outcome) = (&run.provenance, run.outcome.word());
            let mut row =
                row![run.serial, time_text(run.time()), by.user, by.git_commit, by.ci_job];
            row.extend(row![outcome, by.command, time_text(run.started), run.ended.map(time_text)]);
            let work = log.work(run.serial);
            row.extend(row![work.and_then(Work::requests), work.map(|it| &it.sanction.digest)]);
            row
        });
        self.add("runs", runs);
        let changes = log.changes().iter().map(|change| {
            let (address, deposed, kind) = match &change.subject {
                Subject::Object(key) => (key.address.to_string(), key.deposed.as_ref(), "resource"),
                output => (output.to_string(), None, "output"),
            };
            row![change.serial, address, change.action.word(), deposed, kind, log.effect(change)]
        });
        self.add("changes", changes);
        Ok(())
    }
}
