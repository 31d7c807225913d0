//! Having a provider plan an object whose values are partly placeholders.

use esker_plan::{Action, Doubt};
use esker_value::{Diagnostic, Diagnostics, Marks, Symbol, Value};

use super::blend::{Outlook, Sides, blend};
use super::samples::{Samples, blank_sample, sample};
use crate::plan::{Current, Decision, plan_new, plan_update};
use crate::problems::Result;
use crate::resource::{ConfiguredInstance, have_same_marks};

/// Of a provider's error, as the reason for a doubt.
const LONGEST_REASON: usize = 200;

/// Plans a new object, whose computed values are named after `symbol`. If the provider fails in a way
/// that `is_excused`, the schema alone says what is computed, and the decision has a doubt.
pub(super) async fn new_object(
    configured: &ConfiguredInstance<'_>,
    action: Action,
    symbol: Symbol,
    is_excused: impl Fn(&Diagnostic) -> bool,
) -> Result<Decision> {
    let decision = match plan_new(configured, action, None).await {
        Err(problems) if problems.iter().filter(|it| it.is_error()).all(is_excused) => Decision {
            action,
            doubt: Some(doubt_from(&problems)),
            ..Decision::no_op(configured.unread())
        },
        planned => planned?,
    };
    let sides = Sides { config: Some(&configured.config), ..Sides::default() };
    Ok(Decision { after: sides.restore(&decision.after, symbol, &Samples::of(&[])), ..decision })
}

pub(super) fn doubt_from(problems: &Diagnostics) -> Doubt {
    let summary = problems
        .iter()
        .find(|it| it.is_error())
        .and_then(|it| it.summary.lines().next())
        .unwrap_or_default();
    Doubt::Provider(summary[..summary.floor_char_boundary(LONGEST_REASON)].into())
}

/// The base's object as `sampled` has it. A provider may derive one attribute from another, so it
/// first gets to make them agree, as it would have when the base was applied.
async fn as_applied(
    configured: &ConfiguredInstance<'_>,
    old_config: &Value,
    current: &Current,
    sampled: Value,
) -> Result<Current> {
    let (holding, base) = (
        |value: Value| Current { object: value.into(), stored: current.stored.clone() },
        configured.with_config(sample(old_config)),
    );
    let control =
        async |object: &Value| plan_update(&base.updating(object), &holding(object.clone())).await;
    let Ok(first) = control(&sampled).await else { return Ok(holding(sampled)) };
    if first.action != Action::Replace && !old_config.has_unknown() {
        return Ok(holding(sampled));
    }
    let pairs = sampled.items().iter().zip(first.after.items());
    let agreed = sampled.with_items(
        pairs.map(|(old, new)| if new.has_unknown() { old } else { new }.clone()).collect(),
    );
    // What the samples bring about by themselves must not be put down to the branch.
    if first.action == Action::Replace && control(&agreed).await?.action == Action::Replace {
        return Err(Diagnostic::error("It would replace the object even with no edit").into());
    }
    Ok(holding(agreed))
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
        let sampled = as_applied(configured, old_config, current, sampled).await?;
        update_from(configured, [old_config, &config], object, sampled).await
    };
    match from(sample(object)).await {
        Err(_) => from(blank_sample(&configured.ty().schema.block, object, old_config)).await,
        planned => planned,
    }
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
