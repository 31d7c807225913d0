//! The rules around destroys that need the whole plan: which go last, and which are forbidden.

use esker_plan::{Action, Change, Destruction, Plan, Reason};
use esker_state::Object;
use esker_value::{BlockAddress, Diagnostic, Diagnostics};

use crate::dependencies::Dependencies;
use crate::providers::declaration;
use crate::walk::{Setting, Walk};

/// Why an object is forgotten where it would be destroyed. `destroy` is the setting of its block.
/// If the block does not say, what the last apply recorded holds.
pub(super) fn reason_to_keep(destroy: Option<bool>, object: &Object) -> Option<Reason> {
    match destroy {
        Some(destroys) => (!destroys).then_some(Reason::KeptByConfig),
        None => object.payload.skips_destroy().then_some(Reason::KeptByState),
    }
}

/// An object is destroyed after its dependants, so if one of those goes last, it must as well. The
/// configuration has seen to that, but not for what only the state remembers.
pub(super) fn spread_last(setting: &Setting, plan: &mut Plan) {
    let is_last = |change: &Change| change.destroys() && change.destruction != Destruction::First;
    let is_first = |change: &Change| change.destroys() && !is_last(change);
    if !plan.changes.iter().any(is_last) || !plan.changes.iter().any(is_first) {
        return;
    }
    let dependencies = Dependencies::new(setting, &plan.prior, &plan.changes);
    let groups = dependencies.groups_to_destroy();
    let (mut own, mut above) = (vec![None; groups.count()], vec![None; groups.count()]);
    for change in plan.changes.iter().filter(|change| is_last(change)) {
        if let Some(group) = groups.of(&change.key.address) {
            own[group].get_or_insert_with(|| Box::new(change.key.address.block()));
        }
    }
    for &(dependant, dependency) in &groups.edges {
        let cause: Option<Box<BlockAddress>> = own[dependant].clone().or(above[dependant].clone());
        above[dependency] = above[dependency].take().or(cause);
    }
    for change in plan.changes.iter_mut().filter(|change| is_first(change)) {
        if let Some(cause) = groups.of(&change.key.address).and_then(|it| above[it].clone()) {
            change.destruction = Destruction::Last(Some(cause));
        }
    }
}

/// Errors for the objects that must not be destroyed, and warnings for those that had
/// `prevent_destroy` in a block that is gone.
pub(super) fn protected(walk: &Walk, plan: &Plan) -> Diagnostics {
    let doomed = plan.changes.iter().filter(|change| {
        matches!(change.action, Action::Delete | Action::Replace) && !change.forgets()
    });
    let problems = doomed.flat_map(|change| {
        let guard = change.key.deposed.is_none().then(|| protection(walk, plan, change)).flatten();
        guard.into_iter().chain(unknown_fields(plan, change)).map(|it| it.about(&change.key))
    });
    problems.collect()
}

/// A field from a later Terraform or OpenTofu may forbid the destroy, as `skip_destroy` does.
fn unknown_fields(plan: &Plan, change: &Change) -> Option<Diagnostic> {
    let payload = &plan.prior.objects.get(&change.key)?.payload;
    let names = match payload.contents().and_then(|contents| contents.unknown_fields()) {
        Ok(names) if names.is_empty() => return None,
        Ok(names) => names,
        Err(error) => return Some(error.into()),
    };
    let names: Vec<_> = names.iter().map(|name| format!("`{}`", name.escape_debug())).collect();
    let error = Diagnostic::error(format!(
        "This plan would {} an object whose state has a field that Esker does not know: {}",
        verb(change),
        names.join(", ")
    ));
    Some(error.detail("The program that wrote the field may have meant it to protect the object.").help(
        "to keep the object, forget it with `esker state rm`; to go ahead, run `esker state pull > FILE`, \
         delete the field from the file, and run `esker state push -force FILE`",
    ))
}

fn verb(change: &Change) -> &'static str {
    if change.action == Action::Replace { "replace" } else { "destroy" }
}

fn protection(walk: &Walk, plan: &Plan, change: &Change) -> Option<Diagnostic> {
    let address = &change.key.address;
    let was_protected = plan.prior.objects.get(&change.key).is_some_and(|it| it.prevent_destroy);
    let Some((module, resource)) = declaration(&walk.setting.config, address) else {
        return was_protected.then(|| {
            Diagnostic::warning("This plan destroys an object that had `prevent_destroy`")
                .detail("The setting went with its block.")
                .help("to keep the object, put the block back, or add a `moved` or `removed` block")
        });
    };
    let expr = resource.lifecycle.prevent_destroy.as_ref()?;
    let verb = verb(change);
    let error =
        Diagnostic::error(format!("This plan would {verb} an object that has `prevent_destroy`"))
            .at(expr.span());
    let copy = walk.copy_at(&address.module);
    match walk.prevents_destroy(module, resource, copy) {
        Some(false) => None,
        setting
            if change.doubt.is_some() || (setting.is_none() && walk.runtime.revision.is_some()) =>
        {
            Some(
                Diagnostic::warning("A plan with state may fail on `prevent_destroy`")
                    .at(expr.span()),
            )
        }
        Some(true) => {
            Some(error.help("turn the setting off, or leave the object out with `-exclude`"))
        }
        // Its module instance is gone, and with that the values that the setting refers to.
        None if copy.is_none() => was_protected
            .then(|| error.help("turn the setting off and apply, before you remove its module")),
        None => Some(error.detail("The setting is not known until apply, so it counts as true.")),
    }
}
