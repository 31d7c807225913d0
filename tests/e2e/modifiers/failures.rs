//! Calls that fail, and runs that die.

use std::collections::BTreeSet;
use std::fs;
use std::process::Child;
use std::time::Duration;

use serde_json::json;

use super::{calls, change, instance, service_file, settle};
use crate::project::{Project, Run};

/// `a` is the one that fails, `after` depends on it, and `apart` does not.
const THREE: &str = r#"
resource "lab_thing" "a" {
  name = "a"
  note = "first"
  set { name = "inner" }
}
resource "lab_thing" "after" {
  name = "after"
  note = "${lab_thing.a.id} ${lab_thing.a.note}"
}
resource "lab_thing" "apart" { name = "apart" }
"#;

fn edit_note(project: &Project) {
    project.write("main.tf", project.read("main.tf").replace("first", "second"));
}

/// Runs a command while one call for `a` has a fault.
#[track_caller]
fn with_fault(project: &Project, call: &str, fault: &str, line: &str) -> Run {
    let file = format!("service/{call}-a.fault");
    project.write(&file, fault);
    let run = project.run(line);
    fs::remove_file(project.path(&file)).unwrap();
    assert_nothing_lost(project);
    run.error(&["lab_thing.a"])
}

/// State must hold exactly the objects that the service has.
#[track_caller]
fn assert_nothing_lost(project: &Project) {
    let state = project.run("show -json").success().json();
    let resources = state["values"]["root_module"]["resources"].as_array().into_iter().flatten();
    let stored: BTreeSet<_> =
        resources.map(|it| project.path(&service_file(&it["values"]))).collect();
    let real = fs::read_dir(project.path("service/home")).unwrap().map(|it| it.unwrap().path());
    assert_eq!(stored, real.collect());
}

#[track_caller]
fn assert_recovers(project: &Project, actions: &[&str]) {
    assert_eq!(change(project, "a")["actions"], json!(actions));
    settle(project);
    assert_nothing_lost(project);
}

#[test]
fn a_create_that_fails_with_nothing_stores_nothing() {
    for (fault, words) in
        [("refuse", "The lab refuses to create"), ("panic", "The provider panicked")]
    {
        let project = Project::lab(THREE);
        with_fault(&project, "create", fault, "apply -auto-approve").error(&[words]);
        assert_eq!(project.run("state list").stdout, "lab_thing.apart\n");
        project.run("plan").success().never_says("interrupted");
        assert_recovers(&project, &["create"]);
    }
}

#[test]
fn a_create_that_fails_after_its_id_is_tainted() {
    let project = Project::lab(THREE);
    with_fault(&project, "create", "fail-after-id", "apply -auto-approve").error(&["gave up"]);
    assert_eq!(instance(&project, "a")["status"], "tainted");
    assert_eq!(project.run("state list").stdout, "lab_thing.a\nlab_thing.apart\n");
    project.run("plan").success().says(&["tainted"]);
    assert_recovers(&project, &["delete", "create"]);
    assert!(calls(&project, "delete")[0]["private"].as_str().unwrap().starts_with("receipt"));
}

#[test]
fn an_incomplete_create_is_finished_by_an_update() {
    let project = Project::lab(THREE);
    with_fault(&project, "create", "incomplete", "apply -auto-approve").error(&["gave up"]);
    let id = instance(&project, "a")["attributes"]["id"].clone();
    // It stays incomplete until an update succeeds.
    with_fault(&project, "update", "refuse", "apply -auto-approve");
    assert_recovers(&project, &["update"]);
    assert_eq!(instance(&project, "a")["attributes"]["id"], id);
    assert_eq!(calls(&project, "delete").len(), 0);
}

#[test]
fn a_failed_update_keeps_the_prior_object_and_holds_back_its_dependants() {
    for fault in ["refuse", "panic"] {
        let project = Project::lab(THREE);
        project.apply("");
        let before = instance(&project, "a");
        edit_note(&project);
        with_fault(&project, "update", fault, "apply -auto-approve");
        assert_eq!(instance(&project, "a"), before);
        assert_eq!(calls(&project, "update").len(), 1);
        assert_recovers(&project, &["update"]);
    }
}

#[test]
fn a_failed_delete_keeps_the_object_and_creates_no_successor() {
    let project = Project::lab(THREE);
    project.apply("");
    let before = instance(&project, "a");
    with_fault(&project, "delete", "refuse", "destroy -auto-approve").error(&["refuses to delete"]);
    assert_eq!(project.run("state list").stdout, "lab_thing.a\n");
    project.write("main.tf", THREE.replace("note = \"first\"", "kind = \"new\"\nnote = \"first\""));
    with_fault(&project, "delete", "panic", "apply -auto-approve");
    assert_eq!(instance(&project, "a"), before);
    assert_recovers(&project, &["delete", "create"]);
}

#[test]
fn a_failed_read_stops_the_plan_and_forgets_nothing() {
    let project = Project::lab(THREE);
    project.apply("");
    let before = project.state_json();
    for fault in ["refuse", "panic"] {
        with_fault(&project, "read", fault, "apply -auto-approve");
        assert_eq!(project.state_json(), before);
    }
    project.assert_no_changes("");
}

#[test]
fn a_result_that_contradicts_the_plan_is_an_error_and_is_kept() {
    let project = Project::lab(THREE);
    with_fault(&project, "create", "contradict", "apply -auto-approve")
        .error(&["`note`", "provider"]);
    assert_recovers(&project, &["delete", "create"]);
    edit_note(&project);
    with_fault(&project, "update", "contradict", "apply -auto-approve").error(&["`note`"]);
    assert_eq!(instance(&project, "a")["attributes"]["note"], "the lab's own note");
    assert_recovers(&project, &["update"]);
}

/// Has each call in turn repeat all that it knows, which must not show `-secret`.
fn assert_discreet(fault: &str, hcl: &str) {
    let environment = [("TF_VAR_plain", "plain-secret"), ("TF_VAR_marked", "marked-secret")];
    let project = environment
        .iter()
        .fold(Project::lab(hcl), |project, (name, value)| project.env(name, value));
    project
        .write("variables.tf", "variable \"plain\" {}\nvariable \"marked\" { sensitive = true }");
    let fail = |call, line| {
        with_fault(&project, call, fault, line).error(&["may not send"]).never_says("-secret")
    };
    fail("create", "apply -auto-approve");
    project.apply("").never_says("-secret");
    fail("read", "plan");
    edit_note(&project);
    fail("update", "apply -auto-approve");
    fail("delete", "destroy -auto-approve");
    assert_recovers(&project, &["update"]);
}

const WITH_SECRETS: &str = r#"
resource "lab_thing" "a" {
  name     = "a"
  note     = "first"
  password = var.plain
  kind     = "${var.marked}, in a longer text"
  set {
    name = "inner"
    list {
      name     = "deep"
      password = "deep-${var.plain}"
    }
  }
}"#;

#[test]
fn an_error_never_repeats_a_secret() {
    assert_discreet("leak", WITH_SECRETS);
}

#[test]
fn a_panic_never_repeats_a_secret() {
    assert_discreet("panic", WITH_SECRETS);
}

#[test]
fn an_error_never_repeats_a_secret_setting_of_the_provider() {
    let thing = "resource \"lab_thing\" \"a\" {\nname = \"a\"\nnote = \"first\"\n}";
    assert_discreet("leak", &format!("provider \"lab\" {{ token = var.plain }}\n{thing}"));
}

/// Starts an apply, and returns once the create of `a` has saved its id and waits.
fn start_waiting(project: &Project) -> Child {
    project.write("service/create-a.fault", "wait");
    // One at a time, so that no other create is under way.
    let mut child = project.command("apply -auto-approve -parallelism=1").spawn().unwrap();
    while !project.path("service/waiting").exists() {
        assert!(child.try_wait().unwrap().is_none(), "the apply ended early");
        std::thread::sleep(Duration::from_millis(10));
    }
    fs::remove_file(project.path("service/create-a.fault")).unwrap();
    child
}

#[test]
fn a_create_that_is_still_running_is_not_called_interrupted() {
    let project = Project::lab(THREE);
    let child = start_waiting(&project);
    let meanwhile = project.run("plan");
    project.write("service/go", "");
    project.collect(child.wait_with_output().unwrap()).success();
    meanwhile.success().never_says("interrupted");
    project.assert_no_changes("");
}

#[test]
fn a_killed_create_is_reported_and_replaced() {
    let project = Project::lab(THREE);
    let mut child = start_waiting(&project);
    child.kill().unwrap();
    child.wait().unwrap();
    project.run("plan").success().says(&["Warning", "interrupted", "lab_thing.a"]);
    assert_nothing_lost(&project);
    assert_recovers(&project, &["delete", "create"]);
    project.run("plan").success().never_says("interrupted");
}

#[test]
fn a_failed_update_keeps_its_old_dependencies_beside_the_new() {
    let configuration = |used: &str| {
        let things = ["old", "new"]
            .map(|name| format!("resource \"lab_thing\" \"{name}\" {{ name = \"{name}\" }}\n"));
        format!(
            "{}resource \"lab_thing\" \"a\" {{\n  name = \"a\"\n  note = lab_thing.{used}.id\n}}",
            things.concat()
        )
    };
    let project = Project::lab(&configuration("old"));
    project.apply("");
    project.write("main.tf", configuration("new"));
    with_fault(&project, "update", "refuse", "apply -auto-approve");
    let dependencies =
        || project.state_json()["resources"][0]["instances"][0]["dependencies"].take();
    assert_eq!(dependencies(), json!(["lab_thing.new", "lab_thing.old"]));
    project.apply("");
    assert_eq!(dependencies(), json!(["lab_thing.new"]));
}
