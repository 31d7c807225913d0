use super::data;
use crate::project::{Project, changes};

/// Pastes the `moved` blocks that a plan prints, and gives them on one line.
fn take_advice(project: &Project) -> String {
    let printed = project.run("plan").success().stdout;
    let blocks = &printed[printed.find("moved {").expect(&printed)..];
    project.write("moved.tf", blocks);
    project.apply("").says(&["0 added, 0 changed, 0 destroyed"]);
    std::fs::remove_file(project.path("moved.tf")).unwrap();
    blocks.replace("terraform_data.", "").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_rename_gets_the_fewest_moved_blocks_that_avoid_it() {
    let counted = "count = 2\ninput = \"n${count.index}\"";
    let project = Project::new(&data("a", counted));
    project.apply("");
    project.write("main.tf", data("b", counted));
    assert_eq!(take_advice(&project), "moved { from = a to = b }");

    let keyed = data("b", "for_each = toset([\"n1\", \"n0\"])\ninput = each.key");
    project.write("main.tf", &keyed);
    assert_eq!(
        take_advice(&project),
        "moved { from = b[0] to = b[\"n0\"] } moved { from = b[1] to = b[\"n1\"] }"
    );

    project.write("m/main.tf", keyed + &data("c", ""));
    project.write("main.tf", "module \"old\" { source = \"./m\" }");
    project.apply("");
    project.write("main.tf", "module \"new\" { source = \"./m\" }");
    assert_eq!(take_advice(&project), "moved { from = module.old to = module.new }");
}

#[test]
fn other_settings_get_no_moved_block() {
    let project = Project::new(&data("a", "input = 1"));
    project.apply("");
    project.write("main.tf", data("b", "input = 2"));
    project.run("plan").success().never_says("moved {");
}

#[test]
fn a_null_resource_moves_to_terraform_data() {
    let project = Project::new("resource \"null_resource\" \"a\" { triggers = { k = \"v\" } }");
    project.apply("");
    let id = || project.state_json()["resources"][0]["instances"][0]["attributes"]["id"].clone();
    let old_id = id();
    let moved = |to| format!("moved {{\nfrom = null_resource.a\nto = {to}\n}}\n");
    project.write("main.tf", moved("random_pet.a") + "resource \"random_pet\" \"a\" {}");
    project.run("plan").error(&["`null_resource` cannot move to a `random_pet`"]);
    let block = data("a", "triggers_replace = { k = \"v\" }");
    project.write("main.tf", moved("terraform_data.a") + &block);
    project.apply("").says(&["0 added, 0 changed, 0 destroyed"]);
    assert_eq!(id(), old_id);
    project.assert_no_changes("");
}

#[test]
fn an_import_waits_for_an_id_that_is_not_known() {
    let import = "import {\nfor_each = [\"x\", \"y\"]\nto = terraform_data.b[each.key]\n\
                  id = \"${each.value}${terraform_data.a.output}\"\n}";
    let project =
        Project::new(&[data("a", "input = 7"), data("b", "count = 2"), import.into()].concat());
    assert_eq!(changes(&project.plan_json("")), ["terraform_data.a create"]);
    project.apply("").says(&["2 imported, 1 added"]);
    project.run("state show 'terraform_data.b[1]'").says(&["\"y7\""]);
    project.assert_no_changes("");
}

#[test]
fn forgetting_the_middle_of_a_chain_keeps_the_order_of_its_ends() {
    let ends = |input: &str| data("a", "") + &data("c", &format!("input = {input}"));
    let project =
        Project::new(&(ends("terraform_data.b.id") + &data("b", "input = terraform_data.a.id")));
    project.apply("");
    project
        .write("main.tf", "removed {\n from = terraform_data.b\n lifecycle { destroy = false }\n}");
    project.apply("-target=terraform_data.b").says(&["1 forgotten"]);
    let dependencies = &project.state_json()["resources"][1]["instances"][0]["dependencies"];
    assert!(dependencies.to_string().contains("terraform_data.a"), "{dependencies}");
}
