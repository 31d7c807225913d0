//! State and plans under a passphrase.

use crate::project::Project;

const KEY: &str = "ESKER_STATE_KEY";
/// Each holds a marker, which is in no file but the configuration.
const MARKED: &str = r#"
variable "token" { default = "marker-of-a-variable" }
provider "maas" {
  api_url = "http://127.0.0.1:9"
  api_key = "marker:of:a-provider"
}
resource "terraform_data" "a" { input = { plain = "marker-in-the-clear", token = var.token } }
resource "random_password" "p" { length = 40 }
output "o" { value = "marker-of-an-output" }"#;

fn assert_no_secrets(project: &Project, password: &str) {
    assert_eq!(project.files_holding("marker"), ["main.tf"]);
    for secret in [password, "sesame"] {
        assert_eq!(project.files_holding(secret), [""; 0]);
    }
}

fn password(project: &Project) -> String {
    let state = project.state_json();
    state["resources"][0]["instances"][0]["attributes"]["result"].as_str().unwrap().to_owned()
}

#[cfg(unix)]
#[test]
fn no_byte_that_an_encrypted_run_writes_holds_a_secret() {
    let project = Project::new(MARKED).env(KEY, "sesame");
    let temporary = project.path("").display().to_string();
    let project = project.env("TMPDIR", &temporary);
    project.run("plan -out=first.plan").success();
    project.run("apply first.plan").success();
    let mut state = project.state_json();
    state["novelty"] = "marker-of-a-foreign-field".into();
    project.run_with_stdin("state push -force -", &state.to_string()).success();
    project.run("plan -out=second.plan -var token=marker-on-the-line").success();
    project.run("show second.plan").says(&["marker-on-the-line"]);
    project.run("state backup copy.db").success();

    // A kill leaves the write-ahead log, with every page of the run.
    let killer = "provisioner \"local-exec\" { command = \"kill -9 $PPID\" }";
    let last = format!(
        "resource \"terraform_data\" \"z\" {{\ninput = terraform_data.a.output\n{killer}\n}}"
    );
    project.write("main.tf", format!("{MARKED}\n{last}"));
    project.run("apply -auto-approve -var token=marker-on-the-line").exits(-1);
    assert!(project.path("esker.db-wal").metadata().unwrap().len() > 0);
    assert_no_secrets(
        &project,
        state["resources"][0]["instances"][0]["attributes"]["result"].as_str().unwrap(),
    );
    project.run("state show terraform_data.z").says(&["marker-on-the-line"]);
}

#[cfg(unix)]
#[test]
fn work_that_cannot_be_stored_is_put_aside_encrypted() {
    let many = "resource \"terraform_data\" \"a\" {\ncount = 400\ninput = \"marker\"\n}";
    let project = Project::new(many).env(KEY, "sesame");
    let script = "trap '' XFSZ; ulimit -f 600; exec \"$0\" apply -auto-approve";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_esker")]).current_dir(project.path(""));
    project.finish(shell.env_clear().env(KEY, "sesame")).error(&["state push errored.tfstate"]);
    assert_eq!(project.files_holding("marker"), ["main.tf"]);
    project.run("plan").error(&["state push errored.tfstate"]);
    project.run("state rekey -decrypt").error(&["state push errored.tfstate"]);
    project.run("state push errored.tfstate").success();
    project.apply("").never_says("400 added");
}

#[test]
fn a_wrong_or_missing_key_is_never_an_empty_state() {
    let project = Project::new(MARKED);
    let with = |name: &str, value: &str, command: &str| {
        project.finish(project.command(command).env(name, value))
    };
    with(KEY, "sesame", "apply -auto-approve").success();
    with(KEY, "sesame", "plan -out=saved.plan").success();
    let bytes = std::fs::read(project.path("esker.db")).unwrap();
    for command in [
        "plan",
        "apply -auto-approve",
        "state list",
        "output",
        "state pull",
        "state log",
        "state check",
        "workspace new a",
        "show saved.plan",
        "apply saved.plan",
        "state rekey -decrypt",
    ] {
        project.run(command).error(&["is encrypted", "ESKER_STATE_KEY"]);
        with(KEY, "barley", command).error(&["a different key"]).never_says("barley");
    }
    with(KEY, "", "plan").error(&["ESKER_STATE_KEY is empty"]);
    with("ESKER_STATE_KEY_FILE", "barley", "plan").error(&["cannot be read"]).never_says("barley");
    assert!(std::fs::read(project.path("esker.db")).unwrap() == bytes);

    project.write("key", "\u{feff}sesame\r\n");
    with("ESKER_STATE_KEY_FILE", "key", "plan -detailed-exitcode").success();
    let plan = project.read("saved.plan");
    project.write("saved.plan", &plan[..plan.len() - 9]);
    with(KEY, "sesame", "apply saved.plan").error(&["damaged"]);
}

#[test]
fn rekey_turns_it_on_changes_it_and_turns_it_off() {
    let project = Project::new(MARKED);
    project.apply("");
    project.apply("-var token=marker-later");
    project.run("workspace new other").success();
    project.apply("");
    let (state, password) = (project.state_json(), password(&project));
    project.run("state rekey").error(&["No new encryption key"]);

    let project = project.env(KEY, "sesame");
    project.run("apply -auto-approve").error(&["not encrypted", "state rekey"]);
    project.run("state rekey").success();
    assert_no_secrets(&project, &password);
    project.run("state rekey").error(&["No new encryption key"]);
    project.finish(project.command("state rekey").env("ESKER_NEW_STATE_KEY", "barley")).success();
    project.run("plan").error(&["a different key"]);

    let project = project.env(KEY, "barley");
    assert_eq!(project.state_json(), state);
    project.run("state rekey -decrypt").success();
    let mut earlier = project.command("state show -at 1 terraform_data.a");
    project
        .finish(earlier.env_remove(KEY).env("TF_WORKSPACE", "default"))
        .says(&["marker-of-a-variable"]);
}

#[test]
fn rekey_names_the_copies_that_stay_in_the_clear() {
    let project = Project::new("resource \"terraform_data\" \"a\" { input = \"hunter2\" }");
    project.apply("");
    let pulled = project.run("state pull").stdout;
    let files = [
        "terraform.tfstate",
        "terraform.tfstate.backup",
        "terraform.tfstate.d/prod/terraform.tfstate.1.backup",
        "errored.tfstate",
        "back.json",
    ];
    files.iter().for_each(|name| project.write(name, &pulled));
    project.run("state backup esker.db-moved-1").success();
    project.plan_json("");
    let project = project.env(KEY, "sesame");
    let run = project.run("state rekey").success();
    let mut named: Vec<_> =
        run.stderr.lines().filter_map(|it| it.trim().strip_prefix("- ")).collect();
    named.sort_unstable();
    let mut holding = project.files_holding("hunter2");
    holding.retain(|name| name != "main.tf");
    holding.sort_unstable();
    assert_eq!((named.len(), &named), (7, &Vec::from_iter(holding.iter().map(String::as_str))));

    holding.iter().for_each(|name| std::fs::remove_file(project.path(name)).unwrap());
    project.run("state backup sealed.db").success();
    project.env("ESKER_NEW_STATE_KEY", "other").run("state rekey").success().never_says("Warning");
}
