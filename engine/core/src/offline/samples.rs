//! Providers take a prior object to be known, so they get a made-up value for each placeholder.

use esker_value::schema::{Block, Nesting};
use esker_value::{Symbol, Text, Type, TypeKind, Value};
use foldhash::HashMap;

/// Equal placeholders get equal samples. What is pending stays so.
pub(super) fn sample(value: &Value) -> Value {
    match value.symbol() {
        Some(symbol @ Symbol::Placeholder(_)) => {
            made_up(value.ty(), symbol).with_marks(value.marks())
        }
        _ if value.is_unknown() || !value.has_unknown() => value.clone(),
        _ => around(value, value.items().iter().map(sample).collect()),
    }
}

/// What takes the place of a sample that a provider refuses, where the configuration sets nothing.
#[derive(Clone, Copy)]
pub(super) enum Unset {
    /// The older SDK checks what a user could have set. It takes null for a value that is still to come.
    Blank,
    /// The plugin framework checks each ARN, time and enumeration that is not null.
    Null,
}

impl Unset {
    pub fn sample(self, block: &Block, object: &Value, config: &Value) -> Value {
        let items = block.iter().zip(object.items()).map(|((name, attribute), item)| {
            match (self, attribute.nested(), config.get(name).filter(|it| !it.is_null())) {
                (Self::Null, _, None) if item.is_placeholder() => Value::null(item.ty()),
                (Self::Blank, _, None) if attribute.optional && item.is_placeholder() => {
                    blank(item.ty())
                }
                (_, Some(nested), Some(written))
                    if nested.nesting == Nesting::List
                        && !item.is_unknown()
                        && item.items().len() == written.items().len() =>
                {
                    let pairs = item.items().iter().zip(written.items());
                    around(
                        item,
                        pairs
                            .map(|(it, written)| self.sample(&nested.block, it, written))
                            .collect(),
                    )
                }
                _ => sample(item),
            }
            .with_marks(item.marks())
        });
        if object.is_unknown() { sample(object) } else { around(object, items.collect()) }
    }
}

fn blank(ty: Type) -> Value {
    match ty.kind() {
        TypeKind::Bool => false.into(),
        TypeKind::Number => 0.into(),
        TypeKind::String => "".into(),
        TypeKind::List(element) => Value::list(element, []),
        TypeKind::Set(element) => Value::set(element, []),
        TypeKind::Map(element) => Value::map(element, Vec::<(Text, Value)>::new()),
        _ => Value::null(ty),
    }
}

fn made_up(ty: Type, symbol: Symbol) -> Value {
    let Symbol::Placeholder(number) = symbol else { return Value::unknown(ty) };
    let part = |at: usize, ty: Type| made_up(ty, symbol.and(at));
    let parts =
        || ty.children().iter().enumerate().map(|(at, ty)| part(at, *ty)).collect::<Vec<_>>();
    match ty.kind() {
        TypeKind::Bool => (number % 2 == 0).into(),
        // It fits the 32 bits that a provider may read it into.
        TypeKind::Number => (number >> 33).into(),
        TypeKind::String | TypeKind::Dynamic => format!("placeholder-{number:016x}").into(),
        TypeKind::List(element) => Value::list(part(0, element).ty(), [part(0, element)]),
        TypeKind::Set(element) => Value::set(part(0, element).ty(), [part(0, element)]),
        TypeKind::Map(element) => {
            Value::map(part(0, element).ty(), [("placeholder", part(0, element))])
        }
        TypeKind::Tuple(_) => Value::tuple(parts()),
        TypeKind::Object(object) => Value::object_of(object.names(), parts()),
    }
}

/// A collection around other items, which need not have one type.
pub(super) fn around(collection: &Value, items: Vec<Value>) -> Value {
    let is_uniform = items.iter().all(|item| item.ty() == items[0].ty());
    match collection.as_fields() {
        _ if is_uniform || collection.ty().element().is_none() => collection.with_items(items),
        Some(fields) => {
            Value::object(fields.keys().iter().zip(items)).with_marks(collection.marks())
        }
        None => Value::tuple(items).with_marks(collection.marks()),
    }
}

/// The way back from samples to their placeholders. A bool has too few values for that.
pub(super) struct Samples(HashMap<Value, Value>);

impl Samples {
    pub fn of(values: &[&Value]) -> Self {
        let mut found = HashMap::default();
        for value in values {
            value.map_unknowns(&mut |unknown| {
                if unknown.is_placeholder() && unknown.ty() != Type::BOOL {
                    found.insert(sample(unknown), unknown.clone());
                }
                unknown.clone()
            });
        }
        Self(found)
    }

    pub fn taken_out_of(&self, value: &Value) -> Value {
        match self.0.get(value) {
            Some(placeholder) => placeholder.clone().with_marks(value.marks()),
            None => around(value, value.items().iter().map(|it| self.taken_out_of(it)).collect()),
        }
    }
}
