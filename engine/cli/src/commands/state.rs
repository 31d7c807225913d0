//! `esker state list`, `esker state show` and `esker force-unlock`.

use esker_state::Reader;
use esker_value::{Address, Diagnostic, Pattern, Patterns, Value};

use super::{adoption, show};
use crate::Outcome;
use crate::project::Project;

pub(super) fn list(
    project: &Project<'_>,
    filters: &[String],
    id: Option<&str>,
    json: bool,
) -> Outcome {
    let reader = reader(project)?;
    let all = reader.addresses()?;
    let (listed, unmatched) = match filters {
        [] => (all.iter().collect(), Vec::new()),
        _ => within(filters, &all)?,
    };
    if let Some(text) = unmatched.first() {
        return Err(absent(text, &all).into());
    }
    let mut lines = Vec::with_capacity(listed.len());
    for address in listed {
        if id.map_or(Ok(true), |id| has_id(&reader, address, id))? {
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

pub(super) fn show(project: &Project<'_>, text: &str, show_sensitive: bool, json: bool) -> Outcome {
    let (address, reader) = (text.parse::<Address>()?, reader(project)?);
    let mut objects = reader.objects_at(&address)?;
    if objects.is_empty() {
        return Err(absent(text, &reader.addresses()?).into());
    }
    drop(reader);
    let schemas = show::give_types(project, &mut objects)?;
    match objects.first_key_value() {
        Some((key, object)) if json => {
            project.terminal.write(|out| esker_plan::json::write_object(out, key, object))
        }
        _ => show::print_objects(project, &objects, &schemas, show_sensitive),
    }
}

pub(super) fn force_unlock(project: &Project<'_>) -> Outcome {
    let Some(holder) = project.default_store().lock_holder() else {
        return project.terminal.print(
            "The state is not locked. A lock ends with its process, so it never needs forcing.\n",
        );
    };
    Err(Diagnostic::error(format!("The state is locked by {holder}, which is still running"))
        .detail("A lock ends with its process, and cannot be taken from it.")
        .help("wait for that process, or interrupt it")
        .into())
}

fn reader(project: &Project<'_>) -> Outcome<Reader> {
    match adoption::store_to_read(project)?.reader()? {
        Some(reader) if !reader.version()?.lineage.is_empty() => Ok(reader),
        _ => Err(Diagnostic::error("There is no state in this folder and workspace")
            .help("`esker apply` or `esker state push` makes one")
            .into()),
    }
}

fn has_id(reader: &Reader, address: &Address, id: &str) -> Outcome<bool> {
    let object = reader
        .objects_at(address)?
        .into_values()
        .next()
        .map(|object| object.value())
        .transpose()?;
    Ok(object.is_some_and(|object| object.get("id").and_then(Value::as_str) == Some(id)))
}

fn absent(text: &str, all: &[Address]) -> Diagnostic {
    hint(Diagnostic::error(format!("The state has nothing at `{text}`")), text, all)
}

/// Adds what may have been meant by an address at which there is no object.
pub(super) fn hint(problem: Diagnostic, text: &str, all: &[Address]) -> Diagnostic {
    match within(&[text], all).ok().and_then(|(found, _)| found.first().copied()) {
        Some(instance) => problem.help(format!("name one instance, such as `{instance}`")),
        None => problem.suggest(text, all.iter().map(ToString::to_string)),
    }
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
