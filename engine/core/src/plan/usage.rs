//! Which stored objects use which, by their stored dependencies. Those name blocks, but objects in
//! two instances of one module are taken to use only their own instance.

use esker_state::{Dependencies, ObjectKey, State};
use esker_value::{Address, BlockAddress, InstanceKey, ModuleInstance};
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

/// A step on the way from an object to what it uses.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Link {
    Part(Part),
    /// A large set of dependencies, as the objects within a module instance mean it.
    Set(Dependencies, ModuleInstance),
}

fn links_from(module: &ModuleInstance, set: &Dependencies) -> Vec<Link> {
    if set.is_small() {
        return members(module, set).collect();
    }
    // A step with no key tells no instances apart, so the modules of a chain can share their links.
    let depth =
        module.iter().rposition(|step| step.key != InstanceKey::None).map_or(0, |at| at + 1);
    vec![Link::Set(set.clone(), module.prefix(depth))]
}

fn members(module: &ModuleInstance, set: &Dependencies) -> impl Iterator<Item = Link> {
    let part =
        |block: &BlockAddress| Link::Part((block.clone(), module.shared_with(&block.module)));
    let included = set.included().iter().map(|inner| Link::Set(inner.clone(), module.clone()));
    set.own_blocks().iter().map(part).chain(included)
}

/// All that `users` use, however indirectly.
pub(super) fn dependencies(state: &State, users: &[&ObjectKey]) -> Reached {
    let mut uses: HashMap<Part, HashSet<Link>> = HashMap::default();
    for (ObjectKey { address, .. }, object) in &state.objects {
        let links = links_from(&address.module, &object.dependencies);
        for part in parts_around(address) {
            uses.entry(part).or_default().extend(links.iter().cloned());
        }
    }
    let (mut reached, mut followed) = (HashMap::default(), HashSet::default());
    for (at, key) in users.iter().enumerate() {
        let Some(object) = state.objects.get(key) else { continue };
        let mut pending = links_from(&key.address.module, &object.dependencies);
        while let Some(link) = pending.pop() {
            match link {
                _ if !followed.insert(link.clone()) => {}
                Link::Set(set, module) => pending.extend(members(&module, &set)),
                Link::Part(part) => {
                    pending.extend(uses.get(&part).into_iter().flatten().cloned());
                    reached.insert(part, at);
                }
            }
        }
    }
    Reached(reached)
}

/// The addresses of `used`, and of all that uses them, however indirectly.
pub(super) fn with_dependants<'a>(state: &'a State, used: Vec<&'a Address>) -> HashSet<Address> {
    let mut users: HashMap<Link, Vec<User<'a>>> = HashMap::default();
    let mut pending = Vec::new();
    for (ObjectKey { address, .. }, object) in &state.objects {
        let links = links_from(&address.module, &object.dependencies);
        pending.extend(links.into_iter().map(|link| (link, User::Object(address))));
        while let Some((link, user)) = pending.pop() {
            if let Link::Set(set, module) = &link
                && !users.contains_key(&link)
            {
                pending
                    .extend(members(module, set).map(|member| (member, User::Set(link.clone()))));
            }
            users.entry(link).or_default().push(user);
        }
    }
    let (mut found, mut pending) =
        (HashSet::default(), Vec::from_iter(used.into_iter().map(User::Object)));
    while let Some(user) = pending.pop() {
        match user {
            User::Set(link) => pending.extend(users.remove(&link).into_iter().flatten()),
            User::Object(address) if found.insert(address.clone()) => {
                let links = parts_around(address).map(Link::Part);
                pending.extend(links.filter_map(|link| users.remove(&link)).flatten());
            }
            User::Object(_) => {}
        }
    }
    found
}

enum User<'a> {
    Object(&'a Address),
    Set(Link),
}
