//! The Action's step, run as a runner would from `action.yml`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use esker_simulator::forge::{Job, Kind, READ_ONLY_TOKEN, Trigger};
use serde_json::Value as Json;
use tempfile::TempDir;

use super::{Ci, server_in};
use crate::project::Run;

const ACTION: &str = env!("CARGO_MANIFEST_DIR");
const ESKER: &str = env!("CARGO_BIN_EXE_esker");

impl Ci {
    /// A runner's checkout of a request: the temporary merge, with no history or branch.
    fn check_out(&self) -> PathBuf {
        self.git("switch --detach main");
        self.git("merge --no-ff change -m temporary");
        self.git("update-ref refs/pull/7/merge HEAD");
        self.git("switch change");
        let folder = TempDir::new_in(&self.runner).unwrap().keep();
        let git = |line: &str| self.git(&format!("-C {} {line}", folder.display()));
        git("init");
        git(&format!("remote add origin file://{}", self.project.path("").display()));
        git("fetch --depth=1 origin +refs/pull/7/merge:refs/remotes/pull/7/merge");
        git("switch --detach pull/7/merge");
        folder
    }

    fn step(&self, folder: &Path, job: &Job, inputs: &[(&str, &str)]) -> Command {
        let text = fs::read_to_string(format!("{ACTION}/action.yml")).unwrap();
        let action: Json = serde_saphyr::from_str(&text).unwrap();
        let step = &action["runs"]["steps"][0];
        let script = step["run"].as_str().unwrap();
        assert!(!script.contains("${{"));
        let value = |expression: &Json| {
            // As for `uses: ./`, the Action has no repository or ref.
            let Some(name) = expression.as_str().unwrap().strip_prefix("${{ inputs.") else {
                return String::new();
            };
            let name = name.strip_suffix(" }}").unwrap();
            let given = inputs.iter().find(|(input, _)| *input == name).map(|(_, value)| *value);
            let declared = action["inputs"][name].as_object().unwrap();
            match given.or(declared.get("default").and_then(Json::as_str)).unwrap_or_default() {
                "${{ github.base_ref || github.event.merge_group.base_sha }}" => {
                    job["GITHUB_BASE_REF"].clone()
                }
                "${{ github.token }}" => job["GITHUB_TOKEN"].clone(),
                value => value.to_owned(),
            }
        };
        let programs = Path::new(ESKER).parent().unwrap().display();
        let mut bash = Command::new("bash");
        bash.args(["-c", script])
            .current_dir(folder)
            .env_clear()
            .envs(job)
            .env_remove("GITHUB_TOKEN");
        bash.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        bash.env("GITHUB_ACTION_PATH", ACTION).env("RUNNER_TEMP", self.runner.path());
        bash.envs(step["env"].as_object().unwrap().iter().map(|(name, it)| (name, value(it))));
        bash
    }

    /// Asserts that all of the log lies where the runner obeys no command.
    #[track_caller]
    fn act(&self, folder: &Path, job: &Job, inputs: &[(&str, &str)]) -> Run {
        let run = self.project.finish(&mut self.step(folder, job, inputs));
        let first = run.stdout.lines().next().unwrap();
        let resume = first.strip_prefix("::stop-commands::").unwrap();
        assert!(resume.len() == 32 && run.stdout.ends_with(&format!("\n::{resume}::\n")), "{run}");
        assert_eq!(run.stderr, "");
        run
    }
}

#[test]
fn it_fetches_the_base_and_posts() {
    let ci = Ci::new(Kind::GitHub);
    let job = ci.job(Trigger::Request);
    let inputs = [("folder", "infra"), ("offline", "true"), ("arguments", "-fail-on=replace")];
    ci.act(&ci.check_out(), &job, &inputs).exits(3);
    ci.comment(&["1 to replace"]);
    let commit = ci.git("rev-parse main");
    ci.act(&ci.check_out(), &job, &[inputs[0], inputs[1], ("base", &commit)]).success();
    ci.act(&ci.check_out(), &job, &[inputs[0], inputs[1], ("base", "gone")]).exits(1);
    ci.comment(&["failed"]);
}

#[test]
fn inputs_stay_text() {
    let ci = Ci::new(Kind::GitHub);
    ci.push("variable \"text\" {}\nresource \"terraform_data\" \"a\" { input = var.text }");
    let (folder, job) = (ci.check_out(), ci.job(Trigger::Request));
    let arguments = "-new-state\r\n\n  -var=text=$(echo a) * ##[error]b\n";
    let inputs = [("folder", "infra"), ("workspace", "test"), ("arguments", arguments)];
    ci.act(&folder, &job, &inputs).success();
    ci.comment(&["esker-review infra test", "$(echo a) * ##[error]b"]);
    for input in [("command", "destroy"), ("offline", "yes"), ("base", "a:b")] {
        ci.act(&folder, &job, &[input]).exits(1).says(&[&format!("the input `{}`", input.0)]);
    }
}

#[test]
fn it_applies_on_merge_to_state_outside_the_checkout() {
    let ci = Ci::applied(Kind::GitHub);
    let folder = ci.check_out();
    symlink(ci.project.path("infra/esker.db"), folder.join("infra/esker.db")).unwrap();
    ci.act(&folder, &ci.job(Trigger::Request), &[("folder", "infra")]).success();
    ci.merge();
    ci.act(&folder, &ci.job(Trigger::Push), &[("folder", "infra"), ("command", "apply")]).success();
    assert_eq!(ci.zone(), "south");
}

#[test]
fn a_forks_review_is_posted_by_a_job_with_no_checkout() {
    let ci = Ci::new(Kind::GitHub);
    ci.server.with(|forge| forge.changes[0].repository = "visitor/infra".into());
    let empty = TempDir::new().unwrap();
    let saved = ci.runner.path().join("artifact/review.json").display().to_string();
    let inputs =
        [("folder", "infra"), ("offline", "true"), ("save", &saved), ("token", READ_ONLY_TOKEN)];
    for (hcl, status, phrase) in
        [(&*server_in("east"), 0, "1 to replace"), ("resource {", 1, "failed")]
    {
        let commit = ci.push(hcl);
        ci.act(&ci.check_out(), &ci.job(Trigger::Request), &inputs).exits(status);
        ci.act(empty.path(), &ci.job(Trigger::AfterRun), &[("plan", &saved)]).exits(status);
        ci.comment(&["esker-review infra default", phrase, &format!("`{commit}`")]);
    }
}

#[test]
fn it_builds_esker_from_its_own_checkout_without_the_token() {
    let (ci, programs) = (Ci::new(Kind::GitHub), TempDir::new().unwrap());
    let path = std::env::var_os("PATH").unwrap();
    for name in ["bash", "git", "ln", "mkdir", "mktemp", "od", "tr"] {
        let mut places = std::env::split_paths(&path).map(|folder| folder.join(name));
        symlink(places.find(|it| it.exists()).unwrap(), programs.path().join(name)).unwrap();
    }
    let cargo = programs.path().join("cargo");
    let script = r#"#!/bin/sh
        echo "$1 in $PWD with [$GITHUB_TOKEN]"
        for last; do :; done
        mkdir -p "$last/release" && ln -s "$BUILT" "$last/release/esker""#;
    fs::write(&cargo, script).unwrap();
    fs::set_permissions(&cargo, fs::Permissions::from_mode(0o755)).unwrap();

    let inputs = [("folder", "infra"), ("offline", "true")];
    let mut step = ci.step(&ci.check_out(), &ci.job(Trigger::Request), &inputs);
    let run = ci.project.finish(step.env("PATH", programs.path()).env("BUILT", ESKER));
    run.success().says(&[&format!("build in {ACTION} with []")]);
    ci.comment(&["1 to replace"]);
}

#[test]
fn the_backend_takes_its_settings_from_the_inputs() {
    let ci = Ci::new(Kind::GitHub);
    ci.push(&(server_in("south") + "terraform {\n  backend \"local\" {}\n}\n"));
    let state = ci.runner.path().join("kept.tfstate");
    ci.project
        .run(&format!("-chdir=infra init -backend-config=path={}", state.display()))
        .success();
    ci.project.run("-chdir=infra apply -auto-approve").success();
    let setting = format!("path={}\r\n", state.display());
    for input in
        [("backend-config", &*setting), ("arguments", &format!("-backend-config={setting}"))]
    {
        ci.act(
            &ci.check_out(),
            &ci.job(Trigger::Request),
            &[("folder", "infra"), ("base", ""), input],
        )
        .success();
        ci.comment(&["No changes"]);
    }
}

#[test]
fn it_reviews_and_applies_all_roots() {
    let ci = super::roots::renamed_topic(Kind::GitHub);
    let (job, all) = (ci.job(Trigger::Request), ("all", "true"));
    ci.act(&ci.check_out(), &job, &[all, ("offline", "true")]).success();
    ci.comment(&["2 to replace", "offline"]);
    ci.act(&ci.project.path(""), &job, &[all, ("base", "")]).success();
    ci.merge();
    ci.act(&ci.project.path(""), &ci.job(Trigger::Push), &[all, ("command", "apply")]).success();
    ci.project.assert_no_changes("-all");
    ci.act(&ci.project.path(""), &job, &[("all", "yes")]).exits(1).says(&["the input `all`"]);
}
