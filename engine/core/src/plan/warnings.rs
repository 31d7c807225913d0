//! What a reader of the plan should know besides its changes.

use esker_lang::Config;
use esker_plan::{Action, Plan};
use esker_state::{Intent, Operation, State, Status};
use esker_value::{Address, Diagnostic, Diagnostics, InstanceKey};

use super::options::PlanOptions;
use super::prior::PriorState;

pub(super) fn interrupted(state: &State, Intent { key, operation }: &Intent) -> Diagnostic {
    let is_recorded = state.objects.get(key).is_some_and(|it| it.status == Status::Tainted);
    let warning = Diagnostic::warning(format!("The {} of {key} was interrupted", operation.verb()));
    match operation {
        Operation::Create if is_recorded => {
            warning.help("the partly created object is marked as tainted, so it will be replaced")
        }
        Operation::Create => {
            let (address, type_name) = (key.address.to_string(), &key.address.resource.type_name);
            let word = shlex::try_quote(&address).unwrap_or_default();
            warning.detail("The object may exist although no id was saved. An apply would then create a second one.").help(format!(
                "look for it with `esker query -unmanaged {type_name}`, or in its service if the provider cannot list \
                 that type; if it exists, run `esker import {word} ID`, or delete it"
            ))
        }
        Operation::Update | Operation::Delete => {
            warning.help("a refresh reads the object's current state")
        }
    }
}

pub(super) fn about_changes(config: &Config, plan: &Plan) -> Diagnostics {
    let has_deletes = plan.changes.iter().any(|change| change.action == Action::Delete);
    let unreadable = config.ignored_files.values().flatten().filter(|file| !file.is_readable);
    let unreadable: Vec<&str> = unreadable.map(|file| file.name.as_str()).collect();
    let skipped = (has_deletes && !unreadable.is_empty()).then(|| {
        Diagnostic::warning("This plan destroys objects, and some `.hcl` files are ignored")
            .detail(format!(
                "These files are in a folder with Terraform files, and cannot be read as HCL: {}.",
                unreadable.join(", ")
            ))
            .help("if one of these files should declare the resources, rename it to `.tf`")
    });
    let imported = plan
        .changes
        .iter()
        .filter(|it| it.import_id.is_some() && it.action == Action::Replace && !it.forgets());
    let imported = imported.map(|change| {
        Diagnostic::warning("This plan destroys an object that it imports")
            .help("change the arguments that force the replacement so that they match the imported object")
            .about(&change.key)
    });
    skipped.into_iter().chain(imported).collect()
}

/// Warnings for each `-replace` that replaces nothing, unless a later round may still find it.
pub(super) fn not_replaced(plan: &Plan, options: &PlanOptions, prior: &PriorState) -> Diagnostics {
    let is_met = |address: &Address| {
        let change = plan.position(&address.clone().into()).map(|at| &plan.changes[at]);
        change.is_some_and(|it| it.action != Action::NoOp) || prior.was_just_applied(address)
    };
    let unmatched = options.replace.iter().filter(|it| plan.deferred.is_empty() && !is_met(it));
    let warnings = unmatched.map(|address| {
        let warning =
            Diagnostic::warning(format!("`-replace` matches no instance {address} in this plan"));
        let mut instances = plan.prior.objects.keys().map(|key| &key.address);
        match instances
            .find(|it| it.key != InstanceKey::None && it.with_key(InstanceKey::None) == *address)
        {
            Some(instance) => warning.help(format!("name one instance, such as {instance}")),
            None => warning,
        }
    });
    warnings.collect()
}
