//! Finding the addresses that a user's text names, and suggesting one if it names none.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use esker_value::{Address, Diagnostic, Pattern, Patterns};

use crate::result::Result;

/// The addresses that some filter takes in. It is an error if one takes in none.
pub(crate) fn matching<'a>(
    filters: &[impl AsRef<str>],
    all: &'a [Address],
) -> Result<Vec<&'a Address>> {
    let (found, unmatched) = within(filters, all)?;
    unmatched.first().map_or(Ok(found), |text| Err(absent(text, all).into()))
}

pub(crate) fn absent(text: &str, all: &[Address]) -> Diagnostic {
    hint(Diagnostic::error(format!("The state has nothing at `{text}`")), text, all)
}

/// Adds what may have been meant by an address at which there is no object.
pub(crate) fn hint(problem: Diagnostic, text: &str, all: &[Address]) -> Diagnostic {
    match within(&[text], all).ok().and_then(|(found, _)| found.first().copied()) {
        Some(instance) => problem.help(format!("name one instance, such as `{instance}`")),
        None => suggest_nearest(problem, text, all.iter().flat_map(|it| names_within(it, text))),
    }
}

/// The address, and for a text that names something larger, the same part of it.
fn names_within(address: &Address, text: &str) -> [String; 2] {
    let whole = address.to_string();
    let stem = text.trim_end_matches(['*', '.']);
    let ends = whole.match_indices(['.', '[']).map(|(at, _)| at).chain([whole.len()]);
    let end = ends.min_by_key(|end| end.abs_diff(stem.len())).unwrap_or_default();
    [format!("{}{}", &whole[..end], &text[stem.len()..]), whole]
}

/// Only so many candidates are compared in full, so those that begin and end alike come first.
pub(crate) fn suggest_nearest(
    problem: Diagnostic,
    text: &str,
    known: impl Iterator<Item = String>,
) -> Diagnostic {
    let mut known = Vec::from_iter(known.collect::<BTreeSet<_>>());
    known.sort_by_cached_key(|other| {
        let start = other.bytes().zip(text.bytes()).take_while(|(a, b)| a == b);
        let end = other.bytes().rev().zip(text.bytes().rev()).take_while(|(a, b)| a == b);
        Reverse(start.count() + end.count())
    });
    problem.suggest(text, known)
}

/// The addresses that some filter takes in, and the filters that take in none.
pub(crate) fn within<'a, 'f>(
    filters: &'f [impl AsRef<str>],
    all: &'a [Address],
) -> Result<(Vec<&'a Address>, Vec<&'f str>)> {
    let patterns = filters.iter().map(|text| text.as_ref().parse::<Pattern>());
    let patterns: Patterns = patterns.collect::<Result<_, _>>()?;
    let mut unmatched: Vec<_> = filters.iter().map(|text| Some(text.as_ref())).collect();
    let found = all.iter().filter(|address| {
        let matching = patterns.matching(address);
        matching.iter().for_each(|at| unmatched[*at] = None);
        !matching.is_empty()
    });
    Ok((found.collect(), unmatched.into_iter().flatten().collect()))
}
