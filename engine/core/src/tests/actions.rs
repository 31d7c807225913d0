//! Create, no-op, update, replace and delete, and the reason that each gives.

use esker_plan::{Destruction, Goal};
use esker_state::Status;
use serde_json::json;

use super::harness::{NOTHING, Project, address, options, server};
use crate::plan::PlanOptions;

const WEB: &str = r#"resource "cloud_server" "a" { name = "web" }"#;

#[test]
fn a_block_with_no_object_is_created() {
    let planned = Project::new(WEB).plan();
    assert_eq!(planned.changes(), ["Create cloud_server.a"]);
    let change = planned.change("cloud_server.a");
    assert!(change.before.is_null());
    assert!(change.after.get("id").unwrap().is_unknown());
    assert_eq!(change.after.get("name").unwrap().as_str(), Some("web"));
}

#[test]
fn an_object_that_matches_its_block_is_unchanged() {
    let planned =
        Project::new(WEB).with_state([server("cloud_server.a").with("name", "web")]).plan();
    assert!(!planned.plan().has_changes());
    assert_eq!(planned.plan().unchanged, [address("cloud_server.a")]);
}

#[test]
fn an_update_keeps_the_id_and_names_the_attribute() {
    let planned =
        Project::new(WEB).with_state([server("cloud_server.a").with("name", "old")]).plan();
    assert_eq!(planned.changes(), ["Update cloud_server.a"]);
    let change = planned.change("cloud_server.a");
    assert_eq!(change.after.get("id"), change.before.get("id"));
    let causes: Vec<_> =
        change.causes.iter().map(|it| (it.path.to_string(), it.replaces)).collect();
    assert_eq!(causes, [("name".into(), false)]);
}

#[test]
fn a_replacement_names_its_cause_and_keeps_nothing_of_the_old_object() {
    let planned = Project::new(r#"resource "cloud_server" "a" { zone = "south" }"#)
        .with_state([server("cloud_server.a").with("zone", "north").with("name", "old")])
        .plan();
    assert_eq!(planned.changes(), ["Replace cloud_server.a (CannotUpdate)"]);
    let change = planned.change("cloud_server.a");
    let forcing: Vec<_> =
        change.causes.iter().filter(|it| it.replaces).map(|it| it.path.to_string()).collect();
    assert_eq!(forcing, ["zone"]);
    assert!(change.after.get("id").unwrap().is_unknown());
    assert_eq!(change.destruction, Destruction::First);
}

#[test]
fn a_replacement_reaches_what_uses_the_id() {
    let config = r#"
        resource "cloud_server" "a" { zone = "south" }
        resource "cloud_server" "b" { name = cloud_server.a.id }
        resource "cloud_server" "c" { zone = cloud_server.a.id }
        resource "cloud_server" "d" { zone = cloud_server.b.id }
        "#;
    let planned = Project::new(config)
        .with_state([
            server("cloud_server.a"),
            server("cloud_server.b").with("name", "cloud_server.a"),
            server("cloud_server.c").with("zone", "cloud_server.a"),
            server("cloud_server.d").with("zone", "cloud_server.b"),
        ])
        .plan();
    assert_eq!(
        planned.changes(),
        [
            "Replace cloud_server.a (CannotUpdate)",
            "Update cloud_server.b",
            "Replace cloud_server.c (CannotUpdate)"
        ]
    );
}

#[test]
fn a_tainted_object_is_replaced() {
    let stored = server("cloud_server.a").with("name", "web").tainted();
    let planned = Project::new(WEB).with_state([stored]).plan();
    assert_eq!(planned.changes(), ["Replace cloud_server.a (Tainted)"]);
}

#[test]
fn an_unfinished_object_is_updated_although_it_matches() {
    let mut project = Project::new(WEB).with_state([server("cloud_server.a").with("name", "web")]);
    for object in project.state.objects.values_mut() {
        std::sync::Arc::make_mut(object).status = Status::Incomplete;
    }
    assert_eq!(project.plan().changes(), ["Update cloud_server.a (Incomplete)"]);
}

#[test]
fn the_replace_flag_takes_only_the_instance_that_it_names() {
    let project = Project::new(r#"resource "cloud_server" "a" { count = 2 }"#)
        .with_state([server("cloud_server.a[0]"), server("cloud_server.a[1]")]);
    let replacing = |at| {
        project.plan_with(PlanOptions { replace: vec![address(at)], ..options(Goal::Converge) })
    };
    assert_eq!(replacing("cloud_server.a[1]").changes(), ["Replace cloud_server.a[1] (Requested)"]);

    let whole_block = replacing("cloud_server.a");
    assert_eq!(whole_block.changes(), NOTHING);
    assert_eq!(
        whole_block.warnings(),
        ["`-replace` matches no instance cloud_server.a in this plan"]
    );
}

#[test]
fn an_object_whose_block_is_gone_is_deleted() {
    let planned = Project::new("").with_state([server("cloud_server.a")]).plan();
    assert_eq!(planned.changes(), ["Delete cloud_server.a (NoBlock)"]);
}

#[test]
fn a_deposed_object_is_deleted_last_and_its_successor_stays() {
    let planned = Project::new(WEB)
        .with_state([
            server("cloud_server.a").with("name", "web"),
            server("cloud_server.a").deposed(),
        ])
        .plan();
    assert_eq!(planned.changes(), ["Delete cloud_server.a (deposed object 0000000a)"]);
    assert_eq!(planned.plan().changes[0].destruction, Destruction::Last(None));
    assert_eq!(planned.plan().unchanged, [address("cloud_server.a")]);
}

#[test]
fn an_object_with_an_unknown_field_in_its_state_is_not_destroyed() {
    let stored = server("cloud_server.a").with_field("keep_forever", json!(true));
    assert_eq!(
        Project::new("").with_state([stored]).plan().errors(),
        [
            "This plan would destroy an object whose state has a field that Esker does not know: `keep_forever`"
        ]
    );
}

#[test]
fn an_object_from_a_later_schema_version_is_refused() {
    let stored = server("cloud_server.a").with_field("schema_version", json!(7));
    assert_eq!(
        Project::new(WEB).with_state([stored]).plan().errors(),
        ["This `cloud_server` was saved by a newer version of the provider"]
    );
}
