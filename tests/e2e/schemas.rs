//! `schema show`, `schema diff`, `providers schema`, and the reference pages.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::json;

use crate::project::Project;

const CODE_SPEC: &str = include_str!("../../fixtures/schemas/code-spec.json");

#[test]
fn the_reference_pages_are_current() {
    const HINT: &str = "run `ESKER_UPDATE_DOCS=1 cargo test --test e2e reference_pages`";
    let (project, mut pages) = (Project::empty(), BTreeSet::new());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference/resources");
    let is_updating = std::env::var_os("ESKER_UPDATE_DOCS").is_some_and(|value| value == "1");
    for source in project.run("schema show").success().stdout.lines() {
        let name = source.rsplit('/').next().unwrap();
        let text = project.run(&format!("schema show {name}")).success().stdout;
        let page = folder.join(format!("{name}.md"));
        if is_updating {
            fs::write(&page, &text).unwrap();
        }
        let found = fs::read_to_string(&page).unwrap_or_default().replace("\r\n", "\n");
        assert!(found == text, "docs/reference/resources/{name}.md is stale or missing: {HINT}");
        pages.insert(page);
    }
    let found: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(found, pages, "docs/reference/resources has a page for no provider");
}

#[test]
fn a_source_is_a_provider_a_type_or_a_file() {
    let project = Project::empty();
    project.write("spec.json", format!("\u{feff}{}", CODE_SPEC.replace('\n', "\r\n")));
    for (source, title) in [
        ("hashicorp/local", "# Provider `local`"),
        ("registry.terraform.io/hashicorp/local", "# Provider `local`"),
        ("local_file", "# Resource `local_file`"),
        ("data.local_file", "# Data source `local_file`"),
        ("local local_command", "# Data source `local_command`"),
        ("spec.json", "# Provider `shed`"),
        ("spec.json data.shed_rack", "# Data source `shed_rack`"),
        ("spec.json:shed_rack", "# Resource `shed_rack`"),
    ] {
        let page = project.run(&format!("schema show {source}")).success().stdout;
        assert_eq!(page.lines().next(), Some(title));
    }
    project.run("schema show randm").error(&["did you mean `random`?"]);
    project.run("schema show random_pat").error(&["did you mean `random_pet`?"]);
    project.run("schema show spec.json shed_rac").error(&["did you mean `shed_rack`?"]);
}

#[test]
fn a_diff_exits_with_2_only_for_a_breaking_change() {
    let project = Project::empty();
    project.write("old.json", CODE_SPEC);
    project.write("new.json", CODE_SPEC.replace("Between(1, 63)", "Between(1, 99)"));
    assert_eq!(project.run("schema diff old.json old.json").success().stdout, "");
    let looser = project.run("schema diff old.json new.json").success();
    assert_eq!(looser.stdout, "other    shed_rack.name: maximum length 63 -> 99\n");
    let tighter = project.run("schema diff new.json old.json:shed_rack -json").exits(2).json();
    let change = "maximum length 99 -> 63";
    assert_eq!(
        tighter["differences"],
        json!([{"breaking": true, "path": "shed_rack.name", "change": change}])
    );
    project.run("schema diff old.json gone.json").error(&["`gone.json`"]);
    project
        .run("schema diff random null_resource")
        .error(&["`random` has no type `null_resource`"]);
}

#[test]
fn lone_types_are_compared_whatever_their_names() {
    let modifier = |code: &str| json!([{"custom": {"schema_definition": code}}]);
    let attributes = json!([
        {"name": "id", "string": {
            "computed_optional_required": "computed",
            "plan_modifiers": modifier("stringplanmodifier.UseStateForUnknown()"),
        }},
        {"name": "triggers", "map": {
            "computed_optional_required": "optional",
            "element_type": {"string": {}},
        }},
    ]);
    let resources = json!([{"name": "thing", "schema": {"attributes": attributes}}]);
    let project = Project::empty();
    project
        .write("spec.json", json!({"provider": {"name": "p"}, "resources": resources}).to_string());
    let run = project.run("schema diff spec.json null_resource").exits(2);
    assert_eq!(run.stdout, "breaking null_resource.triggers: a change may now replace\n");
}

#[test]
fn providers_schema_covers_the_configuration_and_the_state() {
    let project = Project::new(r#"resource "terraform_data" "a" {}"#);
    project.apply("");
    let required = r#"terraform {
        required_providers { clock = { source = "hashicorp/time" } }
    }"#;
    project.write("main.tf", format!("{required}\nresource \"null_resource\" \"b\" {{}}"));
    let run = project.run("providers schema -json").success();
    let providers = run.json()["provider_schemas"].take();
    let names = providers.as_object().unwrap().keys().map(|it| it.rsplit('/').next().unwrap());
    assert_eq!(Vec::from_iter(names), ["null", "time", "terraform"]);
    let data = &providers["terraform.io/builtin/terraform"]["resource_schemas"]["terraform_data"];
    let input = &data["block"]["attributes"]["input"];
    assert_eq!((&input["type"], &input["optional"]), (&json!("dynamic"), &json!(true)));

    project.write("release.json", &run.stdout);
    let same = project.run("schema diff release.json time").success().says(&["not compared"]);
    assert_eq!(same.stdout, "");
    project.run("providers schema").error(&["-json"]);
}

#[test]
fn a_saved_schema_equals_its_provider() {
    let project = Project::empty();
    project.write("all.json", project.run("schema show -json").success().stdout);
    for source in project.run("schema show").success().stdout.lines() {
        let run = project.run(&format!("schema diff all.json {source}")).success();
        assert_eq!((&*run.stdout, &*run.stderr), ("", ""));
    }
}
