//! Identities in `import` blocks, and lists.

use serde_json::json;

use super::{calls, count, project, thing};
use crate::project::Project;

fn with_identities(hcl: &str) -> Project {
    project(hcl).env("FAKE_IDENTITY", "1")
}

fn list(config: &str) -> String {
    format!("list \"fake_thing\" \"some\" {{\n  provider = fake\n  config {{ {config} }}\n}}\n")
}

#[test]
fn an_object_is_imported_by_its_identity() {
    let block = |identity| {
        thing("name = \"a\"")
            + &format!("import {{\n  to = fake_thing.a\n  identity = {identity}\n}}\n")
    };
    for protocol in ["5", "6"] {
        let project = with_identities(&block("{ key = \"a\" }")).env("FAKE_PROTOCOL", protocol);
        assert_eq!(
            project.plan_json("")["resource_changes"][0]["change"]["importing"],
            json!({"identity": {"key": "a"}})
        );
        project.run("apply saved.plan").success().says(&["1 imported, 0 added, 0 changed"]);
        assert_eq!(
            project.state_json()["resources"][0]["instances"][0]["identity"],
            json!({"key": "a"})
        );
    }
    for identity in ["{}", "{ key = \"a\", kye = 1 }"] {
        with_identities(&block(identity)).run("validate").error(&["Invalid `identity`", "main.tf"]);
    }
    with_identities(&block("{ key = sensitive(\"a\") }"))
        .run("plan")
        .success()
        .says(&["{key = (sensitive value)}"]);
}

#[test]
fn a_list_streams_up_to_its_limit_with_the_providers_diagnostics() {
    let project = with_identities("");
    project.write("find.tfquery.hcl", list(""));
    project
        .run("query")
        .success()
        .says(&["key=thing-99 THING-99", "limit of 100"])
        .never_says("thing-100");
    project.run("query fake_thing").success().says(&["Found 150 objects"]).never_says("limit");
    project.write("find.tfquery.hcl", list("prefix = \"thing-7\""));
    project.run("query").success().says(&["Found 11 objects", "Sevens are slow"]);
    project.write("find.tfquery.hcl", list("prefix = \"forbidden\""));
    project.run("query").error(&["That prefix is forbidden", "find.tfquery.hcl"]);
    assert_eq!(count(&calls(&project), "ListResource"), 4);
}

#[test]
fn a_result_is_known_by_its_identity_or_else_by_its_id() {
    let import = "import {\n  to = fake_thing.a\n  id = \"thing-140\"\n}\n";
    for identity in ["1", ""] {
        let project =
            project(&(thing("name = \"thing-140\"") + import)).env("FAKE_IDENTITY", identity);
        project.apply("");
        let project = project.env("FAKE_IDENTITY", "1");
        project.write("find.tfquery.hcl", list("prefix = \"thing-14\""));
        project
            .run("query -generate-config-out=new.tf")
            .success()
            .says(&["THING-140 managed as fake_thing.a", "1 managed, 10 unmanaged"]);
        assert!(project.read("new.tf").contains("to       = fake_thing.some_0\n  provider = fake\n  identity = {\n    key = \"thing-14\"\n  }"));
        project.run("plan").success().says(&["10 to import, 0 to add, 0 to change"]);
    }
}

#[test]
fn schema_show_knows_an_installed_provider() {
    let project = project("");
    project.run("schema show").success().says(&["acme/fake"]);
    project.run("schema show fake").success().says(&["fake_thing", "fake_quota"]);
    project.run("schema show fake_thing").success().says(&["quirk"]).never_says("fake_quota");
    project.run("schema show data.fake_quota").success().says(&["limits"]);
    project.run("schema show fake_thng").error(&["did you mean `fake_thing`"]);
}
