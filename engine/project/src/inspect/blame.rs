//! `state blame`.

use esker_report::{differences, leaves};
use esker_state::{ObjectVersion, Objects, Run};
use esker_value::{Address, Path, Value};

use super::addresses::absent;
use super::history::state_at;
use super::redaction::{Redactor, give_types};
use crate::project::Project;
use crate::result::Result;

/// One attribute of an object, and the run that last changed it.
pub struct Attribution {
    pub path: Path,
    pub value: Value,
    pub serial: u64,
    /// `None` if that run, or what it changed, has been pruned. The value may be older still.
    pub run: Option<Run>,
}

pub fn blame(project: &Project, text: &str, shows_sensitive: bool) -> Result<Vec<Attribution>> {
    let (address, snapshot) = (text.parse::<Address>()?, state_at(project, None)?);
    let mut versions = snapshot.history().versions_of(&address)?;
    let Some(current) = versions.pop().filter(|version| version.until.is_none()) else {
        return Err(absent(text, &snapshot.addresses()?).into());
    };
    let (runs, pruned) = (snapshot.history().runs()?, snapshot.history().pruned()?);
    let redactor = Redactor::new(project, &*snapshot, &alone(&current), shows_sensitive)?;
    drop(snapshot);

    let value = redactor.objects(alone(&current))?.values()?.remove(0);
    let parts = leaves(&value);
    let (mut serials, mut reached) = (vec![current.since; parts.len()], current.since);
    while let Some(earlier) = versions.pop().filter(|version| version.until == Some(reached))
        && serials.contains(&reached)
    {
        let mut earlier_object = alone(&earlier);
        give_types(project, earlier_object.iter_mut())?;
        let old = earlier_object[&earlier.key].value()?;
        for ((path, part), serial) in parts.iter().zip(&mut serials) {
            if *serial == reached
                && old.at(path).is_some_and(|old| differences(old, part).is_empty())
            {
                *serial = earlier.since;
            }
        }
        reached = earlier.since;
    }

    let lines = parts.into_iter().zip(serials).map(|((path, part), serial)| {
        let run =
            runs.binary_search_by_key(&serial, |run| run.serial).ok().filter(|_| serial > pruned);
        Attribution { path, value: part.clone(), serial, run: run.map(|at| runs[at].clone()) }
    });
    Ok(lines.collect())
}

fn alone(version: &ObjectVersion) -> Objects {
    Objects::from([(version.key.clone(), version.object.clone())])
}
