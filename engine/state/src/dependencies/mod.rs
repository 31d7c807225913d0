//! The blocks that an object depends on, in a form that many objects can share.
//!
//! Each module in a chain of `depends_on` depends on all resources of all earlier modules. Written
//! out for each object, that is quadratic. So a large set includes other sets in place of a copy.

pub mod packed;
mod rewriter;
#[cfg(test)]
mod tests;

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use esker_value::BlockAddress;
use foldhash::HashSet;
pub(crate) use rewriter::Rewriter;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The most blocks of a set that is copied into other sets and rows, and not shared.
const SMALL: usize = 16;

/// A set of blocks. `==` never walks one, so two large sets that were put together from different
/// parts may be unequal although they have the same blocks.
#[derive(Clone, Default)]
pub struct Dependencies(Option<Arc<Parts>>);

struct Parts {
    /// Sorted.
    blocks: Box<[BlockAddress]>,
    /// None is small. Sorted by id.
    included: Vec<Dependencies>,
    /// `None` if the set is small.
    id: Option<SetId>,
}

/// A hash of a large set's parts. It is part of the state's format.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SetId(u128);

impl Dependencies {
    pub fn union(
        blocks: impl IntoIterator<Item = BlockAddress>,
        sets: impl IntoIterator<Item = Self>,
    ) -> Self {
        let mut blocks = Vec::from_iter(blocks);
        let mut sets = Vec::from_iter(sets.into_iter().filter(|set| !set.is_empty()));
        if blocks.is_empty() && sets.iter().all(|set| *set == sets[0]) {
            return sets.pop().unwrap_or_default();
        }
        for small in sets.extract_if(.., |set| set.id().is_none()) {
            blocks.extend_from_slice(small.own_blocks());
        }
        blocks.sort_unstable();
        blocks.dedup();
        sets.sort_unstable_by_key(Self::id);
        sets.dedup();
        let id = (blocks.len() > SMALL || !sets.is_empty()).then(|| SetId::of(&blocks, &sets));
        Self(Some(Arc::new(Parts { blocks: blocks.into(), included: sets, id })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The blocks that it names itself, without those of the sets that it includes. Sorted.
    pub fn own_blocks(&self) -> &[BlockAddress] {
        self.0.as_ref().map_or(&[], |parts| &parts.blocks)
    }

    pub fn included(&self) -> &[Self] {
        self.0.as_ref().map_or(&[], |parts| &parts.included)
    }

    /// Whether it is small enough to be copied. It then includes no other set.
    pub fn is_small(&self) -> bool {
        self.id().is_none()
    }

    /// All its blocks, sorted. Calling this for each object can take quadratic time.
    pub fn blocks(&self) -> Vec<&BlockAddress> {
        if self.included().is_empty() {
            return self.own_blocks().iter().collect();
        }
        let parts = self.parts(|_| false);
        let mut blocks = Vec::from_iter(parts.into_iter().flat_map(Self::own_blocks));
        blocks.sort();
        blocks.dedup();
        blocks
    }

    /// This set and all that it includes at any depth, each after those that it includes. A set
    /// that `is_known` is left out, and is not looked into.
    pub fn parts(&self, is_known: impl Fn(&Self) -> bool) -> Vec<&Self> {
        let (mut parts, mut seen) = (Vec::new(), HashSet::default());
        let mut pending = vec![(self, false)];
        while let Some((set, is_opened)) = pending.pop() {
            if is_opened {
                parts.push(set);
            } else if !is_known(set) && seen.insert(set.id()) {
                pending.push((set, true));
                pending.extend(set.included().iter().map(|inner| (inner, false)));
            }
        }
        parts
    }

    /// `None` if it is small.
    pub fn id(&self) -> Option<SetId> {
        self.0.as_ref()?.id
    }

    /// For after a change by which an object's own block may have come among its dependencies.
    /// A large set stays as it is, since every reader ignores a block's dependency on itself.
    pub(crate) fn without_own(self, own: &BlockAddress) -> Self {
        match self.is_small() && self.own_blocks().contains(own) {
            true => self.own_blocks().iter().filter(|block| *block != own).cloned().collect(),
            false => self,
        }
    }
}

impl SetId {
    fn of(blocks: &[BlockAddress], included: &[Dependencies]) -> Self {
        let mut text = String::new();
        blocks.iter().for_each(|block| _ = writeln!(text, "{block}"));
        included.iter().filter_map(Dependencies::id).for_each(|id| _ = writeln!(text, "{id}"));
        let hash = digest(&SHA256, text.as_bytes());
        Self(hash.as_ref()[..16].iter().fold(0, |id, byte| id << 8 | u128::from(*byte)))
    }
}

impl fmt::Display for SetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// A long chain of sets would overflow the stack if each dropped the next.
impl Drop for Parts {
    fn drop(&mut self) {
        while let Some(Dependencies(inner)) = self.included.pop() {
            if let Some(mut last_owned) = inner.and_then(Arc::into_inner) {
                self.included.append(&mut last_owned.included);
            }
        }
    }
}

impl FromIterator<BlockAddress> for Dependencies {
    fn from_iter<I: IntoIterator<Item = BlockAddress>>(blocks: I) -> Self {
        Self::union(blocks, [])
    }
}

impl PartialEq for Dependencies {
    fn eq(&self, other: &Self) -> bool {
        let (own, others) = (self.own_blocks(), other.own_blocks());
        self.id() == other.id() && (!self.is_small() || std::ptr::eq(own, others) || own == others)
    }
}

impl Eq for Dependencies {}

impl Hash for Dependencies {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.id() {
            Some(id) => id.hash(state),
            None => self.own_blocks().hash(state),
        }
    }
}

impl fmt::Debug for Dependencies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.blocks()).finish()
    }
}

/// As a list of all its blocks. For many objects at once, see [`packed`].
impl Serialize for Dependencies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.blocks().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Dependencies {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}
