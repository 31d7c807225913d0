//! `state list`, `state show` and `impact`.

use std::collections::{BTreeMap, BTreeSet};

use esker_state::{Direction, Objects, Snapshot};
use esker_value::{Address, Diagnostic, Region, Text, Value};

use super::addresses::{absent, matching};
use super::history::{Moment, state_at};
use super::redaction::{Redacted, Redactor};
use crate::load::Loader;
use crate::project::Project;
use crate::result::Result;

/// The objects at one address, or all that a glob matches. There is at least one.
pub struct Found {
    pub objects: Redacted,
    pub is_glob: bool,
}

/// The addresses within any of `filters`, or all if there is none.
pub fn list(
    project: &Project,
    filters: &[String],
    id: Option<&str>,
    at: Option<Moment>,
) -> Result<Vec<Address>> {
    let snapshot = state_at(project, at)?;
    let mut addresses = snapshot.addresses()?;
    if !filters.is_empty() {
        addresses = matching(filters, &addresses)?.into_iter().cloned().collect();
    }
    if let Some(id) = id {
        let with_id = addresses_with_id(&*snapshot, id)?;
        addresses.retain(|address| with_id.contains(address));
    }
    Ok(addresses)
}

pub fn find(
    project: &Project,
    text: &str,
    at: Option<Moment>,
    shows_sensitive: bool,
) -> Result<Found> {
    let (is_glob, snapshot) = (text.parse::<Region>().is_err(), state_at(project, at)?);
    let objects = match is_glob {
        true => {
            let all = snapshot.addresses()?;
            let (found, mut objects) = (matching(&[text], &all)?, snapshot.objects()?);
            objects.retain(|key, _| found.binary_search(&&key.address).is_ok());
            objects
        }
        false => {
            text.parse().map_or(Ok(Objects::new()), |address| snapshot.objects_at(&address))?
        }
    };
    if objects.is_empty() {
        return Err(absent(text, &snapshot.addresses()?).into());
    }
    let redactor = Redactor::new(project, &*snapshot, &objects, shows_sensitive)?;
    drop(snapshot);
    Ok(Found { objects: redactor.objects(objects)?, is_glob })
}

/// The objects and outputs that are one step from those that `text` names, then those two steps away, and so on.
pub fn impact(project: &Project, text: &str, direction: Direction) -> Result<Vec<Vec<String>>> {
    let snapshot = state_at(project, None)?;
    let (all, objects, stored) = (snapshot.addresses()?, snapshot.objects()?, snapshot.outputs()?);
    drop(snapshot);
    let start = matching(&[text], &all)?;
    let reached = esker_state::impact(&objects, &start, direction);
    let mut levels = Vec::from_iter(
        reached.iter().map(|level| Vec::from_iter(level.iter().map(ToString::to_string))),
    );
    if direction == Direction::ToDependants && !stored.is_empty() {
        let mut outputs = output_sources(project);
        outputs.retain(|name, _| stored.contains_key(name));
        levels.push(Vec::new());
        for (sources, next) in [&start].into_iter().chain(&reached).zip(&mut levels) {
            let blocks = BTreeSet::from_iter(sources.iter().map(|it| it.block().to_string()));
            next.extend(
                outputs
                    .extract_if(.., |_, sources| !sources.is_disjoint(&blocks))
                    .map(|(name, _)| format!("output.{name}")),
            );
        }
        levels.pop_if(|last| last.is_empty());
    }
    Ok(levels)
}

/// A state does not say where its outputs come from, so the configuration has to.
fn output_sources(project: &Project) -> BTreeMap<Text, BTreeSet<String>> {
    let loaded = Loader::new(project, &[]).config().ok().filter(|(config, problems)| {
        !problems.has_errors() && !config.modules[0].module.files.is_empty()
    });
    if loaded.is_none() {
        let warning =
            Diagnostic::warning("Outputs are left out, since the configuration cannot be read");
        project
            .prompter()
            .warn(warning.help("run `esker init` or `esker validate` in the root module's folder"));
    }
    loaded.map(|(config, _)| esker_core::output_sources(&config)).unwrap_or_default()
}

fn addresses_with_id(snapshot: &dyn Snapshot, id: &str) -> Result<BTreeSet<Address>> {
    let mut found = BTreeSet::new();
    for (key, object) in snapshot.objects()? {
        if key.deposed.is_none() && object.value()?.get("id").and_then(Value::as_str) == Some(id) {
            found.insert(key.address);
        }
    }
    Ok(found)
}
