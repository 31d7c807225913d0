//! `state list` and `state show`.

use std::collections::BTreeSet;

use esker_state::{Objects, Snapshot};
use esker_value::{Address, Region, Value};

use super::addresses::{absent, matching};
use super::history::{Moment, state_at};
use super::redaction::{Redacted, Redactor};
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

fn addresses_with_id(snapshot: &dyn Snapshot, id: &str) -> Result<BTreeSet<Address>> {
    let mut found = BTreeSet::new();
    for (key, object) in snapshot.objects()? {
        if key.deposed.is_none() && object.value()?.get("id").and_then(Value::as_str) == Some(id) {
            found.insert(key.address);
        }
    }
    Ok(found)
}
