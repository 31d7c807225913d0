//! Keeps one copy of each distinct value for the life of the process.

use std::hash::{BuildHasher, Hash};
use std::sync::{LazyLock, PoisonError, RwLock};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

const SHARDS: usize = 16;

pub(crate) struct Interner<T: 'static>([RwLock<HashTable<(u64, &'static T)>>; SHARDS]);

impl<T> Interner<T> {
    pub const fn new() -> Self {
        Self([const { RwLock::new(HashTable::new()) }; SHARDS])
    }

    /// Finds the entry that `matches`, among those made for an equal `key`, or else makes it.
    pub fn intern(
        &self,
        key: impl Hash,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
    ) -> &'static T {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let hash = HASHER.hash_one(key);
        let shard = &self.0[(hash >> 32) as usize % SHARDS];
        let is_entry = |entry: &(u64, &'static T)| entry.0 == hash && matches(entry.1);
        if let Some(entry) =
            shard.read().unwrap_or_else(PoisonError::into_inner).find(hash, is_entry)
        {
            return entry.1;
        }
        let mut table = shard.write().unwrap_or_else(PoisonError::into_inner);
        let entry = table.entry(hash, is_entry, |entry| entry.0);
        entry.or_insert_with(|| (hash, Box::leak(Box::new(make())))).get().1
    }
}
