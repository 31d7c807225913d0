use super::data;
use crate::project::Project;

#[test]
fn resources_are_linked_through_all_that_lies_between() {
    let call = "module \"m\" {\nsource = \"./m\"\nid = local.id\n}\n";
    let project =
        Project::new(&format!("{}{call}locals {{ id = terraform_data.a.id }}", data("a", "")));
    project.write("m/main.tf", format!("variable \"id\" {{}}\n{}", data("b", "input = var.id")));
    insta::assert_snapshot!(project.run("graph").success().stdout, @r#"
    digraph G {
      rankdir = "RL";
      node [shape = rect, fontname = "sans-serif"];
      "terraform_data.a" [label="terraform_data.a"];
      subgraph "cluster_module.m" {
        label = "module.m"
        fontname = "sans-serif"
        "module.m.terraform_data.b" [label="terraform_data.b"];
      }
      "module.m.terraform_data.b" -> "terraform_data.a";
    }
    "#);
    project.run("graph -type=plan").success().says(&["\"module.m.var.id\" -> \"local.id\""]);
}

#[test]
fn a_cycle_can_be_drawn() {
    let project = Project::new(
        &(data("a", "input = terraform_data.b.id") + &data("b", "input = terraform_data.a.id")),
    );
    project.run("graph -draw-cycles").success().says(&["-> \"terraform_data.a\" [color=red"]);
}
