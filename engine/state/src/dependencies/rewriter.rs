//! Changing the blocks in many sets, so that the results share their parts as the sets did.

use esker_value::BlockAddress;
use foldhash::HashMap;

use super::Dependencies;

pub(crate) struct Rewriter<F> {
    /// Gives what takes the place of the blocks that one set names itself, or `None` to keep them.
    change: F,
    done: HashMap<Dependencies, Dependencies>,
}

impl<F: FnMut(&[BlockAddress]) -> Option<Vec<BlockAddress>>> Rewriter<F> {
    pub fn new(change: F) -> Self {
        Self { change, done: HashMap::default() }
    }

    /// `None` if it stays as it is.
    pub fn rewrite(&mut self, set: &Dependencies) -> Option<Dependencies> {
        for part in set.parts(|part| self.done.contains_key(part)) {
            let included = Vec::from_iter(part.included().iter().map(|it| self.done[it].clone()));
            let rewritten = match (self.change)(part.own_blocks()) {
                None if included == part.included() => part.clone(),
                None => Dependencies::union(part.own_blocks().to_vec(), included),
                Some(blocks) => Dependencies::union(blocks, included),
            };
            self.done.insert(part.clone(), rewritten);
        }
        Some(&self.done[set]).filter(|rewritten| *rewritten != set).cloned()
    }
}
