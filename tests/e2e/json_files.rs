//! Configuration in `.tf.json` files.

use serde_json::json;

use crate::project::Project;

#[test]
fn a_saved_plan_of_json_files_is_shown_and_applied() {
    let project = Project::lab("");
    let part = json!({
        "//": "a comment",
        "name": "part",
        "dynamic": { "list": {
            "for_each": "${var.names}",
            "content": { "name": "${list.value}-${terraform_data.first.output}" },
        } },
    });
    let thing = json!({ "name": "a", "blocks": { "name": "${var.names[0]}" }, "one": part });
    let file = json!({
        "variable": { "names": { "type": "list(string)", "default": ["x", "y"] } },
        "resource": {
            "lab_thing": { "a": thing },
            "terraform_data": { "first": { "input": "z" } },
        },
        "output": { "names": { "value": "${join(\" \", lab_thing.a.one.list[*].name)}" } },
    });
    project.write("main.tf.json", file.to_string());
    let plan = project.plan_json("");
    let expressions = &plan["configuration"]["root_module"]["resources"][0]["expressions"];
    let references = json!({ "references": ["var.names[0]", "var.names"] });
    assert_eq!(expressions["blocks"], json!([{ "name": references }]));

    project.run("plan -out=main.tf.json").error(&["would overwrite"]);
    project.run("apply saved.plan").success();
    assert_eq!(project.run("output -raw names").success().stdout, "x-z y-z");
    project.assert_no_changes("");
}

#[test]
fn an_error_in_a_nested_block_points_at_its_line() {
    let project = Project::lab("");
    project.write(
        "main.tofu.json",
        "\u{feff}{\"resource\": {\"lab_thing\": {\"a\": {\r\n\"name\": \"a\",\r\n\
         \"one\": {\"name\": \"b\",\r\n\"size\": 99}}}}}",
    );
    project.run("validate").error(&["main.tofu.json", "\"size\": 99", "64"]);
}
