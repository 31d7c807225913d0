//! `-base` in a folder that git ignores, into which a tool such as Terragrunt has copied a module.

use crate::project::Project;

const COPY: &str = "live/cache/abc";
const MODULE: &str = r#"
variable "zone" { default = "north" }
module "part" { source = "../part" }
resource "terraform_data" "a" { triggers_replace = 1 }
resource "terraform_data" "zoned" { triggers_replace = var.zone }
"#;

fn copy(project: &Project, files: &[&str]) {
    files.iter().for_each(|it| {
        project.write(&format!("{COPY}/{it}"), project.read(&format!("modules/{it}")))
    });
}

fn applied() -> Project {
    let project = Project::empty();
    project.write("modules/app/main.tf", MODULE);
    project.write("modules/part/main.tf", "resource \"terraform_data\" \"b\" { input = 1 }");
    project.write("live/terragrunt.hcl", "inputs = { zone = \"north\" }");
    project.write("live/.gitignore", "cache/\n");
    project
        .write(&format!("{COPY}/app/generated.tf"), "resource \"terraform_data\" \"generated\" {}");
    project.branch_off();
    copy(&project, &["app/main.tf", "part/main.tf"]);
    project.run(&format!("-chdir={COPY}/app apply -auto-approve")).success();
    project
}

#[test]
fn the_base_has_the_earlier_files_of_the_original() {
    let project = applied();
    project.edit("modules/app/main.tf", &[("= 1", "= 2")]);
    project.edit("modules/part/main.tf", &[("= 1", "= 2")]);
    project.write("modules/app/new.tf", "resource \"terraform_data\" \"new\" {}");
    copy(&project, &["app/main.tf", "app/new.tf", "part/main.tf"]);
    for flags in ["", "-offline"] {
        let review = project.run(&format!("-chdir={COPY}/app review -base=main {flags}")).success();
        review.says(&["1 to replace, 1 to update, 1 to create"]).never_says("pending");
    }
    assert!(project.path(&format!("{COPY}/app/new.tf")).exists());
}

#[test]
fn other_inputs_are_never_called_pending_or_unchanged() {
    let project = applied().env("TF_VAR_zone", "south");
    project.edit("live/terragrunt.hcl", &[("north", "south")]);
    let review =
        |flags| project.run(&format!("-chdir={COPY}/app review -base=main {flags}")).success();
    review("").says(&["1 to replace"]).never_says("not from this branch");
    review("-offline").says(&["1 may be replaced"]);
}
