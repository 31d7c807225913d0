//! Attributes and validators that several types share.

use std::collections::BTreeSet;

use esker_provider::validator::{Validator, between, matches, predicate};
use esker_provider::{
    Attr, Path, RequiresReplaceIf, Type, UseStateForUnknown, Value, boolean, integer, map, string,
};

use crate::values::differs;

pub(crate) const LONGEST_NAME: usize = 36;
/// The chain keeps 512 bytes of a deployment's metadata, of which the rest takes under 112.
const LONGEST_PROJECT: usize = 400;

/// The places that break a rule, each with the words that follow its path.
pub(crate) type Findings = Vec<(Path, String)>;

pub(crate) fn text(
    requirement: impl Into<String>,
    holds: impl Fn(&str) -> bool + Send + Sync + 'static,
) -> Validator {
    predicate(requirement, move |value| value.as_str().is_some_and(&holds))
}

pub(crate) fn no_nulls() -> Validator {
    predicate("must not contain null", |value| !value.items().iter().any(Value::is_null))
}

pub(crate) fn no_effect(reason: &str) -> Validator {
    predicate(format!("should not be set, because {reason}"), |_| false).warning()
}

pub(crate) fn hex_digits(count: usize) -> Validator {
    matches(&format!("^[0-9A-Fa-f]{{{count}}}$"))
}

/// Whole, and as large as a node's fields allow.
pub(crate) fn count_from(least: u32) -> Attr {
    integer().validator(between(least, u32::MAX))
}

pub(crate) fn flag(description: &str) -> Attr {
    boolean().optional().description(description)
}

pub(crate) fn note(description: &str) -> Attr {
    string().optional().description(description)
}

fn name_within(longest: usize, reserved: &'static [&str]) -> Attr {
    let requirement = format!("must not be `{}`", reserved.join("` or `"));
    string()
        .validator(matches(&format!("^[A-Za-z0-9_]{{1,{longest}}}$")))
        .validator(text(requirement, |name| !reserved.contains(&name)))
}

pub(crate) fn name(longest: usize) -> Attr {
    name_within(longest, &["ygg"]).required()
}

pub(crate) fn network_name() -> Attr {
    name_within(LONGEST_NAME, &["ygg", "pub", "mycelium"])
}

pub(crate) fn node_id() -> Attr {
    count_from(1).required()
}

pub(crate) fn replaces_if_sent() -> RequiresReplaceIf {
    RequiresReplaceIf::new(
        "Changing it replaces the object, but null is the same as empty or false.",
        differs,
    )
}

pub(crate) fn solution_type(default: &str, meaning: &str) -> Attr {
    let fits = |text: &str| serde_json::Value::from(text).to_string().len() <= LONGEST_PROJECT + 2;
    string()
        .default(default)
        .validator(text(
            format!("must have at most {LONGEST_PROJECT} bytes when encoded as JSON"),
            fits,
        ))
        .description(format!(
            "The project name in ThreeFold's dashboard. The default value stands for {meaning}."
        ))
}

/// `solution_type`, or `prefix` and the name if it was left at its default, which is `prefix`.
pub(crate) fn project(solution_type: &str, prefix: &str, name: &str) -> String {
    let is_default = solution_type.is_empty() || solution_type == prefix;
    if is_default { format!("{prefix}{name}") } else { solution_type.into() }
}

/// The `solution_type` for which [`project`] gives this project.
pub(crate) fn solution_type_of<'a>(project: &'a str, prefix: &'a str, name: &str) -> &'a str {
    if project.is_empty() || project.strip_prefix(prefix) == Some(name) { prefix } else { project }
}

pub(crate) fn output(attr: Attr, description: &str) -> Attr {
    attr.computed().modifier(UseStateForUnknown).description(description)
}

pub(crate) fn node_contracts() -> Attr {
    output(map(Type::NUMBER), "The contract id on each node, keyed by node id.")
}

/// Finds workloads that would share a name in a deployment, or have too long a one.
#[derive(Default)]
pub(crate) struct Names {
    seen: BTreeSet<String>,
    pub findings: Findings,
}

impl Names {
    /// `suffix` makes the name of a workload that belongs to the element at `place`.
    pub fn add(&mut self, place: &Path, element: &Value, suffix: &str) {
        let Some(name) = crate::values::attr(element, "name").as_str() else { return };
        let problem = match suffix {
            _ if self.seen.insert(format!("{name}{suffix}")) => {
                let longest = LONGEST_NAME - suffix.len();
                (!suffix.is_empty() && name.len() > longest).then(|| {
                    format!("must have at most {longest} characters, to leave room for `{suffix}`")
                })
            }
            "" => Some("must differ from the name of every other workload".into()),
            _ => Some(format!(
                "must not equal the name of another workload once `{suffix}` is appended"
            )),
        };
        self.findings.extend(problem.map(|words| (place.attr("name"), words)));
    }
}

/// A finding if both values are known, and an element's is not its resource's.
pub(crate) fn mismatch(own: &Value, place: &Path, element: &Value, name: &str) -> Findings {
    let [outer, inner] = [own, element].map(|it| crate::values::attr(it, name));
    let is_wrong =
        [outer, inner].iter().all(|it| !it.is_null() && !it.is_unknown()) && outer != inner;
    Vec::from_iter(
        is_wrong.then(|| (place.attr(name), format!("must equal the resource's `{name}`"))),
    )
}
