//! Following the stored dependencies from some objects.

use std::collections::BTreeSet;

use esker_value::{Address, BlockAddress, ModuleInstance};
use foldhash::HashMap;

use crate::Objects;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDependants,
    ToDependencies,
}

/// A dependency is stored as a block. It means the instances of that block which lie in the same
/// instance of each module that both ends are in.
type Link = (ModuleInstance, BlockAddress);

/// The objects that are one step from `start`, those that are two, and so on.
pub fn impact<'a>(
    objects: &'a Objects,
    start: &[&'a Address],
    direction: Direction,
) -> Vec<Vec<&'a Address>> {
    let mut leaving: HashMap<&Address, Vec<Link>> = HashMap::default();
    let mut arriving: HashMap<Link, Vec<&Address>> = HashMap::default();
    for (key, object) in objects {
        let address = &key.address;
        let uses = object.dependencies.iter();
        let uses = uses.map(|block| (address.module.shared_with(&block.module), block.clone()));
        let serves =
            (0..=address.module.len()).map(|at| (address.module.prefix(at), address.block()));
        let (from, to): (Vec<_>, Vec<_>) = match direction {
            Direction::ToDependants => (serves.collect(), uses.collect()),
            Direction::ToDependencies => (uses.collect(), serves.collect()),
        };
        leaving.entry(address).or_default().extend(from);
        to.into_iter().for_each(|link| arriving.entry(link).or_default().push(address));
    }

    // Each object and each link is taken out when it is first reached, so the work is linear.
    let (mut levels, mut reached) = (Vec::new(), BTreeSet::from_iter(start.iter().copied()));
    loop {
        let links: Vec<Link> =
            reached.iter().filter_map(|it| leaving.remove(it)).flatten().collect();
        let next = links.iter().filter_map(|link| arriving.remove(link)).flatten();
        reached = next.filter(|address| leaving.contains_key(address)).collect();
        if reached.is_empty() {
            return levels;
        }
        levels.push(reached.iter().copied().collect());
    }
}
