//! Checks on one attribute, for [`Attr::validator`](crate::Attr::validator).
//!
//! A check skips null, and waits while the value is unknown. Its error names the attribute's path,
//! and shows the value only if that is no secret.

use std::fmt::Display;
use std::ops::{Bound, RangeBounds, RangeInclusive};

use esker_value::{Number, Severity, Type, TypeKind, Value};
use regex::Regex;

/// A check on one attribute.
#[must_use]
pub struct Validator {
    /// Follows the attribute's name: "must be at least 1".
    pub(crate) requirement: String,
    pub(crate) severity: Severity,
    pub(crate) check: Check,
}

type Test = dyn Fn(&Value) -> Result<(), String> + Send + Sync;

pub(crate) enum Check {
    /// A test of a known value, which must have the given type.
    Value(Type, Box<Test>),
    Size(RangeInclusive<usize>),
    Each(Box<Validator>),
    /// The author's arguments make no sense, for this reason.
    Broken(String),
}

impl Validator {
    fn new(requirement: impl Into<String>, check: Check) -> Self {
        Self { requirement: requirement.into(), severity: Severity::Error, check }
    }

    fn on(
        ty: Type,
        requirement: impl Into<String>,
        holds: impl Fn(&Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        let test = move |value: &Value| if holds(value) { Ok(()) } else { Err(String::new()) };
        Self::new(requirement, Check::Value(ty, Box::new(test)))
    }

    /// Makes a failure a warning, not an error.
    pub fn warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    /// Why it cannot check values of type `ty`, if it cannot.
    pub(crate) fn fault(&self, ty: Type) -> Option<String> {
        let misfit = || {
            format!("the check \"{}\" does not fit the type {}", self.requirement, ty.describe())
        };
        match (&self.check, ty.kind(), ty.element()) {
            (Check::Broken(reason), ..) => Some(reason.clone()),
            (Check::Each(inner), TypeKind::Dynamic, _) => inner.fault(ty),
            (Check::Each(inner), _, Some(element)) => inner.fault(element),
            (_, TypeKind::Dynamic, _) | (Check::Size(_), _, Some(_)) => None,
            (Check::Value(wanted, _), ..) if ty.conforms_to(*wanted) => None,
            _ => Some(misfit()),
        }
    }
}

/// The number lies between `least` and `most`, both included. Each is an integer or a float.
pub fn between(least: impl Display, most: impl Display) -> Validator {
    let range = limit(&least).zip(limit(&most)).map(|(least, most)| least..=most);
    in_range(format!("must be between {least} and {most}"), range)
}

/// The number is `least` or more.
pub fn at_least(least: impl Display) -> Validator {
    in_range(format!("must be at least {least}"), limit(&least).map(|least| least..))
}

/// The number is `most` or less.
pub fn at_most(most: impl Display) -> Validator {
    in_range(format!("must be at most {most}"), limit(&most).map(|most| ..=most))
}

/// Goes through the digits, so that `0.1` is the configuration's `0.1` and not the nearest `f64`.
fn limit(number: &impl Display) -> Option<Number> {
    number.to_string().parse().ok()
}

fn in_range(
    requirement: String,
    range: Option<impl RangeBounds<Number> + Send + Sync + 'static>,
) -> Validator {
    let Some(range) = range else {
        return Validator::new(requirement, Check::Broken("a limit is not a number".into()));
    };
    Validator::on(Type::NUMBER, requirement, move |value| {
        value.as_number().is_some_and(|number| range.contains(number))
    })
}

pub(super) fn whole_number() -> Validator {
    let requirement = "must be a whole number that fits in 64 bits";
    Validator::on(Type::NUMBER, requirement, |value| value.as_i64().is_some())
}

/// The string has this many characters, such as `1..=63`.
pub fn length(range: impl RangeBounds<usize>) -> Validator {
    let (range, words) = counts(range, "character");
    Validator::on(Type::STRING, format!("must have {words}"), move |value| {
        value.as_str().is_some_and(|text| range.contains(&text.chars().count()))
    })
}

/// The list, set or map has this many elements, such as `1..`.
pub fn size(range: impl RangeBounds<usize>) -> Validator {
    let (range, words) = counts(range, "element");
    Validator::new(format!("must have {words}"), Check::Size(range))
}

fn counts(range: impl RangeBounds<usize>, noun: &str) -> (RangeInclusive<usize>, String) {
    let least = match range.start_bound() {
        Bound::Included(least) => *least,
        Bound::Excluded(below) => below.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let most = match range.end_bound() {
        Bound::Included(most) => *most,
        Bound::Excluded(above) => above.saturating_sub(1),
        Bound::Unbounded => usize::MAX,
    };
    let counted = |count: usize| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let words = match (least, most) {
        _ if least == most => format!("exactly {}", counted(most)),
        (_, usize::MAX) => format!("at least {}", counted(least)),
        (0, _) => format!("at most {}", counted(most)),
        _ => format!("between {least} and {}", counted(most)),
    };
    (least..=most, words)
}

/// The value is one of `choices`.
pub fn one_of(choices: impl IntoIterator<Item = impl Into<Value>>) -> Validator {
    let choices: Vec<Value> = choices.into_iter().map(Into::into).collect();
    let listed: Vec<String> = choices.iter().map(Value::to_string).collect();
    let ty = choices.first().map_or(Type::DYNAMIC, Value::ty);
    let requirement = format!("must be one of {}", listed.join(", "));
    Validator::on(ty, requirement, move |value| choices.contains(value))
}

/// The string holds a match of `pattern`, in the syntax of the `regex` crate. Anchor it with `^`
/// and `$` to match the whole string.
pub fn matches(pattern: &str) -> Validator {
    let requirement = format!("must match `{pattern}`");
    match Regex::new(pattern) {
        Ok(regex) => Validator::on(Type::STRING, requirement, move |value| {
            value.as_str().is_some_and(|text| regex.is_match(text))
        }),
        Err(error) => Validator::new(requirement, Check::Broken(error.to_string())),
    }
}

/// Every element of the list, set or map passes `validator`.
pub fn each(validator: Validator) -> Validator {
    let requirement = format!("has elements of which each {}", validator.requirement);
    let severity = validator.severity;
    Validator { requirement, severity, check: Check::Each(Box::new(validator)) }
}

/// The value satisfies `holds`. `requirement` follows the attribute's name: "must be even".
pub fn predicate(
    requirement: impl Into<String>,
    holds: impl Fn(&Value) -> bool + Send + Sync + 'static,
) -> Validator {
    Validator::on(Type::DYNAMIC, requirement, holds)
}

/// Like [`predicate`], with a reason for each failure. The reason is left out for a secret.
pub fn custom(
    requirement: impl Into<String>,
    test: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static,
) -> Validator {
    Validator::new(requirement, Check::Value(Type::DYNAMIC, Box::new(test)))
}
