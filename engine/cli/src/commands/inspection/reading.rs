//! What all readers of state share: finding a moment, and keeping secrets out of sight.

use esker_state::{Objects, Reader, Run, Store};
use esker_value::json::Plain;
use esker_value::{Diagnostic, Value};
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::veil::Veil;
use crate::Outcome;
use crate::args::Moment;
use crate::commands::adoption;
use crate::project::Project;

pub fn no_state() -> Diagnostic {
    Diagnostic::error("There is no state in this folder and workspace")
        .help("`esker apply` or `esker state push` makes one")
}

/// A reader of the selected workspace, which must have a history, even if it has been deleted.
pub fn history(project: &Project<'_>) -> Outcome<(Store, Reader)> {
    let store = adoption::store_to_read(project)?;
    match store.reader()? {
        Some(reader) if reader.version()?.serial > 0 => Ok((store, reader)),
        _ => Err(no_state().into()),
    }
}

/// A reader of the current state, which must exist, or of an earlier one.
pub fn state_at(project: &Project<'_>, at: Option<Moment>) -> Outcome<(Store, Reader)> {
    let (store, mut reader) = history(project)?;
    match at {
        Some(moment) => reader.rewind(serial_of(&store, &reader, moment)?)?,
        None if reader.version()?.lineage.is_empty() => return Err(no_state().into()),
        None => {}
    }
    Ok((store, reader))
}

/// The last run that had ended by a time.
pub fn run_at(runs: &[Run], time: Timestamp) -> Option<&Run> {
    runs.iter().rfind(|run| run.time() <= time.as_second())
}

pub fn serial_of(store: &Store, reader: &Reader, moment: Moment) -> Outcome<u64> {
    let time = match moment {
        Moment::Serial(serial) => return Ok(serial),
        Moment::Time(time) => time,
    };
    let runs = store.runs(reader)?;
    let too_early = || {
        let first =
            runs.iter().take(1).map(|run| format!("It begins at {}.", time_text(run.time())));
        Diagnostic::error(format!("The history does not reach back to {time}"))
            .detail(first.collect::<String>())
    };
    Ok(run_at(&runs, time).ok_or_else(too_early)?.serial)
}

pub fn time_text(seconds: i64) -> String {
    Timestamp::from_second(seconds).map_or_else(|_| seconds.to_string(), |time| time.to_string())
}

/// With placeholders for the secrets, unless they are asked for.
pub fn shown_values(veil: &Veil<'_>, objects: &Objects, reveals: bool) -> Outcome<Vec<Value>> {
    let values = veil.values(objects)?;
    Ok(if reveals { values } else { values.iter().map(Value::masked).collect() })
}

/// Each object as in `show -json`, with its value.
pub fn resources<'a>(
    objects: &'a Objects,
    values: &'a [Value],
) -> Outcome<Vec<impl Serialize + 'a>> {
    let all = objects.iter().zip(values);
    all.map(|((key, object), value)| Ok(esker_plan::json::resource(key, object, value)?)).collect()
}

/// A value that prints, as text or as JSON, with only the secrets that were asked for.
pub struct Shown(Value);

impl Shown {
    pub fn new(value: &Value, show_sensitive: bool) -> Self {
        Self(if show_sensitive { value.unmarked_deep() } else { value.clone() })
    }
}

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Shown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Plain(&self.0.masked()).serialize(serializer)
    }
}
