use super::data;
use crate::project::{Project, changes};

/// `size.output` is unknown whenever `var.n` changes.
fn sized(more: &str) -> String {
    ["variable \"n\" { default = 2 }\n".into(), data("size", "input = var.n"), more.into()].concat()
}

fn two_rounds() -> Project {
    Project::new(&sized(
        &[
            data("node", "count = terraform_data.size.output\ninput = count.index"),
            data("link", "for_each = toset(terraform_data.node[*].id)"),
            "output \"links\" { value = length(terraform_data.link) }".into(),
        ]
        .concat(),
    ))
}

#[test]
fn a_plan_lists_what_is_deferred_and_why() {
    let project = two_rounds();
    project.run("plan -detailed-exitcode").exits(2).says(&[
        "Plan: 1 to add",
        "# terraform_data.node[*] is deferred \
         # (because `count` at main.tf:6 is not known yet; it comes from terraform_data.size)",
        "# terraform_data.link[*] is deferred # (because it depends on terraform_data.node)",
        "# output.links is deferred",
    ]);
    assert_eq!(project.plan_json("")["complete"], false);
}

#[test]
fn auto_approve_goes_round_until_done() {
    let project = two_rounds();
    project.apply("").says(&["5 added, 0 changed, 0 destroyed", "links = 2"]);
    project.assert_no_changes("");
    project.apply("-var n=1").says(&["0 added, 1 changed, 2 destroyed", "links = 1"]);
    project.assert_no_changes("-var n=1");
}

#[test]
fn an_interactive_apply_asks_for_each_round() {
    let project = two_rounds();
    let run = project
        .run_with_stdin("apply", "yes\nyes\nno\n")
        .error(&["deferred changes were not applied"]);
    assert_eq!(run.stdout.matches("Enter a value").count(), 3);
    assert_eq!(project.run("state list").stdout.lines().count(), 3);
}

#[test]
fn a_saved_plan_applies_only_what_it_showed() {
    let project = two_rounds();
    project.plan_json("");
    project.run("apply saved.plan").success().says(&["1 added", "Another plan is needed"]);
    assert_eq!(project.run("state list").stdout, "terraform_data.size\n");
}

#[test]
fn deferred_objects_are_no_orphans() {
    let project = two_rounds();
    project.apply("");
    assert_eq!(changes(&project.plan_json("-var n=0")), ["terraform_data.size update"]);
    project.run("apply saved.plan").success().says(&["0 destroyed", "links = 2"]);
}

#[test]
fn a_module_is_deferred_with_all_that_is_in_it() {
    let call = "module \"m\" {\nsource = \"./m\"\ncount = terraform_data.size.output\n}";
    let project = Project::new(&sized(call));
    project.write("m/main.tf", data("a", ""));
    project.run("plan").success().says(&["module.m[*] is deferred", "1 to add"]);
    project.apply("").says(&["3 added"]);
    project.apply("-var n=1").says(&["1 changed, 1 destroyed"]);
}

#[test]
fn what_a_deferred_object_uses_is_destroyed_after_it() {
    let node = |uses| data("node", &format!("count = terraform_data.size.output\n{uses}"));
    let project = Project::new(&sized(&(data("old", "") + &node("input = terraform_data.old.id"))));
    project.apply("");
    project.write("main.tf", sized(&node("")));
    project.run("plan -var n=0").success().says(&["0 to destroy", "may still use it"]);
    let run = project.apply("-var n=0").says(&["3 destroyed"]);
    assert!(run.stdout.rfind("node[1]: Destruction complete") < run.stdout.find("old: Destroying"));
}

#[test]
fn replacing_what_a_deferred_object_uses_needs_create_before_destroy() {
    let configuration = |creates_first| {
        let lifecycle = format!("lifecycle {{ create_before_destroy = {creates_first} }}");
        let base = data("base", &format!("triggers_replace = var.n\n{lifecycle}"));
        let node = "count = terraform_data.size.output\ninput = terraform_data.base.id";
        sized(&(base + &data("node", node)))
    };
    let project = Project::new(&configuration(false));
    project.apply("");
    project.run("plan -var n=1").error(&["terraform_data.base must be replaced", "is deferred"]);
    project.write("main.tf", configuration(true));
    project.apply("-var n=1").says(&["the old object is kept", "1 added, 2 changed, 2 destroyed"]);
    project.assert_no_changes("-var n=1");
}

#[test]
fn a_change_that_every_plan_has_is_made_once() {
    let clock = data("clock", "input = 1\ntriggers_replace = uuid()");
    let project = Project::new(&(clock + &data("node", "count = terraform_data.clock.output")));
    project.apply("").says(&["2 added, 0 changed, 0 destroyed"]);
}

#[test]
fn a_trigger_holds_over_rounds() {
    let node = "count = terraform_data.size.output\n\
                lifecycle { replace_triggered_by = [terraform_data.size] }";
    let project = Project::new(&sized(&data("node", node)));
    project.apply("-var n=1");
    let pending = "changes while terraform_data.node is deferred";
    project.run("plan -out=saved.plan").success().says(&[pending]);
    project.run("apply saved.plan").error(&["cannot be applied on its own", pending]);
    project.apply("").says(&["2 added, 1 changed, 1 destroyed"]);
}

#[test]
fn what_no_apply_makes_known_is_an_error() {
    Project::new(&data("a", "count = length(uuid())"))
        .run("apply -auto-approve")
        .error(&["terraform_data.a cannot be planned", "main.tf:2"]);
}

#[test]
fn a_provider_may_be_configured_from_the_same_run() {
    let project = Project::lab(&format!(
        r#"variable "token" {{ default = "one" }}
        provider "lab" {{ token = terraform_data.login.output }}
        resource "lab_thing" "a" {{ name = "a" }}
        {}"#,
        data("login", "input = var.token")
    ));
    project.apply("").says(&["2 added"]).never_says("deferred");
    // Its objects cannot be read until its settings are known again.
    project.apply("-var token=two").says(&["lab_thing.a is deferred", "0 added, 1 changed"]);
    let run = project.run("destroy -auto-approve -var token=two").success();
    assert!(run.stdout.find("a: Destruction complete") < run.stdout.find("login: Destroying"));
}

#[test]
fn a_plan_counts_and_names_the_objects_that_what_is_deferred_may_destroy() {
    let call = "module \"m\" {\nsource = \"./m\"\ncount = terraform_data.size.output\n}\n";
    let project =
        Project::new(&sized(&(data("node", "count = terraform_data.size.output") + call)));
    project.write("m/main.tf", data("a", ""));
    project.run("plan").success().never_says("may be destroyed");
    project.apply("");
    project.run("plan -var n=1").success().says(&[
        "# terraform_data.node[0] may be destroyed # terraform_data.node[1] may be destroyed",
        "# module.m[1].terraform_data.a may be destroyed",
        "may destroy or replace 4 existing objects",
    ]);
    project.run("plan -var n=1 -json").success().says(&["It may destroy 2 existing object(s)"]);
    let deferred = project.plan_json("-var n=1")["deferred_changes"].clone();
    assert_eq!(deferred[0]["may_destroy"][1], "terraform_data.node[1]");
}

#[test]
fn a_later_round_with_nobody_to_ask_destroys_only_what_was_named() {
    // The first round rewrites the file, so the second finds that `other` must be replaced.
    let hcl = sized(
        &[
            data("node", "count = terraform_data.size.output"),
            data("other", "triggers_replace = file(\"n.txt\")"),
            "resource \"local_file\" \"n\" {\nfilename = \"n.txt\"\ncontent = var.n\n}".into(),
        ]
        .concat(),
    );
    let project = Project::new(&hcl);
    project.write("n.txt", "2");
    project.apply("");
    project
        .run("apply -auto-approve -var n=1")
        .error(&["the first plan did not list", "terraform_data.other"])
        .never_says("other: Destroying");
    project.apply("-var n=1").says(&["1 added, 0 changed, 2 destroyed"]);
}
