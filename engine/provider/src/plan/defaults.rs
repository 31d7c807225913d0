//! Finds the changes that come from a default rather than from the configuration.

use esker_value::schema::Nesting;
use esker_value::{Path, Value};

use crate::layout::{Field, Layout, NULL, is_present, item};
use crate::protocol::Effect;

/// One place in the configuration, in what is wanted, and in the prior object.
type Sides<T> = [T; 3];

fn effect(path: &Path, rule: String) -> Effect {
    Effect { path: path.clone(), rule, replaces: false }
}

pub(super) fn in_object(
    layout: &Layout,
    sides: Sides<&Value>,
    path: &Path,
    found: &mut Vec<Effect>,
) {
    if !layout.has_defaults || !is_present(sides[0]) {
        return;
    }
    for (at, field) in layout.fields.iter().enumerate() {
        let sides @ [config, wanted, prior] = sides.map(|object| item(object, at));
        if field.satisfies(wanted, prior) {
            continue;
        }
        let path = path.attr(&field.name);
        match &field.nested {
            _ if config.is_null() && field.data.default.is_some() => {
                found.push(effect(&path, "It is not set, so it takes its default.".into()));
            }
            Some((Nesting::Single, inner)) => in_object(inner, sides, &path, found),
            Some((Nesting::Set, inner)) => {
                let defaulted = gains_default(inner, sides.map(|set| set.items().iter().collect()));
                found.extend(defaulted.map(|Field { name, .. }| {
                    effect(&path, format!("`{name}` is not set, so it takes its default."))
                }));
            }
            Some((_, inner)) => {
                for step in (0..config.items().len()).map(|at| config.step_to(at)) {
                    let sides = sides.map(|it| it.at(std::slice::from_ref(&step)).unwrap_or(&NULL));
                    in_object(inner, sides, &path.join(step), found);
                }
            }
            None => {}
        }
    }
}

/// Elements of a set have no identity, so this looks for an attribute that is left out somewhere
/// and has its default in more of them than before.
fn gains_default<'a>(layout: &'a Layout, objects: Sides<Vec<&Value>>) -> Option<&'a Field> {
    layout.fields.iter().enumerate().find_map(|(at, field)| {
        let column = |side: usize| objects[side].iter().filter_map(|object| object.items().get(at));
        let count =
            |side| column(side).filter(|it| field.data.default.as_ref() == Some(it)).count();
        if column(0).any(Value::is_null) && count(1) > count(2) {
            return Some(field);
        }
        let inner = field.inner().filter(|inner| inner.has_defaults)?;
        gains_default(
            inner,
            [0, 1, 2].map(|side| column(side).flat_map(|it| field.objects(it)).collect()),
        )
    })
}
