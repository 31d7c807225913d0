//! Finds the changes that replace an object.
//!
//! It compares what is wanted with the prior object, and never looks at the planned one. So a
//! computed value that is unknown only because something else changed forces nothing.

use esker_value::schema::Nesting;
use esker_value::{Path, Value};

use super::matching::{self, Matcher};
use crate::layout::{Field, Layout, NULL};
use crate::protocol::Effect;

/// Either object may be null, for an element that is added or removed.
pub(super) fn in_object(
    layout: &Layout,
    wanted: &Value,
    prior: &Value,
    path: &Path,
    found: &mut Vec<Effect>,
) {
    if !layout.may_replace {
        return;
    }
    for (field, mut new, old) in layout.zip(wanted, prior) {
        if wanted.is_unknown() {
            new = wanted;
        }
        let is_changed = match field.data.is_settable() {
            _ if [new, old].iter().all(|value| field.is_set(value) == Some(false)) => false,
            // A removed element takes with it even the values that it had left to the provider.
            true if wanted.is_null() => !field.is_equal(old, new),
            false if wanted.is_null() || wanted.is_unknown() => false,
            _ => !field.satisfies(new, old),
        };
        if !is_changed {
            continue;
        }
        let path = path.attr(&field.name);
        match field.behaviour.modifiers.iter().find(|modifier| modifier.replaces(old, new)) {
            Some(it) => found.push(Effect { path, rule: it.rule().to_string(), replaces: true }),
            None => in_nested(field, new, old, &path, found),
        }
    }
}

fn in_nested(field: &Field, wanted: &Value, prior: &Value, path: &Path, found: &mut Vec<Effect>) {
    let Some((nesting, layout)) = field.nested.as_ref().filter(|it| it.1.may_replace) else {
        return;
    };
    match nesting {
        Nesting::Single => in_object(layout, wanted, prior, path, found),
        _ if wanted.is_unknown() => found.extend(first(layout, wanted, &NULL, path)),
        Nesting::Set => found.extend(in_set(layout, wanted.items(), prior.items(), path)),
        Nesting::List | Nesting::Map => {
            let steps = |value| (0..Value::items(value).len()).map(move |at| value.step_to(at));
            let removed = steps(prior).filter(|step| wanted.position_of(step).is_none());
            for step in steps(wanted).chain(removed) {
                let element =
                    |value| Value::at(value, std::slice::from_ref(&step)).unwrap_or(&NULL);
                in_object(layout, element(wanted), element(prior), &path.join(step.clone()), found);
            }
        }
    }
}

/// The first replacement between two elements, as one of their whole collection.
fn first(layout: &Layout, wanted: &Value, prior: &Value, collection: &Path) -> Option<Effect> {
    let mut found = Vec::new();
    in_object(layout, wanted, prior, &Path::root(), &mut found);
    found.into_iter().next().map(|effect| Effect { path: collection.clone(), ..effect })
}

/// An element of a set is only edited if a prior one can become it with no replacement.
fn in_set(layout: &Layout, wanted: &[Value], priors: &[Value], path: &Path) -> Option<Effect> {
    let mut partners = matching::equal_ones(layout, wanted, priors);
    let is_hashed = |field: &Field| {
        field.nested.is_none()
            && field.behaviour.equality.is_none()
            && field.behaviour.modifiers.iter().any(|modifier| modifier.always_replaces())
    };
    let fits = |wanted: &Value, prior: &Value| first(layout, wanted, prior, path).is_none();
    Matcher { layout, wanted, priors, is_hashed, fits: &fits }.extend(&mut partners);

    let mut added = wanted.iter().zip(&partners).filter(|it| it.1.is_none()).map(|it| it.0);
    let mut removed =
        matching::unclaimed(&partners, priors.len()).into_iter().map(|at| &priors[at]);
    std::iter::from_fn(|| match (added.next(), removed.next()) {
        (None, None) => None,
        (new, old) => Some((new.unwrap_or(&NULL), old.unwrap_or(&NULL))),
    })
    .find_map(|(new, old)| first(layout, new, old, path))
}
