//! Giving objects new addresses, as `moved` blocks and `state mv` do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_value::{Address, BlockAddress};
use foldhash::{HashMap, HashSet};

use crate::dependencies::Rewriter;
use crate::{ObjectKey, State};

impl State {
    /// Moves the objects at each address, deposed ones and open intents included, to the address
    /// that it maps to. That one must be free, or be left by the same call. What depended on an
    /// object's old block depends on its new one, so that the order of destroys survives.
    pub fn relocate(&mut self, moves: &BTreeMap<Address, Address>) {
        let moved = |key: &ObjectKey| {
            let address = moves.get(&key.address).unwrap_or(&key.address).clone();
            ObjectKey { address, deposed: key.deposed.clone() }
        };
        let objects = std::mem::take(&mut self.objects).into_iter();
        self.objects = objects.map(|(key, object)| (moved(&key), object)).collect();
        self.intents.iter_mut().for_each(|intent| intent.key = moved(&intent.key));

        let mut successors: HashMap<BlockAddress, BTreeSet<BlockAddress>> = HashMap::default();
        for (from, to) in moves.iter().filter(|(from, to)| from.block() != to.block()) {
            successors.entry(from.block()).or_default().insert(to.block());
        }
        if successors.is_empty() {
            return;
        }
        let inhabited: HashSet<_> = self.objects.keys().map(|key| key.address.block()).collect();
        let mut rewriter = Rewriter::new(|blocks: &[BlockAddress]| {
            let new = Vec::from_iter(blocks.iter().filter_map(|it| successors.get(it)).flatten());
            let stays =
                |it: &&BlockAddress| inhabited.contains(*it) || !successors.contains_key(*it);
            (!new.is_empty()).then(|| blocks.iter().filter(stays).chain(new).cloned().collect())
        });
        for (key, object) in &mut self.objects {
            if let Some(moved) = rewriter.rewrite(&object.dependencies) {
                Arc::make_mut(object).dependencies = moved.without_own(&key.address.block());
            }
        }
    }
}
