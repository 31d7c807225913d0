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
    let source =
        SchemaBuilder::new("Where its value comes from, which keeps that out of the state.")
            .attr("config_map_key_ref", single(selector("ConfigMap")).optional())
            .attr("secret_key_ref", single(selector("Secret")).optional())
            .rule(rule::exactly_one_of(["config_map_key_ref", "secret_key_ref"]));
    let variable = SchemaBuilder::new(description)
        .attr("name", text("The variable's name.").required())
        .attr("description", text("What it is for.").optional())
        .attr("hcl", flag("Whether the value is an expression, not a string.", false))
        .attr("sensitive", flag("Whether the service hides the value.", false))
        .attr("value", text("Its value.").optional().sensitive())
        .attr("value_from", single(source).optional())
        .rule(rule::exactly_one_of(["value", "value_from"]));
    let hides_secret = predicate(
        "should be `sensitive` if its value is from a Secret, or the service will show it",
        |variable| {
            let secret = variable.get("value_from").and_then(|from| from.get("secret_key_ref"));
            secret.is_none_or(Value::is_null) || variable.get("sensitive") == Some(&true.into())
        },
    );
    keyed_list(variable, &["name"]).validator(each(hides_secret.warning()))
}

pub fn run_tasks() -> Attr {
    references(
        reference("Tasks of the organization that check its runs.", "task")
            .attr(
                "enforcement_level",
                choice("Whether a failure stops the run.", "advisory|mandatory")
                    .default("advisory"),
            )
            .attr(
                "stage",
                choice("When it is called.", "pre_apply|pre_plan|post_plan").default("post_plan"),
            ),
    )
}

pub fn team_access() -> Attr {
    let custom = SchemaBuilder::new("The permissions, where `access` is `custom`.")
        .attr("runs", choice("What it may do with runs.", "apply|plan|read").default("read"))
        .attr("run_tasks", flag("Whether it may manage run tasks.", false))
        .attr(
            "sentinel",
            choice("What it may do with Sentinel's mock data.", "none|read").default("none"),
        )
        .attr(
            "state_versions",
            choice("What it may do with the state.", "none|read|read-outputs|write")
                .default("none"),
        )
        .attr(
            "variables",
            choice("What it may do with variables.", "none|read|write").default("none"),
        )
        .attr("workspace_locking", flag("Whether it may lock and unlock the workspace.", false));
    let grant = SchemaBuilder::new("What teams may do here.")
        .attr("team", single(reference("The team.", "team")).required())
        .attr(
            "access",
            choice("Its set of permissions.", "admin|custom|plan|read|write").required(),
        )
        .attr("custom", single(custom).optional());
    let uses_custom = predicate(
        "should have `custom` only with `access = \"custom\"`, or it has no effect",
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
    let notification = SchemaBuilder::new("Whom to tell about its runs.")
        .attr("name", text("The notification's name.").required())
        .attr("type", string().required().description("How it is delivered.").validator(kinds))
        .attr("enabled", flag("Whether it is sent.", true))
        .attr("triggers", texts("The events that send it.").validator(each(one_of(TRIGGERS))))
        .attr(
            "url",
            string()
                .optional()
                .sensitive()
                .description("The webhook to call.")
                .validator(matches("^https?://.*")),
        )
        .attr("token", text("The key that signs a `generic` call.").optional().sensitive())
        .attr("email_addresses", texts("Any recipients. Only Terraform Enterprise takes these."))
        .attr("email_users", texts("The e-mail addresses of members of the organization."))
        .rule(rule::custom(
            ["type", "url"],
            "must agree: `email` takes no URL, and every other type needs one",
            move |it| holds(is(&it[0], "email") == it[1].is_null()),
        ))
        .rule(rule::custom(
            ["type", "token"],
            "must agree: `generic` needs a token, and no other type takes one",
            move |it| holds(is(&it[0], "generic") != it[1].is_null()),
        ))
        .rule(rule::custom(
            ["type", "email_addresses", "email_users"],
            "must agree: `email` needs recipients, and no other type takes any",
            move |it| holds(is(&it[0], "email") != (it[1].is_null() && it[2].is_null())),
        ));
    keyed_list(notification, &["name"])
}
