//! The `cloud` block and the backend `remote`, against a simulator of HCP Terraform.

use esker_simulator::hcp_state::{ADMIN, HcpState, OUTPUTS_READER, WRITER};
use esker_simulator::{Fault, Response};
use serde_json::{Value as Json, json};

use crate::project::Project;
use crate::shared::{ONE, file};

const NAMED: &str =
    "cloud {\nhostname = \"hcp.test\"\norganization = \"acme\"\nworkspaces { name = \"app\" }\n}";
const MORE: &str =
    "resource \"terraform_data\" \"b\" {}\noutput \"workspace\" { value = terraform.workspace }";

/// Its token is where `terraform login` leaves it.
fn project_for(hcp: &HcpState, block: &str, hcl: &str) -> Project {
    let project = Project::new(&format!("terraform {{\n{block}\n}}\n{hcl}"));
    let services =
        ["tfe.v2", "tfe.v2.1"].map(|it| format!("{it:?} = \"{}/api/v2/\"\n", hcp.api.url()));
    project.write(
        "cli.tfrc",
        format!("host \"hcp.test\" {{\nservices = {{\n{}}}\n}}", services.concat()),
    );
    project.write(
        ".terraform.d/credentials.tfrc.json",
        json!({"credentials": {"hcp.test": {"token": WRITER}}}).to_string(),
    );
    let settings = project.path("cli.tfrc");
    project.env("TF_CLI_CONFIG_FILE", settings.to_str().unwrap())
}

fn with_app(execution_mode: &str) -> (HcpState, Project) {
    let hcp = HcpState::start();
    hcp.organization().add(
        "app",
        execution_mode,
        &[file("main", 1), file("main", 2), file("main", 3)],
    );
    let project = project_for(&hcp, NAMED, ONE);
    project.run("init").success().says(&["acme/app at hcp.test"]);
    (hcp, project)
}

fn stored(hcp: &HcpState, name: &str) -> Json {
    serde_json::from_slice(hcp.organization().named(name).current().unwrap().file.as_ref().unwrap())
        .unwrap()
}

#[test]
fn any_workspace_can_be_read_and_nothing_is_written() {
    let (hcp, project) = with_app("remote");
    project.assert_no_changes("");
    let log = project.run("state log -json").success().json();
    assert_eq!(Vec::from_iter(log.as_array().unwrap().iter().map(|it| &it["serial"])), [3, 2, 1]);
    project.run("state show -at=2 null_resource.a").success().says(&["main-2"]);
    project.write("more.tf", MORE);
    project.run("apply -auto-approve").error(&[
        "acme/app",
        "execution mode is \"remote\"",
        "Local",
    ]);
    assert!(hcp.api.take_requests().iter().all(|it| it.method == "GET"));
    assert!(hcp.files.take_requests().iter().all(|it| it.header("Authorization").is_none()));
}

#[test]
fn an_apply_stores_versions_with_their_outputs() {
    for is_old in [false, true] {
        let (hcp, project) = with_app("local");
        hcp.organization().takes_only_inline_state = is_old;
        project.write("more.tf", MORE);
        project.apply("").says(&["1 added"]);
        let count = hcp.organization().named("app").versions.len();
        project.apply("");
        assert_eq!(stored(&hcp, "app")["lineage"], "main");
        let mut organization = hcp.organization();
        let app = organization.named("app");
        assert_eq!(
            app.current().unwrap().outputs,
            json!({"workspace": {"sensitive": false, "type": "string", "value": "app"}})
        );
        assert_eq!((app.versions.len(), &app.lock), (count, &None));
    }
}

#[test]
fn a_lock_is_respected_until_it_is_forced() {
    let (hcp, project) = with_app("local");
    hcp.organization().named("app").lock = Some((ADMIN.into(), Some("Locked by Terraform".into())));
    project
        .run("apply -auto-approve")
        .error(&["user-admin (Locked by Terraform)", "force-unlock acme/app"]);
    project.run("force-unlock -force acme/other").error(&["has the ID `acme/app`"]);
    project.run("force-unlock -force acme/app").error(&["404"]);
    project
        .finish(project.command("force-unlock -force acme/app").env("TF_TOKEN_hcp_test", ADMIN))
        .success();
    project.apply("");
}

#[test]
fn what_a_token_may_not_see_is_not_an_empty_state() {
    let (hcp, project) = with_app("local");
    for (token, words) in
        [(OUTPUTS_READER, "has no permission to read the state"), ("expired", "401")]
    {
        project.finish(project.command("plan").env("TF_TOKEN_hcp_test", token)).error(&[words]);
    }
    hcp.files.inject("GET ", 1, Fault::Refuse(Response::empty(404)));
    project.run("plan").error(&["404"]).never_says("signed-");
    hcp.organization().workspaces.clear();
    project.run("plan").error(&["does not exist", "has no access"]);
    std::fs::remove_dir_all(project.path(".terraform.d")).unwrap();
    project.run("plan").error(&["esker login hcp.test", "TF_TOKEN_hcp_test"]);
}

#[test]
fn lost_answers_change_nothing() {
    let (hcp, project) = with_app("local");
    for call in ["POST actions/lock", "POST state-versions", "POST actions/unlock"] {
        hcp.api.inject(call, 1, Fault::DropAnswer);
    }
    hcp.files.inject("PUT ", 1, Fault::DropAnswer);
    project.write("more.tf", MORE);
    project.apply("").never_says("Warning");
    assert_eq!(hcp.api.clear_faults() + hcp.files.clear_faults(), 0);
    assert_eq!(hcp.organization().named("app").lock, None);
    project.assert_no_changes("");
}

#[test]
fn a_state_that_cannot_be_stored_is_kept_and_so_is_the_lock() {
    let (hcp, project) = with_app("local");
    project.write("more.tf", "output \"a\" { value = 1 }");
    hcp.api.inject("POST state-versions", usize::MAX, Fault::Refuse(Response::empty(403)));
    project
        .run("apply -auto-approve")
        .error(&["403", "state push errored-app.tfstate"])
        .says(&["stays locked"]);
    assert!(hcp.organization().named("app").lock.is_some());
    hcp.api.clear_faults();
    project.run("state push errored-app.tfstate").success();
    assert_eq!(stored(&hcp, "app")["outputs"]["a"]["value"], 1);
    assert_eq!(hcp.organization().named("app").lock, None);
}

#[test]
fn tags_and_a_prefix_choose_workspaces() {
    let remote = NAMED.replace("cloud", "backend \"remote\"");
    for (block, choice, prefix) in [
        (NAMED, "tags = [\"web\"]", ""),
        (NAMED, "tags = { web = \"1\" }", ""),
        (&remote, "prefix = \"web-\"", "web-"),
    ] {
        let hcp = HcpState::start();
        hcp.organization().add("other-web-app", "local", &[]);
        for name in ["a", "b", "c"] {
            hcp.organization()
                .add(&format!("{prefix}{name}"), "local", &[file(name, 1)])
                .tags
                .push(("web".into(), "1".into()));
        }
        let project =
            project_for(&hcp, &block.replace("name = \"app\"", choice), &format!("{ONE}{MORE}"));
        project.run("init").success();
        project.run("plan").error(&["workspace select"]);
        project.run("workspace new d").success();
        project.apply("").says(&["2 added", "workspace = \"d\""]);
        assert_eq!(project.run("workspace list").stdout, "  a\n  b\n  c\n* d\n\n");
        project.run("workspace select b").success();
        project.run("state show null_resource.a").success().says(&["b-1"]);
        project.run("workspace delete -force d").success();
        assert_eq!(hcp.organization().workspaces.len(), 4);
    }
}

#[test]
fn a_state_moves_in_and_other_roots_read_it() {
    let hcp = HcpState::start();
    let project = project_for(&hcp, NAMED, &format!("{ONE}{MORE}"));
    project.write("terraform.tfstate", file("main", 7).to_string());
    project.run("init -migrate-state").success();
    project.apply("").says(&["1 added"]);
    let settings =
        "hostname = \"hcp.test\", organization = \"acme\", workspaces = { name = \"app\" }";
    let source = format!(
        "data \"terraform_remote_state\" \"app\" {{\nbackend = \"remote\"\nconfig = {{ {settings} }}\n}}"
    );
    let reader = project_for(
        &hcp,
        "",
        &format!(
            "{source}\noutput \"seen\" {{ value = data.terraform_remote_state.app.outputs.workspace }}"
        ),
    );
    reader.apply("").says(&["seen = \"app\""]);
}

#[test]
fn the_one_workspace_is_the_default_one_of_another_backend() {
    let (hcp, project) = with_app("remote");
    let declare =
        |block: &str| project.write("main.tf", format!("terraform {{\n{block}\n}}\n{ONE}"));
    // As `terraform init` leaves it.
    project.write(".terraform/environment", "app");
    declare("backend \"local\" {}");
    project.run("init -migrate-state").success();
    assert!(project.read("terraform.tfstate").contains("main-3"));
    project.assert_no_changes("");

    declare(&NAMED.replace("name = \"app\"", "tags = [\"web\"]"));
    project.run("init -migrate-state").error(&["TF_WORKSPACE=NAME"]);
    project.finish(project.command("init -migrate-state").env("TF_WORKSPACE", "prod")).success();
    assert_eq!(stored(&hcp, "prod")["lineage"], "main");
}

/// It shows that the simulator is good enough for the real clients, too.
#[test]
#[ignore = "it needs terraform and tofu, so `.ci/backends` runs it"]
fn terraform_and_opentofu_take_turns_with_esker() {
    let hcl = "variable \"v\" {}\nresource \"terraform_data\" \"a\" { input = var.v }\noutput \"v\" { value = var.v }";
    for (program, block) in ["terraform", "tofu"]
        .into_iter()
        .flat_map(|it| [(it, NAMED.into()), (it, NAMED.replace("cloud", "backend \"remote\""))])
    {
        let hcp = HcpState::start();
        hcp.organization().add("app", "local", &[]);
        let other = project_for(&hcp, &block, hcl)
            .through(program.into())
            .env("CHECKPOINT_DISABLE", "1")
            .env("TF_TOKEN_hcp_test", ADMIN);
        let esker = project_for(&hcp, &block, hcl);
        for (writer, reader, value) in
            [(&other, &esker, 1), (&esker, &other, 2), (&other, &esker, 3)]
        {
            writer.run("init").success();
            writer.apply(&format!("-var v={value}"));
            reader.run("init").success();
            reader.run(&format!("plan -detailed-exitcode -var v={value}")).success();
        }
        assert_eq!(hcp.organization().named("app").lock, None);
    }
}
