//! What a review shows, and in which order.

use insta::assert_snapshot;
use serde_json::json;

use super::{changed_estate, estate};
use crate::project::Project;

#[test]
fn changes_come_by_risk_and_a_saved_plan_reads_the_same() {
    let project = changed_estate();
    let fresh = project.review("");
    assert_snapshot!(fresh);
    project.run("plan -out=saved.plan").success();
    project.write("main.tf", "broken {");
    assert_eq!(project.review("saved.plan"), fresh.replace("Planned in", "From a saved plan in"));
}

#[test]
fn json_has_the_counts_and_reads_back() {
    let project = changed_estate();
    let run = project.run("review -format=json").success();
    let review = run.json();
    assert_eq!((&review["counts"]["replace"], &review["counts"]["forget"]), (&json!(3), &json!(0)));
    let cluster = &review["changes"][1];
    assert_eq!(
        (&cluster["action"], &cluster["origin"], &cluster["is_certain"]),
        (&json!("replace"), &json!("change"), &json!(true))
    );
    assert_eq!(cluster["variants"][0]["objects"], json!([{"address": "lab_thing.cluster"}]));
    assert_eq!(cluster["root"]["text"], "`var.region` at prod.auto.tfvars:2");
    assert_eq!(
        cluster["root"]["parts"][2],
        json!({"place": {"file": "prod.auto.tfvars", "line": 2}})
    );
    project.write("review.json", run.stdout);
    assert_eq!(
        project.review("review.json"),
        project.review("").replace(" Digest `[DIGEST]`.", "")
    );
}

#[test]
fn html_is_one_page_that_loads_nothing() {
    let page = changed_estate()
        .run("review -format=html")
        .success()
        .never_says("src=")
        .never_says("http:")
        .never_says("https:");
    page.says(&[
        "default-src 'none'",
        "us-central-<mark>ord</mark>-1",
        "<svg",
        "href=\"#change-1\"",
        "value=\"replace\" checked",
        "terraform_data.team[5]",
    ]);
}

#[test]
fn an_empty_plan_a_first_plan_and_a_failed_one_say_so_in_the_first_line() {
    let project = estate();
    assert!(
        project
            .review("")
            .starts_with("### 12 to create, 1 output to change (planned with no state)\n")
    );
    project.apply("");
    assert_eq!(
        project.review(""),
        "### ✅ No changes\n\nPlanned in workspace `default`. Digest `[DIGEST]`.\n"
    );
    project.edit("main.tf", &[("name = \"retired\"", "nmae = \"in the source only\"")]);
    assert_snapshot!(super::masked(&project.run("review").error(&["nmae"])));
}

#[test]
fn imports_forgets_deferrals_and_warnings_are_listed() {
    let project = Project::lab(
        r#"resource "lab_node" "kept" { name = "kept" }
resource "terraform_data" "size" { input = 1 }
resource "terraform_data" "worker" { count = terraform_data.size.output }
"#,
    )
    .edited(&[
        ("resource \"lab_node\" \"kept\" { name = \"kept\" }", "removed {\n  from = lab_node.kept\n  lifecycle { destroy = false }\n}"),
        ("input = 1 }", "input = 2 }\nimport {\n  to = random_id.found\n  id = \"p-9hUg\"\n}\nresource \"random_id\" \"found\" { byte_length = 4 }\nresource \"lab_relic\" \"a\" { name = \"a\" }"),
    ]);
    assert_snapshot!(project.review(""));
}

#[test]
fn drift_stands_apart() {
    let project = Project::lab(
        r#"resource "lab_node" "edited" {
  name = "edited"
  note = 1
}
resource "lab_node" "deleted" { name = "deleted" }
resource "lab_node" "user" {
  name = "user"
  sees = [lab_node.deleted.id]
}
resource "terraform_data" "asked" { input = "old" }
"#,
    );
    project.apply("-parallelism=1");
    project.edit("main.tf", &[("old", "new")]);
    for entry in std::fs::read_dir(project.path("nodes")).unwrap() {
        let path = entry.unwrap().path();
        let mut node: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        node["note"] = 7.into();
        match node["name"].as_str().unwrap() {
            "edited" => std::fs::write(path, node.to_string()).unwrap(),
            "deleted" => std::fs::remove_file(path).unwrap(),
            _ => {}
        }
    }
    assert_snapshot!(project.review(""));
}

#[test]
fn only_what_changed_is_shown() {
    let project = Project::lab(
        r##"resource "terraform_data" "list" { input = ["a", "b", "c", "d", "e"] }
resource "terraform_data" "json" { input = jsonencode({ rules = [{ port = 80 }, { port = 443 }] }) }
resource "terraform_data" "yaml" { input = "spec:\n  replicas: 2\n  image: web:1\n" }
resource "terraform_data" "text" { input = "#!/bin/sh\n1\n2\n3\n4\n5\necho one\n6\n" }
resource "terraform_data" "spacing" { triggers_replace = "{\"a\":1}" }
resource "lab_thing" "set" {
  name = "set"
  set  = [{ name = "x", note = "one" }, { name = "y", note = "kept" }]
}
"##,
    )
    .edited(&[
        ("\"a\", ", "\"a\", \"new\", "),
        ("443", "8443"),
        ("replicas: 2", "replicas: 3"),
        ("echo one", "echo two"),
        ("\"one\"", "\"two\""),
        (":1}", ": 1}"),
    ]);
    assert_snapshot!(project.review(""));
    project.run("plan").success().says(&[
        "yamlencode(",
        "~ replicas = 2 -> 3",
        "formatting only",
        "~ note = \"one\" -> \"two\"",
    ]);
}

#[test]
fn the_same_edit_appears_once_and_a_rare_one_comes_first() {
    let blocks = |size: &str| {
        (0..30)
            .map(|at| {
                format!("resource \"terraform_data\" \"b{at}\" {{ input = {{ size = {size} }} }}\n")
            })
            .collect::<String>()
    };
    let others = |name: &str| {
        format!(
            "resource \"terraform_data\" \"named\" {{\n  count = 5\n  input = \"{name}-${{count.index}}\"\n}}\n\
             resource \"terraform_data\" \"odd\" {{\n  count = 9\n  input = [count.index == 4 ? \"only {name}\" : \"{name}\"]\n}}\n"
        )
    };
    let project = Project::new(&(others("old") + "locals { size = 1 }\n" + &blocks("local.size")));
    assert_snapshot!(
        project.then(&(others("new") + "locals { size = 2 }\n" + &blocks("local.size"))).review("")
    );
}

#[test]
fn flags_that_would_have_no_effect_are_refused() {
    let project = estate();
    for (arguments, phrase) in [
        ("-offline", "-base"),
        ("saved.plan -var region=a", "Planning options cannot be used"),
        ("-base=main", "within a repository"),
        ("-base=main -destroy", "cannot be used together"),
        ("-show-sensitive", "never shows"),
        ("-fail-on=explode", "destroy,replace"),
        ("-allow=a.b", "-fail-on"),
        ("-max-size=10", "a number that is at least"),
        ("main.tf", "not a plan"),
    ] {
        project.run(&format!("review {arguments}")).error(&[phrase]);
    }
}

#[test]
fn a_missing_variable_is_not_asked_for_in_a_pipe() {
    let project = Project::new(
        "variable \"text\" {}\nresource \"terraform_data\" \"a\" { input = var.text }",
    );
    let review = project.run("review -format=json").exits(1).json();
    assert_eq!(review["errors"][0]["summary"], "The variable `text` has no value");
    assert!(project.review("-var 'text=one\ntwo'").contains("  input (text)\n+   one\n+   two\n"));
}
