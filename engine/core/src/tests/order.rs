//! The order in which a plan's operations may run.

use esker_plan::Goal;
use petgraph::algo::has_path_connecting;

use super::harness::{NOTHING, Planned, Project, options, server};
use crate::order::{Order, Task};

/// Each pair of operations of which one must wait for the other, sorted. `write` is a create or an
/// update, and an object goes by its block's name.
fn constraints(planned: &Planned) -> Vec<String> {
    let plan = planned.plan();
    let order = Order::new(&planned.evaluated().walk().prepared, plan).unwrap();
    let name = |at: usize| &plan.changes[at].key.address.resource.name;
    let operations = order.tasks.node_indices().filter_map(|task| match order.tasks[task] {
        Task::Write(_, at) => Some((task, format!("write {}", name(at)))),
        Task::Destroy(_, at) => Some((task, format!("destroy {}", name(at)))),
        _ => None,
    });
    let (operations, mut pairs) = (Vec::from_iter(operations), Vec::new());
    for (earlier, first) in &operations {
        for (later, second) in operations.iter().filter(|(later, _)| later != earlier) {
            if has_path_connecting(&order.tasks, *earlier, *later, None) {
                pairs.push(format!("{first}, then {second}"));
            }
        }
    }
    pairs.sort();
    pairs
}

/// `b` depends on `a`, and both are in another zone than the stored objects.
fn pair(lifecycle: &str) -> Project {
    Project::new(&format!(
        r#"
        resource "cloud_server" "a" {{ zone = "south" }}
        resource "cloud_server" "b" {{
          zone = cloud_server.a.id
          lifecycle {{ {lifecycle} }}
        }}
        "#
    ))
}

fn applied(project: Project) -> Project {
    project.with_state([
        server("cloud_server.a"),
        server("cloud_server.b").depending_on("cloud_server.a"),
    ])
}

#[test]
fn a_dependency_is_created_first() {
    assert_eq!(constraints(&pair("").plan()), ["write a, then write b"]);
}

#[test]
fn a_dependency_is_destroyed_last() {
    let planned = applied(pair("")).plan_with(options(Goal::Destroy));
    assert_eq!(constraints(&planned), ["destroy b, then destroy a"]);
}

#[test]
fn the_state_orders_the_destroys_of_blocks_that_are_gone() {
    assert_eq!(constraints(&applied(Project::new("")).plan()), ["destroy b, then destroy a"]);
}

#[test]
fn unrelated_operations_wait_for_nothing() {
    let config = r#"resource "cloud_server" "a" { count = 2 }"#;
    let planned = Project::new(config).with_state([server("cloud_server.orphan")]).plan();
    assert_eq!(planned.changes().len(), 3);
    assert_eq!(constraints(&planned), NOTHING);
}

#[test]
fn replacements_destroy_both_objects_and_then_create_both() {
    assert_eq!(
        constraints(&applied(pair("")).plan()),
        [
            "destroy a, then write a",
            "destroy a, then write b",
            "destroy b, then destroy a",
            "destroy b, then write a",
            "destroy b, then write b",
            "write a, then write b"
        ]
    );
}

#[test]
fn create_before_destroy_creates_both_objects_and_then_destroys_both() {
    assert_eq!(
        constraints(&applied(pair("create_before_destroy = true")).plan()),
        [
            "destroy b, then destroy a",
            "write a, then destroy a",
            "write a, then destroy b",
            "write a, then write b",
            "write b, then destroy a",
            "write b, then destroy b"
        ]
    );
}

#[test]
fn an_orphan_is_destroyed_before_its_dependency_is_updated() {
    let planned = applied(Project::new(r#"resource "cloud_server" "a" { name = "new" }"#)).plan();
    assert_eq!(constraints(&planned), ["destroy b, then write a"]);
}

#[test]
fn objects_that_depend_on_each_other_are_destroyed_in_any_order_with_a_warning() {
    let planned = Project::new("")
        .with_state([
            server("cloud_server.a").depending_on("cloud_server.b"),
            server("cloud_server.b").depending_on("cloud_server.a"),
        ])
        .plan();
    assert_eq!(constraints(&planned), NOTHING);
    assert_eq!(
        planned.warnings(),
        ["Objects that depend on each other are destroyed in no particular order"; 2]
    );
}
