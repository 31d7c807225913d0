//! The secrets that a walk has seen, to be found where a provider or a command repeats them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use esker_value::{Diagnostics, Search, SecretFinder, Secrets};

use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use super::values::Values;
use crate::graph::{Gathering, Graph};

/// Each is built when it is first needed.
pub(super) struct SecretFinders {
    of_variables: OnceLock<SecretFinder>,
    /// For each node, the resources before it that have a secret. Sorted.
    holders: Gathering<Arc<[NodeIndex]>>,
    for_data_sources: Mutex<HashMap<Arc<[NodeIndex]>, Arc<SecretFinder>>>,
}

/// Esker's own words hold no secret, and an author's `error_message` only what it asks to show.
/// So the texts that change are those that a provider or a command wrote.
pub(super) fn hide(values: &Values, problems: Diagnostics) -> Diagnostics {
    if problems.is_empty() {
        return problems;
    }
    let secrets = finder(values);
    problems.map(|problem| match problem.is_relayed {
        true => secrets.hide_in(problem),
        false => secrets.hide_source_of(problem),
    })
}

/// For the secrets of all that has been evaluated so far.
fn finder(values: &Values) -> SecretFinder {
    let mut secrets = values.runtime().secrets();
    values.variables().values().for_each(|variable| secrets.add(&variable.value));
    let nodes = values.prepared().graph.nodes.node_indices();
    let evaluated = nodes.filter_map(|node| values.of(node)).flatten();
    evaluated.for_each(|value| secrets.add_distinctive(value));
    for provider in values.prepared().providers.resolved() {
        secrets.add_distinctive(&provider.settings());
    }
    secrets.finder(Search::Messages)
}

impl SecretFinders {
    pub fn new(graph: &Graph) -> Self {
        let (of_variables, for_data_sources) = Default::default();
        Self { of_variables, holders: Gathering::new(graph), for_data_sources }
    }

    /// A command can find these in its environment or in a variable file, without being given them.
    pub fn of_variables(&self, values: &Values) -> &SecretFinder {
        let variables = values.variables().values().map(|variable| &variable.value);
        self.of_variables.get_or_init(|| Secrets::of(variables).finder(Search::Messages))
    }

    /// A data source can read back from its service what a resource has put there. So these are the
    /// secrets of the variables, and of the resources that the node depends on.
    pub fn for_data_source(&self, values: &Values, node: NodeIndex) -> Arc<SecretFinder> {
        let has_secret = |node: &NodeIndex| {
            values.of(*node).into_iter().flatten().any(|it| it.deep_marks().is_secret())
        };
        let holders =
            self.holders.before(&values.prepared().graph, node, |mut resources, others| {
                resources.retain(has_secret);
                resources.extend(others.into_iter().flat_map(|it| it.iter()));
                resources.sort_unstable();
                resources.dedup();
                resources.into()
            });
        let build = || {
            let objects = holders.iter().filter_map(|node| values.of(*node)).flatten();
            let mut secrets = Secrets::default();
            let variables = values.variables().values().map(|variable| &variable.value);
            variables.chain(objects).for_each(|value| secrets.add_distinctive(value));
            Arc::new(secrets.finder(Search::Anywhere))
        };
        let finders = self.for_data_sources.lock();
        finders
            .unwrap_or_else(PoisonError::into_inner)
            .entry(holders.clone())
            .or_insert_with(build)
            .clone()
    }
}
