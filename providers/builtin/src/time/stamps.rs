//! `time_static`, `time_offset` and `time_rotating`: a base time, and what follows from it.

use esker_provider::rule::at_least_one_of;
use esker_provider::validator::{at_least, predicate};
use esker_provider::{
    Attr, Diagnostic, Object, Plan, RequiresReplace, Result, SchemaBuilder, Value, integer, string,
};

use super::moment::{Moment, Unit};
use crate::logical::{Logical, bad_id, generated};

type Derived = Vec<(&'static str, Value)>;

const MINUTE: Unit = Unit::Seconds(60);
const HOUR: Unit = Unit::Seconds(3_600);
const DAY: Unit = Unit::Seconds(86_400);

fn schema(description: &str, subject: &str) -> SchemaBuilder {
    let schema = SchemaBuilder::new(description).attr("triggers", super::triggers());
    Moment::PART_NAMES.into_iter().fold(schema, |schema, name| {
        let part = if name == "unix" { "Unix time, in seconds," } else { name };
        schema.attr(name, integer().computed().description(format!("The {part} of {subject}.")))
    })
}

fn timestamp(description: &str) -> Attr {
    let requirement = "must be an RFC 3339 timestamp, such as 2030-01-31T12:00:00Z";
    let is_valid = |value: &Value| Moment::of(value).is_ok();
    string()
        .optional()
        .computed()
        .description(description)
        .validator(predicate(requirement, is_valid))
}

const BASE: &str = "The base time. Defaults to the time at which the resource is created.";

/// Fills in what is unknown, counting from the planned base time or else from now.
fn applied(
    planned: Object,
    base: &'static str,
    derive: fn(&Object, Moment) -> Result<Derived>,
) -> Result<Object> {
    let moment = Moment::of(&planned[base])?.unwrap_or_else(Moment::now);
    counted_from(planned, (base, moment), derive)
}

/// Fills in what is unknown or, in an imported object, null.
fn counted_from(
    planned: Object,
    (base, moment): (&'static str, Moment),
    derive: fn(&Object, Moment) -> Result<Derived>,
) -> Result<Object> {
    let mut derived = derive(&planned, moment)?;
    derived.extend([(base, moment.into()), ("id", moment.into())]);
    derived.retain(|(name, _)| planned[*name].is_unknown() || planned[*name].is_null());
    derived.into_iter().try_fold(planned, |object, (name, value)| object.with(name, value))
}

/// Splits an imported id into its base time and the parts after it.
fn split_id(id: &str) -> Option<(Moment, Vec<&str>)> {
    let mut parts = id.split(',');
    Some((Moment::parse(parts.next()?)?, parts.collect()))
}

fn whole_number(text: &str) -> Option<Value> {
    text.parse::<i64>().ok().map(Value::from)
}

/// Plans what the configuration leaves open.
fn promise<'a>(
    plan: &mut Plan<'_>,
    derived: impl IntoIterator<Item = (&'a str, Value)>,
) -> Result<()> {
    for (name, value) in derived {
        if plan.config()[name].is_null() {
            plan.set(name, value)?;
        }
    }
    Ok(())
}

/// When one of `arguments` changes, the base time stays, and the plan shows what follows from it.
fn plan_shift(
    plan: &mut Plan<'_>,
    base: &str,
    arguments: &[&str],
    derive: fn(&Object, Moment) -> Result<Derived>,
) -> Result<()> {
    let differs =
        |prior: &&Object| arguments.iter().any(|name| prior[name] != plan.planned()[name]);
    let Some(kept) = plan.prior().filter(differs).map(|prior| prior[base].clone()) else {
        return Ok(());
    };
    promise(plan, [(base, kept)])?;
    let is_known = arguments.iter().all(|name| !plan.config()[name].is_unknown());
    let Some(moment) = Moment::of(&plan.planned()[base])?.filter(|_| is_known) else {
        return Ok(());
    };
    let derived = derive(plan.planned(), moment)?;
    promise(plan, derived.into_iter().chain([("id", moment.into())]))
}

/// Reports, as the original does, that new `triggers` also renew a base time that is not set.
fn plan_renewal(plan: &mut Plan<'_>) -> Result<()> {
    let renews = plan.prior().is_some_and(|prior| prior["triggers"] != plan.planned()["triggers"]);
    if renews && plan.config()["rfc3339"].is_null() && plan.planned()["rfc3339"].is_unknown() {
        plan.require_replace("rfc3339", "The timestamp is reset when `triggers` changes.")?;
    }
    Ok(())
}

pub(super) struct Static;

impl Logical for Static {
    fn schema() -> SchemaBuilder {
        schema("Stores a fixed timestamp in the state.", "the time")
            .attr("rfc3339", timestamp(BASE).modifier(RequiresReplace))
            .attr("id", generated(string(), "The same as `rfc3339`."))
    }

    fn plan(plan: &mut Plan<'_>) -> Result<()> {
        let given = plan.config()["rfc3339"].clone();
        match Moment::of(&given)? {
            Some(moment) if plan.prior().is_none() => {
                promise(plan, moment.parts().into_iter().chain([("id", given)]))
            }
            _ => plan_renewal(plan),
        }
    }

    fn create(planned: Object) -> Result<Object> {
        applied(planned, "rfc3339", |_, moment| Ok(moment.parts()))
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        let moment = Moment::parse(id).ok_or_else(|| bad_id("an RFC 3339 timestamp"))?;
        counted_from(super::with_imported_triggers(blank)?, ("rfc3339", moment), |_, moment| {
            Ok(moment.parts())
        })
    }
}

pub(super) struct Offset;

/// In the order in which they are added, which matters near the end of a month.
const OFFSETS: [(&str, Unit); 6] = [
    ("offset_days", DAY),
    ("offset_hours", HOUR),
    ("offset_minutes", MINUTE),
    ("offset_months", Unit::Months(1)),
    ("offset_seconds", Unit::Seconds(1)),
    ("offset_years", Unit::Months(12)),
];

fn offset(planned: &Object, base: Moment) -> Result<Derived> {
    let moment = OFFSETS.into_iter().try_fold(base, |moment, (name, unit)| {
        moment.plus(planned[name].as_i64().unwrap_or(0), unit).map_err(|error| error.on(name))
    })?;
    Ok([moment.parts(), vec![("rfc3339", moment.into())]].concat())
}

impl Logical for Offset {
    fn schema() -> SchemaBuilder {
        let names = OFFSETS.map(|(name, _)| name);
        let step = || integer().optional().description("An offset to add to the base time.");
        let schema = schema("Stores a timestamp at an offset from a base time.", "the offset time");
        (names.into_iter().fold(schema, |schema, name| schema.attr(name, step())))
            .attr("base_rfc3339", timestamp(BASE))
            .attr("rfc3339", string().computed().description("The offset time."))
            .attr("id", string().computed().description("The base time."))
            .rule(at_least_one_of(names))
    }

    fn plan(plan: &mut Plan<'_>) -> Result<()> {
        plan_shift(plan, "base_rfc3339", &OFFSETS.map(|(name, _)| name), offset)
    }

    fn create(planned: Object) -> Result<Object> {
        applied(planned, "base_rfc3339", offset)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        let invalid =
            || bad_id("BASE,YEARS,MONTHS,DAYS,HOURS,MINUTES,SECONDS, with at least one number");
        let names = [
            "offset_years",
            "offset_months",
            "offset_days",
            "offset_hours",
            "offset_minutes",
            "offset_seconds",
        ];
        let (base, parts) = split_id(id).ok_or_else(invalid)?;
        let object = super::imported(blank, &names, &parts, whole_number)?.ok_or_else(invalid)?;
        counted_from(object, ("base_rfc3339", base), offset)
    }

    fn update(planned: Object) -> Result<Object> {
        Self::create(planned)
    }
}

pub(super) struct Rotating;

const EXPIRY: &str = "rotation_rfc3339";

/// Only the first that is set counts, and `EXPIRY` comes before all.
const PERIODS: [(&str, Unit); 5] = [
    ("rotation_years", Unit::Months(12)),
    ("rotation_months", Unit::Months(1)),
    ("rotation_minutes", MINUTE),
    ("rotation_hours", HOUR),
    ("rotation_days", DAY),
];

fn rotation_arguments() -> Vec<&'static str> {
    [EXPIRY].into_iter().chain(PERIODS.map(|(name, _)| name)).collect()
}

fn rotation(planned: &Object, base: Moment) -> Result<Derived> {
    // An imported id gives 0 for the periods that it does not use.
    let count = |name: &str| planned[name].as_i64().filter(|count| *count > 0);
    let period = PERIODS.into_iter().find_map(|(name, unit)| Some((name, count(name)?, unit)));
    let moment = match (Moment::of(&planned[EXPIRY])?, period) {
        (Some(expiry), _) => expiry,
        (None, Some((name, count, unit))) => base.plus(count, unit).map_err(|it| it.on(name))?,
        (None, None) => return Err(Diagnostic::error("No rotation period is set")),
    };
    Ok([moment.parts(), vec![(EXPIRY, moment.into())]].concat())
}

impl Logical for Rotating {
    fn schema() -> SchemaBuilder {
        let period = || {
            integer()
                .optional()
                .validator(at_least(1))
                .description("The rotation period, counted from the base time.")
        };
        let schema = schema("Stores a timestamp in the state until it expires.", "the expiry time");
        (PERIODS.into_iter().fold(schema, |schema, (name, _)| schema.attr(name, period())))
            .attr("rfc3339", timestamp(BASE).modifier(RequiresReplace))
            .attr(
                EXPIRY,
                timestamp(
                    "The expiry time. After this time, the next plan creates the resource again.",
                ),
            )
            .attr("id", string().computed().description("The base time."))
            .rule(at_least_one_of(rotation_arguments()))
    }

    fn plan(plan: &mut Plan<'_>) -> Result<()> {
        let arguments = rotation_arguments();
        let mut set = arguments.iter().filter(|name| !plan.config()[name].is_null());
        if let (Some(first), Some(other)) = (set.next(), set.next()) {
            let summary = format!("`{other}` has no effect while `{first}` is set");
            plan.warn(
                Diagnostic::warning(summary)
                    .help("rotation periods are not added together, so set only one")
                    .on(*other),
            );
        }
        plan_shift(plan, "rfc3339", &arguments, rotation)?;
        // Only a plan that skips the refresh still sees an expired object.
        if let Some(prior) = plan.prior()
            && prior[EXPIRY] != plan.planned()[EXPIRY]
            && Self::is_gone(prior)?
        {
            plan.require_replace(EXPIRY, "The expiry time has passed.")?;
        }
        plan_renewal(plan)
    }

    fn create(planned: Object) -> Result<Object> {
        applied(planned, "rfc3339", rotation)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        let invalid = || {
            bad_id("BASE,EXPIRY or BASE,YEARS,MONTHS,DAYS,HOURS,MINUTES, with at least one number")
        };
        let names = [
            "rotation_years",
            "rotation_months",
            "rotation_days",
            "rotation_hours",
            "rotation_minutes",
        ];
        let (base, parts) = split_id(id).ok_or_else(invalid)?;
        let object = match parts.len() {
            1 => {
                super::imported(blank, &[EXPIRY], &parts, |text| Some(Moment::parse(text)?.into()))
            }
            _ => super::imported(blank, &names, &parts, whole_number),
        };
        counted_from(object?.ok_or_else(invalid)?, ("rfc3339", base), rotation)
    }

    fn update(planned: Object) -> Result<Object> {
        Self::create(planned)
    }

    fn is_gone(prior: &Object) -> Result<bool> {
        Ok(Moment::of(&prior[EXPIRY])?.is_some_and(Moment::has_passed))
    }
}
