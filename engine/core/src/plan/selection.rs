//! `-target` and `-exclude`: which nodes a plan evaluates, and which objects it plans.

use std::sync::atomic::{AtomicBool, Ordering};

use esker_plan::Goal;
use esker_state::State;
use esker_value::{Address, Diagnostic, Diagnostics, Mode, Patterns};
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use super::usage;
use crate::graph::Gathering;
use crate::prepared::PreparedConfig;
use crate::refactor::Origins;

#[derive(Clone, Default)]
pub enum Selection {
    #[default]
    All,
    /// These, and what they depend on; to destroy, what depends on them.
    Only(Patterns),
    /// Not these, nor what depends on them; to destroy, nor what they depend on.
    Except(Patterns),
}

pub(super) struct Targeting {
    patterns: Patterns,
    /// Whether the patterns say what to plan, rather than what to leave out.
    includes: bool,
    /// For each pattern, whether it has matched anything.
    matched: Vec<AtomicBool>,
    /// The only nodes to evaluate, if not all.
    wanted: Option<Vec<bool>>,
    /// For each node, whether it counts as matched because of a dependency: `-target` takes in what
    /// a target needs, and `-exclude` leaves out what needs an exclusion.
    follows_patterns: Vec<bool>,
    /// In a plan to destroy, the only objects to destroy, if not all.
    to_destroy: Option<HashSet<Address>>,
}

impl Targeting {
    pub fn new(prepared: &PreparedConfig, state: &State, selection: Selection, goal: Goal) -> Self {
        let (patterns, includes) = match selection {
            Selection::All => (Patterns::default(), false),
            Selection::Only(patterns) => (patterns, true),
            Selection::Except(patterns) => (patterns, false),
        };
        let matched = patterns.texts().map(|_| AtomicBool::new(false)).collect();
        let mut targeting = Self {
            patterns,
            includes,
            matched,
            wanted: None,
            follows_patterns: Vec::new(),
            to_destroy: None,
        };
        if goal == Goal::Destroy {
            targeting.wanted = Some(prepared.graph.needed_for(prepared.roots_to_destroy()));
            targeting.to_destroy =
                targeting.is_narrowed().then(|| targeting.objects_to_destroy(state));
        } else if targeting.is_narrowed() {
            targeting.choose_nodes(prepared, state);
        }
        targeting
    }

    pub fn is_narrowed(&self) -> bool {
        self.includes || !self.matched.is_empty()
    }

    pub fn wants(&self, node: NodeIndex) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    /// Whether to plan an instance. `node` is its block's, unless that is gone.
    pub fn covers(&self, node: Option<NodeIndex>, address: &Address) -> bool {
        if !self.is_narrowed() {
            return true;
        }
        if let Some(to_destroy) = &self.to_destroy {
            // A provider's settings may need a data source.
            return to_destroy.contains(address)
                || (address.resource.mode == Mode::Data && node.is_some_and(|it| self.wants(it)));
        }
        let is_meant =
            self.matches(address) || node.is_some_and(|it| self.follows_patterns[it.index()]);
        is_meant == self.includes && node.is_none_or(|node| self.wants(node))
    }

    fn matches(&self, address: &Address) -> bool {
        let found = self.patterns.matching(address);
        found.iter().for_each(|at| self.matched[*at].store(true, Ordering::Relaxed));
        !found.is_empty()
    }

    fn objects_to_destroy(&self, state: &State) -> HashSet<Address> {
        let named = state.objects.keys().filter(|key| self.matches(&key.address));
        if self.includes {
            return usage::with_dependants(state, named.map(|key| &key.address).collect());
        }
        let used = usage::dependencies(state, &named.collect::<Vec<_>>());
        let addresses = state.objects.keys().map(|key| &key.address);
        addresses.filter(|it| !self.matches(it) && used.from(it).is_none()).cloned().collect()
    }

    fn choose_nodes(&mut self, prepared: &PreparedConfig, state: &State) {
        let PreparedConfig { config, graph, providers, .. } = prepared;
        let blocks = graph.nodes.node_indices().filter_map(|node| {
            graph.resource(node).filter(|resource| resource.check.is_none())?;
            Some((node, prepared.block_address(node)?.without_keys()))
        });
        let named = blocks.clone().filter(|(_, address)| self.patterns.may_match_block(address));
        let named: Vec<NodeIndex> = named.map(|(node, _)| node).collect();
        let mut roots = if self.includes {
            self.follows_patterns = vec![true; graph.nodes.node_count()];
            named.iter().for_each(|node| self.follows_patterns[node.index()] = false);
            named
        } else {
            self.follows_patterns =
                graph.following(named.iter().flat_map(|it| graph.nodes.neighbors(*it)));
            let left = blocks
                .filter(|(node, it)| !self.matches(it) && !self.follows_patterns[node.index()]);
            left.map(|(node, _)| node).collect()
        };
        for (key, object) in &state.objects {
            if self.covers(None, &key.address) && config.declaration(&key.address).is_none() {
                let ty = providers.of_object(config, key, object);
                roots.extend(ty.map(|ty| graph.provider(ty.provider_id)));
            }
        }
        let planned = graph.needed_for(roots.iter().copied());
        // As in OpenTofu, an output comes along if it has resources, and all of them are planned.
        let coverage = Gathering::new(graph);
        let join = |resources: Vec<NodeIndex>, others: Vec<&Option<bool>>| {
            let own = resources.into_iter().map(|node| planned[node.index()]);
            own.chain(others.into_iter().flatten().copied()).reduce(|a, b| a && b)
        };
        let outputs = graph.modules[0].outputs.values();
        roots
            .extend(outputs.filter(|output| *coverage.before(graph, **output, join) == Some(true)));
        self.wanted = Some(graph.needed_for(roots));
    }

    /// A move changes the state at both its ends, so a narrowed plan must take in both or neither.
    pub fn refuse_moves_outside(&self, origins: &Origins) -> Result<(), Diagnostic> {
        let is_covered = |address| self.matches(address) == self.includes;
        let ends = origins.iter().flat_map(|(to, from)| [from, to]);
        let outside = ends.filter(|address| self.is_narrowed() && !is_covered(address));
        let Some(first) = outside.min() else { return Ok(()) };
        Err(Diagnostic::error(format!(
            "{first} is part of a move, but {} leaves it out",
            self.flag()
        ))
        .detail("A plan must include every move.")
        .help(
            "apply the moves first with `esker apply -refresh-only`, or include both the old and \
             the new address of each move",
        ))
    }

    pub fn warnings(&self) -> Diagnostics {
        let flag = self.flag();
        let unmatched = self.patterns.texts().zip(&self.matched);
        let unmatched =
            unmatched.filter(|(_, matched)| !matched.load(Ordering::Relaxed)).map(|(text, _)| {
                let warning = Diagnostic::warning(format!("{flag} matches nothing at {text}"));
                match text.contains('"') && text.contains(['*', '?']) {
                    true => {
                        warning.help("a key in quotes is matched literally; write a glob without quotes, as in `[web-*]`")
                    }
                    false => warning,
                }
            });
        let partial = self.is_narrowed().then(|| {
            Diagnostic::warning(format!("{flag} is in effect, so this plan may leave changes out"))
                .help("afterwards, run `esker plan` without that option to check for other changes")
        });
        unmatched.chain(partial).collect()
    }

    fn flag(&self) -> &'static str {
        if self.includes { "`-target`" } else { "`-exclude`" }
    }
}
