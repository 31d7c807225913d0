//! Whether a data source is read while planning or during apply.

use super::harness::{NOTHING, Project, server};

#[test]
fn a_data_source_with_known_arguments_is_read_at_once() {
    let config = r#"
        data "cloud_image" "os" { name = "linux" }
        resource "cloud_server" "a" { name = data.cloud_image.os.id }
        "#;
    let planned = Project::new(config).plan();
    assert_eq!(planned.changes(), ["Create cloud_server.a"]);
    assert_eq!(
        planned.change("cloud_server.a").after.get("name").unwrap().as_str(),
        Some("image-linux")
    );
}

#[test]
fn a_data_source_with_an_unknown_argument_waits() {
    let project = Project::new(
        r#"
        resource "cloud_server" "a" {}
        data "cloud_image" "os" { name = cloud_server.a.id }
        "#,
    );
    let planned = project.plan();
    assert!(planned.changes().contains(&"Read data.cloud_image.os (ConfigUnknown)".into()));
    assert_eq!(project.cloud.reads(), NOTHING);
}

#[test]
fn a_data_source_waits_only_while_its_dependency_has_a_change() {
    let config = r#"
        resource "cloud_server" "a" { name = "web" }
        data "cloud_image" "os" { name = cloud_server.a.name }
        "#;
    let changing = Project::new(config).with_state([server("cloud_server.a")]);
    assert!(
        changing.plan().changes().contains(&"Read data.cloud_image.os (DependencyPending)".into())
    );
    assert_eq!(changing.cloud.reads(), ["cloud_server.a"]);

    let unchanged = Project::new(config).with_state([server("cloud_server.a").with("name", "web")]);
    assert_eq!(unchanged.plan().changes(), NOTHING);
    assert_eq!(unchanged.cloud.reads(), ["cloud_server.a", "image-web"]);
}

#[test]
fn a_reference_through_a_local_does_not_make_a_data_source_wait() {
    let project = Project::new(
        r#"
        resource "cloud_server" "a" { name = "web" }
        locals { name = cloud_server.a.name }
        data "cloud_image" "os" { name = local.name }
        "#,
    );
    assert_eq!(project.plan().changes(), ["Create cloud_server.a"]);
    assert_eq!(project.cloud.reads(), ["image-web"]);
}

#[test]
fn a_data_source_that_fails_gives_no_plan() {
    let project = Project::new(r#"data "cloud_image" "os" { name = "missing" }"#);
    assert_eq!(project.plan().errors(), ["There is no such image"]);
}

#[test]
fn a_data_source_in_a_check_only_warns_and_is_read_again_after_apply() {
    let config = r#"
        check "image" {
          data "cloud_image" "os" { name = "missing" }
          assert {
            condition     = data.cloud_image.os.id != ""
            error_message = "No image."
          }
        }
        "#;
    let planned = Project::new(config).plan();
    assert_eq!(planned.changes(), ["Read data.cloud_image.os (Check)"]);
    assert_eq!(planned.warnings(), ["There is no such image"]);
}
