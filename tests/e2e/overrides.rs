//! Override files.

use serde_json::json;

use crate::project::Project;

#[test]
fn a_json_override_replaces_native_blocks_also_in_a_saved_plan() {
    let project = Project::lab(
        r#"
        resource "lab_thing" "a" {
          name = "a"
          note = "kept"
          blocks { name = "one" }
          blocks { name = "two" }
        }
        output "text" { value = join(" ", [lab_thing.a.note], lab_thing.a.blocks[*].name) }
        "#,
    );
    let file = json!({ "resource": { "lab_thing": { "a": { "blocks": { "name": "three" } } } } });
    project.write("local_override.tf.json", file.to_string());
    project.run("plan -out=saved.plan").success();
    std::fs::remove_file(project.path("local_override.tf.json")).unwrap();
    project.run("apply saved.plan").success();
    assert_eq!(project.run("output -raw text").success().stdout, "kept three");
}

#[test]
fn an_override_needs_an_original() {
    let project = Project::new("");
    project.write("override.tf", r#"resource "terraform_data" "a" {}"#);
    project.run("plan").error(&["no resource `terraform_data.a` to override", "override.tf"]);
}
