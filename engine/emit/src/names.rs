//! Names for blocks that are written from other text.

use std::collections::{HashMap, HashSet};

use esker_value::Text;

/// Makes names valid and distinct. They hold nothing that a shell refuses after `TF_VAR_`.
#[derive(Default)]
pub struct Identifiers {
    taken: HashSet<String>,
    /// The last number that each name was given.
    numbers: HashMap<String, usize>,
}

impl Identifiers {
    /// It gives none of the names in `taken`.
    pub fn besides(taken: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let taken = taken.into_iter().map(|name| name.as_ref().into()).collect();
        Self { taken, numbers: HashMap::new() }
    }

    pub fn take(&mut self, name: &str) -> String {
        let mut base = Text::from(name).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !base.starts_with(|c: char| !c.is_ascii_digit()) {
            base.insert(0, '_');
        }
        let (number, mut name) = (self.numbers.entry(base.clone()).or_insert(1), base.clone());
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{base}_{number}");
        }
        name
    }
}
