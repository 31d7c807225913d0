//! Values that depend on more than one expression, and must be those of Terraform.

use crate::project::Project;

#[test]
fn crlf_in_a_heredoc_is_kept_except_in_a_hcl_module() {
    let project = Project::empty();
    let write = |name: &str, text: &str| project.write(name, text.replace('\n', "\r\n"));
    write(
        "main.tf",
        r#"
        variable "given" {}
        module "own" { source = "./own" }
        locals {
          text = <<-EOT
            a

              ${1}
          EOT
        }
        output "all" { value = jsonencode([local.text, var.given, module.own.texts]) }
        "#,
    );
    write(
        "own/main.hcl",
        "output \"texts\" {\nvalue = [<<A\nc\nA\n, <<A\n${2}\nA\n, \"\\r\\n\"]\n}",
    );
    write("given.hcl", "given = <<EOT\nb\nEOT\n");
    project.apply("-var-file=given.hcl");
    let all = project.run("output -raw all").success().stdout;
    assert_eq!(all, r#"["a\r\n\r\n  1\r\n","b\r\n",["c\n","2\n","\r\n"]]"#);
}

#[test]
fn numbers_of_every_precision_survive_a_saved_plan_and_the_state() {
    let project = Project::new(
        r#"
        locals {
          third   = length("a") / length("abc")
          numbers = [local.third, pow(2, 0.5), pow(2, 60), pow(2, 64), 0 * -1]
        }
        resource "terraform_data" "a" {
          count            = 2
          input            = "${count.index / length("abc")}!"
          triggers_replace = local.numbers
        }
        output "numbers" { value = local.numbers }
        output "text" { value = "${terraform_data.a[1].output} ${jsonencode(local.numbers)}" }
        "#,
    );
    project.run("plan -out=saved").success();
    project.run("apply saved").success();
    project.assert_no_changes("");
    assert_eq!(
        project.run("output -raw text").success().stdout,
        "0.33333333333333333334! \
         [0.33333333333333333334,1.4142135623730951,1152921504606847000,18446744073709550000,-0]"
    );
}

#[test]
fn an_overridden_type_keeps_the_original_optional_defaults() {
    let project = Project::new(
        r#"
        variable "a" {
          type    = object({ x = optional(string, "old"), y = optional(string, "old") })
          default = {}
        }
        variable "b" { type = object({ x = optional(string, "old") }) }
        variable "c" { default = {} }
        variable "d" { type = object({ x = optional(string, "old") }) }
        output "all" { value = jsonencode([var.a, var.b, var.c, var.d]) }
        "#,
    );
    let ty = r#"type = object({ x = optional(string, "new"), z = optional(string, "new") })"#;
    let blocks = [("a", ""), ("b", ""), ("c", ""), ("d", "default = {}")]
        .map(|(name, default)| format!("variable \"{name}\" {{\n{ty}\n{default}\n}}\n"));
    project.write("override.tf", blocks.concat());
    project.apply("-var b={}");
    assert_eq!(
        project.run("output -raw all").success().stdout,
        r#"[{"x":"old","z":null},{"x":"old","z":null},{"x":null,"z":null},{"x":"new","z":"new"}]"#
    );
}
