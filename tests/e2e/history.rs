//! Looking back at earlier states, going back to one, and erasing them.

use serde_json::{Value as Json, json};

use crate::project::Project;

pub const SITE: &str = r#"
variable "size" {
  type    = number
  default = 1
}
variable "password" {
  default   = "hunter1"
  sensitive = true
}
resource "terraform_data" "db" { input = { size = var.size, zone = "north", password = var.password } }
resource "terraform_data" "web" {
  count = var.size
  input = terraform_data.db.id
}
output "size" { value = var.size }
output "password" {
  value     = var.password
  sensitive = true
}"#;

/// Serial 2 grows it, and serial 3 changes the password.
pub fn three_runs() -> Project {
    let project = Project::new(SITE).env("USER", "ada");
    project.apply("");
    project.apply("-var size=2");
    project.apply("-var size=2 -var=password=hunter2");
    project
}

fn column(rows: &Json, name: &str) -> Json {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn the_log_says_who_ran_what_but_gives_no_value() {
    let project = three_runs();
    project.git("init --quiet");
    project.git("commit -qm1 --allow-empty");
    let project = project
        .env("GITHUB_ACTOR", "grace")
        .env("GITHUB_SERVER_URL", "https://git.example")
        .env("GITHUB_REPOSITORY", "acme/site")
        .env("GITHUB_RUN_ID", "42")
        .env("TF_CLI_ARGS_import", "-var password=hunter3");
    project.write("more.tf", "resource \"random_password\" \"p\" { length = 7 }");
    project.run("import random_password.p hunter4").success();

    let log = project.run("state log -json").success().never_says("hunter").json();
    assert_eq!(column(&log, "serial"), json!([4, 3, 2, 1]));
    assert_eq!(column(&log, "user"), json!(["grace", "ada", "ada", "ada"]));
    assert_eq!(log[0]["command"], "import -var=password=... random_password.p ...");
    assert_eq!(log[0]["ci_job"], "https://git.example/acme/site/actions/runs/42");
    assert_eq!(log[0]["git_commit"].as_str().unwrap().len(), 40);
    project.run("state log").says(&["ada - succeeded +1 ~1 -0 apply -auto-approve -var=size=..."]);

    let serials =
        |filter: &str| column(&project.run(&format!("state log -json {filter}")).json(), "serial");
    assert_eq!(serials("terraform_data.web[1]"), json!([2]));
    assert_eq!(serials("'*.d?'"), json!([3, 2, 1]));
    assert_eq!(serials("output.password"), json!([3, 1]));
    assert_eq!(serials("-limit=1"), json!([4]));
    project.run("state log terraform_data.dv").error(&["did you mean `terraform_data.db`?"]);
}

#[test]
fn an_earlier_state_is_read_by_serial_or_time() {
    let project = Project::new(SITE);
    project.apply("");
    let first = project.state_json();
    project.apply("-var size=2");
    assert_eq!(project.run("state pull -at 1").json(), first);
    assert_eq!(
        project.run("state list -at=1 -json '*.web'").json(),
        json!(["terraform_data.web[0]"])
    );
    project.run("state show -at 1 terraform_data.db").says(&["size = 1"]).never_says("hunter");
    project.run("state show -at 1 terraform_data.web[1]").error(&["nothing at"]);
    project.run("state sql -at 1 -csv 'select max(serial) as m from runs'").says(&["m 1"]);
    let time = project.run("state log -json").json()[0]["time"].to_string();
    for time in [&*time, "2999-01-01", "'2999-01-01 12:00'"] {
        assert_eq!(project.run(&format!("state pull -at {time}")).json()["serial"], 2);
    }
    project.run("state list -at 2001-01-01T00:00:00+02:00").error(&["does not go back"]);
    project.run("state list -at 3").error(&["No run has the serial 3"]);
    project.run("state list -at yesterday").error(&["write a serial, or a time"]);
}

#[test]
fn a_diff_names_each_attribute() {
    let project = three_runs();
    project.run("taint terraform_data.web[0]").success();
    insta::assert_snapshot!(project.run("state diff 1"), @r#"
    status: 0
    ----- stdout -----
    ~ terraform_data.db
        input.password = (sensitive value) -> (sensitive value)
        input.size = 1 -> 2
        output.password = (sensitive value) -> (sensitive value)
        output.size = 1 -> 2

    ~ terraform_data.web[0]
        (status) = "ready" -> "tainted"

    + terraform_data.web[1]
        id = "[UUID]"
        input = "[UUID]"
        output = "[UUID]"

    ~ output.password
        value = (sensitive value) -> (sensitive value)

    ~ output.size
        value = 1 -> 2

    From serial 1 to 4: 1 added, 4 changed, 0 removed.
    ----- stderr -----
    "#);
    project
        .run("state diff 2 3 -show-sensitive")
        .says(&["input.password = \"hunter1\" -> \"hunter2\""]);
    let diff = project.run("state diff 3 0 -json").success().never_says("hunter").json();
    assert_eq!(column(&diff["changes"], "action"), json!(vec!["delete"; 5]));
    project.run("state diff 2 2").says(&["0 added, 0 changed, 0 removed"]);
}

#[test]
fn what_is_secret_on_one_side_of_a_diff_is_hidden_on_both() {
    let resource = |input: &str| format!("resource \"terraform_data\" \"a\" {{ input = {input} }}");
    let project = Project::new(&resource(r#"{ a = "hunter1", b = [sensitive("hunter2"), "x"] }"#));
    project.apply("");
    project.write("main.tf", resource(r#"{ a = sensitive("hunter3"), b = ["y", "hunter2"] }"#));
    project.apply("");
    project.run("state diff 1 2").says(&["input.a", "input.b"]).never_says("hunter");
    project.run("state diff 2 1 -json").success().never_says("hunter");
}

#[test]
fn blame_gives_the_run_that_last_changed_each_attribute() {
    let project = three_runs();
    let blame = || project.run("state blame -json terraform_data.db").never_says("hunter").json();
    assert_eq!(
        column(&blame(), "path").as_array().unwrap()[..4],
        ["id", "input.password", "input.size", "input.zone"]
    );
    assert_eq!(column(&blame(), "serial"), json!([1, 3, 2, 1, 3, 2, 1]));
    project
        .run("state blame terraform_data.db")
        .says(&["ada - input.size = 2"])
        .never_says("hunter");
    project.run("state prune -before=2").success();
    project.run("state blame terraform_data.db").says(&["<=2 (unknown) - - input.zone"]);
    assert_eq!(blame()[1]["run"]["user"], "ada");
    project.run("state blame terraform_data.web").error(&["name one instance"]);
}

#[test]
fn a_mistaken_rm_or_push_is_undone() {
    let project = three_runs();
    let mut before = project.state_json();
    project.run("state rm terraform_data.web").success();
    project
        .run("state restore -dry-run 3")
        .success()
        .says(&["Added back to the state: terraform_data.web[0]"]);
    project.run("state restore 3").error(&["Nothing was changed"]);
    project.run_with_stdin("state restore 3", "no\n").error(&["Nothing was changed"]);
    project.run_with_stdin("state restore 3", "yes\n").success().says(&["state restore 4"]);

    let other = Project::new(SITE);
    other.apply("-var size=3");
    let mut pushed = other.state_json();
    (pushed["serial"], pushed["novelty"]) = (json!(40), json!(1));
    project.run_with_stdin("state push -force -", &pushed.to_string()).success();
    project.run("state restore -auto-approve 5").success().says(&[
        "would forget 4 object(s)",
        "may still exist: terraform_data.web[2] terraform_data.db (it has another id now)",
    ]);
    before["serial"] = json!(41);
    assert_eq!(project.state_json(), before);
    assert_eq!(project.run("state pull -at 40").json(), pushed);
    project.assert_no_changes("-var size=2 -var password=hunter2");
    project.run("state restore 3").success().says(&["already as it was"]);
}

#[test]
fn a_deleted_workspace_can_be_restored() {
    let project = Project::new(SITE);
    project.run("workspace new prod").success();
    project.apply("");
    project.run("workspace select default").success();
    project.run("workspace delete -force prod").success();
    let project = project.env("TF_WORKSPACE", "prod");
    project.run("state restore -auto-approve 2").success();
    project.assert_no_changes("");
}

#[test]
fn pruning_erases_old_values_from_the_file() {
    let project = three_runs();
    project.run("state prune").error(&["-keep"]);
    project.run("state prune -before=9").error(&["No run has the serial 9"]);
    project
        .run("state prune -keep=1 -dry-run")
        .says(&["Would erase 2 run(s) and 4 old version(s)"]);
    assert_eq!(project.files_holding("hunter1"), ["esker.db", "main.tf"]);
    project.run("state prune -keep=1").success();
    assert_eq!(project.files_holding("hunter1"), ["main.tf"]);
    project.run("state pull -at 2").error(&["has been pruned"]);
    project.run("state log").says(&["succeeded (unknown)"]);
    project.run("state check").success();
    project.assert_no_changes("-var size=2 -var password=hunter2");
}

#[test]
fn a_backup_takes_the_place_of_a_damaged_file() {
    let project = three_runs();
    let log = project.run("state log").stdout;
    project.run("state backup esker.db").error(&["already exists"]);
    project.run("state backup absent/copy.db").error(&["Cannot save a copy"]);
    project.run("state backup copy.db").success();

    let mut bytes = std::fs::read(project.path("esker.db")).unwrap();
    let at = bytes.windows(7).position(|it| it == b"hunter1").unwrap();
    bytes[at] = b'p';
    for (bytes, fault) in [(&bytes[..], "checksum"), (&bytes[..20_000], "malformed")] {
        project.write("esker.db", bytes);
        project.run("state check").error(&["damaged", fault]).never_says("unter");
        assert_eq!(project.run("state check -json").exits(1).json()["sound"], false);
        assert!(std::fs::read(project.path("esker.db")).unwrap() == bytes);
    }
    std::fs::rename(project.path("copy.db"), project.path("esker.db")).unwrap();
    assert_eq!(
        project.run("state check -json").success().json(),
        json!({"sound": true, "faults": []})
    );
    assert_eq!(project.run("state log").stdout, log);
}

#[test]
fn the_log_tells_what_an_apply_did_from_what_it_only_read() {
    let node =
        |name: &str, more: &str| format!("resource \"terraform_data\" \"{name}\" {{ {more} }}\n");
    let file = "resource \"local_file\" \"read\" {\nfilename = \"read.txt\"\ncontent = \"\"\n}\n";
    let first = [
        node("updated", "input = 1"),
        node("replaced", "triggers_replace = 1"),
        node("old", ""),
        node("gone", ""),
        node("linked", ""),
    ]
    .concat()
        + file;
    let moved = "moved {\nfrom = terraform_data.old\nto = terraform_data.new\n}\n";
    let second = [
        node("updated", "input = 2"),
        node("replaced", "triggers_replace = 2"),
        node("new", ""),
        node("made", ""),
        node("linked", ""),
    ]
    .concat()
        + moved;
    for backend in ["", "terraform {\nbackend \"local\" {}\n}\n"] {
        let project = Project::new(&(first.clone() + backend));
        project.run("init").success();
        project.apply("");
        std::fs::remove_file(project.path("read.txt")).unwrap();
        project.write("main.tf", second.clone() + backend);
        let digest = project.run("review -format=json").json()["digest"].clone();
        project.apply(&format!("-expect={}", digest.as_str().unwrap()));
        project.run("state rm terraform_data.linked").success();
        project.run("state log").says(&[
            "+0 ~0 -1 state rm",
            "+1 ~1 -1, 1 replaced, 1 moved, 1 refreshed apply",
            "+6 ~0 -0",
        ]);
        assert_eq!(project.run("state log -json").json()[1]["digest"], digest);
        let query = "select action, effect from changes join runs using (serial) where digest is not null and address like '%replaced'";
        assert_eq!(
            project.run(&format!("state sql -csv \"{query}\"")).stdout.lines().nth(1),
            Some("update,replace")
        );
        project.run("state pull").never_says("esker_work");
    }
}
