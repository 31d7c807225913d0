//! The `lifecycle` block.

use std::sync::Arc;

use esker_plan::{Destruction, Goal};
use serde_json::json;

use super::harness::{NOTHING, Project, address, options, server};

fn last_because_of(block: &str) -> Destruction {
    Destruction::Last(Some(Box::new(address(block).block())))
}

#[test]
fn create_before_destroy_spreads_to_dependencies_and_not_to_dependants() {
    let config = r#"
        resource "cloud_server" "a" { zone = "south" }
        resource "cloud_server" "b" {
          zone = cloud_server.a.id
          lifecycle { create_before_destroy = true }
        }
        resource "cloud_server" "c" { zone = cloud_server.b.id }
        "#;
    let planned = Project::new(config)
        .with_state(["cloud_server.a", "cloud_server.b", "cloud_server.c"].map(server))
        .plan();
    assert_eq!(planned.change("cloud_server.a").destruction, last_because_of("cloud_server.b"));
    assert_eq!(planned.change("cloud_server.b").destruction, Destruction::Last(None));
    assert_eq!(planned.change("cloud_server.c").destruction, Destruction::First);
}

#[test]
fn create_before_destroy_also_spreads_from_a_block_that_is_gone() {
    let gone = server("cloud_server.b")
        .depending_on("cloud_server.a")
        .with_field("create_before_destroy", json!(true));
    let planned = Project::new(r#"resource "cloud_server" "a" { zone = "south" }"#)
        .with_state([server("cloud_server.a"), gone])
        .plan();
    assert_eq!(planned.change("cloud_server.a").destruction, last_because_of("cloud_server.b"));
}

fn protected(argument: &str) -> Project {
    let config = format!(
        r#"
        resource "cloud_server" "a" {{
          {argument}
          lifecycle {{ prevent_destroy = true }}
        }}
        "#
    );
    Project::new(&config).with_state([server("cloud_server.a")])
}

#[test]
fn prevent_destroy_refuses_a_replacement() {
    assert_eq!(
        protected(r#"zone = "south""#).plan().errors(),
        ["This plan would replace an object that has `prevent_destroy`"]
    );
}

#[test]
fn prevent_destroy_refuses_a_destroy() {
    let refusal = ["This plan would destroy an object that has `prevent_destroy`"];
    assert_eq!(protected("").plan_with(options(Goal::Destroy)).errors(), refusal);
    assert_eq!(protected("count = 0").plan().errors(), refusal);
}

#[test]
fn prevent_destroy_allows_an_update() {
    assert_eq!(protected(r#"name = "web""#).plan().changes(), ["Update cloud_server.a"]);
}

#[test]
fn prevent_destroy_that_is_not_known_counts_as_true() {
    let config = r#"
        resource "cloud_server" "new" {}
        resource "cloud_server" "a" {
          zone = "south"
          lifecycle { prevent_destroy = cloud_server.new.id == "" }
        }
        "#;
    assert_eq!(
        Project::new(config).with_state([server("cloud_server.a")]).plan().errors(),
        ["This plan would replace an object that has `prevent_destroy`"]
    );
}

#[test]
fn prevent_destroy_in_a_block_that_is_gone_only_warns() {
    let mut project = Project::new("").with_state([server("cloud_server.a")]);
    for object in project.state.objects.values_mut() {
        Arc::make_mut(object).prevent_destroy = true;
    }
    let planned = project.plan();
    assert_eq!(planned.changes(), ["Delete cloud_server.a (NoBlock)"]);
    assert_eq!(planned.warnings(), ["This plan destroys an object that had `prevent_destroy`"]);
}

#[test]
fn destroy_false_forgets_the_old_object_of_a_replacement() {
    let config = r#"
        resource "cloud_server" "a" {
          zone = "south"
          lifecycle { destroy = false }
        }
        "#;
    let project = Project::new(config).with_state([server("cloud_server.a")]);
    assert_eq!(project.plan().change("cloud_server.a").destruction, Destruction::Never);
    assert_eq!(
        project.plan_with(options(Goal::Destroy)).changes(),
        ["Forget cloud_server.a (KeptByConfig)"]
    );
}

fn ignoring(ignored: &str) -> Project {
    Project::new(&format!(
        r#"
        resource "cloud_server" "a" {{
          name = "web"
          zone = "south"
          lifecycle {{ ignore_changes = {ignored} }}
        }}
        "#
    ))
}

#[test]
fn ignore_changes_keeps_the_named_attribute_and_updates_the_rest() {
    let planned =
        ignoring("[zone]").with_state([server("cloud_server.a").with("zone", "north")]).plan();
    assert_eq!(planned.changes(), ["Update cloud_server.a"]);
    assert_eq!(planned.change("cloud_server.a").after.get("zone").unwrap().as_str(), Some("north"));
}

#[test]
fn ignore_changes_all_leaves_the_object_alone() {
    assert_eq!(ignoring("all").with_state([server("cloud_server.a")]).plan().changes(), NOTHING);
}

#[test]
fn a_replacement_takes_ignored_attributes_from_the_configuration() {
    let planned =
        ignoring("[name]").with_state([server("cloud_server.a").with("name", "old")]).plan();
    assert_eq!(planned.changes(), ["Replace cloud_server.a (CannotUpdate)"]);
    assert_eq!(planned.change("cloud_server.a").after.get("name").unwrap().as_str(), Some("web"));
}

/// `cloud_server.a` gets a new name.
fn triggered_by(trigger: &str) -> Project {
    Project::new(&format!(
        r#"
        resource "cloud_server" "a" {{ name = "web" }}
        resource "cloud_server" "b" {{
          lifecycle {{ replace_triggered_by = [{trigger}] }}
        }}
        "#
    ))
}

#[test]
fn replace_triggered_by_fires_on_an_update() {
    let planned = triggered_by("cloud_server.a")
        .with_state(["cloud_server.a", "cloud_server.b"].map(server))
        .plan();
    assert_eq!(planned.changes(), ["Update cloud_server.a", "Replace cloud_server.b (Triggered)"]);
    assert_eq!(
        planned.change("cloud_server.b").trigger.as_ref().unwrap().reference,
        "cloud_server.a"
    );
}

#[test]
fn replace_triggered_by_an_attribute_fires_only_if_that_changes() {
    let changes = |trigger| {
        triggered_by(trigger)
            .with_state(["cloud_server.a", "cloud_server.b"].map(server))
            .plan()
            .changes()
    };
    assert_eq!(changes("cloud_server.a.zone"), ["Update cloud_server.a"]);
    assert_eq!(
        changes("cloud_server.a.name"),
        ["Update cloud_server.a", "Replace cloud_server.b (Triggered)"]
    );
}

#[test]
fn replace_triggered_by_does_not_fire_on_a_create() {
    let planned = triggered_by("cloud_server.a").with_state([server("cloud_server.b")]).plan();
    assert_eq!(planned.changes(), ["Create cloud_server.a"]);
}

#[test]
fn replace_triggered_by_pairs_instances_by_their_index() {
    let config = r#"
        resource "cloud_server" "a" { count = 2 }
        resource "cloud_server" "b" {
          count = 2
          lifecycle { replace_triggered_by = [cloud_server.a[count.index]] }
        }
        "#;
    let planned = Project::new(config)
        .with_state([
            server("cloud_server.a[0]"),
            server("cloud_server.a[1]").with("name", "old"),
            server("cloud_server.b[0]"),
            server("cloud_server.b[1]"),
        ])
        .plan();
    assert_eq!(
        planned.changes(),
        ["Update cloud_server.a[1]", "Replace cloud_server.b[1] (Triggered)"]
    );
}

#[test]
fn a_false_precondition_stops_a_plan_but_not_a_refresh() {
    let config = r#"
        variable "ready" { default = false }
        resource "cloud_server" "a" {
          lifecycle {
            precondition {
              condition     = var.ready
              error_message = "Not ready."
            }
          }
        }
        "#;
    let project = Project::new(config).with_state([server("cloud_server.a")]);
    assert_eq!(project.plan().errors(), ["A precondition failed"]);
    let refreshed = project.plan_with(options(Goal::Refresh));
    assert_eq!(refreshed.changes(), NOTHING);
    assert_eq!(refreshed.warnings(), ["A precondition failed"]);
}
