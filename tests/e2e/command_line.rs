//! Flags, exit codes, prompts and formats, as scripts rely on them.

use serde_json::json;

use crate::project::Project;

const ECHO: &str = r#"variable "text" { description = "What to say." }
resource "terraform_data" "a" { input = var.text }
output "text" { value = terraform_data.a.output }
"#;

#[test]
fn the_example_applies_with_no_init() {
    let (project, example) = (Project::empty(), include_str!("../../examples/hello/main.hcl"));
    Project::new(example).assert_same_plan_however_saved();
    project.write("hello/main.hcl", example);
    project
        .run("-chdir=hello apply -auto-approve")
        .success()
        .says(&["Apply complete! Resources: 2 added"]);
    assert!(project.read("hello/hello.txt").starts_with("Hello, world, from "));
    project.run("-chdir=hello plan -detailed-exitcode").success();
}

#[test]
fn the_version_is_that_of_the_language() {
    let project = Project::empty();
    for command in ["version", "-version", "--version", "-v"] {
        project.run(command).success().says(&["Esker v1.15.0 (release ", "OpenTofu v1.11.0"]);
    }
    assert_eq!(project.run("version -json").json()["terraform_version"], "1.15.0");
}

#[test]
fn the_calls_of_wrappers_work() {
    let project = Project::new(ECHO);
    for command in [
        "init -no-color -force-copy -input=false -backend=true -get=true -upgrade=false",
        "plan -no-color -input=false -lock-timeout=0s -lock=true -parallelism=10 -refresh=true -var text=a",
        "plan -input=false -refresh -out FILE --var=text=-b",
        "show --json FILE",
        "apply -input=false -var text=-b FILE",
        "output -no-color -json",
    ] {
        project.run(command).success();
    }
    assert_eq!(project.run("output -raw text").stdout, "-b");
    let lines = project.run("init -json").success().stdout;
    assert!(
        lines.lines().all(
            |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["@level"] == "info"
        )
    );
}

#[test]
fn a_bad_flag_is_status_one() {
    let project = Project::new(ECHO);
    project.run("plan -detailed-exitcod").error(&["Error: ", "-detailed-exitcode"]);
    project.run("plan -parallelism=0").error(&["-parallelism"]);
    project.run("").error(&["Usage"]);
    project.run("plan -help").success().says(&[" -out <FILE>"]).never_says("--out");
}

#[test]
fn what_esker_lacks_is_refused_by_name() {
    let project = Project::new(ECHO);
    project.run("plan -state=a.tfstate").error(&["does not support `-state`"]);
    project.run("stacks").error(&["does not support `stacks`"]);
}

#[test]
fn flags_come_from_the_environment_too() {
    let project = Project::new(ECHO).env("TF_CLI_ARGS_apply", "-auto-approve -var 'text=a b'");
    project.run("apply").success().says(&["text = \"a b\""]);
    project.run("apply -var text=c").success().says(&["text = \"c\""]);
}

#[test]
fn apply_asks_for_variables_and_for_approval() {
    let project = Project::new(ECHO);
    project
        .run_with_stdin("apply", "hi\ny\n")
        .error(&["Apply cancelled"])
        .says(&["var.text", "What to say."]);
    project.run_with_stdin("apply -input=false -var text=hi", "yes\n").error(&["-auto-approve"]);
    assert!(!project.path("esker.db").exists());
    project.run_with_stdin("apply", "hi\r\nyes\r\n").success().says(&["text = \"hi\""]);
}

#[test]
fn a_saved_plan_keeps_its_variables() {
    let project = Project::new(ECHO);
    project.plan_json("-var text=a");
    project.run("apply -var text=b saved.plan").error(&["`var.text` had a different value"]);
    project.run("apply -destroy saved.plan").error(&["not a destroy plan"]);
    project.run("show saved.plan").success().says(&["Plan: 1 to add, 0 to change, 0 to destroy."]);
}

#[test]
fn a_damaged_plan_is_refused() {
    let project = Project::new(ECHO);
    project.plan_json("-var text=a");
    let mut bytes = std::fs::read(project.path("saved.plan")).unwrap();
    bytes[100] ^= 1;
    for (bytes, cause) in
        [(&bytes[..], "damaged"), (&bytes[..50], "damaged"), (b"PK\x03\x04", "not a plan")]
    {
        project.write("bad.plan", bytes);
        project.run("apply bad.plan").error(&["bad.plan", cause]);
    }
}

#[test]
fn a_plan_is_not_saved_over_the_state_or_the_configuration() {
    let project = Project::new(ECHO);
    for name in ["main.tf", "esker.db"] {
        project.run(&format!("plan -var text=a -out={name}")).error(&["would overwrite"]);
    }
    assert_eq!(project.read("main.tf"), ECHO);
}

#[test]
fn validate_gives_terraforms_json() {
    let verdict = Project::new("locals { é = local.b }\n").run("validate -json").exits(1).json();
    assert_eq!((&verdict["valid"], &verdict["error_count"]), (&json!(false), &json!(1)));
    let problem = &verdict["diagnostics"][0];
    assert_eq!(problem["range"]["start"], json!({"line": 1, "column": 14, "byte": 14}));
    assert_eq!(problem["snippet"]["code"], "locals { é = local.b }");
}

#[test]
fn plan_json_has_the_configuration() {
    let plan = Project::new(ECHO).plan_json("-var text=a");
    let root = &plan["configuration"]["root_module"];
    assert_eq!(root["resources"][0]["expressions"], json!({"input": {"references": ["var.text"]}}));
    assert_eq!(
        root["outputs"]["text"]["expression"]["references"],
        json!(["terraform_data.a.output", "terraform_data.a"])
    );
    assert_eq!(plan["variables"], json!({"text": {"value": "a"}}));
    assert_eq!(
        plan["planned_values"]["root_module"]["resources"][0]["values"],
        json!({"input": "a", "triggers_replace": null})
    );
}

#[test]
fn an_error_shows_its_line_and_nothing_that_a_terminal_would_act_on() {
    let project = Project::new("\u{feff}locals {\r\n\ta = var.b # \u{1b}[2J\r\n}\r\n");
    insta::assert_snapshot!(project.run("validate"), @r"
    status: 1
    ----- stdout -----
    ----- stderr -----

    Error: The variable `var.b` is not declared
       ╭─[main.tf:2:6]
     2 │     a = var.b # ?[2J
       ·         ─────
       ╰────
    ");
}

#[test]
fn the_console_sees_state_and_variables() {
    let project = Project::new(ECHO);
    project
        .run_with_stdin("console", "terraform_data.a.id\n")
        .success()
        .says(&["(known after apply)"]);
    project.apply("-var text=hi");
    let input = "upper(terraform_data.a.output)\n[\n  var.text,\n]\ntype([1])\nsensitive(1)\n";
    let run = project.run_with_stdin("console -var text=x", input).success();
    assert_eq!(run.stdout, "\"HI\"\n[\n  \"x\",\n]\ntuple([number])\n(sensitive value)\n");
    project.run_with_stdin("console", "var.txet\n").error(&["did you mean `text`?"]);
}

#[test]
fn state_list_filters_by_module_resource_and_id() {
    let project = Project::new(
        "module \"m\" {\n  source = \"./m\"\n  count = 2\n}\nresource \"terraform_data\" \"a\" { count = 11 }",
    );
    project.write("m/main.tf", "resource \"terraform_data\" \"b\" {}");
    project.run("state list").error(&["no state"]);
    project.apply("");
    let list = |filter: &str| project.run(&format!("state list {filter}")).success().stdout;
    assert_eq!(list("module.m"), "module.m[0].terraform_data.b\nmodule.m[1].terraform_data.b\n");
    assert_eq!(
        list("module.m[1] terraform_data.a[2]"),
        "terraform_data.a[2]\nmodule.m[1].terraform_data.b\n"
    );
    assert!(list("terraform_data.a").ends_with("a[9]\nterraform_data.a[10]\n"));
    let id = project.run("state show -json terraform_data.a[3]").json()["values"]["id"].clone();
    assert_eq!(list(&format!("-id={id}")), "terraform_data.a[3]\n");
    project.run("state show terraform_data.b[3]").error(&["did you mean `terraform_data.a[3]`?"]);
}

#[test]
fn imported_times_and_passwords_need_no_change() {
    let project = Project::new(
        r#"
        resource "random_password" "a" { length = 7 }
        resource "time_static" "a" {}
        resource "time_offset" "a" { offset_days = 2 }
        resource "time_rotating" "a" { rotation_years = 500 }
        resource "time_rotating" "b" { rotation_rfc3339 = "2900-01-01T00:00:00Z" }
        resource "time_sleep" "a" { destroy_duration = "1ms" }
        "#,
    );
    let base = "2020-02-28T06:36:13+02:00";
    project.run(&format!("import time_offset.a {base},,,,,,")).error(&["at least one number"]);
    project.run("import time_sleep.a soon,").error(&["CREATE_DURATION"]);
    for arguments in [
        "random_password.a hunter2".to_owned(),
        format!("time_static.a {base}"),
        format!("time_offset.a {base},,,2,,,"),
        format!("time_rotating.a {base},500,,,,"),
        format!("time_rotating.b {base},2900-01-01T00:00:00Z"),
        "time_sleep.a ,1ms".to_owned(),
    ] {
        project.run(&format!("import {arguments}")).success();
    }
    project.run("plan -detailed-exitcode").success();
    project.run("show -json").says(&[
        "hunter2",
        "2020-03-01T06:36:13+02:00",
        "2520-02-28T06:36:13+02:00",
        r#""triggers":{}"#,
    ]);
}

#[test]
fn import_needs_a_declared_and_free_address() {
    let project =
        Project::new("resource \"terraform_data\" \"a\" { for_each = toset([\"x\", \"y\"]) }");
    project.run(r#"import 'terraform_data.a["z"]' one"#).error(&["The configuration has no"]);
    project.run("import terraform_data.b one").error(&["did you mean `terraform_data.a`?"]);
    project.run(r#"import 'terraform_data.a["x"]' one"#).success();
    project.run(r#"import 'terraform_data.a["x"]' two"#).error(&["already"]);
    project.run(r#"import 'terraform_data.a["y"]' one"#).success().says(&["has the same id"]);
    project.assert_no_changes("");
}

#[test]
fn an_apply_outlives_its_reader() {
    let project = Project::new("resource \"terraform_data\" \"a\" { count = 300 }");
    let mut child = project.command("apply -auto-approve").spawn().unwrap();
    drop(child.stdout.take());
    project.collect(child.wait_with_output().unwrap()).success();
    project.assert_no_changes("");
}
