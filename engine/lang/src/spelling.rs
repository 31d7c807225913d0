//! References as Terraform's plan JSON spells them.

use crate::syntax::{Access, Named};
use crate::walk::FreeNames;
use crate::{Expr, Target};

impl Expr {
    /// Each reference with all its literal steps, and then with ever fewer, down to the thing that
    /// it refers to: `a.b[0].id`, `a.b[0]`, `a.b`.
    pub fn spelled_references(&self) -> Vec<String> {
        let mut spellings = Vec::new();
        let mut visit = |named: &Named, span, _| {
            let Ok(split) = named.split(span) else { return };
            let naming_steps = named.steps.len() - split.rest.len();
            let fewest = match split.target {
                Target::ModuleOutput { .. } => naming_steps - 1,
                _ => naming_steps,
            };
            let steps: Vec<String> = named.steps.iter().map_while(spelled).collect();
            let counts = (fewest..=steps.len()).rev();
            spellings
                .extend(counts.map(|count| format!("{}{}", named.root, steps[..count].concat())));
        };
        FreeNames::new(&mut visit).expr(self);
        spellings
    }
}

fn spelled(step: &Access) -> Option<String> {
    let attribute = step.as_attribute().map(|name| format!(".{name}"));
    attribute.or_else(|| step.as_literal_key().map(|key| format!("[{key}]")))
}
