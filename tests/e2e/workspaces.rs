//! Several states for one configuration.

use crate::project::Project;

const NAMED: &str = r#"resource "terraform_data" "a" { input = terraform.workspace }
output "name" { value = terraform_data.a.output }"#;

/// `default` and `prod` are applied, and `prod` is selected.
fn two_workspaces() -> Project {
    let project = Project::new(NAMED);
    project.apply("");
    project
        .run("workspace new prod")
        .success()
        .says(&["Created and switched to workspace \"prod\"!"]);
    project.apply("").says(&["1 added, 0 changed"]);
    project
}

fn name(project: &Project) -> String {
    project.run("output -raw name").success().stdout
}

#[test]
fn each_workspace_has_a_state_of_its_own() {
    let project = two_workspaces();
    let prod = project.state_json();
    assert_eq!(name(&project), "prod");
    project.run("workspace select -or-create alpha").success().says(&["Created"]);
    assert_eq!(project.run("workspace list").stdout, "  default\n* alpha\n  prod\n\n");
    project.run("workspace select -or-create default").success().says(&["Switched"]);
    assert_eq!(name(&project), "default");
    assert_ne!(project.state_json()["lineage"], prod["lineage"]);
    project.run("destroy -auto-approve").success();
    project.run("workspace select prod").success();
    assert_eq!(project.state_json(), prod);
}

#[test]
fn bad_names_change_nothing() {
    let project = two_workspaces();
    project.run("workspace new prod").error(&["\"prod\" already exists"]);
    project.run("workspace new default").error(&["already exists"]);
    project.run("workspace select prd").error(&["\"prd\" doesn't exist", "prod"]);
    project.run("workspace delete other").error(&["doesn't exist"]);
    project.run("workspace new -state=absent other").error(&["absent"]);
    for name in ["a/b", "..", "'a b'", "''"] {
        project.run(&format!("workspace new {name}")).error(&["is not allowed"]);
    }
    assert_eq!(project.run("workspace list").stdout, "  default\n* prod\n\n");
    project.env("TF_WORKSPACE", "../x").run("plan").error(&["is not allowed", "TF_WORKSPACE"]);
}

#[test]
fn objects_are_forgotten_only_by_force() {
    let project = two_workspaces();
    project.plan_json("-destroy");
    project.run("workspace delete -force prod").error(&["active workspace"]);
    project.run("workspace delete -force default").error(&["cannot be deleted"]);
    project.run("workspace select default").success();
    project.run("workspace delete prod").error(&["not empty", "terraform_data.a"]);
    project.run("workspace delete -force prod").success().says(&["Deleted", "terraform_data.a"]);
    assert_eq!(project.run("workspace list").stdout, "* default\n\n");
    project.assert_no_changes("");

    project.run("workspace new prod").success();
    project.run("apply saved.plan").error(&["stale"]);
    project.apply("").says(&["1 added, 0 changed"]);
}

#[test]
fn a_workspace_can_begin_with_a_state_file() {
    let project = two_workspaces();
    project.write("prod.json", project.run("state pull").stdout);
    project.run("workspace new -state=prod.json copy").success();
    assert_eq!(project.run("workspace show").stdout, "copy\n");
    assert_eq!(project.run("state pull").stdout, project.read("prod.json"));
}

#[test]
fn a_saved_plan_is_refused_in_another_workspace() {
    let project = Project::new(NAMED);
    project.plan_json("");
    let project = project.env("TF_WORKSPACE", "prod");
    project.run("apply saved.plan").error(&["for the workspace `default`", "`prod` is selected"]);
    assert!(!project.path("esker.db").exists());
}

#[test]
fn the_environment_overrides_the_selection() {
    let project = two_workspaces().env("TF_WORKSPACE", "test");
    project.run("workspace select prod").error(&["TF_WORKSPACE"]);
    project.run("workspace new other").error(&["TF_WORKSPACE"]);
    project.apply("");
    assert_eq!(name(&project), "test");
    assert_eq!(project.run("workspace list").stdout, "  default\n  prod\n* test\n\n");
    assert_eq!(name(&project.env("TF_WORKSPACE", "")), "prod");
}

#[test]
fn the_data_folder_holds_only_the_selection() {
    let project = two_workspaces();
    std::fs::remove_dir_all(project.path(".esker")).unwrap();
    assert_eq!(name(&project), "default");
    let project = project.env("TF_DATA_DIR", "data/here");
    project.run("workspace select prod").success();
    assert_eq!(project.read("data/here/environment"), "prod");
    assert!(!project.path(".esker").exists());
    project.assert_no_changes("");
}

#[test]
fn terraforms_selection_is_never_passed_over_in_silence() {
    let project = Project::new(NAMED);
    project.write(".terraform/environment", "prod\r\n");
    project.apply("");
    assert_eq!(name(&project), "prod");
    project.run("workspace select default").success();
    project.run("plan").success().says(&["\"default\""]).never_says("Terraform has selected");
    project.write(".terraform/environment", "test");
    project.run("plan").says(&["Terraform has selected the workspace \"test\""]);
}

#[cfg(unix)]
#[test]
fn a_run_in_one_workspace_leaves_plans_in_another_fresh() {
    let project = Project::empty();
    let mut killed = crate::applier::start_blocked(&project);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    std::fs::remove_file(project.path("started")).unwrap();
    project.run("workspace new other").success();
    let running = crate::applier::start_blocked(&project);
    let project = project.env("TF_WORKSPACE", "default");
    project.run("plan").success().says(&["was interrupted"]).never_says("stale");
    project.run("apply -auto-approve").error(&["locked", "in the workspace other"]);
    project.write("go", "");
    project.collect(running.wait_with_output().unwrap()).success();
}

#[cfg(unix)]
#[test]
fn work_that_cannot_be_stored_goes_back_to_its_workspace() {
    let project = Project::new("resource \"terraform_data\" \"a\" { count = 400 }");
    project.run("workspace new prod").success();
    // Past this size a write fails, as on a full disk.
    let script = "trap '' XFSZ; ulimit -f 600; exec \"$0\" apply -auto-approve";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_esker")]).current_dir(project.path(""));
    let advice = "TF_WORKSPACE=prod esker state push errored-prod.tfstate";
    project.finish(shell.env_clear()).error(&[advice]);
    project.run("plan").error(&[advice]);
    project.run("state rm terraform_data.a").error(&[advice]);
    project.run("workspace select default").success();
    project.run("plan").success();
    let project = project.env("TF_WORKSPACE", "prod");
    project.run("state push errored-prod.tfstate").success();
    project.apply("").never_says("400 added");
}
