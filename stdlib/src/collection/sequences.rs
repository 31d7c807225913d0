//! Making lists and tuples out of others.

use std::ops::Range;

use esker_value::{Marks, Refinement, Text, Type, Value, convert, unify};
use foldhash::HashSet;

use super::{
    collect, element_type, is_list, is_sequence, require_ordered, require_sequence, sequence_like,
    sequence_type_like,
};
use crate::call::{
    AnyList, Fault, Known, Library, Pending, Rest, Result, Shallow, Strings, check_length,
};
use crate::string::texts;

pub fn register(library: &mut Library) {
    library
        .add("chunklist", &["list", "size"], chunklist)
        .typed(|arguments| Ok(Type::list(arguments[0].ty())));
    library.add("compact", &["list"], compact);
    library.add("concat", &["lists"], concat).typed(concat_type);
    library.add("distinct", &["list"], distinct).typed(|arguments| Ok(arguments[0].ty()));
    library.add("flatten", &["list"], flatten);
    library
        .add("matchkeys", &["values", "keys", "search"], matchkeys)
        .typed(|arguments| key_list_type(&arguments[1], &arguments[2]).map(|_| arguments[0].ty()));
    library.add("reverse", &["list"], reverse).typed(|arguments| reverse_type(&arguments[0]));
    library.add("slice", &["list", "start", "end"], slice).typed(slice_type);
    library.add("sort", &["list"], sort);
}

fn chunklist(Shallow(AnyList(list)): Shallow<AnyList>, size: usize) -> Value {
    let chunks = list.items().chunks(if size == 0 { usize::MAX } else { size });
    Value::list(list.ty(), chunks.map(|chunk| sequence_like(&list, chunk.iter().cloned())))
}

fn compact(Known(Strings(list)): Known<Strings>) -> Vec<Text> {
    list.items()
        .iter()
        .filter_map(Value::as_text)
        .filter(|text| !text.is_empty())
        .cloned()
        .collect()
}

fn concat(Rest(lists): Rest<Shallow, 1>) -> Result {
    let mut lists: Vec<Value> = lists.into_iter().map(|Shallow(list)| list).collect();
    check_length(lists.iter().map(|list| list.items().len()).sum())?;
    lists.iter().enumerate().try_for_each(|(at, list)| require_ordered(list, at))?;
    let Some(ty) = common_list_type(&lists) else {
        return Ok(Value::tuple(lists.iter().flat_map(Value::items).cloned()));
    };
    for (at, list) in lists.iter_mut().enumerate() {
        *list = convert(list, ty).map_err(|error| Fault::from(error).at(at))?;
    }
    collect(ty, lists.iter().flat_map(Value::items).cloned().collect())
}

/// The type that holds the elements of them all, if all are lists and one does.
fn common_list_type(lists: &[Value]) -> Option<Type> {
    let types: Vec<Type> = lists.iter().map(Value::ty).collect();
    types.iter().all(|ty| is_list(*ty)).then(|| unify(&types))?
}

fn concat_type(lists: &[Value]) -> Result<Type> {
    if let Some(ty) = common_list_type(lists) {
        return Ok(ty);
    }
    let mut types = Vec::new();
    for (at, list) in lists.iter().enumerate() {
        require_ordered(list, at)?;
        match list.ty().element() {
            Some(_) if list.is_unknown() => return Ok(Type::DYNAMIC),
            Some(_) => types.extend(list.items().iter().map(Value::ty)),
            None => types.extend(list.ty().children()),
        }
        check_length(types.len())?;
    }
    Ok(Type::tuple(&types))
}

fn distinct(Known(AnyList(list)): Known<AnyList>) -> Value {
    let mut seen = HashSet::default();
    sequence_like(&list, list.items().iter().filter(|item| seen.insert(*item)).cloned())
}

fn flatten(Shallow(list): Shallow) -> Result {
    if !is_sequence(list.ty()) && list.has_unknown() {
        return Ok(Value::UNKNOWN);
    }
    require_sequence(&list, 0)?;
    let mut flat = Flattened::default();
    flat.add(&list)?;
    Ok(if flat.is_open { Value::UNKNOWN } else { Value::tuple(flat.items) }.with_marks(flat.marks))
}

#[derive(Default)]
struct Flattened {
    items: Vec<Value>,
    /// The marks of the sequences that were dissolved.
    marks: Marks,
    /// Whether the number of items is not known yet.
    is_open: bool,
}

impl Flattened {
    fn add(&mut self, value: &Value) -> Result<()> {
        if value.is_null() || !(is_sequence(value.ty()) || value.ty().is_dynamic()) {
            self.items.push(value.clone());
            return check_length(self.items.len());
        }
        self.marks |= value.marks();
        self.is_open |= value.known_length().is_none();
        value.items().iter().try_for_each(|item| self.add(item))
    }
}

fn matchkeys(AnyList(values): AnyList, AnyList(keys): AnyList, AnyList(search): AnyList) -> Result {
    let ty = key_list_type(&keys, &search)?;
    if values.items().len() != keys.items().len() {
        return Err(Fault::new("`values` and `keys` must have the same length"));
    }
    let is_open = values.has_unknown() || keys.has_unknown() || search.has_unknown();
    if is_open && !search.items().is_empty() {
        return Ok(Value::unknown(values.ty()));
    }
    let (keys, search) = (convert(&keys, ty)?, convert(&search, ty)?);
    let wanted: HashSet<&Value> = search.items().iter().collect();
    let matches = values.items().iter().zip(keys.items()).filter(|(_, key)| wanted.contains(key));
    Ok(sequence_like(&values, matches.map(|(value, _)| value.clone())))
}

fn key_list_type(keys: &Value, search: &Value) -> Result<Type> {
    unify(&[keys.ty(), search.ty()])
        .ok_or_else(|| Fault::new("`keys` and `search` must have the same type"))
}

fn reverse(Shallow(list): Shallow) -> Result {
    require_sequence(&list, 0)?;
    if list.known_length().is_none() {
        return reverse_type(&list).map(Value::unknown);
    }
    Ok(sequence_like(&list, list.items().iter().rev().cloned()))
}

fn reverse_type(list: &Value) -> Result<Type> {
    require_sequence(list, 0)?;
    let reversed: Vec<Type> = list.ty().children().iter().rev().copied().collect();
    Ok(sequence_type_like(list, &reversed))
}

fn slice(Shallow(list): Shallow, start: usize, end: usize) -> Result {
    require_ordered(&list, 0)?;
    Ok(sequence_like(&list, part(list.items(), start..end)?.iter().cloned()))
}

fn slice_type(arguments: &[Value]) -> Result<Type> {
    let list = &arguments[0];
    require_ordered(list, 0)?;
    let index = |at: usize| usize::try_from(arguments[at].as_i64()?).ok();
    Ok(match index(1).zip(index(2)) {
        _ if is_list(list.ty()) => list.ty(),
        Some((start, end)) => Type::tuple(part(list.ty().children(), start..end)?),
        None => Type::DYNAMIC,
    })
}

fn part<T>(items: &[T], range: Range<usize>) -> Result<&[T]> {
    if range.start > range.end {
        return Err(Fault::new("`start` must not be greater than `end`").at(1));
    }
    items.get(range).ok_or_else(|| {
        Fault::new("`end` must not be greater than the list's length").detail(items.len()).at(2)
    })
}

fn sort(Pending(Strings(list)): Pending<Strings>) -> Result {
    if list.has_unknown() {
        return Ok(Value::refined(list.ty(), Refinement { not_null: true, ..list.refinement() }));
    }
    let mut sorted = texts(&list, 0)?;
    sorted.sort_unstable();
    Ok(Value::list(element_type(list.ty()), sorted.into_iter().map(Value::from)))
}
