//! Drift, objects that are gone, and operations that were interrupted.

use esker_plan::Goal;
use esker_state::{Edit, Operation};

use super::harness::{NOTHING, Project, address, options, patterns, server};
use crate::Refresh;
use crate::plan::{PlanOptions, Selection};

fn two_servers() -> Project {
    let config = r#"
        resource "cloud_server" "a" {}
        resource "cloud_server" "b" {}
        "#;
    Project::new(config).with_state(["cloud_server.a", "cloud_server.b"].map(server))
}

fn without_refresh() -> PlanOptions {
    PlanOptions { refresh: Refresh::Off, ..options(Goal::Converge) }
}

#[test]
fn drift_is_reported_and_undone() {
    let project = two_servers();
    project.cloud.rename("cloud_server.a", "edited");
    let planned = project.plan();
    assert_eq!(planned.drift(), ["Update cloud_server.a"]);
    assert_eq!(planned.changes(), ["Update cloud_server.a"]);
    assert_eq!(
        planned.change("cloud_server.a").before.get("name").unwrap().as_str(),
        Some("edited")
    );
}

#[test]
fn an_object_that_is_gone_is_created_again() {
    let project = two_servers();
    project.cloud.remove("cloud_server.a");
    let planned = project.plan();
    assert_eq!(planned.drift(), ["Delete cloud_server.a"]);
    assert_eq!(planned.changes(), ["Create cloud_server.a (Vanished)"]);
}

#[test]
fn an_orphan_that_is_gone_only_leaves_the_state() {
    let project = Project::new("").with_state([server("cloud_server.a")]);
    project.cloud.remove("cloud_server.a");
    let planned = project.plan();
    assert_eq!(planned.changes(), NOTHING);
    assert_eq!(planned.plan().state_edits, [Edit::Remove(address("cloud_server.a").into())]);
}

#[test]
fn a_plan_with_no_refresh_reads_nothing() {
    let project = two_servers();
    project.cloud.remove("cloud_server.a");
    assert_eq!(project.plan_with(without_refresh()).changes(), NOTHING);
    assert_eq!(project.cloud.reads(), NOTHING);
}

#[test]
fn an_interrupted_object_is_read_even_with_no_refresh() {
    let project = two_servers().interrupted("cloud_server.a", Operation::Delete);
    project.cloud.remove("cloud_server.a");
    let planned = project.plan_with(without_refresh());
    assert_eq!(project.cloud.reads(), ["cloud_server.a"]);
    assert_eq!(planned.changes(), ["Create cloud_server.a (Vanished)"]);
    assert_eq!(planned.warnings(), ["The delete of cloud_server.a was interrupted"]);
}

#[test]
fn an_interrupted_operation_stays_open_until_a_plan_covers_its_object() {
    let project = two_servers().interrupted("cloud_server.a", Operation::Update);
    let end = Edit::End(address("cloud_server.a").into());
    let selection = Selection::Only(patterns("cloud_server.b"));
    let targeted = project.plan_with(PlanOptions { selection, ..options(Goal::Converge) });
    assert!(!targeted.plan().state_edits.contains(&end));
    assert!(project.plan().plan().state_edits.contains(&end));
}
