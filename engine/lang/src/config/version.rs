//! Version constraints, such as `>= 1.5, < 2.0`.

use std::cmp::Ordering;

pub(super) struct Constraint {
    operator: &'static str,
    numbers: Vec<u64>,
    pub is_prerelease: bool,
}

/// `None` if any of them is malformed.
pub(super) fn parse(text: &str) -> Option<Vec<Constraint>> {
    text.split(',').map(|part| Constraint::parse(part.trim())).collect()
}

impl Constraint {
    fn parse(text: &str) -> Option<Self> {
        let operators = ["~>", ">=", "<=", "!=", ">", "<", "=", ""];
        let operator = operators.into_iter().find(|operator| text.starts_with(operator))?;
        let version = text[operator.len()..].trim_start();
        let version = version.strip_prefix('v').unwrap_or(version);
        let (numbers, suffix) = version.split_at(version.find(['-', '+']).unwrap_or(version.len()));
        let is_suffix = |c: char| c.is_ascii_alphanumeric() || "-+.".contains(c);
        (suffix.len() != 1 && suffix.chars().all(is_suffix)).then_some(Self {
            operator,
            numbers: numbers_of(numbers)?,
            is_prerelease: suffix.starts_with('-'),
        })
    }

    /// `version` is only numbers and dots.
    pub fn allows(&self, version: &str) -> bool {
        let version = numbers_of(version).unwrap_or_default();
        let order_of_first = |length: usize| {
            let padded = |numbers: &[u64]| -> Vec<u64> {
                numbers.iter().copied().chain(std::iter::repeat(0)).take(length).collect()
            };
            padded(&version).cmp(&padded(&self.numbers))
        };
        let order = order_of_first(version.len().max(self.numbers.len()));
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
    use super::parse;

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
