use super::{commit, edit, listed, repository, state_of};
use crate::project::Project;

const SETTINGS: &str = r#"exclude = ["examples/*"]

root "app-dev" {
  path           = "app"
  var_files      = ["dev.tfvars"]
  backend_config = { path = "dev.tfstate" }
}

root "app-prod" {
  path           = "app"
  workspace      = "prod"
  var_files      = ["prod.tfvars"]
  backend_config = ["workspace_dir=states.tfstate.d"]
  env            = { TF_VAR_owner = "ops" }
  depends_on     = ["app-dev"]
}

root "dns" {
  depends_on = ["app"]
}
"#;

fn environments() -> Project {
    let app = "terraform {\n backend \"local\" {}\n}\nvariable \"size\" {}\nvariable \"owner\" { default = \"nobody\" }\n\
               resource \"terraform_data\" \"it\" { input = \"${terraform.workspace} ${var.size} ${var.owner}\" }\n\
               output \"it\" { value = terraform_data.it.input }";
    let dns = "data \"terraform_remote_state\" \"prod\" {\n backend = \"local\"\n workspace = \"prod\"\n \
               config = { workspace_dir = \"../app/states.tfstate.d\" }\n}\n\
               resource \"terraform_data\" \"it\" { input = data.terraform_remote_state.prod.outputs.it }";
    repository(&[
        (".esker.hcl", SETTINGS),
        ("app/main.tf", app),
        ("app/dev.tfvars", "size = \"small\""),
        ("app/prod.tfvars", "size = \"large\""),
        ("dns/main.tf", dns),
        ("examples/basic/main.tf", "resource \"terraform_data\" \"it\" {}"),
    ])
}

#[test]
fn one_folder_is_several_roots_each_with_its_own_state() {
    let project = environments();
    assert_eq!(
        listed(&project, ""),
        ["app-dev", "app-prod <- app-dev", "dns <- app-dev, app-prod"]
    );
    project.run("plan -all").exits(1).says(&["has not been initialized with its `backend_config`"]);
    project.run("init -all").success();
    project.apply("-all");
    project.assert_no_changes("-all");
    project.run("-root=app-dev output -raw it").success().says(&["default small nobody"]);
    assert!(project.read("app/states.tfstate.d/prod/terraform.tfstate").contains("prod large ops"));
    assert!(state_of(&project, "dns").contains("prod large ops"));
    project
        .run("-root=app output")
        .error(&["the root modules in that folder are `app-dev`, `app-prod`"]);
    assert_eq!(project.git("status --porcelain"), "");
    project
        .run("-chdir=app roots")
        .success()
        .says(&["app-dev . default", "app-prod . prod app-dev"])
        .never_says("dns");

    edit(&project, ".esker.hcl", "dev.tfstate", "moved.tfstate");
    project.run("-root=app-dev plan").error(&["run `esker init -all`"]);
    project.run("init -all").exits(1).says(&["The backend has changed"]);
}

#[test]
fn the_base_of_a_review_has_the_settings_that_it_had() {
    let project = environments();
    project.git("switch -c change");
    edit(&project, ".esker.hcl", "[\"prod.tfvars\"]", "[\"dev.tfvars\"]");
    project.write(".esker.hcl", project.read(".esker.hcl") + "root \"app-new\" {\n path = \"app\"\n workspace = \"new\"\n var_files = [\"dev.tfvars\"]\n}\n");
    commit(&project);
    project.run("review -all -base=main -offline").success().says(&[
        "| `app-new` | 1 to create, 1 output to change |",
        "| `app-prod` | 1 to update, 1 output to change |",
        "| `dns` | 1 to update |",
        "**`dns`: `terraform_data.it`**, from `var.size` at `app/dev.tfvars:1`",
    ]);
}

#[test]
fn two_roots_with_one_state_are_refused() {
    let block = "terraform {\n backend \"local\" { path = \"../shared.tfstate\" }\n}\nresource \"terraform_data\" \"it\" {}";
    let project = repository(&[("a/main.tf", block), ("b/main.tf", block)]);
    assert_eq!(listed(&project, ""), ["a", "b"]);
    for command in ["plan", "review", "apply -auto-approve", "destroy -auto-approve"] {
        project
            .run(&format!("{command} -all"))
            .error(&["The root modules `a` and `b` have the same state"]);
    }
}

#[test]
fn each_mistake_in_the_file_has_its_line() {
    let project = repository(&[
        ("a/main.tf", "output \"it\" { value = 1 }"),
        ("b/main.tf", "output \"it\" { value = 1 }"),
    ]);
    for (text, phrase) in [
        ("exlude = []", "did you mean `exclude`?"),
        ("exclude = \"a\"", "must be a list(string)"),
        ("exclude = [\"a***\"]", "is not a valid pattern"),
        ("unit \"a\" {}", "Unsupported block"),
        ("root \"a\" { varfiles = [] }", "did you mean `var_files`?"),
        ("root \"a\" { workspace = \"x/y\" }", "is not allowed"),
        ("root \"a\" { workspace = var.name }", ".esker.hcl:1"),
        ("root \"a\" { env = { TF_CLI_ARGS = \"-x\" } }", "cannot be set for a single root module"),
        (
            "root \"a\" { depends_on = [\"c\"] }",
            "`depends_on` refers to `c`, which is not a root module",
        ),
        ("root \"c\" {}", "has no configuration files"),
        ("root \"b\" { path = \"a\" }", "has the name of another root"),
        ("root \"../x\" { path = \"a\" }", "Invalid name for a `root` block"),
        ("root \"x\" { path = \"..\" }", "is not in the folder"),
        ("root \"a\" {}\nroot \"./a\" {}", "declared twice"),
        ("root \"a\" {}\nexclude = [\"a\"]", "also left out"),
        (
            "root \"a\" { depends_on = [\"b\"] }\nroot \"b\" { depends_on = [\"a\"] }",
            "cycle: b -> a -> b",
        ),
    ] {
        project.write(".esker.hcl", text);
        project.run("roots").error(&[phrase, ".esker.hcl:"]);
    }
    project.write(".esker.hcl", "\u{feff}exclude = [\r\n\t\"./a/\", \"typo\",\r\n]\r\n");
    project.run("roots").success().says(&["`exclude` has `typo`, which matches no root module"]);
    assert_eq!(listed(&project, ""), ["b"]);
}
