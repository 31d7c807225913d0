//! Null and empty, which providers put in each other's place for no reason that a reader cares about.

use esker_value::{Path, Step, Value, View};
use foldhash::HashMap;

fn is_blank(value: &Value) -> bool {
    match value.view() {
        View::List(_) | View::Set(_) | View::Tuple(_) | View::Map(_) | View::Object(_) => {
            value.items().is_empty()
        }
        _ => value.is_null() || value.as_str() == Some(""),
    }
}

/// What the older SDK stores for an argument that was never set.
pub(super) fn is_zero(value: &Value) -> bool {
    is_blank(value) || value.as_bool() == Some(false) || *value == Value::from(0)
}

/// The same for two values that differ only in their blanks. A key still counts, whatever it holds.
fn plain(value: &Value) -> Value {
    let items = || value.items().iter().map(plain);
    match (value.view(), value.as_fields()) {
        _ if is_blank(value) => Value::NULL,
        (_, Some(fields)) => Value::object(fields.keys().iter().zip(items())),
        (View::Set(_), _) => {
            let mut sorted = Vec::from_iter(items());
            sorted.sort_by_cached_key(Value::to_string);
            Value::tuple(sorted)
        }
        (View::List(_) | View::Tuple(_), _) => Value::tuple(items()),
        _ => value.unmarked_deep(),
    }
}

pub(super) fn are_alike(a: Option<&Value>, b: Option<&Value>) -> bool {
    a == b || a.zip(b).is_some_and(|(a, b)| plain(a) == plain(b))
}

fn is_set(value: &Value) -> bool {
    matches!(value.view(), View::Set(_))
}

/// `old`, with the blanks of `new` wherever both are blank.
pub(super) fn settled(old: &Value, new: &Value) -> Value {
    let fits =
        old.ty() == new.ty() || (old.is_null() && old.ty().is_dynamic()) || new.ty().is_dynamic();
    match () {
        () if old == new || (old.marks() | new.marks()).is_secret() => old.clone(),
        () if is_blank(old) && is_blank(new) && fits => new.clone(),
        () if is_set(old) => {
            let public = new.items().iter().filter(|it| !it.deep_marks().is_secret());
            let twins: HashMap<Value, &Value> = public.map(|it| (plain(it), it)).collect();
            let twin = |it: &Value| {
                twins
                    .get(&plain(it))
                    .filter(|twin| twin.ty() == it.ty() && !it.deep_marks().is_secret())
                    .copied()
                    .unwrap_or(it)
                    .clone()
            };
            old.with_items(old.items().iter().map(twin).collect())
        }
        () if old.items().is_empty() => old.clone(),
        () => {
            let item = |(at, item): (usize, &Value)| match new
                .at(&[old.step_to(at)])
                .map(|it| settled(item, it))
            {
                Some(it) if it.ty() == item.ty() || old.ty().element().is_none() => it,
                _ => item.clone(),
            };
            old.with_items(old.items().iter().enumerate().map(item).collect())
        }
    }
}

/// The innermost parts that differ in more than blanks. A set is one part.
pub(super) fn differing_parts(old: &Value, new: &Value) -> Vec<Path> {
    let (mut found, mut pending) = (Vec::new(), vec![Path::root()]);
    while let Some(path) = pending.pop() {
        let steps: Vec<Step> = match (old.at(&path), new.at(&path)) {
            (old, new) if old == new => continue,
            (Some(old), Some(new))
                if let Some((before, after)) = old.as_fields().zip(new.as_fields()) =>
            {
                let added =
                    (0..after.keys().len()).filter(|at| before.get(&after.keys()[*at]).is_none());
                (0..before.keys().len())
                    .map(|at| old.step_to(at))
                    .chain(added.map(|at| new.step_to(at)))
                    .collect()
            }
            (Some(old), Some(new))
                if !is_set(old)
                    && !old.items().is_empty()
                    && old.items().len() == new.items().len() =>
            {
                (0..old.items().len()).map(|at| old.step_to(at)).collect()
            }
            (old, new) => {
                found.extend((!are_alike(old, new)).then_some(path));
                continue;
            }
        };
        pending.extend(steps.into_iter().map(|step| path.join(step)));
    }
    found
}
