//! Comparing states that different programs wrote.

use serde_json::Value as Json;

use crate::payload::split;
use crate::{Object, State, Status};

/// Whether both states have the same objects, attributes and outputs. It ignores the fields that
/// one program writes and another leaves out, such as Esker's own.
pub fn have_same_objects(a: &State, b: &State) -> bool {
    a.objects.keys().eq(b.objects.keys())
        && a.outputs.keys().eq(b.outputs.keys())
        && a.objects.values().zip(b.objects.values()).all(|(a, b)| is_same_object(a, b))
        && a.outputs
            .values()
            .zip(b.outputs.values())
            .all(|(a, b)| have_same_field(&a.0, &b.0, "value"))
}

pub(crate) fn is_same_object(a: &Object, b: &Object) -> bool {
    (a.status == Status::Tainted) == (b.status == Status::Tainted)
        && (a.payload == b.payload
            || a.payload.skips_destroy() == b.payload.skips_destroy()
                && have_same_field(&a.payload.0, &b.payload.0, "attributes"))
}

/// Whether storing `new` in place of `old` would tell no reader anything. Terraform drops Esker's
/// hints, and spells some fields otherwise, and neither is worth a new version of the file.
pub(crate) fn would_be_same_file(old: &State, new: &State) -> bool {
    let contents = |state| {
        let mut file: Json = serde_json::from_str(&super::write(state).ok()?).ok()?;
        let resources = file["resources"].as_array_mut()?.iter_mut();
        resources.filter_map(|it| it["instances"].as_array_mut()).flatten().for_each(normalize);
        file["outputs"].as_object_mut()?.values_mut().for_each(normalize);
        Some(file)
    };
    old == new
        || have_same_objects(old, new) && contents(old).is_some_and(|it| Some(it) == contents(new))
}

/// For an instance or an output.
fn normalize(item: &mut Json) {
    let Some(fields) = item.as_object_mut() else { return };
    let is_hint = |name: &str| ["esker_concealed", "esker_prevent_destroy"].contains(&name);
    let is_default = |it: &Json| {
        it.is_null() || *it == 0 || *it == false || it.as_array().is_some_and(Vec::is_empty)
    };
    fields.retain(|name, value| !is_hint(name) && !is_default(value));
    if let Some(Json::Array(paths)) = fields.get_mut("sensitive_attributes") {
        paths.sort_by_cached_key(Json::to_string);
    }
}

fn have_same_field(a: &str, b: &str, name: &str) -> bool {
    let field = |json| serde_json::from_str::<Json>(split(json).ok()?.get(name)?.get()).ok();
    field(a).is_some_and(|value| Some(value) == field(b))
}
