//! What large configurations share must give the same results as if nothing were shared.
//! `tools/bench --growth` measures the time.

use serde_json::{Value as Json, json};

use crate::project::Project;

/// Modules of ten resources, each of which depends on the module before it.
fn chain(modules: usize) -> Project {
    let call = |at: usize| {
        let earlier = at.checked_sub(1).map(|it| format!("module.m{it}")).unwrap_or_default();
        format!(
            "module \"m{at}\" {{\nsource = \"./m\"\nnumber = {at}\ndepends_on = [{earlier}]\n}}\n"
        )
    };
    let project = Project::new(&String::from_iter((0..modules).map(call)));
    let resource =
        |at| format!("resource \"terraform_data\" \"r{at}\" {{\ninput = var.number\n}}\n");
    project.write("m/main.tf", String::from_iter((0..10).map(resource)) + "variable \"number\" {}");
    project.apply("");
    project
}

/// The value of an output, beside a map and a list that are large enough for results to be kept.
fn evaluated(hcl: &str) -> Json {
    let locals = r#"locals {
  hosts = [for i in range(600) : { name = "host-${i}", zone = i % 3, id = i }]
  sizes = { for host in local.hosts : host.name => host.id }
}
"#;
    let project = Project::new(&format!("{locals}{hcl}"));
    project.apply("");
    project.run("output -json").json()["result"]["value"].take()
}

fn each_of_three(input: &str) -> Json {
    evaluated(&format!(
        "resource \"terraform_data\" \"a\" {{\ncount = 3\ninput = {input}\n}}
        output \"result\" {{\nvalue = terraform_data.a[*].output\nsensitive = true\n}}"
    ))
}

#[test]
fn the_state_and_the_plan_of_a_chain_of_modules_grow_with_its_length() {
    let sizes = |modules| {
        let project = chain(modules);
        project.run("plan -out=saved.plan").success();
        project.run("state report -out=page.html").success();
        ["esker.db", "saved.plan", "page.html"].map(|it| project.path(it).metadata().unwrap().len())
    };
    let (small, large) = (sizes(15), sizes(60));
    assert!(small.iter().zip(large).all(|(small, large)| large < small * 5), "{small:?} {large:?}");
}

#[test]
fn a_chain_whose_blocks_are_gone_is_destroyed_from_its_end() {
    let project = chain(6);
    let last = &project.state_json()["resources"][59]["instances"][0]["dependencies"];
    assert_eq!(last.as_array().unwrap().len(), 50);
    project.run("state rm module.m3").success();
    project.run("state mv module.m1 module.moved").success();
    project.write("main.tf", "");
    let output = project.apply("-parallelism=50").stdout;
    let destroys =
        output.lines().filter(|it| it.contains("Destroying") || it.contains("Destruction"));
    let mut order = Vec::from_iter(destroys.map(|line| line.split('.').nth(1).unwrap()));
    order.dedup();
    assert_eq!(order, ["m5", "m4", "m2", "moved", "m0"]);
}

#[test]
fn impact_follows_shared_dependencies_both_ways() {
    let project = chain(6);
    let reached = |arguments: &str| {
        project
            .run(&format!("impact {arguments}"))
            .success()
            .stdout
            .matches("terraform_data")
            .count()
    };
    assert_eq!(reached("module.m1.terraform_data.r0"), 40);
    assert_eq!(reached("-reverse module.m4.terraform_data.r0"), 40);
}

#[test]
fn each_instance_gets_its_own_part_of_a_kept_result() {
    assert_eq!(
        each_of_three("element(concat(local.hosts[*].id, [-1]), 599 + count.index)"),
        json!([599, -1, 0])
    );
    assert_eq!(
        each_of_three("index(keys(local.sizes), \"host-${count.index}\")"),
        json!([0, 1, 112])
    );
    assert_eq!(
        each_of_three("contains(values(local.sizes), 598 + count.index)"),
        json!([true, true, false])
    );
    assert_eq!(
        each_of_three("sum([for it in local.hosts : it.zone * count.index])"),
        json!([0, 600, 1200])
    );
    assert_eq!(
        each_of_three("[for it in local.hosts : it.id if it.zone == count.index][1]"),
        json!([3, 4, 5])
    );
    // A number never equals a string.
    assert_eq!(
        each_of_three("length([for it in local.hosts : 1 if it.zone == tostring(count.index)])"),
        json!([0, 0, 0])
    );
}

#[test]
fn a_result_that_differs_each_time_is_not_kept() {
    let ids = each_of_three("[for it in local.hosts : uuid()][0]");
    assert!(ids[0] != ids[1] && ids[1] != ids[2], "{ids}");
}

#[test]
fn a_kept_result_has_the_marks_of_its_own_operands() {
    let result = evaluated(
        r#"output "result" {
  value = [for hosts in [local.hosts, sensitive(local.hosts), local.hosts] : [
    issensitive(reverse(hosts)),
    issensitive(hosts[*].id),
    issensitive([for it in hosts : it.id if it.zone == 1]),
    issensitive([for it in local.hosts : it.id if it.zone == hosts[1].zone]),
  ]]
}"#,
    );
    assert_eq!(result, json!([vec![false; 4], vec![true; 4], vec![false; 4]]));
}

#[test]
fn an_error_in_a_filter_is_reported_although_its_element_would_not_pass() {
    let project = Project::new(
        r#"locals { hosts = concat([for i in range(100) : { zone = i }], [{ other = 1 }]) }
output "result" { value = [for it in local.hosts : it if it.zone == 1] }"#,
    );
    project.run("plan").error(&["zone"]);
}
