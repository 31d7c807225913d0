use esker_simulator::forge::Trigger;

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
        assert_refused(&ci, "digest");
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
        ci.server.with(|forge| forge.comments[0].author = "visitor".into());
        ci.merge();
        assert_refused(&ci, "has no review");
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
