//! The schemas of the provider's settings and of `tfc_workspace`.

mod items;

use esker_provider::validator::{Validator, custom, each, length, matches, one_of, size};
use esker_provider::{
    Attr, RequiresReplace, SchemaBuilder, Type, UseStateForUnknown, Value, boolean, integer, list,
    map, object, object_list, rule, string,
};

/// A version, alone or after an operator.
const VERSION_TERM: &str = r"([<>!]?=|[<>]|~>)? *\d+(\.\d+){0,2}(-[0-9A-Za-z.-]+)?";

pub fn settings() -> SchemaBuilder {
    let stores = |description| map(Type::map(Type::STRING)).optional().description(description);
    let kubernetes = SchemaBuilder::new(
        "A cluster from which to read the Secrets and ConfigMaps that are not in the provider configuration.",
    )
    .attr(
        "config_path",
        text("The path of the kubeconfig. Defaults to `KUBECONFIG`, then `~/.kube/config`.").optional(),
    )
    .attr("context", text("The kubeconfig context to use. Defaults to the current context.").optional())
    .attr(
        "namespace",
        text("The namespace of the Secrets and ConfigMaps. Defaults to the context's namespace, then `default`.")
            .optional(),
    );
    SchemaBuilder::new("Manages workspaces in HCP Terraform and Terraform Enterprise.")
        .attr("address", text("The service's URL. Defaults to `TFE_ADDRESS`, then `TFE_HOSTNAME`, then `https://app.terraform.io`.").optional())
        .attr("token", text("The API token for workspaces that do not set their own. Defaults to `TFE_TOKEN`.").optional().sensitive())
        .attr("secrets", stores("The Secrets that `secret_key_ref` can refer to, by name and then by key.").sensitive())
        .attr("config_maps", stores("The ConfigMaps that `config_map_key_ref` can refer to, by name and then by key."))
        .attr("kubernetes", object(kubernetes).optional())
}

pub fn workspace() -> SchemaBuilder {
    let schema = SchemaBuilder::new("A workspace, with its variables, access and connections.");
    status(collections(own_settings(schema)))
        .rule(rule::custom(
            ["execution_mode", "agent_pool"],
            "must be consistent: the mode `agent` requires an agent pool, and no other mode allows one",
            |it| holds((it[0].as_str() == Some("agent")) != it[1].is_null()),
        ))
        .rule(rule::custom(
            ["deletion_policy", "allow_destroy_plan"],
            "must be consistent: the policy `destroy` requires that destroy plans are allowed",
            |it| holds(it[0].as_str() != Some("destroy") || it[1].as_bool() == Some(true)),
        ))
        .rule(rule::also_requires("version_control.trigger_prefixes", ["working_directory"]))
}

fn own_settings(schema: SchemaBuilder) -> SchemaBuilder {
    let token = SchemaBuilder::new(
        "The API token for this workspace, which overrides the provider's token.",
    )
    .attr("secret_key_ref", single(selector("Secret")).required());
    schema
        .attr("name", text("The workspace's name, which is unique in the organization.").required())
        .attr("organization", text("The organization that the workspace belongs to.").required().modifier(RequiresReplace))
        .attr("token", single(token).optional())
        .attr("description", text("The workspace's description.").optional())
        .attr("allow_destroy_plan", flag("Whether runs may destroy the workspace's resources.", true))
        .attr("apply_method", choice("Whether a successful plan is applied without approval.", "auto|manual").default("manual"))
        .attr("apply_run_trigger", choice("Whether a run that a run trigger starts is applied without approval.", "auto|manual").default("manual"))
        .attr("execution_mode", choice("Where runs execute.", "agent|local|remote").default("remote"))
        .attr("working_directory", text("The directory of the configuration in which runs execute.").optional())
        .attr(
            "terraform_version",
            string()
                .description("The Terraform version that runs use: a version, a constraint such as `~> 1.9.0`, or `latest`. If unset, the service chooses the version.")
                .validator(matches(&format!("^(latest|{VERSION_TERM}( *, *{VERSION_TERM})*)$")))
                .optional()
                .computed()
                .modifier(UseStateForUnknown),
        )
        .attr(
            "deletion_policy",
            string()
                .description(
                    "What destroying the resource does: `retain` keeps the workspace, `soft` \
                     deletes it only if it manages no resources, `destroy` destroys its \
                     resources first, and `force` deletes it regardless.",
                )
                .validator(one_of(["retain", "soft", "destroy", "force"]))
                .default("soft"),
        )
        .attr("agent_pool", single(reference("The pool of agents that execute runs.", "apool")).optional())
        .attr("project", single(reference("The workspace's project. Defaults to the organization's default project.", "prj")).optional())
        .attr("ssh_key", single(reference("The SSH key that runs use to fetch modules.", "sshkey")).optional())
        .attr("version_control", single(version_control()).optional())
}

fn version_control() -> SchemaBuilder {
    let needs_triggers = |name| {
        let requirement = "must be consistent: trigger paths require file triggers to be enabled";
        rule::custom([name, "enable_file_triggers"], requirement, |it| {
            holds(it[0].is_null() || it[1].as_bool() == Some(true))
        })
    };
    SchemaBuilder::new("The repository whose commits start runs.")
        .attr("repository", text("The repository, such as `owner/name`.").optional())
        .attr(
            "o_auth_token_id",
            id("The id of the OAuth token that connects the organization to the VCS provider.", "ot"),
        )
        .attr(
            "github_app_installation_id",
            id(
                "The id of an installation of HCP Terraform's GitHub App, as an alternative to `o_auth_token_id`.",
                "ghain",
            ),
        )
        .attr("branch", text("The branch to follow. Defaults to the repository's default branch.").optional())
        .attr("speculative_plans", flag("Whether pull requests get a plan.", true))
        .attr(
            "enable_file_triggers",
            flag("Whether only changes to certain paths start a run.", false),
        )
        .attr("trigger_patterns", texts("Glob patterns for the paths whose changes start a run."))
        .attr("trigger_prefixes", texts("The directories whose changes start a run."))
        .rule(rule::custom(["repository"], "must be set", |it| holds(!it[0].is_null())))
        .rule(rule::exactly_one_of(["github_app_installation_id", "o_auth_token_id"]))
        .rule(rule::conflicts_with("trigger_patterns", ["trigger_prefixes"]))
        .rule(needs_triggers("trigger_patterns"))
        .rule(needs_triggers("trigger_prefixes"))
}

fn collections(schema: SchemaBuilder) -> SchemaBuilder {
    let sharing = SchemaBuilder::new("Which other workspaces may read this workspace's state.")
        .attr(
            "all_workspaces",
            flag("Whether all workspaces in the organization may read the state.", false),
        )
        .attr("workspaces", references(reference("The workspaces that may read the state.", "ws")))
        .rule(rule::custom(["all_workspaces", "workspaces"], "cannot both grant access", |it| {
            holds(it[0].as_bool() != Some(true) || it[1].is_null())
        }));
    schema
        .attr(
            "tags",
            texts("The workspace's tags, which are case-insensitive.")
                .validator(each(matches("^[A-Za-z0-9][A-Za-z0-9:_-]*$"))),
        )
        .attr(
            "terraform_variables",
            items::variables("Values for the configuration's input variables."),
        )
        .attr(
            "environment_variables",
            items::variables("Environment variables for the workspace's runs."),
        )
        .attr(
            "variable_sets",
            references(reference("The variable sets that apply to the workspace.", "varset")),
        )
        .attr(
            "run_triggers",
            references(reference("Workspaces whose applies start a run in this workspace.", "ws")),
        )
        .attr("run_tasks", items::run_tasks())
        .attr("team_access", items::team_access())
        .attr("notifications", items::notifications())
        .attr("remote_state_sharing", single(sharing).optional())
}

fn status(schema: SchemaBuilder) -> SchemaBuilder {
    let reported = |description: &str| string().computed().description(description);
    let run = SchemaBuilder::new("The workspace's current run, if any.")
        .attr("id", reported("The run's id."))
        .attr("status", reported("The run's status."))
        .attr("configuration_version", reported("The id of the run's configuration version."))
        .attr("output_run_id", reported("The last successful run that Esker has seen."));
    schema
        .attr("id", reported("The workspace's id.").modifier(UseStateForUnknown))
        .attr("workspace_id", reported("The same as `id`.").modifier(UseStateForUnknown))
        .attr("update_at", integer().computed().description("When the workspace last changed, in Unix seconds."))
        .attr("observed_generation", integer().computed().description("A counter that is 1 after a create or an import, and increases by 1 with each update."))
        .attr("run_status", single(run).computed())
        .attr(
            "variable_versions",
            map(Type::STRING).computed().description(
                "The service's version of each variable, by `env/NAME` or `terraform/NAME`. An entry \
                 is unknown in a plan that writes the variable.",
            ),
        )
}

fn holds(condition: bool) -> Result<(), String> {
    if condition { Ok(()) } else { Err(String::new()) }
}

fn both_given(names: [&str; 2]) -> rule::Rule {
    rule::custom(names, "must both be set to non-empty values", |values| {
        holds(values.iter().all(|value| value.as_str().is_some_and(|text| !text.is_empty())))
    })
}

fn text(description: &str) -> Attr {
    string().description(description).validator(length(1..))
}

fn texts(description: &str) -> Attr {
    list(Type::STRING)
        .optional()
        .description(description)
        .validator(size(1..))
        .validator(no_nulls())
}

fn no_nulls() -> Validator {
    custom("must not contain null", |list| holds(!list.items().iter().any(Value::is_null)))
}

fn flag(description: &str, default: bool) -> Attr {
    boolean().description(description).default(default)
}

/// `choices` are separated by `|`.
fn choice(description: &str, choices: &str) -> Attr {
    string().description(description).validator(matches(&format!("^({choices})$")))
}

fn id(description: &str, prefix: &str) -> Attr {
    string()
        .optional()
        .description(description)
        .validator(matches(&format!("^{prefix}-[a-zA-Z0-9]+$")))
}

fn single(schema: SchemaBuilder) -> Attr {
    object(schema).attribute_only()
}

/// A list of objects, no two of which have the same value at any of `keys`.
fn keyed_list(schema: SchemaBuilder, keys: &[&'static str]) -> Attr {
    let list =
        object_list(schema).attribute_only().optional().validator(size(1..)).validator(no_nulls());
    keys.iter().fold(list, |list, &key| {
        list.validator(custom(format!("must not have the same `{key}` twice"), move |list| {
            let mut seen = std::collections::HashSet::new();
            let values = list.items().iter();
            let values =
                values.filter_map(|item| key.split('.').try_fold(item, Value::get)?.as_str());
            let mut repeats = values.filter(|value| !seen.insert(*value));
            repeats.next().map_or(Ok(()), |value| Err(format!("{value:?} appears more than once")))
        }))
    })
}

/// Another object of the organization, by its id or its name.
fn reference(description: &str, prefix: &str) -> SchemaBuilder {
    SchemaBuilder::new(description)
        .attr("id", id("The object's id.", prefix))
        .attr("name", text("The object's name, which is looked up during apply.").optional())
        .rule(rule::exactly_one_of(["id", "name"]))
}

fn references(schema: SchemaBuilder) -> Attr {
    keyed_list(schema, &["id", "name"])
}

fn selector(noun: &str) -> SchemaBuilder {
    SchemaBuilder::new(format!(
        "One key of a {noun}, read from the provider configuration or the cluster."
    ))
    .attr("name", string().optional().description(format!("The {noun}'s name.")))
    .attr("key", string().required().description("The key."))
    .attr("optional", boolean().optional().description("Whether the key is allowed to be missing."))
    .rule(both_given(["name", "key"]))
}
