//! Finding the changes that a pipeline must stop at.

use esker_value::{Address, Patterns};

use super::model::{Kind, Review};
use super::names::edit_keys;

impl Review {
    /// A line for each change of those kinds that the plan has or may have, and that is not allowed.
    pub fn objections(&self, kinds: &[Kind], allowed: &Patterns) -> Vec<String> {
        // Only a pattern for every instance takes in one whose key is not known.
        let any_instance = |key: &str| if key == "*" { "\"(any)\"".into() } else { key.into() };
        let is_allowed = |name: &str| {
            let address = edit_keys(name, any_instance).parse::<Address>();
            allowed.texts().any(|it| it == name)
                || address.is_ok_and(|it| !allowed.matching(&it).is_empty())
        };
        let mut objections = Vec::new();
        for group in &self.groups {
            let own = group.class.kind;
            let Some(kind) =
                [own].iter().chain(&group.may_also).copied().find(|it| kinds.contains(it))
            else {
                continue;
            };
            let verb = if kind == own && group.class.is_certain { "is" } else { "may be" };
            let names: Vec<&String> =
                match kind == own || kind == Kind::Create || group.at_stake.is_empty() {
                    true => group.members().map(|member| &member.address).collect(),
                    false => group.at_stake.iter().collect(),
                };
            let names = names.into_iter().filter(|name| !is_allowed(name));
            let plan = group.plan.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
            objections
                .extend(names.map(|name| format!("{plan}{name} {verb} {}", kind.participle())));
        }
        objections
    }
}
