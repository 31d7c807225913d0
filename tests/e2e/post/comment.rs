use std::fs;

use esker_simulator::forge::{Kind, READ_ONLY_TOKEN, TOKEN, Trigger};

use super::{Ci, on_both, server_in};
use crate::project::Project;

#[test]
fn each_push_edits_the_comment_even_if_its_plan_fails_or_is_empty() {
    for ci in on_both(Ci::applied) {
        let commit = ci.push(&server_in("south"));
        ci.post("").success().says(&["1 to replace", "request 7"]).never_says(TOKEN);
        let link = format!("blob/{commit}");
        ci.comment(&["<!-- esker-review infra default ", "digest=", "1 to replace", &link]);

        for broken in ["resource {", "output \"o\" { value = tonumber(\"x\") }"] {
            let commit = ci.push(broken);
            ci.post("").exits(1);
            let comment = ci.comment(&["failed", &format!("`{commit}`")]);
            assert!(!comment.contains("to replace") && !comment.contains("digest="), "{comment}");
        }

        let commit = ci.push(&server_in("north"));
        ci.post("").success();
        assert!(!ci.comment(&["o changes", &format!("`{commit}`")]).contains("failed"));
    }
}

#[test]
fn the_comment_names_the_head_and_not_the_temporary_merge() {
    for ci in on_both(Ci::applied) {
        let head = ci.push(&server_in("south"));
        ci.git("switch --detach main");
        ci.git("merge --no-ff change -m temporary");
        ci.run(&ci.job(Trigger::Target), "review -post").success();
        ci.comment(&[&format!("`{head}`"), "1 to replace"]);
    }
}

#[test]
fn a_plan_of_the_base_does_not_pass_for_the_requests() {
    let ci = Ci::applied(Kind::GitHub);
    ci.git("switch main");
    for trigger in [Trigger::Target, Trigger::AfterRun] {
        ci.run(&ci.job(trigger), "review -post").error(&["is not checked out"]);
    }
    assert!(!ci.comments().concat().contains("o changes"));
}

#[test]
fn a_slow_run_leaves_the_newer_comment() {
    for ci in on_both(Ci::applied) {
        let slow = ci.job(Trigger::Request);
        ci.push(&server_in("east"));
        ci.post("").success();
        ci.git("switch --detach HEAD~1");
        ci.run(&slow, "review -post").success().says(&["not posted", "has moved on"]);
        ci.comment(&["east"]);
    }
}

#[test]
fn a_gate_fails_after_posting() {
    for ci in on_both(Ci::applied) {
        ci.post("-fail-on=replace").exits(3);
        ci.comment(&["1 to replace"]);
        ci.post("-fail-on=replace -allow=terraform_data.*").success();
    }
}

#[test]
fn a_review_with_no_state_is_refused_unless_that_is_meant() {
    for ci in on_both(Ci::new) {
        ci.post("-new-state").success();
        ci.comment(&["1 to create"]);
        ci.post("").error(&["no state", "-new-state"]);
        assert!(!ci.comment(&["failed"]).contains("1 to create"));

        ci.post("-base=main -offline").success();
        assert!(!ci.comment(&["1 to replace"]).contains("digest="));
        ci.project.run("-chdir=infra plan -out=saved.plan").success();
        ci.post("saved.plan").success();
        ci.comment(&["1 to create", "digest="]);
    }
}

#[test]
fn workspaces_have_a_comment_each() {
    for ci in on_both(Ci::applied) {
        ci.post("").success();
        let mut job = ci.job(Trigger::Request);
        job.insert("TF_WORKSPACE", "test".into());
        ci.run(&job, "review -post").error(&["no state"]);
        ci.run(&job, "review -post -new-state").success();
        let comments = ci.comments();
        assert!(comments.len() == 2 && comments[0].contains("1 to replace"), "{comments:?}");
        assert!(comments[1].starts_with("<!-- esker-review infra test "));
    }
}

#[test]
fn a_weak_token_is_explained_and_the_gate_still_holds() {
    for (ci, name) in on_both(Ci::applied).iter().zip(["GITHUB_TOKEN", "GITLAB_TOKEN"]) {
        for token in ["", READ_ONLY_TOKEN] {
            let mut job = ci.job(Trigger::Request);
            job.insert(name, token.into());
            ci.run(&job, "review -post").success().says(&["not posted", "fork", "1 to replace"]);
            ci.run(&job, "review -post -fail-on=replace").exits(3);
            if let Some(summary) = job.get("GITHUB_STEP_SUMMARY") {
                assert!(fs::read_to_string(summary).unwrap().contains("1 to replace"));
            }
        }
        let mut job = ci.job(Trigger::Request);
        job.insert(name, "expired-token".into());
        ci.run(&job, "review -post").error(&["401"]).never_says("expired-token");
        assert!(ci.comments().is_empty());
    }
}

#[test]
fn a_long_review_fits_and_its_text_gives_no_command() {
    for ci in on_both(Ci::new) {
        ci.push(
            r#"resource "terraform_data" "many" {
                 count = 1500
                 input = "first\n/close\n${join("", [for i in range(12) : sha256("${i} ${count.index}")])}"
               }"#,
        );
        ci.post("-new-state").success();
        ci.comment(&["500 to create"]);
        assert_eq!(ci.server.with(|forge| forge.quick_actions.clone()), [""; 0]);
    }
}

#[test]
fn outside_ci_there_is_nowhere_to_post() {
    let run = Project::new(&server_in("north")).run("review -post -new-state");
    run.error(&["Cannot find a pull or merge request", "GITHUB_ACTIONS"]);
}
