//! `taint`, `untaint`, `state mv`, `state rm`, and the lock that they take.
#![cfg(unix)]

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::applier::{logged, start_blocked, take_log};
use crate::project::Project;

fn site() -> Project {
    let project = Project::new(
        r#"resource "terraform_data" "one" {}
resource "terraform_data" "many" { count = 2 }
module "site" {
  source   = "./site"
  for_each = toset(["a", "b"])
}"#,
    );
    project.write(
        "site/main.tf",
        "resource \"terraform_data\" \"web\" {}\nmodule \"db\" { source = \"./db\" }",
    );
    project.write("site/db/main.tf", "resource \"terraform_data\" \"disk\" {}");
    project.apply("");
    project
}

fn listed(project: &Project, filter: &str) -> String {
    project.run(&format!("state list {filter}")).success().stdout.trim().replace('\n', " ")
}

/// Gives the first resource of the state a deposed object, beside or in place of its current one.
fn depose(project: &Project, keeps_current: bool) {
    let mut state = project.state_json();
    let instances = state["resources"][0]["instances"].as_array_mut().unwrap();
    instances.insert(1, instances[0].clone());
    instances[1]["deposed"] = json!("00000001");
    instances.drain(..usize::from(!keeps_current));
    project.run_with_stdin("state push -force -", &state.to_string()).success();
}

#[test]
fn a_tainted_instance_is_replaced_unless_it_is_untainted() {
    let project = site();
    project.run("untaint terraform_data.one").error(&["is not tainted"]);
    project.run("taint terraform_data.many[1]").success().says(&["has been marked as tainted"]);
    project.run("plan").says(&["terraform_data.many[1] is tainted", "1 to add, 0 to change, 1 to"]);
    project.run("untaint terraform_data.many[1]").success().says(&["successfully untainted"]);
    project.assert_no_changes("");
}

#[test]
fn only_a_current_managed_object_can_be_tainted() {
    let project = site();
    let before = project.state_json();
    for command in ["taint", "untaint"] {
        let run = |rest: &str| project.run(&format!("{command} {rest}"));
        run("terraform_data.many").error(&["No such resource instance", "terraform_data.many[0]"]);
        run("-allow-missing terraform_data.gone").success().says(&["Warning: No such resource"]);
        run("data.local_file.a").error(&["cannot be tainted"]);
        run("module.site").exits(1);
    }
    assert_eq!(project.state_json(), before);
    depose(&project, false);
    project.run("taint terraform_data.many[0]").error(&["only a deposed object"]);
}

#[test]
fn instances_resources_and_modules_move() {
    let project = site();
    let mv = |rest: &str| project.run(&format!("state mv {rest}")).success();
    let before = project.state_json();
    assert_eq!(
        mv("-dry-run terraform_data.many terraform_data.lots").stdout,
        "Would move \"terraform_data.many\" to \"terraform_data.lots\"\n"
    );
    assert_eq!(project.state_json(), before);

    mv("terraform_data.many terraform_data.lots").says(&["Successfully moved 1 object(s)."]);
    mv("terraform_data.one terraform_data.lots[2]");
    mv("terraform_data.lots[0] module.new.terraform_data.solo");
    assert_eq!(
        listed(&project, "terraform_data.lots"),
        "terraform_data.lots[1] terraform_data.lots[2]"
    );
    assert_eq!(listed(&project, "module.new"), "module.new.terraform_data.solo");

    mv(r#"'module.site["a"]' module.main"#).says(&[
        r#"Move "module.site[\"a\"].module.db" to "module.main.module.db""#,
        "Successfully moved 2 object(s).",
    ]);
    mv("module.main module.main.module.db");
    assert_eq!(
        listed(&project, "module.main"),
        "module.main.module.db.terraform_data.web module.main.module.db.module.db.terraform_data.disk"
    );
}

#[test]
fn a_move_that_would_lose_an_object_is_refused() {
    let project = site();
    let before = project.state_json();
    for (addresses, cause) in [
        ("terraform_data.one terraform_data.many[1]", "already a resource instance"),
        ("terraform_data.one terraform_data.one", "already a resource instance"),
        ("terraform_data.many terraform_data.one", "already a resource at"),
        ("terraform_data.many terraform_data.new[0]", "whole resource"),
        ("terraform_data.one null_resource.one", "types don't match"),
        ("terraform_data.one data.terraform_data.one", "data source"),
        ("terraform_data.one module.new", "must also be a resource"),
        ("terraform_data.many[2] terraform_data.new", "does not match anything"),
        ("module.site module.new", "does not match anything"),
        (r#"'module.site["a"]' terraform_data.new"#, "must also be a module"),
        (r#"'module.site["a"]' 'module.site["b"]'"#, "module already exists"),
    ] {
        project.run(&format!("state mv {addresses}")).error(&[cause]);
    }
    assert_eq!(project.state_json(), before);
}

#[test]
fn instances_resources_and_modules_are_forgotten() {
    let project = site();
    let before = project.state_json();
    let dry_run = project.run("state rm -dry-run terraform_data.many").success();
    assert_eq!(
        dry_run.stdout,
        "Would remove terraform_data.many[0]\nWould remove terraform_data.many[1]\n"
    );
    project.run("state rm -dry-run a.b").success().says(&["Would have removed nothing."]);
    project.run("state rm terraform_data.on").error(&["No matching objects", "terraform_data.one"]);
    project.run("state rm '*'").exits(1);
    assert_eq!(project.state_json(), before);

    project.run("state rm module.site terraform_data.many[0] a.b").success().says(&[
        "No matching objects found at a.b",
        "Successfully removed 5 resource instance(s).",
    ]);
    assert_eq!(listed(&project, ""), "terraform_data.many[1] terraform_data.one");
}

#[test]
fn deposed_objects_go_with_their_instance() {
    let project = Project::new("resource \"terraform_data\" \"a\" {}");
    project.apply("");
    depose(&project, true);
    let instances = project.state_json()["resources"][0]["instances"].take();
    project.run("state mv terraform_data.a terraform_data.b").success();
    assert_eq!(project.state_json()["resources"][0]["instances"], instances);
    project.run("state rm terraform_data.b").success();
    assert_eq!(project.state_json()["resources"], json!([]));
}

#[test]
fn the_order_of_destroys_survives_edits() {
    let after = |name: &str| format!("depends_on = [terraform_data.{name}]");
    let project = Project::new(
        &[
            logged("a", ""),
            logged("b", &after("a")),
            logged("c", &after("b")),
            logged("z", &after("c")),
        ]
        .concat(),
    );
    project.apply("");
    project.run("state rm terraform_data.b terraform_data.c").success();
    project.run("state mv terraform_data.a terraform_data.m").success();
    project.write("main.tf", logged("m", "") + &logged("z", ""));
    take_log(&project);
    project.run("destroy -auto-approve -parallelism=1").success();
    assert_eq!(take_log(&project), "-z -m");
}

#[test]
fn an_interrupted_create_follows_its_object_until_it_is_untainted() {
    let project = Project::empty();
    let mut apply = start_blocked(&project);
    apply.kill().and_then(|()| apply.wait()).unwrap();
    project.write("go", "");
    project.run("force-unlock -force 1234").success().says(&["not locked"]);
    project.run("state mv terraform_data.slow terraform_data.a").success();
    project.write("main.tf", "resource \"terraform_data\" \"a\" {}");
    project.run("plan").says(&["create of terraform_data.a was interrupted"]);
    project.run("untaint terraform_data.a").success();
    project.run("plan -detailed-exitcode").success().never_says("interrupted");
}

#[test]
fn an_edit_waits_for_the_lock_only_if_asked_to() {
    let project = Project::empty();
    let apply = start_blocked(&project);
    let holder = format!("locked by `esker apply` (process {})", apply.id());
    for command in [
        "taint a.b",
        "untaint -lock=false a.b",
        "state mv a.b a.c",
        "state rm -lock-timeout=1ms a.b",
        "force-unlock -force 1234",
    ] {
        project.run(command).error(&[&holder]);
    }
    // The object is there only once the apply has ended.
    let mut taint = project.command("taint -lock-timeout=1h terraform_data.next").spawn().unwrap();
    let mut errors = BufReader::new(taint.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(errors.any(|line| line.contains("Waiting for the state lock")));
    project.write("go", "");
    project.collect(apply.wait_with_output().unwrap()).success();
    project.collect(taint.wait_with_output().unwrap()).success().says(&["marked as tainted"]);
}
