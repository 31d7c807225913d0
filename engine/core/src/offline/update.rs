//! Having a provider plan an object whose values are partly placeholders.

use esker_plan::{Action, Cause, Doubt};
use esker_value::{Diagnostic, Diagnostics, Marks, Symbol, Value};

use super::blend::{Outlook, Sides, blend};
use super::samples::{Samples, Unset, sample};
use crate::plan::{Current, Decision, plan_update};
use crate::problems::Result;
use crate::resource::{ConfiguredInstance, have_same_marks};

/// The base's object as `sampled` has it. A provider may derive one attribute from another, so it
/// first gets to make them agree, as it would have when the base was applied.
async fn as_applied(
    configured: &ConfiguredInstance<'_>,
    old_config: &Value,
    current: &Current,
    sampled: Value,
) -> Current {
    let holding = |value: Value| Current { object: value.into(), stored: current.stored.clone() };
    let sampled = holding(sampled);
    if !old_config.has_unknown() {
        return sampled;
    }
    let (before, base) = (&sampled.object.value, configured.with_config(sample(old_config)));
    let Ok(control) = plan_update(&base.updating(before), &sampled).await else { return sampled };
    let pairs = before.items().iter().zip(control.after.items());
    holding(before.with_items(
        pairs.map(|(old, new)| if new.has_unknown() { old } else { new }.clone()).collect(),
    ))
}

/// A replacement is never for an attribute that has a sample and that the branch has left alone.
/// `None` if that leaves it no cause.
fn without_sampled_causes(
    mut decision: Decision,
    [old_config, config]: [&Value; 2],
    object: &Value,
) -> Option<Decision> {
    if decision.action != Action::Replace {
        return Some(decision);
    }
    let is_sampled = |cause: &Cause| {
        let top = &cause.path[..cause.path.len().min(1)];
        !top.is_empty()
            && old_config.at(top) == config.at(top)
            && object.at(top).is_some_and(|it| it.any_unknown(Value::is_placeholder))
    };
    decision.causes.retain(|it| !(it.replaces && is_sampled(it)));
    decision.causes.iter().any(|it| it.replaces).then_some(decision)
}

/// Plans an update under both outlooks, and gives the more disruptive one. A failure may be due to a
/// sample, so it is no fault of the branch.
pub(super) async fn update(
    configured: &ConfiguredInstance<'_>,
    old_config: &Value,
    current: &Current,
) -> Result<Decision> {
    let (object, config) = (&current.object.value, configured.updating(old_config).config);
    if config == *old_config && have_same_marks(&config, old_config, Marks::SENSITIVE) {
        return Ok(Decision::no_op(object.clone()));
    }
    let from = async |sampled: Value| {
        let sampled = as_applied(configured, old_config, current, sampled).await;
        let decision = update_from(configured, [old_config, &config], object, sampled).await?;
        without_sampled_causes(decision, [old_config, &config], object).ok_or_else(|| {
            Diagnostics::from(Diagnostic::error(
                "The provider would replace the object because of a value that is not known offline",
            ))
        })
    };
    let mut planned = from(sample(object)).await;
    for unset in [Unset::Blank, Unset::Null] {
        if planned.is_err() {
            planned = from(unset.sample(&configured.ty().schema.block, object, old_config))
                .await
                .or(planned);
        }
    }
    planned
}

async fn update_from(
    configured: &ConfiguredInstance<'_>,
    [old_config, config]: [&Value; 2],
    object: &Value,
    sampled: Current,
) -> Result<Decision> {
    let under = |outlook| {
        let blended =
            configured.with_config(blend(Some(old_config), Some(object), config, outlook));
        blended.updating(&sampled.object.value)
    };
    let at_most = plan_update(&under(Outlook::Changed), &sampled).await?;
    let at_least = match old_config.surely_differs(config) || config == old_config {
        true => plan_update(&under(Outlook::Unchanged), &sampled).await?,
        false => Decision::no_op(sampled.object.value.clone()),
    };
    let sides = Sides {
        config: Some(config),
        object: Some(object),
        sampled: Some(&sampled.object.value),
        at_least: Some(&at_least.after),
    };
    let after = match at_most.action {
        Action::NoOp => object.clone(),
        _ => sides.restore(
            &at_most.after,
            Symbol::of((configured.address, "updated")),
            &Samples::of(&[object, config]),
        ),
    };
    let doubt = (at_least.action != at_most.action).then(|| {
        let arguments = config.as_fields().unwrap_or_default().iter();
        let is_open = |name: &str, new: &Value| {
            old_config.get(name).is_some_and(|old| old != new)
                && [Some(new), object.get(name)]
                    .iter()
                    .flatten()
                    .any(|it| it.any_unknown(Value::is_placeholder))
        };
        let open = arguments.filter(|(name, new)| is_open(name, new)).map(|(name, _)| name.clone());
        Doubt::Values { arguments: open.collect(), is_updated: at_least.action == Action::Update }
    });
    Ok(Decision { after, doubt, ..at_most })
}

#[cfg(test)]
mod tests {
    use esker_value::Path;

    use super::*;

    /// The older SDK names `id` too, when it is given a topic whose sample has none.
    #[test]
    fn only_what_the_branch_edits_is_a_cause_of_a_replacement() {
        let config = |name: &str| Value::object([("id", Value::NULL), ("name", name.into())]);
        let object = Value::object([
            ("id", Value::UNKNOWN.with_symbol(Symbol::of("id"))),
            ("name", "a".into()),
        ]);
        let kept = |names: &[&str]| {
            let causes =
                names.iter().map(|it| Cause { path: Path::from(*it), rule: None, replaces: true });
            let decision = Decision {
                action: Action::Replace,
                causes: causes.collect(),
                ..Decision::no_op(Value::NULL)
            };
            let decision = without_sampled_causes(decision, [&config("a"), &config("b")], &object)?;
            Some(Vec::from_iter(decision.causes.iter().map(|it| it.path.to_string())))
        };
        assert_eq!(kept(&["id", "name"]), Some(vec!["name".into()]));
        assert_eq!(kept(&["id"]), None);
    }
}
