//! What programs read: the events of `-json`, the log, completions and man pages.

use serde_json::{Value as Json, json};

use crate::project::{Project, Run};

const CONFIGURATION: &str = r#"
variable "secret" { sensitive = true }
resource "terraform_data" "a" {
  for_each         = toset(["k"])
  input            = var.secret
  triggers_replace = var.secret
  provisioner "local-exec" { command = "echo hello" }
}
output "hidden" {
  value     = var.secret
  sensitive = true
}
output "copy" { value = terraform_data.a["k"].output }
"#;

fn events(run: &Run) -> Vec<Json> {
    assert_eq!(run.stderr, "");
    run.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

fn kinds(events: &[Json]) -> String {
    events.iter().map(|it| it["type"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_plan_and_its_apply_stream_events_without_secrets() {
    let project = Project::new(CONFIGURATION);
    project.apply("-var secret=first");
    let plan = project.run("plan -json -out=p -detailed-exitcode -var secret=hunter2").exits(2);
    let plan = events(&plan.never_says("hunter2"));
    assert_eq!(
        kinds(&plan),
        "version refresh_start refresh_complete planned_change change_summary outputs"
    );
    let resource = json!({
        "addr": "terraform_data.a[\"k\"]", "module": "", "resource": "terraform_data.a[\"k\"]",
        "implied_provider": "terraform", "resource_type": "terraform_data", "resource_name": "a",
        "resource_key": "k",
    });
    assert_eq!(
        plan[3]["change"],
        json!({"resource": resource, "action": "replace", "reason": "cannot_update"})
    );
    assert_eq!(plan[4]["@message"], "Plan: 1 to add, 0 to change, 1 to destroy.");

    let apply = events(&project.run("apply -json p").success().never_says("hunter2"));
    assert_eq!(
        kinds(&apply),
        "version planned_change apply_start apply_complete apply_start provision_start provision_progress \
         provision_progress provision_complete apply_complete change_summary outputs"
    );
    assert_eq!(apply[7]["hook"]["output"], "hello");
    assert_eq!(apply[11]["outputs"]["hidden"], json!({"sensitive": true, "type": "string"}));

    let destroy = events(&project.run("destroy -json -auto-approve -var secret=x").success());
    assert_eq!(destroy.last().unwrap()["changes"]["operation"], "destroy");
}

#[test]
fn a_stream_has_its_errors_and_never_asks() {
    let project = Project::new(CONFIGURATION);
    for (line, summary) in [("plan -json", "has no value"), ("apply -json", "cannot ask")] {
        let events = events(&project.run_with_stdin(line, "yes\nyes\n").exits(1));
        assert_eq!(kinds(&events), "version diagnostic");
        assert!(events[1]["diagnostic"]["summary"].as_str().unwrap().contains(summary));
    }
    project.write("main.tf", CONFIGURATION.replace("echo hello", "exit 3"));
    let failed = events(&project.run("apply -json -auto-approve -var secret=x").exits(1));
    assert!(kinds(&failed).ends_with("provision_errored apply_errored diagnostic"));
}

#[test]
fn the_log_has_levels_a_file_and_no_secrets() {
    let project = Project::new(CONFIGURATION);
    let run = |level: &str, path: &str| {
        let mut command = project.command("apply -auto-approve -var secret=hunter2");
        project.finish(command.env("TF_LOG", level).env("TF_LOG_PATH", path)).never_says("hunter2")
    };
    run("trace", "")
        .success()
        .says(&["[DEBUG] terraform_data.a[\"k\"]: calling the provider to create"]);
    run("INFO", "").says(&["[INFO] planning from serial 1"]).never_says("[DEBUG]");
    assert_eq!(run("off", "").stderr, "");
    assert_eq!(run("json", "log").stderr, "");
    assert!(project.read("log").lines().all(|line| serde_json::from_str::<Json>(line).is_ok()));
    run("info", "absent/log").error(&["TF_LOG_PATH"]);
}

#[test]
fn in_automation_a_plan_has_the_heading_that_tools_cut_at() {
    let project = Project::new(CONFIGURATION).env("TF_IN_AUTOMATION", "1");
    project.run("plan -var secret=x").says(&["OpenTofu will perform the following actions:"]);
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let project = Project::empty();
    for shell in ["bash", "fish", "powershell", "zsh"] {
        project.run(&format!("completions {shell}")).success().says(&["auto-approve"]);
    }
    project.run("man pages").success();
    assert!(project.read("pages/esker-state-mv.1").contains("esker state mv"));
}
