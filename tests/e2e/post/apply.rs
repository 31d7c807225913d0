use esker_simulator::forge::{BOT, Kind, Trigger};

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
        ci.post("").success().says(&["not posted", "is merged already"]);
        assert_refused(&ci, "differs from the reviewed plan in: the values that change");
    }
}

#[test]
fn a_commit_after_the_review_is_refused() {
    for ci in on_both(Ci::applied) {
        ci.post("").success();
        let last = ci.push(&server_in("south"));
        ci.merge();
        assert_refused(&ci, &format!("ended at {last}"));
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
