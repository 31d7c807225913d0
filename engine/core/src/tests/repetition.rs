//! `count` and `for_each`, on resources and on modules.

use super::harness::{Project, server};

#[test]
fn a_larger_count_creates_only_the_new_indexes() {
    let planned = Project::new(r#"resource "cloud_server" "a" { count = 3 }"#)
        .with_state([server("cloud_server.a[0]")])
        .plan();
    assert_eq!(planned.changes(), ["Create cloud_server.a[1]", "Create cloud_server.a[2]"]);
}

#[test]
fn a_smaller_count_deletes_the_highest_indexes() {
    let planned = Project::new(r#"resource "cloud_server" "a" { count = 1 }"#)
        .with_state(["cloud_server.a[0]", "cloud_server.a[1]", "cloud_server.a[2]"].map(server))
        .plan();
    assert_eq!(
        planned.changes(),
        ["Delete cloud_server.a[1] (CountIndex)", "Delete cloud_server.a[2] (CountIndex)"]
    );
}

#[test]
fn for_each_creates_and_deletes_by_key() {
    let planned =
        Project::new(r#"resource "cloud_server" "a" { for_each = { kept = 1, new = 2 } }"#)
            .with_state([r#"cloud_server.a["kept"]"#, r#"cloud_server.a["old"]"#].map(server))
            .plan();
    assert_eq!(
        planned.changes(),
        [r#"Create cloud_server.a["new"]"#, r#"Delete cloud_server.a["old"] (EachKey)"#]
    );
}

#[test]
fn an_index_does_not_become_a_key() {
    let planned = Project::new(r#"resource "cloud_server" "a" { for_each = { "0" = 1 } }"#)
        .with_state([server("cloud_server.a[0]")])
        .plan();
    assert_eq!(
        planned.changes(),
        ["Delete cloud_server.a[0] (WrongRepetition)", r#"Create cloud_server.a["0"]"#]
    );
}

#[test]
fn a_module_instance_that_is_gone_takes_its_objects_with_it() {
    let config = r#"
        module "m" {
          source = "./child"
          count  = 1
        }
        "#;
    let planned = Project::new(config)
        .with_child(r#"resource "cloud_server" "a" {}"#)
        .with_state(["module.m[0].cloud_server.a", "module.m[1].cloud_server.a"].map(server))
        .plan();
    assert_eq!(planned.changes(), ["Delete module.m[1].cloud_server.a (NoModule)"]);
}

#[test]
fn a_count_that_is_not_valid_gives_no_plan() {
    let project = Project::new(r#"resource "cloud_server" "a" { count = -1 }"#)
        .with_state([server("cloud_server.a[0]")]);
    assert_eq!(project.plan().errors(), ["`count` must be a whole number, zero or more"]);
}
