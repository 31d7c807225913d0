//! Destroys and creates that look like a rename.

use std::collections::BTreeMap;
use std::hash::Hash;

use esker_lang::Config;
use esker_plan::{Change, Plan, Suggestion};

use esker_value::{Address, InstanceKey, Region, Value};
use foldhash::{HashMap, HashSet};

use crate::resource::contradiction;

/// A delete and a create that look like the same object.
#[derive(Clone, Copy)]
struct Pair<'a> {
    from: &'a Address,
    to: &'a Address,
}

/// The fewest `moved` blocks that turn each such pair into a move.
pub(super) fn moves<'a>(config: &Config, plan: &'a Plan) -> Vec<Suggestion> {
    let [deletes, creates] = plan.possible_moves();
    if deletes.is_empty() {
        return Vec::new();
    }
    let pair = |(old, new): (&'a Change, &'a Change)| Pair {
        from: &old.key.address,
        to: &new.key.address,
    };
    widen(config, plan, &Vec::from_iter(twins(&deletes, &creates).into_iter().map(pair)))
}

/// The parts of an object at the positions that are known in a create.
fn known_parts<'a>(object: &'a Value, is_known: &[bool]) -> Vec<&'a Value> {
    object.items().iter().zip(is_known).filter(|(_, known)| **known).map(|(it, _)| it).collect()
}

/// Each delete with the create that looks like the same object. They may be in different plans.
pub fn twins<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> Vec<(&'a Change, &'a Change)> {
    let kind = |change: &'a Change| (&change.key.address.resource.type_name, &change.provider);
    let mut shapes: BTreeMap<_, Vec<&Change>> = BTreeMap::new();
    for &create in creates {
        let is_known: Vec<bool> = create.after.items().iter().map(|it| !it.has_unknown()).collect();
        // Those that have more to compare choose first.
        let unknowns = is_known.iter().filter(|known| !**known).count();
        shapes.entry((unknowns, kind(create), is_known)).or_default().push(create);
    }
    let (mut pairs, mut paired) = (Vec::new(), HashSet::default());
    for ((_, own_kind, is_known), creates) in shapes {
        let mut alike: HashMap<Vec<&Value>, [Vec<&Change>; 2]> = HashMap::default();
        for create in creates {
            alike.entry(known_parts(&create.after, &is_known)).or_default()[1].push(create);
        }
        let free = deletes.iter().filter(|it| kind(it) == own_kind && !paired.contains(&it.key));
        for delete in free {
            if let Some([old, _]) = alike.get_mut(&known_parts(&delete.before, &is_known)) {
                old.push(delete);
            }
        }
        for mut sides in alike.into_values() {
            // Objects with equal attributes are told apart by the parts that their addresses share.
            let mut found = pair_by(&mut sides, |it| (&it.module, &it.key));
            found.extend(pair_by(&mut sides, |it| {
                (it.module.iter().map(|step| &step.key).collect::<Vec<_>>(), &it.resource, &it.key)
            }));
            found.extend(pair_by(&mut sides, |it| (&it.resource, &it.key)));
            found.extend(pair_by(&mut sides, |it| &it.key));
            found.extend(pair_by(&mut sides, |_| ()));
            found.retain(|(old, new)| contradiction(&new.after, &old.before).is_none());
            paired.extend(found.iter().map(|(old, _)| &old.key));
            pairs.extend(found);
        }
    }
    pairs
}

/// Takes out each delete and create that are the only ones with some part of an address in common.
fn pair_by<'a, K: Eq + Hash>(
    sides: &mut [Vec<&'a Change>; 2],
    part_of: impl Fn(&'a Address) -> K,
) -> Vec<(&'a Change, &'a Change)> {
    let mut groups: HashMap<K, [Vec<&Change>; 2]> = HashMap::default();
    for (side, changes) in sides.iter_mut().enumerate() {
        for change in changes.drain(..) {
            groups.entry(part_of(&change.key.address)).or_default()[side].push(change);
        }
    }
    let mut found = Vec::new();
    for [old, new] in groups.into_values() {
        if let ([old], [new]) = (&old[..], &new[..]) {
            found.push((*old, *new));
        } else {
            sides[0].extend(old);
            sides[1].extend(new);
        }
    }
    found
}

/// The moves that could stand for a pair, widest first.
fn candidates(config: &Config, Pair { from, to }: Pair<'_>) -> Vec<Suggestion> {
    let exact = Suggestion { from: from.clone().into(), to: to.clone().into() };
    let mut found = vec![exact.clone()];
    let mut ends = exact.from.and_outwards().zip(exact.to.and_outwards());
    while let Some((old, new)) = ends.next()
        && old != new
    {
        if old.resource.is_none() {
            found.push(Suggestion { from: old.clone(), to: new.clone() });
        }
        if old.key() != new.key() {
            break;
        }
        let [old, new] = [old, new].map(|end| end.with_key(InstanceKey::None));
        let is_gone = match &old.resource {
            Some(_) => config.declaration(from).is_none(),
            None => config.module_at(&old.module).is_none(),
        };
        let name = |end: &Region| {
            (end.resource.clone(), end.resource.is_none().then(|| end.module.last().cloned()))
        };
        let is_renamed = name(&old) != name(&new);
        found.extend(is_gone.then_some(Suggestion { from: old, to: new }));
        if is_renamed {
            break;
        }
    }
    found.dedup();
    found.reverse();
    found
}

/// A move of a whole block or module is suggested only if every object that it moves is paired.
fn widen(config: &Config, plan: &Plan, pairs: &[Pair<'_>]) -> Vec<Suggestion> {
    let candidates: Vec<_> = pairs.iter().map(|pair| candidates(config, *pair)).collect();
    let mut served: HashMap<&Suggestion, usize> = HashMap::default();
    candidates.iter().flatten().for_each(|it| *served.entry(it).or_default() += 1);
    let mut within: HashMap<Region, usize> = served.keys().map(|it| (it.from.clone(), 0)).collect();
    let stored = plan.prior.objects.keys().filter(|_| !pairs.is_empty());
    for key in stored.filter(|key| {
        key.deposed.is_none() && key.address.resource.mode == esker_value::Mode::Managed
    }) {
        for region in Region::from(key.address.clone()).and_outwards() {
            let whole =
                (*region.key() != InstanceKey::None).then(|| region.with_key(InstanceKey::None));
            for region in whole.into_iter().chain([region]) {
                within.entry(region).and_modify(|count| *count += 1);
            }
        }
    }
    let widest = candidates.iter().filter_map(|all| {
        all.iter().find(|it| served[it] == within[&it.from]).or(all.last()).cloned()
    });
    let mut suggestions: Vec<Suggestion> = widest.collect();
    suggestions.sort();
    suggestions.dedup();
    suggestions
}
