//! Failures of the network and of the service.

use std::time::Duration;

use esker_simulator::spot::failure;
use esker_simulator::{Fault, Response};

use super::*;

const ALWAYS: usize = 1_000;

fn refuse(code: u16, reason: &str) -> Fault {
    Fault::Refuse(failure(code, reason, "injected trouble"))
}

fn passing_faults() -> [Fault; 6] {
    [
        Fault::Refuse(failure(429, "TooManyRequests", "slow down").header("Retry-After", 0)),
        refuse(500, "InternalError"),
        Fault::Garble(Response::text(504, "gateway timeout")),
        Fault::DropRequest,
        Fault::DropAnswer,
        refuse(408, "Timeout"),
    ]
}

fn both() -> String {
    cloudspace("wait_until_ready = true") + &small_pool("")
}

#[test]
fn one_fault_in_each_kind_of_call_is_ridden_out() {
    for fault in passing_faults() {
        let (spot, project) = start(&both());
        let run = |command: &str, calls: &[&str]| {
            calls.iter().for_each(|call| spot.inject(call, 1, fault.clone()));
            project.run(command).success().never_says("Warning");
            assert_eq!(spot.clear_faults(), 0, "{fault:?}");
        };
        let calls =
            ["POST /oauth", "GET /regions", "GET /cloudspaces", "POST /cloudspaces", "POST pools"];
        run("apply -auto-approve", &calls);
        assert_eq!(spot.counts(), [1, 1, 0], "{fault:?}");
        project.write("main.tf", both().replace("0.01", "0.02"));
        run("apply -auto-approve", &["PATCH pools"]);
        project.assert_no_changes("");
        run("destroy -auto-approve", &["DELETE /cloudspaces", "DELETE pools"]);
        assert_eq!(spot.counts(), [0, 0, 0], "{fault:?}");
    }
}

#[test]
fn a_create_whose_answer_is_late_or_unreadable_is_found() {
    for fault in
        [Fault::Delay(Duration::from_secs(60)), Fault::Garble(Response::text(201, "<html>"))]
    {
        let (spot, project) = start(&small_pool(""));
        spot.inject("POST pools", 1, fault);
        let project = project.env("ESKER_HTTP_TIMEOUT", "1");
        project.apply("");
        assert_eq!(requests(&spot, ["POST /apis"]), [1]);
        project.assert_no_changes("");
    }
}

#[test]
fn a_create_that_cannot_be_confirmed_is_recorded() {
    for (fault, summary) in [(Fault::DropAnswer, "0 added"), (Fault::DropRequest, "1 added")] {
        let (spot, project) = start(&small_pool(""));
        spot.inject("POST pools", 1, fault);
        spot.inject("GET pools", ALWAYS, refuse(502, ""));
        project
            .run("apply -auto-approve")
            .error(&["POST", "may exist, so it is recorded in the state"]);
        spot.clear_faults();
        project.apply("").says(&[summary, "0 destroyed"]);
        assert_eq!(
            stored(&project, "managed", "spot_spotnodepool")["id"],
            spot.only_name(SPOT_POOLS)
        );
        project.assert_no_changes("");
    }
}

#[test]
fn a_failure_at_each_step_of_a_create_converges_later() {
    for step in ["POST /oauth", "GET /cloudspaces", "POST /cloudspaces"] {
        let (spot, project) = start(&cloudspace("wait_until_ready = true"));
        spot.inject(step, ALWAYS, refuse(500, "InternalError"));
        project.run("apply -auto-approve").error(&["spot_cloudspace.a", "500", "injected trouble"]);
        assert_eq!(spot.counts(), [0, 0, 0]);
        spot.clear_faults();
        project.apply("").says(&["1 added, 0 changed, 0 destroyed"]);
        project.assert_no_changes("");
    }
}

/// Starts an apply, and returns when it waits for its cloudspace.
fn waiting_apply() -> (Simulator, Project, std::process::Child) {
    let (spot, project) = start(&cloudspace("wait_until_ready = true"));
    spot.with(|spot| spot.runs_controllers = false);
    let mut apply = project.command("apply -auto-approve").spawn().unwrap();
    let mut looks = 0;
    while looks < 2 {
        assert!(apply.try_wait().unwrap().is_none(), "the apply ended early");
        std::thread::sleep(Duration::from_millis(10));
        looks += requests(&spot, ["/cloudspaces/a"])[0];
    }
    (spot, project, apply)
}

#[test]
fn a_failure_in_the_wait_is_a_warning() {
    let (spot, project, apply) = waiting_apply();
    spot.inject("GET /cloudspaces", 1, refuse(403, "Forbidden"));
    let run = project.collect(apply.wait_with_output().unwrap());
    run.success().says(&["Warning", "injected trouble", "stays in the state"]);
    project.assert_no_changes("");
}

#[test]
fn a_cloudspace_is_on_disk_before_the_wait() {
    let (spot, project, mut apply) = waiting_apply();
    apply.kill().and_then(|()| apply.wait()).unwrap();
    assert_eq!(stored(&project, "managed", "spot_cloudspace")["id"], "a");
    spot.with(|spot| spot.runs_controllers = true);
    project.apply("");
    assert_eq!(spot.counts(), [1, 0, 0]);
    project.assert_no_changes("");
}

#[test]
fn a_refused_create_leaves_nothing_and_gives_spots_words() {
    let (spot, project) = start(&small_pool("").replace("0.01", "0.002"));
    project.run("apply -auto-approve").error(&["422", "POST", "the lowest bid is 0.005"]);
    assert_eq!(requests(&spot, ["POST /apis"]), [1]);
    project.run("plan -refresh=false").success().says(&["1 to add, 0 to change, 0 to destroy"]);
}

#[test]
fn a_name_that_is_taken_after_the_look_suggests_import() {
    let (spot, project) = start(&cloudspace(""));
    spot.inject("POST /cloudspaces", 1, refuse(409, "AlreadyExists"));
    project.run("apply -auto-approve").error(&["esker import ADDRESS a"]);
}

#[test]
fn a_conflict_is_retried_five_times() {
    let (spot, project) = start(&cloudspace(""));
    project.apply("");
    project.write("main.tf", cloudspace("hacontrol_plane = true"));
    spot.inject("PATCH /cloudspaces", 7, refuse(409, "Conflict"));
    project.run("apply -auto-approve").error(&["409", "PATCH"]);
    assert_eq!(requests(&spot, ["PATCH"]), [6]);
    project.apply("").says(&["1 changed"]);
    project.assert_no_changes("");
}

#[test]
fn only_spots_own_not_found_means_gone() {
    let (spot, project) = start(&cloudspace(""));
    project.apply("");
    let faults = [
        Fault::Refuse(Response::text(404, "404 page not found")),
        refuse(404, "NotFound"),
        refuse(403, "Forbidden"),
        Fault::Refuse(Response::json(200, &json!({}))),
        Fault::DropRequest,
    ];
    for fault in faults {
        spot.inject("* /cloudspaces", ALWAYS, fault);
        project.run("plan").error(&["GET", "/cloudspaces/a"]);
        project.run("destroy -auto-approve -refresh=false").error(&["/cloudspaces/a"]);
        spot.clear_faults();
    }
    project.assert_no_changes("");
    spot.remove(CLOUDSPACES, "a");
    project.run("destroy -auto-approve -refresh=false").success().says(&["1 destroyed"]);
}

#[test]
fn a_failed_list_of_choices_is_a_warning() {
    let (spot, project) = start(&cloudspace(""));
    spot.inject("GET /regions", ALWAYS, refuse(403, "Forbidden"));
    project.apply("").says(&["`region` could not be checked", "injected trouble", "1 added"]);
}
