//! Destroys and creates that look like a rename.

use esker_lang::Config;
use esker_plan::{Change, Plan, Suggestion};
use esker_value::{Address, InstanceKey, Region};
use foldhash::HashMap;

use super::twins::twins;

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
