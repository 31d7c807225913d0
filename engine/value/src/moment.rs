//! A time with its offset from UTC. `jiff` does the calendar; its parsers accept too much.

use std::fmt;
use std::time::SystemTime;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};

const EPOCH: DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// RFC 3339, with capital letters.
    Strict,
    /// Also an hour of one digit, and a decimal comma.
    Lax,
    /// Also any field of one digit, a small `t`, a space with no offset, and a date alone.
    Yaml,
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub local: DateTime,
    /// Minutes ahead of UTC.
    pub offset: i32,
}

impl Moment {
    pub fn in_utc(time: SystemTime) -> Option<Self> {
        let elapsed = time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        Self { local: EPOCH, offset: 0 }.plus(elapsed.as_nanos().try_into().ok()?)
    }

    pub fn parse(text: &str, syntax: Syntax) -> Option<Self> {
        let mut reader = Reader { rest: text, syntax };
        let date = reader.date()?;
        let is_yaml = syntax == Syntax::Yaml;
        let (time, offset) = if reader.skip("T") || (is_yaml && reader.skip("t")) {
            (reader.time()?, reader.offset()?)
        } else if is_yaml && reader.skip(" ") {
            reader.rest = reader.rest.trim_start_matches(' ');
            (reader.time()?, 0)
        } else {
            is_yaml.then_some((Time::midnight(), 0))?
        };
        reader.rest.is_empty().then(|| Self { local: date.to_datetime(time), offset })
    }

    pub fn plus(&self, nanoseconds: i64) -> Option<Self> {
        let local = self.local.checked_add(SignedDuration::from_nanos(nanoseconds)).ok()?;
        (local.year() >= 0).then_some(Self { local, offset: self.offset })
    }

    pub fn since_epoch(&self) -> SignedDuration {
        self.local.duration_since(EPOCH) - SignedDuration::from_mins(self.offset.into())
    }

    /// The offset as `+0130` or `+01:30`, or `utc` in place of zero if that is given.
    pub fn zone(&self, separator: &str, utc: Option<&str>) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        match utc.filter(|_| minutes == 0) {
            Some(utc) => utc.to_owned(),
            None => format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60),
        }
    }
}

/// RFC 3339, in whole seconds.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}{}", self.local, self.zone(":", Some("Z")))
    }
}

struct Reader<'a> {
    rest: &'a str,
    syntax: Syntax,
}

impl Reader<'_> {
    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn digits(&mut self) -> &str {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    /// Two digits after a separator, or one if `may_be_short`.
    fn field(&mut self, separator: &str, may_be_short: bool) -> Option<i8> {
        let digits = self.skip(separator).then(|| self.digits())?;
        digits.parse().ok().filter(|_| digits.len() == 2 || (digits.len() == 1 && may_be_short))
    }

    fn date(&mut self) -> Option<Date> {
        let short = self.syntax == Syntax::Yaml;
        let year = Some(self.digits()).filter(|digits| digits.len() == 4)?.parse().ok()?;
        Date::new(year, self.field("-", short)?, self.field("-", short)?).ok()
    }

    fn time(&mut self) -> Option<Time> {
        let (lax, short) = (self.syntax != Syntax::Strict, self.syntax == Syntax::Yaml);
        let (hour, minute, second) =
            (self.field("", lax)?, self.field(":", short)?, self.field(":", short)?);
        let mut nanoseconds = 0;
        if self.skip(".") || (lax && self.skip(",")) {
            let digits = Some(self.digits()).filter(|digits| !digits.is_empty())?;
            nanoseconds = format!("{digits:0<9.9}").parse().ok()?;
        }
        Time::new(hour, minute, second, nanoseconds).ok()
    }

    fn offset(&mut self) -> Option<i32> {
        if self.skip("Z") {
            return Some(0);
        }
        let (symbol, sign) = if self.rest.starts_with('-') { ("-", -1) } else { ("+", 1) };
        let (hours, minutes) = (self.field(symbol, false)?, self.field(":", false)?);
        let slack = i8::from(self.syntax != Syntax::Strict);
        (hours < 24 + slack && minutes < 60 + slack)
            .then(|| sign * (i32::from(hours) * 60 + i32::from(minutes)))
    }
}
