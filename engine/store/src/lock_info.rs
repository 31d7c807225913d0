//! Who holds a lock, in the form that Terraform stores.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A store that keeps only some of the fields gives the others back empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    /// Such as `OperationTypeApply`.
    pub operation: String,
    /// Free text for people.
    pub info: String,
    /// `user@host`.
    pub who: String,
    pub version: String,
    /// RFC 3339, in UTC, with no zero at the end of the fraction.
    pub created: String,
    pub path: String,
}

impl LockInfo {
    /// The operation of a command that applies a plan.
    pub const APPLY: &str = "OperationTypeApply";

    pub fn is_for_apply(&self) -> bool {
        self.operation == Self::APPLY
    }

    /// The very bytes that Go's encoder gives, since OpenTofu compares them to unlock in DynamoDB.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        let escape = |c: char| match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", u32::from(c)),
            _ => c.to_string(),
        };
        json.chars().map(escape).collect()
    }

    /// A lock whose record cannot be read is still held, by somebody with no name.
    pub fn from_json(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    /// The same, with the path of the file that it locks.
    #[must_use]
    pub fn at(&self, path: &str) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    /// In seconds.
    pub fn age(&self) -> Option<i64> {
        Some(Timestamp::now().as_second() - self.created.parse::<Timestamp>().ok()?.as_second())
    }
}

impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operation = self.operation.trim_start_matches("OperationType").to_lowercase();
        match (self.who.as_str(), operation.as_str()) {
            ("", _) if self.info.is_empty() => f.write_str("another process"),
            ("", _) => f.write_str(&self.info),
            (who, "") => f.write_str(who),
            (who, _) => write!(f, "{who}, for `{operation}`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_json_is_that_of_go() {
        let json = r#"{"ID":"1","Operation":"OperationTypeApply","Info":"a \u003c b","Who":"ada@pc","Version":"1.11.5","Created":"2026-03-01T09:30:00.25Z","Path":"b/k"}"#;
        let info = LockInfo::from_json(json.as_bytes());
        assert_eq!(
            (info.to_json().as_str(), info.to_string().as_str()),
            (json, "ada@pc, for `apply`")
        );
        assert_eq!(LockInfo::from_json(b"not JSON").to_string(), "another process");
    }
}
