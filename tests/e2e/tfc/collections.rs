//! The lists whose items are objects at the service.

use serde_json::json;

use super::{Bench, EVERYTHING, workspace};

#[test]
fn items_that_esker_never_listed_are_left_alone() {
    let bench = Bench::applied(EVERYTHING);
    // With its lists gone from the state, all that the workspace has counts as made by others.
    let mut state = bench.state_json();
    let attributes = &mut state["resources"][0]["instances"][0]["attributes"];
    for (_, value) in attributes.as_object_mut().unwrap().iter_mut().filter(|it| it.1.is_array()) {
        *value = json!(null);
    }
    attributes["remote_state_sharing"] = json!(null);
    state["resources"][0]["instances"][0]["sensitive_attributes"] = json!([]);
    bench.run_with_stdin("state push -force -", &state.to_string()).success();
    bench.hcp.with(|hcp| hcp.add("workspaces", "other"));

    let settings = EVERYTHING.split("tags ").next().unwrap();
    bench.change_to(&format!(
        r#"{settings}
        tags                 = ["own"]
        terraform_variables  = [{{ name = "own", value = "1" }}]
        variable_sets        = [{{ name = "cloud-credentials" }}]
        run_triggers         = [{{ name = "other" }}]
        team_access          = [{{ team = {{ name = "developers" }}, access = "read" }}]
        remote_state_sharing = {{ workspaces = [{{ name = "other" }}] }}
        run_tasks            = [{{ name = "cost-check" }}]
        notifications        = [{{ name = "own", type = "slack", url = "https://chat.invalid/" }}]"#
    ));
    assert_eq!(bench.stored()["tags"], json!(["own"]));
    assert_eq!(bench.change_to(settings).len(), 8);
    bench.hcp.with(|hcp| hcp.remove(&hcp.all("workspaces")[2].id.clone()));
    bench.assert_has_everything();

    // What exists already is changed if need be, and never added.
    assert!(bench.change_to(EVERYTHING).iter().all(|write| write.starts_with("PATCH")));
}

#[test]
fn drift_in_any_item_is_put_right() {
    let bench = Bench::applied(EVERYTHING);
    bench.tamper("workspaces", "app", "tag-names", json!(["web"]));
    bench.tamper("vars", "sizes", "value", "[]");
    bench.tamper("notification-configurations", "mail", "enabled", false);
    bench.hcp.with(|hcp| {
        hcp.named("varsets", "proxies").related.insert("workspaces".into(), Vec::new());
        hcp.named("workspaces", "app").related.remove("remote-state-consumers");
        for kind in ["run-triggers", "team-workspaces", "workspace-tasks"] {
            hcp.remove(&hcp.all(kind)[0].id.clone());
        }
    });
    assert_eq!(bench.converge().len(), 8);
    bench.assert_has_everything();
}

#[test]
fn order_and_form_are_local() {
    let bench = Bench::applied(
        r#"tags = ["a", "b"]
        terraform_variables = [{ name = "x", value = "1" }, { name = "y", value = "2", sensitive = true }]
        run_tasks = [{ name = "scanner" }]"#,
    );
    let writes = bench.change_to(&format!(
        r#"tags = ["B", "a", "b"]
        terraform_variables = [{{ name = "y", value = "2", sensitive = true }}, {{ name = "x", value = "1" }}]
        run_tasks = [{{ id = "{}" }}]"#,
        bench.remote("tasks", "scanner").id
    ));
    assert_eq!(writes, [""; 0]);
}

#[test]
fn settings_of_a_link_change_in_place() {
    let config = |access: &str, stage: &str| {
        format!(
            "team_access = [{{ team = {{ name = \"developers\" }}, access = \"{access}\" }}]
            run_tasks = [{{ name = \"scanner\", stage = \"{stage}\" }}]"
        )
    };
    let bench = Bench::applied(&config("write", "pre_plan"));
    let writes = bench.change_to(&config("custom", "pre_apply"));
    assert_eq!(writes, ["PATCH /team-workspaces/tws-", "PATCH /workspaces/ws-/tasks/wstask-"]);
    bench.hcp.with(|hcp| assert_eq!(hcp.all("team-workspaces")[0].attributes["variables"], "none"));
}

#[test]
fn a_hidden_value_is_written_only_when_it_may_differ() {
    let variable = |is_sensitive: bool| {
        format!(
            "environment_variables = [{{ name = \"KEY\", value = \"hidden-1\", sensitive = {is_sensitive} }}]"
        )
    };
    let bench = Bench::applied(&variable(false));
    assert_eq!(bench.change_to(&variable(true)), ["PATCH /workspaces/ws-/vars/var-"]);
    assert_eq!(
        bench.change_to(&(variable(true) + "\ndescription = \"a\"")),
        ["PATCH /workspaces/ws-"]
    );

    bench.tamper("vars", "KEY", "value", "other");
    bench.tamper("vars", "KEY", "version-id", "other");
    bench
        .run("plan")
        .says(&["\"env/KEY\" = \"other\" -> (known after apply)"])
        .never_says("hidden-");
    bench.converge();
    assert_eq!(bench.remote("vars", "KEY").attributes["value"], "hidden-1");

    let writes = bench.change_to(&variable(false));
    assert_eq!(writes[1..], ["DELETE /workspaces/ws-/vars/var-", "POST /workspaces/ws-/vars"]);
}

#[test]
fn a_notification_changes_in_place_but_for_its_type() {
    let notification = |rest: &str| format!("notifications = [{{ name = \"n\", {rest} }}]");
    let generic = r#"type = "generic", url = local.url, token = "${local.token}-1""#;
    let bench = Bench::applied(&notification(&format!("{generic}, triggers = [\"run:created\"]")));
    bench.change_to(&notification(generic));
    assert_eq!(bench.change_to(&notification(&generic.replace("-1", "-2"))).len(), 1);
    let remote = bench.remote("notification-configurations", "n").attributes;
    assert_eq!([&remote["token"], &remote["triggers"]], [&json!("hidden-token-2"), &json!([])]);

    bench.configure(&notification(&generic.replace("local.url", "local.failing_url")));
    bench.fails("apply", &["`notifications[0]`", "Verification failed for (sensitive value)"]);

    bench.hcp.with(|hcp| hcp.is_enterprise = true);
    let writes =
        bench.change_to(&notification(r#"type = "email", email_addresses = ["x@example.com"]"#));
    assert!(writes[0].starts_with("DELETE") && writes[1].starts_with("POST"), "{writes:?}");
    bench.change_to(&notification(r#"type = "email", email_users = ["ada@example.com"]"#));
    assert_eq!(
        bench.remote("notification-configurations", "n").attributes["email-addresses"],
        json!([])
    );
}

#[test]
fn consumers_go_before_state_is_shared_with_all() {
    let some = "remote_state_sharing = { workspaces = [{ name = \"upstream\" }] }";
    let bench = Bench::applied(some);
    bench.change_to("remote_state_sharing = { all_workspaces = true }");
    assert!(bench.remote("workspaces", "app").ids("remote-state-consumers").is_empty());
    bench.change_to(some);
    bench.change_to("remote_state_sharing = {}");
    bench.change_to("");
    bench.tamper("workspaces", "app", "global-remote-state", true);
    assert_eq!(bench.converge(), ["PATCH /workspaces/ws-"]);
}

#[test]
fn a_global_variable_set_is_neither_added_nor_removed() {
    let bench = Bench::applied("");
    bench.tamper("varsets", "proxies", "global", true);
    assert!(bench.change_to("variable_sets = [{ name = \"proxies\" }]").is_empty());
    assert!(bench.change_to("").is_empty());
}

#[test]
fn a_name_must_match_exactly_one_object() {
    let bench = Bench::new("project = { name = \"platfor\" }");
    bench
        .fails("apply", &["`project`", "no project named \"platfor\"", "did you mean `platform`?"]);
    assert_eq!(bench.count("workspaces"), 1);

    bench.hcp.with(|hcp| hcp.add("tasks", "scanner"));
    bench.configure("run_tasks = [{ name = \"scanner\" }]");
    bench.fails("apply", &["`run_tasks[0]`", "more than one run task named \"scanner\""]);

    let id = bench.remote("workspaces", "upstream").id;
    bench.configure(&format!("run_triggers = [{{ name = \"upstream\" }}, {{ id = \"{id}\" }}]"));
    bench.fails("apply", &["`run_triggers[1]`", "An earlier item also refers to"]);
}

#[test]
fn names_and_values_may_come_from_the_same_apply() {
    let bench = Bench::new("");
    let app = workspace(
        r#"run_triggers = [{ name = tfc_workspace.first.name }]
        terraform_variables = [{ name = "first", value = tfc_workspace.first.id }]
        environment_variables = [{ name = replace(tfc_workspace.first.id, "-", "_"), value = "1" }]"#,
    );
    bench.write("main.tf", app + &workspace("").replace("\"app\"", "\"first\""));
    bench.converge();
    assert_eq!(
        bench.remote("vars", "first").attributes["value"],
        bench.remote("workspaces", "first").id
    );
}

#[test]
fn lists_of_over_a_hundred_items_are_read_whole() {
    let bench = Bench::new(
        r#"ssh_key              = { name = "n104" }
        tags                 = local.names
        terraform_variables  = [for name in local.names : { name = name, value = name }]
        variable_sets        = [for name in local.names : { name = name }]
        run_tasks            = [for name in local.names : { name = name }]
        team_access          = [for name in local.names : { team = { name = name }, access = "read" }]
        remote_state_sharing = { workspaces = [for name in local.names : { name = name }] }"#,
    );
    bench.write("names.tf", "locals { names = [for at in range(105) : \"n${at}\"] }");
    for kind in ["ssh-keys", "varsets", "tasks", "teams", "workspaces"] {
        bench.hcp.with(|hcp| (0..105).for_each(|at| drop(hcp.add(kind, &format!("n{at}")))));
    }
    bench.converge();
    assert_eq!(
        ["vars", "workspace-tasks", "team-workspaces"].map(|kind| bench.count(kind)),
        [105; 3]
    );
    bench.write("names.tf", "locals { names = [for at in range(104) : \"n${at}\"] }");
    assert_eq!(bench.converge().len(), 6);
}
