//! Questions about the current state.

use serde_json::{Value as Json, json};

use crate::history::three_runs;
use crate::project::Project;

fn sql(project: &Project, query: &str) -> Json {
    project.finish(project.command("state sql -json").arg(query)).success().json()
}

fn network() -> Project {
    let project = Project::new(
        r#"resource "terraform_data" "vpc" {}
        module "net" {
          count  = 2
          source = "./net"
          vpc    = terraform_data.vpc.id
        }
        resource "terraform_data" "dns" { input = [module.net[0].host, module.net[1].host] }
        resource "terraform_data" "alone" {}"#,
    );
    project.write(
        "net/main.tf",
        r#"variable "vpc" {}
        resource "terraform_data" "subnet" { input = var.vpc }
        resource "terraform_data" "host" { input = terraform_data.subnet.id }
        output "host" { value = terraform_data.host.id }"#,
    );
    project.apply("");
    project
}

#[test]
fn show_takes_a_glob_and_a_miss_names_the_nearest() {
    let project = network();
    let shown = project.run("state show 'module.net.*'").success();
    assert_eq!(shown.stdout.matches("# module.net[").count(), 4);
    let all = project.run("state show -json '*.host'").json();
    assert_eq!(all[1]["address"], "module.net[1].terraform_data.host");
    project.run("state list 'module.nte.*'").error(&["did you mean `module.net.*`?"]);
    project
        .run("state show module.net[1].terraform_data.hots")
        .error(&["`module.net[1].terraform_data.host`?"]);
    project.run("state show module.net").error(&["name one instance"]);
}

#[test]
fn secrets_are_masked_until_they_are_asked_for() {
    let project = three_runs();
    for command in [
        "state show terraform_data.db",
        "state show -json terraform_data.db",
        "state sql 'select * from resources'",
        "state sql -csv 'select * from outputs'",
        "state sql -json 'select atom from resources, json_tree(attributes)'",
        "state blame terraform_data.db",
        "state diff -json 0",
    ] {
        project.run(command).success().says(&["(sensitive value)"]).never_says("hunter");
        project.run(&format!("{command} -show-sensitive")).success().says(&["hunter2"]);
    }
    let probe = "select address from resources where attributes like '%hunter%'";
    assert_eq!(sql(&project, probe), json!([]));
}

#[test]
fn the_schema_masks_what_a_pushed_file_leaves_unmarked() {
    let project = Project::new("resource \"random_password\" \"p\" { length = 7 }");
    project.run("import random_password.p hunter2").success();
    let mut state = project.state_json();
    state["resources"][0]["instances"][0]["sensitive_attributes"] = json!([]);
    project.run_with_stdin("state push -force -", &state.to_string()).success();
    for command in
        ["sql 'select * from resources'", "show -json '*'", "diff 0", "blame random_password.p"]
    {
        project.run(&format!("state {command}")).success().never_says("hunter2");
    }
}

#[test]
fn each_view_has_its_columns() {
    let project = three_runs();
    assert_eq!(
        sql(
            &project,
            "select address, module, type, name, provider, attributes ->> '$.input.size' as size from resources limit 1"
        ),
        json!([{"address": "terraform_data.db", "module": "", "type": "terraform_data", "name": "db",
            "provider": "terraform.io/builtin/terraform", "size": 2}])
    );
    for (query, csv) in [
        (
            "select * from objects limit 1",
            "address,deposed,block,mode,status\nterraform_data.db,,terraform_data.db,managed,ready\n",
        ),
        (
            "select * from dependencies limit 1",
            "address,depends_on\nterraform_data.web[0],terraform_data.db\n",
        ),
        (
            "select * from outputs",
            "name,value,sensitive\npassword,\"\"\"(sensitive value)\"\"\",1\nsize,2,0\n",
        ),
        (
            "select * from runs limit 0",
            "serial,time,user,git_commit,ci_job,outcome,command,started,ended,pull_request,digest\n",
        ),
        (
            "select * from changes where serial = 3",
            "serial,address,action,deposed,kind,effect\n3,terraform_data.db,update,,resource,update\n3,output.password,update,,output,\n",
        ),
        ("select count(*) n from RESOURCES;", "n\n3\n"),
        ("select count(*) n from changes join runs using (serial)", "n\n9\n"),
        ("select count(*) n from objects natural join dependencies", "n\n2\n"),
    ] {
        assert_eq!(
            project.finish(project.command("state sql -csv").arg(query)).success().stdout,
            csv
        );
    }
    let table = project.run("state sql \"select 1.5 a, null b, char(27) || 'x' c\"").stdout;
    assert_eq!(table, "a    b  c\n1.5     \"\\u001bx\"\n");
}

#[test]
fn a_query_can_only_read_the_views() {
    let project = three_runs();
    for (query, cause) in [
        ("delete from resources", "may only read"),
        ("insert into runs (serial) values (9) returning serial", "may only read"),
        ("create temp table t (a)", "may only read"),
        ("attach 'esker.db' as real", "may only read"),
        ("vacuum into 'copy.db'", "may only read"),
        ("pragma database_list", "may only read"),
        ("select 1; select 2", "only one statement"),
        ("", "empty"),
        ("select load_extension('absent')", "not authorized"),
        ("select payload from objects", "no such column"),
        (
            "with recursive n(x) as (select 1 union all select x from n) select zeroblob(1e7) from n",
            "exceeds the limit",
        ),
    ] {
        project.finish(project.command("state sql").arg(query)).error(&[cause]);
    }
    assert!(!project.path("copy.db").exists());
}

#[test]
fn impact_goes_by_depth_and_keeps_to_an_instance_of_a_module() {
    let project = network();
    assert_eq!(
        project.run("impact module.net[1].terraform_data.subnet").stdout,
        "Depth 1:\n  module.net[1].terraform_data.host\nDepth 2:\n  terraform_data.dns\n"
    );
    assert_eq!(
        project.run("impact -reverse -json module.net[0].terraform_data.host").json(),
        json!([{"address": "module.net[0].terraform_data.subnet", "depth": 1}, {"address": "terraform_data.vpc", "depth": 2}])
    );
    assert_eq!(project.run("impact -json terraform_data.vpc").json().as_array().unwrap().len(), 5);
    assert_eq!(project.run("impact module.net").stdout, "Depth 1:\n  terraform_data.dns\n");
    project.run("impact terraform_data.alone").success().says(&["Nothing in the state depends"]);
    project.run("impact terraform_data.vcp").error(&["did you mean `terraform_data.vpc`?"]);
}

#[test]
fn the_graph_is_drawn_for_mermaid() {
    let project = network();
    insta::assert_snapshot!(project.run("graph -format=mermaid").stdout, @r#"
    flowchart RL
      n0["terraform_data.alone"]
      n1["terraform_data.dns"]
      n2["terraform_data.vpc"]
      subgraph m1["module.net"]
        n3["terraform_data.host"]
        n4["terraform_data.subnet"]
      end
      n1 --> n3
      n3 --> n4
      n4 --> n2
    "#);
    let edge = json!({"from": "terraform_data.dns", "to": "module.net.terraform_data.host", "on_cycle": false});
    assert_eq!(project.run("graph -json").json()["edges"][0], edge);
}

#[cfg(unix)]
#[test]
fn status_tells_a_running_apply_from_a_killed_one() {
    let project = Project::empty();
    project.run("state status").success().says(&["Lock: free", "Last run: none"]);
    let mut apply = crate::applier::start_blocked(&project);
    let holder = format!("held by `esker apply` (process {})", apply.id());
    project.run("state status").says(&[
        &holder,
        "running",
        "In flight: create of terraform_data.slow",
    ]);
    for command in ["log", "diff 0", "check", "backup copy.db", "sql 'select * from runs'"] {
        project.run(&format!("state {command}")).success();
    }
    apply.kill().and_then(|()| apply.wait()).unwrap();
    project.write("go", "");
    let status = project.run("state status -json").json();
    assert_eq!(
        [&status["lock"], &status["last_run"]["outcome"], &status["in_flight"], &status["tainted"]],
        [&json!(null), &json!("interrupted"), &json!([]), &json!(["terraform_data.slow"])]
    );
    assert_eq!(status["interrupted"][0]["operation"], "create");
}

#[test]
fn the_report_is_one_page_in_which_text_stays_text() {
    let project = three_runs().env("USER", "<script>ada");
    let odd = "resource \"terraform_data\" \"odd\" {\nfor_each = { \"<script>\" = 1 }\ninput = \"</pre><script>\"\n}";
    project.write("odd.tf", odd);
    project.apply("");
    let page = project.run("state report").success().never_says("hunter");
    let page = page.says(&["default-src 'none'", r"\u003c/pre>\u003cscript>", r"\u003cscript>ada"]);
    assert_eq!(page.stdout.matches("<script").count(), 2, "one has the data, and one the code");
    project.run("state report -out=state.html").success();
    assert_eq!(project.read("state.html"), page.stdout);
    project.run("state report -out=esker.db").error(&["would overwrite"]);
    project.run("state report -show-sensitive").says(&["hunter1"]);
    let document = project.run("state report -json").never_says("hunter").json();
    assert_eq!(document["runs"], project.run("state log -json").json());
    assert_eq!(document["resources"], project.run("state show -json '*'").json());
}

#[test]
fn impact_has_the_outputs_that_other_roots_may_read() {
    let project = Project::new(
        "resource \"terraform_data\" \"a\" {}\nmodule \"m\" {\nsource = \"./m\"\nid = terraform_data.a.id\n}\noutput \"near\" { value = terraform_data.a.id }\noutput \"far\" { value = module.m.id }\noutput \"other\" { value = 1 }",
    );
    project.write("m/main.tf", "variable \"id\" {}\nresource \"terraform_data\" \"b\" { input = var.id }\noutput \"id\" { value = terraform_data.b.id }");
    project.apply("");
    assert_eq!(
        project.run("impact terraform_data.a").stdout,
        "Depth 1:\n  module.m.terraform_data.b\n  output.near\nDepth 2:\n  output.far\n"
    );
    project.write("main.tf", "{");
    project.run("impact terraform_data.a").success().says(&["Outputs are not included"]);
}
