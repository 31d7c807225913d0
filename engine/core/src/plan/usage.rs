//! Which stored objects use which, by their stored dependencies. Those name blocks, but objects in
//! two instances of one module are taken to use only their own instance.

use std::collections::hash_map::Entry;

use esker_state::{ObjectKey, State};
use esker_value::{Address, BlockAddress, ModuleInstance};
use foldhash::{HashMap, HashSet};

/// The objects of a block that lie within a module instance.
type Part = (BlockAddress, ModuleInstance);

/// For each part that was reached, the position of the first object that it was reached from.
pub(super) struct Reached(HashMap<Part, usize>);

impl Reached {
    pub fn from(&self, address: &Address) -> Option<usize> {
        parts_around(address).find_map(|part| self.0.get(&part).copied())
    }
}

fn parts_around(address: &Address) -> impl Iterator<Item = Part> {
    let block = address.block();
    (0..=address.module.len()).map(move |depth| (block.clone(), address.module.prefix(depth)))
}

fn used_by<'a>(
    address: &'a Address,
    blocks: &'a [BlockAddress],
) -> impl Iterator<Item = Part> + 'a {
    blocks.iter().map(|block| (block.clone(), address.module.shared_with(&block.module)))
}

/// All that `users` use, however indirectly.
pub(super) fn dependencies(state: &State, users: &[&ObjectKey]) -> Reached {
    let mut uses: HashMap<Part, HashSet<Part>> = HashMap::default();
    for (ObjectKey { address, .. }, object) in &state.objects {
        for part in parts_around(address) {
            uses.entry(part).or_default().extend(used_by(address, &object.dependencies));
        }
    }
    let mut reached = HashMap::default();
    for (at, key) in users.iter().enumerate() {
        let direct = state.objects.get(key).map_or(&[][..], |object| &object.dependencies);
        let mut pending: Vec<Part> = used_by(&key.address, direct).collect();
        while let Some(part) = pending.pop() {
            if let Entry::Vacant(new) = reached.entry(part) {
                pending.extend(uses.get(new.key()).into_iter().flatten().cloned());
                new.insert(at);
            }
        }
    }
    Reached(reached)
}

/// The addresses of `used`, and of all that uses them, however indirectly.
pub(super) fn with_dependants<'a>(state: &'a State, used: Vec<&'a Address>) -> HashSet<Address> {
    let mut users: HashMap<Part, Vec<&Address>> = HashMap::default();
    for (ObjectKey { address, .. }, object) in &state.objects {
        for part in used_by(address, &object.dependencies) {
            users.entry(part).or_default().push(address);
        }
    }
    let (mut found, mut pending) = (HashSet::default(), used);
    while let Some(address) = pending.pop() {
        if found.insert(address.clone()) {
            pending.extend(parts_around(address).filter_map(|part| users.remove(&part)).flatten());
        }
    }
    found
}
