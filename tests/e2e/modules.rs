//! Module sources that are computed, and `provider_meta` blocks.

use crate::project::Project;

fn with_flavours() -> Project {
    let project = Project::new(
        r#"
        variable "flavour" {}
        module "m" { source = "./${lower(var.flavour)}" }
        output "name" { value = module.m.name }
        "#,
    );
    for name in ["mint", "plum"] {
        let text = format!(
            "resource \"terraform_data\" \"{name}\" {{}}\noutput \"name\" {{ value = \"{name}\" }}"
        );
        project.write(&format!("{name}/main.tf"), text);
    }
    project
}

#[test]
fn every_command_that_loads_modules_takes_variables() {
    let project = with_flavours();
    project.write("plum.tfvars", "flavour = \"plum\"");
    project.run("init").error(&["variable `flavour` has no value", "needed by this `source`"]);
    project.run("init -var flavour=MINT").success().says(&["is in mint"]);
    project.run("validate -var-file plum.tfvars").success();
    project.run("validate -var-file none.tfvars").error(&["Cannot read `none.tfvars`"]);
    project.run("providers schema -json -var flavour=mint").success();
    project.run("graph -var flavour=plum").success().says(&["terraform_data.plum"]);
    project.run_with_stdin("console -var flavour=plum", "module.m.name").says(&["\"plum\""]);
    project.run("import -var flavour=mint module.m.terraform_data.mint id").success();
    project.env("TF_VAR_flavour", "mint").run("validate").success();
}

#[test]
fn a_saved_plan_keeps_the_module_that_was_chosen() {
    let project = with_flavours();
    let plan = project.plan_json("-var flavour=mint");
    assert_eq!(plan["configuration"]["root_module"]["module_calls"]["m"]["source"], "./mint");
    project.write("terraform.tfvars", "flavour = \"plum\"");
    project.run("apply saved.plan").success();
    assert_eq!(project.run("output -raw name").success().stdout, "mint");
}

#[test]
fn a_source_follows_the_workspace() {
    let project = with_flavours();
    project.write("override.tf", r#"module "m" { source = "./${terraform.workspace}" }"#);
    project.run("workspace new plum").success();
    project.run("plan -var flavour=mint").success().says(&["module.m.terraform_data.plum"]);
}

#[test]
fn a_variable_that_a_source_needs_is_asked_for_once() {
    let run = with_flavours().run_with_stdin("plan", "plum\nmint\n").success();
    assert_eq!(run.stdout.matches("Enter a value").count(), 1);
    run.says(&["module.m.terraform_data.plum"]);
}

#[test]
fn provider_meta_is_refused_only_where_a_provider_would_get_it() {
    let project = Project::new(
        r#"
        terraform {
          provider_meta "aws" { user_agent = ["a"] }
          provider_meta "terraform" { name = "a" }
        }
        variable "copies" {}
        resource "terraform_data" "a" { count = var.copies }
        module "m" { source = "./child" }
        "#,
    );
    project.write("child/main.tf", r#"resource "terraform_data" "b" {}"#);
    project.run("validate").success();
    project.apply("-var copies=0");
    project.run("plan -var copies=1").error(&["`terraform` does not support `provider_meta`"]);
}
