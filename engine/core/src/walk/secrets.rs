//! Keeping every secret that a walk has seen out of its errors and warnings.

use esker_value::{Diagnostics, Search, SecretFinder, Secrets};

use super::Walk;

/// Esker's own words hold no secret, and an author's `error_message` only what it asks to show.
/// So the texts that change are those that a provider or a command wrote.
pub(super) fn hide(walk: &Walk, problems: Diagnostics) -> Diagnostics {
    if problems.is_empty() {
        return problems;
    }
    let secrets = finder(walk);
    problems.map(|problem| match problem.is_relayed {
        true => secrets.hide_in(problem),
        false => secrets.hide_source_of(problem),
    })
}

/// For the secrets of all that has been evaluated so far.
fn finder(walk: &Walk) -> SecretFinder {
    let mut secrets = walk.runtime.secrets();
    walk.variables.values().for_each(|variable| secrets.add(&variable.value));
    let nodes = walk.setting.graph.nodes.node_indices();
    let values = nodes.filter_map(|node| walk.values(node)).flatten();
    values.for_each(|value| secrets.add_distinctive(value));
    for slot in &walk.setting.providers.slots {
        secrets.add_distinctive(&slot.settings());
    }
    secrets.finder(Search::Messages)
}

impl Walk {
    /// A command can find these in its environment or in a variable file, without being given them.
    pub fn variable_secrets(&self) -> &SecretFinder {
        let values = self.variables.values().map(|variable| &variable.value);
        self.variable_secrets.get_or_init(|| Secrets::of(values).finder(Search::Messages))
    }
}
