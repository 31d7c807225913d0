//! `RequiresReplace`, its conditional form, and `UseStateForUnknown`.

use serde_json::json;

use super::everywhere::{Everywhere, positions};
use super::{calls, change, instance, set_later, settle};
use crate::project::Project;

/// Every position must be replaced on account of `attribute`, and inherit nothing.
#[track_caller]
fn assert_replaced(lab: &Everywhere, attribute: &str) {
    let changes = lab.plan(&["delete", "create"]);
    for change in &changes {
        let position = &change.position;
        assert_eq!(
            change.json["replace_paths"],
            json!([position.steps_to(attribute)]),
            "{position}"
        );
        assert!(change.is("after_unknown", "id"), "{position}");
        assert_eq!(change.json["after_unknown"]["id"], true, "{position}");
    }
    let text = lab.project.run("show saved.plan").success();
    assert_eq!(text.stdout.matches("# forces replacement").count(), positions().len(), "{text}");
    lab.settle();
    for (change, (position, thing)) in changes.iter().zip(lab.stored()) {
        assert_ne!(position.within(&thing)["id"], change.before()["id"], "{position}");
    }
}

#[test]
fn setting_changing_and_removing_it_each_replace() {
    let lab = Everywhere::applied("");
    for arguments in ["kind = \"a\"", "kind = \"b\"\nnote = \"no cause\"", ""] {
        lab.configure(arguments);
        assert_replaced(&lab, "kind");
    }
    assert_eq!(calls(&lab.project, "update").len(), 0);
}

#[test]
fn an_unknown_value_replaces() {
    let lab = Everywhere::applied("kind = \"a\"");
    lab.configure("kind = local.later");
    set_later(&lab.project, "\"a\"");
    assert_replaced(&lab, "kind");
}

#[test]
fn the_conditional_form_replaces_only_where_it_holds() {
    let lab = Everywhere::applied("size = 4");
    lab.configure("size = 8");
    lab.plan(&["update"]);
    lab.settle();
    lab.configure("size = 6");
    assert_replaced(&lab, "size");
    // The default is smaller still.
    lab.configure("");
    assert_replaced(&lab, "size");
}

#[test]
fn an_update_keeps_the_id_and_not_the_etag() {
    let lab = Everywhere::applied("kind = \"same\"");
    lab.configure("kind = \"same\"\nnote = \"new\"");
    for change in lab.plan(&["update"]) {
        let position = &change.position;
        assert_eq!(change.json["after"]["id"], change.json["before"]["id"], "{position}");
        assert!(change.is("after_unknown", "etag"), "{position}");
        // An edited element of a set is a new one.
        assert_eq!(change.is("after_unknown", "id"), position.is_in_set(), "{position}");
        assert_eq!(
            change.after()["id"] == change.before()["id"],
            !position.is_in_set(),
            "{position}"
        );
    }
    lab.project.run("show saved.plan").never_says("forces replacement");
    lab.settle();
}

#[test]
fn untouched_nested_objects_keep_their_ids() {
    let lab = Everywhere::applied("");
    for position in positions() {
        let file = format!("{position}.tf");
        lab.project.write(&file, lab.project.read(&file).replacen('\n', "\nnote = \"top\"\n", 1));
    }
    for change in lab.plan(&["update"]) {
        assert_eq!(change.after()["id"], change.before()["id"], "{}", change.position);
    }
    lab.settle();
}

#[test]
fn a_kept_id_spares_its_dependants_and_a_new_one_does_not() {
    let hcl = |argument: &str| {
        format!(
            r#"resource "lab_thing" "base" {{
              name = "base"
              {argument}
            }}
            resource "lab_thing" "top" {{
              name = "top"
              kind = lab_thing.base.id
            }}"#
        )
    };
    let project = Project::lab(&hcl(""));
    project.apply("");
    for (argument, actions) in
        [("note = \"a\"", json!(["no-op"])), ("kind = \"a\"", json!(["delete", "create"]))]
    {
        project.write("main.tf", hcl(argument));
        assert_eq!(change(&project, "top")["actions"], actions);
        settle(&project);
    }
    let deleted: Vec<_> = calls(&project, "delete").iter().map(|it| it["name"].clone()).collect();
    assert_eq!(deleted, ["top", "base"]);
    assert_eq!(
        instance(&project, "top")["attributes"]["kind"],
        instance(&project, "base")["attributes"]["id"]
    );
}

#[test]
fn private_data_lasts_through_an_update_and_not_a_replacement() {
    let project = Project::lab("");
    for argument in ["", "note = \"a\"", "kind = \"a\""] {
        project.write(
            "main.tf",
            format!("resource \"lab_thing\" \"a\" {{\nname = \"a\"\n{argument}\n}}"),
        );
        project.apply("").never_says("receipt");
    }
    let (update, delete) = (&calls(&project, "update")[0], &calls(&project, "delete")[0]);
    assert!(update["private"].as_str().unwrap().starts_with("receipt for id-"), "{update}");
    assert_eq!(delete["private"], update["private"]);
    assert_eq!(calls(&project, "create")[1]["private"], "");
    project.assert_no_changes("");
}
