//! Secrets stay out, and users' text stays text.

use insta::assert_snapshot;

use super::fitting::open_lines;
use crate::project::Project;

#[test]
fn no_secret_or_copy_of_one_appears_in_any_form() {
    let project = Project::lab(
        r#"variable "password" {
  default   = "first-hunter2"
  sensitive = true
}
resource "terraform_data" "vault" { input = { password = var.password, user = "ada" } }
resource "terraform_data" "echo" { triggers_replace = terraform_data.vault.output }
resource "terraform_data" "copy" {
  for_each         = toset([nonsensitive(var.password)])
  triggers_replace = { (each.key) = 1 }
  input            = [jsonencode({ url = "db://ada:${each.key}@host" }), "plain"]
}
resource "lab_thing" "login" {
  name     = "login"
  password = "first-schema-secret"
  note     = "first-schema-secret is the password"
}
output "login" {
  value     = var.password
  sensitive = true
}
check "strength" {
  assert {
    condition     = length(nonsensitive(var.password)) > 99
    error_message = "${nonsensitive(var.password)} is weak"
  }
}
"#,
    );
    project.branch_off();
    let project = project.edited(&[("first", "second")]);
    project.run("plan -out=saved.plan").success();
    project.write("plan.json", project.run("show -json saved.plan").success().stdout);
    for input in ["", "saved.plan", "plan.json", "-base=main", "-base=main -offline"] {
        for command in ["review", "review -format=html", "review -format=json", "why '*'"] {
            let run =
                project.run(&format!("{command} {input}")).success().says(&["(sensitive value)"]);
            run.never_says("hunter2").never_says("schema-secret");
        }
    }
    assert_snapshot!(project.review(""));
    project.edit(
        "main.tf",
        &[("check \"strength\" {\n  assert", "output \"strength\" {\n  value = 1\n  precondition")],
    );
    let failed = project.run("review").exits(1).stdout;
    assert!(
        failed.contains("(sensitive value) is weak") && !failed.contains("hunter2"),
        "{failed}"
    );
}

const HOSTILE: &str = r#"locals {
  text = "`a` ```` | <script>alert(1)</script> </details> @octocat #1 [x](y) $x$ \u202e\n/close\n```\n"
}
resource "terraform_data" "odd" {
  for_each         = toset([local.text, "`"])
  triggers_replace = { (local.text) = "old" }
  input            = "${local.text}old\n"
}
check "odd" {
  assert {
    condition     = local.text == ""
    error_message = local.text
  }
}
"#;

#[test]
fn markup_in_keys_values_and_messages_stays_text() {
    let project = Project::new(HOSTILE).edited(&[("old", "new")]);
    let review = project.review("");
    open_lines(&review);
    assert!(!review.contains("\n/close") && !review.contains('\u{202e}'));
    assert_snapshot!(review);
    let page = project
        .run("review -format=html")
        .success()
        .never_says("<script>alert")
        .never_says("\u{202e}");
    page.says(&["&lt;script&gt;alert(1)"]);
}

#[test]
fn the_words_of_a_saved_review_are_not_trusted() {
    let project = Project::new("resource \"terraform_data\" \"a\" {}");
    let mut review = project.run("review -format=json").success().json();
    review["notes"] = serde_json::json!([{"parts": [{"words": "@octocat\n/close <b>"}, {"words": "www.example.com"}]}]);
    review["graph"]["edges"] = serde_json::json!([[0, 9]]);
    project.write("review.json", review.to_string());
    assert!(
        project.review("review.json").contains("- `@octocat\\n/close <b>` `www.example.com`\n")
    );
    project.run("review review.json -format=html").success().never_says("<b></code>");
    project.write("review.json", "{\"esker_review\": 1}");
    project.run("review review.json").error(&["damaged"]);
}
