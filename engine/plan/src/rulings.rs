//! What policies say of a plan.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rulings {
    /// How many rules were asked.
    pub rules: usize,
    /// Sorted.
    pub verdicts: Vec<Ruling>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ruling {
    pub level: RulingLevel,
    /// With its package, as in `main.deny_public`.
    pub rule: String,
    /// Empty for an exception.
    pub message: String,
    /// In a review of several plans, the one that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RulingLevel {
    Deny,
    Warn,
    /// An `exception` has switched the rule off.
    Exception,
}

impl Rulings {
    pub fn count(&self, level: RulingLevel) -> usize {
        self.verdicts.iter().filter(|it| it.level == level).count()
    }
}
