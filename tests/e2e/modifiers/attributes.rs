//! Who sets an attribute, and what counts as a change to it.

use serde_json::{Value as Json, json};

use super::everywhere::Everywhere;
use super::{calls, change, service_file, set_later, settle};
use crate::project::Project;

#[test]
fn an_optional_attribute_comes_and_goes() {
    let lab = Everywhere::applied("");
    lab.assert_stored("note", Json::Null);
    for (arguments, note) in [("note = \"new\"", json!("new")), ("", Json::Null)] {
        lab.configure(arguments);
        for change in lab.plan(&["update"]) {
            assert_eq!(change.after()["note"], note, "{}", change.position);
            assert!(!change.is("after_unknown", "note"), "{}", change.position);
        }
        lab.settle();
        lab.assert_sent("update", "note", note);
    }
}

#[test]
fn computed_attributes_are_unknown_until_the_service_gives_them() {
    let lab = Everywhere::new("");
    for change in lab.plan(&["create"]) {
        for attribute in ["id", "etag", "zone"] {
            assert!(change.is("after_unknown", attribute), "{attribute} in {}", change.position);
        }
    }
    lab.settle();
    lab.assert_stored("zone", "auto");
    for (position, thing) in lab.stored() {
        assert!(
            position.within(&thing)["etag"].as_str().unwrap().starts_with("etag-"),
            "{position}"
        );
    }
}

#[test]
fn removing_an_optional_computed_setting_is_no_change() {
    let lab = Everywhere::applied("zone = \"north\"");
    lab.configure("");
    lab.project.assert_no_changes("");
    lab.assert_stored("zone", "north");
}

#[test]
fn a_default_applies_again_when_the_setting_is_removed() {
    let lab = Everywhere::applied("size = 1");
    lab.configure("");
    for change in lab.plan(&["update"]) {
        assert_eq!(
            [&change.before()["size"], &change.after()["size"]],
            [1, 2],
            "{}",
            change.position
        );
    }
    lab.settle();
    lab.assert_sent("update", "size", 2);
    for same in ["size = 2", "size = null", "size = \"2\""] {
        lab.configure(same);
        lab.project.assert_no_changes("");
    }
}

#[test]
fn a_default_fills_an_unknown_that_turns_out_null() {
    let lab = Everywhere::new("size = local.later.size");
    set_later(&lab.project, "{ size = tonumber(null) }");
    for change in lab.plan(&["create"]) {
        assert!(change.is("after_unknown", "size"), "{}", change.position);
    }
    lab.settle();
    lab.assert_sent("create", "size", 2);
}

#[test]
fn a_sensitive_attribute_is_sent_and_never_shown() {
    let lab = Everywhere::new("");
    let run = |line| lab.project.run(line).success().never_says("-secret");
    for (password, action) in [("first-secret", "create"), ("second-secret", "update")] {
        lab.configure(&format!("password = \"{password}\""));
        for change in lab.plan(&[action]) {
            assert!(change.is("after_sensitive", "password"), "{}", change.position);
        }
        run("show saved.plan").says(&["(sensitive value)"]);
        run("apply -auto-approve");
        lab.assert_sent(action, "password", password);
    }
    lab.project.assert_no_changes("");
    run("show");
    run("destroy -auto-approve");
}

#[test]
fn an_output_of_a_sensitive_attribute_must_say_so() {
    for part in ["password", "one.password", "list[0].password", "map.a.password", "set"] {
        let project = Project::lab(&format!(
            r#"locals {{ login = {{ name = "a", password = "top-secret" }} }}
            resource "lab_thing" "a" {{
              name     = "a"
              password = "top-secret"
              one      = local.login
              list     = [local.login]
              set      = [local.login]
              map      = {{ a = local.login }}
            }}
            output "leak" {{ value = lab_thing.a.{part} }}"#
        ));
        project.run("plan").error(&["leak", "sensitive"]).never_says("top-secret");
    }
}

#[test]
fn a_deprecated_attribute_warns_and_still_works() {
    let lab = Everywhere::new("legacy = \"old\"");
    lab.assert_problem("warning", "`@legacy` is deprecated");
    lab.project.apply("").says(&["Warning", "`legacy` is deprecated", "use `note`"]);
    lab.project.assert_no_changes("");
    lab.configure("legacy = null");
    lab.project.run("plan").success().never_says("deprecated");
}

#[test]
fn a_deprecated_type_warns_once_and_still_works() {
    let project = Project::lab(r#"resource "lab_relic" "a" { name = "a" }"#);
    let run = project.apply("").says(&["`lab_relic` is deprecated", "use `lab_thing`"]);
    assert_eq!(run.stdout.matches("is deprecated").count(), 1, "{run}");
    project.assert_no_changes("");
}

#[test]
fn own_equality_holds_in_apply_read_and_plan() {
    // The service answers in lower case.
    let lab = Everywhere::applied("host = \"Web.Example\"");
    lab.assert_stored("host", "Web.Example");
    lab.configure("host = \"WEB.example\"");
    lab.plan(&["no-op"]);
    assert!(lab.project.plan_json("")["resource_drift"][0].is_null());

    lab.configure("host = \"WEB.example\"\nnote = \"more\"");
    for change in lab.plan(&["update"]) {
        // An edited element of a set is a new one.
        let host = if change.position.is_in_set() { "WEB.example" } else { "Web.Example" };
        assert_eq!(change.after()["host"], host, "{}", change.position);
    }
    lab.settle();
    lab.configure("host = \"Mail.Example\"");
    lab.plan(&["update"]);
    lab.settle();
    lab.assert_stored("host", "Mail.Example");
}

#[test]
fn an_unknown_that_turns_out_equal_calls_nothing() {
    let lab = Everywhere::applied("host = \"Web.Example\"");
    lab.configure("host = local.later");
    set_later(&lab.project, "\"WEB.EXAMPLE\"");
    lab.plan(&["update"]);
    lab.settle();
    lab.assert_stored("host", "Web.Example");
    assert_eq!(calls(&lab.project, "update").len(), 0);
}

#[test]
fn drift_is_reported_and_put_right() {
    let lab = Everywhere::applied("note = \"ours\"");
    let drift = |attribute: &str, value: Json| {
        for (position, stored) in lab.stored() {
            let file = service_file(&stored);
            let mut thing: Json = serde_json::from_str(&lab.project.read(&file)).unwrap();
            thing.pointer_mut(&position.pointer(&thing)).unwrap()[attribute] = value.clone();
            lab.project.write(&file, thing.to_string());
        }
    };
    drift("note", json!("theirs"));
    lab.project.assert_no_changes("-refresh=false");
    assert_eq!(
        lab.project.plan_json("")["resource_drift"].as_array().unwrap().len(),
        lab.stored().len()
    );
    for change in lab.plan(&["update"]) {
        assert_eq!(
            [&change.before()["note"], &change.after()["note"]],
            ["theirs", "ours"],
            "{}",
            change.position
        );
    }
    lab.settle();

    // The configuration leaves this one to the service.
    drift("zone", json!("moved"));
    lab.plan(&["no-op"]);
    lab.settle();
    lab.assert_stored("zone", "moved");

    drift("kind", json!("theirs"));
    lab.plan(&["delete", "create"]);
    lab.settle();
}

#[test]
fn a_plan_hook_makes_a_computed_value_known() {
    let project = Project::lab(r#"resource "lab_thing" "a" { name = "first" }"#);
    assert_eq!(change(&project, "a")["after"]["label"], "FIRST");
    settle(&project);
    project.write("main.tf", r#"resource "lab_thing" "a" { name = local.later }"#);
    set_later(&project, "\"second\"");
    assert_eq!(change(&project, "a")["after_unknown"]["label"], true);
    settle(&project);
    assert_eq!(change(&project, "a")["after"]["label"], "SECOND");
}
