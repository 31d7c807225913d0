//! The verdicts of a plan that has no state.

use esker_plan::Doubt;

use super::harness::{NOTHING, Planned, Project};

/// Also checks that neither plan asks the service anything.
fn review(base: &str, branch: &str) -> Planned {
    let (base, branch) = (Project::new(base), Project::new(branch));
    let planned = branch.plan_offline_against(&base);
    assert_eq!([base.cloud.reads(), branch.cloud.reads()].concat(), NOTHING);
    planned
}

#[test]
fn the_same_configuration_has_no_changes_whatever_is_unknown() {
    let config = r#"
        variable "zone" { type = string }
        data "cloud_image" "os" { name = "linux" }
        resource "cloud_server" "a" {
          zone = var.zone
          name = data.cloud_image.os.id
        }
        resource "cloud_server" "b" { zone = cloud_server.a.id }
        "#;
    assert_eq!(review(config, config).changes(), NOTHING);
}

#[test]
fn changes_to_known_values_are_certain() {
    let base = r#"
        resource "cloud_server" "a" { name = "old" }
        resource "cloud_server" "b" { zone = "north" }
        resource "cloud_server" "c" {}
        "#;
    let branch = r#"
        resource "cloud_server" "a" { name = "new" }
        resource "cloud_server" "b" { zone = "south" }
        resource "cloud_server" "d" {}
        "#;
    let planned = review(base, branch);
    assert_eq!(
        planned.changes(),
        [
            "Update cloud_server.a",
            "Replace cloud_server.b (CannotUpdate)",
            "Delete cloud_server.c (NoBlock)",
            "Create cloud_server.d"
        ]
    );
    assert!(planned.plan().changes.iter().all(|it| it.doubt.is_none()));
}

fn in_zone(zone: &str, lifecycle: &str) -> String {
    format!(
        r#"
        variable "zone" {{ type = string }}
        resource "cloud_server" "a" {{
          zone = {zone}
          lifecycle {{ {lifecycle} }}
        }}
        "#
    )
}

#[test]
fn a_value_that_may_be_the_same_gives_a_replacement_in_doubt() {
    let planned = review(&in_zone(r#""north""#, ""), &in_zone("var.zone", ""));
    assert_eq!(planned.changes(), ["Replace cloud_server.a (CannotUpdate)"]);
    assert_eq!(
        planned.change("cloud_server.a").doubt,
        Some(Doubt::Values { arguments: vec!["zone".into()], is_updated: false })
    );
}

#[test]
fn prevent_destroy_is_an_error_only_for_a_certain_replacement() {
    let protected = |zone| in_zone(zone, "prevent_destroy = true");
    assert_eq!(
        review(&protected(r#""north""#), &protected(r#""south""#)).errors(),
        ["This plan would replace an object that has `prevent_destroy`"]
    );
    let in_doubt = review(&protected(r#""north""#), &protected("var.zone"));
    assert_eq!(in_doubt.changes(), ["Replace cloud_server.a (CannotUpdate)"]);
    assert_eq!(
        in_doubt.warnings(),
        ["A plan against the real state may fail on `prevent_destroy`"]
    );
}

#[test]
fn a_trigger_in_doubt_passes_its_doubt_on() {
    let triggered = r#"
        resource "cloud_server" "b" {
          lifecycle { replace_triggered_by = [cloud_server.a] }
        }
        "#;
    let config = |zone| in_zone(zone, "") + triggered;
    let planned = review(&config(r#""north""#), &config("var.zone"));
    assert_eq!(planned.change("cloud_server.b").doubt, Some(Doubt::Trigger));
}

#[test]
fn an_unknown_count_is_planned_as_one_instance_and_not_deferred() {
    let config = |count: &str| {
        format!(
            r#"
            variable "n" {{ type = number }}
            resource "cloud_server" "a" {{ count = {count} }}
            "#
        )
    };
    assert_eq!(review(&config("var.n"), &config("var.n")).changes(), NOTHING);
    let planned = review(&config("var.n"), &config("var.n + 1"));
    assert_eq!(planned.deferred(), NOTHING);
    let doubts: Vec<_> = planned.plan().changes.iter().map(|it| it.doubt.clone()).collect();
    assert_eq!(doubts, [Some(Doubt::Instances)]);
}

#[test]
fn an_import_is_in_doubt_since_its_object_cannot_be_read() {
    let branch = r#"
        resource "cloud_server" "a" {}
        import {
          to = cloud_server.a
          id = "i-1"
        }
        "#;
    let planned = review("", branch);
    assert_eq!(planned.changes(), ["NoOp cloud_server.a"]);
    assert_eq!(planned.change("cloud_server.a").doubt, Some(Doubt::Import));
}

#[test]
fn other_provider_settings_give_a_warning() {
    let config = |region: &str| {
        format!(
            "provider \"cloud\" {{ region = {region:?} }}\nresource \"cloud_server\" \"a\" {{}}"
        )
    };
    let planned = review(&config("north"), &config("south"));
    assert_eq!(planned.changes(), NOTHING);
    let warnings = planned.warnings();
    assert!(matches!(warnings[..], [it] if it.starts_with("The configuration of")), "{warnings:?}");
}
