//! Dropping objects from a state while they live on, as `state rm` does.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_value::{Address, BlockAddress};
use foldhash::{HashMap, HashSet};

use crate::dependencies::Rewriter;
use crate::{Dependencies, ObjectKey, State};

impl State {
    /// Removes the objects at some addresses, deposed ones and open intents included. What depended
    /// on one takes over its dependencies, so that the order of destroys survives.
    pub fn forget(&mut self, addresses: &BTreeSet<&Address>) {
        self.forget_where(|key| addresses.contains(&key.address));
    }

    /// The same for single objects, so that a deposed one can go while its successor stays.
    pub fn forget_where(&mut self, is_forgotten: impl Fn(&ObjectKey) -> bool) {
        self.intents.retain(|intent| !is_forgotten(&intent.key));
        let mut lost = LostEdges::default();
        for (key, object) in self.objects.extract_if(.., |key, _| is_forgotten(key)) {
            lost.0
                .entry(key.address.block())
                .or_default()
                .forgotten
                .insert(object.dependencies.clone());
        }
        for (key, object) in &self.objects {
            if let Some(sets) = lost.0.get_mut(&key.address.block()) {
                sets.kept.insert(object.dependencies.clone());
            }
        }
        let mut rewriter = Rewriter::new(|blocks: &[BlockAddress]| lost.bridged(blocks));
        for (key, object) in &mut self.objects {
            if let Some(bridged) = rewriter.rewrite(&object.dependencies) {
                Arc::make_mut(object).dependencies = bridged.without_own(&key.address.block());
            }
        }
    }
}

/// For each block with a forgotten object, what its objects depend on.
#[derive(Default)]
struct LostEdges(HashMap<BlockAddress, BlockSets>);

#[derive(Default)]
struct BlockSets {
    forgotten: HashSet<Dependencies>,
    kept: HashSet<Dependencies>,
}

impl LostEdges {
    /// The blocks, with all that they led to through forgotten objects. `None` if they led nowhere.
    fn bridged(&self, blocks: &[BlockAddress]) -> Option<Vec<BlockAddress>> {
        blocks.iter().find(|block| self.0.contains_key(block))?;
        let (mut reached, mut pending) = (HashSet::default(), Vec::from_iter(blocks));
        let mut followed = HashSet::default();
        while let Some(block) = pending.pop() {
            let Some(BlockSets { forgotten, kept }) =
                reached.insert(block).then(|| self.0.get(block)).flatten()
            else {
                continue;
            };
            for set in forgotten.difference(kept) {
                if kept.is_empty() {
                    let parts = set.parts(|part| followed.contains(part));
                    pending.extend(parts.iter().flat_map(|part| part.own_blocks()));
                    followed.extend(parts);
                } else {
                    // An edge that another instance of the block still has is not lost.
                    let kept = HashSet::from_iter(kept.iter().flat_map(Dependencies::blocks));
                    pending.extend(set.blocks().into_iter().filter(|it| !kept.contains(it)));
                }
            }
        }
        Some(reached.into_iter().cloned().collect())
    }
}
