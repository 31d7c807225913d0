//! The `filters` of the two list data sources. Spot's API has none, so they run here.

use std::cmp::Ordering;

use esker_provider::validator::one_of;
use esker_provider::{
    Attr, Diagnostic, Result, SchemaBuilder, Type, Value, object_list, rule, set, string,
};
use serde_json::Value as Json;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Text,
    Number,
    /// A number, which may end in `GB`.
    Memory,
}

type Names = &'static [(&'static str, Comparison)];
type Operator = fn(Ordering) -> bool;

/// The longer ones come first, as each shorter one is the start of one.
const OPERATORS: [(&str, Operator); 7] = [
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
    ("", Ordering::is_eq),
];

pub(super) fn declare(names: Names) -> Attr {
    let name = string().required().validator(one_of(names.iter().map(|(name, _)| *name)));
    let mut filter = SchemaBuilder::new("Conditions that each result must meet.")
        .attr("name", name.description("The attribute to test."));
    let mut about = "The attribute must match one of these.".to_owned();
    if names.iter().any(|(_, comparison)| *comparison != Comparison::Text) {
        about += " A number may follow `==`, `!=`, `<`, `<=`, `>` or `>=`.";
        let parses = move |it: &[Value]| match comparison_of(names, &it[0]) {
            Some(comparison) => tests(comparison, &it[1]).map(drop),
            None => Ok(()),
        };
        filter = filter.rule(rule::custom(
            ["name", "values"],
            "must be compatible: each value must be valid for the named attribute",
            parses,
        ));
    }
    object_list(filter.attr("values", set(Type::STRING).required().description(about))).optional()
}

pub(super) struct Filter {
    /// Into the attributes.
    pointer: String,
    comparison: Comparison,
    tests: Vec<Test>,
}

enum Test {
    Is(String),
    Compares(Operator, f64),
}

impl Filter {
    pub fn of(names: Names, filter: &Value) -> Result<Self> {
        let invalid = |reason: String| Diagnostic::error(reason).on("filters");
        let parts = filter.get("name").zip(filter.get("values"));
        let parts =
            parts.and_then(|(name, values)| Some((name, comparison_of(names, name)?, values)));
        let (name, comparison, values) = parts.ok_or_else(|| invalid("A filter is null".into()))?;
        let pointer = format!("/{}", name.as_str().unwrap_or_default().replace('.', "/"));
        Ok(Self { pointer, comparison, tests: tests(comparison, values).map_err(invalid)? })
    }

    pub fn passes(&self, attributes: &Json) -> bool {
        let own = attributes.pointer(&self.pointer).unwrap_or(&Json::Null);
        let amount = own.as_f64().or_else(|| number(self.comparison, own.as_str()?));
        self.tests.iter().any(|test| match test {
            Test::Is(text) => own == text,
            Test::Compares(holds, to) => {
                amount.and_then(|it| it.partial_cmp(to)).is_some_and(holds)
            }
        })
    }
}

fn comparison_of(names: Names, name: &Value) -> Option<Comparison> {
    names.iter().find(|(other, _)| name.as_str() == Some(other)).map(|(_, comparison)| *comparison)
}

fn tests(comparison: Comparison, values: &Value) -> Result<Vec<Test>, String> {
    let parse = |value: &Value| {
        let text = value.as_str().ok_or("One of a filter's values is null")?;
        test(comparison, text).ok_or_else(|| {
            let example = if comparison == Comparison::Memory { ">=8GB" } else { ">=4" };
            format!("{value} is not a number or a comparison, such as \"{example}\"")
        })
    };
    values.items().iter().map(parse).collect()
}

fn test(comparison: Comparison, text: &str) -> Option<Test> {
    if comparison == Comparison::Text {
        return Some(Test::Is(text.into()));
    }
    let (operator, rest) =
        OPERATORS.iter().find_map(|(sign, it)| Some((*it, text.trim().strip_prefix(sign)?)))?;
    Some(Test::Compares(operator, number(comparison, rest)?))
}

fn number(comparison: Comparison, text: &str) -> Option<f64> {
    let text = text.trim();
    let digits = text.strip_suffix("GB").filter(|_| comparison == Comparison::Memory);
    digits.unwrap_or(text).trim().parse().ok().filter(|number: &f64| number.is_finite())
}
