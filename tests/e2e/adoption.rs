//! Folders that Terraform has worked in. `.ci/round-trip` does the same with the real programs.

use serde_json::{Value as Json, json};

use crate::project::Project;

const ONE: &str = "resource \"null_resource\" \"a\" {}\n";
const PROD: &str = "terraform.tfstate.d/prod/terraform.tfstate";

/// What Terraform would leave after it applied `ONE`.
fn file(lineage: &str, serial: u64) -> Json {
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

fn left_by_terraform() -> Project {
    let project = Project::new(ONE);
    project.write("terraform.tfstate", file("main", 7).to_string());
    project.write(PROD, file("prod", 3).to_string());
    project
}

#[test]
fn nothing_changes_before_init_has_adopted_the_state() {
    let project = Project::new(ONE);
    project.plan_json("");
    project.write("terraform.tfstate", file("main", 7).to_string());
    project.write("other.json", file("other", 9).to_string());
    project.run("init -backend=false").success();
    for command in [
        "plan",
        "apply -auto-approve",
        "apply saved.plan",
        "destroy -auto-approve",
        "refresh",
        "import null_resource.a x",
        "taint -allow-missing null_resource.a",
        "state mv null_resource.a null_resource.b",
        "state rm null_resource.a",
        "state push other.json",
    ] {
        project.run(command).error(&["terraform.tfstate", "esker init"]);
    }
    for command in ["show", "output", "state list", "state pull"] {
        project.run(command).says(&["Warning: Terraform's state is in", "esker init"]);
    }
    assert!(!project.path("esker.db").exists());
    project.run("state push terraform.tfstate").success();
    project.run("plan -detailed-exitcode").success().never_says("Warning");
}

#[test]
fn init_adopts_each_workspace_once_and_leaves_the_files() {
    let project = left_by_terraform();
    std::fs::create_dir(project.path("terraform.tfstate.d/fresh")).unwrap();
    project.write(".terraform/environment", "prod");
    project.run("init").success().says(&["adopted 1 object(s) from terraform.tfstate into", PROD]);
    assert_eq!(project.run("workspace list").stdout, "  default\n  fresh\n* prod\n\n");
    assert_eq!(project.state_json(), file("prod", 3));
    project.assert_no_changes("");

    project.run("destroy -auto-approve").success();
    project.run("workspace select default").success();
    project.run("workspace delete prod").success();
    project.run("workspace delete fresh").success();
    assert_eq!(project.state_json(), file("main", 7));
    project.run("destroy -auto-approve").success();
    project.run("init").success().never_says("adopted").never_says("Warning");
    project.run("plan").success().says(&["1 to add"]);
    assert_eq!(project.read("terraform.tfstate"), file("main", 7).to_string());
    assert_eq!(project.read(PROD), file("prod", 3).to_string());
}

#[test]
fn each_workspace_is_judged_by_itself() {
    let project = Project::new(ONE);
    project.write(PROD, file("prod", 3).to_string());
    project.apply("");
    for command in ["select prod", "select -or-create prod", "new prod"] {
        project.run(&format!("workspace {command}")).error(&[PROD, "esker init"]);
    }
    let project = project.env("TF_WORKSPACE", "prod");
    project.run("plan").error(&[PROD, "esker init"]);
    project.run("init").success();
    project.assert_no_changes("");
}

#[test]
fn adoption_keeps_everything() {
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
fn later_work_of_terraforms_stops_every_apply() {
    let project = left_by_terraform();
    project.run("init").success();
    for command in ["taint", "untaint", "taint", "untaint"] {
        project.run(&format!("{command} null_resource.a")).success();
    }
    project.run_with_stdin("state push -", &project.run("state pull").stdout).success();
    project.run("plan").success().never_says("Warning");
    project.plan_json("");

    // Esker's own serial is higher still.
    project.write("terraform.tfstate", file("main", 8).to_string());
    let warning =
        ["It has serial 8, and Esker adopted it at 7", "esker state push terraform.tfstate"];
    project.run("init").success().says(&warning);
    project.run("plan").success().says(&warning);
    let before = project.state_json();
    for command in [
        "apply -auto-approve",
        "apply saved.plan",
        "destroy -auto-approve",
        "refresh",
        "import null_resource.a x",
    ] {
        project.run(command).error(&warning).says(&["move the file away"]);
    }
    assert_eq!(project.state_json(), before);
    project.run("state push terraform.tfstate -force").success();
    project.run("plan").success().never_says("Warning");

    project.write("terraform.tfstate", project.run("state pull").stdout);
    project.run("plan").success().never_says("Warning");
    project.write("terraform.tfstate", file("other", 1).to_string());
    project.run("plan").success().says(&["another lineage"]);
    project.run("refresh").error(&["another lineage"]);
    project.write("terraform.tfstate", "{");
    project.run("refresh").error(&["not a JSON object"]);

    let project = project.env("TF_WORKSPACE", "prod");
    project.apply("");
    project.write(PROD, file("prod", 4).to_string());
    project.run("refresh").error(&[PROD]);
    std::fs::remove_file(project.path(PROD)).unwrap();
    project.apply("");
}

#[test]
fn work_of_terraforms_while_the_question_waits_stops_the_apply() {
    use std::io::{BufRead, BufReader, Write};
    let project = left_by_terraform();
    project.run("init").success();
    let mut destroy =
        project.command("destroy").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(destroy.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("1 to destroy")));
    project.write("terraform.tfstate", file("main", 8).to_string());
    destroy.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    project.collect(destroy.wait_with_output().unwrap()).error(&["changes that Esker's lacks"]);
}

#[test]
fn a_pulled_file_stops_nothing_until_terraform_changes_it() {
    let project = Project::new(ONE);
    project.apply("");
    let mut pulled = project.state_json();
    // What `terraform state push` makes of it.
    pulled["serial"] = 2.into();
    pulled["resources"][0]["instances"][0]["identity_schema_version"] = 0.into();
    project.write("terraform.tfstate", pulled.to_string());
    for _ in 0..3 {
        project.apply("-replace=null_resource.a").never_says("Warning");
    }
    pulled["resources"][0]["instances"][0]["attributes"]["id"] = "another".into();
    project.write("terraform.tfstate", pulled.to_string());
    project.run("apply -auto-approve").error(&["It has serial 2, and Esker's has 4"]);
}

#[test]
fn a_file_that_cannot_be_read_is_not_taken_for_none() {
    let encrypted = json!({"serial": 7, "lineage": "main", "encrypted_data": "AA=="}).to_string();
    let project = left_by_terraform();
    for (text, cause) in [("{", "not a JSON object"), (&encrypted, "encrypted")] {
        project.write("terraform.tfstate", text);
        project.run("init").error(&["terraform.tfstate", cause]);
        project.run("plan").error(&["terraform.tfstate", cause]);
    }
    project.run_with_stdin("state push -", &file("main", 7).to_string()).success();
    project.run("plan -detailed-exitcode").success().never_says("Warning");
}

#[test]
fn the_local_backend_says_where_to_look() {
    let settings = "path = \"a/main.json\"\nworkspace_dir = \"b\"";
    let written =
        Project::new(&format!("{ONE}terraform {{\nbackend \"local\" {{\n{settings}\n}}\n}}"));
    let recorded = Project::new(&format!("{ONE}terraform {{\nbackend \"local\" {{}}\n}}"));
    let backend = json!({"type": "local", "config": {"path": "a/main.json", "workspace_dir": "b"}});
    recorded.write(".terraform/terraform.tfstate", json!({"backend": backend}).to_string());
    for project in [written, recorded] {
        project.write("terraform.tfstate", file("stale", 1).to_string());
        project.write("a/main.json", file("main", 7).to_string());
        project.write("b/prod/terraform.tfstate", file("prod", 3).to_string());
        project.run("state rm null_resource.a").error(&["a/main.json", "esker init"]);
        project.run("init").success();
        assert_eq!(project.state_json(), file("main", 7));
        assert_eq!(project.env("TF_WORKSPACE", "prod").state_json(), file("prod", 3));
    }
}

#[test]
fn only_one_backend_counts() {
    let block = "terraform {\nbackend \"local\" { path = \"a.json\" }\n}\n";
    Project::new(&block.repeat(2)).run("init").error(&["only one `backend`"]);
    Project::new(&block.replace("path", "pth")).run("init").error(&["`pth`", "path"]);
    let project = Project::new("module \"m\" { source = \"./m\" }");
    project.write("m/main.tf", block);
    project.write("a.json", file("main", 7).to_string());
    project.run("init").success().says(&["no effect outside the root"]).never_says("adopted");
}

#[test]
fn state_in_another_backend_has_to_be_pushed() {
    let refused = |project: &Project, what: &str| {
        for command in ["init", "plan", "taint -allow-missing a.b", "workspace new prod"] {
            project.run(command).error(&[what, "terraform state pull"]).never_says("hunter2");
        }
    };
    refused(&Project::new("terraform {\ncloud {}\n}"), "`cloud` blocks");
    refused(&Project::new("terraform {\nbackend \"gcs\" {}\n}"), "the backend `gcs`");

    let project = Project::new(ONE);
    let record =
        json!({"version": 3, "backend": {"type": "s3", "config": {"secret_key": "hunter2"}}});
    project.write(".terraform/terraform.tfstate", record.to_string());
    refused(&project, "the backend `s3`");
    project.run_with_stdin("state push -", &file("main", 7).to_string()).success();
    project.run("init").success();
    project.assert_no_changes("");
    project.env("TF_WORKSPACE", "prod").run("plan").error(&["the backend `s3`"]);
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
