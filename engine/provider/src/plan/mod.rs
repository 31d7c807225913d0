//! Plans an object from its schema.
//!
//! Throughout, `wanted` is the configuration after defaults and state functions. Null in a computed
//! attribute there leaves the value to the provider, and an unknown there is the configuration's.

mod compare;
mod defaults;
pub(crate) mod hook;
mod matching;
pub(crate) mod pairing;
mod replace;

use esker_value::schema::Nesting;
use esker_value::{Path, Step, Value};

use crate::guard::providers_fault;
use crate::layout::{Field, Layout, NULL, is_present, item};
use crate::protocol::{Answer, PlanRequest};
use crate::{Plan, Result, storing};

/// The plan before the author's hook has seen it.
pub(crate) struct Draft {
    wanted: Value,
    pub planned: Value,
}

pub(crate) fn draft(layout: &Layout, request: PlanRequest<'_>) -> Draft {
    let prior = &request.prior.value;
    let wanted =
        storing::configured_results(layout, &layout.with_defaults(request.config), request.written);
    let planned = if !request.incomplete && layout.satisfies(&wanted, prior) {
        prior.clone()
    } else {
        Planner { incomplete: request.incomplete }.object(layout, &wanted, Before::of(prior))
    };
    Draft { wanted, planned }
}

/// Checks what the hook did, and decides on replacement.
pub(crate) fn conclude(
    layout: &Layout,
    request: PlanRequest<'_>,
    draft: Draft,
    hook: Plan<'_>,
) -> Result<Answer> {
    let prior = &request.prior.value;
    let Plan { mut planned, warnings, replacements, kept_in_place, .. } = hook;
    let wanted = match planned.value == draft.planned {
        true => draft.wanted.clone(),
        false => wanted_by_hook(layout, request.config, &draft, &planned.value)?,
    };
    // The engine takes a plan that equals the prior object as no change, whatever its effects.
    if let Some([Step::Attr(name)]) = replacements.first().map(|effect| &effect.path[..])
        && planned.value == *prior
    {
        planned = planned.with(name, Value::UNKNOWN)?;
    }
    let mut effects = Vec::new();
    let is_unchanged = planned.value == *prior;
    if !prior.is_null() {
        if !is_unchanged {
            replace::in_object(layout, &wanted, prior, &Path::root(), &mut effects);
            effects
                .retain(|effect| !kept_in_place.iter().any(|path| effect.path.starts_with(path)));
            let sides = [request.config, &wanted, prior];
            defaults::in_object(layout, sides, &Path::root(), &mut effects);
        }
        effects.extend(replacements);
    }
    let value = if is_unchanged { prior.clone() } else { planned.value };
    let object = request.prior.with_value(value);
    Ok(Answer { effects, ..Answer::new(object, warnings) })
}

/// A known value from the hook counts as wanted, so it can force a replacement.
fn wanted_by_hook(layout: &Layout, config: &Value, draft: &Draft, hooked: &Value) -> Result<Value> {
    let items = layout.zip(&draft.wanted, hooked).enumerate().map(|(at, (field, wanted, new))| {
        if new == item(&draft.planned, at) {
            return Ok(wanted.clone());
        }
        let is_free = field.data.computed && item(config, at).is_null();
        if !is_free && !field.satisfies(wanted, new) {
            let name = &field.name;
            let summary =
                format!("The provider's plan for `{name}` differs from the configuration");
            return Err(providers_fault(summary).on(name.as_str()));
        }
        Ok(if new.has_unknown() { wanted.clone() } else { new.clone() })
    });
    Ok(draft.wanted.with_items(items.collect::<Result<_>>()?))
}

/// What an object or an attribute was before this plan.
#[derive(Clone, Copy)]
enum Before<'a> {
    Nothing,
    Known(&'a Value),
    /// Which prior element this one is depends on configuration that is not known yet.
    Undecided,
}

impl<'a> Before<'a> {
    fn of(object: &'a Value) -> Self {
        if is_present(object) { Self::Known(object) } else { Self::Nothing }
    }
}

/// Plans a create, or an update in which something has changed.
#[derive(Clone, Copy)]
struct Planner {
    /// A null in the prior object may stand for a value that the failed apply never learned.
    incomplete: bool,
}

impl Planner {
    fn object(self, layout: &Layout, wanted: &Value, before: Before<'_>) -> Value {
        let fields = layout.fields.iter().zip(wanted.items()).enumerate();
        let items = fields.map(|(at, (field, wanted))| match before {
            Before::Known(prior) => self.field(field, wanted, Before::Known(item(prior, at))),
            _ => self.field(field, wanted, before),
        });
        wanted.with_items(items.collect())
    }

    fn field(self, field: &Field, wanted: &Value, before: Before<'_>) -> Value {
        if field.is_left_open(wanted) {
            let keeps = field.behaviour.modifiers.iter().any(|it| it.keeps_state());
            return match before {
                Before::Known(old) if keeps && !(self.incomplete && old.is_null()) => old.clone(),
                _ => Value::unknown(field.ty),
            };
        }
        if field.behaviour.equality.is_some() {
            match before {
                Before::Known(old) if field.is_equal(old, wanted) => return old.clone(),
                Before::Known(_) if !wanted.has_unknown() => {}
                Before::Nothing => {}
                // It may yet prove equal to a prior value, which would then take its place.
                _ if !wanted.is_unknown() => return Value::unknown(field.ty),
                _ => return Value::unknown(wanted.ty()),
            }
        }
        match &field.nested {
            Some((nesting, inner)) => self.objects(field, *nesting, inner, wanted, before),
            None => wanted.clone(),
        }
    }

    fn objects(
        self,
        field: &Field,
        nesting: Nesting,
        inner: &Layout,
        wanted: &Value,
        before: Before<'_>,
    ) -> Value {
        let Before::Known(prior) = before else {
            return field.map_objects(wanted, |_, object| self.object(inner, object, before));
        };
        let olds = field.objects(prior);
        let partners = pairing::partners(field, wanted, field.objects(wanted), prior);
        let is_open = matches!(nesting, Nesting::List | Nesting::Set) && wanted.has_unknown();
        field.map_objects(wanted, |at, object| {
            let before = match partners[at] {
                None if is_open && !olds.is_empty() => Before::Undecided,
                partner => Before::of(partner.map_or(&NULL, |at| &olds[at])),
            };
            self.object(inner, object, before)
        })
    }
}
