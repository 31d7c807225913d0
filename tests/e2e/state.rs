//! The state's file, and the way from Terraform and back.

use serde_json::{Value as Json, json};

use crate::project::Project;

const ONE: &str = "resource \"terraform_data\" \"a\" { input = 1 }";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/state");

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/{name}")).unwrap()
}

#[test]
fn each_format_opens_whole() {
    opens_whole(&Project::empty(), "format-1.db", "format-1.json");
    opens_whole(&Project::empty(), "format-2.db", "format-2.json");
    let with_key = Project::empty().env("ESKER_STATE_KEY", "sesame");
    opens_whole(&with_key, "format-2-encrypted.db", "format-2.json");
    opens_whole(&Project::empty(), "format-3.db", "format-2.json");
    opens_whole(&with_key, "format-3-encrypted.db", "format-2.json");
    opens_whole(&Project::empty(), "format-4.db", "format-2.json");
}

#[test]
fn the_shared_dependencies_of_format_4_open_whole() {
    let project = Project::empty().env("TF_WORKSPACE", "sets");
    project.write("esker.db", fixture("format-4.db"));
    project.write("main.hcl", fixture("format-4-sets.hcl"));
    let state = project.state_json();
    let count = |at: usize| {
        state["resources"][at]["instances"][0]["dependencies"].as_array().unwrap().len()
    };
    assert_eq!([count(0), count(1)], [18, 17]);
    project.assert_no_changes("");
}

fn opens_whole(project: &Project, database: &str, pulled: &str) {
    let pulled: Json = serde_json::from_slice(&fixture(pulled)).unwrap();
    project.write("esker.db", fixture(database));
    project.write("main.hcl", fixture("format-1.hcl"));
    assert_eq!(without_marks(project.state_json()), pulled);
    project.run("state log").success().says(&["interrupted", "succeeded"]);
    project.run("state diff 1").success().says(&["+ terraform_data.half"]).never_says("hunter");
    project.run("show").success().never_says("hunter2");
    let plan = project.run("plan").success();
    plan.says(&[
        "terraform_data.half is tainted",
        "create of terraform_data.half was interrupted",
        "1 to add, 0 to change, 1 to destroy",
    ]);
    project.run("untaint terraform_data.half").success();
    project.run("state check").success();
    assert_eq!(without_marks(project.run("state pull -at 2").json()), pulled);
}

/// Releases before format 3 left Esker's own fields out of a pull.
fn without_marks(mut file: Json) -> Json {
    fn strip(json: &mut Json) {
        match json {
            Json::Object(fields) => {
                fields.retain(|name, _| !name.starts_with("esker_"));
                fields.values_mut().for_each(strip);
            }
            Json::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    strip(&mut file);
    file
}

#[test]
fn a_pull_and_a_push_keep_hidden_secrets_and_prevent_destroy() {
    let [first, second] = [(); 2].map(|()| {
        let project = Project::new(
            r#"variable "n" { default = 1 }
variable "password" { sensitive = true }
resource "terraform_data" "a" { input = var.password }
resource "terraform_data" "b" { input = "x-${terraform_data.a.output}" }
output "copy" { value = terraform_data.a.output }
module "m" {
  source = "./m"
  count  = var.n
}"#,
        );
        let guarded = r#"variable "keep" { default = true }
resource "terraform_data" "db" {
  lifecycle { prevent_destroy = var.keep }
}"#;
        project.write("m/main.tf", guarded);
        project.env("TF_VAR_password", "hunter2hunter2")
    });
    first.apply("");
    second.run_with_stdin("state push -", &first.run("state pull").stdout).success();
    assert_eq!(second.state_json(), first.state_json());
    for command in ["show", "output", "state show terraform_data.b", "state diff 0"] {
        second.run(command).success().never_says("hunter2");
    }
    second.run("plan -var n=0").error(&["prevent_destroy"]);
}

#[test]
fn a_pull_and_a_push_keep_unfinished_work() {
    let (first, second) = (Project::new(ONE), Project::new(ONE));
    first.write("esker.db", fixture("format-2.db"));
    let mut file = first.state_json();
    file["resources"][0]["instances"][0]["esker_incomplete"] = true.into();
    second.run_with_stdin("state push -", &file.to_string()).success();
    let status =
        ["Interrupted: create of terraform_data.half", "Incomplete: random_string.counted[0]"];
    second.run("state status").says(&status);
    assert_eq!(second.state_json(), file);

    file["esker_interrupted"][0]["operation"] = "paint".into();
    second.run_with_stdin("state push -", &file.to_string()).error(&["`esker_interrupted`"]);
}

#[test]
fn a_pushed_file_comes_back_whole() {
    let file = json!({
        "version": 4, "terraform_version": "1.11.0", "serial": 7, "lineage": "elsewhere",
        "check_results": [{"object_kind": "var"}],
        "outputs": {"o": {"value": ["a"], "type": ["set", "string"], "sensitive": true, "deprecated": "old"}},
        "resources": [{
            "module": "module.net[\"a\"]", "mode": "managed", "type": "acme_server", "name": "web", "novelty": 1,
            "provider": "module.net.provider[\"example.com/acme/acme\"].east",
            "instances": [
                {
                    "index_key": 0, "status": "tainted", "schema_version": 3, "private": "AAE=",
                    "attributes": {"id": "a  b", "key": "hunter2"}, "identity": {"id": "x"},
                    "sensitive_attributes": [[{"type": "get_attr", "value": "key"}]],
                    "dependencies": ["acme_net.main"], "create_before_destroy": true,
                },
                {"index_key": 0, "deposed": "00ff00ff", "schema_version": 3, "attributes": {"id": "old"}},
            ],
        }],
    });
    let project = Project::new("");
    project.run_with_stdin("state push -", &format!("\u{feff}{file:#}")).success();
    assert_eq!(project.state_json(), file);
    project.run("show").success().says(&["(tainted)", "a b"]).never_says("hunter2");
    project.run("plan").error(&["acme", "was removed"]);
}

#[test]
fn every_digit_survives_a_push() {
    let project =
        Project::new("resource \"terraform_data\" \"a\" { input = 18446744073709551617.1 }");
    project.apply("");
    let other = Project::new(&project.read("main.tf"));
    other.run_with_stdin("state push -", &project.run("state pull").stdout).success();
    other.run("show -json").says(&["18446744073709551617.1"]);
    other.assert_no_changes("");
}

#[test]
fn a_push_that_would_lose_work_needs_force() {
    let project = Project::new(ONE);
    project.apply("");
    let old = project.state_json();
    let push = |state: &Json, flags: &str| {
        project.run_with_stdin(&format!("state push {flags} -"), &state.to_string())
    };
    let edited = |field: &str, value: Json| {
        let mut state = old.clone();
        state[field] = value;
        state
    };
    push(&edited("resources", json!([])), "").error(&["serial 1, but their contents differ"]);
    push(&edited("lineage", json!("other")), "").error(&["lineage"]);
    push(&edited("version", json!(3)), "-force").error(&["version 3"]);
    push(&old, "").success();
    push(&old, "").error(&["The file's serial is 1"]);
    push(&edited("resources", json!([])), "-force").success();
    assert_eq!(project.run("state list").stdout, "");
}

#[test]
fn a_pull_has_indirect_dependencies() {
    let project = Project::new(
        r#"resource "terraform_data" "a" {}
resource "terraform_data" "b" { input = terraform_data.a.id }
resource "terraform_data" "c" { input = terraform_data.b.id }"#,
    );
    project.apply("");
    assert_eq!(
        project.state_json()["resources"][2]["instances"][0]["dependencies"],
        json!(["terraform_data.a", "terraform_data.b"])
    );
}

#[test]
fn only_a_run_that_changes_something_takes_a_serial() {
    let project = Project::new(ONE);
    project.apply("");
    project.apply("");
    assert_eq!(project.state_json()["serial"], 1);
    project.write("main.tf", ONE.replace('1', "2"));
    project.apply("");
    assert_eq!(project.state_json()["serial"], 2);
    assert!(!project.path("esker.db-wal").exists());
}

#[test]
fn a_file_that_cannot_be_trusted_is_left_untouched() {
    let whole = fixture("format-1.db");
    let mut newer = whole.clone();
    // The last byte of SQLite's `user_version`.
    newer[63] = 99;
    for (bytes, cause) in [
        (&b""[..], "damaged"),
        (b"not a database, but long enough to be read", "damaged"),
        (&whole[..5000], "damaged"),
        (&newer, "later release"),
    ] {
        let project = Project::new(ONE);
        project.write("esker.db", bytes);
        project.run("apply -auto-approve").error(&[cause]);
        assert_eq!(std::fs::read(project.path("esker.db")).unwrap(), bytes);
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_state_and_plans() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new(ONE);
    project.write("saved.plan", "");
    project.plan_json("");
    project.apply("");
    for name in ["esker.db", "saved.plan"] {
        assert_eq!(project.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn git_draws_a_warning_on_creation_and_while_it_tracks() {
    let project = Project::new(ONE);
    project.git("init --quiet");
    project.apply("").says(&["git does not ignore esker.db", ".gitignore: esker.db esker.db-*"]);
    project.apply("").never_says("git");
    project.git("add esker.db");
    project.run("plan").says(&["git tracks esker.db", "git rm --cached esker.db"]);
    assert_eq!(project.run("output -json").says(&["git tracks"]).json(), json!({}));

    let ignoring = Project::new(ONE);
    ignoring.git("init --quiet");
    ignoring.write(".gitignore", "esker.db\nesker.db-*\n");
    ignoring.apply("").never_says("git");
}

#[test]
fn eskers_folder_keeps_itself_out_of_git() {
    let project = Project::new(ONE);
    project.git("init --quiet");
    project.write(".gitignore", "esker.db\nesker.db-*\n");
    let untracked = || project.git("ls-files --others --exclude-standard");
    project.run("workspace new prod").success();
    assert_eq!(untracked(), ".gitignore\nmain.tf");
    // As the last release left it.
    std::fs::remove_file(project.path(".esker/.gitignore")).unwrap();
    project.run("plan").success();
    assert_eq!(untracked(), ".gitignore\nmain.tf");
}

#[cfg(unix)]
#[test]
fn state_can_be_read_in_a_folder_that_cannot_be_written() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    const NOBODY: u32 = 65534;
    let project = Project::new("resource \"terraform_data\" \"a\" {}\noutput \"o\" { value = 1 }");
    project.apply("");
    // Root may write anywhere, so another user runs a copy of the program that it can reach.
    let is_root = project.path("esker.db").metadata().unwrap().uid() == 0;
    let (built, copy) = (env!("CARGO_BIN_EXE_esker"), project.path("esker"));
    std::fs::hard_link(built, &copy).or_else(|_| std::fs::copy(built, &copy).map(drop)).unwrap();
    let project = project.through(copy);
    let set_mode = |name, mode| {
        std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(mode)).unwrap()
    };
    set_mode("esker.db", 0o444);
    set_mode("main.tf", 0o444);
    set_mode("", 0o555);
    let runs =
        ["output", "state list", "plan -detailed-exitcode", "taint terraform_data.a"].map(|line| {
            let mut command = project.command(line);
            project.finish(if is_root { command.uid(NOBODY) } else { &mut command }).status
        });
    set_mode("", 0o700);
    assert_eq!(runs, [0, 0, 0, 1]);
}
