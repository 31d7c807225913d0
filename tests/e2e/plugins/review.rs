//! Reviews against a base, which is planned in a copy of the folder.

use super::{calls, count, project, thing};

#[test]
fn an_offline_review_configures_nothing_and_finds_the_base_its_provider() {
    let project = project(
        &(thing("name = \"a\"")
            + "ephemeral \"fake_lease\" \"a\" {}\ndata \"fake_caller\" \"a\" {}"),
    );
    project.git("init --quiet");
    project.git("add main.tf required.tf .terraform.lock.hcl");
    project.git("commit -m base");
    project.write("main.tf", project.read("main.tf").replace("name = \"a\"", "name = \"b\""));
    let review = project.run("review -base=HEAD -offline -format=json").success().json();
    assert_eq!(review["counts"]["replace"], 1, "{review}");
    let made = calls(&project);
    assert!(count(&made, "PlanResourceChange") > 0);
    assert_eq!(["Configure", "Open", "ReadData"].map(|it| count(&made, it)), [0; 3]);

    // The branch drops the provider, so the base has to install it by itself.
    project.write("main.tf", "");
    project.write("required.tf", "");
    project.run("init").success();
    let mirror = format!(
        "provider_installation {{\nfilesystem_mirror {{ path = {:?} }}\n}}",
        project.path("mirror")
    );
    project.write("cli.tfrc", mirror);
    let mut review = project.command("review -base=HEAD -offline -format=json");
    let review =
        project.finish(review.env("TF_CLI_CONFIG_FILE", project.path("cli.tfrc"))).success().json();
    assert_eq!(review["counts"]["destroy"], 1, "{review}");
}

#[test]
fn what_a_provider_cannot_plan_offline_is_a_may_and_a_mistake_still_fails() {
    let quirks = ["none", "crashes-planning", "calls-its-service", "reads-its-id"];
    let things = format!(
        "resource \"fake_thing\" \"a\" {{\nfor_each = toset({quirks:?})\nname = \"old\"\nquirk = each.key\n}}"
    );
    let project = project(&things);
    project.git("init --quiet");
    project.git("add main.tf required.tf .terraform.lock.hcl");
    project.git("commit -m base");
    project.write("main.tf", things.replace("old", "new"));
    project.run("review -base=HEAD -offline").success().says(&[
        "2 to replace, 2 may be replaced",
        "crashes when it cannot reach its service",
        "connection refused",
    ]);
    project.write("main.tf", things.replace("old", "forbidden"));
    project.run("review -base=HEAD -offline").error(&["That name is forbidden"]);
    project.write(
        "main.tf",
        format!(
            "variable \"size\" {{}}\n{}",
            things.replace("each.key", "\"takes-no-unknown\"\nsize = var.size")
        ),
    );
    project.run("review -base=HEAD -offline").success().says(&["Something is missing"]);
}

#[test]
fn a_cycle_that_rests_on_a_may_is_a_warning() {
    let config = r#"
resource "terraform_data" "cluster" { triggers_replace = "old" }
provider "fake" { token = terraform_data.cluster.id }
resource "fake_thing" "a" {
  name  = "old"
  quirk = "calls-its-service"
}"#;
    let project = project(config);
    project.git("init --quiet");
    project.git("add main.tf required.tf .terraform.lock.hcl");
    project.git("commit -m base");
    project.write("main.tf", config.replace("old", "new"));
    project
        .run("review -base=HEAD -offline")
        .success()
        .says(&["1 may be replaced", "may fail on a cycle"]);
}
