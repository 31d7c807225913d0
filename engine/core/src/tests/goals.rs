//! `-refresh-only`, `-destroy`, `-target` and `-exclude`.

use esker_plan::Goal;

use super::harness::{NOTHING, Planned, Project, options, patterns, server};
use crate::plan::{PlanOptions, Selection};

/// `c` depends on `b`, and `b` on `a`.
const CHAIN: &str = r#"
        resource "cloud_server" "a" {}
        resource "cloud_server" "b" { depends_on = [cloud_server.a] }
        resource "cloud_server" "c" { depends_on = [cloud_server.b] }
        resource "cloud_server" "other" {}
        "#;

fn applied_chain() -> Project {
    Project::new(CHAIN).with_state([
        server("cloud_server.a"),
        server("cloud_server.b").depending_on("cloud_server.a"),
        server("cloud_server.c").depending_on("cloud_server.b"),
        server("cloud_server.other"),
    ])
}

fn plan(project: &Project, goal: Goal, selection: Selection) -> Planned {
    project.plan_with(PlanOptions { selection, ..options(goal) })
}

#[test]
fn refresh_only_records_drift_and_changes_no_object() {
    let project =
        Project::new(CHAIN).with_state(["cloud_server.a", "cloud_server.orphan"].map(server));
    project.cloud.rename("cloud_server.a", "edited");
    let planned = project.plan_with(options(Goal::Refresh));
    assert_eq!(planned.changes(), NOTHING);
    assert_eq!(planned.drift(), ["Update cloud_server.a"]);
    assert_eq!(planned.plan().prior.objects.len(), 2);
}

#[test]
fn destroy_deletes_every_object_and_creates_none() {
    let project =
        Project::new(CHAIN).with_state(["cloud_server.a", "cloud_server.orphan"].map(server));
    assert_eq!(
        project.plan_with(options(Goal::Destroy)).changes(),
        ["Delete cloud_server.a", "Delete cloud_server.orphan"]
    );
}

#[test]
fn a_target_takes_in_its_dependencies() {
    let planned =
        plan(&Project::new(CHAIN), Goal::Converge, Selection::Only(patterns("cloud_server.b")));
    assert_eq!(planned.changes(), ["Create cloud_server.a", "Create cloud_server.b"]);
    assert!(planned.plan().is_targeted);
}

#[test]
fn an_exclusion_leaves_out_its_dependants() {
    let planned =
        plan(&Project::new(CHAIN), Goal::Converge, Selection::Except(patterns("cloud_server.b")));
    assert_eq!(planned.changes(), ["Create cloud_server.a", "Create cloud_server.other"]);
}

#[test]
fn a_target_to_destroy_takes_in_its_dependants() {
    let planned =
        plan(&applied_chain(), Goal::Destroy, Selection::Only(patterns("cloud_server.b")));
    assert_eq!(planned.changes(), ["Delete cloud_server.b", "Delete cloud_server.c"]);
}

#[test]
fn an_exclusion_from_a_destroy_keeps_its_dependencies() {
    let planned =
        plan(&applied_chain(), Goal::Destroy, Selection::Except(patterns("cloud_server.b")));
    assert_eq!(planned.changes(), ["Delete cloud_server.c", "Delete cloud_server.other"]);
}

#[test]
fn an_orphan_outside_the_target_is_neither_read_nor_deleted() {
    let project = Project::new(CHAIN).with_state([server("cloud_server.orphan")]);
    let planned = plan(&project, Goal::Converge, Selection::Only(patterns("cloud_server.a")));
    assert_eq!(planned.changes(), ["Create cloud_server.a"]);
    assert_eq!(planned.plan().prior.objects, project.state.objects);
    assert_eq!(project.cloud.reads(), NOTHING);
}

#[test]
fn a_target_that_leaves_out_a_move_is_refused() {
    let project = Project::new(CHAIN).with_state([server("cloud_server.other[0]")]);
    assert_eq!(
        plan(&project, Goal::Converge, Selection::Only(patterns("cloud_server.a"))).errors(),
        ["cloud_server.other is part of a move, but `-target` leaves it out"]
    );
}
