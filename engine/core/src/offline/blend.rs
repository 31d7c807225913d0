//! Turning values with placeholders into values that a provider can plan with, and back.

use esker_value::{Step, Symbol, Value, View};

use super::samples::{Samples, around, sample};

/// What to assume of an argument where placeholders leave it open whether it changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outlook {
    Unchanged,
    Changed,
}

fn part<'a>(whole: Option<&'a Value>, step: &Step) -> Option<&'a Value> {
    whole?.at(std::slice::from_ref(step))
}

/// The branch's configuration `new` with no placeholder left, given the base's and its object.
pub(super) fn blend(
    old: Option<&Value>,
    object: Option<&Value>,
    new: &Value,
    outlook: Outlook,
) -> Value {
    // What the base left out has the value that the provider gave it.
    let old = if old.is_some_and(Value::is_null) && !new.is_null() { object.or(old) } else { old };
    if old == Some(new) || (new.is_unknown() && !new.is_placeholder()) {
        return sample(new);
    }
    let is_whole = |value: &Value| value.is_unknown() || matches!(value.view(), View::Set(_));
    let open = old.filter(|old| (is_whole(old) || is_whole(new)) && !old.surely_differs(new));
    let blended = match (open, outlook, new.view()) {
        (Some(old), Outlook::Unchanged, _) => {
            sample(object.filter(|it| it.items().is_empty()).unwrap_or(old))
        }
        (None, Outlook::Unchanged, View::Unknown) => sample(new),
        (_, _, View::Unknown) => Value::unknown(new.ty()),
        (Some(old), ..) if old.is_unknown() => Value::unknown(new.ty()),
        (_, _, View::Set(items)) => {
            let kept: foldhash::HashSet<&Value> = old.iter().flat_map(|it| it.items()).collect();
            around(
                new,
                items.iter().map(|it| blend(kept.get(it).copied(), None, it, outlook)).collect(),
            )
        }
        _ => {
            let items = new.items().iter().enumerate().map(|(at, item)| {
                let step = new.step_to(at);
                blend(part(old, &step), part(object, &step), item, outlook)
            });
            around(new, items.collect())
        }
    };
    blended.with_marks(new.marks())
}

/// The values by which to tell which placeholder each part of a planned object stands for.
#[derive(Clone, Copy, Default)]
pub(super) struct Sides<'a> {
    pub config: Option<&'a Value>,
    /// The base's object, and the sample of it that the provider was given.
    pub object: Option<&'a Value>,
    pub sampled: Option<&'a Value>,
    /// The provider's plan under [`Outlook::Unchanged`]. What that lacks is pending in any case.
    pub at_least: Option<&'a Value>,
}

impl Sides<'_> {
    /// `planned` with its placeholders back. An unknown that may not be pending is named after
    /// `symbol`.
    pub fn restore(self, planned: &Value, symbol: Symbol, samples: &Samples) -> Value {
        let config = self.config.filter(|config| !config.is_null());
        let is_pending = self.at_least.is_some_and(|it| it.is_unknown());
        let restored = match (config, self.object) {
            (Some(config), _) if config.is_unknown() || planned.is_unknown() => config.clone(),
            (_, Some(object)) if self.sampled == Some(planned) && config.is_none() => {
                object.clone()
            }
            _ if planned.is_unknown() => {
                planned.with_symbol(if is_pending { Symbol::Pending } else { symbol })
            }
            (_, Some(object))
                if self.sampled == Some(planned) && matches!(planned.view(), View::Set(_)) =>
            {
                object.clone()
            }
            _ if matches!(planned.view(), View::Set(_)) => {
                let is_pending = self.at_least.is_some_and(Value::has_pending);
                samples
                    .taken_out_of(planned)
                    .named(|| if is_pending { Symbol::Pending } else { symbol })
            }
            _ => {
                let items = planned.items().iter().enumerate().map(|(at, item)| {
                    let step = planned.step_to(at);
                    let [config, object, sampled, at_least] =
                        [self.config, self.object, self.sampled, self.at_least]
                            .map(|it| part(it, &step));
                    Sides { config, object, sampled, at_least }.restore(
                        item,
                        symbol.and(&step),
                        samples,
                    )
                });
                around(planned, items.collect())
            }
        };
        restored.with_marks(planned.marks())
    }
}
