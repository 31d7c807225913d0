//! The rules around destroys that need the whole plan: which go last, and which are forbidden.

use esker_plan::{Action, Change, Destruction, Plan, Reason};
use esker_state::Object;
use esker_value::{BlockAddress, Diagnostic, Diagnostics, Span};

use crate::order::Dependencies;
use crate::prepared::PreparedConfig;
use crate::walk::Walk;

/// Why an object is forgotten where it would be destroyed. `destroy` is the setting of its block.
/// If the block does not say, what the last apply recorded holds.
pub(super) fn reason_to_keep(destroy: Option<bool>, object: &Object) -> Option<Reason> {
    match destroy {
        Some(destroys) => (!destroys).then_some(Reason::KeptByConfig),
        None => object.payload.skips_destroy().then_some(Reason::KeptByState),
    }
}

/// An object is destroyed after its dependants, so if one of those has `create_before_destroy`, it
/// needs that too. The graph covers the configuration's dependencies, and this adds the state's.
pub(super) fn spread_create_before_destroy(prepared: &PreparedConfig, plan: &mut Plan) {
    let is_last = |change: &Change| change.destroys() && change.destruction != Destruction::First;
    let is_first = |change: &Change| change.destroys() && !is_last(change);
    if !plan.changes.iter().any(is_last) || !plan.changes.iter().any(is_first) {
        return;
    }
    let dependencies = Dependencies::new(prepared, &plan.prior, &plan.changes);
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
pub(super) fn protected(
    walk: &Walk,
    plan: &Plan,
    judge: impl Fn(&Protected<'_>) -> Option<Diagnostic>,
) -> Diagnostics {
    let destroyed = plan.changes.iter().filter(|change| {
        matches!(change.action, Action::Delete | Action::Replace) && !change.forgets()
    });
    let problems = destroyed.flat_map(|change| {
        let problem =
            change.key.deposed.is_none().then(|| protection(walk, plan, change, &judge)).flatten();
        problem.into_iter().chain(unknown_fields(plan, change)).map(|it| it.about(&change.key))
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

/// An object that the plan would destroy, and whose `prevent_destroy` is true or not known.
pub(crate) struct Protected<'a> {
    pub change: &'a Change,
    /// That of the `prevent_destroy` expression.
    pub span: Span,
    pub is_known: bool,
    has_module_instance: bool,
    /// What the state remembers of the setting.
    was_protected: bool,
}

impl Protected<'_> {
    pub fn refusal(&self) -> Option<Diagnostic> {
        let verb = verb(self.change);
        let error = Diagnostic::error(format!(
            "This plan would {verb} an object that has `prevent_destroy`"
        ))
        .at(self.span);
        if self.is_known {
            Some(
                error.help(
                    "set `prevent_destroy = false`, or leave the resource out with `-exclude`",
                ),
            )
        } else if self.has_module_instance {
            Some(
                error.detail(
                    "`prevent_destroy` is not known until apply, so it is treated as true.",
                ),
            )
        } else {
            // The values that the setting refers to went with the module instance.
            self.was_protected
                .then(|| error.help("set `prevent_destroy = false` and apply, before you remove the module instance"))
        }
    }
}

fn protection(
    walk: &Walk,
    plan: &Plan,
    change: &Change,
    judge: impl Fn(&Protected<'_>) -> Option<Diagnostic>,
) -> Option<Diagnostic> {
    let address = &change.key.address;
    let was_protected = plan.prior.objects.get(&change.key).is_some_and(|it| it.prevent_destroy);
    let Some((module, resource)) = walk.prepared.config.declaration(address) else {
        return was_protected.then(|| {
            Diagnostic::warning("This plan destroys an object that had `prevent_destroy`")
                .detail("The resource block was removed, so `prevent_destroy` no longer protects the object.")
                .help("to keep the object, put the block back, or add a `moved` or `removed` block")
        });
    };
    let span = resource.lifecycle.prevent_destroy.as_ref()?.span();
    let module_instance = walk.modules().find(&address.module);
    let setting = walk.prevents_destroy(module, resource, module_instance);
    if setting == Some(false) {
        return None;
    }
    judge(&Protected {
        change,
        span,
        is_known: setting.is_some(),
        has_module_instance: module_instance.is_some(),
        was_protected,
    })
}
