//! Secrets that recur without their marks, and users' text that must stay text.

use serde_json::json;

use crate::project::Project;

const SECRET: &str = "hunter2hunter2";
const VARIABLE: &str = "variable \"pw\" { sensitive = true }\n";
const READERS: [&str; 7] = [
    "show",
    "state show '*'",
    "state show -json '*'",
    "state sql 'select * from resources, outputs'",
    "state report",
    "state report -json",
    "state diff 0",
];

fn with_secret(hcl: &str) -> Project {
    Project::new(&format!("{VARIABLE}{hcl}")).env("TF_VAR_pw", SECRET)
}

#[track_caller]
fn assert_hidden(project: &Project, commands: &[&str], secret: &str) {
    commands.iter().for_each(|command| _ = project.run(command).success().never_says(secret));
}

#[cfg(unix)]
#[test]
fn an_error_hides_a_secret_that_is_only_part_of_an_argument() {
    for (expression, text) in
        [("var.pw", SECRET), ("strrev(var.pw)", "2retnuh2retnuh"), ("substr(var.pw, 5, 2)", " r2 ")]
    {
        let project = with_secret(&format!(
            r#"data "local_command" "c" {{
              command   = "sh"
              arguments = ["-c", "echo 'refused ${{{expression}}} today' >&2; exit 1"]
            }}"#
        ));
        for command in ["plan", "plan -json", "review", "review -format=html"] {
            project
                .run(command)
                .exits(1)
                .says(&["refused (sensitive value) today"])
                .never_says(text);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_provisioner_does_not_print_a_secret_from_its_environment() {
    let project = with_secret(
        r#"resource "terraform_data" "a" {
          provisioner "local-exec" { command = "echo is $TF_VAR_pw; exit 1" }
        }"#,
    );
    project.run("apply -auto-approve").exits(1).says(&["is (sensitive value)"]).never_says(SECRET);
}

#[test]
fn a_providers_copy_is_hidden_with_all_that_is_computed_from_it() {
    let project = with_secret(
        r#"variable "pin" { sensitive = true }
        variable "n" { default = 0 }
        resource "random_shuffle" "s" { input = [var.pw] }
        resource "random_pet" "r" { prefix = var.pin }
        resource "local_file" "f" {
          filename = "f.txt"
          content  = var.pin
        }
        resource "terraform_data" "derived" {
          count = var.n
          input = [strrev(random_shuffle.s.result[0]), "pet ${random_pet.r.id}"]
        }"#,
    )
    .env("TF_VAR_pin", "9zq");
    let sha1 = hex::encode(<sha1::Sha1 as sha1::Digest>::digest("9zq"));
    project.apply("").never_says("9zq").never_says(&sha1);
    for secret in [SECRET, "2retnuh", "9zq", &sha1] {
        assert_hidden(
            &project,
            &["plan -var n=1", "review -var n=1", "plan -destroy", "show"],
            secret,
        );
    }
    project.assert_no_changes("");
    // The id outlives the secret that it was made from.
    project.run("plan -var pin=8yp").success().never_says("9zq");
    project.run("show -show-sensitive").success().says(&[SECRET, "9zq-"]);
}

#[test]
fn a_data_source_that_reads_a_secret_back_hides_it() {
    let project = Project::new(
        r#"resource "random_password" "p" {
          length  = 20
          special = false
        }
        resource "local_file" "f" {
          filename = "f.txt"
          content  = "password=${random_password.p.result}"
        }
        data "local_file" "f" { filename = local_file.f.filename }
        output "text" { value = upper(data.local_file.f.content) }"#,
    );
    let run = project.apply("");
    let password = project.read("f.txt").replace("password=", "");
    run.never_says(&password.to_uppercase());
    project.apply("");
    assert_hidden(&project, &READERS, &password);
}

#[test]
fn what_nonsensitive_lets_through_shows() {
    let project = with_secret("resource \"terraform_data\" \"a\" { input = nonsensitive(var.pw) }");
    project.apply("").says(&[SECRET]);
    project.run("show").success().says(&[SECRET]);
}

#[test]
fn history_hides_what_was_marked_later() {
    let hcl = |is_marked: bool, name: &str| {
        format!(
            "variable \"pw\" {{ sensitive = {is_marked} }}\n\
             resource \"null_resource\" \"a\" {{ triggers = {{ pw = var.pw, team = \"web\" }} }}\n\
             resource \"terraform_data\" \"{name}\" {{ input = \"x ${{var.pw}}\" }}\n\
             output \"pw\" {{\nvalue = var.pw\nsensitive = {is_marked}\n}}"
        )
    };
    let project = Project::new(&hcl(false, "first"));
    project.apply("-var pw=older-secret");
    project.write("main.tf", hcl(false, "second"));
    project.apply(&format!("-var pw={SECRET}"));
    project.write("main.tf", hcl(true, "third"));
    project.run(&format!("plan -var pw={SECRET}")).success().never_says(SECRET);
    project.apply(&format!("-var pw={SECRET}"));
    let past = [
        "state diff 2",
        "state diff 0 2",
        "state show -at 2 '*'",
        "state sql -at 2 'select * from resources, outputs'",
    ];
    assert_hidden(&project, &past, SECRET);
    // An earlier value of an attribute that is sensitive now was a secret too.
    project.run("state show -at 1 null_resource.a").success().says(&["web"]).never_says("older");
    project.run("state diff 0 2 -show-sensitive").success().says(&[SECRET]);

    project.run("state restore -auto-approve 2").success();
    assert_hidden(&project, &READERS, SECRET);
    assert_hidden(&project, &["output"], SECRET);
    project.run("state restore -auto-approve 2").success().says(&["already as it was"]);
}

fn state_file(resources: &[(&str, &str, serde_json::Value)]) -> String {
    let resource = |(provider, ty, instance): &(&str, &str, serde_json::Value)| {
        let provider = format!("provider[\"registry.terraform.io/hashicorp/{provider}\"]");
        json!({ "mode": "managed", "type": ty, "name": "a", "provider": provider, "instances": [instance] })
    };
    let resources = Vec::from_iter(resources.iter().map(resource));
    let outputs = json!({ "o": { "value": "shown", "type": "string" } });
    json!({ "version": 4, "serial": 1, "lineage": "l", "outputs": outputs, "resources": resources })
        .to_string()
}

#[test]
fn with_no_schema_a_pushed_object_shows_only_its_id() {
    let key =
        json!({ "schema_version": 1, "attributes": { "id": "key-1", "private_key_pem": SECRET } });
    let project = Project::empty();
    project.write("s.json", state_file(&[("tls", "tls_private_key", key)]));
    project.run("state push s.json").success();
    assert_hidden(&project, &READERS, SECRET);
    assert_hidden(&project, &["show s.json", "state blame tls_private_key.a"], SECRET);
    project.run("show").success().says(&["key-1", "hashicorp/tls are hidden", "esker init"]);
    project.run("show -show-sensitive").success().says(&[SECRET]).never_says("Warning");
}

#[test]
fn a_copy_that_terraform_left_unmarked_is_hidden_after_a_push() {
    let path = json!([[{ "type": "get_attr", "value": "triggers" }]]);
    let marked = json!({ "attributes": { "id": "1", "triggers": { "pw": SECRET } }, "sensitive_attributes": path });
    let copy =
        json!({ "attributes": { "id": format!("{SECRET}-cat"), "length": 1, "separator": "-" } });
    let project = Project::empty();
    project.write(
        "s.json",
        state_file(&[("null", "null_resource", marked), ("random", "random_pet", copy)]),
    );
    project.run("state push s.json").success();
    assert_hidden(&project, &READERS, SECRET);
    assert_hidden(&project, &["state show random_pet.a", "show s.json", "plan -destroy"], SECRET);
}

#[test]
fn another_engines_plan_hides_what_is_computed_from_a_copy() {
    let change = |address: &str, action: &str, after, after_sensitive| json!({ "address": address, "change": { "actions": [action], "after": after, "after_sensitive": after_sensitive } });
    let reading = |reference: &str| json!({ "references": [reference] });
    let plan = json!({
        "format_version": "1.2",
        "resource_changes": [
            change("random_pet.r", "no-op", json!({ "prefix": "9zq", "id": "9zq-cat" }), json!({ "prefix": true })),
            change("x_y.a", "create", json!({ "text": "tac-qz9", "plain": "shown" }), json!({})),
        ],
        "configuration": { "root_module": { "resources": [
            { "address": "random_pet.r", "expressions": { "prefix": reading("var.pin") } },
            { "address": "x_y.a", "expressions": { "text": reading("random_pet.r.id"), "plain": reading("var.other") } },
        ] } },
    });
    let project = Project::empty();
    project.write("plan.json", plan.to_string());
    project.run("review plan.json").success().says(&["shown"]).never_says("qz9");
}

#[test]
fn no_output_gives_an_order_to_a_runner_or_a_terminal() {
    let project = Project::new(
        r###"variable "v" { default = "a" }
        locals { text = "x\n::error::made up\n ::warning::b\n##[error]c \u001b[2J \u009b2J ${var.v}" }
        resource "terraform_data" "a" {
          for_each = toset(["\u001b[2J\n::error::key"])
          input    = { (local.text) = local.text, plain = "x\n::error::d\n${var.v}" }
          lifecycle {
            precondition {
              condition     = var.v != "bad"
              error_message = local.text
            }
          }
        }
        resource "random_pet" "p" { prefix = local.text }
        output "o" { value = "x\n::error::e\n" }"###,
    );
    let others = [
        "apply -auto-approve",
        "apply -auto-approve -json",
        "plan -var v=b",
        "plan -var v=bad",
        "review -var v=b",
        "review -var v=bad",
        "review -var v=b -format=html",
        "review -var v=b -format=json",
        "why 'terraform_data.*' -var v=b",
        "output",
        "output o",
        "state list",
        "state log 'terraform_data.*'",
        "state blame random_pet.p",
        "state sql -csv 'select address, attributes ->> \"$.id\" from resources'",
        "impact 'terraform_data.*'",
        "state rm -dry-run terraform_data.a",
    ];
    for command in others.iter().chain(&READERS) {
        let run = project.run(command).never_says("##[").never_says("\x1b").never_says("\u{9b}");
        let text = format!("{}\n{}", run.stdout, run.stderr);
        assert!(text.trim().len() > 3, "{command} prints nothing");
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{command}\n{text}");
    }
    assert_eq!(project.run("output -raw o").stdout, "x\n::error::e\n");
}

#[test]
fn a_spreadsheet_takes_no_cell_for_a_formula() {
    let project = Project::new("resource \"terraform_data\" \"a\" {}");
    project.apply("");
    let query = "select '=1+1' as \\\"@a\\\", ' -x' as b, -1 as c, 'a' || char(27) as d";
    let run = project.run(&format!("state sql -csv \"{query}\"")).success();
    assert_eq!(run.stdout, "'@a,b,c,d\n'=1+1,' -x,-1,a\\u001b\n");
}
