//! Putting like items together, with their order kept.

use std::hash::Hash;

/// Each distinct item once, in the order in which they first come.
pub(super) fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = foldhash::HashSet::default();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// The items that share each key, in the order in which the keys first come.
pub(super) fn buckets<T, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut buckets, mut positions) = (Vec::<Vec<T>>::new(), foldhash::HashMap::default());
    for item in items {
        let at = *positions.entry(key(&item)).or_insert(buckets.len());
        buckets.resize_with(buckets.len().max(at + 1), Vec::new);
        buckets[at].push(item);
    }
    buckets
}
