//! A service that refuses, fails or falls silent.

use std::time::Duration;

use esker_simulator::{Fault, Response};

use super::{Bench, EVERYTHING};

/// Each write of one create of `EVERYTHING`.
const WRITES: [&str; 10] = [
    "POST /acme/workspaces",
    "PATCH /ssh-key",
    "POST /tags",
    "POST /vars",
    "POST /varsets",
    "POST /run-triggers",
    "POST /team-workspaces",
    "POST /remote-state-consumers",
    "POST /tasks",
    "POST /notification-configurations",
];

fn failure(status: u16) -> Response {
    Response::json(status, &serde_json::json!({ "errors": ["out of order"] }))
}

#[test]
fn one_apply_rides_out_a_passing_fault_at_every_step() {
    let faults = [
        Fault::Refuse(failure(429).header("X-RateLimit-Reset", "0.05")),
        Fault::Refuse(failure(503)),
        Fault::Garble(failure(502)),
        Fault::DropRequest,
        Fault::DropAnswer,
    ];
    std::thread::scope(|scope| {
        for fault in faults {
            scope.spawn(move || {
                let bench = Bench::new(EVERYTHING);
                WRITES
                    .iter()
                    .chain(&["GET /teams"])
                    .for_each(|it| bench.hcp.inject(it, 1, fault.clone()));
                bench.converge();
                assert_eq!(bench.hcp.clear_faults(), 0);
                bench.assert_has_everything();

                bench.hcp.inject("DELETE /vars", 1, fault.clone());
                bench.change_to("");
                assert_eq!(bench.count("vars"), 0);
            });
        }
    });
}

#[test]
fn a_create_goes_on_from_the_step_that_failed() {
    let bench = Bench::new(EVERYTHING);
    for write in WRITES {
        bench.hcp.inject(write, 1, Fault::Refuse(failure(422)));
        bench.fails("apply", &["422", write.split_once(' ').unwrap().1, "out of order"]);
    }
    let mut writes = bench.writes();
    bench.run("plan").says(&["0 to add, 1 to change, 0 to destroy"]);
    writes.extend(bench.converge());
    bench.assert_has_everything();
    // Thirteen writes make it, and none that succeeded was repeated.
    assert_eq!(writes.len(), 13 + WRITES.len(), "{writes:#?}");
}

#[test]
fn a_workspace_that_may_exist_is_found_later() {
    for (fault, options) in
        [(Fault::DropAnswer, ""), (Fault::DropAnswer, "-refresh=false"), (Fault::DropRequest, "")]
    {
        let bench = Bench::new("tags = [\"a\"]");
        bench.hcp.inject("GET /workspaces/app", 1, Fault::Delay(Duration::ZERO));
        bench.hcp.inject("GET /workspaces/app", 1, Fault::Refuse(failure(400)));
        bench.hcp.inject("POST /acme/workspaces", 1, fault);
        bench.fails("apply", &["`acme/app` may have been created"]);
        bench.apply(options);
        bench.assert_no_changes("");
        assert_eq!(bench.stored()["id"], bench.remote("workspaces", "app").id);
        assert_eq!(bench.count("workspaces"), 2);
    }
}

#[test]
fn a_workspace_that_someone_else_makes_meanwhile_is_not_taken() {
    let bench = Bench::new("deletion_policy = \"force\"");
    bench.hcp.inject("GET /workspaces/app", 1, Fault::Delay(Duration::ZERO));
    bench.hcp.inject("GET /workspaces/app", 1, Fault::Refuse(failure(400)));
    bench.hcp.inject("POST /acme/workspaces", 1, Fault::DropRequest);
    bench.fails("apply", &["`acme/app` may have been created"]);
    bench.hcp.with(|hcp| hcp.add("workspaces", "app"));
    bench.writes();
    bench.run("plan").success().says(&["1 to add"]);
    bench.fails("apply -refresh=false", &["no longer exists"]);
    bench.run("destroy -auto-approve -refresh=false").success();
    bench.fails("apply", &["already exists"]);
    assert!(bench.writes().is_empty());
}

#[test]
fn an_item_that_may_exist_is_owned() {
    let bench = Bench::applied("");
    bench.configure(
        r#"notifications = [{ name = "n", type = "slack", url = "https://chat.invalid/" }]"#,
    );
    bench.hcp.inject("GET /notification-configurations", 1, Fault::Delay(Duration::ZERO));
    bench.hcp.inject("GET /notification-configurations", 1, Fault::Refuse(failure(400)));
    bench.hcp.inject("POST /notification-configurations", 1, Fault::DropAnswer);
    bench.fails("apply", &["broke during POST"]);
    assert_eq!(bench.count("notification-configurations"), 1);
    bench.change_to("");
    assert_eq!(bench.count("notification-configurations"), 0);
}

#[test]
fn an_item_that_cannot_be_removed_stays_in_the_state() {
    let bench = Bench::applied("run_tasks = [{ name = \"scanner\" }]");
    bench.configure("");
    bench.hcp.with(|hcp| hcp.forbidden = vec![("DELETE", "/tasks")]);
    bench.fails("apply", &["`run_tasks`", "404"]);
    bench.hcp.with(|hcp| hcp.forbidden.clear());
    assert_eq!(bench.converge(), ["DELETE /workspaces/ws-/tasks/wstask-"]);
}

#[test]
fn a_failing_service_is_not_taken_for_a_deletion() {
    let bench = Bench::applied("");
    bench.hcp.inject("GET /", usize::MAX, Fault::Refuse(failure(500)));
    bench.run("plan").error(&["500", "GET", "out of order"]);
}

#[test]
fn the_real_rate_limit_does_not_stop_an_apply() {
    let bench = Bench::new(EVERYTHING);
    bench.hcp.with(|hcp| hcp.rate_limit = 30);
    bench.converge();
    bench.assert_has_everything();
}
