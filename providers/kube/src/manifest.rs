//! Between an object as Esker has it and as Kubernetes does, which spells names in another way.

use esker_provider::{Diagnostic, Result};
use esker_value::json::{Plain, decode_untyped};
use esker_value::schema::{Attribute, Block, Nesting};
use esker_value::{Path, Text, Value, View, convert};
use serde_json::{Map, Value as Json};

use crate::kind::{Kind, id_of, part, with_part};

pub fn spelled<'a>(name: &'a Text, attribute: &'a Attribute) -> &'a str {
    attribute.original_name.as_ref().unwrap_or(name)
}

/// The fields that can be set and are. The server refuses a null.
pub fn to_json(block: &Block, object: &Value) -> Json {
    let fields = block.iter().filter(|(_, attribute)| attribute.is_settable());
    let fields = fields
        .map(|(name, it)| (spelled(name, it).into(), field_to_json(it, part(object, &[name]))));
    Json::Object(fields.filter(|(_, json)| !json.is_null()).collect())
}

fn field_to_json(attribute: &Attribute, value: &Value) -> Json {
    match attribute.nested() {
        _ if value.is_null() || value.is_unknown() => Json::Null,
        Some(nested) if nested.nesting == Nesting::Single => to_json(&nested.block, value),
        Some(nested) => collect(value, |object| to_json(&nested.block, object)),
        None if attribute.ty().has_dynamic() => plain(value),
        // Within `any`, the engine has not converted it.
        None => plain(&convert(value, attribute.constraint()).unwrap_or_else(|_| value.clone())),
    }
}

fn collect(value: &Value, each: impl Fn(&Value) -> Json) -> Json {
    match value.as_fields() {
        Some(fields) => {
            let set = fields.iter().filter(|(_, item)| !item.is_null());
            Json::Object(set.map(|(key, item)| (key.to_string(), each(item))).collect())
        }
        None => value.items().iter().map(each).collect(),
    }
}

fn plain(value: &Value) -> Json {
    match value.view() {
        View::List(_) | View::Set(_) | View::Tuple(_) | View::Map(_) | View::Object(_) => {
            collect(value, plain)
        }
        _ => serde_json::to_value(Plain(value)).unwrap_or_default(),
    }
}

/// JSON in the schema's spelling, without the fields that the schema lacks.
fn respelled(block: &Block, json: &Json) -> Json {
    let field = |(name, attribute): (&Text, &Attribute)| {
        let json = json.get(spelled(name, attribute)).filter(|json| !json.is_null())?;
        Some((name.to_string(), field_respelled(attribute, json)))
    };
    Json::Object(block.iter().filter_map(field).collect::<Map<_, _>>())
}

fn field_respelled(attribute: &Attribute, json: &Json) -> Json {
    let Some(nested) = attribute.nested() else { return json.clone() };
    let each = |json| respelled(&nested.block, json);
    match (nested.nesting, json) {
        (Nesting::Single, _) => each(json),
        (_, Json::Object(all)) => all.iter().map(|(key, json)| (key.clone(), each(json))).collect(),
        (_, Json::Array(all)) => all.iter().map(each).collect(),
        _ => json.clone(),
    }
}

impl Kind {
    /// The object that a manifest stands for. Its `wait` and `force_conflicts` are those of `like`.
    pub fn to_object(&self, manifest: &Json, like: &Value) -> Result<Value> {
        let loose = decode_untyped(&respelled(&self.manifest, manifest).to_string())?;
        let mut object = typed(&self.schema.block, &loose).map_err(|cause| {
            Diagnostic::error("The object in the cluster does not match its CRD")
                .detail(&cause.summary)
                .help("list the same CRD in `crds` that is installed in the cluster")
        })?;
        for name in ["force_conflicts", "wait"].into_iter().filter(|name| like.get(name).is_some())
        {
            object = with_part(&object, &[name], part(like, &[name]).clone());
        }
        Ok(self.spelled_like(&with_part(&object, &["id"], id_of(&object)), like))
    }

    /// Where the schema says `any`, one manifest has several values, such as a list and a tuple.
    /// This takes those of `like`, so that only a change to the manifest is a change.
    pub fn spelled_like(&self, object: &Value, like: &Value) -> Value {
        fn within(exact: &Block, object: &Value, like: &Value) -> Value {
            let open = exact.iter().filter(|(_, it)| it.is_settable() && it.ty().has_dynamic());
            open.fold(object.clone(), |object, (name, attribute)| {
                let (new, old) = (part(&object, &[name]), part(like, &[name]));
                let is_same = || field_to_json(attribute, new) == field_to_json(attribute, old);
                let value = match attribute.nested() {
                    Some(nested) if nested.nesting == Nesting::Single => {
                        within(&nested.block, new, old)
                    }
                    _ if new.is_null() && !old.is_null() => new.clone(),
                    _ if !new.has_unknown() && is_same() => old.clone(),
                    _ => new.clone(),
                };
                with_part(&object, &[name], value)
            })
        }
        within(&self.manifest, object, like)
    }

    /// The attribute that the server means by a field such as `.spec.agentPool.id`, as far as
    /// that can be told.
    pub fn path_of(&self, field: &str) -> Path {
        let (mut path, mut block) = (Path::root(), Some(&self.manifest));
        for step in field.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let mut members = block.into_iter().flat_map(Block::iter);
            if let Some((name, attribute)) = members.find(|(name, it)| spelled(name, it) == step) {
                (path, block) = (path.attr(name), attribute.nested().map(|nested| &nested.block));
            } else if let Ok(index) = step.parse() {
                path = path.index(index);
            } else {
                break;
            }
        }
        path
    }
}

/// Whatever is missing is null, even if it is required, since another manager may have removed it.
fn typed(block: &Block, loose: &Value) -> Result<Value> {
    let member = |(name, attribute): (&Text, &Attribute)| {
        let value = part(loose, &[name]);
        let Some(nested) = attribute.nested().filter(|_| !value.is_null()) else {
            let misfit = |_| {
                Diagnostic::error(format!("`{name}` is not a valid {}.", attribute.ty().describe()))
            };
            return convert(value, attribute.constraint()).map_err(misfit);
        };
        let element = nested.block.ty();
        let objects =
            || value.items().iter().map(|it| typed(&nested.block, it)).collect::<Result<Vec<_>>>();
        Ok(match (nested.nesting, value.as_fields()) {
            (Nesting::Single, _) => typed(&nested.block, value)?,
            (Nesting::Map, keys) => {
                Value::map(element, keys.unwrap_or_default().keys().iter().zip(objects()?))
            }
            _ => Value::list(element, objects()?),
        })
    };
    Ok(Value::object_of(block.names(), block.iter().map(member).collect::<Result<_>>()?))
}
