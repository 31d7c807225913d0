//! The secrets that a walk has seen, to be found where a provider or a command repeats them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use esker_value::{Diagnostics, Marks, Search, SecretFinder, Secrets, Value};

use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use super::values::Values;
use crate::graph::{Gathering, Graph};
use crate::resource::{Block, have_same_marks};

/// Each is built when it is first needed.
pub(super) struct SecretFinders {
    of_variables: OnceLock<SecretFinder>,
    /// The secrets before any data source so far, and the nodes whose predecessors those cover.
    sieve: Mutex<Sieve>,
    sieved: Gathering<()>,
    /// For each node, the resources before it that have a secret. Sorted.
    holders: Gathering<Arc<[NodeIndex]>>,
    for_data_sources: Mutex<HashMap<Arc<[NodeIndex]>, Arc<SecretFinder>>>,
}

/// A growing set of secrets, in layers that halve in size, so that adding one rebuilds little.
#[derive(Default)]
struct Sieve {
    /// `None` stands for the variables.
    holders: HashSet<Option<NodeIndex>>,
    pending: Secrets,
    layers: Vec<(Secrets, Arc<SecretFinder>)>,
}

impl Sieve {
    fn add<'a>(&mut self, holder: Option<NodeIndex>, values: impl Iterator<Item = &'a Value>) {
        if self.holders.insert(holder) {
            values.for_each(|value| self.pending.add_distinctive(value));
        }
    }

    fn finders(&mut self) -> Vec<Arc<SecretFinder>> {
        let mut secrets = std::mem::take(&mut self.pending);
        while let Some((smaller, _)) = self.layers.pop_if(|(it, _)| it.len() < secrets.len() * 2) {
            secrets.merge(smaller);
        }
        if !secrets.is_empty() {
            let finder = Arc::new(secrets.finder(Search::Anywhere));
            self.layers.push((secrets, finder));
        }
        self.layers.iter().map(|(_, finder)| finder.clone()).collect()
    }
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
        let (of_variables, sieve, for_data_sources) = Default::default();
        Self {
            of_variables,
            sieve,
            sieved: Gathering::new(graph),
            holders: Gathering::new(graph),
            for_data_sources,
        }
    }

    /// A command can find these in its environment or in a variable file, without being given them.
    pub fn of_variables(&self, values: &Values) -> &SecretFinder {
        let variables = values.variables().values().map(|variable| &variable.value);
        self.of_variables.get_or_init(|| Secrets::of(variables).finder(Search::Messages))
    }

    /// A data source can read back from its service what a resource has put there. So this conceals
    /// the secrets of the variables, and of the resources that the block depends on.
    pub fn conceal_in_data(&self, values: &Values, block: &Block, object: Value) -> Value {
        let sieve = || self.sieve.lock().unwrap_or_else(PoisonError::into_inner);
        sieve().add(None, values.variables().values().map(|variable| &variable.value));
        self.sieved.before(&values.prepared().graph, block.node, |resources, _| {
            resources
                .into_iter()
                .for_each(|it| sieve().add(Some(it), values.of(it).into_iter().flatten()));
        });
        let conceal = |finder: &SecretFinder| block.ty.schema.block.conceal_copies(&object, finder);
        // The sieve depends on the order of the walk, so it only rules out. It spares each data source
        // a finder of its own, which in a chain of modules would take quadratic time.
        let finders = sieve().finders();
        match finders.iter().all(|it| have_same_marks(&conceal(it), &object, Marks::CONCEALED)) {
            true => object,
            false => conceal(&self.for_data_source(values, block.node)),
        }
    }

    fn for_data_source(&self, values: &Values, node: NodeIndex) -> Arc<SecretFinder> {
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
