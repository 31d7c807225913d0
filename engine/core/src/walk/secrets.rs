//! The secrets that a walk has seen, to be found where a provider or a command repeats them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use esker_value::{Diagnostics, Search, SecretFinder, Secrets};

use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use super::Walk;

/// Each is built when it is first needed.
#[derive(Default)]
pub(super) struct Finders {
    of_variables: OnceLock<SecretFinder>,
    for_data_sources: Mutex<HashMap<NodeIndex, Arc<SecretFinder>>>,
}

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
        self.finders.of_variables.get_or_init(|| Secrets::of(values).finder(Search::Messages))
    }

    /// A data source can read back from its service what a resource has put there. So these are the
    /// secrets of the variables, and of the resources that the node depends on.
    pub fn secrets_before(&self, node: NodeIndex) -> Arc<SecretFinder> {
        let build = || {
            let earlier = self.setting.graph.resources_before(node).iter();
            let objects = earlier.filter_map(|node| self.values(*node)).flatten();
            let mut secrets = Secrets::default();
            let variables = self.variables.values().map(|variable| &variable.value);
            variables.chain(objects).for_each(|value| secrets.add_distinctive(value));
            Arc::new(secrets.finder(Search::Anywhere))
        };
        let finders = self.finders.for_data_sources.lock();
        finders.unwrap_or_else(PoisonError::into_inner).entry(node).or_insert_with(build).clone()
    }
}
