//! Checks on one attribute, for [`Attr::validator`](crate::Attr::validator).
//!
//! A check skips null, and waits while the value is unknown. Its error names the attribute's path,
//! and shows the value only if that is no secret.

use std::fmt::Display;
use std::ops::{Bound, RangeBounds, RangeInclusive};

use esker_value::schema::{Measure, Requirement, Rule, Wording};
use esker_value::{Number, Severity, Type, TypeKind, Value};
use regex::Regex;

/// A check on one attribute.
#[must_use]
pub struct Validator {
    /// Follows the attribute's name: "must be at least 1".
    pub(crate) requirement: Requirement,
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
    fn new(requirement: Requirement, check: Check) -> Self {
        Self { requirement, severity: Severity::Error, check }
    }

    fn on(
        ty: Type,
        requirement: Requirement,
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

    pub(crate) fn rule(&self) -> Rule {
        match self.severity {
            Severity::Error => Rule::Check(self.requirement.clone()),
            Severity::Warning => Rule::Warning(self.requirement.clone()),
        }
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
    in_range(Some(&least), Some(&most))
}

/// The number is `least` or more.
pub fn at_least(least: impl Display) -> Validator {
    in_range(Some(&least), None)
}

/// The number is `most` or less.
pub fn at_most(most: impl Display) -> Validator {
    in_range(None, Some(&most))
}

fn in_range(least: Option<&dyn Display>, most: Option<&dyn Display>) -> Validator {
    // Goes through the digits, so that `0.1` is the configuration's `0.1` and not the nearest `f64`.
    let limit =
        |it: Option<&dyn Display>| it.map(|it| it.to_string().parse::<Number>()).transpose();
    let (Ok(least), Ok(most)) = (limit(least), limit(most)) else {
        let broken = Check::Broken("a limit is not a number".into());
        return Validator::new(Requirement::within(Measure::Value, None, None), broken);
    };
    let value = |limit: &Option<Number>| limit.clone().map(Value::from);
    let requirement = Requirement::within(Measure::Value, value(&least), value(&most));
    let bound = |limit: Option<Number>| limit.map_or(Bound::Unbounded, Bound::Included);
    let range = (bound(least), bound(most));
    Validator::on(Type::NUMBER, requirement, move |value| {
        value.as_number().is_some_and(|number| range.contains(number))
    })
}

/// The number is whole and fits in an `i64`, as in an [`integer`](crate::integer). Use it with
/// [`each`].
pub fn whole_number() -> Validator {
    Validator::on(Type::NUMBER, Requirement::Whole, |value| value.as_i64().is_some())
}

/// The string has this many characters, such as `1..=63`.
pub fn length(range: impl RangeBounds<usize>) -> Validator {
    let (range, requirement) = counts(range, Measure::Length);
    Validator::on(Type::STRING, requirement, move |value| {
        value.as_str().is_some_and(|text| range.contains(&text.chars().count()))
    })
}

/// The list, set or map has this many elements, such as `1..`.
pub fn size(range: impl RangeBounds<usize>) -> Validator {
    let (range, requirement) = counts(range, Measure::Size);
    Validator::new(requirement, Check::Size(range))
}

fn counts(
    range: impl RangeBounds<usize>,
    measure: Measure,
) -> (RangeInclusive<usize>, Requirement) {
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
    let limit = (most < usize::MAX).then(|| most.into());
    (least..=most, Requirement::within(measure, Some(least.into()), limit))
}

/// The value is one of `choices`.
pub fn one_of(choices: impl IntoIterator<Item = impl Into<Value>>) -> Validator {
    let choices: Vec<Value> = choices.into_iter().map(Into::into).collect();
    let ty = choices.first().map_or(Type::DYNAMIC, Value::ty);
    let requirement = Requirement::one_of(choices.clone());
    Validator::on(ty, requirement, move |value| choices.contains(value))
}

/// The string holds a match of `pattern`, in the syntax of the `regex` crate. Anchor it with `^`
/// and `$` to match the whole string.
pub fn matches(pattern: &str) -> Validator {
    let requirement = Requirement::Matches(pattern.into());
    match Regex::new(pattern) {
        Ok(regex) => Validator::on(Type::STRING, requirement, move |value| {
            value.as_str().is_some_and(|text| regex.is_match(text))
        }),
        Err(error) => Validator::new(requirement, Check::Broken(error.to_string())),
    }
}

/// Every element of the list, set or map passes `validator`.
pub fn each(validator: Validator) -> Validator {
    let requirement = validator.requirement.clone().each();
    let severity = validator.severity;
    Validator { requirement, severity, check: Check::Each(Box::new(validator)) }
}

/// The value satisfies `holds`. `requirement` follows the attribute's name: "must be even".
pub fn predicate(
    requirement: impl Into<String>,
    holds: impl Fn(&Value) -> bool + Send + Sync + 'static,
) -> Validator {
    Validator::on(Type::DYNAMIC, described(requirement), holds)
}

/// Like [`predicate`], with a reason for each failure. The reason is left out for a secret.
pub fn custom(
    requirement: impl Into<String>,
    test: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static,
) -> Validator {
    Validator::new(described(requirement), Check::Value(Type::DYNAMIC, Box::new(test)))
}

fn described(requirement: impl Into<String>) -> Requirement {
    Requirement::Custom(Wording::Prose(requirement.into()))
}
