//! Where a plan departs from the object that it starts from.

use esker_value::schema::{Block, Nesting};
use esker_value::{Path, Value};
use foldhash::{HashMap, HashSet};

/// The values that a plan loses. The elements of a set cannot be paired, so this compares how often
/// each value of an attribute occurs in all the nested objects together.
pub(super) struct Losses {
    surplus: HashMap<(Path, Value), isize>,
    /// The attributes that the plan leaves unknown.
    unknown: HashSet<Path>,
}

impl Losses {
    pub fn between(schema: &Block, prior: &Value, planned: &Value) -> Self {
        let mut losses = Self { surplus: HashMap::default(), unknown: HashSet::default() };
        losses.count(schema, prior, &Path::root(), 1);
        losses.count(schema, planned, &Path::root(), -1);
        losses
    }

    fn count(&mut self, block: &Block, object: &Value, route: &Path, weight: isize) {
        for ((name, attribute), value) in block.iter().zip(object.items()) {
            let route = route.attr(name);
            if let Some(nested) = attribute.nested() {
                nested
                    .objects(value)
                    .iter()
                    .for_each(|it| self.count(&nested.block, it, &route, weight));
            }
            match value.is_unknown() {
                true => drop(self.unknown.insert(route)),
                false => *self.surplus.entry((route, value.clone())).or_default() += weight,
            }
        }
    }

    pub fn has(&self, route: &Path, value: &Value) -> bool {
        self.surplus.get(&(route.clone(), value.clone())).is_some_and(|count| *count > 0)
    }

    /// Such a loss may only follow from another.
    pub fn is_unknown(&self, route: &Path) -> bool {
        self.unknown.contains(route)
    }
}

/// The narrowest paths that `ignore_changes` can take for the arguments that a plan changes. With each
/// comes whether its planned value is unknown.
pub(super) fn changed_arguments(
    block: &Block,
    prior: &Value,
    planned: &Value,
    path: &Path,
) -> Vec<(Path, bool)> {
    let mut found = Vec::new();
    for ((name, attribute), (old, new)) in
        block.iter().zip(prior.items().iter().zip(planned.items()))
    {
        if old == new || !attribute.is_settable() {
            continue;
        }
        let path = path.attr(name);
        let keys = |value: &Value| value.as_fields().map(|it| it.keys().to_vec());
        let nested =
            attribute.nested().filter(|it| it.nesting != Nesting::Set && !attribute.sensitive);
        match nested.map(|it| (it, it.objects(old), it.objects(new))) {
            Some((nested, olds, news))
                if !olds.is_empty() && olds.len() == news.len() && keys(old) == keys(new) =>
            {
                for (at, (before, after)) in olds.iter().zip(news).enumerate() {
                    let path = if nested.nesting == Nesting::Single {
                        path.clone()
                    } else {
                        path.join(old.step_to(at))
                    };
                    found.extend(changed_arguments(&nested.block, before, after, &path));
                }
            }
            _ => found.push((path, new.is_unknown())),
        }
    }
    found
}
