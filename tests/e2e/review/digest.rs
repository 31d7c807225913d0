//! What a digest covers beyond the values that a plan shows.

use super::gates::digest;
use crate::project::Project;

const SEED: &str = "resource \"terraform_data\" \"seed\" {}\n";

/// Each edit changes the digest if `differs`, and otherwise leaves it as it is. The files are
/// put back after each.
#[track_caller]
fn assert_edits(project: &Project, differs: bool, edits: &[(&str, &str, &str)]) {
    let reviewed = digest(project, "");
    for (file, old, new) in edits {
        let original = project.read(file);
        project.edit(file, &[(old, new)]);
        assert_eq!(digest(project, "") != reviewed, differs, "{old} -> {new}");
        project.write(file, original);
    }
}

#[test]
fn it_covers_each_provisioner_that_would_run() {
    let project = Project::new(
        r#"locals { word = "reviewed" }
        resource "terraform_data" "a" {
          provisioner "local-exec" {
            command     = "touch ${local.word}-${self.id}"
            environment = { A = "one", B = "two" }
          }
          provisioner "local-exec" {
            when    = destroy
            command = "touch gone"
          }
        }"#,
    );
    let later = ("main.tf", "touch gone", "touch other");
    assert_edits(
        &project,
        false,
        &[later, ("main.tf", "A = \"one\", B = \"two\"", "B = \"two\"\nA = \"one\"")],
    );
    let edits = [
        ("reviewed", "other"),
        ("\"one", "\"three"),
        ("environment", "on_failure = continue\nenvironment"),
    ];
    assert_edits(&project, true, &edits.map(|(old, new)| ("main.tf", old, new)));

    project.apply("");
    let reviewed = digest(&project, "-destroy");
    project.edit("main.tf", &[(later.1, later.2)]);
    project.run(&format!("destroy -auto-approve -expect={reviewed}")).error(&["not the plan"]);
    assert!(!project.path("other").exists());
}

#[test]
fn it_covers_how_an_unknown_value_is_computed_through_locals_modules_and_files() {
    let project = Project::new(&format!(
        r#"{SEED}
        variable "rights" {{ default = {{ a = "read", unused = "x" }} }}
        locals {{
          named  = "name-${{terraform_data.seed.id}}"
          unused = "spare"
        }}
        module "m" {{
          source   = "./m"
          for_each = {{ k = "each-${{local.named}}" }}
          given    = {{ text = each.value }}
        }}
        resource "terraform_data" "a" {{
          input = [module.m["k"].out, "${{var.rights.a}} ${{local.named}}"]
          triggers_replace = [for name in ["t.tpl"] : templatefile(name, {{ id = local.named }})]
        }}
        output "o" {{ value = lower(terraform_data.seed.id) }}"#
    ));
    project.write("t.tpl", "allow ${id} ${file(\"inner.txt\")}");
    project.write("inner.txt", "some");
    project.write(
        "m/main.tf",
        "variable \"given\" { type = object({ text = string, size = optional(number, 1) }) }\n\
         output \"out\" { value = upper(var.given.text) }\noutput \"other\" { value = 1 }",
    );
    assert_edits(
        &project,
        true,
        &[
            ("main.tf", "name-", "other-"),
            ("main.tf", "each-", "every-"),
            ("main.tf", "read", "write"),
            ("main.tf", "lower(", "title("),
            ("m/main.tf", "upper", "lower"),
            ("m/main.tf", "number, 1", "number, 2"),
            ("t.tpl", "allow", "deny"),
            ("inner.txt", "some", "all"),
        ],
    );
    assert_edits(
        &project,
        false,
        &[
            ("main.tf", "spare", "other"),
            ("main.tf", "unused = \"x\"", "unused = \"y\""),
            ("main.tf", "input = [", "# A comment.\ninput = [ /* here */\n"),
            (
                "main.tf",
                "lower(terraform_data.seed.id)",
                "\"${(lower( terraform_data.seed.id ))}\"",
            ),
            ("m/main.tf", "value = 1", "value = 2"),
        ],
    );
}

#[test]
fn it_covers_the_order_and_the_conditions_that_wait_for_the_apply() {
    let project = Project::new(&format!(
        r#"{SEED}resource "terraform_data" "a" {{
          depends_on = [terraform_data.seed]
          lifecycle {{
            postcondition {{
              condition     = length(self.id) > 3
              error_message = "Short."
            }}
          }}
        }}"#
    ));
    assert_edits(
        &project,
        true,
        &[("main.tf", "[terraform_data.seed]", "[]"), ("main.tf", "> 3", "> 0")],
    );
    assert_edits(&project, false, &[("main.tf", "Short.", "Too short.")]);
}

#[test]
fn it_covers_a_providers_settings_but_not_how_it_signs_in() {
    let project = Project::lab(
        r#"variable "token" {
          default   = "reader"
          ephemeral = true
        }
        provider "lab" {
          region = "north"
          token  = var.token
        }
        provider "lab" {
          alias  = "idle"
          region = "east"
        }
        resource "lab_thing" "a" { name = "a" }"#,
    );
    assert_edits(&project, true, &[("main.tf", "north", "south")]);
    let same = [("reader", "writer"), ("token  = var.token", ""), ("east", "west")];
    assert_edits(&project, false, &same.map(|(old, new)| ("main.tf", old, new)));

    let reviewed = digest(&project, "");
    project.run("plan -out=saved.plan").success();
    assert_eq!(digest(&project, "saved.plan"), reviewed);
    project.run(&format!("apply -var token=writer -expect={reviewed} saved.plan")).success();
}

#[test]
fn it_covers_a_setting_that_is_known_only_after_apply() {
    let project = Project::lab(
        r#"resource "terraform_data" "zone" { input = "north" }
        provider "lab" { region = "${terraform_data.zone.output}east" }
        resource "lab_thing" "a" { name = "a" }"#,
    );
    assert_edits(&project, true, &[("main.tf", "east", "west")]);
}

#[test]
fn a_review_that_planned_nothing_is_an_error() {
    let project = Project::empty();
    project.write("envs/prod/main.tf", SEED);
    project.branch_off();
    let nothing = ["The review failed", "nothing to review"];
    project.run("review -base=main -offline").exits(1).says(&nothing).never_says("No changes");
    project.run("review -destroy").exits(1).says(&nothing);
    project.run("-chdir=envs/prod review -target=terraform_data.other").exits(1).says(&nothing);
    project.write("versions.tf", "terraform {}");
    project.run("review").exits(1).says(&nothing);
    project.write("plan.json", r#"{"format_version": "1.2", "planned_values": {}}"#);
    project.run("review plan.json").exits(1).says(&nothing);

    project.write("main.tf", "resource \"terraform_data\" \"off\" { count = 0 }");
    project.run("review").success().says(&["No changes"]);
}
