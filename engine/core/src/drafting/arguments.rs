//! The arguments that could be written for an object, and the configuration that a choice of them gives.

use std::collections::BTreeMap;

use esker_value::schema::{Attribute, Block};
use esker_value::{Path, Step, Text, TypeKind, Value, View, convert};
use foldhash::HashMap;

/// An attribute with one value. It stands for every nested object in which the attribute has that value.
pub(super) struct Argument<'a> {
    /// The names that lead to it, with no keys or indexes.
    pub route: Path,
    /// The last of those.
    pub name: &'static Text,
    pub attribute: &'a Attribute,
    /// As it was read.
    pub value: Value,
    /// The arguments whose nested objects hold it.
    parents: Vec<usize>,
}

/// An argument is named by its position in `all`.
pub(super) struct Arguments<'a> {
    schema: &'a Block,
    object: &'a Value,
    pub all: Vec<Argument<'a>>,
    positions: HashMap<(Path, Value), usize>,
}

#[derive(Clone)]
pub(super) struct Choice {
    /// For each argument, what is written for it.
    pub written: Vec<Option<Value>>,
    /// The paths in `ignore_changes`.
    pub ignored: Vec<Path>,
    /// The arguments for which a value was made up.
    pub placeholders: Vec<usize>,
}

impl Argument<'_> {
    pub fn is_top_level(&self) -> bool {
        self.parents.is_empty()
    }

    /// Whether the objects that hold it are written, so that writing it has an effect.
    pub fn is_reachable(&self, choice: &Choice) -> bool {
        self.is_top_level() || self.parents.iter().any(|parent| choice.written[*parent].is_some())
    }

    /// Many providers read such a value where none was set.
    pub fn is_blank(&self) -> bool {
        match self.value.view() {
            View::Null | View::Unknown => true,
            View::Bool(value) => !value,
            View::Number(_) => self.value.as_i64() == Some(0),
            View::String(text) => text.is_empty(),
            _ => self.value.items().is_empty(),
        }
    }

    /// What to try writing if the provider needs a value that it did not read.
    pub fn placeholders(&self) -> Vec<Value> {
        let ty = self.attribute.ty();
        let values = match ty.kind() {
            _ if self.attribute.nested().is_some() => Vec::new(),
            TypeKind::String | TypeKind::Dynamic => vec!["".into(), "placeholder".into()],
            TypeKind::Number => vec![0.into(), 1.into()],
            _ => vec![false.into(), Value::tuple([]), Value::object([] as [(&str, Value); 0])],
        };
        values.iter().filter_map(|value| convert(value, ty).ok()).collect()
    }
}

impl<'a> Arguments<'a> {
    /// `object` has no marks.
    pub fn of(schema: &'a Block, object: &'a Value) -> Self {
        let mut this = Self { schema, object, all: Vec::new(), positions: HashMap::default() };
        this.add(schema, object, &Path::root(), None);
        this
    }

    fn add(&mut self, block: &'a Block, object: &Value, route: &Path, parent: Option<usize>) {
        for ((name, attribute), value) in block.iter().zip(object.items()) {
            // Terraform's older SDK calls every resource's `id` optional, and then refuses it.
            let is_own_id = route.is_empty() && name == "id" && attribute.computed;
            if !attribute.is_settable() || is_own_id {
                continue;
            }
            let (route, count) = (route.attr(name), self.all.len());
            let at = *self.positions.entry((route.clone(), value.clone())).or_insert(count);
            if at == count {
                self.all.push(Argument {
                    route: route.clone(),
                    name,
                    attribute,
                    value: value.clone(),
                    parents: Vec::new(),
                });
                if let Some(nested) = attribute.nested() {
                    nested
                        .objects(value)
                        .iter()
                        .for_each(|it| self.add(&nested.block, it, &route, Some(at)));
                }
            }
            let parents = &mut self.all[at].parents;
            parents.extend(parent.filter(|it| parents.last() != Some(it)));
        }
    }

    /// The arguments for which `is_wanted` holds, in a group for each attribute. Outer attributes come first.
    pub fn groups(&self, is_wanted: impl Fn(usize, &Argument<'a>) -> bool) -> Vec<Vec<usize>> {
        let mut groups = BTreeMap::<(usize, &Path), Vec<usize>>::new();
        for (at, argument) in self.all.iter().enumerate().filter(|(at, it)| is_wanted(*at, it)) {
            groups.entry((argument.route.len(), &argument.route)).or_default().push(at);
        }
        groups.into_values().collect()
    }

    /// The arguments at some paths into the object.
    pub fn at_paths(&self, paths: &[Path]) -> Vec<usize> {
        let find = |path: &Path| {
            self.positions.get(&(route_of(path), self.object.at(path)?.clone())).copied()
        };
        paths.iter().filter_map(find).collect()
    }

    /// The choice, and a group of arguments with the values that were read.
    pub fn adding(&self, choice: &Choice, group: &[usize]) -> Choice {
        choice.setting(group, |at| Some(self.all[at].value.clone()))
    }

    /// The object that a block with the chosen arguments evaluates to.
    pub fn config(&self, choice: &Choice) -> Value {
        self.chosen(self.schema, self.object, &Path::root(), choice)
    }

    fn chosen(&self, block: &Block, object: &Value, route: &Path, choice: &Choice) -> Value {
        let items = block.iter().zip(object.items()).map(|((name, attribute), value)| {
            let key = (route.attr(name), value.clone());
            let written = self.positions.get(&key).and_then(|at| choice.written[*at].as_ref());
            match (written.filter(|it| !it.is_null()), attribute.nested()) {
                (None, _) => attribute.absent(),
                (Some(value), Some(nested)) => {
                    let objects = nested
                        .objects(value)
                        .iter()
                        .map(|it| self.chosen(&nested.block, it, &key.0, choice));
                    nested.with_objects(value, objects.collect())
                }
                (Some(value), None) if attribute.ty().has_dynamic() => {
                    convert(&as_literal(value), attribute.ty()).unwrap_or_else(|_| value.clone())
                }
                (Some(value), None) => value.clone(),
            }
        });
        if object.is_null() {
            object.clone()
        } else {
            Value::object_of(block.names(), items.collect())
        }
    }
}

impl Choice {
    pub fn setting(&self, group: &[usize], value: impl Fn(usize) -> Option<Value>) -> Self {
        let mut choice = self.clone();
        group.iter().for_each(|at| choice.written[*at] = value(*at));
        choice
    }

    pub fn without(&self, group: &[usize]) -> Self {
        self.setting(group, |_| None)
    }
}

/// The names on a path, without its keys and indexes.
pub(crate) fn route_of(path: &Path) -> Path {
    path.iter().filter(|it| matches!(it, Step::Attr(_))).cloned().collect()
}

/// Brackets and braces give tuples and objects, whatever type the value had.
fn as_literal(value: &Value) -> Value {
    match (value.as_fields(), value.as_sequence()) {
        (Some(fields), _) => {
            Value::object(fields.iter().map(|(key, item)| (key, as_literal(item))))
        }
        (_, Some(items)) => Value::tuple(items.iter().map(as_literal)),
        _ if value.is_null() => Value::NULL,
        _ => value.clone(),
    }
}
