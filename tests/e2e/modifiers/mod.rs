//! Schemas and plan modifiers, through the provider in `tests/lab`.

mod attributes;
mod elements;
mod everywhere;
mod failures;
mod providers;
mod replacement;
mod state_func;
mod syntax;
mod upgrades;
mod validation;

use std::fs;

use serde_json::Value as Json;

use crate::project::Project;

/// What the provider has been sent, in calls of one kind such as `create`.
fn calls(project: &Project, kind: &str) -> Vec<Json> {
    let log = fs::read_to_string(project.path("service/calls.jsonl")).unwrap_or_default();
    let calls = log.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    calls.filter(|call| call["call"] == kind).collect()
}

/// The entry with this `name`, in an array such as `resource_changes`.
#[track_caller]
fn named<'a>(array: &'a Json, name: &str) -> &'a Json {
    let found = array.as_array().into_iter().flatten().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no `{name}` in {array}"))
}

/// Saves a plan, and gives its `change` for one resource.
#[track_caller]
fn change(project: &Project, name: &str) -> Json {
    named(&project.plan_json("")["resource_changes"], name)["change"].clone()
}

/// The only instance of a resource in `state pull`.
#[track_caller]
fn instance(project: &Project, name: &str) -> Json {
    named(&project.state_json()["resources"], name)["instances"][0].clone()
}

/// Applies the saved plan, after which nothing must be left to do.
#[track_caller]
fn settle(project: &Project) {
    project.run("apply saved.plan").success();
    project.assert_no_changes("");
}

/// Makes `local.later` unknown in the next plan, and `value` after its apply.
fn set_later(project: &Project, value: &str) {
    let resource = format!("resource \"terraform_data\" \"later\" {{\n  input = {value}\n}}\n");
    project.write("later.tf", resource + "locals {\n  later = terraform_data.later.output\n}\n");
}

/// Where the service keeps an object of the default region.
fn service_file(object: &Json) -> String {
    format!("service/home/{}.json", object["id"].as_str().unwrap())
}
