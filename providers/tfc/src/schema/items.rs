//! The schemas of the lists whose items have settings of their own.

use esker_provider::validator::{each, matches, one_of, predicate};
use esker_provider::{Attr, SchemaBuilder, Value, rule, string};

use super::{
    choice, flag, holds, keyed_list, reference, references, selector, single, text, texts,
};

const TRIGGERS: [&str; 9] = [
    "run:applying",
    "assessment:check_failure",
    "run:completed",
    "run:created",
    "assessment:drifted",
    "run:errored",
    "assessment:failed",
    "run:needs_attention",
    "run:planning",
];

pub fn variables(description: &str) -> Attr {
    let source = SchemaBuilder::new(
        "Where to read the value from. A value read this way is not stored in the state.",
    )
    .attr("config_map_key_ref", single(selector("ConfigMap")).optional())
    .attr("secret_key_ref", single(selector("Secret")).optional())
    .rule(rule::exactly_one_of(["config_map_key_ref", "secret_key_ref"]));
    let variable = SchemaBuilder::new(description)
        .attr("name", text("The variable's name.").required())
        .attr("description", text("The variable's description.").optional())
        .attr("hcl", flag("Whether the value is an HCL expression instead of a string.", false))
        .attr("sensitive", flag("Whether HCP Terraform hides the value.", false))
        .attr("value", text("The variable's value.").optional().sensitive())
        .attr("value_from", single(source).optional())
        .rule(rule::exactly_one_of(["value", "value_from"]));
    let hides_secret = predicate(
        "should be `sensitive` if its value comes from a Secret, to keep HCP Terraform from showing the value",
        |variable| {
            let secret = variable.get("value_from").and_then(|from| from.get("secret_key_ref"));
            secret.is_none_or(Value::is_null) || variable.get("sensitive") == Some(&true.into())
        },
    );
    keyed_list(variable, &["name"]).validator(each(hides_secret.warning()))
}

pub fn run_tasks() -> Attr {
    references(
        reference("The organization's run tasks that check this workspace's runs.", "task")
            .attr(
                "enforcement_level",
                choice("Whether a failure stops the run.", "advisory|mandatory")
                    .default("advisory"),
            )
            .attr(
                "stage",
                choice(
                    "The stage of a run at which the task is called.",
                    "pre_apply|pre_plan|post_plan",
                )
                .default("post_plan"),
            ),
    )
}

pub fn team_access() -> Attr {
    let custom = SchemaBuilder::new("The team's permissions, if `access` is `custom`.")
        .attr("runs", choice("The team's access to runs.", "apply|plan|read").default("read"))
        .attr("run_tasks", flag("Whether the team may manage run tasks.", false))
        .attr(
            "sentinel",
            choice("The team's access to Sentinel mock data.", "none|read").default("none"),
        )
        .attr(
            "state_versions",
            choice("The team's access to the state.", "none|read|read-outputs|write")
                .default("none"),
        )
        .attr(
            "variables",
            choice("The team's access to variables.", "none|read|write").default("none"),
        )
        .attr(
            "workspace_locking",
            flag("Whether the team may lock and unlock the workspace.", false),
        );
    let grant = SchemaBuilder::new("The teams that have access to the workspace.")
        .attr("team", single(reference("The team.", "team")).required())
        .attr(
            "access",
            choice("The team's access level.", "admin|custom|plan|read|write").required(),
        )
        .attr("custom", single(custom).optional());
    let uses_custom = predicate(
        "should set `custom` only with `access = \"custom\"`, because it has no effect otherwise",
        |it| {
            it.get("custom").is_none_or(Value::is_null)
                || it.get("access") == Some(&"custom".into())
        },
    );
    keyed_list(grant, &["team.id", "team.name"]).validator(each(uses_custom.warning()))
}

pub fn notifications() -> Attr {
    let is = |kind: &Value, name: &str| kind.as_str() == Some(name);
    let kinds = one_of(["email", "generic", "microsoft-teams", "slack"]);
    let notification = SchemaBuilder::new("Notifications about the workspace's runs.")
        .attr("name", text("The notification's name.").required())
        .attr("type", string().required().description("How the notification is delivered.").validator(kinds))
        .attr("enabled", flag("Whether the notification is enabled.", true))
        .attr("triggers", texts("The events that trigger the notification.").validator(each(one_of(TRIGGERS))))
        .attr(
            "url",
            string()
                .optional()
                .sensitive()
                .description("The webhook to call.")
                .validator(matches("^https?://.*")),
        )
        .attr("token", text("The token that signs a `generic` webhook request.").optional().sensitive())
        .attr("email_addresses", texts("The e-mail addresses of any recipients. Only Terraform Enterprise supports this."))
        .attr("email_users", texts("The e-mail addresses of members of the organization."))
        .rule(rule::custom(
            ["type", "url"],
            "must be consistent: the type `email` does not allow a URL, and every other type requires one",
            move |it| holds(is(&it[0], "email") == it[1].is_null()),
        ))
        .rule(rule::custom(
            ["type", "token"],
            "must be consistent: the type `generic` requires a token, and no other type allows one",
            move |it| holds(is(&it[0], "generic") != it[1].is_null()),
        ))
        .rule(rule::custom(
            ["type", "email_addresses", "email_users"],
            "must be consistent: the type `email` requires recipients, and no other type allows them",
            move |it| holds(is(&it[0], "email") != (it[1].is_null() && it[2].is_null())),
        ));
    keyed_list(notification, &["name"])
}
