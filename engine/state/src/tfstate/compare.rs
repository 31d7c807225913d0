//! Comparing states that different programs wrote.

use serde_json::Value as Json;

use crate::payload::split;
use crate::{Object, State, Status};

/// Whether both states have the same objects, attributes and outputs. It ignores the fields that
/// one program writes and another leaves out, such as Esker's own.
pub fn have_same_objects(a: &State, b: &State) -> bool {
    let is_tainted = |object: &Object| object.status == Status::Tainted;
    a.objects.keys().eq(b.objects.keys())
        && a.outputs.keys().eq(b.outputs.keys())
        && a.objects.values().zip(b.objects.values()).all(|(a, b)| {
            is_tainted(a) == is_tainted(b)
                && a.payload.skips_destroy() == b.payload.skips_destroy()
                && have_same_field(&a.payload.0, &b.payload.0, "attributes")
        })
        && a.outputs
            .values()
            .zip(b.outputs.values())
            .all(|(a, b)| have_same_field(&a.0, &b.0, "value"))
}

fn have_same_field(a: &str, b: &str, name: &str) -> bool {
    let field = |json| serde_json::from_str::<Json>(split(json).ok()?.get(name)?.get()).ok();
    field(a).is_some_and(|value| Some(value) == field(b))
}
