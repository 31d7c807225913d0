//! `-base`, with state and offline.

use insta::assert_snapshot;

use super::{change_estate, estate};
use crate::project::Project;

#[test]
fn what_was_pending_stands_apart_and_the_work_tree_is_left_alone() {
    let project = estate();
    project.apply("");
    project.edit("main.tf", &[("\"gateway\"", "\"gateway-2\""), ("-db", "-database")]);
    project.branch_off();
    change_estate(&project);
    project.git("switch main --quiet --merge");
    project.git("commit --allow-empty -m later");
    project.git("switch change --quiet --merge");
    let status = project.git("status --porcelain --ignored");
    assert_snapshot!(project.review("-base=main"));
    assert_eq!(project.git("status --porcelain --ignored"), status);
}

#[test]
fn offline_needs_no_state_and_calls_no_service() {
    let project = estate();
    project.branch_off();
    assert!(
        project
            .review("-base=main -offline")
            .starts_with("### ✅ No changes (offline, with no state)\n")
    );
    change_estate(&project);
    assert_snapshot!(project.review("-base=main -offline"));
    assert!(!project.path("service").exists() && !project.path("esker.db").exists());
}

#[test]
fn what_offline_cannot_know_may_be_replaced() {
    let project = Project::lab(
        r#"terraform {
  backend "s3" {}
}
variable "unset" { type = string }
variable "names" { type = set(string) }
data "lab_lookup" "image" { id = "id-1" }
resource "lab_thing" "base" {
  name = var.unset
  provisioner "local-exec" { command = "touch provisioned" }
}
resource "terraform_data" "steady" { triggers_replace = [lab_thing.base.etag, data.lab_lookup.image.name, upper(var.unset)] }
resource "terraform_data" "wrapped" { triggers_replace = lab_thing.base.id }
resource "terraform_data" "follower" { triggers_replace = terraform_data.wrapped.id }
resource "terraform_data" "each" {
  for_each = var.names
  input    = "old ${each.key}"
}
"#,
    );
    project.branch_off();
    project.edit(
        "main.tf",
        &[("= lab_thing.base.id", "= lower(lab_thing.base.id)"), ("old ", "new ")],
    );
    assert_snapshot!(project.review("-base=main -offline"));
    assert!(!project.path("provisioned").exists() && !project.path("service").exists());
    project
        .run("review -base=main -offline -fail-on=replace")
        .exits(3)
        .says(&["terraform_data.wrapped may be replaced"]);
}

#[test]
fn each_revision_reads_its_own_files_and_modules() {
    let project = Project::empty();
    project.write(
        "infra/main.tf",
        "variable \"zone\" {}\nmodule \"m\" {\n  source = \"../modules/m\"\n  zone = var.zone\n}\n",
    );
    project.write("infra/prod.tfvars", "zone = \"north\"\n");
    project.write(
        "modules/m/main.tf",
        r#"variable "zone" {}
resource "terraform_data" "script" { triggers_replace = file("${path.module}/boot.sh") }
resource "terraform_data" "place" { triggers_replace = [abspath(path.module), path.cwd, path.root] }
resource "terraform_data" "zone" { input = var.zone }
"#,
    );
    project.write("modules/m/boot.sh", "one");
    project.branch_off();
    project.write("modules/m/boot.sh", "two");
    project.write("infra/prod.tfvars", "zone = \"south\"\n");
    let absolute = project.path("infra/prod.tfvars");
    for file in ["prod.tfvars", absolute.to_str().unwrap()] {
        let run = project
            .run(&format!("-chdir=infra review -base=main -offline -var-file={file}"))
            .success();
        run.says(&[
            "`infra`: 1 to replace, 1 to update",
            "- triggers_replace = \"one\"",
            "- input = \"north\"",
        ]);
    }
    project.write(
        "new/main.tf",
        "variable \"a\" {}\nresource \"terraform_data\" \"a\" { input = var.a }",
    );
    project.run("-chdir=new review -base=main -offline -var a=1").success().says(&["1 to create"]);
}

#[test]
fn a_base_that_cannot_be_planned_stops_only_an_offline_review() {
    let project = Project::new("resource \"terraform_data\" \"a\" { input = var.missing }");
    project.branch_off();
    project.write("main.tf", "resource \"terraform_data\" \"a\" {}");
    project
        .run("review -base=main")
        .success()
        .says(&["1 to create", "Planning the base branch failed"]);
    project.run("review -base=main -offline").error(&["In the base"]);
}

#[test]
fn a_shallow_checkout_is_told_what_to_fetch() {
    let project = estate();
    project.branch_off();
    project.git("commit --allow-empty -m change");
    project.git(&format!("clone --depth=1 file://{} shallow", project.path("").display()));
    project.run("-chdir=shallow review -base=main -offline").error(&["git fetch", "--unshallow"]);
}
