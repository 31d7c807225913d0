use super::data;
use crate::project::{Project, changes};

#[test]
fn enabled_switches_a_resource_or_a_module() {
    let project = Project::new(&format!(
        r#"variable "on" {{ type = bool }}
        module "m" {{
          source = "./m"
          lifecycle {{ enabled = var.on }}
        }}
        output "nulls" {{ value = [terraform_data.a == null, module.m == null] }}
        {}"#,
        data("a", "lifecycle { enabled = var.on }")
    ));
    project.write("m/main.tf", data("b", ""));
    project.apply("-var on=true").says(&["2 added", "[ false, false, ]"]);
    project.apply("-var on=false").says(&["`enabled` is false", "2 destroyed", "[ true, true, ]"]);
    project.write("main.tf", data("a", "count = 1\nlifecycle { enabled = true }"));
    project.run("validate").error(&["`enabled`", "`count`"]);
}

#[test]
fn prevent_destroy_takes_variables_and_locals() {
    let project = Project::new(&format!(
        "variable \"stage\" {{}}\nlocals {{ is_live = var.stage == \"live\" }}\n{}",
        data("a", "lifecycle { prevent_destroy = local.is_live }")
    ));
    project.apply("-var stage=live");
    project.run("plan -destroy -var stage=live").error(&["`prevent_destroy`", "terraform_data.a"]);
    project.run("plan -replace=terraform_data.a -var stage=live").error(&["would replace"]);
    project.run("destroy -auto-approve -var stage=test").success();
}

#[test]
fn state_remembers_prevent_destroy() {
    let project = Project::new(&data("a", ""));
    project.apply("");
    project.write("main.tf", data("a", "lifecycle { prevent_destroy = true }"));
    project.apply("").says(&["No changes."]);
    project.write("main.tf", "");
    project.run("plan").success().says(&["Warning: This plan destroys an object that had"]);
    project.write("main.tf", "removed { from = terraform_data.a }");
    project.run("plan").success().says(&["1 to forget"]).never_says("prevent_destroy");
}

#[test]
fn an_ignored_value_passes_through_no_state_function_again() {
    let thing = |script, note| {
        format!(
            "resource \"lab_thing\" \"a\" {{\nname = \"a\"\nscript = \"{script}\"\n\
             note = \"{note}\"\nlifecycle {{ ignore_changes = [script] }}\n}}"
        )
    };
    let project = Project::lab(&thing("one", "x"));
    let script =
        || project.state_json()["resources"][0]["instances"][0]["attributes"]["script"].clone();
    project.apply("");
    let digest = script();
    project.write("main.tf", thing("two", "x"));
    project.assert_no_changes("");
    project.write("main.tf", thing("two", "y"));
    let plan = project.plan_json("");
    assert_eq!(changes(&plan), ["lab_thing.a update"]);
    assert_eq!(plan["resource_changes"][0]["change"]["after"]["script"], digest);
    project.apply("");
    assert_eq!(script(), digest);
}

#[test]
fn a_check_reads_last_and_only_warns() {
    let project = Project::new(
        r#"resource "local_file" "a" {
          filename = "a"
          content  = "down"
        }
        check "health" {
          data "local_file" "status" { filename = "a" }
          assert {
            condition     = data.local_file.status.content == "up"
            error_message = "It is ${data.local_file.status.content}."
          }
        }"#,
    );
    project.apply("").says(&["1 added", "Warning: An assertion of check.health", "It is down."]);
    project.run("plan -detailed-exitcode").success().says(&["It is down."]);
}
