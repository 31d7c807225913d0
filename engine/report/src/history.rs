//! How two stored versions of a value differ, part by part.

use std::collections::BTreeMap;

use esker_value::{Path, Step, TypeKind, Value};

use crate::diff::Mask;

/// What is secret on one side is marked on both.
pub struct Difference {
    pub path: Path,
    pub before: Value,
    pub after: Value,
}

/// Types do not count, as a pushed state has none, and a null is the same as an absent part.
pub fn differences(before: &Value, after: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(&Path::root(), before, after, &mut found);
    found
}

/// The smallest parts that can be named and shown, but for nulls.
pub fn leaves(value: &Value) -> Vec<(Path, &Value)> {
    let (mut found, mut pending) = (Vec::new(), vec![(Path::root(), value)]);
    while let Some((path, value)) = pending.pop() {
        if has_named_parts(value) && !value.items().is_empty() {
            let parts = value.items().iter().enumerate().rev();
            pending.extend(parts.map(|(at, part)| (path.join(value.step_to(at)), part)));
        } else if !value.is_null() {
            found.push((path, value));
        }
    }
    found
}

fn has_named_parts(value: &Value) -> bool {
    let is_sequence =
        value.as_sequence().is_some() && !matches!(value.ty().kind(), TypeKind::Set(_));
    !value.marks().is_secret() && (is_sequence || value.as_fields().is_some())
}

fn compare(path: &Path, before: &Value, after: &Value, found: &mut Vec<Difference>) {
    if is_same(before, after) {
        return;
    }
    let sides = [before, after];
    // An object that comes or goes is shown by its attributes.
    let is_keyed = |it: &&Value| {
        (has_named_parts(it) && it.as_fields().is_some()) || (path.is_empty() && it.is_null())
    };
    // In a sequence, a secret may have moved to another position.
    let is_indexed = |it: &&Value| {
        has_named_parts(it) && it.as_sequence().is_some() && !it.deep_marks().is_secret()
    };
    if sides.iter().all(is_keyed) {
        let mut steps = BTreeMap::new();
        for side in sides {
            let keys = side.as_fields().unwrap_or_default().keys().iter().enumerate();
            steps.extend(keys.map(|(at, key)| (key, side.step_to(at))));
        }
        for (key, step) in steps {
            let [before, after] = sides.map(|side| side.get(key).cloned().unwrap_or(Value::NULL));
            compare(&path.join(step), &before, &after, found);
        }
    } else if sides.iter().all(is_indexed) && before.items().len() == after.items().len() {
        for (at, (before, after)) in before.items().iter().zip(after.items()).enumerate() {
            compare(&path.join(Step::Index(at)), before, after, found);
        }
    } else {
        let mask = Mask::of(sides);
        let [before, after] = sides.map(|side| mask.apply(side.clone()));
        found.push(Difference { path: path.clone(), before, after });
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    let have_same_shape = match (a.as_fields(), b.as_fields()) {
        (Some(a), Some(b)) => a.keys() == b.keys(),
        _ => a.as_sequence().zip(b.as_sequence()).is_some_and(|(a, b)| a.len() == b.len()),
    };
    match have_same_shape {
        true => a.items().iter().zip(b.items()).all(|(a, b)| is_same(a, b)),
        false => a == b || (a.is_null() && b.is_null()),
    }
}
