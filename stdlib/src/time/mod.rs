//! Dates and times.

mod layout;

use esker_value::moment::{Moment, Syntax};
use std::time::SystemTime;

use esker_value::Text;
use esker_value::function::{Host, Phase};

use crate::call::{Fault, Library, Result};

pub fn register(library: &mut Library) {
    library.add("formatdate", &["format", "timestamp"], formatdate);
    library.add("plantimestamp", &[], plantimestamp).maybe_null();
    library.add("timeadd", &["timestamp", "duration"], timeadd).maybe_null();
    library.add("timecmp", &["first", "second"], timecmp);
    library.add("timestamp", &[], timestamp).volatile();
}

/// Whether a result that differs on each call may be given. A plan could not keep its promise.
pub fn is_live(host: &dyn Host) -> bool {
    matches!(host.phase(), Phase::Apply | Phase::Console)
}

fn timestamp(host: &dyn Host) -> Result<Option<String>> {
    is_live(host).then(|| in_utc(SystemTime::now())).transpose()
}

fn plantimestamp(host: &dyn Host) -> Result<Option<String>> {
    match host.phase() {
        Phase::Plan | Phase::Apply => in_utc(host.plan_time()).map(Some),
        Phase::Validate | Phase::Console => Ok(None),
    }
}

fn in_utc(time: SystemTime) -> Result<String> {
    Moment::in_utc(time).map(|moment| moment.to_string()).ok_or_else(out_of_range)
}

fn out_of_range() -> Fault {
    Fault::limit("the time is outside the limit of the years 0 to 9999")
}

fn parse(text: &str, syntax: Syntax, position: usize) -> Result<Moment> {
    Moment::parse(text, syntax).ok_or_else(|| {
        let fault =
            Fault::new("a valid RFC 3339 timestamp such as \"2024-03-05T07:08:09Z\" is required");
        fault.quoting(text).at(position)
    })
}

fn formatdate(format: Text, timestamp: Text) -> Result<String> {
    layout::render(&format, &parse(&timestamp, Syntax::Strict, 1)?)
}

fn timeadd(timestamp: Text, duration: Text) -> Result<String> {
    let start = parse(&timestamp, Syntax::Strict, 0)?;
    let nanoseconds = esker_value::parse_go_duration(&duration).ok_or_else(|| {
        let fault =
            Fault::new("a duration such as \"1h30m\" is required, in h, m, s, ms, us or ns");
        fault.quoting(&duration).at(1)
    })?;
    start.plus(nanoseconds).map(|end| end.to_string()).ok_or_else(out_of_range)
}

fn timecmp(first: Text, second: Text) -> Result<i64> {
    let (first, second) = (parse(&first, Syntax::Lax, 0)?, parse(&second, Syntax::Lax, 1)?);
    Ok(first.since_epoch().cmp(&second.since_epoch()) as i64)
}
