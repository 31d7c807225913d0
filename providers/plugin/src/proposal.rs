//! The proposed new state, from which a provider starts its plan: the configuration, with what the
//! provider has computed carried over.

use esker_value::Value;
use esker_value::schema::{Attribute, Block, Nested, Nesting, Syntax};

use crate::objects::{NULL, is_present, member};

pub fn propose(block: &Block, prior: &Value, config: &Value) -> Value {
    let items =
        block.iter().zip(config.items()).enumerate().map(|(at, ((_, attribute), wanted))| {
            let old = member(prior, at);
            match attribute.nested() {
                _ if attribute.computed && wanted.is_null() => {
                    if old.is_null() || was_configured(attribute, old) { wanted } else { old }
                        .clone()
                }
                Some(nested) if nested.syntax != Syntax::Either => {
                    propose_nested(nested, old, wanted)
                }
                _ => wanted.clone(),
            }
        });
    config.with_items(items.collect())
}

/// Whether a nested attribute holds what only a configuration can have put there.
fn was_configured(attribute: &Attribute, prior: &Value) -> bool {
    fn holds_input(nested: &Nested, value: &Value) -> bool {
        let mut members =
            nested.objects(value).iter().flat_map(|it| nested.block.iter().zip(it.items()));
        members.any(|((_, attribute), item)| {
            !item.is_null()
                && (!attribute.computed
                    || attribute.nested().is_some_and(|it| holds_input(it, item)))
        })
    }
    let nested = attribute.nested().filter(|nested| nested.syntax == Syntax::Attribute);
    attribute.optional && nested.is_some_and(|nested| holds_input(nested, prior))
}

fn propose_nested(nested: &Nested, prior: &Value, config: &Value) -> Value {
    let mut unused: Vec<&Value> = prior.items().iter().collect();
    let objects = nested.objects(config).iter().enumerate().map(|(at, wanted)| {
        let partner = match nested.nesting {
            Nesting::Single => Some(prior),
            Nesting::List | Nesting::Map => prior.at(&[config.step_to(at)]),
            Nesting::Set => {
                let found = unused.iter().position(|old| could_follow(&nested.block, old, wanted));
                found.map(|at| unused.remove(at))
            }
        };
        propose(&nested.block, partner.unwrap_or(&NULL), wanted)
    });
    nested.with_objects(config, objects.collect())
}

/// Whether a prior object differs from a configured one only in what the provider computes.
fn could_follow(block: &Block, prior: &Value, config: &Value) -> bool {
    let mut sides = block.iter().zip(prior.items().iter().zip(config.items()));
    is_present(prior) == is_present(config)
        && sides.all(|((_, attribute), (old, wanted))| match attribute.nested() {
            _ if old == wanted || (attribute.computed && wanted.is_null()) => true,
            Some(nested) if nested.nesting != Nesting::Set && is_present(wanted) => {
                let (olds, news) = (nested.objects(old), nested.objects(wanted));
                let keys = |value: &'_ Value| value.as_fields().map(|it| it.keys().to_vec());
                olds.len() == news.len()
                    && keys(old) == keys(wanted)
                    && olds.iter().zip(news).all(|(old, new)| could_follow(&nested.block, old, new))
            }
            _ => false,
        })
}

#[cfg(test)]
mod tests {
    use esker_value::Type;
    use esker_value::schema::Shape;

    use super::*;

    fn disks(nesting: Nesting) -> Block {
        let (mut id, mut size) = (
            Attribute::new(Shape::Plain(Type::STRING)),
            Attribute::new(Shape::Plain(Type::NUMBER)),
        );
        (id.computed, size.required) = (true, true);
        let block = Block::new([("id".into(), id), ("size".into(), size)]);
        let nested = Nested { nesting, syntax: Syntax::Blocks, block };
        Block::new([("disk".into(), Attribute::new(Shape::Nested(nested)))])
    }

    fn proposed(nesting: Nesting) -> String {
        let block = disks(nesting);
        let read = |json| esker_value::json::decode(json, block.ty()).unwrap();
        let prior = read(r#"{"disk": [{"id": "a", "size": 1}, {"id": "b", "size": 2}]}"#);
        propose(&block, &prior, &read(r#"{"disk": [{"size": 2}, {"size": 3}]}"#)).to_string()
    }

    #[test]
    fn a_list_is_paired_by_position_and_a_set_by_content() {
        let list = proposed(Nesting::List);
        assert!(list.contains(r#"{id = "a", size = 2}, {id = "b", size = 3}"#), "{list}");
        let set = proposed(Nesting::Set);
        assert!(set.contains(r#"{id = "b", size = 2}"#) && set.contains("{id = null, size = 3}"));
    }
}
