//! The graph and the planner, with the built-in providers.

use serde_json::json;

use crate::project::{Project, changes};

#[test]
fn a_replacement_names_its_cause() {
    let project = Project::new(
        r#"variable "zone" {}
resource "terraform_data" "server" {
  input            = "one\ntwo\n${var.zone}\n"
  triggers_replace = var.zone
}
"#,
    );
    project.apply("-var zone=north");
    project.write("prod.tfvars", "\nzone = \"south\"\n");
    insta::assert_snapshot!(project.run("plan -var-file=prod.tfvars"), @r#"
    status: 0
    ----- stdout -----
    Symbols in this plan:
    -/+ destroy and then create replacement

    Esker will perform the following actions:

      # terraform_data.server must be replaced
      # (because `triggers_replace` changes, which comes from var.zone at main.tf:4, set at prod.tfvars:2)
    -/+ resource "terraform_data" "server" {
          ~ id               = "[UUID]" -> (known after apply)
          ~ input            = <<-EOT
                one
                two
              - north
              + south
            EOT
          ~ output           = <<-EOT
                one
                two
                north
            EOT -> (known after apply)
          ~ triggers_replace = "north" -> "south" # forces replacement
        }

    Plan: 1 to add, 0 to change, 1 to destroy.
    ----- stderr -----
    "#);
    project.apply("-var zone=south");
    project.assert_no_changes("-var zone=south");
}

#[test]
fn a_cycle_lists_each_reference() {
    let project = Project::new(
        r#"module "m" {
  source = "./m"
  text   = local.echo
}
locals { echo = module.m.text }
"#,
    );
    project.write("m/main.tf", "variable \"text\" {}\noutput \"text\" { value = var.text }\n");
    project.run("plan").error(&[
        "local.echo refers to module.m.output.text at main.tf:5",
        "module.m.output.text refers to module.m.var.text at m/main.tf:2",
        "module.m.var.text refers to local.echo at main.tf:3",
    ]);
}

#[test]
fn two_modules_may_feed_each_other() {
    let project = Project::new(
        r#"module "a" {
  source = "./m"
  peer   = module.b.id
}
module "b" {
  source = "./m"
  peer   = module.a.id
}"#,
    );
    project.write(
        "m/main.tf",
        r#"variable "peer" {}
resource "terraform_data" "own" {}
resource "terraform_data" "link" { input = var.peer }
output "id" { value = terraform_data.own.id }"#,
    );
    project.apply("").says(&["4 added"]);
    project.assert_no_changes("");
}

#[test]
fn one_run_reports_every_error() {
    let project = Project::new(
        r#"variable "zone" {}
locals {
  a = uper("a")
  b = var.zoen
}
resource "random_pet" "none" {
  count  = 0
  lenght = 2
  prefix = try(terraform_data.a[0].idd, "")
}
resource "terraform_data" "a" { count = 1 }
resource "random_pett" "b" {}
"#,
    );
    let hints = ["upper", "zone", "length", "id", "random_pet"]
        .map(|name| format!("did you mean `{name}`?"));
    let run = project
        .run("plan -input=false")
        .error(&hints.each_ref().map(String::as_str))
        .error(&["`zone` has no value"]);
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("Error: ")).count(), 6);
}

#[test]
fn the_same_error_in_many_instances_is_shown_once() {
    let project = Project::new(
        "resource \"terraform_data\" \"a\" {\n  count = 500\n  input = [][count.index]\n}",
    );
    let run = project.run("plan").error(&["terraform_data.a[0]"]);
    assert!(run.stderr.len() < 41_000, "{}", run.stderr.len());
}

#[test]
fn validate_finds_a_wrong_attribute_in_a_loop() {
    let project = Project::new(
        r#"variable "names" { type = set(string) }
resource "random_pet" "a" { for_each = var.names }
output "ids" { value = [for pet in random_pet.a : pet.ident] }"#,
    );
    project.run("validate").error(&["ident", "main.tf:3"]);
}

#[test]
fn adding_or_removing_count_keeps_the_object() {
    let configuration = |count: &str| format!("module \"m\" {{\n  source = \"./m\"\n  {count}\n}}");
    let project = Project::new(&configuration(""));
    project.write("m/main.tf", "resource \"terraform_data\" \"a\" { count = 1 }");
    project.apply("");
    project.write("main.tf", configuration("count = 1"));
    project.write("m/main.tf", "resource \"terraform_data\" \"a\" {}");
    assert_eq!(
        changes(&project.plan_json("")),
        ["module.m[0].terraform_data.a no-op module.m.terraform_data.a[0]"]
    );
    project.run("apply saved.plan").success().says(&["0 added, 0 changed, 0 destroyed"]);
    assert_eq!(project.run("state list").stdout, "module.m[0].terraform_data.a\n");
    project.assert_no_changes("");
}

#[test]
fn each_delete_says_why() {
    let project = Project::new(
        r#"resource "terraform_data" "gone" {}
resource "terraform_data" "fewer" { count = 2 }
resource "terraform_data" "keyed" { for_each = { a = 1, b = 2 } }
resource "terraform_data" "rekeyed" { count = 1 }
module "m" {
  source = "./m"
  count  = 2
}"#,
    );
    project.write("m/main.tf", "resource \"terraform_data\" \"a\" {}");
    project.apply("");
    project.write(
        "main.tf",
        r#"resource "terraform_data" "fewer" { count = 1 }
resource "terraform_data" "keyed" { for_each = { a = 1 } }
resource "terraform_data" "rekeyed" { for_each = {} }
module "m" {
  source = "./m"
  count  = 1
}"#,
    );
    assert_eq!(
        changes(&project.plan_json("")),
        [
            "terraform_data.fewer[1] delete delete_because_count_index",
            "terraform_data.gone delete delete_because_no_resource_config",
            "terraform_data.keyed[\"b\"] delete delete_because_each_key",
            "terraform_data.rekeyed[0] delete delete_because_wrong_repetition",
            "module.m[1].terraform_data.a delete delete_because_no_module",
        ]
    );
}

#[test]
fn a_data_source_waits_only_for_its_own_module_instance() {
    let project = Project::new(
        r#"variable "texts" { type = map(string) }
module "m" {
  source   = "./m"
  for_each = var.texts
  name     = each.key
  text     = each.value
}"#,
    );
    project.write(
        "m/main.tf",
        r#"variable "name" {}
variable "text" {}
resource "local_file" "a" {
  filename = var.name
  content  = var.text
}
data "local_file" "a" { filename = local_file.a.filename }"#,
    );
    project.apply(r#"-var 'texts={a="1",b="1"}'"#);
    assert_eq!(
        changes(&project.plan_json(r#"-var 'texts={a="1",b="2"}'"#)),
        [
            "module.m[\"b\"].data.local_file.a read read_because_dependency_pending",
            "module.m[\"b\"].local_file.a delete+create replace_because_cannot_update",
        ]
    );
}

#[test]
fn every_form_of_module_reference_works() {
    let project = Project::new(
        r#"module "one" { source = "./m" }
module "keyed" {
  source   = "./m"
  for_each = toset(["a", "0"])
}
module "counted" {
  source = "./m"
  count  = 1
}
output "all" {
  value = [
    module.one.o.n, module.one["o"].n, module.keyed.a.o.n, module.keyed["a"].o.n, module.keyed[0].o.n,
    module.counted["0"].o.n, module.counted[*].o.n, try(module.counted[1].o.n, "none"),
  ]
}"#,
    );
    project.write("m/main.tf", "output \"o\" { value = { n = 1 } }");
    project.apply("");
    assert_eq!(project.run("output -json all").json(), json!([1, 1, 1, 1, 1, 1, [1], "none"]));
}

#[test]
fn a_copy_of_a_secret_is_hidden_but_not_sensitive() {
    let project = Project::new(
        r#"variable "password" { sensitive = true }
resource "terraform_data" "a" { input = var.password }
resource "null_resource" "b" { triggers = { copy = terraform_data.a.output } }
output "copy" { value = terraform_data.a.output }"#,
    );
    project.apply("-var password=hunter2").never_says("hunter2");
    for command in [
        "show",
        "output",
        "state show null_resource.b",
        "plan -var password=other",
        "plan -destroy -var password=hunter2",
    ] {
        project.run(command).success().never_says("hunter2");
    }
    assert_eq!(
        project.run("output -json").json()["copy"],
        json!({"sensitive": false, "type": "string", "value": "hunter2"})
    );
    project.assert_no_changes("-var password=hunter2");
}

#[test]
fn a_secret_from_a_file_is_in_no_error() {
    let project = Project::new(
        r#"variable "pin" {
  type      = number
  sensitive = true
}"#,
    );
    project.write("terraform.tfvars", "pin = \"hunter2\"\n");
    project.run("plan").error(&["pin", "terraform.tfvars:1"]).never_says("hunter2");
}

#[test]
fn an_infinite_number_is_refused_before_anything_is_made() {
    Project::new("resource \"terraform_data\" \"a\" { input = [1 / 0] }")
        .run("plan")
        .error(&["infinite"]);
}

#[test]
fn a_folder_with_no_configuration_plans_no_destroy() {
    let project = Project::new("resource \"terraform_data\" \"a\" {}");
    project.apply("");
    std::fs::remove_file(project.path("main.tf")).unwrap();
    project.run("apply -auto-approve").error(&["no configuration files"]);
    project.run("destroy -auto-approve").success().says(&["1 destroyed"]);
}

#[test]
fn a_long_chain_is_ordinary() {
    let links: String = (1..=3000).map(|at| format!("  v{at} = local.v{} + 1\n", at - 1)).collect();
    let project = Project::new(&format!(
        "locals {{\n  v0 = 0\n{links}}}\noutput \"n\" {{ value = local.v3000 }}"
    ));
    project.apply("").says(&["n = 3000"]);
}

#[test]
fn too_many_instances_are_refused() {
    Project::new("resource \"terraform_data\" \"a\" { count = 1e30 }")
        .run("plan")
        .error(&["limit of 1000000"]);
}

#[test]
fn an_error_quotes_no_line_that_holds_a_secret() {
    let project = Project::new(
        "resource \"local_sensitive_file\" \"a\" {\n  content = \"hunter2\"\n  content_base64 = \"aHVudGVyMg==\"\n  filename = \"a\"\n}",
    );
    project
        .run("validate")
        .error(&["`content_base64`", "main.tf:"])
        .never_says("hunter2")
        .never_says("aHVu");
    project.run("validate -json").exits(1).never_says("hunter2").never_says("aHVu");
}
