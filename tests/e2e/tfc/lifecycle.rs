//! The workspace itself: its settings, drift, status and import.

use serde_json::json;

use super::{Bench, EVERYTHING};
use crate::read_only::assert_plans_only_read;

#[test]
fn the_example_goes_through_its_whole_life() {
    let bench = Bench::new("");
    let url = bench.hcp.url();
    let bench = bench.env("TF_VAR_address", &url);
    bench.write("main.tf", include_str!("../../../examples/tfc/main.hcl"));
    bench.assert_same_plan_however_saved();
    bench.converge();
    let id = bench.remote("workspaces", "app").id;
    assert_eq!(bench.run("output -raw app_id").stdout, id);

    bench.apply("-var region=us-east-1").says(&["0 added, 1 changed, 0 destroyed"]);
    assert_eq!(bench.writes(), ["PATCH /workspaces/ws-/vars/var-"]);
    assert_eq!(bench.remote("vars", "region").attributes["value"], "us-east-1");

    bench.tamper("workspaces", "app", "auto-apply", false);
    bench.run("plan").says(&["apply_method = \"manual\" -> \"auto\""]);
    bench.converge();

    bench.lose_state();
    bench.run("import tfc_workspace.network acme/network").success();
    bench.run(&format!("import tfc_workspace.app {id}")).success();
    // Only the value that cannot be read back is written.
    assert_eq!(bench.converge(), ["PATCH /workspaces/ws-", "PATCH /workspaces/ws-/vars/var-"]);

    bench.apply("-var organization=globex").says(&["2 added, 0 changed, 2 destroyed"]);
    bench.assert_no_changes("-var organization=globex");
    assert_eq!(bench.remote("workspaces", "app").ids("organization"), ["globex"]);

    bench.run("destroy -auto-approve").success();
    assert_eq!([bench.count("workspaces"), bench.count("vars")], [1, 0]);
}

#[test]
fn every_attribute_is_sent_and_then_removed() {
    let bench = Bench::applied(EVERYTHING);
    bench.assert_has_everything();
    let app = bench.remote("workspaces", "app");
    for (name, value) in [
        ("description", json!("All of it")),
        ("allow-destroy-plan", json!(false)),
        ("auto-apply", json!(true)),
        ("auto-apply-run-trigger", json!(true)),
        ("execution-mode", json!("agent")),
        ("working-directory", json!("infra")),
        ("terraform-version", json!("1.8.2")),
        (
            "vcs-repo",
            json!({ "identifier": "acme/infra", "oauth-token-id": "ot-1", "branch": "main" }),
        ),
        ("speculative-enabled", json!(false)),
        ("trigger-prefixes", json!(["modules"])),
    ] {
        assert_eq!(app.attributes[name], value, "{name}");
    }
    assert_eq!(app.ids("agent-pool"), [bench.remote("agent-pools", "on-site").id]);
    assert_eq!(app.ids("project"), [bench.remote("projects", "platform").id]);
    assert_eq!(bench.stored()["tags"], json!(["Web", "api"]));
    assert!(bench.converge().is_empty());

    bench.change_to("");
    let app = bench.remote("workspaces", "app");
    assert_eq!(app.attributes["terraform-version"], "1.8.2");
    assert_eq!(
        [&app.attributes["vcs-repo"], &app.attributes["tag-names"]],
        [&json!(null), &json!([])]
    );
    assert_eq!(app.ids("project"), [bench.remote("projects", "Default Project").id]);
    for relationship in ["ssh-key", "agent-pool", "remote-state-consumers"] {
        assert!(app.ids(relationship).is_empty(), "{relationship}");
    }
    for kind in [
        "vars",
        "run-triggers",
        "team-workspaces",
        "workspace-tasks",
        "notification-configurations",
    ] {
        assert_eq!(bench.count(kind), 0, "{kind}");
    }
    assert!(bench.remote("varsets", "proxies").ids("workspaces").is_empty());

    bench.change_to(EVERYTHING);
    bench.assert_has_everything();
}

#[test]
fn a_plain_workspace_refreshes_in_one_request_and_sends_only_what_changes() {
    let bench = Bench::applied("");
    assert_eq!(bench.remote("workspaces", "app").attributes["execution-mode"], "remote");
    assert_eq!(bench.stored()["terraform_version"], "~> 1.9.0");
    bench.assert_no_changes("");
    assert_eq!(bench.hcp.take_requests().len(), 1);

    bench.write("main.tf", bench.read("main.tf").replace("name = \"app\"", "name = \"web\""));
    bench.apply("").says(&["0 added, 1 changed, 0 destroyed"]);
    let patch = bench.hcp.take_requests().into_iter().find(|it| it.method == "PATCH").unwrap();
    assert_eq!(patch.json().unwrap()["data"]["attributes"], json!({ "name": "web" }));
}

#[test]
fn a_repository_keeps_its_file_triggers_as_configured() {
    let control = |more: &str| {
        format!("version_control = {{ repository = \"a/b\", o_auth_token_id = \"ot-1\", {more} }}")
    };
    let bench = Bench::applied(&control(""));
    bench.change_to(&control("branch = \"next\""));
    assert_eq!(bench.remote("workspaces", "app").attributes["file-triggers-enabled"], false);
    bench.change_to(&control("enable_file_triggers = true, trigger_patterns = [\"*.tf\"]"));
    assert_eq!(bench.remote("workspaces", "app").attributes["trigger-patterns"], json!(["*.tf"]));
}

#[test]
fn a_repository_of_the_github_app_is_imported_and_keeps_its_other_settings() {
    let control = |more: &str| {
        format!(
            r#"version_control = {{ repository = "a/b", github_app_installation_id = "ghain-1", {more} }}"#
        )
    };
    let bench = Bench::applied(&control(""));
    let mut repository = json!({
        "identifier": "a/b", "github-app-installation-id": "ghain-1", "branch": "",
        "ingress-submodules": true, "tags-regex": "^v",
    });
    bench.tamper("workspaces", "app", "vcs-repo", repository.clone());
    bench.lose_state();
    bench.run("import tfc_workspace.app acme/app").success();
    bench.assert_no_changes("");
    bench.change_to(&control("branch = \"next\""));
    repository["branch"] = json!("next");
    assert_eq!(bench.remote("workspaces", "app").attributes["vcs-repo"], repository);
    bench.change_to(r#"version_control = { repository = "a/b", o_auth_token_id = "ot-1" }"#);
}

#[test]
fn state_from_before_the_github_app_plans_nothing() {
    let bench = Bench::applied(EVERYTHING);
    let mut state = bench.state_json();
    let control = &mut state["resources"][0]["instances"][0]["attributes"]["version_control"];
    control.as_object_mut().unwrap().remove("github_app_installation_id").unwrap();
    bench.run_with_stdin("state push -force -", &state.to_string()).success();
    bench.assert_no_changes("-refresh=false");
    bench.assert_no_changes("");
}

#[test]
fn the_version_may_be_a_constraint() {
    let bench = Bench::new("");
    for version in ["~> 1.9.0", ">= 1.5, < 2.0.0", "1.10.0-rc1", "latest"] {
        bench.change_to(&format!("terraform_version = {version:?}"));
        assert_eq!(bench.remote("workspaces", "app").attributes["terraform-version"], version);
    }
}

/// The token goes with every request, so there is no sign-in call to leave out. The provider has
/// no data source.
#[test]
fn a_plan_or_a_review_writes_nothing() {
    let bench = Bench::applied(EVERYTHING);
    bench.tamper("workspaces", "app", "auto-apply", false);
    bench.tamper("vars", "KEY", "version-id", "another");
    bench.hcp.with(|hcp| {
        let id = hcp.named("notification-configurations", "hook").id.clone();
        hcp.remove(&id);
    });
    let more = r#"
        resource "tfc_workspace" "both" {
          for_each     = toset(["upstream", "new"])
          organization = "acme"
          name         = each.key
          tags         = ["a"]
        }
        import {
          to = tfc_workspace.both["upstream"]
          id = "acme/upstream"
        }"#;
    bench.write("more.tf", more);
    assert_plans_only_read(&bench, &bench.hcp, &[]);
}

#[test]
fn a_plan_warns_before_it_deletes_an_imported_secret() {
    let bench = Bench::applied(EVERYTHING);
    bench.configure("");
    bench.run("plan").success().never_says("Warning");
    bench.lose_state();
    bench.run("import tfc_workspace.app acme/app").success();
    bench.run("plan").success().says(&["sensitive variable \"KEY\" will be deleted"]);
    bench.configure(EVERYTHING);
    bench.run("plan").success().never_says("Warning");
}

#[test]
fn status_follows_the_service_and_causes_no_change() {
    let bench = Bench::applied("");
    let stored = bench.stored();
    assert_eq!([&stored["observed_generation"], &stored["run_status"]], [&json!(1), &json!(null)]);
    assert_eq!(stored["workspace_id"], stored["id"]);
    assert!(stored["update_at"].as_i64().unwrap() >= 1_767_225_600);

    let run = bench.hcp.with(|hcp| hcp.apply_run("app"));
    bench.assert_no_changes("");
    bench.change_to("description = \"new\"");
    let stored = bench.stored();
    assert_eq!(stored["observed_generation"], 2);
    assert_eq!(stored["run_status"]["status"], "applied");
    assert_eq!(stored["run_status"]["output_run_id"], run);
    assert!(stored["run_status"]["configuration_version"].as_str().unwrap().starts_with("cv-"));
}

#[test]
fn a_reference_drifts_by_id_and_not_by_name() {
    let bench = Bench::applied(EVERYTHING);
    bench.tamper("teams", "auditors", "name", "renamed");
    bench.assert_no_changes("");
    bench.change_to(&EVERYTHING.replace("runs = \"plan\"", "runs = \"apply\""));

    let other = bench.remote("ssh-keys", "legacy").id;
    bench.hcp.with(|hcp| {
        hcp.named("workspaces", "app").related.insert("ssh-key".into(), vec![other.clone()])
    });
    bench.run("plan").says(&[&other]);
    assert_eq!(bench.converge(), ["PATCH /workspaces/ws-/relationships/ssh-key"]);
}

#[test]
fn only_a_readable_organization_makes_a_missing_workspace_gone() {
    let bench = Bench::applied("tags = [\"a\"]");
    bench.hcp.with(|hcp| hcp.forbidden = vec![("GET", "/")]);
    bench.run("plan").error(&[
        "404",
        "the token has no access to it",
        "treats it as deleted only if",
    ]);
    bench.hcp.with(|hcp| {
        hcp.forbidden.clear();
        let id = hcp.named("workspaces", "app").id.clone();
        hcp.remove(&id);
    });
    bench.run("plan").says(&["1 to add"]);
    bench.converge();
}

#[test]
fn a_taken_name_is_never_adopted() {
    let bench = Bench::new("");
    bench.hcp.with(|hcp| hcp.add("workspaces", "app"));
    bench.fails("apply", &["already exists", "esker import ADDRESS acme/app"]);
    assert!(bench.writes().is_empty());
}

#[test]
fn an_import_reads_everything() {
    let bench = Bench::applied(EVERYTHING);
    bench.lose_state();
    bench.run("import tfc_workspace.app app").error(&["is not a valid import id for a workspace"]);
    bench.run("import tfc_workspace.app acme/absent").error(&["404"]);
    bench.hcp.with(|hcp| hcp.forbidden = vec![("GET", "/tasks")]);
    bench.run("import tfc_workspace.app acme/app").success();
    bench.hcp.with(|hcp| hcp.forbidden.clear());

    let stored = bench.stored();
    assert_eq!(stored["tags"], json!(["api", "web"]));
    assert_eq!(stored["team_access"][0]["team"]["id"], bench.remote("teams", "auditors").id);
    assert_eq!(stored["terraform_variables"][0]["value"], "[1, 2]");
    assert_eq!(
        stored["notifications"][1]["email_users"],
        json!(["ada@example.com", "grace@example.com"])
    );
    for unread in [&stored["environment_variables"][0]["value"], &stored["run_tasks"]] {
        assert!(unread.is_null());
    }
    assert!(bench.converge().iter().all(|write| write.starts_with("PATCH")));
    bench.assert_has_everything();
}

#[test]
fn an_import_that_matches_plans_nothing() {
    let bench =
        Bench::applied("tags = [\"a\"]\nterraform_variables = [{ name = \"a\", value = \"1\" }]");
    bench.lose_state();
    bench.run("import tfc_workspace.app acme/app").success();
    bench.assert_no_changes("");
}
