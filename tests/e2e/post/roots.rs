//! One comment and one apply for all the roots of a repository.

use esker_simulator::Server;
use esker_simulator::forge::{Forge, Kind, Trigger};
use tempfile::TempDir;

use super::Ci;
use crate::project::Run;
use crate::roots::{commit, edit, example};

/// The example of three roots, applied, and a request that renames its topic.
pub(super) fn renamed_topic(kind: Kind) -> Ci {
    let ci = Ci {
        project: example(),
        server: Server::start(Forge::new(kind, "")),
        runner: TempDir::new().unwrap(),
    };
    ci.project.apply("-all");
    ci.git("switch -c change");
    edit(&ci.project, "modules/topic/main.tf", "-events", "-changes");
    push(&ci);
    ci
}

fn push(ci: &Ci) {
    commit(&ci.project);
    let head = ci.git("rev-parse HEAD");
    ci.server.with(|forge| forge.changes[0].head = head);
}

fn run(ci: &Ci, trigger: Trigger, arguments: &str) -> Run {
    ci.project.finish(
        ci.project.command(arguments).envs(&ci.job(trigger)).env("ESKER_POLL_INTERVAL", "0.01"),
    )
}

#[test]
fn one_comment_covers_all_roots_and_is_applied_after_the_merge() {
    for ci in super::on_both(renamed_topic) {
        // A root that the request adds has no state yet, which is no fault of the runner's.
        ci.project.write("new/main.tf", "resource \"terraform_data\" \"it\" {}");
        push(&ci);
        run(&ci, Trigger::Request, "review -all -base=main -post").success();
        ci.comment(&[
            "| `app` | ⚠️ 1 to replace | `data` |",
            "1 to create (no state yet)",
            "/modules/topic/main.tf#L7",
        ]);
        ci.merge();
        edit(&ci.project, "app/main.tf", "publish", "subscribe");
        let apply = || run(&ci, Trigger::Push, "apply -all -auto-approve -expect=comment");
        apply().error(&["The digest of `app`", "Nothing was changed"]);
        ci.git("checkout .");
        apply().success();
        ci.project.assert_no_changes("-all");
        assert_eq!(ci.project.run("-chdir=app state log -json").json()[0]["pull_request"], "7");
    }
}

#[test]
fn a_failure_before_any_plan_replaces_the_comment() {
    let ci = renamed_topic(Kind::GitHub);
    run(&ci, Trigger::Request, "review -all -post").success();
    ci.project.write(".esker.hcl", "root {");
    push(&ci);
    run(&ci, Trigger::Request, "review -all -post").exits(1);
    assert!(!ci.comment(&["The review failed"]).contains("digest="));
}

#[test]
fn the_digest_of_many_roots_fits_beside_the_longest_review() {
    let ci = renamed_topic(Kind::GitHub);
    for at in 0..130 {
        let block = format!(
            "resource \"terraform_data\" \"it\" {{ input = \"{}\" }}",
            format!("{at} ").repeat(300)
        );
        ci.project.write(&format!("many/root-{at}/main.tf"), block);
    }
    push(&ci);
    run(&ci, Trigger::Request, "review -all -base=main -post")
        .success()
        .says(&["Posted the review"]);
    ci.comment(&["130 to create", "To fit"]);
    ci.merge();
    run(&ci, Trigger::Push, "apply -all -auto-approve -expect=comment")
        .success()
        .says(&["many/root-129 1 added"]);
}
