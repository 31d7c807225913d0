//! The digest of a review of several root modules.
//!
//! It is the digests of the roots that change, one after the other, so that an apply can hold each
//! root to its own, however many of them are done. Each starts with a short hash of its root's name.
//! If the review left roots out, a dash and that hash for each root that it covers follow.

use std::collections::BTreeSet;
use std::fmt;

use sha2::{Digest as _, Sha256};

use crate::Digest;

/// Two names with the same hash can only make an apply check one root more.
const NAME_LENGTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JointDigest {
    plans: BTreeSet<String>,
    /// `None` if it covers all roots.
    names: Option<BTreeSet<String>>,
}

fn hash(words: &[&str], length: usize) -> String {
    hex::encode(Sha256::digest(words.join("\0")))[..length].into()
}

fn pieces(text: &str, length: usize) -> Option<BTreeSet<String>> {
    let is_hex = text.bytes().all(|it| it.is_ascii_hexdigit());
    let piece = |at: usize| text[at..at + length].to_ascii_lowercase();
    (is_hex && !text.is_empty() && text.len().is_multiple_of(length))
        .then(|| (0..text.len()).step_by(length).map(piece).collect())
}

impl JointDigest {
    /// The digest of one root, given that of its plan.
    pub fn of_root(name: &str, plan: &str) -> String {
        hash(&[name], NAME_LENGTH) + &hash(&["esker root", name, plan], Digest::LENGTH)
    }

    /// `plans` come from [`Self::of_root`]. `covered` are the roots' names, unless it covers all.
    pub fn new(plans: Vec<String>, covered: Option<Vec<&str>>) -> Self {
        // Neither part is ever empty, and no root has an empty name.
        let plans = if plans.is_empty() { vec![Self::of_root("", "")] } else { plans };
        let covered = covered.map(|names| if names.is_empty() { vec![""] } else { names });
        let names =
            covered.map(|names| names.into_iter().map(|it| hash(&[it], NAME_LENGTH)).collect());
        Self { plans: plans.into_iter().collect(), names }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (plans, names) = match text.split_once('-') {
            Some((plans, names)) => (plans, Some(pieces(names, NAME_LENGTH)?)),
            None => (text, None),
        };
        Some(Self { plans: pieces(plans, NAME_LENGTH + Digest::LENGTH)?, names })
    }

    pub fn covers(&self, name: &str) -> bool {
        self.names.as_ref().is_none_or(|names| names.contains(&hash(&[name], NAME_LENGTH)))
    }

    /// Whether the review has changes in a root.
    pub fn changes(&self, name: &str) -> bool {
        let start = hash(&[name], NAME_LENGTH);
        self.plans.iter().any(|it| it.starts_with(&start))
    }

    pub fn has(&self, root_digest: &str) -> bool {
        self.plans.contains(root_digest)
    }
}

impl fmt::Display for JointDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plans.iter().try_for_each(|it| f.write_str(it))?;
        let names = self.names.iter().map(|names| String::from_iter(names.iter().cloned()));
        names.into_iter().try_for_each(|names| write!(f, "-{names}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_back_with_its_roots_and_what_it_covers() {
        let own = JointDigest::of_root("app", "0123456789abcdef");
        let digest = JointDigest::new(vec![own.clone()], Some(vec!["app", "data"]));
        assert_eq!(JointDigest::parse(&digest.to_string().to_uppercase()), Some(digest.clone()));
        assert!(digest.has(&own) && !digest.has(&JointDigest::of_root("data", "0123456789abcdef")));
        assert!(digest.covers("data") && !digest.covers("dns"));
        assert!(digest.changes("app") && !digest.changes("data"));
        let nothing = JointDigest::parse(&JointDigest::new(vec![], Some(vec![])).to_string());
        assert!(nothing.is_some_and(|it| !it.covers("app")));
        for text in [
            "",
            "0123456789abcdef",
            "00000123456789abcdef-",
            "00000123456789abcdé",
            "00000123456789abcdef-12345",
        ] {
            assert_eq!(JointDigest::parse(text), None, "{text}");
        }
    }
}
