//! Pairing the objects that plans destroy with those that they create with the same settings.

use std::collections::BTreeMap;
use std::hash::Hash;

use esker_plan::Change;
use esker_value::{Address, Value, View};
use foldhash::{HashMap, HashSet};

use crate::resource::contradiction;

/// A delete with its old object, or a create with its new one, in a form that can be compared.
struct End<'a> {
    change: &'a Change,
    object: Value,
}

/// Each delete with the create that looks like the same object. They may be in different plans.
pub fn twins<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> Vec<(&'a Change, &'a Change)> {
    let kind = |change: &'a Change| (&change.key.address.resource.type_name, &change.provider);
    let kinds = HashSet::from_iter(deletes.iter().map(|it| kind(it)));
    let deletes = Vec::from_iter(
        deletes.iter().map(|change| End { change, object: without_zeros(&change.before) }),
    );
    let creates = creates.iter().filter(|it| kinds.contains(&kind(it)));
    let creates =
        Vec::from_iter(creates.map(|change| End { change, object: without_zeros(&change.after) }));
    let mut shapes: BTreeMap<_, Vec<&End<'a>>> = BTreeMap::new();
    for create in &creates {
        let is_known: Vec<bool> =
            create.object.items().iter().map(|it| !it.has_unknown()).collect();
        // Those that have more to compare choose first.
        let unknowns = is_known.iter().filter(|known| !**known).count();
        shapes.entry((unknowns, kind(create.change), is_known)).or_default().push(create);
    }
    let (mut pairs, mut paired) = (Vec::new(), HashSet::default());
    for ((_, own_kind, is_known), creates) in shapes {
        let mut alike: HashMap<Vec<&Value>, [Vec<&End<'a>>; 2]> = HashMap::default();
        for create in creates {
            alike.entry(known_parts(&create.object, &is_known)).or_default()[1].push(create);
        }
        let is_free = |it: &&End<'a>| {
            kind(it.change) == own_kind && !paired.contains(&std::ptr::from_ref(it.change))
        };
        for delete in deletes.iter().filter(is_free) {
            if let Some([old, _]) = alike.get_mut(&known_parts(&delete.object, &is_known)) {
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
            found.retain(|(old, new)| contradiction(&new.object, &old.object).is_none());
            paired.extend(found.iter().map(|(old, _)| std::ptr::from_ref(old.change)));
            pairs.extend(found.into_iter().map(|(old, new)| (old.change, new.change)));
        }
    }
    pairs
}

/// The older SDK stores a zero value for an argument that a plan has as null.
fn without_zeros(value: &Value) -> Value {
    let is_zero = match value.view() {
        View::Null | View::Unknown => return value.clone(),
        View::Bool(is_set) => !is_set,
        View::Number(number) => number.is_zero(),
        View::String(text) => text.is_empty(),
        _ if value.items().is_empty() => true,
        _ => return value.with_items(value.items().iter().map(without_zeros).collect()),
    };
    if is_zero { Value::null(value.ty()) } else { value.clone() }
}

/// The parts of an object at the positions that are known in a create.
fn known_parts<'a>(object: &'a Value, is_known: &[bool]) -> Vec<&'a Value> {
    object.items().iter().zip(is_known).filter(|(_, known)| **known).map(|(it, _)| it).collect()
}

/// Takes out each delete and create that are the only ones with some part of an address in common.
fn pair_by<'e, 'a, K: Eq + Hash>(
    sides: &mut [Vec<&'e End<'a>>; 2],
    part_of: impl Fn(&'a Address) -> K,
) -> Vec<(&'e End<'a>, &'e End<'a>)> {
    let mut groups: HashMap<K, [Vec<&End<'a>>; 2]> = HashMap::default();
    for (side, ends) in sides.iter_mut().enumerate() {
        for end in ends.drain(..) {
            groups.entry(part_of(&end.change.key.address)).or_default()[side].push(end);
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use esker_plan::Action;
    use esker_value::Type;

    use super::*;

    fn change(action: Action, [name, policy, tags]: [Value; 3]) -> Change {
        let object = Value::object([("name", name), ("policy", policy), ("tags", tags)]);
        let provider =
            Arc::new("provider[\"registry.opentofu.org/hashicorp/aws\"]".parse().unwrap());
        let address: Address = "aws_sns_topic.it".parse().unwrap();
        Change::new(address.into(), provider, action, object.clone(), object)
    }

    #[test]
    fn a_stored_zero_is_the_same_as_an_argument_that_is_left_out() {
        let no_tags = Value::map(Type::STRING, Vec::<(&str, Value)>::new());
        let old = change(Action::Delete, ["events".into(), "".into(), no_tags]);
        let new = |name: &str| {
            change(
                Action::Create,
                [name.into(), Value::null(Type::STRING), Value::null(Type::map(Type::STRING))],
            )
        };
        assert_eq!(twins(&[&old], &[&new("events")]).len(), 1);
        assert_eq!(twins(&[&old], &[&new("other")]).len(), 0);
    }
}
