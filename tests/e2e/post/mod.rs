//! `review -post`, `apply -expect=comment` and the Action, against simulated hosts.

#[cfg(unix)]
mod action;
mod apply;
mod comment;
mod roots;

use esker_simulator::Server;
use esker_simulator::forge::{Forge, Job, Kind, Trigger};
use tempfile::TempDir;

use crate::project::{Project, Run};

/// A repository whose branch `change` has a request. Its configuration is in `infra`.
struct Ci {
    project: Project,
    server: Server<Forge>,
    runner: TempDir,
}

fn server_in(zone: &str) -> String {
    format!("resource \"terraform_data\" \"server\" {{\n  triggers_replace = \"{zone}\"\n}}\n")
}

impl Ci {
    /// The request replaces a server. There is no state.
    fn new(kind: Kind) -> Self {
        let server = Server::start(Forge::new(kind, ""));
        let ci = Self { project: Project::empty(), server, runner: TempDir::new().unwrap() };
        ci.project.write(".gitignore", "esker.db*\n*.plan\n*.json\n");
        ci.git("init -b main");
        ci.push(&server_in("north"));
        ci.git("switch -c change");
        ci.push(&server_in("south"));
        ci
    }

    /// The same, with `main` applied.
    fn applied(kind: Kind) -> Self {
        let ci = Self::new(kind);
        ci.git("switch main");
        ci.project.run("-chdir=infra apply -auto-approve").success();
        ci.git("switch change");
        ci
    }

    fn git(&self, line: &str) -> String {
        self.project.git(line)
    }

    /// Gives the request a new commit, and says how a review names it.
    fn push(&self, hcl: &str) -> String {
        self.project.write("infra/main.tf", hcl);
        self.git("add --all");
        self.git("commit --allow-empty -m edit");
        let head = self.git("rev-parse HEAD");
        self.server.with(|forge| forge.changes[0].head.clone_from(&head));
        head[..7].to_owned()
    }

    fn merge(&self) {
        self.git("switch main");
        self.git("merge --no-ff change -m merge");
        let commit = self.git("rev-parse HEAD");
        self.server.with(|forge| forge.changes[0].merged_as = Some(commit));
    }

    fn job(&self, trigger: Trigger) -> Job {
        self.server.job(trigger, self.runner.path())
    }

    fn run(&self, job: &Job, arguments: &str) -> Run {
        self.project.finish(
            self.project
                .command(&format!("-chdir=infra {arguments}"))
                .envs(job)
                .env("ESKER_POLL_INTERVAL", "0.01"),
        )
    }

    fn post(&self, flags: &str) -> Run {
        self.run(&self.job(Trigger::Request), &format!("review -post {flags}"))
    }

    fn comments(&self) -> Vec<String> {
        self.server.with(|forge| forge.comments.iter().map(|it| it.body.clone()).collect())
    }

    /// Asserts that there is one comment, with each of the phrases.
    #[track_caller]
    fn comment(&self, phrases: &[&str]) -> String {
        let [comment] = <[String; 1]>::try_from(self.comments()).expect("one comment");
        for phrase in phrases {
            assert!(comment.contains(phrase), "expected {phrase:?} in\n{comment}");
        }
        comment
    }

    /// The zone of the server in the state.
    fn zone(&self) -> String {
        let state = self.project.run("-chdir=infra state pull").success().json();
        let zone = &state["resources"][0]["instances"][0]["attributes"]["triggers_replace"];
        zone["value"].as_str().unwrap().to_owned()
    }
}

fn on_both(start: fn(Kind) -> Ci) -> [Ci; 2] {
    [Kind::GitHub, Kind::GitLab].map(start)
}
