//! Checks across several attributes of one object, for
//! [`SchemaBuilder::rule`](crate::SchemaBuilder::rule).
//!
//! A name may lead into single objects: `"network.cidr"`. An attribute is set if the configuration
//! gives it a value other than null. A rule waits while its outcome depends on an unknown value.
//! Its error names the full path of each of its attributes.

use esker_value::schema::{Relation, Wording};
use esker_value::{Path, Value};

/// A check across several attributes.
#[must_use]
pub struct Rule {
    pub(crate) names: Vec<String>,
    pub(crate) kind: Kind,
}

type Test = dyn Fn(&[Value]) -> Result<(), String> + Send + Sync;
type Search = dyn Fn(&Value) -> Vec<(Path, String)> + Send + Sync;

pub(crate) enum Kind {
    ConflictsWith,
    AlsoRequires,
    ExactlyOne,
    AtLeastOne,
    Custom { requirement: String, test: Box<Test> },
    Located { requirement: String, search: Box<Search> },
}

fn rule<'a>(kind: Kind, names: impl IntoIterator<Item = &'a str>) -> Rule {
    Rule { names: names.into_iter().map(String::from).collect(), kind }
}

/// If `name` is set, none of `others` is.
pub fn conflicts_with<'a>(name: &'a str, others: impl IntoIterator<Item = &'a str>) -> Rule {
    rule(Kind::ConflictsWith, [name].into_iter().chain(others))
}

/// If `name` is set, all of `others` are.
pub fn also_requires<'a>(name: &'a str, others: impl IntoIterator<Item = &'a str>) -> Rule {
    rule(Kind::AlsoRequires, [name].into_iter().chain(others))
}

/// One of `names` is set, and no more.
pub fn exactly_one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Rule {
    rule(Kind::ExactlyOne, names)
}

/// One or more of `names` are set.
pub fn at_least_one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Rule {
    rule(Kind::AtLeastOne, names)
}

/// The values of `names`, in that order and with their defaults, pass `test`. They are known, and
/// may be null. `requirement` follows their names: "must be in rising order". The reason for a
/// failure is left out if any of them is a secret.
pub fn custom<'a>(
    names: impl IntoIterator<Item = &'a str>,
    requirement: impl Into<String>,
    test: impl Fn(&[Value]) -> Result<(), String> + Send + Sync + 'static,
) -> Rule {
    rule(Kind::Custom { requirement: requirement.into(), test: Box::new(test) }, names)
}

/// Like [`custom`], with an error at each place that breaks it, however deep. `search` gets an
/// object of `names`, in which any part may be unknown. It gives each place with the words that
/// follow its path, such as "must name a disk". They are always shown, so they must hold no value.
pub fn located<'a>(
    names: impl IntoIterator<Item = &'a str>,
    requirement: impl Into<String>,
    search: impl Fn(&Value) -> Vec<(Path, String)> + Send + Sync + 'static,
) -> Rule {
    rule(Kind::Located { requirement: requirement.into(), search: Box::new(search) }, names)
}

impl Rule {
    pub(crate) fn relation(&self) -> Relation {
        match &self.kind {
            Kind::ConflictsWith => Relation::ConflictsWith,
            Kind::AlsoRequires => Relation::AlsoRequires,
            Kind::ExactlyOne => Relation::ExactlyOne,
            Kind::AtLeastOne => Relation::AtLeastOne,
            Kind::Custom { requirement, .. } | Kind::Located { requirement, .. } => {
                Relation::Custom(Wording::Prose(requirement.clone()))
            }
        }
    }
}
