//! What a CI tells a job.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Change, Forge, Kind, REPOSITORY, TOKEN, github, gitlab};
use crate::Server;

/// Why a job runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    /// `pull_request`, or a merge request pipeline.
    Request,
    /// `pull_request_target`, or a merged results pipeline.
    Target,
    /// `merge_group`, or a merge train's pipeline.
    Train,
    /// `workflow_run`, after a run for the request. GitLab has nothing like it.
    AfterRun,
    /// A push of the request's merge, or of its head if it is not merged. The merges of other requests
    /// come before it in the same push.
    Push,
}

/// Its variables, which a test may change.
pub type Job = BTreeMap<&'static str, String>;

pub(super) fn temporary_merge() -> String {
    "7e".repeat(20)
}

impl Server<Forge> {
    /// A job for the first request as it is now, in a run that is later than all before it. The
    /// runner's files go in `folder`.
    pub fn job(&self, trigger: Trigger, folder: &Path) -> Job {
        let (kind, change, run) = self.with(|forge| {
            forge.serial += 2;
            (forge.kind, forge.changes[0].clone(), forge.serial)
        });
        let commit = match (trigger, kind) {
            (Trigger::Push, _) => change.merged_as.clone().unwrap_or_else(|| change.head.clone()),
            (Trigger::Request, Kind::GitLab) => change.head.clone(),
            _ => temporary_merge(),
        };
        let others = self.with(|forge| {
            forge.changes[1..].iter().filter_map(|it| it.merged_as.clone()).collect()
        });
        let start = Start { url: self.url(), trigger, change, commit, others, run };
        let mut job = match kind {
            Kind::GitHub => start.on_github(folder),
            Kind::GitLab => start.on_gitlab(),
        };
        job.insert("CI", "true".into());
        job
    }
}

struct Start {
    url: String,
    trigger: Trigger,
    change: Change,
    /// What is checked out.
    commit: String,
    others: Vec<String>,
    run: u64,
}

impl Start {
    fn on_github(self, folder: &Path) -> Job {
        let Self { url, trigger, change, commit, others, run } = self;
        let commits = Vec::from_iter(others.iter().chain([&commit]).map(|id| json!({ "id": id })));
        let request = json!({ "number": change.number, "pull_request": github::pull(&change) });
        let cause = json!({
            "id": run - 1,
            "event": "pull_request",
            "head_sha": change.head,
            "head_branch": change.branch,
            "head_repository": { "full_name": change.repository },
            "pull_requests": [],
        });
        let (name, event, base) = match trigger {
            Trigger::Request => ("pull_request", request, "main"),
            Trigger::Target => ("pull_request_target", request, "main"),
            Trigger::AfterRun => ("workflow_run", json!({ "workflow_run": cause }), ""),
            Trigger::Train => {
                let head_ref = format!(
                    "refs/heads/gh-readonly-queue/main/pr-{}-{}",
                    change.number, change.head
                );
                (
                    "merge_group",
                    json!({ "merge_group": { "head_sha": commit, "head_ref": head_ref, "base_ref": "refs/heads/main" } }),
                    "",
                )
            }
            Trigger::Push => (
                "push",
                json!({ "ref": "refs/heads/main", "after": commit, "commits": commits }),
                "",
            ),
        };
        let file = |name: &str, content: String| {
            let path = folder.join(format!("{name}-{run}"));
            fs::write(&path, content).expect("a folder for the runner's files");
            path.display().to_string()
        };
        Job::from([
            ("GITHUB_ACTIONS", "true".into()),
            ("GITHUB_API_URL", format!("{url}/api/v3")),
            ("GITHUB_BASE_REF", base.into()),
            ("GITHUB_EVENT_NAME", name.into()),
            ("GITHUB_EVENT_PATH", file("event", event.to_string())),
            ("GITHUB_GRAPHQL_URL", format!("{url}/api/graphql")),
            ("GITHUB_REPOSITORY", REPOSITORY.into()),
            ("GITHUB_RUN_ID", run.to_string()),
            ("GITHUB_SERVER_URL", url),
            ("GITHUB_SHA", commit),
            ("GITHUB_STEP_SUMMARY", file("summary", String::new())),
            ("GITHUB_TOKEN", TOKEN.into()),
        ])
    }

    fn on_gitlab(self) -> Job {
        let Self { url, trigger, change, commit, run, .. } = self;
        let runs_in = if trigger == Trigger::Push { REPOSITORY } else { &change.repository };
        let mut job = Job::from([
            ("CI_API_V4_URL", format!("{url}/api/v4")),
            ("CI_COMMIT_SHA", commit),
            ("CI_JOB_TOKEN", "simulated-job-token".into()),
            ("CI_PIPELINE_ID", run.to_string()),
            ("CI_PROJECT_ID", if runs_in == REPOSITORY { gitlab::PROJECT } else { "43" }.into()),
            ("CI_PROJECT_URL", format!("{url}/{runs_in}")),
            ("GITLAB_CI", "true".into()),
            ("GITLAB_TOKEN", TOKEN.into()),
        ]);
        if trigger != Trigger::Push {
            let source = if trigger == Trigger::Request { String::new() } else { change.head };
            let event = match trigger {
                Trigger::Request => "detached",
                Trigger::Train => "merge_train",
                _ => "merged_result",
            };
            job.extend([
                ("CI_MERGE_REQUEST_EVENT_TYPE", event.into()),
                ("CI_MERGE_REQUEST_IID", change.number.to_string()),
                ("CI_MERGE_REQUEST_PROJECT_ID", gitlab::PROJECT.into()),
                ("CI_MERGE_REQUEST_PROJECT_URL", format!("{url}/{REPOSITORY}")),
                ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", source),
                ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main".into()),
            ]);
        }
        job
    }
}
