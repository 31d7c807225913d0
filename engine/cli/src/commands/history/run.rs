//! How a run and its changes are shown.

use esker_project::inspect::{Log, time_text};
use esker_state::{Action, Change, Effect, Run, Work};
use serde::{Serialize, Serializer};

/// In place of the command of a run that Terraform or OpenTofu made.
const OUTSIDE: &str = "(outside Esker)";
const SHORT_COMMIT: usize = 10;

#[derive(Serialize)]
pub(super) struct RunView<'a> {
    pub serial: u64,
    pub time: String,
    pub user: Option<&'a str>,
    git_commit: Option<&'a str>,
    pub ci_job: Option<&'a str>,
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
            command: Some(&*run.provenance.command).filter(|it| !it.is_empty()).unwrap_or(OUTSIDE),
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
        write!(f, ": {}{}", if self.command == OUTSIDE { "" } else { "esker " }, self.command)
    }
}

#[derive(Serialize)]
pub(super) struct Entry<'a> {
    #[serde(flatten)]
    pub run: RunView<'a>,
    pub pull_request: Option<String>,
    digest: Option<&'a str>,
    /// `None` for the oldest run after a prune.
    pub changes: Option<Vec<ChangeView>>,
}

#[derive(Serialize)]
pub(super) struct ChangeView {
    address: String,
    #[serde(serialize_with = "as_word")]
    pub action: Action,
    /// `None` for an output, and unless the run was an apply by Esker.
    pub effect: Option<Effect>,
}

pub(super) fn as_word<S: Serializer>(action: &Action, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(action.word())
}

/// Latest first.
pub(super) fn entries(log: &Log) -> impl Iterator<Item = Entry<'_>> {
    let view = |it: &Change| ChangeView {
        address: it.subject.to_string(),
        action: it.action,
        effect: log.effect(it),
    };
    log.entries().map(move |(run, changes)| Entry {
        run: RunView::new(run),
        pull_request: log.work(run.serial).and_then(Work::requests),
        digest: log.work(run.serial).and_then(|it| it.sanction.digest.as_deref()),
        changes: changes.map(|changes| changes.iter().map(view).collect()),
    })
}

pub(super) fn sign(action: Action) -> char {
    match action {
        Action::Create => '+',
        Action::Update => '~',
        Action::Delete => '-',
    }
}
