//! Order, failures and interrupts during an apply. Provisioners are the witnesses.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::Duration;

use crate::project::Project;

/// A resource that logs `+name` when it is created, and `-name` when it is destroyed.
pub fn logged(name: &str, arguments: &str) -> String {
    format!(
        r#"resource "terraform_data" "{name}" {{
  {arguments}
  provisioner "local-exec" {{ command = "sleep 0.05; echo +{name} >>log" }}
  provisioner "local-exec" {{
    when    = destroy
    command = "sleep 0.05; echo -{name} >>log"
  }}
}}
"#
    )
}

pub fn running(name: &str, arguments: &str, command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"{name}\" {{\n  {arguments}\n  provisioner \"local-exec\" {{ command = {command:?} }}\n}}\n"
    )
}

/// A shell loop that gives up after 30 s, so that a fault fails a test rather than hangs it.
pub fn until(test: &str) -> String {
    format!("for i in $(seq 3000); do {test} && exit 0; sleep 0.01; done; exit 1")
}

pub fn take_log(project: &Project) -> String {
    let log = project.read("log");
    project.write("log", "");
    log.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Starts an apply, and returns once `slow` is in its provisioner, where it stays until `go` exists.
pub fn start_blocked(project: &Project) -> Child {
    let slow = running("slow", "", &format!("touch started; {}", until("test -e go")));
    project.write(
        "main.tf",
        slow + "resource \"terraform_data\" \"next\" { input = terraform_data.slow.id }",
    );
    let child = project.command("apply -auto-approve").spawn().unwrap();
    let is_started = (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        project.path("started").exists()
    });
    assert!(is_started);
    child
}

fn signal(child: &Child) {
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
}

/// Returns once the apply has taken note, and gives the rest of its standard error.
fn interrupt(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    signal(child);
    let mut errors = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(errors.any(|line| line.starts_with("Stopping")));
    errors
}

#[test]
fn replacements_unwind_and_rebuild_a_chain() {
    let project = Project::new(
        &[
            "variable \"v\" {}\n".into(),
            logged("a", "triggers_replace = var.v"),
            logged("b", "triggers_replace = terraform_data.a.id"),
            logged("c", "triggers_replace = terraform_data.b.id"),
        ]
        .concat(),
    );
    project.apply("-var v=1");
    assert_eq!(take_log(&project), "+a +b +c");
    project.apply("-var v=2");
    assert_eq!(take_log(&project), "-c -b -a +a +b +c");
}

#[test]
fn state_remembers_an_order_that_led_through_a_block_with_no_instances() {
    let empty =
        "resource \"terraform_data\" \"none\" {\n  count = 0\n  input = terraform_data.a.id\n}\n";
    let project = Project::new(
        &[logged("a", ""), empty.into(), logged("z", "input = terraform_data.none")].concat(),
    );
    project.apply("");
    project.write("main.tf", logged("a", "") + &logged("z", ""));
    project.write("log", "");
    project.run("destroy -auto-approve -parallelism=1").success();
    assert_eq!(take_log(&project), "-z -a");
}

#[test]
fn a_new_dependency_is_stored_by_an_apply_with_no_changes() {
    let project = Project::new(&(logged("a", "") + &logged("z", "")));
    project.apply("");
    project.write("main.tf", logged("a", "") + &logged("z", "depends_on = [terraform_data.a]"));
    project.apply("").says(&["No changes."]);
    assert_eq!(
        project.state_json()["resources"][1]["instances"][0]["dependencies"][0],
        "terraform_data.a"
    );
}

#[test]
fn two_objects_may_swap_their_dependency() {
    let project =
        Project::new(&(logged("a", "") + &logged("b", "triggers_replace = terraform_data.a.id")));
    project.apply("");
    project.write("log", "");
    project
        .write("main.tf", logged("a", "triggers_replace = terraform_data.b.id") + &logged("b", ""));
    project.apply("");
    assert_eq!(take_log(&project), "-b -a +b +a");
}

#[test]
fn a_failure_stops_only_its_dependants() {
    let project = Project::new(
        &[
            running("bad", "", "echo boom; exit 3"),
            running("after", "input = terraform_data.bad.id", "true"),
            running("slow", "", "sleep 0.2"),
            running("apart", "input = terraform_data.slow.id", "true"),
        ]
        .concat(),
    );
    project.run("apply -auto-approve").error(&["terraform_data.bad", "exit status: 3", "boom"]);
    assert_eq!(
        project.run("state list").stdout,
        "terraform_data.apart\nterraform_data.bad\nterraform_data.slow\n"
    );
    project
        .run("plan")
        .success()
        .says(&["terraform_data.bad is tainted", "2 to add, 0 to change, 1 to destroy"]);
}

#[test]
fn an_instance_does_not_wait_for_unrelated_work() {
    let project = Project::new(
        &[
            running("patient", "", &until("test -e done")),
            running("first", "", "true"),
            running("second", "input = terraform_data.first.id", "touch done"),
        ]
        .concat(),
    );
    project.apply("").says(&["3 added"]);
}

#[test]
fn parallelism_is_reached_and_never_passed() {
    let command = format!(
        "touch on.${{count.index}}; ls on.* | wc -l >>seen; ({}); sleep 0.02; rm on.${{count.index}}",
        until("grep -q 3 seen")
    );
    let project = Project::new(&running("a", "count = 9", &command));
    project.apply("-parallelism=3");
    assert_eq!(project.read("seen").split_whitespace().max(), Some("3"));
}

#[test]
fn a_changed_file_stops_a_saved_plan_before_it_destroys() {
    let project = Project::new(&logged("a", "triggers_replace = file(\"script\")"));
    project.write("script", "one");
    project.apply("");
    project.write("script", "two");
    project.plan_json("");
    project.write("script", "three");
    project
        .run("apply saved.plan")
        .error(&["`triggers_replace` is no longer what the plan showed"]);
    assert_eq!(take_log(&project), "+a");
}

#[test]
fn a_saved_plan_makes_no_instance_that_it_did_not_show() {
    let project =
        Project::new("resource \"terraform_data\" \"a\" { for_each = fileset(\"in\", \"*\") }");
    project.write("in/one", "");
    project.plan_json("");
    project.write("in/two", "");
    project
        .run("apply saved.plan")
        .error(&["terraform_data.a[\"two\"], which was not in the plan"]);
    project.run("plan").success().says(&["2 to add"]);
}

#[test]
fn a_secret_keeps_a_provisioner_quiet() {
    let secret = "variable \"secret\" { sensitive = true }\n".to_owned();
    let project = Project::new(&(secret + &running("a", "", "echo ${var.secret}; exit 1")));
    project.run("apply -auto-approve -var secret=hunter2").error(&["failed"]).never_says("hunter2");
}

#[test]
fn a_background_process_does_not_hold_up_the_apply() {
    let command = format!("({}) &", until("test -e go").replace("exit 1", "touch late"));
    let project = Project::new(&running("a", "", &command));
    project.apply("");
    assert!(!project.path("late").exists());
    project.write("go", "");
}

#[test]
fn there_is_one_writer_and_any_number_of_readers() {
    let project = Project::empty();
    let child = start_blocked(&project);
    project.run("apply -auto-approve").error(&["locked by `esker apply`", &child.id().to_string()]);
    assert_eq!(project.run("state list").stdout, "terraform_data.slow\n");
    project
        .run("plan -out=saved.plan")
        .success()
        .says(&["already stale"])
        .never_says("interrupted");
    project.write("go", "");
    project.collect(child.wait_with_output().unwrap()).success();
    project.run("apply saved.plan").error(&["stale"]);
}

#[test]
fn a_kill_leaves_no_lock_and_loses_nothing() {
    let project = Project::empty();
    let mut child = start_blocked(&project);
    child.kill().and_then(|()| child.wait()).unwrap();
    project.write("go", "");

    let copy = Project::new("");
    std::fs::copy(project.path("esker.db"), copy.path("esker.db")).unwrap();
    copy.run("state list").error(&["incomplete", "esker.db-wal"]);
    copy.run("plan").error(&["incomplete"]);
    copy.run("state pull -allow-incomplete").success();

    project
        .run("plan")
        .success()
        .says(&["create of terraform_data.slow was interrupted", "is tainted"]);
    project.apply("").says(&["2 added, 0 changed, 1 destroyed"]);
    project.run("plan -detailed-exitcode").success().never_says("interrupted");
}

#[test]
fn an_interrupt_lets_running_work_finish_and_starts_nothing() {
    let project = Project::empty();
    let mut child = start_blocked(&project);
    let mut errors = interrupt(&mut child);
    project.write("go", "");
    assert!(errors.any(|line| line.contains("stopped before it was complete")));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    project
        .run("plan")
        .success()
        .says(&["1 to add, 0 to change, 0 to destroy"])
        .never_says("interrupted");
}

#[test]
fn a_second_interrupt_stops_at_once() {
    let project = Project::empty();
    let mut child = start_blocked(&project);
    let mut errors = interrupt(&mut child);
    signal(&child);
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(errors.all(|line| !line.contains("panicked")));
    project.run("plan").success().says(&["create of terraform_data.slow was interrupted"]);
}

#[test]
fn work_that_cannot_be_stored_is_saved_elsewhere() {
    let project = Project::new(
        "resource \"terraform_data\" \"a\" {\n  count = 400\n  input = count.index\n}",
    );
    // Past this size a write fails, as on a full disk.
    let script = format!(
        "trap '' XFSZ; ulimit -f 600; exec '{}' apply -auto-approve",
        env!("CARGO_BIN_EXE_esker")
    );
    let run =
        project.finish(Command::new("sh").args(["-c", &script]).current_dir(project.path("")));
    let run = run.error(&["errored.tfstate", "esker state push"]);
    project.run("plan").error(&["errored.tfstate"]);
    project.run("state push errored.tfstate").success();
    // Each operation either ended or never began.
    project.run("state status").never_says("Interrupted");
    let stored = project.run("state list").stdout.lines().count();
    assert!((run.stdout.matches("Creation complete").count()..400).contains(&stored), "{stored}");
    project.apply("").says(&[&format!("{} added, 0 changed, 0 destroyed", 400 - stored)]);
}

#[test]
fn a_failure_in_one_module_instance_leaves_the_others_alone() {
    let project = Project::new(
        r#"module "site" {
  source   = "./site"
  for_each = toset(["bad", "good"])
  name     = each.key
}
resource "terraform_data" "summary" { input = module.site }
output "good" { value = module.site["good"].known }"#,
    );
    let site = r#"variable "name" {}
locals { short = substr(terraform_data.first.id, 0, 8) }
resource "terraform_data" "second" { input = local.short }
resource "terraform_data" "third" { depends_on = [terraform_data.second] }
resource "terraform_data" "apart" {}
module "inner" {
  source     = "../inner"
  count      = 2
  depends_on = [terraform_data.first]
}
output "known" { value = terraform_data.first.input }
"#;
    project.write(
        "site/main.tf",
        running("first", "input = var.name", "test ${var.name} = good -o -e mended") + site,
    );
    project.write("inner/main.tf", "resource \"terraform_data\" \"leaf\" {}");
    let run =
        project.run("apply -auto-approve").error(&["module.site[\"bad\"].terraform_data.first"]);
    assert_eq!(run.stderr.matches("Error: ").count(), 1, "{run}");
    let listed = project
        .run("state list")
        .stdout
        .replace("terraform_data.", "")
        .replace("module.", "")
        .replace('"', "");
    assert_eq!(
        listed.split_whitespace().collect::<Vec<_>>(),
        [
            "site[bad].apart",
            "site[bad].first",
            "site[good].apart",
            "site[good].first",
            "site[good].second",
            "site[good].third",
            "site[good].inner[0].leaf",
            "site[good].inner[1].leaf",
        ]
    );
    project.write("mended", "");
    project.apply("").says(&["6 added, 0 changed, 1 destroyed", "good = \"good\""]);
    project.assert_no_changes("");
}
