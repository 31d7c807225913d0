//! Chains of causes, in a review and from `esker why`.

use insta::assert_snapshot;

use super::{changed_estate, masked};
use crate::project::Project;

#[test]
fn why_follows_the_chain_to_its_root() {
    let project = changed_estate();
    assert_snapshot!(masked(&project.run("why 'lab_thing.pool[\"web\"]'").success()));
    project
        .run("why lab_node.gw")
        .success()
        .says(&["lab_node.gateway is moved", "moved from lab_node.gw"]);
    project.run("why lab_thing.clutser").error(&["did you mean `lab_thing.cluster`"]);
    project.run("plan -out=saved.plan").success();
    project.apply("");
    project.run("why lab_thing.cluster").success().says(&["lab_thing.cluster does not change"]);
    project
        .run("why 'lab_thing.*' saved.plan")
        .success()
        .says(&["from var.region prod.auto.tfvars:2", "(see above)"]);
}

fn with_module() -> Project {
    let project = Project::new(
        r#"variable "sites" {}
locals {
  zones = { for name, site in var.sites : name => site }
}
module "site" {
  source   = "./site"
  for_each = var.sites
  zone     = each.value.zone
}
resource "terraform_data" "dns" { triggers_replace = module.site["a"].id }
resource "terraform_data" "monitor" {
  lifecycle { replace_triggered_by = [terraform_data.dns] }
}
"#,
    );
    project.write(
        "site/main.tf",
        r#"variable "zone" {}
locals { zone = var.zone }
resource "terraform_data" "server" { triggers_replace = local.zone }
output "id" { value = terraform_data.server.id }
"#,
    );
    project.write("terraform.tfvars", "sites = {\n  a = { zone = \"north\" }\n  b = { zone = \"east\" }\n  c = { zone = \"west\" }\n}\n");
    project.apply("");
    project.edit("terraform.tfvars", &[("north", "south"), ("  c = { zone = \"west\" }\n", "")]);
    project
}

#[test]
fn a_chain_crosses_modules_locals_and_triggers() {
    let project = with_module();
    assert_snapshot!(
        project.review("") + &masked(&project.run("why terraform_data.monitor").success())
    );
}

#[test]
fn several_candidates_are_listed_until_a_base_tells_which() {
    let project = Project::new(
        r#"variable "prefix" { default = "a" }
variable "zone" { default = "north" }
resource "terraform_data" "server" { triggers_replace = "${var.prefix}-${var.zone}" }
"#,
    );
    project.branch_off();
    let project = project.edited(&[("north", "south")]);
    let candidates = "which may come from `var.prefix` at `main.tf:1`, `var.zone` at `main.tf:2` or the expression itself at `main.tf:3`";
    project.run("review").success().says(&[candidates]);
    project
        .run("review -base=main")
        .success()
        .says(&["which comes from `var.zone` at `main.tf:2`"])
        .never_says("var.prefix");
    project.edit("main.tf", &[("south", "north"), ("}-$", "}.$")]);
    project
        .run("review -base=main")
        .success()
        .says(&["`triggers_replace` changes, at `main.tf:3`"])
        .never_says("var.");
}

#[test]
fn each_kind_of_destroy_and_replacement_has_its_reason() {
    let project = Project::new(
        r#"locals { size = 3 }
resource "terraform_data" "counted" { count = local.size }
resource "terraform_data" "keyed" { for_each = toset(["a", "b"]) }
resource "terraform_data" "tainted" {}
resource "terraform_data" "user" { triggers_replace = terraform_data.tainted.id }
resource "terraform_data" "asked" {
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "old_name" { input = "same" }
"#,
    )
    .edited(&[("size = 3", "size = 1"), (", \"b\"", ""), ("old_name", "new_name")]);
    project.run("taint terraform_data.tainted").success();
    assert_snapshot!(project.review("-replace=terraform_data.asked"));
}

#[test]
fn a_long_chain_is_ordinary_input() {
    let link = |at: usize| {
        format!(
            "resource \"terraform_data\" \"n{at}\" {{ triggers_replace = terraform_data.n{}.id }}\n",
            at - 1
        )
    };
    let first = "resource \"terraform_data\" \"n0\" { triggers_replace = \"old\" }\n";
    let project = Project::new(&(first.to_owned() + &(1..300).map(link).collect::<String>()))
        .edited(&[("\"old\"", "\"new\"")]);
    let review = project.review("");
    assert!(review.lines().nth(3).unwrap().starts_with("**`terraform_data.n0`**"), "{review}");
    assert!(review.contains("This replaces 299 × `terraform_data`"), "{review}");
    project
        .run("why terraform_data.n299")
        .success()
        .says(&["triggers_replace: \"old\" -> \"new\" main.tf:1"]);
}

#[test]
fn a_chain_runs_through_a_data_source_that_is_read_late() {
    let project = Project::new(
        r#"resource "terraform_data" "name" { input = "old" }
data "null_data_source" "unknown" { inputs = { a = terraform_data.name.output } }
data "null_data_source" "waiting" { inputs = { a = terraform_data.name.id } }
resource "terraform_data" "a" { triggers_replace = data.null_data_source.unknown.outputs }
resource "terraform_data" "b" { triggers_replace = [data.null_data_source.waiting.outputs] }
"#,
    )
    .edited(&[("old", "new")]);
    assert_eq!(
        project.review("").matches("which is read during apply because of `main.tf:1`").count(),
        2
    );
    project.run("why terraform_data.b").success().says(&["input: \"old\" -> \"new\" main.tf:1"]);
}

#[test]
fn a_base_tells_the_line_of_an_edit_within_a_large_value() {
    let project = Project::new(
        "variable \"users\" {}\nresource \"terraform_data\" \"a\" { input = sha1(jsonencode(var.users)) }",
    );
    project.write(
        "terraform.tfvars",
        "users = {\n  ada = { role = \"admin\" }\n  bob = {\n    role = \"dev\"\n  }\n}\n",
    );
    project.branch_off();
    project.edit("terraform.tfvars", &[("dev", "ops")]);
    project
        .run("review -base=main -offline")
        .success()
        .says(&["from `var.users` at `terraform.tfvars:4`"]);
}
