//! What the stock validators, plan modifiers and defaults of Terraform's plugin framework mean.

use esker_value::Value;
use esker_value::schema::{Measure, Relation, Requirement, Rule, Wording};

use super::build::coded_check;
use super::go::Go;

/// The step from a collection into one of its objects. No name is empty.
pub(super) const ELEMENT: &str = "";

const KINDS: [&str; 12] = [
    "bool", "dynamic", "float32", "float64", "int32", "int64", "list", "map", "number", "object",
    "set", "string",
];

pub(super) enum Validator {
    Own(Vec<Rule>),
    /// A rule across attributes, and the path of the object that holds them all.
    Across(Vec<String>, Rule),
}

/// The function and the arguments of a call into a package such as `stringvalidator`.
fn stock<'a, 'b>(go: &'b Go<'a>, family: &str) -> Option<(&'a str, &'b [Go<'a>])> {
    let (package, function, arguments) = go.as_call()?;
    KINDS.contains(&package.strip_suffix(family)?).then_some((function, arguments))
}

pub(super) fn modifier(code: &str) -> Rule {
    match Go::parse(code).as_ref().and_then(|go| stock(go, "planmodifier")) {
        Some(("RequiresReplace", [])) => Rule::Replace,
        Some(("UseStateForUnknown", [])) => Rule::KeepState,
        // By its text, as the condition is often a function literal, which is not parsed.
        _ if code.contains("planmodifier.RequiresReplaceIf") => {
            Rule::ReplaceIf(Wording::Code(code.into()))
        }
        _ => Rule::Opaque(code.into()),
    }
}

pub(super) fn default(code: &str) -> Option<Value> {
    match stock(&Go::parse(code)?, "default")? {
        (function, [argument]) if function.starts_with("Static") => constant(argument),
        _ => None,
    }
}

fn constant(go: &Go<'_>) -> Option<Value> {
    match go.as_call() {
        Some(("types", "ListValueMust" | "SetValueMust", [_, Go::List(items)])) => {
            items.iter().map(constant).collect::<Option<Vec<_>>>().map(Value::tuple)
        }
        Some(("types", name, [inner])) if name.ends_with("Value") => constant(inner),
        Some(("big", "NewFloat", [inner])) => constant(inner),
        _ => go.as_literal().cloned(),
    }
}

/// `here` is the path of the attribute that has the validator.
pub(super) fn validator(code: &str, here: &[String]) -> Validator {
    let known = Go::parse(code).and_then(|go| match requirements(&go) {
        Some(all) => Some(Validator::Own(all.into_iter().map(Rule::Check).collect())),
        None => across(&go, code, here),
    });
    known.unwrap_or_else(|| Validator::Own(vec![coded_check(code)]))
}

fn requirements(go: &Go<'_>) -> Option<Vec<Requirement>> {
    let (function, arguments) = stock(go, "validator")?;
    let inner = || Some(arguments.iter().map(requirements).collect::<Option<Vec<_>>>()?.concat());
    let literals =
        || arguments.iter().map(|it| it.as_literal().cloned()).collect::<Option<Vec<_>>>();
    let requirement = match (function, arguments) {
        ("All", _) => return inner(),
        _ if function.starts_with("Value") && function.ends_with("sAre") => {
            return Some(inner()?.into_iter().map(Requirement::each).collect());
        }
        ("OneOf", _) => Requirement::one_of(literals()?),
        ("RegexMatches", [regex, _]) => {
            let ("regexp", "MustCompile", [pattern]) = regex.as_call()? else { return None };
            Requirement::Matches(pattern.as_literal()?.as_str()?.into())
        }
        _ => bounds(function, &literals()?)?,
    };
    Some(vec![requirement])
}

fn bounds(function: &str, limits: &[Value]) -> Option<Requirement> {
    let prefixes = [
        ("UTF8Length", Measure::Length),
        ("Length", Measure::Length),
        ("Size", Measure::Size),
        ("", Measure::Value),
    ];
    let split = |(prefix, measure)| Some((function.strip_prefix(prefix)?, measure));
    let (comparison, measure) = prefixes.into_iter().find_map(split)?;
    let (least, most) = match (comparison, limits) {
        _ if limits.iter().any(|limit| limit.as_number().is_none()) => return None,
        ("Between", [least, most]) => (Some(least), Some(most)),
        ("AtLeast", [least]) => (Some(least), None),
        ("AtMost", [most]) => (None, Some(most)),
        _ => return None,
    };
    Some(Requirement::within(measure, least.cloned(), most.cloned()))
}

fn across(go: &Go<'_>, code: &str, here: &[String]) -> Option<Validator> {
    let (function, arguments) = stock(go, "validator")?;
    let relation = match function {
        "ConflictsWith" => Relation::ConflictsWith,
        "AlsoRequires" => Relation::AlsoRequires,
        "ExactlyOneOf" => Relation::ExactlyOne,
        "AtLeastOneOf" => Relation::AtLeastOne,
        _ if !arguments.is_empty() => Relation::Custom(Wording::Code(code.into())),
        _ => return None,
    };
    let mut paths = vec![here.to_vec()];
    let mut seen = std::collections::BTreeSet::from([here.to_vec()]);
    for argument in arguments {
        paths.extend(Some(path(argument, here)?).filter(|path| seen.insert(path.clone())));
    }
    let is_inside = |depth: &usize| {
        paths.iter().all(|path| path.len() > *depth && path[..*depth] == here[..*depth])
    };
    let depth = (0..here.len()).rev().find(is_inside)?;
    let name = |path: &Vec<String>| {
        let steps = &path[depth..];
        steps.iter().all(|step| step != ELEMENT).then(|| steps.join("."))
    };
    let names = paths.iter().map(name).collect::<Option<_>>()?;
    Some(Validator::Across(here[..depth].to_vec(), Rule::Across(relation, names)))
}

fn path(go: &Go<'_>, here: &[String]) -> Option<Vec<String>> {
    let Go::Chain(links) = go else { return None };
    let mut steps = Vec::new();
    for (function, arguments) in links {
        match (*function, &arguments[..]) {
            ("path", []) => {}
            ("MatchRelative", []) => steps = here.to_vec(),
            ("AtParent", []) => drop(steps.pop()?),
            ("MatchRoot" | "AtName", [name]) => steps.push(name.as_literal()?.as_str()?.into()),
            _ => return None,
        }
    }
    Some(steps)
}
