//! A time to the second, with its offset from UTC, and calendar arithmetic as Go does it.

use std::fmt;

use esker_provider::{Diagnostic, Result, Value};
use jiff::civil::{DateTime, datetime};
use jiff::{SignedDuration, Span, Timestamp};

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
const FORMAT: &str = "%Y-%m-%dT%H:%M:%S";

#[derive(Clone, Copy)]
pub(super) struct Moment {
    local: DateTime,
    offset_minutes: i64,
}

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Seconds(i64),
    Months(i64),
}

impl Moment {
    pub fn now() -> Self {
        Self { local: jiff::tz::Offset::UTC.to_datetime(Timestamp::now()), offset_minutes: 0 }
    }

    /// Reads RFC 3339, and drops a fraction of a second.
    pub fn parse(text: &str) -> Option<Self> {
        let (stamp, mut zone) = text.split_at_checked("2000-01-01T00:00:00".len())?;
        let local = DateTime::strptime(FORMAT, stamp).ok();
        let local = local.filter(|local| local.strftime(FORMAT).to_string() == stamp)?;
        if let Some(fraction) = zone.strip_prefix(['.', ',']) {
            let rest = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
            zone = Some(rest).filter(|rest| rest.len() < fraction.len())?;
        }
        let offset_minutes = match zone.as_bytes() {
            b"Z" => 0,
            [sign @ (b'+' | b'-'), b'0'..=b'2', _, b':', b'0'..=b'5', _] => {
                let hours = zone[1..3].parse::<i64>().ok().filter(|hours| *hours < 24)?;
                (hours * 60 + zone[4..].parse::<i64>().ok()?) * if *sign == b'-' { -1 } else { 1 }
            }
            _ => return None,
        };
        Some(Self { local, offset_minutes })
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
                self.local.checked_add(SignedDuration::from_secs(count.checked_mul(each)?)).ok()
            }
            Unit::Months(each) => {
                let months = Span::new().try_months(count.checked_mul(each)?).ok()?;
                let first = self.local.first_of_month().checked_add(months).ok()?;
                first.checked_add(Span::new().days(self.local.day() - 1)).ok()
            }
        };
        let local = local().filter(|local| local.year() >= 0);
        let outside = || Diagnostic::error("The time lies outside the years 0 to 9999");
        Ok(Self { local: local.ok_or_else(outside)?, ..self })
    }

    pub fn from_unix(seconds: i64) -> Result<Self> {
        Self { local: EPOCH, offset_minutes: 0 }.plus(seconds, Unit::Seconds(1))
    }

    pub fn date(self) -> jiff::civil::Date {
        self.local.date()
    }

    pub fn has_passed(self) -> bool {
        self.unix() <= Self::now().unix()
    }

    fn unix(self) -> i64 {
        let since = self.local.duration_since(EPOCH);
        since.as_secs() - self.offset_minutes * 60
    }

    pub const PART_NAMES: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "unix"];

    pub fn parts(self) -> Vec<(&'static str, Value)> {
        let local = self.local;
        let small = [local.month(), local.day(), local.hour(), local.minute(), local.second()];
        let parts =
            [local.year().into()].into_iter().chain(small.map(i64::from)).chain([self.unix()]);
        Self::PART_NAMES.into_iter().zip(parts.map(Value::from)).collect()
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (stamp, minutes) = (self.local.strftime(FORMAT), self.offset_minutes.abs());
        let sign = if self.offset_minutes < 0 { '-' } else { '+' };
        match minutes {
            0 => write!(f, "{stamp}Z"),
            _ => write!(f, "{stamp}{sign}{:02}:{:02}", minutes / 60, minutes % 60),
        }
    }
}

impl From<Moment> for Value {
    fn from(moment: Moment) -> Self {
        moment.to_string().into()
    }
}
