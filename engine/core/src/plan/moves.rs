//! The moves that need no `moved` block: adding `count` to a block makes its object the first
//! instance, and removing `count` undoes that. Without them either edit would destroy the object.

use esker_lang::{Config, Repetition};
use esker_state::{ObjectKey, State};
use esker_value::{Address, InstanceKey, Mode, ModuleStep};
use foldhash::HashMap;

/// Moves objects within `state`, and gives the old address of each by its new one.
pub(crate) fn imply_moves(config: &Config, state: &mut State) -> HashMap<Address, Address> {
    let is_taken = |address: &Address| {
        let mut from_there = state.objects.range(ObjectKey::from(address.clone())..);
        from_there.next().is_some_and(|(key, _)| key.address == *address)
    };
    let mut moves = HashMap::default();
    let mut moving = Vec::new();
    for key in state.objects.keys().filter(|key| key.address.resource.mode == Mode::Managed) {
        let Some(to) = destination(config, &key.address).filter(|to| !is_taken(to)) else {
            continue;
        };
        if *moves.entry(to.clone()).or_insert_with(|| key.address.clone()) == key.address {
            moving.push((key.clone(), to));
        }
    }
    for (from, address) in moving {
        let object = state.objects.remove(&from);
        state
            .objects
            .extend(object.map(|object| (ObjectKey { address, deposed: from.deposed }, object)));
    }
    moves
}

fn destination(config: &Config, address: &Address) -> Option<Address> {
    let (mut module, mut moved) = (&config.modules[0], None::<Vec<ModuleStep>>);
    for (at, step) in address.module.iter().enumerate() {
        if let Some(key) = implied_key(&module.module.calls.get(&step.name)?.repetition, &step.key)
        {
            moved.get_or_insert_with(|| address.module.to_vec())[at].key = key;
        }
        module = &config.modules[*module.children.get(&step.name)?];
    }
    let key =
        implied_key(&module.module.resources.get(&address.resource)?.repetition, &address.key);
    (moved.is_some() || key.is_some()).then(|| Address {
        module: moved.map_or_else(|| address.module.clone(), FromIterator::from_iter),
        ..address.with_key(key.unwrap_or_else(|| address.key.clone()))
    })
}

fn implied_key(repetition: &Repetition, key: &InstanceKey) -> Option<InstanceKey> {
    match (repetition, key) {
        (Repetition::Count(_), InstanceKey::None) => Some(InstanceKey::Index(0)),
        (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(0)) => {
            Some(InstanceKey::None)
        }
        _ => None,
    }
}
