//! Objects, data sources and functions.

use serde_json::{Value as Json, json};

use super::{project, thing};
use crate::project::{Project, changes};

fn stored(project: &Project) -> Json {
    project.state_json()["resources"][0]["instances"][0].clone()
}

#[test]
fn an_object_lives_its_whole_life_on_either_protocol() {
    for protocol in ["5", "6"] {
        let first = "name = \"a\";rule { port = 80 };disk { label = \"x\" }";
        let project = project(&thing(first)).env("FAKE_PROTOCOL", protocol);
        project.apply("");
        assert_eq!(stored(&project)["attributes"]["rule"], json!([{"note": null, "port": 80}]));
        assert_eq!(stored(&project)["private"], "YXBwbGllZA==");
        project.assert_no_changes("");

        project.write("main.tf", thing("name = \"a\";size = 2;rule = []"));
        assert_eq!(changes(&project.plan_json("")), ["fake_thing.a update"]);
        project.run("apply saved.plan").success();

        project.write("main.tf", thing("name = \"b\""));
        let change = &project.plan_json("")["resource_changes"][0]["change"];
        assert_eq!(change["replace_paths"], json!([["name"]]));
        project.run("apply saved.plan").success();
        assert_eq!(stored(&project)["attributes"]["id"], "id-b");
        project.run("destroy -auto-approve").success().says(&["1 destroyed"]);
    }
}

#[test]
fn what_is_wrong_is_shown_at_its_line() {
    let project = project(&thing("name = \"a\";size = -1"));
    project.run("validate").error(&["-1 is too small", "main.tf:3"]);
    project.write("main.tf", thing("name = \"a\";size = sensitive(-4711)"));
    project.run("validate").error(&["(sensitive value) is too small"]).never_says("4711");
    project
        .write("main.tf", thing(&format!("name = \"a\"{}", ";disk { label = \"x\" }".repeat(3))));
    project.run("validate").error(&["`disk` must have at most 2 elements"]);
}

#[test]
fn a_result_that_contradicts_its_plan_is_reported_and_recorded() {
    let project = project(&thing("name = \"a\";size = 1;quirk = \"strays\""));
    project
        .run("apply -auto-approve")
        .error(&["returned a value for `size` that differs from the planned value"]);
    assert_eq!(stored(&project)["attributes"]["size"], 99);
    project.write("main.tf", thing("name = \"a\";size = 1;quirk = \"misplans\""));
    project.run("plan").error(&["planned another value for `size`"]);
}

#[test]
fn the_older_sdk_may_depart_but_not_from_what_is_ignored() {
    let project = project(&thing("name = \"a\";size = 1;quirk = \"legacy-strays\""));
    project.apply("");
    let ignoring = "lifecycle { ignore_changes = [size] }";
    project.write(
        "main.tf",
        thing(&format!("name = \"a\";size = 1;quirk = \"legacy-misplans\";{ignoring}")),
    );
    project.apply("");
    assert_eq!(stored(&project)["attributes"]["size"], 99);
    project.assert_no_changes("");
}

#[test]
fn a_provider_may_refuse_a_delete_at_plan() {
    let project = project(&thing("name = \"a\";quirk = \"precious\""));
    project.apply("");
    project.run("plan -destroy").error(&["It is precious"]);
}

#[test]
fn objects_are_imported_upgraded_and_moved() {
    let project = project(&thing("name = \"a\""));
    project.run("import fake_thing.a a").success();
    project.assert_no_changes("");

    let mut state = project.state_json();
    state["resources"][0]["instances"] =
        json!([{"schema_version": 0, "attributes": {"id": "a", "title": "a"}}]);
    project.run_with_stdin("state push -force -", &state.to_string()).success();
    project.assert_no_changes("");

    state["resources"][0]["type"] = "fake_item".into();
    project.run_with_stdin("state push -force -", &state.to_string()).success();
    project.write("moved.tf", "moved {\nfrom = fake_item.a\nto = fake_thing.a\n}");
    project.apply("").says(&["0 added, 0 changed, 0 destroyed"]);
    assert_eq!(stored(&project)["private"], "bW92ZWQ=");
}

#[test]
fn each_configuration_and_each_module_is_told_apart() {
    let project = project(
        r#"
        provider "fake" { token = "west" }
        provider "fake" {
          alias = "east"
          token = "east"
        }
        terraform {
          provider_meta "fake" { module = "root" }
        }
        data "fake_caller" "west" {}
        data "fake_caller" "east" { provider = fake.east }
        output "callers" { value = [data.fake_caller.west, data.fake_caller.east] }
        "#,
    );
    project.apply("");
    let callers = json!([{"module": "root", "token": "west"}, {"module": "root", "token": "east"}]);
    assert_eq!(project.run("output -json callers").json(), callers);
}

#[test]
fn functions_keep_unknowns_and_secrets() {
    let outputs = r#"
        output "later" { value = provider::fake::shout(fake_thing.a.id) }
        output "many" { value = length([for n in range(50) : provider::fake::shout(n)]) }
        output "secret" { value = issensitive(provider::fake::shout(sensitive("a"))) }
    "#;
    let project = project(&(thing("name = \"a\"") + outputs));
    project.apply("").says(&["later = \"ID-A\"", "many = 50", "secret = true"]);
    for (call, error) in [
        ("fake::shout(\"\")", "there is nothing to shout"),
        ("fake::shout(null)", "`text` must not be null"),
        ("fake::shout()", "it takes 1 argument"),
        ("fake::shot(1)", "did you mean `shout`?"),
        ("other::shout(1)", "does not require a provider `other`"),
    ] {
        project.run_with_stdin("console", &format!("provider::{call}")).error(&[error]);
    }
}

#[test]
fn objects_can_be_handed_to_another_provider() {
    let project = project(&thing("name = \"a\""));
    project.apply("");
    let command = "state replace-provider acme/fake example.com/fork/fake";
    project.run(command).error(&["Nothing was changed"]);
    project.run_with_stdin(command, "yes\n").success().says(&["fake_thing.a", "for 1 resources"]);
    assert_eq!(
        project.state_json()["resources"][0]["provider"],
        "provider[\"example.com/fork/fake\"]"
    );
    project.run(command).success().says(&["No matching resources"]);
}

#[test]
fn an_identity_is_stored_sent_and_upgraded() {
    let identity = |project: &Project| {
        ["identity", "identity_schema_version"].map(|it| stored(project)[it].clone())
    };
    let project = project(&thing("name = \"a\"")).env("FAKE_IDENTITY", "1");
    project.apply("");
    project.apply("-refresh-only");
    assert_eq!(identity(&project), [json!({"key": "a"}), json!(1)]);
    // The same binary has another schema now, which the cache must not hide.
    let project = project.env("FAKE_IDENTITY", "2");
    project.apply("-refresh-only");
    assert_eq!(identity(&project), [json!({"key": "A"}), json!(2)]);
    project.env("FAKE_IDENTITY", "1").run("plan").error(&["A later release of the provider"]);
}

#[test]
fn what_a_provider_defers_is_planned_in_the_next_round() {
    let waiting = thing("name = \"a\";quirk = \"needs-schema\";depends_on = [local_file.schema]");
    let project = project(
        &(waiting
            + "resource \"local_file\" \"schema\" {\nfilename = \"schema-installed\"\ncontent = \"\"\n}"),
    );
    project.run("plan").success().says(&["fake_thing.a is deferred", "Plan: 1 to add"]);
    project.apply("").says(&["2 added"]);
    project.assert_no_changes("");
}

#[test]
fn a_group_of_arguments_is_never_null() {
    let project = project(
        "data \"fake_quota\" \"a\" {}\noutput \"limits\" { value = data.fake_quota.a.limits }",
    );
    project.apply("");
    assert_eq!(project.run("output -json limits").json(), json!({"most": null}));
}

#[test]
fn reading_a_deprecated_attribute_is_warned_about() {
    let reading = |name| {
        format!(
            "data \"fake_quota\" \"a\" {{}}\noutput \"o\" {{ value = data.fake_quota.a.{name} }}"
        )
    };
    let project = project(&reading("old"));
    project.run("validate").success().says(&["deprecated", "main.tf:2"]);
    project.write("main.tf", reading("limits"));
    project.run("validate").success().never_says("deprecated");
}

#[test]
fn a_replacement_is_not_refused_by_a_plan_that_nobody_saw() {
    let project = project(&thing("name = \"a\";quirk = \"precious\""));
    project.apply("");
    project.apply("-replace=fake_thing.a").says(&["1 added, 0 changed, 1 destroyed"]);
}

#[test]
fn functions_are_called_in_templates_and_through_an_alias() {
    let project = project(
        r#"
        provider "fake" { alias = "west" }
        output "template" { value = templatefile("greeting.tftpl", { name = "ada" }) }
        output "alias" { value = provider::fake::west::shout("b") }
    "#,
    );
    project.write("greeting.tftpl", "${provider::fake::shout(name)}");
    project.apply("").says(&["template = \"ADA\"", "alias = \"B\""]);
}
