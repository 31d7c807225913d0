//! `required_version`. Esker stands in for any release of Terraform from 0.13 to 1.15, and of
//! OpenTofu up to 1.11, so it is enough that one of them meets the constraints of all modules.

use esker_value::{Diagnostic, LANGUAGE_VERSION, OPENTOFU_VERSION, Span};

use super::version::Constraint;
use super::{Config, ModuleNode};

/// Each series with its last patch in either program, the newest first.
const SERIES: [(&str, u64); 19] = [
    ("1.15", 9),
    ("1.14", 9),
    ("1.13", 5),
    ("1.12", 2),
    ("1.11", 14),
    ("1.10", 10),
    ("1.9", 8),
    ("1.8", 11),
    ("1.7", 10),
    ("1.6", 6),
    ("1.5", 7),
    ("1.4", 7),
    ("1.3", 10),
    ("1.2", 9),
    ("1.1", 9),
    ("1.0", 11),
    ("0.15", 5),
    ("0.14", 11),
    ("0.13", 7),
];
/// These still get patches, which add nothing to the language.
const MAINTAINED: [&str; 2] = ["1.15", "1.11"];
const LAST_FUTURE_PATCH: u64 = 99;

/// One `required_version` argument.
#[derive(Clone)]
pub struct RequiredVersion {
    pub(super) constraints: Vec<Constraint>,
    pub span: Span,
}

/// In the order of preference.
fn releases() -> impl Iterator<Item = String> {
    let past = SERIES
        .iter()
        .flat_map(|(series, last)| (0..=*last).rev().map(move |it| format!("{series}.{it}")));
    let future = MAINTAINED
        .iter()
        .flat_map(|series| (0..=LAST_FUTURE_PATCH).map(move |it| format!("{series}.{it}")));
    std::iter::once(LANGUAGE_VERSION.to_owned()).chain(past).chain(future)
}

impl RequiredVersion {
    fn allows(&self, release: &str) -> bool {
        self.constraints.iter().all(|constraint| constraint.allows(release))
    }
}

/// The preferred release that all modules allow.
pub(super) fn choose(modules: &[ModuleNode]) -> Result<String, Diagnostic> {
    let mut all = Vec::from_iter(modules.iter().flat_map(|node| &node.module.required_versions));
    let mut texts = foldhash::HashSet::default();
    all.retain(|it| texts.insert(it.span.text()));
    let first_for = |all: &[&RequiredVersion]| {
        releases().find(|release| all.iter().all(|it| it.allows(release)))
    };
    first_for(&all).ok_or_else(|| {
        let at = (0..all.len()).find(|at| first_for(&all[..=*at]).is_none()).unwrap_or_default();
        if first_for(&all[at..=at]).is_none() {
            return Diagnostic::error(
                "`required_version` excludes every language version that Esker supports",
            )
            .detail(format!(
                "Esker supports the language of Terraform 0.13 to {LANGUAGE_VERSION}, and of \
                     OpenTofu up to {OPENTOFU_VERSION}."
            ))
            .help("widen the constraint, if the module needs nothing from another version")
            .at(all[at].span);
        }
        let error =
            Diagnostic::error("No version satisfies the `required_version` of every module");
        let error = error.help("widen one of the constraints").at(all[at].span);
        let other = all[..at].iter().find(|other| first_for(&[other, all[at]]).is_none());
        other
            .iter()
            .fold(error, |error, other| error.also(other.span, "it conflicts with this constraint"))
    })
}

impl Config {
    /// The release of Terraform or OpenTofu that Esker stands in for, which a new state records.
    pub fn release(&self) -> String {
        choose(&self.modules).unwrap_or_else(|_| LANGUAGE_VERSION.into())
    }
}
