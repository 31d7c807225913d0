//! Finding the state of a moment in the history.

use esker_state::{History, Run, Snapshot, Version};
use esker_store::FileVersion;
use esker_value::Diagnostic;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::project::Project;
use crate::result::Result;

#[derive(Clone, Copy)]
pub enum Moment {
    Serial(u64),
    Time(Timestamp),
}

impl std::str::FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let in_utc = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
        let time = || text.parse().ok().or_else(in_utc).map(Self::Time);
        let moment = text.parse().ok().map(Self::Serial).or_else(time);
        moment.ok_or("write a serial, or a time such as 2026-03-01 or 2026-03-01T09:30:00Z")
    }
}

pub(crate) fn no_state() -> Diagnostic {
    Diagnostic::error("There is no state in this folder and workspace")
        .help("create one with `esker apply` or `esker state push`")
}

/// The selected workspace, which must have a history, even if it has been deleted.
pub(crate) fn with_history(project: &Project) -> Result<Box<dyn Snapshot>> {
    match project.read_state()?.snapshot()? {
        Some(snapshot) if is_written(&snapshot.version()?) => Ok(snapshot),
        _ => Err(no_state().into()),
    }
}

fn is_written(version: &Version) -> bool {
    version.serial > 0 || !version.lineage.is_empty()
}

/// The current state, which must exist, or an earlier one.
pub(crate) fn state_at(project: &Project, at: Option<Moment>) -> Result<Box<dyn Snapshot>> {
    let current = with_history(project)?;
    match at {
        Some(moment) => Ok(current.history().after(serial_of(current.history(), moment)?)?),
        None if current.version()?.lineage.is_empty() => Err(no_state().into()),
        None => Ok(current),
    }
}

/// The same, but `None` if nothing is stored, or had been by then.
pub(crate) fn state_if_any(
    project: &Project,
    at: Option<Moment>,
) -> Result<Option<Box<dyn Snapshot>>> {
    let Some(current) = project.read_state()?.snapshot()? else { return Ok(None) };
    let (version, history) = (current.version()?, current.history());
    let Some(moment) = at.filter(|_| is_written(&version)) else {
        return Ok((!version.lineage.is_empty()).then_some(current));
    };
    if let Moment::Time(time) = moment
        && history.pruned()? == 0
        && history
            .runs()?
            .iter()
            .all(|run| run.time() != FileVersion::UNKNOWN_TIME && run.time() > time.as_second())
    {
        return Ok(None);
    }
    Ok(Some(history.after(serial_of(history, moment)?)?))
}

/// The last run that had ended by a time.
pub(crate) fn run_at(runs: &[Run], time: Timestamp) -> Option<&Run> {
    runs.iter().rfind(|run| run.time() <= time.as_second())
}

pub(crate) fn serial_of(history: &dyn History, moment: Moment) -> Result<u64> {
    let time = match moment {
        Moment::Serial(serial) => return Ok(serial),
        Moment::Time(time) => time,
    };
    let runs = history.runs()?;
    if runs.iter().any(|run| run.time() == FileVersion::UNKNOWN_TIME) {
        let error = Diagnostic::error(
            "This backend does not record when each version of the state was stored",
        );
        return Err(error.help("use a serial from `esker state log` instead of a time").into());
    }
    let too_early = || {
        let first = runs
            .iter()
            .take(1)
            .map(|run| format!("The history begins at {}.", time_text(run.time())));
        Diagnostic::error(format!("The state history does not go back to {time}"))
            .detail(first.collect::<String>())
    };
    Ok(run_at(&runs, time).ok_or_else(too_early)?.serial)
}

pub fn time_text(seconds: i64) -> String {
    if seconds == FileVersion::UNKNOWN_TIME {
        return "unknown".into();
    }
    Timestamp::from_second(seconds).map_or_else(|_| seconds.to_string(), |time| time.to_string())
}
