//! Blocks, attributes and `dynamic` blocks.

use serde_json::{Value as Json, json};

use super::everywhere::{Everywhere, SYNTAXES, positions};
use super::{calls, change, instance, set_later, settle};
use crate::project::Project;

fn thing(body: &str) -> String {
    format!("resource \"lab_thing\" \"a\" {{\nname = \"a\"\n{body}\n}}")
}

fn names(objects: &Json) -> Vec<&str> {
    objects.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn rewriting_in_another_syntax_is_no_change() {
    let lab = Everywhere::applied("note = \"same\"");
    for syntax in SYNTAXES {
        for position in positions() {
            lab.project
                .write(&format!("{position}.tf"), position.resource(syntax, "note = \"same\""));
        }
        lab.project.assert_no_changes("");
    }
}

#[test]
fn a_schema_can_insist_on_one_syntax() {
    let project = Project::lab(&thing("blocks { name = \"b\" }\nitems = [{ name = \"i\" }]"));
    project.apply("");
    project.write("main.tf", thing(""));
    let after = &change(&project, "a")["after"];
    assert_eq!([&after["blocks"], &after["items"]], [&json!([]), &Json::Null]);
    settle(&project);
    for (body, words) in [
        ("blocks = []", "`blocks` is a block"),
        ("items { name = \"i\" }", "`items` is an argument"),
        ("list = []\nlist { name = \"i\" }", "both as an argument and as a block"),
        ("one { name = \"i\" }\none { name = \"j\" }", "`one`"),
    ] {
        project.write("main.tf", thing(body));
        project.run("plan").error(&[words, "main.tf"]);
    }
}

const NESTED: &str = r#"
  list { name = "first" }
  dynamic "list" {
    for_each = local.groups
    iterator = group
    content {
      name = group.key
      dynamic "set" {
        for_each = group.value
        content { name = "${group.key}-${set.value}" }
      }
    }
  }
  list { name = "last" }"#;

#[test]
fn dynamic_blocks_expand_and_nest_among_written_ones() {
    let project = Project::lab(&thing(NESTED));
    project.write("groups.tf", r#"locals { groups = { y = ["1"], x = ["1", "2"] } }"#);
    project.apply("");
    let list = &calls(&project, "create")[0]["inputs"]["list"];
    assert_eq!(names(list), ["first", "x", "y", "last"]);
    assert_eq!(names(&list[1]["set"]), ["x-1", "x-2"]);
    project.assert_no_changes("");

    project.write("groups.tf", "locals { groups = {} }");
    assert_eq!(names(&change(&project, "a")["after"]["list"]), ["first", "last"]);
    settle(&project);
}

#[test]
fn an_unknown_inner_for_each_leaves_the_outer_blocks_known() {
    let project = Project::lab(&thing(NESTED));
    project.write("groups.tf", "locals { groups = { x = local.later } }");
    set_later(&project, r#"tolist(["1", "2"])"#);
    let change = change(&project, "a");
    assert_eq!(names(&change["after"]["list"]), ["first", "x", "last"]);
    assert_eq!(change["after_unknown"]["list"][1]["set"], true);
    settle(&project);
    assert_eq!(names(&instance(&project, "a")["attributes"]["list"][1]["set"]), ["x-1", "x-2"]);
}

fn generated(nesting: &str, content: &str) -> String {
    let labels = if nesting == "map" { "labels = [map.value]" } else { "" };
    let content = format!("content {{\nname = {nesting}.value\n{content}\n}}");
    thing(&format!("dynamic \"{nesting}\" {{\nfor_each = local.later\n{labels}\n{content}\n}}"))
}

#[test]
fn an_unknown_for_each_expands_at_apply() {
    for nesting in ["one", "list", "set", "map", "blocks"] {
        let project = Project::lab(&generated(nesting, ""));
        for (elements, is_there) in [(r#"tolist(["made-later"])"#, true), ("tolist([])", false)] {
            set_later(&project, elements);
            assert_eq!(change(&project, "a")["after_unknown"][nesting], true, "{nesting}");
            settle(&project);
            let stored = &instance(&project, "a")["attributes"][nesting];
            assert_eq!(stored.to_string().contains("made-later"), is_there, "{nesting}: {stored}");
        }
    }
}

#[test]
fn an_unknown_for_each_updates_where_nothing_inside_can_replace() {
    let project = Project::lab(&generated("blocks", ""));
    set_later(&project, r#"["a"]"#);
    project.apply("");
    set_later(&project, r#"["a", "b"]"#);
    assert_eq!(change(&project, "a")["actions"], json!(["update"]));
    settle(&project);
}

#[test]
fn the_content_of_an_unknown_for_each_is_checked() {
    let project = Project::lab(&generated("list", "nite = 1"));
    set_later(&project, r#"["a"]"#);
    project.run("plan").error(&["nite"]);
    project.write("main.tf", generated("list", "size = 65"));
    project.run("apply -auto-approve").error(&["`list[0].size` must be between 1 and 64"]);
    assert_eq!(calls(&project, "create").len(), 0);
}

#[test]
fn a_dynamic_block_over_nothing_equals_no_block() {
    let project = Project::lab(&thing(""));
    set_later(&project, "[]");
    project.apply("");
    for nesting in ["one", "list", "set", "map", "blocks"] {
        project.write("main.tf", generated(nesting, ""));
        project.assert_no_changes("");
    }
}
