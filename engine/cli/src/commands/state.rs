//! `esker state list` and `esker state show`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use esker_state::{Objects, Reader};
use esker_value::{Address, Diagnostic, Pattern, Patterns, Region, Value};

use super::inspection::reading;
use super::inspection::veil::Veil;
use super::show;
use crate::Outcome;
use crate::args::{Moment, Showing};
use crate::project::Project;

pub(super) fn list(
    project: &Project<'_>,
    filters: &[String],
    id: Option<&str>,
    at: Option<Moment>,
    json: bool,
) -> Outcome {
    let (_, reader) = reading::state_at(project, at)?;
    let all = reader.addresses()?;
    let listed = if filters.is_empty() { all.iter().collect() } else { matching(filters, &all)? };
    let with_id = id.map(|id| addresses_with_id(&reader, id)).transpose()?;
    let mut lines = Vec::with_capacity(listed.len());
    for address in listed {
        if with_id.as_ref().is_none_or(|with_id| with_id.contains(address)) {
            lines.push(address.to_string());
        }
    }
    // A snapshot that waited on a pager would hold up a writer's checkpoint.
    drop(reader);
    match json {
        true => project.terminal.print_json(&lines),
        false => {
            project.terminal.write(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")))
        }
    }
}

pub(super) fn show(
    project: &Project<'_>,
    text: &str,
    at: Option<Moment>,
    showing: Showing,
) -> Outcome {
    let is_glob = text.parse::<Region>().is_err();
    let (_, reader) = reading::state_at(project, at)?;
    let mut objects = match is_glob {
        true => {
            let all = reader.addresses()?;
            let (found, mut objects) = (matching(&[text], &all)?, reader.objects()?);
            objects.retain(|key, _| found.binary_search(&&key.address).is_ok());
            objects
        }
        false => text.parse().map_or(Ok(Objects::new()), |address| reader.objects_at(&address))?,
    };
    if objects.is_empty() {
        return Err(absent(text, &reader.addresses()?).into());
    }
    let veil = Veil::new(project, &reader, &objects, showing.show_sensitive)?;
    drop(reader);
    if !showing.json {
        let schemas = veil.objects(&mut objects)?;
        return show::print_objects(project, &objects, &schemas, showing.show_sensitive);
    }
    let values = reading::shown_values(&veil, &objects, showing.show_sensitive)?;
    let resources = reading::resources(&objects, &values)?;
    let json = if is_glob {
        serde_json::to_string(&resources)
    } else {
        serde_json::to_string(&resources[0])
    };
    project.terminal.print(&(json? + "\n"))
}

fn addresses_with_id(reader: &Reader, id: &str) -> Outcome<BTreeSet<Address>> {
    let mut found = BTreeSet::new();
    for (key, object) in reader.objects()? {
        if key.deposed.is_none() && object.value()?.get("id").and_then(Value::as_str) == Some(id) {
            found.insert(key.address);
        }
    }
    Ok(found)
}

/// The addresses that some filter takes in. It is an error if one takes in none.
pub(super) fn matching<'a>(
    filters: &[impl AsRef<str>],
    all: &'a [Address],
) -> Outcome<Vec<&'a Address>> {
    let (found, unmatched) = within(filters, all)?;
    unmatched.first().map_or(Ok(found), |text| Err(absent(text, all).into()))
}

pub(super) fn absent(text: &str, all: &[Address]) -> Diagnostic {
    hint(Diagnostic::error(format!("The state has nothing at `{text}`")), text, all)
}

/// Adds what may have been meant by an address at which there is no object.
pub(super) fn hint(problem: Diagnostic, text: &str, all: &[Address]) -> Diagnostic {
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
pub(super) fn suggest_nearest(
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
pub(super) fn within<'a, 'f>(
    filters: &'f [impl AsRef<str>],
    all: &'a [Address],
) -> Outcome<(Vec<&'a Address>, Vec<&'f str>)> {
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
