//! `-fail-on`, the digest and `apply -expect`.

use super::changed_estate;
use crate::project::Project;

pub(super) fn digest(project: &Project, arguments: &str) -> String {
    project.run(&format!("review -format=json {arguments}")).success().json()["digest"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn a_gate_stops_what_is_not_allowed() {
    let project = changed_estate();
    let gate = |flags: &str| project.run(&format!("review -fail-on={flags}"));
    gate("destroy,replace").exits(3).says(&[
        "3 to replace",
        "lab_node.old is destroyed",
        "lab_thing.pool[\"web\"] is replaced",
    ]);
    gate("destroy,replace -allow='lab_thing.*'").exits(3).never_says("cluster is replaced");
    gate("destroy,replace -allow='lab_thing.*' -allow=lab_node.old").success();
    gate("forget,import").success();
}

#[test]
fn what_is_deferred_may_be_destroyed_if_it_has_objects() {
    let hcl = "resource \"terraform_data\" \"n\" { input = 1 }\nresource \"terraform_data\" \"a\" { count = terraform_data.n.output }";
    let project = Project::new(hcl);
    project.run("review -fail-on=destroy").success();
    let project = project.edited(&[("input = 1", "input = 0")]);
    project.run("review -fail-on=destroy").exits(3).says(&[
        "⚠️",
        "1 deferred (may destroy 1 object)",
        "May be destroyed: `terraform_data.a[0]`",
        "terraform_data.a[0] may be destroyed",
    ]);
    project.run("review -fail-on=destroy -allow=terraform_data.a").success();
    let run = project.apply(&format!("-expect={}", digest(&project, "")));
    run.says(&["0 added, 1 changed, 0 destroyed", "Another plan is needed"]);
}

#[test]
fn only_the_reviewed_plan_is_applied() {
    let project = changed_estate();
    let reviewed = digest(&project, "");
    project
        .run(&format!("apply -auto-approve -expect={reviewed} -var region=other"))
        .error(&["not the plan that was reviewed"]);
    project.run("plan -out=other.plan -var region=other").success();
    project
        .run(&format!("apply -expect={reviewed} other.plan"))
        .error(&["not the plan that was reviewed"]);
    project.run("apply -auto-approve -expect=").error(&["digest"]);
    project.apply(&format!("-expect={reviewed}")).says(&["4 destroyed"]);
    project
        .run(&format!("apply -auto-approve -expect={reviewed}"))
        .error(&["not the plan that was reviewed"]);
}

#[test]
fn the_digest_follows_the_changes_and_nothing_else() {
    let hcl = "variable \"key\" { sensitive = true }\nresource \"terraform_data\" \"a\" { input = var.key }\nresource \"terraform_data\" \"b\" {}\n";
    let project = Project::new(hcl);
    project.apply("-var key=one");
    let two = digest(&project, "-var key=two");
    assert_ne!(two, digest(&project, "-var key=three"));
    project.run("plan -out=saved.plan -var key=two").success();
    assert_eq!(two, digest(&project, "saved.plan"));

    let elsewhere = Project::new(&format!(
        "# A comment moves the lines.\n{hcl}resource \"terraform_data\" \"c\" {{}}\n"
    ));
    std::fs::copy(project.path("esker.db"), elsewhere.path("esker.db")).unwrap();
    elsewhere.apply("-var key=one");
    elsewhere.branch_off();
    assert_eq!(two, digest(&elsewhere, "-var key=two"));
}

#[test]
fn a_first_apply_in_ci_warns_that_the_runner_forgets() {
    let hcl = "resource \"terraform_data\" \"a\" {}";
    Project::new(hcl).apply("").never_says("may be lost");
    let project = Project::new(hcl).env("CI", "true");
    project.apply("").says(&["esker.db may be lost when this CI job ends"]);
    project.apply("-replace=terraform_data.a").never_says("may be lost");
}
