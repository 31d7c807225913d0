//! Having a provider plan an object whose values are partly placeholders.

use esker_plan::{Action, Doubt};
use esker_value::{Marks, Symbol, Value};

use super::blend::{Outlook, Sides, blend};
use super::samples::{Samples, sample};
use crate::plan::{Current, Decision, plan_new, plan_update};
use crate::problems::Result;
use crate::resource::{ConfiguredInstance, have_same_marks};

/// Plans a new object, whose computed values are named after `symbol`.
pub(super) async fn new_object(
    configured: &ConfiguredInstance<'_>,
    action: Action,
    symbol: Symbol,
) -> Result<Decision> {
    let decision = plan_new(configured, action, None).await?;
    let sides = Sides { config: Some(&configured.config), ..Sides::default() };
    Ok(Decision { after: sides.restore(&decision.after, symbol, &Samples::of(&[])), ..decision })
}

/// The base's object with samples in it. A provider may derive one attribute from another, so it
/// first gets to make them agree, as it would have when the base was applied.
async fn with_samples(
    configured: &ConfiguredInstance<'_>,
    old_config: &Value,
    current: &Current,
) -> Current {
    let holding = |value: Value| Current { object: value.into(), stored: current.stored.clone() };
    let sampled = holding(sample(&current.object.value));
    if !old_config.has_unknown() {
        return sampled;
    }
    let (before, as_applied) = (&sampled.object.value, configured.with_config(sample(old_config)));
    let Ok(control) = plan_update(&as_applied.updating(before), &sampled).await else {
        return sampled;
    };
    let pairs = before.items().iter().zip(control.after.items());
    holding(before.with_items(
        pairs.map(|(old, new)| if new.has_unknown() { old } else { new }.clone()).collect(),
    ))
}

/// Plans an update under both outlooks, and gives the more disruptive one.
pub(super) async fn update(
    configured: &ConfiguredInstance<'_>,
    old_config: &Value,
    current: &Current,
) -> Result<Decision> {
    let (object, config) = (&current.object.value, configured.updating(old_config).config);
    if config == *old_config && have_same_marks(&config, old_config, Marks::SENSITIVE) {
        return Ok(Decision::no_op(object.clone()));
    }
    let sampled = with_samples(configured, old_config, current).await;
    let under = |outlook| {
        let blended =
            configured.with_config(blend(Some(old_config), Some(object), &config, outlook));
        blended.updating(&sampled.object.value)
    };
    let at_most = plan_update(&under(Outlook::Changed), &sampled).await?;
    let at_least = match old_config.surely_differs(&config) || config == *old_config {
        true => plan_update(&under(Outlook::Unchanged), &sampled).await?,
        false => Decision::no_op(sampled.object.value.clone()),
    };
    let sides = Sides {
        config: Some(&config),
        object: Some(object),
        sampled: Some(&sampled.object.value),
        at_least: Some(&at_least.after),
    };
    let after = match at_most.action {
        Action::NoOp => object.clone(),
        _ => sides.restore(
            &at_most.after,
            Symbol::of((configured.address, "updated")),
            &Samples::of(&[object, &config]),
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
