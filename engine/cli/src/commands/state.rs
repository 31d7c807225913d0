//! `esker state list` and `esker state show`.

use esker_state::Reader;
use esker_value::{Address, Diagnostic, InstanceKey, ModuleInstance, Value};

use super::show;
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
    let mut listed: Vec<&Address> =
        if filters.is_empty() { all.iter().collect() } else { Vec::new() };
    for text in filters {
        let (filter, before) = (Filter::parse(text)?, listed.len());
        listed.extend(all.iter().filter(|address| filter.contains(address)));
        if listed.len() == before {
            return Err(absent(text, &all).into());
        }
    }
    listed.sort();
    listed.dedup();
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

fn reader(project: &Project<'_>) -> Outcome<Reader> {
    let missing = || {
        Diagnostic::error("There is no state in this folder")
            .help("`esker apply` or `esker state push` makes one")
    };
    Ok(project.store()?.reader()?.ok_or_else(missing)?)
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
    let error = Diagnostic::error(format!("The state has nothing at `{text}`"));
    match all
        .iter()
        .find(|address| Filter::parse(text).is_ok_and(|filter| filter.contains(address)))
    {
        Some(instance) => error.help(format!("name one instance, such as `{instance}`")),
        None => error.suggest(text, all.iter().map(ToString::to_string)),
    }
}

/// An address whose last key, if left out, stands for every key.
enum Filter {
    Module(ModuleInstance),
    Resource(Address),
}

impl Filter {
    fn parse(text: &str) -> Result<Self, Diagnostic> {
        match text.parse::<ModuleInstance>() {
            Ok(module) => Ok(Self::Module(module)),
            Err(_) => Ok(Self::Resource(text.parse()?)),
        }
    }

    fn contains(&self, address: &Address) -> bool {
        let covers =
            |own: &InstanceKey, other: &InstanceKey| *own == InstanceKey::None || own == other;
        match self {
            Self::Resource(own) => {
                own.module == address.module
                    && own.resource == address.resource
                    && covers(&own.key, &address.key)
            }
            Self::Module(module) => module.split_last().is_none_or(|(last, above)| {
                let step =
                    address.module.get(above.len()).filter(|_| address.module.starts_with(above));
                step.is_some_and(|step| step.name == last.name && covers(&last.key, &step.key))
            }),
        }
    }
}
