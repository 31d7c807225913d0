//! The entries of `resource_changes`, `resource_drift` and `output_changes`.

use esker_value::{Step, Text};
use serde::Serialize;

use super::masks::{Known, Mask};
use super::values::Identity;
use crate::{Action, Change, OutputChange, Reason};

#[derive(Serialize)]
pub(super) struct ResourceChange<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_address: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    module_address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<&'a Text>,
    change: ChangeBody<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_reason: Option<&'static str>,
}

#[derive(Serialize)]
pub(super) struct ChangeBody<'a> {
    actions: &'static [&'static str],
    before: Known<'a>,
    #[serde(skip_serializing_if = "is_unknown")]
    after: Known<'a>,
    after_unknown: Mask<'a>,
    before_sensitive: Mask<'a>,
    after_sensitive: Mask<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replace_paths: Vec<Vec<serde_json::Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Importing<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Importing<'a> {
    Id(Known<'a>),
    Identity(Known<'a>),
}

fn is_unknown(value: &Known<'_>) -> bool {
    value.0.is_unknown()
}

impl<'a> ResourceChange<'a> {
    pub fn new(change: &'a Change) -> Self {
        let step = |step: &Step| match step {
            Step::Attr(name) | Step::Key(name) => name.as_str().into(),
            Step::Index(index) => (*index).into(),
        };
        let replacing = change.causes.iter().filter(|cause| cause.replaces);
        let mut replace_paths: Vec<_> =
            replacing.map(|cause| cause.path.iter().map(step).collect()).collect();
        replace_paths.dedup();
        Self {
            identity: Identity::new(&change.key.address, &change.provider.source),
            previous_address: change.previous_address.as_ref().map(ToString::to_string),
            module_address: change.key.address.module.to_string(),
            deposed: change.key.deposed.as_ref(),
            change: ChangeBody {
                actions: match change.action {
                    Action::Replace if change.creates_first() => &["create", "delete"],
                    Action::Replace if change.forgets() => &["forget", "create"],
                    action => actions(action),
                },
                before: Known(&change.before),
                after: Known(&change.after),
                after_unknown: if change.after.has_unknown() {
                    Mask::Unknown(&change.after)
                } else {
                    Mask::Empty
                },
                before_sensitive: Mask::Sensitive(&change.before),
                after_sensitive: Mask::Sensitive(&change.after),
                replace_paths,
                importing: change.import_id.as_ref().map(|id| match id.as_fields() {
                    Some(_) => Importing::Identity(Known(id)),
                    None => Importing::Id(Known(id)),
                }),
            },
            action_reason: change.reason.and_then(action_reason),
        }
    }
}

impl<'a> ChangeBody<'a> {
    pub fn of_output(OutputChange { action, before, after }: &'a OutputChange) -> Self {
        let sensitive = Mask::Whole((before.marks() | after.marks()).is_sensitive());
        Self {
            actions: actions(*action),
            before: Known(before),
            after: Known(after),
            after_unknown: if after.has_unknown() {
                Mask::Unknown(after)
            } else {
                Mask::Whole(false)
            },
            before_sensitive: sensitive,
            after_sensitive: sensitive,
            replace_paths: Vec::new(),
            importing: None,
        }
    }
}

pub(crate) const ACTIONS: [(Action, &[&str]); 7] = [
    (Action::NoOp, &["no-op"]),
    (Action::Create, &["create"]),
    (Action::Read, &["read"]),
    (Action::Update, &["update"]),
    (Action::Replace, &["delete", "create"]),
    (Action::Delete, &["delete"]),
    (Action::Forget, &["forget"]),
];

/// Terraform has no name for the others.
pub(crate) const REASONS: [(Reason, &str); 16] = [
    (Reason::Tainted, "replace_because_tainted"),
    (Reason::CannotUpdate, "replace_because_cannot_update"),
    (Reason::Requested, "replace_by_request"),
    (Reason::Triggered, "replace_by_triggers"),
    (Reason::NoMoveTarget, "delete_because_no_move_target"),
    (Reason::Disabled, "delete_because_enabled_false"),
    (Reason::Check, "read_because_check_nested"),
    (Reason::NoBlock, "delete_because_no_resource_config"),
    (Reason::NoModule, "delete_because_no_module"),
    (Reason::WrongRepetition, "delete_because_wrong_repetition"),
    (Reason::CountIndex, "delete_because_count_index"),
    (Reason::EachKey, "delete_because_each_key"),
    (Reason::KeptByConfig, "forgot_because_lifecycle_destroy_in_config"),
    (Reason::KeptByState, "forgot_because_lifecycle_destroy_in_state"),
    (Reason::ConfigUnknown, "read_because_config_unknown"),
    (Reason::DependencyPending, "read_because_dependency_pending"),
];

fn actions(action: Action) -> &'static [&'static str] {
    ACTIONS.iter().find(|(known, _)| *known == action).map_or(&[], |(_, words)| words)
}

pub fn action_reason(reason: Reason) -> Option<&'static str> {
    REASONS.iter().find(|(known, _)| *known == reason).map(|(_, name)| *name)
}
