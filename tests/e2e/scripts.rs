//! The commands and the output that scripts around Terraform depend on.

use serde_json::json;

use crate::project::Project;

#[test]
fn a_plan_that_fails_shows_and_saves_what_it_found() {
    let project = Project::new(
        "variable \"zone\" { default = \"east\" }\nresource \"terraform_data\" \"a\" {\ntriggers_replace = var.zone\nlifecycle { prevent_destroy = true }\n}",
    );
    project.apply("");
    project
        .run("plan -var zone=west -out=saved.plan")
        .error(&["prevent_destroy"])
        .says(&["\"east\" -> \"west\""]);
    let plan = project.run("show -json saved.plan").success().json();
    assert_eq!(plan["errored"], true);
    assert_eq!(plan["resource_changes"][0]["change"]["actions"], json!(["delete", "create"]));
    project.run("apply saved.plan").exits(1);
    project.assert_no_changes("");
}

#[test]
fn the_state_has_the_checks_and_a_plan_the_attributes_that_it_rests_on() {
    let project = Project::new(
        r#"
        variable "name" { default = "a" }
        resource "terraform_data" "a" { input = "down" }
        resource "terraform_data" "b" { input = [var.name, terraform_data.a.id] }
        check "up" {
          assert {
            condition     = terraform_data.a.output == "up"
            error_message = "Not so."
          }
        }
    "#,
    );
    project.apply("");
    let check = &project.run("show -json").json()["checks"][0];
    assert_eq!([&check["address"]["to_display"], &check["status"]], ["check.up", "fail"]);
    let relevant = &project.plan_json("-var name=b")["relevant_attributes"];
    assert_eq!(*relevant, json!([{"resource": "terraform_data.a", "attribute": ["id"]}]));
    project
        .apply("-destroy")
        .says(&["Apply complete! Resources: 0 added, 0 changed, 2 destroyed."]);
}

#[test]
fn the_functions_are_listed_with_their_signatures() {
    let listing = Project::empty().run("metadata functions -json").success().json();
    let join = &listing["function_signatures"]["join"];
    assert_eq!([&join["return_type"], &join["parameters"][0]["type"]], ["string", "string"]);
    assert_eq!(join["variadic_parameter"]["type"], json!(["list", "string"]));
}
