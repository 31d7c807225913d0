//! Setting, testing and removing marks.

use esker_value::{Marks, Value};

use crate::call::{Library, Raw};

pub fn register(library: &mut Library) {
    let mut add = |name, change: fn(Value) -> Value| {
        library.add(name, &["value"], move |Raw(value): Raw| change(value)).maybe_null();
    };
    add("ephemeralasnull", |value| ephemeral_as_null(&value));
    add("nonsensitive", |value| value.without_marks(Marks::SENSITIVE | Marks::CONCEALED));
    add("sensitive", |value| value.with_marks(Marks::SENSITIVE));
    library.add("issensitive", &["value"], issensitive).quick();
}

/// An unknown may still gain the mark.
fn issensitive(Raw(value): Raw) -> Option<bool> {
    (!value.is_unknown()).then(|| value.marks().is_sensitive())
}

fn ephemeral_as_null(value: &Value) -> Value {
    let kept = value.marks() - Marks::EPHEMERAL;
    if value.is_unknown() {
        Value::unknown(value.ty()).with_marks(kept)
    } else if value.marks().contains(Marks::EPHEMERAL) {
        Value::null(value.ty()).with_marks(kept)
    } else if value.deep_marks().contains(Marks::EPHEMERAL) || value.has_unknown() {
        value.with_items(value.items().iter().map(ephemeral_as_null).collect())
    } else {
        value.clone()
    }
}
