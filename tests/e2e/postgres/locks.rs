//! Who may write.

use super::{member, psql, tool};
use crate::applier::start_blocked;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lock_names_its_holder_covers_one_workspace_and_dies_with_it() {
    let [ada, grace, other] =
        ["locks", "locks", "locks_other"].map(|it| member(it, "").env("USER", "ada"));
    let mut apply = start_blocked(&ada);
    let holder = format!("`esker apply` (process {}) of ada", apply.id());
    grace.run("apply -auto-approve").error(&["locked by", &holder]);
    grace.run("state status").says(&[&holder, "In flight: create of terraform_data.slow"]);
    other.apply("");
    grace.run("workspace new second").success();
    grace.run("state rekey -decrypt").error(&["locked by", &holder]);
    grace.run("workspace select default").success();

    apply.kill().and_then(|()| apply.wait()).unwrap();
    ada.write("go", "");
    grace.apply("-lock-timeout=30s").says(&["create of terraform_data.slow was interrupted"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_writer_whose_lock_was_forced_writes_nothing_more() {
    let [ada, grace] = ["forced"; 2].map(|it| member(it, ""));
    let apply = start_blocked(&ada);
    grace.run("force-unlock 1234").error(&["lock was not released"]);
    grace.run("state status").says(&["held by"]);
    grace.run("force-unlock -force 1234").success().says(&["has been unlocked"]);
    let before = grace.run("state status").says(&["Lock: free", "Interrupted"]).stdout;

    ada.write("go", "");
    ada.collect(apply.wait_with_output().unwrap())
        .error(&["has lost the state lock", "errored.tfstate"]);
    assert_eq!(grace.run("state status").stdout, before);
    let file = ada.path("errored.tfstate").display().to_string();
    grace.run("apply -auto-approve").error(&["could not save its changes", &file]);
    ada.run("state push errored.tfstate").success();
    grace.run("plan -destroy").success();
    ada.apply("").says(&["1 added, 0 changed, 0 destroyed"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_silent_holder_loses_its_lock_and_a_busy_one_keeps_it() {
    let [silent, next, busy] = ["silent", "silent", "busy"].map(|it| member(it, ""));
    // It waits for an answer, and so has nothing to write all the while.
    busy.write("main.tf", super::ONE);
    let mut waiting = busy.command("apply").stdin(std::process::Stdio::piped()).spawn().unwrap();
    while !busy.run("state status").success().stdout.contains("held by") {
        assert!(waiting.try_wait().unwrap().is_none());
    }
    let apply = start_blocked(&silent);
    let process = apply.id().to_string();
    tool(&silent, "kill", &["-STOP", &process]);
    let taken = next.run("apply -auto-approve -lock-timeout=2m");
    tool(&silent, "kill", &["-CONT", &process]);
    silent.write("go", "");
    let (ended, before) = (silent.collect(apply.wait_with_output().unwrap()), next.state_json());
    taken.success().says(&["Waiting for the state lock"]);
    ended.error(&["has lost the state lock"]);
    assert_eq!((&before["serial"], &before["resources"]), (&2.into(), &serde_json::json!([])));

    std::io::Write::write_all(&mut waiting.stdin.take().unwrap(), b"yes\n").unwrap();
    busy.collect(waiting.wait_with_output().unwrap()).success();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_apply_outlives_its_connections() {
    let project = member("dropped", "");
    let apply = start_blocked(&project);
    let drop_connection = format!(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name LIKE '%(process {})%'",
        apply.id()
    );
    assert_eq!(psql(&project, &drop_connection), "t\n");
    assert!((0..200).any(|_| project.run("state status").success().stdout.contains("held by")));
    assert_eq!(psql(&project, &drop_connection), "t\n");
    project.write("go", "");
    project.collect(apply.wait_with_output().unwrap()).success();
    project.assert_no_changes("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_forced_lock_is_not_taken_again_before_the_first_write_either() {
    let [ada, grace] = ["forced_early"; 2].map(|it| member(it, super::ONE));
    let mut waiting = ada.command("apply").stdin(std::process::Stdio::piped()).spawn().unwrap();
    assert!((0..200).any(|_| grace.run("state status").success().stdout.contains("held by")));
    grace.run("force-unlock -force 1234").success();
    std::io::Write::write_all(&mut waiting.stdin.take().unwrap(), b"yes\n").unwrap();
    ada.collect(waiting.wait_with_output().unwrap()).exits(1).never_says("Creation complete");
    grace.env("ESKER_STATE_KEY", "sesame").apply("").says(&["1 added"]);
}
