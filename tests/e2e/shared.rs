//! Working in place on Terraform's state file. `.ci/backends` does the same beside the real programs.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::project::Project;

pub const ONE: &str = "resource \"null_resource\" \"a\" {}\n";
pub const PROD: &str = "terraform.tfstate.d/prod/terraform.tfstate";

/// What Terraform would leave after it applied `ONE`.
pub fn file(lineage: &str, serial: u64) -> Json {
    json!({
        "version": 4, "terraform_version": "1.11.0", "serial": serial, "lineage": lineage,
        "outputs": {},
        "resources": [{
            "mode": "managed", "type": "null_resource", "name": "a",
            "provider": "provider[\"registry.terraform.io/hashicorp/null\"]",
            "instances": [{
                "schema_version": 0, "sensitive_attributes": [],
                "attributes": {"id": format!("{lineage}-{serial}"), "triggers": null},
            }],
        }],
    })
}

pub fn left_by_terraform() -> Project {
    let project = Project::new(ONE);
    project.write("terraform.tfstate", file("main", 7).to_string());
    project.write(PROD, file("prod", 3).to_string());
    project
}

fn stored(project: &Project) -> Json {
    serde_json::from_str(&project.read("terraform.tfstate")).unwrap()
}

fn wait_until(condition: impl Fn() -> bool) {
    let has_happened = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        condition()
    });
    assert!(has_happened);
}

#[test]
fn reading_and_an_apply_with_no_changes_leave_the_file_alone() {
    let project = left_by_terraform();
    project.assert_no_changes("");
    project.run("state list").success().says(&["null_resource.a"]);
    assert!(!project.path(".esker").exists());
    project.run("init").success().says(&["state is in terraform.tfstate"]);
    project.apply("").never_says("Warning");
    assert_eq!(project.read("terraform.tfstate"), file("main", 7).to_string());
    assert!(!project.path("esker.db").exists());
}

#[test]
fn an_apply_keeps_the_lineage_the_version_and_unknown_fields() {
    let mut before = file("main", 7);
    (before["terraform_version"], before["novelty"]) = ("1.5.7".into(), json!({"a": 1}));
    before["resources"][0]["instances"][0]["dependencies"] =
        json!(["module.m.ephemeral.random_password.p"]);
    let project = Project::new(&format!("{ONE}resource \"terraform_data\" \"b\" {{}}"));
    project.write("terraform.tfstate", before.to_string());
    project.apply("").says(&["1 added, 0 changed, 0 destroyed"]);
    let after = stored(&project);
    for field in ["lineage", "terraform_version", "novelty"] {
        assert_eq!(after[field], before[field]);
    }
    assert_eq!(after["resources"][0]["provider"], before["resources"][0]["provider"]);
    assert!(after["serial"].as_u64() > Some(7) && after.get("esker_interrupted").is_none());
    assert_eq!(project.read("terraform.tfstate.backup"), before.to_string());
    project.assert_no_changes("");
}

#[test]
fn a_new_state_names_the_registry_that_both_programs_read() {
    let project = Project::new(&format!("{ONE}terraform {{\nbackend \"local\" {{}}\n}}"));
    project.run("plan -out=saved.plan").success();
    project.run("apply saved.plan").success();
    project.run("state log").success().says(&["+1 ~0 -0"]);
    assert_eq!(
        stored(&project)["resources"][0]["provider"],
        file("main", 1)["resources"][0]["provider"]
    );
}

#[test]
fn each_workspace_has_its_own_file() {
    let project = left_by_terraform();
    std::fs::create_dir(project.path("terraform.tfstate.d/fresh")).unwrap();
    project.write(".terraform/environment", "prod");
    assert_eq!(project.run("workspace list").stdout, "  default\n  fresh\n* prod\n\n");
    assert_eq!(project.state_json(), file("prod", 3));
    project.run("workspace new prod").error(&["already exists"]);
    project.run("workspace new test").success();
    project.apply("");
    assert!(project.read("terraform.tfstate.d/test/terraform.tfstate").contains("null_resource"));
    project.run("workspace select default").success();
    project.run("workspace delete prod").error(&["is not empty"]);
    project.run("workspace delete absent").error(&["doesn't exist"]);
    project.run("workspace delete -force prod").success();
    assert_eq!(project.run("workspace list").stdout, "* default\n  fresh\n  test\n\n");
    assert_eq!(project.state_json(), file("main", 7));
}

#[test]
fn all_that_the_file_says_of_an_object_is_read() {
    let mut state = file("main", 7);
    state["outputs"] = json!({"key": {"value": "hunter2", "type": "string", "sensitive": true}});
    state["resources"][0]["instances"] = json!([
        {
            "schema_version": 0, "status": "tainted", "create_before_destroy": true,
            "attributes": {"id": "new", "triggers": {"key": "hunter2"}}, "private": "AAE=",
            "sensitive_attributes": [[{"type": "get_attr", "value": "triggers"}]],
            "dependencies": ["module.m.null_resource.b"],
        },
        {"schema_version": 0, "deposed": "00ff00ff", "attributes": {"id": "old", "triggers": null}},
    ]);
    let project = Project::new(ONE);
    project.write("terraform.tfstate", format!("\u{feff}{state:#}").replace('\n', "\r\n"));
    project.run("init").success();
    assert_eq!(project.state_json(), state);
    let plan = project.run("plan").success();
    plan.says(&["is tainted", "00ff00ff", "1 to add, 0 to change, 2 to destroy"])
        .never_says("hunter2");
}

#[test]
fn a_file_that_cannot_be_read_is_not_taken_for_none() {
    let encrypted = json!({"serial": 7, "lineage": "main", "encrypted_data": "AA=="}).to_string();
    let project = left_by_terraform();
    project.write("terraform.tfstate.backup", file("main", 6).to_string());
    for (text, cause) in
        [("{", "not a JSON object"), (&encrypted, "encrypted"), ("", "its backup is not")]
    {
        project.write("terraform.tfstate", text);
        for command in ["init", "plan", "apply -auto-approve", "output"] {
            project.run(command).error(&["terraform.tfstate", cause]);
        }
        assert_eq!(project.read("terraform.tfstate"), text);
    }
    // What a crash in the middle of Esker's own rewrite leaves.
    project.write("terraform.tfstate.esker-new", file("main", 8).to_string());
    assert_eq!(project.state_json(), file("main", 8));
}

#[test]
fn the_local_backend_says_where_the_files_are() {
    let settings = "path = \"a/main.json\"\nworkspace_dir = \"b\"";
    let written =
        Project::new(&format!("{ONE}terraform {{\nbackend \"local\" {{\n{settings}\n}}\n}}"));
    let [recorded, by_flags] =
        [(); 2].map(|()| Project::new(&format!("{ONE}terraform {{\nbackend \"local\" {{}}\n}}")));
    let backend = json!({"type": "local", "config": {"path": "a/main.json", "workspace_dir": "b"}});
    recorded.write(".terraform/terraform.tfstate", json!({"backend": backend}).to_string());
    by_flags.run("init -backend-config=path=a/main.json -backend-config=workspace_dir=b").success();
    for project in [written, recorded, by_flags] {
        project.write("a/main.json", file("main", 7).to_string());
        project.write("b/prod/terraform.tfstate", file("prod", 3).to_string());
        assert_eq!(project.state_json(), file("main", 7));
        project.run("init").success();
        assert_eq!(project.state_json(), file("main", 7));
        assert_eq!(project.env("TF_WORKSPACE", "prod").state_json(), file("prod", 3));
    }
}

#[test]
fn a_changed_backend_is_refused_until_the_state_is_moved_or_left() {
    let project = left_by_terraform();
    let declare = |name: &str| {
        let settings = format!("path = \"{name}.json\"\nworkspace_dir = \"{name}\"");
        project
            .write("backend.tf", format!("terraform {{\nbackend \"local\" {{\n{settings}\n}}\n}}"));
    };
    let id = |workspace| {
        let state =
            project.finish(project.command("state pull").env("TF_WORKSPACE", workspace)).json();
        state["resources"][0]["instances"][0]["attributes"]["id"].clone()
    };
    declare("first");
    project.run("init").error(&["The backend has changed", "terraform.tfstate", "first.json"]);
    project.run("init -migrate-state").success();
    assert_eq!([id("default"), id("prod")], ["main-7", "prod-3"]);

    declare("second");
    project.run("plan").error(&["backend configuration has changed"]);
    project.write("second.json", file("other", 2).to_string());
    project.run("init -migrate-state").error(&["another state", "-force-copy"]);
    assert!(!project.path("second").exists());
    project.run("init -force-copy").success().says(&["replaced-default.tfstate.1.backup"]);
    assert_eq!([id("default"), id("prod")], ["main-7", "prod-3"]);
    assert!(project.read("replaced-default.tfstate.1.backup").contains("other-2"));

    declare("third");
    project.run("init -reconfigure").success();
    project.run("plan").success().says(&["1 to add"]);
}

#[test]
fn only_one_backend_counts() {
    let block = "terraform {\nbackend \"local\" { path = \"a.json\" }\n}\n";
    Project::new(&block.repeat(2)).run("init").error(&["only one `backend`"]);
    Project::new(&block.replace("path", "pth")).run("init").error(&["`pth`", "path"]);
    let project = Project::new("module \"m\" { source = \"./m\" }");
    project.write("m/main.tf", block);
    project.write("a.json", file("main", 7).to_string());
    project.run("init").success().says(&["no effect outside the root"]).never_says("state is in");
}

#[test]
fn a_backend_that_is_not_in_use_is_never_taken_for_an_empty_state() {
    let refused = |project: &Project, phrases: &[&str]| {
        for command in ["plan", "output", "taint -allow-missing a.b", "workspace new prod"] {
            project.run(command).error(phrases).never_says("hunter2");
        }
    };
    let project = Project::new("terraform {\nbackend \"oss\" { bucket = \"b\" }\n}");
    project.run("init -backend=false").success();
    project.run("validate").success();
    project.run("init").error(&["does not support the backend `oss`"]);
    refused(&project, &["has not been initialized"]);

    let project = Project::new(ONE);
    let record =
        json!({"version": 3, "backend": {"type": "s3", "config": {"secret_key": "hunter2"}}});
    project.write(".terraform/terraform.tfstate", record.to_string());
    refused(&project, &["Terraform uses the backend `s3` in this folder"]);
}

#[test]
fn history_has_the_runs_that_this_folder_has_seen() {
    let project =
        Project::new("variable \"n\" {}\nresource \"terraform_data\" \"a\" { input = var.n }");
    project.write("terraform.tfstate", "");
    let serials = ["1", "2"].map(|n| {
        project.apply(&format!("-var n={n}"));
        stored(&project)["serial"].as_u64().unwrap()
    });
    let log = project.run("state log -json").success().json();
    let actions =
        Vec::from_iter(log.as_array().unwrap().iter().map(|it| &it["changes"][0]["action"]));
    assert_eq!((&log[0]["serial"], actions[0]), (&json!(serials[1]), &json!("update")));
    let blame = project.run("state blame -json terraform_data.a").success().json();
    let serial_of = |path: &str| {
        blame.as_array().unwrap().iter().find(|it| it["path"] == path).unwrap()["serial"].as_u64()
    };
    assert_eq!([serial_of("id"), serial_of("input")], serials.map(Some));
    project.run(&format!("state diff {}", serials[0])).success().says(&["input = \"1\" -> \"2\""]);
    project.run(&format!("state restore -auto-approve {}", serials[0])).success();
    project.assert_no_changes("-var n=1");
    project.run("state check").success();
    project.run("state prune -keep=1").success();
    project.run(&format!("state pull -at {}", serials[0])).error(&["pruned"]);
}

#[cfg(unix)]
#[test]
fn a_killed_apply_loses_nothing_and_without_its_folder_names_what_may_exist() {
    let project = Project::new(
        r#"resource "terraform_data" "first" {}
        resource "terraform_data" "gate" {
          input = terraform_data.first.id
          provisioner "local-exec" { command = "touch reached; while [ -e gate ]; do sleep 0.05; done" }
        }"#,
    );
    project.write("terraform.tfstate", "");
    project.write("gate", "");
    let mut apply = project.command("apply -auto-approve").stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| project.path("reached").exists());
    let at_the_kill = project.read("terraform.tfstate");
    project.run("apply -auto-approve").error(&["The state is locked by"]);
    project.run("force-unlock -force").error(&["process exits, and cannot be force-unlocked"]);
    project.run("plan").success().says(&["Another run is changing the state"]);
    apply.kill().and_then(|()| apply.wait()).unwrap();
    std::fs::remove_file(project.path("gate")).unwrap();

    let elsewhere = Project::new(&project.read("main.tf"));
    elsewhere.write("terraform.tfstate", &at_the_kill);
    elsewhere.run("plan").success().says(&["The create of terraform_data.gate was interrupted"]);

    project.run("state list").success().says(&["terraform_data.first", "terraform_data.gate"]);
    let id = project.run("state show -json terraform_data.first").json()["values"]["id"].clone();
    project.apply("").says(&["1 added, 0 changed, 1 destroyed"]);
    assert_eq!(stored(&project)["resources"][0]["instances"][0]["attributes"]["id"], id);
    project.assert_no_changes("");
}

#[test]
fn a_new_provider_takes_the_registry_of_the_others() {
    let both = format!("{ONE}resource \"random_pet\" \"b\" {{}}");
    let by_state = left_by_terraform();
    by_state.write("main.tf", &both);
    by_state.run("init").success();
    let by_lock_file = Project::new(&both);
    by_lock_file.write(
        ".terraform.lock.hcl",
        "provider \"registry.terraform.io/hashicorp/null\" { version = \"3.3.0\" }",
    );
    for project in [by_state, by_lock_file] {
        project.apply("");
        let hosts =
            ["registry.terraform.io/hashicorp/null", "registry.terraform.io/hashicorp/random"];
        project.run("state pull").says(&hosts).never_says("opentofu");
    }
}
