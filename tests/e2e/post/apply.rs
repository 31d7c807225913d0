use esker_simulator::forge::{BOT, Change, Kind, Trigger};

use super::{Ci, on_both, server_in};
use crate::project::Run;

fn apply(ci: &Ci) -> Run {
    ci.run(&ci.job(Trigger::Push), "apply -auto-approve -expect=comment")
}

#[track_caller]
fn assert_refused(ci: &Ci, phrase: &str) {
    apply(ci).error(&[phrase]);
    assert_eq!(ci.zone(), "north");
}

#[test]
fn the_reviewed_plan_is_applied_after_the_merge_and_not_before() {
    for ci in on_both(Ci::applied) {
        ci.post("-base=main").success();
        assert_refused(&ci, "is not the merge of");
        ci.merge();
        apply(&ci).success();
        assert_eq!(ci.zone(), "south");
    }
}

#[test]
fn another_plan_is_refused_and_a_review_after_the_merge_does_not_bless_it() {
    for ci in on_both(Ci::applied) {
        ci.post("").success();
        ci.merge();
        ci.project.write("infra/main.tf", server_in("east"));
        ci.run(&ci.job(Trigger::Push), "review -post").success().says(&["not posted"]);
        ci.post("").success().says(&["not posted", "is already merged"]);
        assert_refused(&ci, "differs from the reviewed plan in: the values that change");
    }
}

#[test]
fn a_commit_after_the_review_is_refused() {
    for ci in on_both(Ci::applied) {
        ci.post("").success();
        let last = ci.push(&server_in("south"));
        ci.merge();
        assert_refused(&ci, &format!("request 7 is {last}"));
    }
}

#[test]
fn a_comment_by_someone_else_does_not_count() {
    for ci in on_both(Ci::applied) {
        ci.post("").success();
        ci.merge();
        // The second is a user, and not the app of the same name.
        for author in ["visitor", BOT.trim_end_matches("[bot]")] {
            ci.server.with(|forge| forge.comments[0].author = author.into());
            assert_refused(&ci, "has no review");
        }
    }
}

#[test]
fn a_saved_review_approves_nothing() {
    for ci in on_both(Ci::applied) {
        let saved = ci.project.run("-chdir=infra review -format=json").success();
        ci.project.write("infra/review.json", saved.stdout);
        ci.post("review.json").success();
        ci.comment(&["1 to replace"]);
        ci.merge();
        assert_refused(&ci, "has no digest");
    }
}

#[test]
fn a_merge_train_leaves_the_reviewed_digest_alone() {
    let ci = Ci::applied(Kind::GitLab);
    ci.post("").success();
    let reviewed = ci.comments();
    // The train's commit has another request's change in it, which nobody read here.
    let provisioner = "  provisioner \"local-exec\" { command = \"true\" }\n}";
    ci.project.write("infra/main.tf", server_in("south").replace('}', provisioner));
    ci.run(&ci.job(Trigger::Train), "review -post").success().says(&["not posted", "merge train"]);
    assert_eq!(ci.comments(), reviewed);
    ci.git("stash");
    ci.merge();
    ci.git("stash pop");
    assert_refused(&ci, "differs from the reviewed plan in: the provisioners");
}

#[test]
fn a_merge_is_found_late_or_after_a_rebase_and_the_run_records_it() {
    for ci in on_both(Ci::applied) {
        ci.post("").success();
        ci.merge();
        ci.server.with(|forge| {
            (forge.lag, forge.rebases, forge.limits_next) = (4, true, Some("GRAPHQL"))
        });
        apply(&ci).success();
        assert_eq!(ci.server.with(|forge| forge.impatient), 0);
        let run = &ci.project.run("-chdir=infra state log -json").json()[0];
        assert_eq!(run["pull_request"], "7");
        ci.comment(&[&format!("digest={}", run["digest"].as_str().unwrap())]);
    }
}

#[test]
fn a_merge_queue_leaves_the_comment_alone_and_still_gates() {
    let ci = Ci::applied(Kind::GitHub);
    ci.run(&ci.job(Trigger::Train), "review -post -fail-on=replace")
        .exits(3)
        .says(&["merge queue"]);
    assert_eq!(ci.comments(), [""; 0]);
}

/// Another request adds `other.tf`. It is reviewed if `is_reviewed`, and lands first in the same push.
fn queued_with(other: &str, is_reviewed: bool) -> Ci {
    let ci = Ci::applied(Kind::GitHub);
    ci.post("").success();
    ci.git("switch -c other main");
    ci.project.write("infra/other.tf", other);
    ci.git("add --all");
    ci.git("commit -m other");
    let head = ci.git("rev-parse HEAD");
    ci.server.with(|forge| {
        forge.changes.insert(
            0,
            Change { number: 8, head, branch: "other".into(), ..forge.changes[0].clone() },
        )
    });
    if is_reviewed {
        ci.post("").success();
    }
    ci.git("switch main");
    ci.git("merge --no-ff other -m other");
    let commit = ci.git("rev-parse HEAD");
    ci.server.with(|forge| {
        forge.changes[0].merged_as = Some(commit);
        forge.changes.swap(0, 1);
    });
    ci.merge();
    ci
}

#[test]
fn requests_that_land_in_one_push_are_applied_together_if_each_was_reviewed() {
    let disk = "resource \"terraform_data\" \"zone_disk\" {\n  provisioner \"local-exec\" { command = \"true\" }\n}\noutput \"disk\" { value = terraform_data.zone_disk.id }\n";
    let ci = queued_with(disk, true);
    ci.project.write("infra/other.tf", disk.replace("true", "echo unread"));
    assert_refused(&ci, "not the plan that was reviewed");
    ci.project.write("infra/other.tf", disk);
    apply(&ci).success().says(&["2 added, 0 changed, 1 destroyed"]);
    assert_eq!(ci.project.run("-chdir=infra state log -json").json()[0]["pull_request"], "8, 7");

    assert_refused(&queued_with(disk, false), "not the plan that was reviewed");
    apply(&queued_with("# Only a comment.\n", false)).success();
    // Neither review saw what the two edits do together.
    assert_refused(
        &queued_with(
            "resource \"terraform_data\" \"z\" { input = terraform_data.server.id }\n",
            true,
        ),
        "the reviewed plans combined",
    );
}
