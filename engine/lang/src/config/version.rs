//! Versions, and constraints on them such as `>= 1.5, < 2.0`.

use std::cmp::Ordering;
use std::fmt;

use semver::Prerelease;

/// The version of a release. Those that are only spelled differently, as `v1.1` and `1.1.0`, are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// At least three, and no zero at the end after those.
    numbers: Vec<u64>,
    /// Empty for a release, which sorts last.
    prerelease: Prerelease,
}

impl Version {
    /// A module's version may start with `v`, have any count of numbers, and lack the dash before
    /// its prerelease, as in `v1.2beta`.
    pub fn of_module(text: &str) -> Option<Self> {
        let (numbers, prerelease) = parts(text)?;
        Some(Self::new(numbers, prerelease))
    }

    /// A provider's version has up to three numbers, and no `v`.
    pub fn of_provider(text: &str) -> Option<Self> {
        let count = numbers_of(text.split(['-', '+']).next()?)?.len();
        Self::of_module(text).filter(|_| count <= 3)
    }

    fn new(mut numbers: Vec<u64>, prerelease: &str) -> Self {
        let significant = numbers.iter().rposition(|it| *it != 0).map_or(0, |at| at + 1);
        numbers.resize(significant.max(3), 0);
        Self { numbers, prerelease: sortable(prerelease) }
    }
}

impl From<&semver::Version> for Version {
    fn from(version: &semver::Version) -> Self {
        Self::new(vec![version.major, version.minor, version.patch], &version.pre)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers: Vec<String> = self.numbers.iter().map(u64::to_string).collect();
        let dash = if self.prerelease.is_empty() { "" } else { "-" };
        write!(f, "{}{dash}{}", numbers.join("."), self.prerelease)
    }
}

/// The numbers and the prerelease. What follows a `+` has no part in a comparison.
fn parts(text: &str) -> Option<(Vec<u64>, &str)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (numbers, suffix) = text.split_at(end);
    let is_suffix = |c: char| c.is_ascii_alphanumeric() || "-+.~".contains(c);
    let prerelease = suffix.split('+').next()?;
    let is_valid = suffix.chars().all(is_suffix)
        && format!("0{suffix}").split(['.', '+']).all(|part| !part.is_empty())
        && prerelease != "-";
    is_valid.then_some((numbers_of(numbers)?, prerelease.strip_prefix('-').unwrap_or(prerelease)))
}

/// Terraform allows a `~` and leading zeros, which semantic versioning does not.
fn sortable(prerelease: &str) -> Prerelease {
    let part = |it: &str| it.parse::<u64>().map_or(it.replace('~', "-"), |it| it.to_string());
    let parts: Vec<String> = prerelease.split('.').map(part).collect();
    Prerelease::new(&parts.join(".")).unwrap_or_default()
}

#[derive(Clone)]
pub(super) struct Constraint {
    operator: &'static str,
    numbers: Vec<u64>,
    /// Empty for a release.
    prerelease: String,
}

/// What a provider's or a module's version must meet. It displays as in a lock file.
#[derive(Clone, Default)]
pub struct Constraints(Vec<Constraint>);

impl Constraints {
    /// `None` if it is malformed. An empty text allows any release.
    pub fn of_module(text: &str) -> Option<Self> {
        if text.trim().is_empty() { Some(Self::default()) } else { parse(text).map(Self) }
    }

    /// Adds those of a provider, where `~> 1` means `~> 1.0`. The loader has checked the text.
    pub fn add_of_provider(&mut self, text: &str) {
        for mut constraint in parse(text).unwrap_or_default() {
            let least = if constraint.operator == "~>" { 2 } else { 3 };
            constraint.numbers.resize(constraint.numbers.len().max(least), 0);
            self.0.push(constraint);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A prerelease is allowed only where it is asked for exactly.
    pub fn allows(&self, version: &Version) -> bool {
        let Version { numbers, prerelease } = version;
        let is_met =
            |it: &Constraint| it.allows_with(numbers, prerelease.cmp(&sortable(&it.prerelease)));
        let names_one = |it: &Constraint| ["", "="].contains(&it.operator);
        self.0.iter().all(is_met) && (prerelease.is_empty() || self.0.iter().any(names_one))
    }
}

/// Terraform refuses a lock file in which they are spelled or sorted in any other way.
impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ORDER: [&str; 7] = [">", ">=", "", "~>", "<=", "<", "!="];
        let entry = |it: &Constraint| {
            let operator = if it.operator == "=" { "" } else { it.operator };
            let numbers: Vec<String> = it.numbers.iter().map(u64::to_string).collect();
            let dash = if it.is_prerelease() { "-" } else { "" };
            let text = format!("{operator} {}{dash}{}", numbers.join("."), it.prerelease);
            let bound = [0, 1, 2].map(|at| it.numbers.get(at).copied().unwrap_or(0));
            let prerelease = sortable(&it.prerelease);
            let rank = ORDER.iter().position(|it| *it == operator);
            ((bound, prerelease, rank, std::cmp::Reverse(numbers.len())), text.trim().to_owned())
        };
        let sorted: std::collections::BTreeMap<_, _> = self.0.iter().map(entry).collect();
        f.write_str(&sorted.into_values().collect::<Vec<_>>().join(", "))
    }
}

/// `None` if any of them is malformed.
pub(super) fn parse(text: &str) -> Option<Vec<Constraint>> {
    text.split(',').map(|part| Constraint::parse(part.trim())).collect()
}

impl Constraint {
    fn parse(text: &str) -> Option<Self> {
        let operators = ["~>", ">=", "<=", "!=", ">", "<", "=", ""];
        let operator = operators.into_iter().find(|operator| text.starts_with(operator))?;
        let (numbers, prerelease) = parts(text[operator.len()..].trim_start())?;
        Some(Self { operator, numbers, prerelease: prerelease.into() })
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    /// `version` is only numbers and dots.
    pub fn allows(&self, version: &str) -> bool {
        self.allows_with(&numbers_of(version).unwrap_or_default(), Ordering::Equal)
    }

    /// `tie` orders the version after the bound where their numbers are equal.
    fn allows_with(&self, version: &[u64], tie: Ordering) -> bool {
        let order_of_first = |length: usize| {
            let padded = |numbers: &[u64]| -> Vec<u64> {
                numbers.iter().copied().chain(std::iter::repeat(0)).take(length).collect()
            };
            padded(version).cmp(&padded(&self.numbers))
        };
        let order = order_of_first(version.len().max(self.numbers.len())).then(tie);
        match self.operator {
            // Only the last number that is written may grow.
            "~>" => order.is_ge() && order_of_first(self.numbers.len() - 1) == Ordering::Equal,
            ">=" => order.is_ge(),
            "<=" => order.is_le(),
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            _ => order.is_eq(),
        }
    }
}

fn numbers_of(text: &str) -> Option<Vec<u64>> {
    text.split('.').map(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::{Constraints, Version, parse};

    fn of_provider(text: &str) -> Constraints {
        let mut constraints = Constraints::default();
        constraints.add_of_provider(text);
        constraints
    }

    #[test]
    fn a_lock_file_has_one_spelling() {
        let constraints = of_provider("< 4, ~> 3, >=3.0, = v3.1.0, >= 3.0.0, ~> 3.0.0, != 3.2-rc1");
        let spelled = ">= 3.0.0, ~> 3.0.0, ~> 3.0, 3.1.0, != 3.2.0-rc1, < 4.0.0";
        assert_eq!(constraints.to_string(), spelled);
    }

    #[test]
    fn a_prerelease_has_to_be_named() {
        let allows =
            |text, version: &str| of_provider(text).allows(&Version::of_provider(version).unwrap());
        assert!(allows("2.0.0-rc1", "2.0.0-rc1") && allows(">= 2.0.0-rc1", "2.0.0"));
        assert!(!allows(">= 1", "2.0.0-rc1") && !allows("2.0.0", "2.0.0-rc1"));
        assert!(allows("~> 1", "1.9.0") && !allows("~> 1", "2.0.0"));
    }

    #[test]
    fn a_version_has_many_spellings() {
        let ascending = ["1", "1.0.0.1", "v1.1beta", "1.1.0-rc.02", "1.1-rc.10", "1.01+a", "1.10"];
        let versions = ascending.map(|it| Version::of_module(it).expect(it));
        assert!(versions.is_sorted_by(|a, b| a < b), "{versions:?}");
        assert_eq!(Version::of_module("v1.1.0.0"), Version::of_provider("1.1"));
        for text in ["", "latest", "1.", "1..2", "1.0-", "1.0+", "1.0-a..b", "1.0 b"] {
            assert_eq!(Version::of_module(text), None, "{text}");
        }
        for text in ["v1.0.0", "1.0.0.0", "1.0beta"] {
            assert_eq!(Version::of_provider(text), None, "{text}");
        }
    }

    fn allows(text: &str) -> Option<bool> {
        Some(parse(text)?.iter().all(|constraint| constraint.allows("1.11.0")))
    }

    #[test]
    fn constraints_compare_numbers() {
        for text in [">= 1.5, < 2", "~> 1.0", "~> 1", "~> 1.11.0", "1.11", "=v1.11.0", "!= 1.2"] {
            assert_eq!(allows(text), Some(true), "{text}");
        }
        for text in ["> 1.11", "~> 1.10.0", "~> 0.13", "~> 1.12", ">= 1, < 1.9", "1.11.1"] {
            assert_eq!(allows(text), Some(false), "{text}");
        }
        for text in ["", "latest", ">= 1.0 < 2.0", "^1.0", "1.x", ">= 1,", "=> 1"] {
            assert_eq!(allows(text), None, "{text}");
        }
    }
}
