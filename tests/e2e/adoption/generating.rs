//! `plan -generate-config-out`.

use serde_json::json;

use super::{generated, import, make};
use crate::project::Project;

const GENERATE: &str = "plan -generate-config-out=new.tf";

#[test]
fn only_the_arguments_that_matter_are_written() {
    let project = Project::lab(&import("web", "id-1"));
    let policy = r#"{"Allow":["a"],"Note":"\u003c"}"#;
    let disk = json!({"id": "id-9", "name": "root", "size": 8, "zone": "auto"});
    make(
        &project,
        "id-1",
        json!({"name": "web", "size": 2, "zone": "north", "etag": "e", "note": policy, "kind": "{ \"a\": 1 }", "list": [disk]}),
    );
    project.run("plan").error(&["esker plan -generate-config-out=FILE"]);

    project
        .run(&format!("{GENERATE} -out=saved.plan"))
        .success()
        .says(&["Wrote 1 resource block to new.tf", "1 to import, 0 to add, 0 to change"]);
    let expected = r#"resource "lab_thing" "web" {
  kind = "{ \"a\": 1 }"
  name = "web"
  note = jsonencode({
    Allow = ["a"]
    Note  = "<"
  })

  list {
    name = "root"
    size = 8
  }
}
"#;
    assert_eq!(generated(&project, "new.tf"), expected);
    project.run("apply saved.plan").success().says(&["1 imported, 0 added, 0 changed"]);
    project.assert_no_changes("");
}

#[test]
fn ids_become_references_unless_that_makes_a_cycle() {
    let managed = r#"
        resource "lab_thing" "managed" {
          for_each = toset(["a"])
          name     = "managed"
        }
        module "child" { source = "./child" }
    "#;
    let project = Project::lab(managed);
    project.write("child/main.tf", "resource \"lab_thing\" \"inner\" { name = \"inner\" }\noutput \"ids\" { value = [lab_thing.inner.id] }");
    project.apply("");
    let id = |name: &str| {
        let state = project.state_json();
        state["resources"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["instances"][0]["attributes"]["id"].clone()
    };
    make(
        &project,
        "id-a",
        json!({"name": "a", "note": "id-b", "kind": id("managed"), "host": "id-a"}),
    );
    make(
        &project,
        "id-b",
        json!({"name": "b", "note": "id-a", "kind": id("inner"), "host": "id-c/*"}),
    );
    make(&project, "id-c", json!({"name": "c", "note": "id-b"}));
    let written = "resource \"lab_thing\" \"c\" {\n  name = \"c\"\n  note = \"id-b\"\n}\n";
    project.write(
        "imports.tf",
        import("a", "id-a") + &import("b", "id-b") + &import("c", "id-c") + written,
    );

    project.run(GENERATE).success().says(&["3 to import, 0 to add, 0 to change"]);
    let expected = r#"resource "lab_thing" "a" {
  host = "id-a"
  kind = lab_thing.managed["a"].id
  name = "a"
  note = lab_thing.b.id
}

resource "lab_thing" "b" {
  host = "${lab_thing.c.id}/*"
  kind = module.child.ids[0]
  name = "b"
  note = "id-a"
}
"#;
    assert_eq!(generated(&project, "new.tf"), expected);
}

#[test]
fn a_word_or_a_number_is_not_taken_for_an_id() {
    let others = r#"
        resource "random_password" "a" { length = 20 }
        resource "random_integer" "a" {
          min = 8080
          max = 8080
        }
    "#;
    let project = Project::lab(others);
    project.apply("");
    project.write("imports.tf", import("web", "id-1"));
    make(&project, "id-1", json!({"name": "none", "note": "8080"}));
    project.run(GENERATE).success();
    assert_eq!(
        generated(&project, "new.tf"),
        "resource \"lab_thing\" \"web\" {\n  name = \"none\"\n  note = \"8080\"\n}\n"
    );
}

#[test]
fn the_configuration_may_refer_to_a_block_that_is_yet_to_be_written() {
    let user = "resource \"lab_thing\" \"user\" {\n  name = lab_thing.a.name\n}\n";
    let second = "provider \"lab\" {\n  alias = \"other\"\n}\nimport {\n  to = lab_thing.b\n  id = lab_thing.a.note\n  provider = lab.other\n}\n";
    let project = Project::lab(&(import("a", "id-a") + user + second));
    make(&project, "id-a", json!({"name": "a", "note": "id-b"}));
    make(&project, "id-b", json!({"name": "b"}));
    project.run(GENERATE).success().says(&["2 to import, 1 to add, 0 to change"]);
    let text = project.read("new.tf");
    assert!(text.contains("note = \"id-b\"") && text.contains("provider = lab.other"), "{text}");
}

#[test]
fn a_secret_becomes_a_variable_wherever_it_occurs() {
    let project = Project::lab(&(import("db", "id-1") + &import("app", "id-2")));
    let member = json!({"id": "id-3", "name": "replica", "size": 2, "password": "another-secret"});
    make(
        &project,
        "id-1",
        json!({"name": "db", "user": "ada", "password": "hunter2-hunter2", "set": [member]}),
    );
    make(&project, "id-2", json!({"name": "app", "note": "db://ada:hunter2-hunter2@host"}));
    project
        .run(GENERATE)
        .success()
        .says(&["2 to import, 0 to add, 0 to change", "TF_VAR_app_note"])
        .never_says("hunter2");
    let text = project.read("new.tf");
    assert!(!text.contains("hunter2") && !text.contains("another-secret"), "{text}");
    for line in [
        "password = var.db_password",
        "password = var.db_set_password",
        "note = var.app_note",
        "name     = \"replica\"",
        "sensitive   = true",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
    let values = "-var db_password=hunter2-hunter2 -var db_set_password=another-secret -var app_note=db://ada:hunter2-hunter2@host";
    project.apply(values).says(&["2 imported, 0 added, 0 changed"]);
}

#[test]
fn a_secret_in_a_blocks_label_becomes_a_variable() {
    let project = Project::lab(&import("old", "id-1").replace("lab_thing", "lab_relic"));
    let grants = json!({"to-hunter2-hunter2": {"read": "all"}, "public": {"read": "some"}});
    let relic =
        json!({"id": "id-1", "name": "old", "password": "hunter2-hunter2", "grants": grants});
    project.write("service/home/id-1.json", relic.to_string());
    project
        .run(GENERATE)
        .success()
        .says(&["1 to import, 0 to add, 0 to change"])
        .never_says("hunter2");
    let text = project.read("new.tf");
    assert!(!text.contains("hunter2") && text.contains("grants \"public\" {"), "{text}");
    let values = "-var old_password=hunter2-hunter2 -var old_grants=to-hunter2-hunter2";
    project.apply(values).says(&["1 imported, 0 added, 0 changed"]).never_says("hunter2");
}

#[test]
fn a_value_that_is_not_read_back_is_ignored_with_a_warning() {
    let project = Project::lab(&import("web", "id-1"));
    make(&project, "id-1", json!({"name": "web", "script": "echo hello"}));
    project
        .run(GENERATE)
        .success()
        .says(&["1 to import, 0 to add, 0 to change", "has `ignore_changes`"]);
    let text = project.read("new.tf");
    assert!(text.contains("ignore_changes = [script]") && !text.contains("script ="), "{text}");
}

#[test]
fn no_file_is_overwritten_ignored_or_hidden() {
    let project = Project::lab(&import("web", "id-1"));
    make(&project, "id-1", json!({"name": "web"}));
    let refused = |name: &str, why: &str| {
        drop(project.run(&format!("plan -generate-config-out={name}")).error(&[why]))
    };
    refused("main.tf", "already exists");
    refused("new.hcl", "would be ignored");
    refused("new.txt", "would not be read");
    refused(".new.tf", "would not be read");
    refused("new.tfquery.hcl", "would not be read");
    refused("new.tf.json", "read as JSON");
    refused("new_override.tf", "override file");
    refused("main.tofu", "together with `main.tf`");
    refused("nowhere/new.tf", "does not exist");
    project.run(&format!("{GENERATE} -destroy")).error(&["cannot be used together"]);
    project.run(&format!("{GENERATE} -all")).error(&["cannot be used together"]);

    std::fs::rename(project.path("main.tf"), project.path("main.hcl")).unwrap();
    refused("new.tf", "ignore `main.hcl`");
    project.run("plan -generate-config-out=new.hcl").success().says(&["1 to import"]);
    project
        .run("plan -generate-config-out=more.hcl")
        .success()
        .says(&["`more.hcl` was not written"]);
    assert!(!project.path("more.hcl").exists());
}

#[test]
fn what_cannot_be_generated_is_an_error_and_leaves_no_file() {
    for (block, why) in [
        (import("web", "id-7"), "There is no `lab_thing` with the id \"id-7\""),
        (import("web[0]", "id-1"), "cannot generate a block that is in a module, or has `count`"),
        (
            import("web", "${lab_thing.new.id}")
                + "resource \"lab_thing\" \"new\" { name = \"n\" }",
            "does not import it",
        ),
    ] {
        let project = Project::lab(&block);
        make(&project, "id-1", json!({"name": "web"}));
        project.run(GENERATE).error(&[why]);
        assert!(!project.path("new.tf").exists());
    }
}

#[test]
fn an_identity_is_refused_beside_an_id_or_for_a_type_with_none() {
    let block = |arguments| {
        format!(
            "resource \"lab_thing\" \"a\" {{ name = \"a\" }}\nimport {{\n  to = lab_thing.a\n  {arguments}\n}}"
        )
    };
    Project::lab(&block("identity = { id = \"x\" }"))
        .run("validate")
        .error(&["has no identity", "main.tf"]);
    Project::lab(&block("identity = {}\n  id = \"x\""))
        .run("validate")
        .error(&["only one of `id` and `identity`"]);
    Project::lab(&block("identity = \"x\"")).run("validate").error(&["must be an object"]);
}
