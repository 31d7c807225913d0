//! What is left for a later plan, and how far a deferral or a failure reaches.

use std::sync::Arc;

use esker_plan::{Goal, Obstacle};

use super::harness::{NOTHING, Project, address, options, patterns, server};
use crate::plan::{PlanOptions, Selection};

const UNKNOWN_COUNT: &str = r#"
        resource "cloud_server" "new" {}
        resource "cloud_server" "some" { count = cloud_server.new.id == "" ? 0 : 1 }
        "#;

#[test]
fn an_unknown_count_defers_its_block_and_what_depends_on_it() {
    let after = r#"resource "cloud_server" "after" { depends_on = [cloud_server.some] }"#;
    let planned = Project::new(&[UNKNOWN_COUNT, after].concat()).plan();
    assert_eq!(planned.changes(), ["Create cloud_server.new"]);
    assert_eq!(planned.deferred(), ["cloud_server.some[*]", "cloud_server.after"]);
    let deferred = &planned.plan().deferred;
    assert!(
        matches!(&deferred[0].obstacle, Obstacle::Unknown { argument, .. } if argument == "count")
    );
    assert_eq!(deferred[1].obstacle, Obstacle::After("cloud_server.some".into()));
}

#[test]
fn the_objects_of_a_deferred_block_stay_and_so_does_what_they_use() {
    let project = Project::new(UNKNOWN_COUNT).with_state([
        server("cloud_server.some[5]").depending_on("cloud_server.orphan"),
        server("cloud_server.orphan"),
    ]);
    let planned = project.plan();
    assert_eq!(planned.changes(), ["Create cloud_server.new"]);
    assert_eq!(planned.deferred(), ["cloud_server.some[*]", "cloud_server.orphan"]);
    assert_eq!(
        planned.plan().deferred[1].obstacle,
        Obstacle::UsedBy("cloud_server.some[5]".into())
    );
    assert_eq!(planned.plan().prior.objects.len(), 2);
}

#[test]
fn replacing_what_a_deferred_object_uses_is_refused() {
    let project = Project::new(UNKNOWN_COUNT).with_state([
        server("cloud_server.new").tainted(),
        server("cloud_server.some[0]").depending_on("cloud_server.new"),
    ]);
    assert_eq!(
        project.plan().errors(),
        ["cloud_server.new must be replaced, but cloud_server.some[0] uses it and is deferred"]
    );
}

#[test]
fn a_count_that_this_plan_would_not_make_known_is_an_error() {
    let config = r#"
        resource "cloud_server" "new" { count = 2 }
        resource "cloud_server" "some" { count = cloud_server.new[1].id == "" ? 0 : 1 }
        "#;
    let selection = ["cloud_server.new[0]", "cloud_server.some"].map(|it| it.parse().unwrap());
    let selection = Selection::Only(selection.into_iter().collect());
    let planned = Project::new(config)
        .with_state([server("cloud_server.new[0]")])
        .plan_with(PlanOptions { selection, ..options(Goal::Converge) });
    let errors = planned.errors();
    assert!(
        matches!(errors[..], [it] if it.starts_with("cloud_server.some cannot be planned")),
        "{errors:?}"
    );
}

#[test]
fn objects_are_not_read_through_a_provider_whose_settings_are_unknown() {
    let config = r#"
        resource "cloud_server" "new" {}
        provider "cloud" {
          alias  = "inner"
          region = cloud_server.new.id
        }
        resource "cloud_server" "a" { provider = cloud.inner }
        "#;
    let project = Project::new(config).with_state([server("cloud_server.a")]);
    assert_eq!(project.plan().deferred(), ["cloud_server.a"]);
    assert_eq!(project.cloud.reads(), NOTHING);
}

#[test]
fn a_later_round_leaves_alone_what_an_earlier_round_wrote() {
    let project = Project::new(r#"resource "cloud_server" "a" { name = "web" }"#)
        .with_state([server("cloud_server.a")]);
    let only_a = || PlanOptions {
        selection: Selection::Only(patterns("cloud_server.a")),
        ..options(Goal::Converge)
    };
    let first = project.plan_with(only_a());
    assert_eq!(first.changes(), ["Update cloud_server.a"]);
    let earlier = vec![Arc::new(first.plan().clone())];
    assert_eq!(project.plan_with(PlanOptions { earlier, ..only_a() }).changes(), NOTHING);
}

fn two_module_instances() -> Project {
    let root = r#"
        module "m" {
          source = "./child"
          count  = 2
        }
        resource "cloud_server" "last" { depends_on = [module.m] }
        "#;
    Project::new(root).with_child(UNKNOWN_COUNT)
}

#[test]
fn a_deferral_blocks_only_its_own_module_instance() {
    let planned =
        two_module_instances().with_state([server("module.m[0].cloud_server.new")]).plan();
    assert_eq!(
        planned.changes(),
        ["Create module.m[0].cloud_server.some[0]", "Create module.m[1].cloud_server.new"]
    );
    assert_eq!(planned.deferred(), ["module.m[1].cloud_server.some[*]", "cloud_server.last"]);
}

#[test]
fn a_failure_blocks_only_its_own_module_instance_and_what_needs_the_whole_module() {
    let planned = two_module_instances()
        .with_state(["module.m[0].cloud_server.new", "module.m[1].cloud_server.new"].map(server))
        .plan();
    let walk = planned.evaluated().walk();
    let (prepared, blocked) = (&walk.prepared, walk.blocked());
    let [failed, same, other, last] = [
        "module.m[1].cloud_server.new",
        "module.m[1].cloud_server.some",
        "module.m[0].cloud_server.some",
        "cloud_server.last",
    ]
    .map(address);
    let node = |address| prepared.node_of(address).unwrap();

    // The applier does this when an operation fails, and before each node after it.
    blocked.insert(node(&failed), failed.module.clone());
    assert!(blocked.inherit(node(&same)));
    assert_eq!(blocked.cause(node(&same), &same.module), Some(node(&failed)));
    assert!(!blocked.contains(node(&other), &other.module));

    blocked.inherit(prepared.graph.modules[1].finish);
    assert!(!blocked.inherit(node(&last)));
}
