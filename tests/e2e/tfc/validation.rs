//! What `validate` refuses, and what it only warns of.

use super::{Bench, workspace};

/// Arguments, and after `=>` a part of their error.
const MISTAKES: &str = r#"
description = "" => `description` must have at least 1 character
tags = [] => `tags` must have at least 1 element
tags = ["a b"] => `tags[0]` must match
tags = [null] => `tags` must not contain null
apply_method = "Auto" => `apply_method` must match
apply_run_trigger = "x" => `apply_run_trigger` must match
execution_mode = "x" => `execution_mode` must match
terraform_version = "~> one" => `terraform_version` must match
deletion_policy = "keep" => `deletion_policy` must be one of
deletion_policy = "destroy"; allow_destroy_plan = false => the policy `destroy` requires that destroy plans
execution_mode = "agent" => the mode `agent` requires an agent pool
agent_pool = { name = "a" } => the mode `agent` requires an agent pool
execution_mode = "agent"; agent_pool = {} => Exactly one of `agent_pool.id` and `agent_pool.name`
project = { id = "prj-1", name = "a" } => Exactly one of `project.id` and `project.name`
project = { id = "ws-1" } => `project.id` must match
ssh_key = {} => Exactly one of `ssh_key.id`
token = { secret_key_ref = { key = "k" } } => `token.secret_key_ref.name` and `token.secret_key_ref.key` must both be set
run_tasks = [{ stage = "pre_plan" }] => Exactly one of `run_tasks[0].id`
run_tasks = [{ name = "a", stage = "x" }] => `run_tasks[0].stage` must match
run_tasks = [{ name = "a", enforcement_level = "x" }] => `run_tasks[0].enforcement_level` must match
run_tasks = [{ name = "a" }, { name = "a" }] => `run_tasks` must not have the same `name` twice
run_triggers = [{ id = "ws-1" }, { id = "ws-1" }] => `run_triggers` must not have the same `id` twice
variable_sets = [{ id = "set-1" }] => `variable_sets[0].id` must match
remote_state_sharing = { workspaces = [{}] } => Exactly one of `remote_state_sharing.workspaces[0].id`
remote_state_sharing = { all_workspaces = true, workspaces = [{ name = "a" }] } => cannot both grant access
notifications = [{ name = "a", type = "sms" }] => `notifications[0].type` must be one of
notifications = [{ name = "a", type = "email" }] => `email` requires recipients
notifications = [{ name = "a", type = "email", email_users = ["a"], url = "https://hidden-url" }] => `email` does not allow a URL
notifications = [{ name = "a", type = "generic", url = "https://hidden-url" }] => `generic` requires a token
notifications = [{ name = "a", type = "slack" }] => every other type requires one
notifications = [{ name = "a", type = "slack", url = "hidden-url" }] => `notifications[0].url` must match
notifications = [{ name = "a", type = "slack", url = "https://a", token = "hidden-1" }] => `generic` requires a token
notifications = [{ name = "a", type = "microsoft-teams", url = "https://a", email_addresses = ["a"] }] => no other type allows them
notifications = [{ name = "a", type = "slack", url = "https://a", triggers = ["run"] }] => `notifications[0].triggers[0]` must be one of
notifications = [for _ in [1, 2] : { name = "a", type = "slack", url = "https://a" }] => must not have the same `name` twice
terraform_variables = [{ name = "a" }] => Exactly one of `terraform_variables[0].value`
terraform_variables = [null] => `terraform_variables` must not contain null
environment_variables = [{ name = "a", value = "hidden-1" }, { name = "a", value = "2" }] => must not have the same `name` twice
terraform_variables = [{ name = "a", value_from = {} }] => Exactly one of `terraform_variables[0].value_from.config_map_key_ref`
terraform_variables = [{ name = "a", value_from = { config_map_key_ref = { name = "a", key = "" } } }] => must both be set to non-empty values
team_access = [{ team = {}, access = "read" }] => Exactly one of `team_access[0].team.id`
team_access = [{ team = { name = "a" }, access = "all" }] => `team_access[0].access` must match
team_access = [{ team = { name = "a" }, access = "custom", custom = { runs = "x" } }] => `team_access[0].custom.runs` must match
team_access = [for _ in [1, 2] : { team = { name = "a" }, access = "read" }] => must not have the same `team.name` twice
version_control = { repository = "a/b" } => `version_control.github_app_installation_id`
version_control = { REPO, github_app_installation_id = "ghain-1" } => `version_control.o_auth_token_id`
version_control = { o_auth_token_id = "ot-1" } => `version_control.repository` must be set
version_control = { REPO, trigger_patterns = ["a"] } => require file triggers to be enabled
version_control = { REPO, enable_file_triggers = true, trigger_prefixes = ["a"] } => also requires `working_directory`
version_control = { REPO, trigger_patterns = ["a"], trigger_prefixes = ["a"] } => cannot be set with
"#;

#[test]
fn each_mistake_is_named_by_its_path() {
    let bench = Bench::without_token("");
    for (arguments, phrase) in MISTAKES.lines().filter_map(|line| line.split_once(" => ")) {
        let repository = r#"repository = "a/b", o_auth_token_id = "ot-1""#;
        bench.configure(&arguments.replace(';', "\n").replace("REPO", repository));
        let verdict = bench.run("validate -json").exits(1).json();
        let problems = verdict["diagnostics"].as_array().unwrap().iter();
        let said: String =
            problems.map(|it| format!("{} {}\n", it["summary"], it["detail"])).collect();
        assert!(said.contains(phrase) && !said.contains("hidden-"), "{arguments}\n{said}");
    }
    assert!(bench.hcp.take_requests().is_empty());
}

#[test]
fn what_is_merely_unwise_is_a_warning() {
    let bench = Bench::without_token(
        r#"terraform_variables = [{ name = "a", value_from = { secret_key_ref = { name = "a", key = "a" } } }]
        team_access = [{ team = { name = "a" }, access = "read", custom = {} }]"#,
    );
    let phrases = [
        "`terraform_variables[0]` should be `sensitive`",
        "`team_access[0]` should set `custom` only",
    ];
    bench.run("validate").success().says(&phrases);
}

#[test]
fn a_rule_waits_for_an_unknown_operand() {
    let bench = Bench::without_token("");
    bench.write("main.tf", workspace("execution_mode = var.mode") + "variable \"mode\" {}");
    bench.run("validate").success();
    bench.run("plan -var mode=agent").error(&["requires an agent pool"]);
}
