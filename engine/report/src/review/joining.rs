//! One review of several plans.

use esker_plan::Rulings;
use esker_value::Diagnostics;

use super::model::{Context, Input, Review};
use super::sentence::code;

impl Review {
    /// Each part comes with the name of its file. Changes go by risk, whichever plan they are in.
    pub fn joined(context: Context, parts: Vec<(String, Self)>) -> Self {
        let has_state = parts.iter().any(|(_, part)| part.context.has_state);
        let context = Context {
            input: Input::Joined,
            has_state,
            digest: None,
            digest_parts: None,
            ..context
        };
        let mut whole = Self::failed(context, &Diagnostics::new(), &[]);
        whole
            .notes
            .extend(parts.iter().map(|(name, part)| code(name).say(": ").then(part.title())));
        whole.absorb(parts);
        whole
    }

    pub(super) fn absorb(&mut self, parts: Vec<(String, Self)>) {
        for (name, mut part) in parts {
            let problems = part.errors.iter_mut().chain(&mut part.warnings).map(|it| &mut it.plan);
            let rulings =
                part.policy.iter_mut().flat_map(|it| &mut it.verdicts).map(|it| &mut it.plan);
            for plan in part.groups.iter_mut().map(|it| &mut it.plan).chain(problems).chain(rulings)
            {
                plan.get_or_insert_with(|| name.clone());
            }
            self.errors.extend(part.errors);
            self.warnings.extend(part.warnings);
            self.groups.extend(part.groups);
            self.notes.extend(part.notes.into_iter().map(|note| code(&name).say(": ").then(note)));
            if let Some(Rulings { rules, verdicts }) = part.policy {
                let all = self.policy.get_or_insert_default();
                all.rules = all.rules.max(rules);
                all.verdicts.extend(verdicts);
            }
        }
        self.policy.iter_mut().for_each(|it| it.verdicts.sort());
        self.groups.sort_by_key(|it| it.class.rank());
        self.recount();
    }
}
