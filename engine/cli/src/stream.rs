//! Terraform's machine-readable output: a line of JSON for each message. None holds a secret.

use std::collections::BTreeMap;

use esker_plan::{Action, Change, Counts, Plan, Reason};
use esker_value::json::Plain;
use esker_value::{Address, Diagnostic, LANGUAGE_VERSION, Text, Value};
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::diagnostics;

#[derive(Serialize)]
struct Line<'a, T> {
    #[serde(rename = "@level")]
    level: &'a str,
    #[serde(rename = "@message")]
    text: &'a str,
    #[serde(rename = "@module")]
    module: &'a str,
    #[serde(rename = "@timestamp")]
    timestamp: String,
    r#type: &'a str,
    #[serde(flatten)]
    fields: T,
}

fn line(level: &str, r#type: &str, text: &str, fields: impl Serialize) -> String {
    let timestamp = format!("{:.6}", jiff::Timestamp::now());
    let line = Line { level, text, module: "esker.ui", timestamp, r#type, fields };
    serde_json::to_string(&line).expect("every key is a string") + "\n"
}

/// `fields` is an object.
pub(crate) fn message(kind: &str, text: &str, fields: impl Serialize) -> String {
    line("info", kind, text, fields)
}

pub(crate) fn version() -> String {
    let fields = json!({ "terraform": LANGUAGE_VERSION, "ui": "1.2" });
    message("version", &format!("Esker {LANGUAGE_VERSION}"), fields)
}

/// Each line also gets the fields of the object `context`.
pub(crate) fn problems(problems: Vec<Diagnostic>, context: &Json) -> String {
    let lines = diagnostics::json::problems(problems).into_iter().map(|problem| {
        let (level, word) =
            if problem.severity == "error" { ("error", "Error") } else { ("warn", "Warning") };
        let mut fields = context.clone();
        fields["diagnostic"] = json!(problem);
        line(level, "diagnostic", &format!("{word}: {}", problem.summary), fields)
    });
    lines.collect()
}

pub(crate) fn resource(address: &Address) -> Json {
    let Address { module, resource, key } = address;
    json!({
        "addr": address.to_string(),
        "module": module.to_string(),
        "resource": format!("{resource}{key}"),
        "implied_provider": resource.type_name.split('_').next(),
        "resource_type": resource.type_name,
        "resource_name": resource.name,
        "resource_key": key.to_value().as_ref().map(Plain),
    })
}

fn action_word(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::Replace => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}

fn change(kind: &str, change: &Change, text: impl Fn(&str) -> String) -> String {
    let action = match change.action {
        Action::NoOp if change.previous_address.is_some() => "move",
        Action::NoOp if change.import_id.is_some() => "import",
        action => action_word(action),
    };
    let mut body = json!({ "resource": resource(&change.key.address), "action": action });
    if let Some(previous) = &change.previous_address {
        body["previous_resource"] = resource(previous);
    }
    if let Some(id) = &change.import_id {
        let name = if id.as_fields().is_some() { "identity" } else { "id" };
        body["importing"] = json!({ name: Plain(&id.masked()) });
    }
    let reason = change.reason.and_then(|reason| match reason {
        Reason::Tainted => Some("tainted"),
        Reason::Requested => Some("requested"),
        Reason::CannotUpdate => Some("cannot_update"),
        Reason::Triggered => Some("replace_triggered_by"),
        other => esker_plan::json::action_reason(other),
    });
    if let Some(reason) = reason {
        body["reason"] = reason.into();
    }
    let text = format!("{}: {}", change.key.address, text(action));
    message(kind, &text, json!({ "change": body }))
}

pub(crate) fn planned_changes(plan: &Plan) -> impl Iterator<Item = String> {
    let text = |action: &str| format!("Plan to {action}");
    plan.changes.iter().map(move |it| change("planned_change", it, text))
}

pub(crate) fn plan(plan: &Plan) -> impl Iterator<Item = String> {
    let text = |action: &str| format!("Drift detected ({action})");
    let drift = plan.drift.iter().map(move |it| change("resource_drift", it, text));
    let deferred = plan.deferred.iter().map(|it| {
        let objects = Vec::from_iter(it.objects.iter().map(ToString::to_string));
        let risk = match objects.len() {
            0 => String::new(),
            count => format!(". It may destroy {count} existing object(s)"),
        };
        let text = format!("{}: Deferred, because {}{risk}", it.label, it.obstacle);
        message("log", &text, json!({ "may_destroy": objects }))
    });
    let outputs = plan.outputs.iter().map(|(name, it)| {
        let sensitive = (it.before.marks() | it.after.marks()).is_sensitive();
        (name, json!({ "sensitive": sensitive, "action": action_word(it.action) }))
    });
    let outputs = (!plan.outputs.is_empty()).then(|| output_line(outputs.collect()));
    let counts = plan.counts();
    let summary = summary("plan", &counts.as_planned(), counts);
    drift.chain(planned_changes(plan)).chain(deferred).chain([summary]).chain(outputs)
}

pub(crate) fn applied(is_destroy_command: bool, text: &str, counts: Counts) -> String {
    summary(if is_destroy_command { "destroy" } else { "apply" }, text, counts)
}

fn summary(operation: &str, text: &str, counts: Counts) -> String {
    let Counts { add, change, destroy, import, forget } = counts;
    let changes = json!({
        "add": add, "change": change, "import": import, "remove": destroy, "forget": forget,
        "operation": operation,
    });
    message("change_summary", text, json!({ "changes": changes }))
}

pub(crate) fn outputs(outputs: &BTreeMap<Text, Value>) -> String {
    #[derive(Serialize)]
    struct Output<'a> {
        sensitive: bool,
        r#type: esker_value::Type,
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<Plain<'a>>,
    }
    let masked: Vec<_> = outputs.iter().map(|(name, it)| (name, it, it.masked())).collect();
    let all = masked.iter().map(|(name, value, masked)| {
        let sensitive = value.marks().is_sensitive();
        (
            *name,
            Output { sensitive, r#type: value.ty(), value: (!sensitive).then_some(Plain(masked)) },
        )
    });
    output_line(all.collect())
}

fn output_line(outputs: BTreeMap<&Text, impl Serialize>) -> String {
    let text = format!("Outputs: {}", outputs.len());
    message("outputs", &text, BTreeMap::from([("outputs", outputs)]))
}
