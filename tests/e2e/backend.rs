//! The backend `pg` as far as it needs no server, and `terraform_remote_state` on files.

use serde_json::json;

use crate::project::Project;

const CLOSED: &str = "postgres://ada:hunter2@127.0.0.1:9/db";

fn with_backend(settings: &str) -> Project {
    Project::new(&format!("terraform {{\nbackend \"pg\" {{\n{settings}\n}}\n}}"))
        .env("PG_CONN_STR", CLOSED)
}

#[test]
fn nothing_is_taken_for_an_empty_state_before_init() {
    let project = with_backend("");
    project.run("validate").success();
    project.run("init -backend=false").success();
    project.run("init").error(&["cannot connect", "127.0.0.1:9/db"]).never_says("hunter2");
    for command in [
        "plan",
        "destroy -auto-approve",
        "output",
        "state pull",
        "state status",
        "workspace new a",
        "workspace select a",
        "force-unlock -force",
    ] {
        project.run(command).error(&["has not been initialized", "esker init"]);
    }
    assert!(!project.path("esker.db").exists());
}

#[test]
fn bad_settings_are_named_and_never_quoted() {
    for (settings, flags, cause) in [
        ("shema_name = 1", "", "did you mean `schema_name`?"),
        ("skip_table_creation = \"hunter2\"", "", "must be true or false"),
        ("schema_name = uuid()", "", "not known before a plan"),
        (&format!("schema_name = {:?}", "s".repeat(64)), "", "from 1 to 63 bytes"),
        ("", "-backend-config=con_str=hunter2", "did you mean `conn_str`?"),
        ("", "-backend-config=conn_str=hunter2", "neither a postgres:// URL"),
        ("", &format!("-backend-config={CLOSED}"), "takes NAME=VALUE, or a file"),
        ("", "-backend-config=absent.hcl", "absent.hcl"),
        ("", "-reconfigure -migrate-state", "cannot be used together"),
    ] {
        let init = with_backend(settings).run(&format!("init {flags}")).error(&[cause]);
        assert!(settings.contains("hunter2") || !init.stderr.contains("hunter2"), "{init}");
    }
    Project::new("").run("init -backend-config=a=b").success().says(&["has no effect"]);

    let project = with_backend("schema_name = \"a\"");
    let record = json!({"backend": {"type": "pg", "config": {"schema_name": "b"}}});
    project.write(".terraform/terraform.tfstate", record.to_string());
    project.run("init").error(&["`terraform init` was given a different `schema_name`"]);
}

const UPSTREAM: &str = r#"output "name" { value = "net-${terraform.workspace}" }
output "token" {
  value     = "hunter2"
  sensitive = true
}"#;

fn downstream(arguments: &str) -> Project {
    Project::new(&format!(
        r#"data "terraform_remote_state" "net" {{
          backend  = "local"
          defaults = {{ name = "unused", zone = "north" }}
          {arguments}
        }}
        resource "terraform_data" "a" {{ input = data.terraform_remote_state.net.outputs }}"#
    ))
}

fn reading(upstream: &Project, name: &str, more: &str) -> Project {
    downstream(&format!("config = {{ path = {:?}, {more} }}", upstream.path(name)))
}

#[test]
fn remote_state_reads_another_esker_state() {
    let upstream = Project::new(UPSTREAM);
    upstream.apply("");
    upstream.run("workspace new prod").success();
    upstream.apply("");
    for name in ["", "esker.db", "terraform.tfstate"] {
        let project = reading(&upstream, name, "");
        project
            .apply("")
            .says(&["name = \"net-default\"", "zone = \"north\""])
            .never_says("hunter2");
        project.assert_no_changes("");
        project.run("show").never_says("hunter2");
        project.run("show -show-sensitive").says(&["hunter2"]);
    }
    let in_workspace = |name: &str| {
        downstream(&format!(
            "workspace = \"{name}\"\nconfig = {{ path = {:?} }}",
            upstream.path("")
        ))
    };
    in_workspace("prod").run("plan").success().says(&["net-prod"]);
    reading(&upstream, "terraform.tfstate.d/prod/terraform.tfstate", "")
        .run("plan")
        .says(&["net-prod"]);
    in_workspace("test").run("plan").error(&["Unable to find remote state"]);
    reading(&upstream, "other.tfstate", "").run("plan").error(&["Unable to find remote state"]);
    reading(&upstream, "", "pth = 1").run("plan").error(&["no setting `pth`"]);
    reading(&upstream, "", "").env("ESKER_STATE_KEY", "own").run("plan").success();

    upstream.finish(upstream.command("state rekey").env("ESKER_STATE_KEY", "sesame")).success();
    upstream.write("key", "sesame");
    reading(&upstream, "", "").run("plan").error(&["is encrypted", "key_file"]);
    reading(&upstream, "", "").env("ESKER_STATE_KEY", "sesame").run("plan").success();
    reading(&upstream, "", &format!("key_file = {:?}", upstream.path("key"))).run("plan").success();
}

#[test]
fn remote_state_follows_a_file_to_the_esker_db_that_came_from_it() {
    let file = |serial: u64| {
        let outputs = json!({"name": {"value": format!("file-{serial}"), "type": "string"}});
        json!({"version": 4, "serial": serial, "lineage": "l", "outputs": outputs}).to_string()
    };
    let upstream = Project::new(UPSTREAM);
    upstream.write("terraform.tfstate", file(7));
    let project = reading(&upstream, "terraform.tfstate", "");
    project.run("plan").success().says(&["file-7"]);
    std::fs::remove_file(upstream.path("terraform.tfstate")).unwrap();
    upstream.run_with_stdin("state push -", &file(7)).success();
    upstream.write("terraform.tfstate", file(7));
    upstream.apply("");
    project.run("plan").success().says(&["net-default"]);
    upstream.write("terraform.tfstate", file(8));
    project.run("plan").success().says(&["file-8"]);
    upstream.write("terraform.tfstate", "{");
    project.run("plan").error(&["not a JSON object"]);
    let project = Project::new("data \"terraform_remote_state\" \"a\" { backend = \"oss\" }");
    project.run("validate").success();
    project.run("plan").error(&["does not support the backend `oss`"]);
}
