//! Maps and objects.

use std::collections::BTreeMap;

use esker_value::{Text, Type, TypeKind, Value, convert, did_you_mean};

use super::{is_sequence, require_mapping, require_ordered, sequence_like, sequence_type_like};
use crate::call::{
    Fault, Known, Library, Nullable, Pending, Raw, Rest, Result, Shallow, StringLists, Strings,
    check_length,
};
use crate::string::texts;

pub fn register(library: &mut Library) {
    library.add("keys", &["map"], keys);
    library
        .add("lookup", &["map", "key", "default"], lookup)
        .typed(lookup_type)
        .maybe_null()
        .quick();
    library.add("merge", &["maps"], merge).typed(merge_type);
    library.add("transpose", &["map"], transpose).typed(|arguments| Ok(arguments[0].ty()));
    library.add("values", &["map"], values).typed(values_type);
    library.add("zipmap", &["keys", "values"], zipmap).typed(zipmap_type);
}

fn keys(Pending(Shallow(map)): Pending<Shallow>) -> Result {
    require_mapping(&map, 0)?;
    Ok(match (map.ty().as_object(), map.as_fields()) {
        (Some(object), _) => Value::tuple(object.names().iter().map(Value::from)),
        (None, Some(fields)) => Value::list(Type::STRING, fields.keys().iter().map(Value::from)),
        (None, None) => Value::unknown(Type::list(Type::STRING)),
    })
}

fn values(Shallow(map): Shallow) -> Result {
    require_mapping(&map, 0)?;
    Ok(sequence_like(&map, map.items().iter().cloned()))
}

fn values_type(arguments: &[Value]) -> Result<Type> {
    let map = &arguments[0];
    require_mapping(map, 0)?;
    Ok(sequence_type_like(map, map.ty().children()))
}

fn lookup(Shallow(map): Shallow, key: Text, Rest(default): Rest<Raw, 0, 1>) -> Result {
    require_mapping(&map, 0)?;
    let default = default.first().map(|Raw(default)| fitted_default(&map, default)).transpose()?;
    map.get(&key).cloned().or(default).ok_or_else(|| {
        let keys = map.as_fields().unwrap_or_default().keys();
        // `try(lookup(...))` fails once for each instance, so a hint must not read a large map.
        let hint =
            Some(keys).filter(|keys| keys.len() <= 100).and_then(|keys| did_you_mean(&key, keys));
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        no_such_key().detail(format!("{}{hint}", Value::from(key)))
    })
}

fn lookup_type(arguments: &[Value]) -> Result<Type> {
    let (map, key) = (&arguments[0], arguments[1].as_str());
    require_mapping(map, 0)?;
    let default = arguments.get(2).map(|default| fitted_default(map, default)).transpose()?;
    match (map.ty().as_object(), key) {
        (Some(object), Some(key)) => {
            let ty = object.get(key).or(default.map(|default| default.ty()));
            ty.ok_or_else(|| no_such_key().quoting(key))
        }
        _ => Ok(super::element_type(map.ty())),
    }
}

fn no_such_key() -> Fault {
    Fault::new("there is no such key, and no default").at(1)
}

fn fitted_default(map: &Value, default: &Value) -> Result {
    let element = super::element_type(map.ty());
    convert(default, element).map_err(|_| {
        let fault = Fault::new("the default must have the type of the map's elements");
        fault.detail(element).at(2)
    })
}

fn merge(Rest(maps): Rest<Nullable<Shallow>>) -> Result {
    let maps: Vec<Value> = maps.into_iter().map(|Nullable(Shallow(map))| map).collect();
    let shared = shared_type(&maps)?;
    check_length(maps.iter().map(|map| map.items().len()).sum())?;
    let entries = maps.iter().filter_map(Value::as_fields).flat_map(|fields| fields.iter());
    let entries = entries.map(|(key, value)| (key, value.clone()));
    Ok(match shared.and_then(Type::element) {
        Some(element) => Value::map(element, entries),
        None => Value::object(entries),
    })
}

/// Checks the arguments of `merge`, and gives their type if they all have the same one.
fn shared_type(maps: &[Value]) -> Result<Option<Type>> {
    let mut follows_untyped = false;
    for (at, map) in maps.iter().enumerate() {
        follows_untyped |= map.ty().is_dynamic();
        // OpenTofu stops checking types at a bare null, and then fails only on an element.
        let adds_nothing =
            map.is_null() || map.is_unknown() || (is_sequence(map.ty()) && map.items().is_empty());
        if !(follows_untyped && adds_nothing) {
            require_mapping(map, at)?;
        }
    }
    Ok(maps.first().map(Value::ty).filter(|first| maps.iter().all(|map| map.ty() == *first)))
}

fn merge_type(maps: &[Value]) -> Result<Type> {
    if let Some(untyped) = maps.iter().position(|map| map.ty().is_dynamic()) {
        return shared_type(&maps[..untyped]).map(|_| Type::DYNAMIC);
    }
    if let Some(shared) = shared_type(maps)? {
        return Ok(shared);
    }
    let mut attributes: Vec<(Text, Type)> = Vec::new();
    for map in maps.iter().filter(|map| !map.is_null()) {
        match (map.ty().kind(), map.as_fields()) {
            (TypeKind::Object(object), _) => {
                attributes.extend(object.iter().map(|(name, ty)| (name.clone(), ty)))
            }
            (_, Some(fields)) => {
                attributes.extend(fields.iter().map(|(key, item)| (key.clone(), item.ty())))
            }
            _ => return Ok(Type::DYNAMIC),
        }
    }
    Ok(Type::object(attributes))
}

fn zipmap(Strings(keys): Strings, Shallow(values): Shallow) -> Result {
    require_ordered(&values, 1)?;
    if keys.has_unknown() {
        return Ok(Value::unknown(zipmap_type(&[keys, values])?));
    }
    let entries = paired(&keys, values.items())?;
    Ok(match values.ty().element() {
        Some(element) => Value::map(element, entries),
        None => Value::object(entries),
    })
}

fn zipmap_type(arguments: &[Value]) -> Result<Type> {
    let (keys, values) = (&arguments[0], &arguments[1]);
    require_ordered(values, 1)?;
    Ok(match values.ty().element() {
        Some(element) => Type::map(element),
        None if keys.has_unknown() => Type::DYNAMIC,
        None => Type::object(paired(keys, values.ty().children())?),
    })
}

fn paired<'a, T: Clone>(keys: &'a Value, values: &[T]) -> Result<Vec<(&'a Text, T)>> {
    let keys = texts(keys, 0)?;
    if keys.len() != values.len() {
        let counts = format!("found {} and {}", keys.len(), values.len());
        return Err(Fault::new("there must be as many keys as values").detail(counts));
    }
    Ok(keys.into_iter().zip(values.iter().cloned()).collect())
}

fn transpose(Known(StringLists(map)): Known<StringLists>) -> Result {
    let mut transposed: BTreeMap<&Text, Vec<Value>> = BTreeMap::new();
    for (key, list) in map.as_fields().unwrap_or_default().iter() {
        if list.is_null() {
            return Err(Fault::new("the list for one of the keys is null").quoting(key).at(0));
        }
        for text in texts(list, 0)? {
            transposed.entry(text).or_default().push(key.into());
        }
    }
    let entries = transposed.into_iter().map(|(key, keys)| (key, Value::list(Type::STRING, keys)));
    Ok(Value::map(Type::list(Type::STRING), entries))
}
