//! Decides which prior element each nested object is, so that none inherits another's values.

use esker_value::Value;
use esker_value::schema::Nesting;
use foldhash::HashSet;

use super::matching::{self, Partners};
use crate::layout::{Field, Layout, is_present, item};

/// The partner in `prior` of each of `objects`, which stand for those in `wanted`.
pub(crate) fn partners(
    field: &Field,
    wanted: &Value,
    objects: &[Value],
    prior: &Value,
) -> Partners {
    let Some((nesting, layout)) = &field.nested else { return Vec::new() };
    match nesting {
        Nesting::Single => vec![is_present(prior).then_some(0); objects.len()],
        Nesting::Map => {
            (0..objects.len()).map(|at| prior.position_of(&wanted.step_to(at))).collect()
        }
        Nesting::Set => in_set(layout, objects, prior.items()),
        Nesting::List => in_list(layout, objects, prior.items()),
    }
}

/// An element that also fits a removed one could be either, so it gets no partner.
fn in_set(layout: &Layout, wanted: &[Value], priors: &[Value]) -> Partners {
    let mut partners = matching::equal_ones(layout, wanted, priors);
    let removed = matching::unclaimed(&partners, priors.len());
    let removed: Vec<Value> = removed.into_iter().map(|at| priors[at].clone()).collect();
    loop {
        let paired: Vec<usize> = (0..wanted.len()).filter(|at| partners[*at].is_some()).collect();
        let objects: Vec<Value> = paired.iter().map(|at| wanted[*at].clone()).collect();
        let rivals = matching::equal_ones(layout, &objects, &removed);
        if rivals.iter().all(Option::is_none) {
            return partners;
        }
        paired
            .iter()
            .zip(rivals)
            .filter(|it| it.1.is_some())
            .for_each(|(at, _)| partners[*at] = None);
    }
}

/// An unchanged element is followed wherever it moves. A changed one is taken for an edit of the
/// element that had its position, unless anything suggests that positions have shifted.
fn in_list(layout: &Layout, wanted: &[Value], priors: &[Value]) -> Partners {
    let in_place =
        |(at, object)| priors.get(at).filter(|it| layout.satisfies(object, it)).and(Some(at));
    let mut partners: Partners = wanted.iter().enumerate().map(in_place).collect();
    let changed: Vec<usize> = (0..wanted.len()).filter(|at| partners[*at].is_none()).collect();
    let same_length = wanted.len() == priors.len();
    let could_shift = !same_length || changed.len() > 1;
    if could_shift {
        // The plan made at apply, with all values known, must find the same partners.
        if changed.iter().any(|at| wanted[*at].has_unknown()) {
            return partners;
        }
        let leftovers = matching::unclaimed(&partners, priors.len());
        matching::add_equal_ones(layout, wanted, priors, &mut partners);
        let has_moved = changed.iter().any(|at| partners[*at].is_some());
        if has_moved || has_moved_value(layout, (wanted, &changed), (priors, &leftovers)) {
            return partners;
        }
    }
    for at in changed.into_iter().filter(|at| *at < priors.len()) {
        let sides = || layout.zip(&wanted[at], &priors[at]);
        let differences = sides().filter(|(field, new, old)| !field.satisfies(new, old)).count();
        let shares =
            sides().any(|(field, new, old)| is_telling(field, new) && field.satisfies(new, old));
        partners[at] = (shares || (same_length && differences <= 1)).then_some(at);
    }
    partners
}

/// Whether a value could tell one element from another.
fn is_telling(field: &Field, value: &Value) -> bool {
    let is_empty = value.ty().element().is_some() && value.items().is_empty();
    is_present(value) && !is_empty && field.data.default.as_ref() != Some(value)
}

/// Whether a changed element has taken on a value that a leftover one had at another position.
fn has_moved_value(
    layout: &Layout,
    (wanted, changed): (&[Value], &[usize]),
    (priors, leftovers): (&[Value], &[usize]),
) -> bool {
    layout.fields.iter().enumerate().any(|(column, field)| {
        let olds: HashSet<&Value> = leftovers.iter().map(|at| item(&priors[*at], column)).collect();
        changed.iter().any(|at| {
            let new = item(&wanted[*at], column);
            let stayed = priors.get(*at).is_some_and(|old| item(old, column) == new);
            is_telling(field, new) && !stayed && olds.contains(new)
        })
    })
}
