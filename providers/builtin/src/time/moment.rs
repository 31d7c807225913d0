//! A time to the second, with its offset from UTC, and calendar arithmetic as Go does it.

use std::fmt;

use esker_provider::{Diagnostic, Result, Value};
use esker_value::moment::{self, Syntax};
use jiff::{SignedDuration, Span, Timestamp};

#[derive(Clone, Copy)]
pub(super) struct Moment(moment::Moment);

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Seconds(i64),
    Months(i64),
}

impl Moment {
    pub fn now() -> Self {
        Self::in_utc(Timestamp::now())
    }

    fn in_utc(time: Timestamp) -> Self {
        Self(moment::Moment { local: jiff::tz::Offset::UTC.to_datetime(time), offset: 0 })
    }

    /// Reads RFC 3339 as Go's `time.Parse` does, and drops a fraction of a second.
    pub fn parse(text: &str) -> Option<Self> {
        let exact = moment::Moment::parse(text, Syntax::Lax)?;
        exact.plus(-i64::from(exact.local.subsec_nanosecond())).map(Self)
    }

    /// `None` for a null or an unknown.
    pub fn of(value: &Value) -> Result<Option<Self>> {
        let invalid = || Diagnostic::error("A timestamp is not in the format of RFC 3339");
        value.as_str().map(|text| Self::parse(text).ok_or_else(invalid)).transpose()
    }

    /// A day past the end of a month runs into the next: 31 January plus a month is in March.
    pub fn plus(self, count: i64, unit: Unit) -> Result<Self> {
        let local = || match unit {
            Unit::Seconds(each) => {
                self.0.local.checked_add(SignedDuration::from_secs(count.checked_mul(each)?)).ok()
            }
            Unit::Months(each) => {
                let months = Span::new().try_months(count.checked_mul(each)?).ok()?;
                let first = self.0.local.first_of_month().checked_add(months).ok()?;
                first.checked_add(Span::new().days(self.0.local.day() - 1)).ok()
            }
        };
        let local = local().filter(|local| local.year() >= 0);
        let outside = || Diagnostic::error("The time lies outside the years 0 to 9999");
        Ok(Self(moment::Moment { local: local.ok_or_else(outside)?, ..self.0 }))
    }

    pub fn from_unix(seconds: i64) -> Result<Self> {
        Self::in_utc(Timestamp::UNIX_EPOCH).plus(seconds, Unit::Seconds(1))
    }

    pub fn date(self) -> jiff::civil::Date {
        self.0.local.date()
    }

    pub fn has_passed(self) -> bool {
        self.unix() <= Self::now().unix()
    }

    fn unix(self) -> i64 {
        self.0.since_epoch().as_secs()
    }

    pub const PART_NAMES: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "unix"];

    pub fn parts(self) -> Vec<(&'static str, Value)> {
        let local = self.0.local;
        let small = [local.month(), local.day(), local.hour(), local.minute(), local.second()];
        let parts =
            [local.year().into()].into_iter().chain(small.map(i64::from)).chain([self.unix()]);
        Self::PART_NAMES.into_iter().zip(parts.map(Value::from)).collect()
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Moment> for Value {
    fn from(moment: Moment) -> Self {
        moment.to_string().into()
    }
}
