//! Root outputs, and sensitive values.

use esker_plan::Goal;
use esker_state::Output;
use esker_value::Value;

use super::harness::{Planned, Project, options, server};

fn with_outputs(mut project: Project, names: &[&str]) -> Project {
    for name in names {
        project.state.outputs.insert((*name).into(), Output::new(&Value::from("old")).unwrap());
    }
    project
}

fn actions(planned: &Planned) -> Vec<String> {
    planned.plan().outputs.iter().map(|(name, it)| format!("{:?} {name}", it.action)).collect()
}

#[test]
fn each_output_is_compared_with_the_stored_one() {
    let config = r#"
        output "added" { value = "new" }
        output "changed" { value = "new" }
        output "same" { value = "old" }
        "#;
    let project = with_outputs(Project::new(config), &["changed", "gone", "same"]);
    assert_eq!(
        actions(&project.plan()),
        ["Create added", "Update changed", "Delete gone", "NoOp same"]
    );
    assert_eq!(
        actions(&project.plan_with(options(Goal::Destroy))),
        ["Delete changed", "Delete gone", "Delete same"]
    );
}

#[test]
fn an_output_that_becomes_sensitive_is_updated() {
    let config = r#"
        output "token" {
          value     = "old"
          sensitive = true
        }
        "#;
    let planned = with_outputs(Project::new(config), &["token"]).plan();
    assert_eq!(actions(&planned), ["Update token"]);
    assert!(planned.plan().outputs["token"].after.marks().is_sensitive());
}

#[test]
fn an_output_must_say_that_it_shows_a_sensitive_attribute() {
    let config = r#"
        resource "cloud_server" "a" { password = "hunter2" }
        output "password" { value = cloud_server.a.password }
        "#;
    assert_eq!(
        Project::new(config).plan().errors(),
        ["The output `password` would show a sensitive value"]
    );
}

#[test]
fn an_argument_that_becomes_sensitive_is_an_update_with_the_same_value() {
    let config = r#"
        variable "name" {
          default   = "secret-name"
          sensitive = true
        }
        resource "cloud_server" "a" { name = var.name }
        "#;
    let planned = Project::new(config)
        .with_state([server("cloud_server.a").with("name", "secret-name")])
        .plan();
    assert_eq!(planned.changes(), ["Update cloud_server.a"]);
    let change = planned.change("cloud_server.a");
    assert_eq!(change.before.unmarked_deep(), change.after.unmarked_deep());
    assert!(change.after.get("name").unwrap().marks().is_sensitive());
}
