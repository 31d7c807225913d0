//! Rows hold direct dependencies, and Terraform expects indirect ones too. That list is quadratic for
//! a chain, so the aim here is to find it in no more time than it takes to write it.

use std::cmp::Reverse;

use esker_value::BlockAddress;
use foldhash::{HashMap, HashSet};
use serde::{Serialize, Serializer};

use crate::{Dependencies, State};

/// A block or a set.
type Node = usize;

/// For each set that an object has, all blocks that can be reached from it.
pub(super) struct Closures<'a> {
    graph: Graph<'a>,
    /// For each node, its address if it is a block.
    names: Vec<String>,
    /// Each is sorted by name.
    reached: HashMap<Node, Vec<Node>>,
}

/// One object's list.
pub(super) struct Closure<'a> {
    names: &'a [String],
    reached: &'a [Node],
    own: Option<Node>,
}

/// A block leads to the sets of its objects, and a set leads to its parts.
#[derive(Default)]
struct Graph<'a> {
    next: Vec<Vec<Node>>,
    blocks: HashMap<&'a BlockAddress, Node>,
    sets: HashMap<&'a Dependencies, Node>,
}

impl<'a> Closures<'a> {
    pub fn new(state: &'a State) -> Self {
        let mut graph = Graph::default();
        let objects = || state.objects.iter().filter(|(_, it)| !it.dependencies.is_empty());
        let wanted = HashSet::from_iter(objects().map(|(_, it)| graph.add_set(&it.dependencies)));
        for (key, object) in objects() {
            if let Some(block) = graph.blocks.get(&key.address.block()) {
                graph.next[*block].push(graph.sets[&object.dependencies]);
            }
        }
        let mut names = vec![String::new(); graph.next.len()];
        graph.blocks.iter().for_each(|(block, node)| names[*node] = block.to_string());
        let mut by_name = Vec::from_iter(0..names.len());
        by_name.sort_unstable_by_key(|node| &names[*node]);
        let (places, order) = (positions(&by_name), graph.dependencies_first());
        // What comes late reaches the most, and leaves the least to be looked at after it.
        let depths = positions(&order);
        for next in &mut graph.next {
            next.sort_unstable_by_key(|node| Reverse(depths[*node]));
            next.dedup();
        }
        let mut this = Self { graph, names, reached: HashMap::default() };
        let mut last_start = vec![None; order.len()];
        for start in order.into_iter().filter(|node| wanted.contains(node)) {
            let mut blocks = this.search(start, &mut last_start);
            blocks.sort_by_key(|node| places[*node]);
            this.reached.insert(start, blocks);
        }
        this
    }

    /// `last_start` says for each node from where it was last reached.
    fn search(&self, start: Node, last_start: &mut [Option<Node>]) -> Vec<Node> {
        let mut is_new = |node: &Node| last_start[*node].replace(start) != Some(start);
        let (mut blocks, mut pending) = (Vec::new(), vec![start]);
        while let Some(node) = pending.pop() {
            if !is_new(&node) {
                continue;
            }
            match self.reached.get(&node) {
                Some(known) => blocks.extend(known.iter().copied().filter(&mut is_new)),
                None => pending.extend(self.graph.next[node].iter().rev()),
            }
            blocks.extend((!self.names[node].is_empty()).then_some(node));
        }
        blocks
    }

    pub fn of(&self, own: &BlockAddress, set: &Dependencies) -> Closure<'_> {
        let reached = self.graph.sets.get(set).and_then(|node| self.reached.get(node));
        let own = self.graph.blocks.get(own).copied();
        Closure { names: &self.names, reached: reached.map_or(&[], Vec::as_slice), own }
    }
}

impl Closure<'_> {
    fn names(&self) -> impl Iterator<Item = &str> {
        let others = self.reached.iter().filter(|node| Some(**node) != self.own);
        others.map(|node| self.names[*node].as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }
}

impl Serialize for Closure<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.names())
    }
}

impl<'a> Graph<'a> {
    fn add_set(&mut self, set: &'a Dependencies) -> Node {
        for part in set.parts(|part| self.sets.contains_key(part)) {
            let mut next = Vec::from_iter(part.included().iter().map(|inner| self.sets[inner]));
            for block in part.own_blocks() {
                next.push(*self.blocks.entry(block).or_insert_with(|| {
                    self.next.push(Vec::new());
                    self.next.len() - 1
                }));
            }
            self.sets.insert(part, self.next.len());
            self.next.push(next);
        }
        self.sets[set]
    }

    /// All nodes, each after those that it leads to, except within a cycle.
    fn dependencies_first(&self) -> Vec<Node> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.next.len()]);
        let mut pending = Vec::from_iter((0..self.next.len()).map(|node| (node, false)));
        while let Some((node, is_opened)) = pending.pop() {
            if is_opened {
                order.push(node);
            } else if !std::mem::replace(&mut is_seen[node], true) {
                pending.push((node, true));
                let unseen = self.next[node].iter().filter(|next| !is_seen[**next]);
                pending.extend(unseen.map(|next| (*next, false)));
            }
        }
        order
    }
}

/// For each node, where it is in `order`.
fn positions(order: &[Node]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(at, node)| positions[*node] = at);
    positions
}
