//! Dropping objects from a state while they live on, as `state rm` does.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_value::{Address, BlockAddress};
use foldhash::{HashMap, HashSet};

use crate::{ObjectKey, State};

impl State {
    /// Removes the objects at some addresses, deposed ones and open intents included. What depended
    /// on one takes over its dependencies, so that the order of destroys survives.
    pub fn forget(&mut self, addresses: &BTreeSet<&Address>) {
        self.forget_where(|key| addresses.contains(&key.address));
    }

    /// The same for single objects, so that a deposed one can go while its successor stays.
    pub fn forget_where(&mut self, is_forgotten: impl Fn(&ObjectKey) -> bool) {
        self.intents.retain(|intent| !is_forgotten(&intent.key));
        let mut lost: HashMap<BlockAddress, HashSet<BlockAddress>> = HashMap::default();
        for (key, object) in self.objects.extract_if(.., |key, _| is_forgotten(key)) {
            lost.entry(key.address.block())
                .or_default()
                .extend(object.dependencies.iter().cloned());
        }
        // An edge that another instance of the block still has is not lost.
        for (key, object) in &self.objects {
            if let Some(edges) = lost.get_mut(&key.address.block()) {
                object.dependencies.iter().for_each(|block| _ = edges.remove(block));
            }
        }

        let mut bridged: HashMap<_, Arc<[BlockAddress]>> = HashMap::default();
        for (key, object) in &mut self.objects {
            if !object.dependencies.iter().any(|block| lost.contains_key(block)) {
                continue;
            }
            let entry = bridged.entry((key.address.block(), object.dependencies.clone()));
            let dependencies = entry.or_insert_with_key(|(own, direct)| {
                let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(&**direct));
                while let Some(block) = pending.pop() {
                    if block != own && reached.insert(block) {
                        pending.extend(lost.get(block).into_iter().flatten());
                    }
                }
                reached.into_iter().cloned().collect()
            });
            Arc::make_mut(object).dependencies = dependencies.clone();
        }
    }
}
