//! What a review leaves out, what it puts first, and several plans in one.

use serde_json::{Value as Json, json};

use crate::project::Project;

fn plan(name: &str, actions: Json, before: Json, after: Json) -> String {
    let change =
        json!({"actions": actions, "before": before, "after": after, "replace_paths": [["name"]]});
    let opened = json!({"address": "ephemeral.random_password.a", "mode": "ephemeral", "change": {"actions": ["open"]}});
    json!({"format_version": "1.2", "resource_changes": [opened, {"address": format!("aws_sns_topic.{name}"), "change": change}]}).to_string()
}

#[test]
fn a_replacement_shows_what_forces_it_and_what_was_configured() {
    let project = Project::empty();
    let before = json!({"name": "a", "unset": "", "rate": 0, "flag": false, "tags": {}, "dropped": "x", "inner": [{"list": [], "size": 1}]});
    let after = json!({"name": "b", "unset": null, "rate": null, "flag": null, "tags": null, "dropped": null, "inner": [{"list": null, "size": 2}]});
    project.write("plan.json", plan("a", json!(["delete", "create"]), before, after));
    let review = project.run("review -format=json plan.json").success().json();
    let lines = review["changes"][0]["variants"][0]["diff"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["text"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(lines),
        [
            "dropped = \"x\"",
            "inner[0].size = 1",
            "inner[0].size = 2",
            "name = \"a\"",
            "name = \"b\""
        ]
    );
}

#[test]
fn the_edit_comes_before_a_change_that_it_only_meets() {
    let project = Project::new(
        "locals { suffix = 1 }\nresource \"terraform_data\" \"a\" { triggers_replace = 7 }\nresource \"terraform_data\" \"b\" { triggers_replace = \"${terraform_data.a.id}-${local.suffix}\" }",
    );
    project.apply("");
    project.branch_off();
    project.edit("main.tf", &[("suffix = 1", "suffix = 2"), ("= 7", "= 8")]);
    project.run("review -base=main").success().says(&["which comes from `local.suffix`"]);
}

#[test]
fn several_plans_make_one_review_by_risk() {
    let project = Project::new("resource \"terraform_data\" \"own\" {}");
    project.run("plan -out=own.plan").success();
    project.write("net.json", plan("a", json!(["delete"]), json!({"name": "a"}), Json::Null));
    let review = project
        .run("review own.plan net.json -fail-on=destroy")
        .exits(3)
        .says(&["1 to destroy, 1 to create", "net.json: aws_sns_topic.a is destroyed"]);
    let at = |text| review.stdout.find(text).expect(text);
    assert!(at("**`net.json`: `aws_sns_topic.a`**") < at("**`own.plan`: `terraform_data.own`**"));
    assert_eq!(project.run("review -format=json own.plan net.json").json()["digest"], Json::Null);
    project
        .run("review own.plan missing.json")
        .error(&["missing.json"])
        .says(&["The review failed", "terraform_data.own"]);
}
