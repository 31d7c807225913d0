//! Carrying what is secret on one side of a change over to the other.

use esker_value::{Marks, Schema, Step, Text, Value};
use foldhash::HashMap;

/// Where any of several values is secret. All elements of a sequence count as one place.
#[derive(Default)]
pub(crate) struct Mask {
    is_whole: bool,
    fields: HashMap<Text, Mask>,
    elements: Option<Box<Mask>>,
}

impl Mask {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut mask = Self::default();
        values.into_iter().for_each(|value| mask.add(value));
        mask
    }

    fn add(&mut self, value: &Value) {
        self.is_whole |= value.marks().is_secret();
        if self.is_whole || !value.deep_marks().is_secret() {
            return;
        }
        for (at, item) in value.items().iter().enumerate() {
            match value.as_fields() {
                _ if !item.deep_marks().is_secret() => {}
                Some(fields) => self.fields.entry(fields.keys()[at].clone()).or_default().add(item),
                None => self.elements.get_or_insert_default().add(item),
            }
        }
    }

    /// Conceals those places in `value`, and the whole of any part that has another shape.
    pub fn apply(&self, value: Value) -> Value {
        let items = match (value.as_fields(), &self.elements) {
            _ if self.is_whole => None,
            _ if value.is_null() || value.is_unknown() => return value,
            (_, None) if self.fields.is_empty() => return value,
            (Some(fields), None) => Some(Vec::from_iter(fields.iter().map(|(key, item)| {
                self.fields.get(key).map_or_else(|| item.clone(), |mask| mask.apply(item.clone()))
            }))),
            (None, Some(mask)) if self.fields.is_empty() => value
                .as_sequence()
                .map(|items| items.iter().map(|it| mask.apply(it.clone())).collect()),
            _ => None,
        };
        match items {
            Some(items) => value.with_items(items),
            None => value.with_marks(Marks::CONCEALED),
        }
    }
}

/// Marks what the schema calls secret, and hands the object's own marks to its attributes.
pub(crate) fn mark_object(mut object: Value, schema: Option<&Schema>) -> Value {
    let marks = object.marks();
    if !marks.is_empty() && object.as_fields().is_some() {
        let items = object.items().iter().map(|item| item.clone().with_marks(marks));
        object = object.with_items(items.collect()).without_marks(marks);
    }
    match schema {
        Some(schema) if object.as_fields().is_some() => schema.block.mark_secrets(object),
        _ => object,
    }
}

/// Whether two equal values are sensitive in the same parts.
pub(super) fn has_same_sensitivity(old: &Value, new: &Value) -> bool {
    if (old.marks() | new.marks()).is_sensitive() {
        return old.marks().is_sensitive() == new.marks().is_sensitive();
    }
    !(old.deep_marks() | new.deep_marks()).is_sensitive()
        || old.items().iter().zip(new.items()).all(|(old, new)| has_same_sensitivity(old, new))
}

/// The start of a path into marked objects, as far as it names nothing inside a secret.
pub(crate) fn visible_part<'a>(path: &'a [Step], objects: &[Value; 2]) -> &'a [Step] {
    let mut parts: Vec<&Value> = objects.iter().filter(|it| !it.is_null()).collect();
    for (depth, step) in path.iter().enumerate() {
        if parts.iter().any(|part| part.marks().is_secret()) {
            return &path[..depth];
        }
        // A mask may hide any key inside an element, or inside a part whose shape changes.
        let holds_secret = parts.iter().any(|part| part.deep_marks().is_secret());
        if holds_secret && parts.iter().any(|part| part.as_fields().is_none()) {
            return &path[..depth + usize::from(matches!(step, Step::Index(_)))];
        }
        parts = parts.iter().filter_map(|part| part.at(std::slice::from_ref(step))).collect();
    }
    path
}
