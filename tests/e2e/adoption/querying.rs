//! `esker query`.

use serde_json::{Value as Json, json};

use super::{generated, make};
use crate::project::Project;

const MANAGED: &str = "resource \"lab_thing\" \"web\" {\n  name = \"web\"\n}\n";
const LIST: &str = "list \"lab_thing\" \"things\" {\n  provider = lab\n}\n";

/// `id-2` is managed, and `id-7` and `id-8` are not.
fn project() -> Project {
    let project = Project::lab(MANAGED);
    project.apply("");
    make(&project, "id-7", json!({"name": "By Hand", "note": "id-2"}));
    make(&project, "id-8", json!({"name": "web", "password": "hunter2-hunter2"}));
    project
}

#[test]
fn a_type_is_listed_with_what_is_managed() {
    let project = project();
    let expected = "\
list.lab_thing.all  id=id-2  web      managed as lab_thing.web
list.lab_thing.all  id=id-7  By Hand  unmanaged
list.lab_thing.all  id=id-8  web      unmanaged

Found 3 objects: 1 managed, 2 unmanaged.
";
    assert_eq!(project.run("query lab_thing").success().stdout, expected);
    project.run("query -unmanaged lab_thing").success().says(&["id-7", "id-8"]).never_says("id-2");
}

#[test]
fn only_unmanaged_objects_get_blocks() {
    let project = project();
    project
        .run("query -generate-config-out=new.tf lab_thing")
        .success()
        .says(&["blocks for 2 objects"])
        .never_says("hunter2");
    let expected = r#"variable "web_2_password" {
  description = "The secret in `password` of lab_thing.web_2."
  type        = string
  sensitive   = true
}

resource "lab_thing" "by_hand" {
  name = "By Hand"
  note = lab_thing.web.id
}

import {
  to       = lab_thing.by_hand
  provider = lab
  id       = "id-7"
}

resource "lab_thing" "web_2" {
  name     = "web"
  password = var.web_2_password
}

import {
  to       = lab_thing.web_2
  provider = lab
  id       = "id-8"
}
"#;
    assert_eq!(generated(&project, "new.tf"), expected);
    let project = project.env("TF_VAR_web_2_password", "hunter2-hunter2");
    project.apply("").says(&["2 imported, 0 added, 0 changed"]);
    project
        .run("query -generate-config-out=more.tf lab_thing")
        .success()
        .says(&["3 managed, 0 unmanaged", "was not written"]);
}

#[test]
fn query_files_have_variables_locals_providers_and_references() {
    let project = project();
    project.write("service/away/id-20.json", json!({"id": "id-20", "name": "far"}).to_string());
    let file = r#"
        variable "most" { default = 10 }
        locals { names = toset([for it in list.lab_thing.home.data : it.state.name]) }
        provider "lab" {
          alias  = "away"
          region = "away"
        }
        list "lab_thing" "home" {
          provider         = lab
          limit            = var.most
          include_resource = true
        }
        list "lab_thing" "away" {
          for_each = local.names
          provider = lab.away
        }
    "#;
    for text in [file.to_owned(), format!("\u{feff}{}", file.replace('\n', "\r\n"))] {
        project.write("find.tfquery.hcl", text);
        project
            .run("query")
            .success()
            .says(&["list.lab_thing.away[\"By Hand\"] id=id-20 far unmanaged", "Found 5 objects"]);
    }
    project
        .run("query -var most=1")
        .success()
        .says(&["stopped at its limit of 1"])
        .never_says("By Hand");
    project
        .run("query -var most=0")
        .error(&["`limit` must be a whole number above 0", "find.tfquery.hcl"]);
    project.run("validate -query").success();
    project.assert_no_changes("");
    project.run("fmt -check").exits(3).says(&["find.tfquery.hcl"]);

    std::fs::remove_file(project.path("find.tfquery.hcl")).unwrap();
    project.write(
        "find.tfquery.json",
        json!({"list": {"lab_thing": {"j": {"provider": "lab", "limit": 5}}}}).to_string(),
    );
    project.run("query").success().says(&["list.lab_thing.j id=id-7"]);
}

#[test]
fn the_json_has_terraforms_events_and_no_secret() {
    let project = project();
    project.write("find.tfquery.hcl", LIST.replace("lab\n", "lab\n  include_resource = true\n"));
    let run =
        project.run("query -json -generate-config-out=new.tf").success().never_says("hunter2");
    let events: Vec<Json> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of = |kind: &str| {
        Vec::from_iter(events.iter().filter(|it| it["type"] == kind).map(|it| &it[kind]))
    };
    assert_eq!(of("list_start")[0]["address"], "list.lab_thing.things");
    assert_eq!(of("list_complete")[0]["total"], 3);
    let found = of("list_resource_found");
    assert_eq!(found[0]["managed_by"], json!([{"root": null, "address": "lab_thing.web"}]));
    assert_eq!(
        (&found[1]["identity"], &found[1]["resource_object"]["name"]),
        (&json!({"id": "id-7"}), &json!("By Hand"))
    );
    assert!(
        found[1]["config"].as_str().unwrap().starts_with("resource \"lab_thing\" \"things_1\"")
    );
    assert!(project.read("new.tf").contains(found[1]["import_config"].as_str().unwrap()));
}

#[test]
fn all_names_the_root_that_manages_each_object() {
    let project = Project::lab("");
    std::fs::remove_file(project.path("main.tf")).unwrap();
    project.git("init -q");
    for root in ["app", "net"] {
        project.write(&format!("{root}/main.tf"), format!("provider \"lab\" {{}}\n{MANAGED}"));
        project.run(&format!("-chdir={root} apply -auto-approve")).success();
    }
    let expected = [
        "id=id-2 web managed as lab_thing.web in app",
        "id=id-4 web managed as lab_thing.web in net",
    ];
    project.run("-chdir=app query lab_thing").success().says(&["id=id-4 web unmanaged"]);
    project.run("-chdir=app query -all lab_thing").success().says(&expected);
    project.write("net/find.tfquery.hcl", LIST);
    project
        .run("query -all")
        .success()
        .says(&expected)
        .says(&["net: list.lab_thing.things"])
        .never_says("app: list");
    project.run("query -all -generate-config-out=new.tf").error(&["needs a root module"]);
    project
        .run("-root=net query -all -generate-config-out=new.tf")
        .success()
        .says(&["was not written"]);
}

#[test]
fn mistakes_say_where_they_are() {
    let project = project();
    project.run("query").error(&["There is nothing to query"]);
    project.run("query lab_thng").error(&["did you mean `lab_thing`"]);
    project
        .run("query aws_vpc")
        .error(&["is not installed", "add the provider to `required_providers`"]);
    project.run("query lab_node").error(&["cannot be listed"]);
    project.run("query 'a\"b'").error(&["not the name of a resource type"]);
    for (text, why) in [
        ("list \"lab_thing\" \"a\" {}", "The required argument `provider` is missing"),
        (&LIST.replace("lab\n", "lab\n  config { name = 1 }\n"), "Unsupported argument `name`"),
        (
            &LIST.replace("lab\n", "lab\n  name = 1\n"),
            "Unsupported argument `name` in a `list` block",
        ),
        (&LIST.repeat(2), "declared twice"),
        (MANAGED, "Unsupported block type `resource` in a query file"),
    ] {
        project.write("find.tfquery.hcl", text);
        project.run("query").error(&[why, "find.tfquery.hcl"]);
        project.run("validate -query").error(&[why]);
        project.run("validate").success();
    }
    Project::lab(LIST).run("plan").error(&["belongs in a query file"]);
}
