//! `esker state log`, and how a run is shown.

use esker_state::{Action, Change, Run, Subject};
use esker_value::{Diagnostic, Pattern, Patterns};
use serde::{Serialize, Serializer};

use super::reading::{self, time_text};
use crate::project::Project;
use crate::{Outcome, table};

const SHORT_COMMIT: usize = 10;

#[derive(Serialize)]
pub(super) struct RunView<'a> {
    pub serial: u64,
    pub time: String,
    pub user: Option<&'a str>,
    git_commit: Option<&'a str>,
    ci_job: Option<&'a str>,
    pub outcome: &'static str,
    pub command: &'a str,
}

impl<'a> RunView<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self {
            serial: run.serial,
            time: time_text(run.time()),
            user: run.provenance.user.as_deref(),
            git_commit: run.provenance.git_commit.as_deref(),
            ci_job: run.provenance.ci_job.as_deref(),
            outcome: run.outcome.word(),
            command: &run.provenance.command,
        }
    }

    pub fn short_commit(&self) -> String {
        self.git_commit.unwrap_or("-").chars().take(SHORT_COMMIT).collect()
    }
}

impl std::fmt::Display for RunView<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, at {}", self.outcome, self.time)?;
        self.user.iter().try_for_each(|user| write!(f, " by {user}"))?;
        self.git_commit
            .iter()
            .try_for_each(|_| write!(f, ", from commit {}", self.short_commit()))?;
        self.ci_job.iter().try_for_each(|job| write!(f, ", in {job}"))?;
        write!(f, ": esker {}", self.command)
    }
}

#[derive(Serialize)]
pub(super) struct Entry<'a> {
    #[serde(flatten)]
    run: RunView<'a>,
    /// `None` for the oldest run after a prune.
    changes: Option<Vec<ChangeView>>,
}

#[derive(Serialize)]
struct ChangeView {
    address: String,
    #[serde(serialize_with = "as_word")]
    action: Action,
}

pub(super) fn as_word<S: Serializer>(action: &Action, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(action.word())
}

/// Latest first.
pub(super) fn entries<'a>(
    runs: &'a [Run],
    mut changes: &'a [Change],
    pruned: u64,
) -> impl Iterator<Item = Entry<'a>> {
    runs.iter().rev().map(move |run| {
        let own;
        (changes, own) = changes.split_at(changes.partition_point(|it| it.serial < run.serial));
        let own =
            own.iter().map(|it| ChangeView { address: it.subject.to_string(), action: it.action });
        Entry { run: RunView::new(run), changes: (run.serial > pruned).then(|| own.collect()) }
    })
}

pub(super) fn run(
    project: &Project<'_>,
    filter: Option<&str>,
    limit: Option<usize>,
    json: bool,
) -> Outcome {
    let (store, reader) = reading::history(project)?;
    let (runs, mut changes, pruned) = (store.runs(&reader)?, reader.changes()?, reader.pruned()?);
    if let Some(text) = filter {
        changes = about(text, changes, &reader.addresses()?)?;
    }
    drop(reader);
    let is_wanted =
        |it: &Entry<'_>| filter.is_none() || it.changes.iter().flatten().next().is_some();
    let listed =
        entries(&runs, &changes, pruned).filter(is_wanted).take(limit.unwrap_or(usize::MAX));
    if json {
        return project.terminal.print_json(&listed.collect::<Vec<_>>());
    }
    let has_jobs = runs.iter().any(|run| run.provenance.ci_job.is_some());
    let heading = ["SERIAL", "TIME", "USER", "COMMIT", "OUTCOME", "CHANGES", "COMMAND", "CI JOB"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows.extend(listed.map(|Entry { run, changes }| {
        vec![
            run.serial.to_string(),
            run.time.clone(),
            run.user.unwrap_or("-").into(),
            run.short_commit(),
            run.outcome.into(),
            changes.as_deref().map_or("(pruned)".into(), tally),
            run.command.into(),
            run.ci_job.unwrap_or("-").into(),
        ]
    }));
    rows.iter_mut().for_each(|row| row.truncate(heading.len() - usize::from(!has_jobs)));
    project.terminal.write(|out| table::write_columns(out, &rows))
}

/// An error if the text names nothing that the state has, or had.
fn about(
    text: &str,
    changes: Vec<Change>,
    current: &[esker_value::Address],
) -> Outcome<Vec<Change>> {
    let patterns = Patterns::from_iter([text.parse::<Pattern>()?]);
    let (found, others): (Vec<_>, Vec<_>) = changes.into_iter().partition(|it| match &it.subject {
        Subject::Object(key) => !patterns.matching(&key.address).is_empty(),
        output => output.to_string() == text,
    });
    if found.is_empty() && current.iter().all(|address| patterns.matching(address).is_empty()) {
        let error = Diagnostic::error(format!("The history has nothing at `{text}`"));
        let known = others.iter().map(|change| change.subject.to_string());
        return Err(crate::commands::state::suggest_nearest(error, text, known).into());
    }
    Ok(found)
}

pub(super) fn sign(action: Action) -> char {
    match action {
        Action::Create => '+',
        Action::Update => '~',
        Action::Delete => '-',
    }
}

fn tally(changes: &[ChangeView]) -> String {
    let count = |action| changes.iter().filter(|change| change.action == action).count();
    let actions = [Action::Create, Action::Update, Action::Delete];
    actions.map(|action| format!("{}{}", sign(action), count(action))).join(" ")
}
