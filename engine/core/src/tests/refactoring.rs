//! `moved`, `removed` and `import` blocks, and the moves that need no block.

use super::harness::{NOTHING, Project, address, server};

const A_TO_B: &str = r#"
        resource "cloud_server" "b" {}
        moved {
          from = cloud_server.a
          to   = cloud_server.b
        }
        "#;

#[test]
fn a_moved_object_is_kept() {
    let planned = Project::new(A_TO_B).with_state([server("cloud_server.a")]).plan();
    assert_eq!(planned.changes(), ["NoOp cloud_server.b"]);
    assert_eq!(planned.change("cloud_server.b").previous_address, Some(address("cloud_server.a")));
}

#[test]
fn a_chain_of_moves_is_followed_to_its_end() {
    let earlier = "moved {\n from = cloud_server.first\n to = cloud_server.a\n}";
    let planned =
        Project::new(&[A_TO_B, earlier].concat()).with_state([server("cloud_server.first")]).plan();
    assert_eq!(planned.changes(), ["NoOp cloud_server.b"]);
    assert_eq!(
        planned.change("cloud_server.b").previous_address,
        Some(address("cloud_server.first"))
    );
}

#[test]
fn a_move_does_not_overwrite_another_object() {
    let planned =
        Project::new(A_TO_B).with_state(["cloud_server.a", "cloud_server.b"].map(server)).plan();
    assert_eq!(planned.changes(), ["Delete cloud_server.a (NoBlock)"]);
    assert_eq!(planned.warnings(), ["cloud_server.a cannot move to cloud_server.b"]);
}

#[test]
fn a_move_from_a_block_that_is_still_declared_is_refused() {
    let project = Project::new(&[A_TO_B, r#"resource "cloud_server" "a" {}"#].concat());
    assert_eq!(project.plan().errors(), ["cloud_server.a has moved, but is still declared"]);
}

#[test]
fn adding_count_makes_the_object_the_first_instance() {
    let planned = Project::new(r#"resource "cloud_server" "a" { count = 2 }"#)
        .with_state([server("cloud_server.a")])
        .plan();
    assert_eq!(planned.changes(), ["NoOp cloud_server.a[0]", "Create cloud_server.a[1]"]);
}

#[test]
fn removing_count_keeps_the_first_instance() {
    let planned = Project::new(r#"resource "cloud_server" "a" {}"#)
        .with_state(["cloud_server.a[0]", "cloud_server.a[1]"].map(server))
        .plan();
    assert_eq!(
        planned.changes(),
        ["NoOp cloud_server.a", "Delete cloud_server.a[1] (WrongRepetition)"]
    );
}

#[test]
fn a_rename_with_no_moved_block_gets_a_suggestion() {
    let planned = Project::new(r#"resource "cloud_server" "b" { name = "web" }"#)
        .with_state([server("cloud_server.a").with("name", "web")])
        .plan();
    assert_eq!(planned.changes(), ["Delete cloud_server.a (NoBlock)", "Create cloud_server.b"]);
    let suggested: Vec<_> =
        planned.plan().suggestions.iter().map(|it| format!("{} to {}", it.from, it.to)).collect();
    assert_eq!(suggested, ["cloud_server.a to cloud_server.b"]);
}

#[test]
fn a_removed_block_says_whether_to_forget_or_to_destroy() {
    let changes = |destroy: bool| {
        let config =
            format!("removed {{\n from = cloud_server.a\n lifecycle {{ destroy = {destroy} }}\n}}");
        Project::new(&config).with_state([server("cloud_server.a")]).plan().changes()
    };
    assert_eq!(changes(false), ["Forget cloud_server.a (NoBlock)"]);
    assert_eq!(changes(true), ["Delete cloud_server.a (NoBlock)"]);
}

fn importing(argument: &str) -> Project {
    Project::new(&format!(
        r#"
        resource "cloud_server" "a" {{ {argument} }}
        import {{
          to = cloud_server.a
          id = "i-1"
        }}
        "#
    ))
}

#[test]
fn an_import_reads_the_object_and_creates_nothing() {
    let project = importing(r#"name = "web""#);
    project.cloud.rename("i-1", "web");
    let planned = project.plan();
    assert_eq!(planned.changes(), ["NoOp cloud_server.a"]);
    assert_eq!(planned.change("cloud_server.a").import_id, Some("i-1".into()));
    assert_eq!(planned.plan().prior.objects.len(), 1);
}

#[test]
fn an_import_that_would_be_replaced_warns() {
    let planned = importing(r#"zone = "south""#).plan();
    assert_eq!(planned.changes(), ["Replace cloud_server.a (CannotUpdate)"]);
    assert_eq!(planned.warnings(), ["This plan destroys an object that it imports"]);
}

#[test]
fn an_import_does_nothing_once_the_state_has_an_object() {
    let project = importing("").with_state([server("cloud_server.a")]);
    assert_eq!(project.plan().changes(), NOTHING);
    assert_eq!(project.cloud.reads(), ["cloud_server.a"]);
}

#[test]
fn an_import_of_an_object_that_does_not_exist_fails() {
    let project = importing("");
    project.cloud.remove("i-1");
    assert_eq!(project.plan().errors(), [r#"There is no `cloud_server` with the id "i-1""#]);
}
