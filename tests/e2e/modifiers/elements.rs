//! Which prior element a nested object is, as elements come, go and move.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{change, instance, set_later, settle};
use crate::project::Project;

fn hcl(nesting: &str, elements: &str) -> String {
    format!("resource \"lab_thing\" \"a\" {{\nname = \"a\"\n{nesting} = {elements}\n}}")
}

fn ids(collection: &Json) -> BTreeMap<String, Json> {
    let in_map = collection.as_object().into_iter().flat_map(|map| map.values());
    let elements = collection.as_array().into_iter().flatten().chain(in_map);
    elements.map(|it| (it["name"].as_str().unwrap_or("?").into(), it["id"].clone())).collect()
}

/// Updates one collection. The elements in `kept` must keep their ids, and the rest get new ones.
#[track_caller]
fn assert_keeps(nesting: &str, [old, new]: [&str; 2], kept: &[&str]) {
    let project = Project::lab(&hcl(nesting, old));
    project.apply("");
    project.write("main.tf", hcl(nesting, new));
    set_later(&project, "\"b\"");
    let change = change(&project, "a");
    assert_eq!(change["actions"], json!(["update"]));
    let before = ids(&change["before"][nesting]);
    for (name, id) in ids(&change["after"][nesting]) {
        let expected = if kept.contains(&&*name) { &before[&name] } else { &Json::Null };
        assert_eq!(id, *expected, "the planned id of {name}");
    }
    settle(&project);
    for (name, id) in ids(&instance(&project, "a")["attributes"][nesting]) {
        assert!(before.iter().all(|(owner, old)| id != *old || *owner == name), "{name} took {id}");
    }
}

const A_AND_B: &str = r#"[{ name = "a" }, { name = "b" }]"#;

#[test]
fn no_set_element_takes_the_id_of_another() {
    assert_keeps("set", [A_AND_B, r#"[{ name = "a" }, { name = "c" }]"#], &["a"]);
    assert_keeps("set", [A_AND_B, r#"[{ name = "b" }]"#], &["b"]);
    assert_keeps(
        "set",
        [A_AND_B, r#"[{ name = "0" }, { name = "b" }, { name = "a" }]"#],
        &["a", "b"],
    );
    assert_keeps("set", [r#"[{ name = "a" }]"#, r#"[{ name = "z" }]"#], &[]);
    assert_keeps("set", [A_AND_B, r#"[{ name = "a" }, { name = local.later }]"#], &["a"]);
}

#[test]
fn list_elements_keep_their_ids_wherever_they_move() {
    assert_keeps("list", [A_AND_B, r#"[{ name = "b" }, { name = "a" }]"#], &["a", "b"]);
    assert_keeps("list", [A_AND_B, r#"[{ name = "b" }]"#], &["b"]);
    assert_keeps(
        "list",
        [A_AND_B, r#"[{ name = "new" }, { name = "a" }, { name = "b" }]"#],
        &["a", "b"],
    );
    assert_keeps("list", [A_AND_B, r#"[{ name = "b", note = "edited" }]"#], &[]);
    assert_keeps("list", [A_AND_B, r#"[{ name = local.later }]"#], &[]);
}

#[test]
fn map_elements_go_by_their_keys() {
    let maps = [
        r#"{ x = { name = "a" }, y = { name = "b" } }"#,
        r#"{ w = { name = "c" }, y = { name = "b", note = "edited" } }"#,
    ];
    assert_keeps("map", maps, &["b"]);
}

#[test]
fn the_order_of_a_set_is_no_change() {
    let project = Project::lab(&hcl("set", A_AND_B));
    project.apply("");
    project.write("main.tf", hcl("set", r#"[{ name = "b" }, { name = "a" }, { name = "b" }]"#));
    project.assert_no_changes("");
}

#[test]
fn set_elements_that_turn_out_equal_merge() {
    let project = Project::lab(&hcl("set", r#"[{ name = "a" }, { name = local.later }]"#));
    set_later(&project, "\"a\"");
    assert_eq!(change(&project, "a")["after"]["set"].as_array().unwrap().len(), 2);
    settle(&project);
    assert_eq!(instance(&project, "a")["attributes"]["set"].as_array().unwrap().len(), 1);
}

#[test]
fn adding_or_removing_an_element_replaces_only_if_it_sets_a_replacing_attribute() {
    let (update, replace) = (json!(["update"]), json!(["delete", "create"]));
    for (nesting, open, close) in
        [("one", "", ""), ("list", "[", "]"), ("set", "[", "]"), ("map", "{ k = ", "}")]
    {
        let project = Project::lab(&hcl(nesting, "null"));
        project.apply("");
        for (element, actions) in
            [(r#"{ name = "a" }"#, &update), (r#"{ name = "a", kind = "x" }"#, &replace)]
        {
            for elements in [&format!("{open}{element}{close}"), "null"] {
                project.write("main.tf", hcl(nesting, elements));
                assert_eq!(change(&project, "a")["actions"], *actions, "{nesting} = {elements}");
                if *actions == replace {
                    project.run("show saved.plan").says(&["# forces replacement"]);
                }
                settle(&project);
            }
        }
    }
}
