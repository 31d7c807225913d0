//! Between the values that authors and users handle and those that state holds.

use esker_value::{Type, Value};
use foldhash::{HashMap, HashSet};

use crate::layout::{Field, Layout, without_unknowns};
use crate::plan::pairing;

/// Values that are already the results of their attribute's state function.
struct Results(HashSet<(*const Field, Value)>);

impl Results {
    fn among(layout: &Layout, objects: &[&Value]) -> Self {
        let mut found = HashSet::default();
        for object in objects {
            map_functional(layout, object, |field, value| {
                found.insert((std::ptr::from_ref(field), value.clone()));
                value.clone()
            });
        }
        Self(found)
    }

    fn holds(&self, field: &Field, value: &Value) -> bool {
        self.0.contains(&(std::ptr::from_ref(field), value.clone()))
    }
}

/// Changes each attribute that has a state function and is not null.
fn map_functional(
    layout: &Layout,
    object: &Value,
    mut change: impl FnMut(&Field, &Value) -> Value,
) -> Value {
    layout.rewrite(object, |it| it.has_state_funcs, &mut |field, value| {
        let applies = field.behaviour.state_func.is_some() && !value.is_null();
        if applies { change(field, value) } else { value.clone() }
    })
}

fn result_of(field: &Field, value: &Value) -> Value {
    match field.behaviour.state_func.as_ref().zip(value.as_str()) {
        Some((function, text)) => function(text).into(),
        // What is known of an unknown, such as its prefix, does not hold of the result.
        None => Value::unknown(Type::STRING),
    }
}

/// Runs the state functions, but not on a value that one of `stored` holds. An author left
/// that one alone, and it is a result already.
fn with_state_funcs(layout: &Layout, object: &Value, stored: &[&Value]) -> Value {
    if !layout.has_state_funcs {
        return object.clone();
    }
    let results = Results::among(layout, stored);
    map_functional(layout, object, |field, value| match value.as_str() {
        Some(_) if results.holds(field, value) => value.clone(),
        _ => result_of(field, value),
    })
}

/// Runs the state functions on a configuration, but not on what `ignore_changes` took from state.
pub(crate) fn configured_results(layout: &Layout, config: &Value, written: &Value) -> Value {
    if !layout.has_state_funcs || config == written {
        return with_state_funcs(layout, config, &[]);
    }
    let written = Results::among(layout, &[written]);
    map_functional(layout, config, |field, value| match written.holds(field, value) {
        false if !value.is_unknown() && field.data.default.as_ref() != Some(value) => value.clone(),
        _ => result_of(field, value),
    })
}

/// A configuration that is fit to send. Where `ignore_changes` took a state function's result from
/// state, it has a real value with that result, or null if none is known.
pub(crate) fn real_values(layout: &Layout, config: &Value, written: &Value) -> Value {
    if !layout.has_state_funcs || config == written {
        return config.clone();
    }
    let mut sources = HashMap::default();
    map_functional(layout, written, |field, value| {
        for form in [result_of(field, value), value.clone()] {
            sources.insert((std::ptr::from_ref(field), form), value.clone());
        }
        value.clone()
    });
    map_functional(layout, config, |field, value| {
        let source = sources.get(&(std::ptr::from_ref(field), value.clone()));
        let source = source.or(Some(value).filter(|value| result_of(field, value) == **value));
        source.cloned().unwrap_or(Value::null(Type::STRING))
    })
}

/// What state holds for an object that an author made from `start`.
pub(crate) fn stored(layout: &Layout, object: &Value, start: &Value, prior: &Value) -> Value {
    if object == prior {
        return prior.clone();
    }
    let object = with_state_funcs(layout, &without_unknowns(object), &[start, prior]);
    let object = keeping_equals(layout, &object, start);
    if object == *prior { prior.clone() } else { object }
}

/// Like `stored`, when the author's functions cannot be run: a real value becomes null.
pub(crate) fn stored_blindly(layout: &Layout, object: &Value, start: &Value) -> Value {
    let results = Results::among(layout, &[start]);
    map_functional(layout, &without_unknowns(object), |field, value| {
        if results.holds(field, value) { value.clone() } else { Value::null(Type::STRING) }
    })
}

/// `new`, with the value of `old` wherever an attribute's own equality holds.
fn keeping_equals(layout: &Layout, new: &Value, old: &Value) -> Value {
    if !layout.has_equalities {
        return new.clone();
    }
    let items = layout.zip(new, old).map(|(field, new, old)| match field.inner() {
        _ if field.is_equal(old, new) => old.clone(),
        Some(inner) if inner.has_equalities => {
            let olds = field.objects(old);
            let mut sources = vec![None; field.objects(new).len()];
            let known: Vec<Value> = olds.iter().map(without_unknowns).collect();
            for (old, at) in olds.iter().zip(pairing::partners(field, old, &known, new)) {
                at.into_iter().for_each(|at| sources[at] = Some(old));
            }
            field.map_objects(new, |at, new| match sources[at] {
                Some(old) => keeping_equals(inner, new, old),
                None => new.clone(),
            })
        }
        _ => new.clone(),
    });
    new.with_items(items.collect())
}
