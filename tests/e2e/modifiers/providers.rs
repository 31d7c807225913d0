//! Provider settings, aliases and data sources.

use std::fs;

use serde_json::json;

use super::{calls, change, instance, service_file, set_later, settle};
use crate::project::Project;

const FAR: &str = "provider \"lab\" {\nalias = \"far\"\nregion = \"far\"\n}\n";

/// Such as `a in home`, sorted.
fn regions(project: &Project, kind: &str) -> Vec<String> {
    let words =
        calls(project, kind).into_iter().map(|it| format!("{} in {}", it["name"], it["region"]));
    let mut words: Vec<_> = words.map(|it| it.replace('"', "")).collect();
    words.sort();
    words
}

#[test]
fn each_object_goes_through_its_own_alias_to_the_end() {
    let project = Project::lab(
        r#"resource "lab_thing" "a" { name = "a" }
        resource "lab_thing" "b" {
          provider = lab.far
          name     = "b"
        }
        module "child" {
          source    = "./child"
          providers = { lab = lab.far }
        }"#,
    );
    project.write("providers.tf", FAR);
    project.write("child/main.tf", r#"resource "lab_thing" "c" { name = "c" }"#);
    project.apply("");
    project.assert_no_changes("");
    project.write("main.tf", "");
    project.apply("-refresh=false");
    for kind in ["create", "read", "delete"] {
        assert_eq!(regions(&project, kind), ["a in home", "b in far", "c in far"], "{kind}");
    }
    project.assert_no_changes("");
}

#[test]
fn an_orphan_whose_alias_is_gone_is_not_sent_to_another() {
    let project = Project::lab(&format!(
        "{FAR}resource \"lab_thing\" \"a\" {{\nprovider = lab.far\nname = \"a\"\n}}"
    ));
    project.apply("");
    project.write("main.tf", "");
    project.run("apply -auto-approve").error(&["far", "lab_thing.a"]);
    assert_eq!(project.run("state list").stdout, "lab_thing.a\n");
}

#[test]
fn an_unknown_setting_never_falls_back_to_its_default() {
    let project = Project::lab(
        "provider \"lab\" { region = local.later }\nresource \"lab_thing\" \"a\" { name = \"a\" }",
    );
    set_later(&project, "\"far\"");
    assert_eq!(change(&project, "a")["actions"], json!(["create"]));
    settle(&project);
    assert_eq!(regions(&project, "create"), ["a in far"]);

    // A read in the default region would find nothing, and so forget the object.
    set_later(&project, "\"elsewhere\"");
    project.run("plan").success().says(&["lab_thing.a is deferred"]);
    assert_eq!(regions(&project, "read"), ["a in far"]);
    project.run("destroy -auto-approve").success();
    assert_eq!(regions(&project, "delete"), ["a in far"]);
}

#[test]
fn settings_are_validated() {
    let project = Project::lab(r#"resource "lab_thing" "a" { name = "a" }"#);
    for (setting, words) in
        [("region = \"UP\"", "`region` must match"), ("regin = \"up\"", "did you mean `region`")]
    {
        project.write("providers.tf", format!("provider \"lab\" {{ {setting} }}"));
        project.run("plan").error(&[words, "providers.tf"]);
    }
}

#[test]
fn a_data_source_waits_for_what_it_looks_up() {
    let project = Project::lab(
        r#"resource "lab_thing" "a" {
          provider = lab.far
          name     = "a"
          password = "top-secret"
        }
        data "lab_lookup" "found" {
          provider = lab.far
          id       = lab_thing.a.id
        }
        resource "lab_thing" "b" {
          name = "from-${data.lab_lookup.found.region}"
          note = data.lab_lookup.found.password
        }"#,
    );
    project.write("providers.tf", FAR);
    assert_eq!(change(&project, "found")["actions"], json!(["read"]));
    assert_eq!(calls(&project, "lookup").len(), 0);
    settle(&project);
    let inputs = &calls(&project, "create")[1]["inputs"];
    assert_eq!([&inputs["name"], &inputs["note"]], ["from-far", "top-secret"]);
    project.run("show").success().never_says("top-secret");
}

#[test]
fn a_data_source_is_validated_and_its_error_is_located() {
    for (id, words) in [("7", "`id` must match"), ("id-7", "There is no `id-7` in `home`")] {
        let project = Project::lab(&format!("data \"lab_lookup\" \"a\" {{\n  id = \"{id}\"\n}}"));
        project.run("plan").error(&[words, "main.tf:2"]);
    }
}

#[test]
fn an_object_that_is_gone_is_created_again() {
    let project = Project::lab(r#"resource "lab_thing" "a" { name = "a" }"#);
    project.apply("");
    fs::remove_file(project.path(&service_file(&instance(&project, "a")["attributes"]))).unwrap();
    let plan = project.plan_json("");
    assert_eq!(plan["resource_drift"][0]["change"]["actions"], json!(["delete"]));
    assert_eq!(plan["resource_changes"][0]["change"]["actions"], json!(["create"]));
    settle(&project);
    assert_eq!(calls(&project, "delete").len(), 0);
}
