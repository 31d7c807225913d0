//! Providers see no marks, so the marks are taken off an object and put back around each call.

use esker_provider::protocol;
use esker_value::{Marks, Value};

pub(crate) fn unmarked(object: &protocol::Instance) -> protocol::Instance {
    object.with_value(object.value.unmarked_deep())
}

/// An upgrade may move a secret away from its stored path, so it is found again by its value.
pub(super) fn mark_repeated_secrets(value: Value, old: &Value) -> Value {
    let paths = old.marked_paths(Marks::SENSITIVE);
    let secrets: Vec<&Value> =
        paths.iter().filter_map(|path| old.at(path)).filter(|it| !it.is_null()).collect();
    fn mark(value: &Value, secrets: &[&Value]) -> Value {
        match secrets.contains(&value) {
            true => value.clone().with_marks(Marks::SENSITIVE),
            false => {
                value.with_items(value.items().iter().map(|item| mark(item, secrets)).collect())
            }
        }
    }
    mark(&value, &secrets)
}

pub(crate) fn have_same_marks(a: &Value, b: &Value, marks: Marks) -> bool {
    !(a.deep_marks() | b.deep_marks()).intersects(marks)
        || a.marked_paths(marks) == b.marked_paths(marks)
}
