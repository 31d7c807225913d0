//! Which changes are one request's, when the plan of an apply is that of several.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::{Action, Plan};

/// Two names with the same hash can only make a share too large, and then its digest differs.
const NAME_BYTES: usize = 3;
/// So many fit into the first line of a comment.
const MOST_NAMES: usize = 200;

/// Short hashes of the objects, outputs and deferred blocks that a plan changes.
pub struct Share(BTreeSet<String>);

fn short(name: impl ToString) -> String {
    hex::encode(&Sha256::digest(name.to_string())[..NAME_BYTES])
}

impl Share {
    pub fn of(plan: &Plan) -> Self {
        let outputs = plan
            .outputs
            .iter()
            .filter(|(_, it)| it.action != Action::NoOp)
            .map(|(name, _)| short(name));
        let deferred = plan.deferred.iter().map(|it| short(&it.label));
        Self(plan.shown_changes().map(|it| short(&it.key)).chain(outputs).chain(deferred).collect())
    }

    pub fn parse(text: &str) -> Self {
        Self(
            text.as_bytes()
                .chunks(2 * NAME_BYTES)
                .map(|it| String::from_utf8_lossy(it).into())
                .collect(),
        )
    }

    /// `None` if it is too large.
    pub fn text(&self) -> Option<String> {
        (self.0.len() <= MOST_NAMES).then(|| self.0.iter().map(String::as_str).collect())
    }

    pub fn is_within(&self, shares: &[Self]) -> bool {
        self.0.iter().all(|name| shares.iter().any(|it| it.0.contains(name)))
    }

    /// Only this part of a plan. It serves for a digest, and cannot be applied.
    pub fn part_of(&self, plan: &Plan) -> Plan {
        let mut part = plan.clone();
        part.changes.retain(|it| !it.is_shown() || self.0.contains(&short(&it.key)));
        part.outputs.retain(|name, _| self.0.contains(&short(name)));
        part.deferred.retain(|it| self.0.contains(&short(&it.label)));
        part
    }
}
