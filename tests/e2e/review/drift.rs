//! `esker drift`, and `review -fail-on=drift`.

use serde_json::{Value as Json, json};

use crate::project::Project;

const NODES: &str = r#"
resource "lab_node" "kept" {
  name = "kept"
  note = 1
}
resource "lab_node" "loose" {
  name = "loose"
  note = 1
  lifecycle { ignore_changes = [note] }
}
"#;

fn applied() -> Project {
    let project = Project::lab(NODES);
    project.apply("");
    project
}

/// The service's file for the object with this name.
fn file_of(project: &Project, name: &str) -> String {
    project
        .files_holding(&format!("\"{name}\""))
        .into_iter()
        .find(|it| it.starts_with("nodes/"))
        .unwrap()
}

fn set_note(project: &Project, name: &str, note: i64) {
    let file = file_of(project, name);
    let mut object: Json = serde_json::from_str(&project.read(&file)).unwrap();
    object["note"] = note.into();
    project.write(&file, object.to_string());
}

#[test]
fn only_what_an_apply_would_undo_fails_and_nothing_is_written() {
    let project = applied();
    let before = project.state_json();
    project.run("drift").success().says(&["✅ No drift"]);
    set_note(&project, "loose", 2);
    project.write("more.tf", "resource \"terraform_data\" \"pending\" {}");
    project
        .run("drift")
        .success()
        .says(&["No drift", "no apply would touch it: 1", "lab_node.loose"])
        .never_says("terraform_data");
    project.run("review -fail-on=drift").success();

    set_note(&project, "kept", 2);
    project.run("drift").exits(2).says(&["Drift: 1", "lab_node.kept", "Applying sets it back"]);
    project.run("drift -format=html").exits(2).says(&["<!doctype html>"]);
    project.run("review -fail-on=drift").exits(3).says(&["lab_node.kept is changed outside"]);
    project.write("main.tf", NODES.replace("1", "3"));
    project.run("drift").exits(2).says(&["Applying overwrites it"]);
    assert_eq!(project.state_json(), before);
}

#[test]
fn an_earlier_report_excuses_only_what_it_has() {
    let project = applied();
    let since = || project.run("drift -format=json -since=earlier.json");
    set_note(&project, "kept", 2);
    project.write("earlier.json", project.run("drift -format=json").exits(2).stdout);
    let again = since().success();
    assert_eq!(again.json()["counts"]["drift"], json!(1));
    project.write("earlier.json", format!("\u{feff}{}", again.stdout));
    since().success();
    set_note(&project, "kept", 3);
    since().exits(2);
    std::fs::remove_file(project.path(&file_of(&project, "kept"))).unwrap();
    since().exits(2).says(&["deleted outside Esker"]);

    project.write("earlier.json", project.run("review -format=json").stdout);
    since().error(&["not a drift report"]);
}

#[test]
fn no_state_is_an_error_and_not_a_clean_report() {
    let project = Project::lab(NODES);
    project.run("drift").error(&["There is no state"]).says(&["The drift check failed"]);
    project.run("drift -refresh=false").error(&["must refresh every resource"]);
}
