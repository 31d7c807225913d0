//! `provider::time::…`.

use esker_provider::{Diagnostic, Environment, Result, Value};
use esker_value::{Number, parse_go_duration};

use super::moment::Moment;

fn calendar(moment: Moment) -> impl Iterator<Item = (&'static str, Value)> {
    let (date, week) = (moment.date(), moment.date().iso_week_date());
    let numbers = [
        ("iso_week", week.week().into()),
        ("iso_year", week.year()),
        ("weekday", date.weekday().to_sunday_zero_offset().into()),
        ("year_day", date.day_of_year()),
    ];
    let names = [("month_name", "%B"), ("weekday_name", "%A")];
    let parts = moment.parts().into_iter().filter_map(|(name, part)| Some((name, part.as_i64()?)));
    // An integer from a provider's function has the precision of a count.
    (parts.chain(numbers.map(|(name, number)| (name, number.into()))))
        .map(|(name, number)| (name, Number::count(number).into()))
        .chain(names.map(|(name, format)| (name, date.strftime(format).to_string().into())))
}

pub(super) fn rfc3339_parse(timestamp: &Value, _: &Environment) -> Result<Value> {
    Ok(Value::object(Moment::of(timestamp)?.into_iter().flat_map(calendar)))
}

pub(super) fn unix_timestamp_parse(seconds: &Value, _: &Environment) -> Result<Value> {
    let seconds =
        seconds.as_i64().ok_or_else(|| Diagnostic::error("a whole number is required"))?;
    let moment = Moment::from_unix(seconds)?;
    let parts = calendar(moment).filter(|(name, _)| *name != "unix");
    Ok(Value::object(parts.chain([("rfc3339", moment.into())])))
}

pub(super) fn duration_parse(duration: &Value, _: &Environment) -> Result<Value> {
    const SECOND: i64 = 1_000_000_000;
    let invalid = || Diagnostic::error("a duration such as `1h30m` is required");
    let total = duration.as_str().and_then(parse_go_duration).ok_or_else(invalid)?;
    // The whole part and the rest are rounded apart, as in Go.
    let fraction = |unit: i64| {
        Number::from_f64_exactly((total / unit) as f64 + (total % unit) as f64 / unit as f64)
    };
    Ok(Value::object([
        ("hours", fraction(3600 * SECOND)?.into()),
        ("minutes", fraction(60 * SECOND)?.into()),
        ("seconds", fraction(SECOND)?.into()),
        ("milliseconds", Number::count(total / 1_000_000).into()),
        ("microseconds", Number::count(total / 1_000).into()),
        ("nanoseconds", Number::count(total).into()),
    ]))
}
