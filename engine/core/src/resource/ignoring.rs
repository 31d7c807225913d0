//! `ignore_changes`: the configuration, with some parts as the object has them.

use esker_lang::Ignored;
use esker_value::schema::{Block, Nesting};
use esker_value::{Diagnostic, Diagnostics, Path, Step, Type, TypeKind, Value, View};

/// `None` if nothing is ignored.
pub(super) fn apply(
    ignored: &Ignored,
    schema: &Block,
    config: &Value,
    prior: &Value,
) -> Option<Value> {
    let kept = restored(ignored, config, prior)?;
    Some(map_computed(schema, &kept, &|attribute, value| match attribute.is_settable() {
        true => value.clone(),
        false => Value::null(attribute.ty()),
    }))
}

/// `value`, with the ignored parts of `prior`. `None` if nothing is ignored.
pub(super) fn restored(ignored: &Ignored, value: &Value, prior: &Value) -> Option<Value> {
    match ignored {
        Ignored::Nothing => None,
        Ignored::All => Some(prior.clone()),
        Ignored::Paths(paths) => {
            Some(paths.iter().fold(value.clone(), |value, (path, _)| restore(&value, prior, path)))
        }
    }
}

/// Changes each attribute that the provider may set, at any depth.
pub(super) fn map_computed(
    schema: &Block,
    object: &Value,
    change: &dyn Fn(&esker_value::schema::Attribute, &Value) -> Value,
) -> Value {
    let items = schema.iter().zip(object.items()).map(|((_, attribute), item)| {
        let item = if attribute.computed { change(attribute, item) } else { item.clone() };
        match attribute.nested() {
            Some(nested) if nested.nesting == Nesting::Single => {
                map_computed(&nested.block, &item, change)
            }
            Some(nested) => item.with_items(
                item.items().iter().map(|it| map_computed(&nested.block, it, change)).collect(),
            ),
            None => item,
        }
    });
    object.with_items(items.collect())
}

/// `config`, with the part of `prior` at a path. A key comes or goes to match; an element of a
/// list that either side lacks is left as it is configured.
fn restore(config: &Value, prior: &Value, path: &[Step]) -> Value {
    let Some((step, rest)) = path.split_first() else { return prior.clone() };
    let old = prior.position_of(step).map(|at| prior.items()[at].clone().with_marks(prior.marks()));
    match (config.position_of(step), old, step) {
        (Some(at), Some(old), _) => {
            let mut items = config.items().to_vec();
            items[at] = restore(&items[at], &old, rest);
            let is_uniform = config.ty().element().is_none_or(|ty| items[at].ty() == ty);
            if is_uniform { config.with_items(items) } else { config.clone() }
        }
        (_, old, Step::Attr(key) | Step::Key(key)) if rest.is_empty() => {
            with_entry(config, prior, key, old).unwrap_or_else(|| config.clone())
        }
        _ => config.clone(),
    }
}

/// Adds an entry that only `prior` has, or drops one that it lacks.
fn with_entry(
    config: &Value,
    prior: &Value,
    key: &esker_value::Text,
    old: Option<Value>,
) -> Option<Value> {
    let entries = config.as_fields().unwrap_or_default().iter().filter(|(name, _)| *name != key);
    let mut entries: Vec<_> = entries.map(|(name, value)| (name.clone(), value.clone())).collect();
    entries.extend(old.map(|old| (key.clone(), old)));
    let changed = match (config.view(), config.ty().kind()) {
        (View::Unknown, _) => return None,
        (View::Null, _) if entries.is_empty() => return None,
        (_, TypeKind::Map(_)) if entries.is_empty() && prior.is_null() => prior.clone(),
        (_, TypeKind::Map(ty)) if entries.iter().all(|(_, it)| it.ty() == ty) => {
            Value::map(ty, entries)
        }
        // Where the prior object is null, it may be a block, whose attributes are fixed.
        (View::Object(_), _) if prior.as_fields().is_some() => Value::object(entries),
        _ => return None,
    };
    Some(changed.with_marks(config.marks()))
}

/// Checks each path against the schema.
pub(crate) fn check(ignored: &Ignored, type_name: &str, schema: &Block) -> Diagnostics {
    let Ignored::Paths(paths) = ignored else { return Diagnostics::new() };
    let faults =
        paths.iter().filter_map(|(path, span)| Some(fault(path, type_name, schema)?.at(*span)));
    faults.collect()
}

fn fault(path: &Path, type_name: &str, schema: &Block) -> Option<Diagnostic> {
    let mut ty: Type = schema.ty();
    let error = |text: String| {
        Diagnostic::error(format!("Invalid path `{path}` in `ignore_changes`")).detail(text)
    };
    for step in path.iter() {
        ty = match (ty.kind(), step) {
            (TypeKind::Dynamic | TypeKind::Tuple(_), _) => break,
            (TypeKind::Object(object), Step::Attr(name) | Step::Key(name)) => {
                match object.get(name) {
                    Some(inner) => inner,
                    None => {
                        let error =
                            error(format!("`{type_name}` has no attribute `{name}` at that path."));
                        return Some(error.suggest(name, object.names().iter()));
                    }
                }
            }
            (TypeKind::Map(element), Step::Attr(_) | Step::Key(_))
            | (TypeKind::List(element), Step::Index(_)) => element,
            (TypeKind::Set(_), _) => {
                return Some(
                    error("The elements of a set have no keys.".into())
                        .help("ignore the whole set"),
                );
            }
            _ => {
                return Some(error(format!(
                    "The path leads into a {}, which has no such attribute or element.",
                    ty.describe()
                )));
            }
        };
    }
    let [Step::Attr(name)] = &path[..] else { return None };
    (!schema.get(name)?.is_settable()).then(|| {
        Diagnostic::warning(format!("Ignoring `{name}` has no effect"))
            .detail("Only the provider sets it, so it never differs from the configuration.")
    })
}
