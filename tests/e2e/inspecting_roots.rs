//! Questions about the states of several roots, and the data in the page of `state report`.

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::history::three_runs;
use crate::project::{Project, example, files_in};

/// `app` reads `data` and `network`, and `data` reads `network`.
fn shop() -> Project {
    let (project, folder) =
        (Project::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/browser"));
    for file in files_in(&folder) {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        project.write(name, std::fs::read(&file).unwrap());
    }
    apply(&project, &["network", "data", "app"]);
    project
}

fn apply(project: &Project, roots: &[&str]) {
    for root in roots {
        project.run(&format!("-chdir={root} apply -auto-approve")).success();
    }
}

fn reading(root: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"{root}\" {{
          backend = \"local\"
          config  = {{ path = \"../{root}/terraform.tfstate\" }}
        }}\n"
    )
}

/// The root `up` has the objects `a` and `b`, each with an output, and `down` reads it.
fn pair(down: &str) -> Project {
    let project = Project::empty();
    let up = ["a", "b"].map(|name| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{}}
            output \"{name}\" {{ value = terraform_data.{name}.id }}\n"
        )
    });
    project.write("up/main.tf", up.concat());
    project.write("down/main.tf", reading("up") + down);
    project
}

/// The names of the resources and outputs of `down` that depend on an object of `up`.
fn reached(project: &Project, name: &str) -> String {
    let found = project.run(&format!("impact -all -json terraform_data.{name}")).success().json();
    let down = found.as_array().unwrap().iter().filter(|it| it["root"] == "down");
    let addresses = down.map(|it| it["address"].as_str().unwrap());
    let names = addresses.filter(|it| !it.starts_with("data."));
    let mut names = Vec::from_iter(names.map(|it| it.rsplit('.').next().unwrap()));
    names.sort_unstable();
    names.join(" ")
}

#[track_caller]
fn csv(project: &Project, flags: &str, query: &str) -> String {
    project.finish(project.command(&format!("state sql -csv {flags}")).arg(query)).success().stdout
}

/// Each change in a page, as `PATH: BEFORE -> AFTER`, for the item that has this name.
fn diffs(page: &str, name: &str) -> Vec<String> {
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: Json = serde_json::from_str(data).unwrap();
    let text = |id: &Json| data["texts"][id.as_u64().unwrap() as usize].as_str().unwrap();
    let item = data["items"].as_array().unwrap().iter().find(|it| text(&it["resource"]) == name);
    let changes = item.unwrap()["changes"].as_array().unwrap().iter();
    let lines = changes.flat_map(|change| {
        let lines = change["lines"].as_array().into_iter().flat_map(|it| it.chunks(3));
        lines.map(|it| format!("{}: {} -> {}", text(&it[0]), text(&it[1]), text(&it[2])))
    });
    lines.collect()
}

#[test]
fn impact_follows_an_output_to_just_what_uses_it() {
    let project = shop();
    insta::assert_snapshot!(project.run("impact -all terraform_data.topic").success().stdout, @r#"
    Depth 1:
      data: output.topic_name
    Depth 2:
      app: data.terraform_remote_state.data
    Depth 3:
      app: terraform_data.policy
    Depth 4:
      app: module.service["api"].terraform_data.role
      app: module.service["worker"].terraform_data.role
      app: output.urls
    Depth 5:
      app: module.service["api"].terraform_data.task[0]
      app: module.service["api"].terraform_data.task[1]
      app: module.service["api"].terraform_data.task[2]
      app: module.service["worker"].terraform_data.task[0]
      app: module.service["worker"].terraform_data.task[1]
    Depth 6:
      app: module.service["api"].terraform_data.balancer
      app: module.service["worker"].terraform_data.balancer
    "#);
    assert_eq!(
        project.run("impact -all -reverse -json terraform_data.policy").json(),
        json!([
            {"root": "app", "address": "data.terraform_remote_state.data", "depth": 1},
            {"root": "data", "address": "output.topic_name", "depth": 2},
            {"root": "data", "address": "terraform_data.topic", "depth": 3},
        ])
    );
    project.run("impact -all output.subnet_ids").says(&["Depth 5: app: terraform_data.canary[0]"]);
    project.run("impact -all output.password").success().says(&["Nothing in the state depends"]);
    project
        .run("impact -all terraform_data.topci")
        .error(&["did you mean `terraform_data.topic`?"]);
}

#[test]
fn impact_starts_in_each_root_that_has_the_address() {
    let found = shop().run("impact -all -reverse data.terraform_remote_state.network").success();
    found.says(&["Depth 1: network: output.subnet_ids network: output.vpc_id Depth 2:"]);
}

#[test]
fn an_output_is_traced_through_locals_modules_and_instances() {
    let project = pair(
        r#"data "terraform_remote_state" "each" {
          for_each = toset(["up"])
          backend  = "local"
          config   = { path = "../${each.key}/terraform.tfstate" }
        }
        variable "key" { default = "up" }
        locals {
          all  = data.terraform_remote_state.up.outputs
          both = { first = local.all.a, second = local.all["b"] }
        }
        module "m" {
          source = "./m"
          given  = data.terraform_remote_state.up
        }
        module "counted" {
          source = "./plain"
          count  = local.all.a == "" ? 0 : 1
        }
        resource "terraform_data" "none" { count = local.all.b == "" ? 1 : 0 }
        resource "terraform_data" "by_none" { input = terraform_data.none }
        resource "terraform_data" "by_local" { input = local.both.first }
        resource "terraform_data" "by_module" { input = module.m.a }
        resource "terraform_data" "by_key" { input = data.terraform_remote_state.each[var.key].outputs.b }
        resource "terraform_data" "whole" { input = jsonencode(local.all) }
        resource "terraform_data" "unrelated" { input = data.terraform_remote_state.up.backend }
        output "passed_on" { value = local.both.second }"#,
    );
    project.write(
        "down/m/main.tf",
        r#"variable "given" {}
        resource "terraform_data" "inner" { input = var.given.outputs.b }
        output "a" { value = var.given.outputs.a }"#,
    );
    project.write("down/plain/main.tf", r#"resource "terraform_data" "in_counted" {}"#);
    apply(&project, &["up", "down"]);
    assert_eq!(reached(&project, "a"), "by_local by_module in_counted whole");
    assert_eq!(reached(&project, "b"), "by_key by_none inner passed_on whole");
}

#[test]
fn an_output_that_configures_a_provider_reaches_its_objects() {
    let project = pair(
        r#"provider "lab" { token = data.terraform_remote_state.up.outputs.a }
        resource "lab_thing" "thing" { name = data.terraform_remote_state.up.backend }"#,
    );
    let project = project.through(example("lab"));
    apply(&project, &["up", "down"]);
    assert_eq!([reached(&project, "a"), reached(&project, "b")], ["thing", ""]);
}

const TWO_READERS: &str = r#"
resource "terraform_data" "x" { input = data.terraform_remote_state.up.outputs.a }
resource "terraform_data" "after_x" { input = terraform_data.x.id }
resource "terraform_data" "y" { input = data.terraform_remote_state.up.outputs.b }
output "constant" { value = 1 }"#;

#[test]
fn the_indirect_dependencies_in_terraforms_file_add_nothing() {
    let project = pair(&format!("terraform {{\nbackend \"local\" {{}}\n}}{TWO_READERS}"));
    project.run("-chdir=down init").success();
    apply(&project, &["up", "down"]);
    assert!(project.path("down/terraform.tfstate").exists());
    assert_eq!([reached(&project, "a"), reached(&project, "b")], ["after_x x", "y"]);
}

#[test]
fn what_the_configuration_cannot_tell_is_included() {
    let project = pair(TWO_READERS);
    apply(&project, &["up", "down"]);
    let without_x = TWO_READERS.replace("data.terraform_remote_state.up.outputs.a", "1");
    project.write("down/main.tf", reading("up") + &without_x);
    assert_eq!(reached(&project, "b"), "after_x x y");

    std::fs::rename(project.path("up"), project.path("moved")).unwrap();
    project.write("down/main.tf", reading("up").replace("../up", "../moved") + TWO_READERS);
    assert_eq!(reached(&project, "b"), "y");
    std::fs::rename(project.path("moved"), project.path("up")).unwrap();

    project.write("down/broken.tf", "locals {");
    assert_eq!(reached(&project, "a"), "after_x constant x y");
    project.run("impact -all terraform_data.a").says(&["In the root `down`", "cannot be read"]);
}

#[test]
fn each_view_gains_the_root() {
    let project = shop();
    let counts = csv(&project, "-all", "select root, count(*) n from resources group by 1");
    assert_eq!(counts, "root,n\napp,14\ndata,3\nnetwork,13\n");
    for view in [
        "resources",
        "objects",
        "dependencies",
        "outputs",
        "runs",
        "changes",
        "modules",
        "providers",
    ] {
        let own = csv(&project, "-all", &format!("select * from {view} where root = 'app'"));
        let query = format!("select *, 'app' root from {view}");
        let alone = project.finish(project.command("-chdir=app state sql -csv").arg(query));
        assert!(own.lines().count() > 1, "{view}");
        assert_eq!(own, alone.success().stdout);
    }
    assert_eq!(csv(&project, "-all -at=2999-01-01", "select count(*) n from outputs"), "n\n6\n");
    assert_eq!(csv(&project, "-all -at=2000-01-01", "select count(*) n from outputs"), "n\n0\n");
    project.run("state sql -all -at=1 'select 1'").error(&["takes a time"]);
}

#[test]
fn versions_come_from_the_configuration_and_need_no_state() {
    let project = Project::new(
        r#"terraform {
          required_providers {
            cloud = { source = "example.com/acme/cloud", version = "~> 2.0" }
          }
        }
        module "net" {
          source  = "example.com/acme/net/cloud"
          version = "~> 1.2"
        }
        module "dns" { source = "git::https://ada:hunter2@example.com/dns.git?ref=v3" }
        resource "random_pet" "a" {}"#,
    );
    project.run("state sql 'select * from modules'").error(&["is not installed"]);
    project.write(".terraform/modules/net/main.tf", "module \"inner\" { source = \"./inner\" }");
    project.write(".terraform/modules/net/inner/main.tf", "");
    project.write(".terraform/modules/dns/main.tf", "");
    let installed = json!({"Modules": [
        {"Key": "net", "Source": "example.com/acme/net/cloud", "Version": "1.4.0", "Dir": ".terraform/modules/net"},
        {"Key": "dns", "Source": "git::https://ada:hunter2@example.com/dns.git?ref=v3", "Dir": ".terraform/modules/dns"},
    ]});
    project.write(".terraform/modules/modules.json", installed.to_string());
    project.write(
        ".terraform.lock.hcl",
        "provider \"example.com/acme/cloud\" { version = \"2.7.1\" }",
    );
    insta::assert_snapshot!(csv(&project, "", "select * from modules"), @r"
    address,source,version,constraints
    module.dns,git::https://(sensitive value)@example.com/dns.git?ref=v3,v3,
    module.net,example.com/acme/net/cloud,1.4.0,~> 1.2
    module.net.module.inner,./inner,,
    ");
    insta::assert_snapshot!(csv(&project, "", "select source, version like '_._._' has_version, constraints, built_in from providers"), @r"
    source,has_version,constraints,built_in
    example.com/acme/cloud,1,~> 2.0,0
    registry.opentofu.org/hashicorp/random,1,,1
    ");
    assert_eq!(
        csv(&project, "", "select version from providers where not built_in"),
        "version\n2.7.1\n"
    );
    project.run("state sql -at=1 'select * from providers'").error(&["cannot be used with `-at`"]);
}

#[test]
fn a_variable_flag_chooses_the_source_of_a_module() {
    let project = Project::new("variable \"kind\" {}\nmodule \"m\" { source = \"./${var.kind}\" }");
    project.write("small/main.tf", "");
    assert_eq!(csv(&project, "-var=kind=small", "select source from modules"), "source\n./small\n");
}

#[test]
fn the_name_of_a_view_in_a_text_does_not_read_that_view() {
    let project = three_runs();
    project.write("main.tf", "{");
    assert_eq!(
        csv(&project, "", "select count(*) n from resources where name != 'modules'"),
        "n\n3\n"
    );
}

#[test]
fn no_root_is_left_out_silently() {
    let commands = [
        "state sql -all 'select * from runs'",
        "state report -all",
        "state report -all -json",
        "impact -all terraform_data.a",
    ];
    let project = pair(TWO_READERS);
    apply(&project, &["up"]);
    for command in commands {
        project.run(command).success().says(&["In the root `down`: There is no state yet"]);
    }
    project.write("down/esker.db", "This is not a database, and it is long enough to show that.");
    for command in commands {
        assert_eq!(project.run(command).error(&["Error: In the root `down`"]).stdout, "");
        Project::empty().run(command).error(&["There is no root module"]);
    }
}

#[test]
fn the_report_has_a_document_for_each_root() {
    let project = shop();
    let all = project.run("state report -all -json").success().never_says("first-secret").json();
    let mut alone = project.run("-chdir=data state report -json").json();
    assert_eq!(alone.get("root"), None);
    alone["root"] = "data".into();
    assert_eq!((all.as_array().unwrap().len(), &all[1]), (3, &alone));
}

#[test]
fn an_upstream_secret_is_hidden_where_it_was_copied_without_its_mark() {
    let project = pair(
        "resource \"terraform_data\" \"copy\" { input = data.terraform_remote_state.up.outputs.token }",
    );
    project.write("up/token.tf", "output \"token\" { value = \"hunter2\" }");
    apply(&project, &["up", "down"]);
    project.write("up/token.tf", "output \"token\" {\nvalue = \"hunter2\"\nsensitive = true\n}");
    apply(&project, &["up"]);
    for command in ["report -all", "report -all -json", "sql -all 'select * from resources'"] {
        project.run(&format!("state {command}")).success().never_says("hunter2");
        project.run(&format!("state {command} -show-sensitive")).says(&["hunter2"]);
    }
}

#[test]
fn the_page_has_each_change_and_hides_what_became_secret_later() {
    for backend in ["", "terraform {\nbackend \"local\" {}\n}"] {
        let project = Project::new(backend);
        project.run("init").success();
        for (size, key) in [(1, "\"hunter1\""), (2, "\"hunter2\""), (2, "sensitive(\"hunter3\")")] {
            let hcl = format!(
                "resource \"terraform_data\" \"a\" {{\ninput = {{ size = {size}, key = {key} }}\n}}
                output \"size\" {{ value = {size} }}"
            );
            project.write("a.tf", hcl);
            project.apply("");
        }
        project.write("a.tf", "");
        project.apply("");
        let page = project.run("state report").success().never_says("hunter").stdout;
        assert_eq!(diffs(&page, "output.size"), ["value:  -> 1", "value: 1 -> 2", "value: 2 -> "]);
        let mut inputs = diffs(&page, "terraform_data.a");
        inputs.retain(|it| it.starts_with("input"));
        let changed = "input.key: (sensitive value) -> (sensitive value)";
        assert_eq!(inputs[2..5], [changed, "input.size: 1 -> 2", changed]);
        let page = project.run("state report -show-sensitive").stdout;
        assert!(diffs(&page, "terraform_data.a").concat().contains(r#""hunter2" -> "hunter3""#));
    }
}
