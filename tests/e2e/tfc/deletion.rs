//! The four deletion policies.

use esker_simulator::Fault;

use super::Bench;

/// A workspace that manages resources.
fn in_use(policy: &str) -> Bench {
    let bench = Bench::applied(&format!("deletion_policy = \"{policy}\""));
    bench.hcp.with(|hcp| hcp.apply_run("app"));
    bench
}

#[track_caller]
fn destroy(bench: &Bench) -> Vec<String> {
    bench.run("destroy -auto-approve").success();
    assert_eq!(bench.count("workspaces"), 1);
    bench.writes()
}

#[test]
fn retain_calls_nothing() {
    let bench = in_use("retain");
    bench.run("destroy -auto-approve -refresh=false").success().says(&["`acme/app` still exists"]);
    assert!(bench.hcp.take_requests().is_empty());
    assert_eq!(bench.run("state list").stdout, "");
}

#[test]
fn soft_waits_for_the_state_but_never_strands_resources() {
    let bench = in_use("soft");
    bench.fails("destroy", &["409", "still managing resources", "`force` leaves them unmanaged"]);
    bench.tamper("workspaces", "app", "resource-count", 0);
    bench.tamper("workspaces", "app", "locked", true);
    bench.fails("destroy", &["locked"]);
    assert_eq!(bench.writes().len(), 2);

    bench.tamper("workspaces", "app", "locked", false);
    bench.hcp.with(|hcp| hcp.processing = 2);
    assert_eq!(destroy(&bench), ["POST /workspaces/ws-/actions/safe-delete"; 3]);
}

#[test]
fn the_policy_is_the_one_last_applied() {
    let bench = in_use("soft");
    bench.configure("deletion_policy = \"force\"");
    bench.fails("destroy", &["still managing resources"]);
    assert!(bench.converge().is_empty());
    assert_eq!(destroy(&bench), ["DELETE /workspaces/ws-"]);
}

#[test]
fn destroy_runs_first_and_tries_anew_after_a_failure() {
    let bench = in_use("destroy");
    bench.hcp.with(|hcp| hcp.run_outcome = "errored");
    bench.fails("destroy", &["The destroy run run-", "ended with the status `errored`"]);
    assert_eq!(bench.writes(), ["POST /runs"]);

    bench.hcp.with(|hcp| hcp.run_outcome = "applied");
    bench.hcp.inject("POST /runs", 1, Fault::DropAnswer);
    assert_eq!(destroy(&bench), ["POST /runs", "DELETE /workspaces/ws-"]);
}

#[test]
fn destroy_needs_no_run_where_there_has_been_none() {
    let bench = Bench::applied("deletion_policy = \"destroy\"");
    assert_eq!(destroy(&bench), ["DELETE /workspaces/ws-"]);
}

#[test]
fn destroy_runs_for_resources_that_came_with_no_run() {
    let bench = Bench::applied("deletion_policy = \"destroy\"");
    bench.tamper("workspaces", "app", "resource-count", 2);
    assert_eq!(destroy(&bench), ["POST /runs", "DELETE /workspaces/ws-"]);
}

#[test]
fn a_run_that_waits_for_a_person_says_why_and_is_taken_up_again() {
    for (status, decision) in [
        ("policy_override", "override a failed policy check"),
        ("post_plan_awaiting_decision", "override a failed policy or run task"),
        ("policy_checked", "confirm the plan"),
    ] {
        let bench = in_use("destroy");
        bench.hcp.with(|hcp| hcp.run_pause = Some(status));
        bench.fails("destroy", &["The destroy run run-", "is waiting for someone to", decision]);
        assert_eq!(bench.writes(), ["POST /runs"]);
        bench.hcp.with(|hcp| hcp.run_pause = None);
        assert_eq!(destroy(&bench), ["DELETE /workspaces/ws-"]);
    }
}

#[test]
fn no_run_is_queued_behind_a_lock_or_an_undecided_run() {
    let bench = in_use("destroy");
    bench.tamper("workspaces", "app", "locked", true);
    bench.fails("destroy", &["would wait for someone to unlock the workspace"]);
    let other = bench.hcp.with(|hcp| hcp.plan_run("app"));
    bench.fails("destroy", &["would wait for someone to confirm the plan", &other]);
    assert!(bench.writes().is_empty());
}

#[test]
fn a_404_is_success_only_if_the_workspace_is_gone() {
    let bench = in_use("destroy");
    bench.hcp.with(|hcp| hcp.forbidden = vec![("POST", "/runs")]);
    bench.fails("destroy", &["404", "an organization token cannot start runs"]);
    bench.hcp.with(|hcp| hcp.forbidden = vec![("DELETE", "/workspaces")]);
    bench.fails("destroy", &["404"]);
    bench.hcp.with(|hcp| hcp.forbidden.clear());
    bench.hcp.inject("DELETE /workspaces", 1, Fault::DropAnswer);
    destroy(&bench);
}
