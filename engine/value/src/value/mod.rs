//! Values. A clone, an index or a question about unknowns or marks never walks one.

mod compare;
mod display;
mod marking;
mod refinement;
mod sameness;
mod search;
mod set;
mod stored;
mod symbol;

use std::sync::{Arc, OnceLock};

pub use refinement::{Bound, Refinement};
pub use sameness::Same;
pub use search::Found;
pub use symbol::Symbol;

use crate::limits::{STRING_BYTES, VALUE_DEPTH, VALUE_WEIGHT};
use crate::types::sorted_by_name;
use crate::{Marks, Names, Number, Step, Text, Type, TypeKind};

/// A value of the language. It may be null or unknown, or hold such parts, and has a type anyway.
///
/// `==` compares structure: it ignores marks and refinements, and takes two unknowns of one type
/// as equal. The language's own `==` is [`Value::equals`].
#[derive(Clone)]
pub struct Value {
    data: Data,
    marks: Marks,
}

#[derive(Clone)]
enum Data {
    Null(Type),
    Unknown(Type),
    Refined(Arc<(Type, Refinement, Option<Symbol>)>),
    Bool(bool),
    Number(Number),
    String(Text),
    Compound(Arc<Compound>),
}

struct Compound {
    ty: Type,
    /// A map's keys. An object's are in its type.
    keys: Box<[Text]>,
    items: Box<[Value]>,
    weight: usize,
    has_unknown: bool,
    has_own_precision: bool,
    inner_marks: Marks,
    index: OnceLock<Box<search::Index>>,
}

/// The outermost level of a value, to match on. It shows no marks.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Null,
    Unknown,
    Bool(bool),
    Number(&'a Number),
    String(&'a Text),
    List(&'a [Value]),
    Set(&'a [Value]),
    Tuple(&'a [Value]),
    Map(Fields<'a>),
    Object(Fields<'a>),
}

/// The entries of a map or an object, sorted by key.
#[derive(Clone, Copy, Default)]
pub struct Fields<'a> {
    keys: &'a [Text],
    values: &'a [Value],
}

impl<'a> Fields<'a> {
    pub fn keys(self) -> &'a [Text] {
        self.keys
    }

    pub fn values(self) -> &'a [Value] {
        self.values
    }

    pub fn len(self) -> usize {
        self.keys.len()
    }

    pub fn is_empty(self) -> bool {
        self.keys.is_empty()
    }

    pub fn position(self, key: &str) -> Option<usize> {
        self.keys.binary_search_by(|known| known.as_str().cmp(key)).ok()
    }

    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.position(key).map(|at| &self.values[at])
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a Text, &'a Value)> + Clone {
        self.keys.iter().zip(self.values)
    }
}

/// What `Value::weight` charges for each part, beside the bytes of its text.
const PART_WEIGHT: usize = 24;

impl Value {
    /// The literal `null`, which has no type yet.
    pub const NULL: Self = Self::plain(Data::Null(Type::DYNAMIC));
    /// A value of which nothing is known, not even the type.
    pub const UNKNOWN: Self = Self::plain(Data::Unknown(Type::DYNAMIC));

    const fn plain(data: Data) -> Self {
        Self { data, marks: Marks::empty() }
    }

    pub fn null(ty: Type) -> Self {
        Self::plain(Data::Null(ty.without_optional()))
    }

    pub fn unknown(ty: Type) -> Self {
        Self::plain(Data::Unknown(ty.without_optional()))
    }

    pub fn string(text: impl Into<Text>) -> Self {
        Self::plain(Data::String(text.into()))
    }

    /// Every item must have the type `element`. To find that type, convert a tuple instead.
    pub fn list(element: Type, items: impl IntoIterator<Item = Self>) -> Self {
        Self::compound(Type::list(element), Vec::new(), items.into_iter().collect())
    }

    /// Sorts the items, drops repeats, and moves their marks to the set. Every item must have the
    /// type `element`.
    pub fn set(element: Type, items: impl IntoIterator<Item = Self>) -> Self {
        let (items, marks) = set::arrange(items.into_iter().collect());
        Self::compound(Type::set(element), Vec::new(), items).with_marks(marks)
    }

    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<Self> = items.into_iter().collect();
        Self::compound(Type::tuple(&types_of(&items)), Vec::new(), items)
    }

    /// Every value must have the type `element`. Of two entries with one key, the later counts.
    pub fn map(element: Type, entries: impl IntoIterator<Item = (impl Into<Text>, Self)>) -> Self {
        let (keys, items) = sorted_entries(entries);
        Self::compound(Type::map(element), keys, items)
    }

    /// Of two attributes with one name, the later counts.
    pub fn object(attributes: impl IntoIterator<Item = (impl Into<Text>, Self)>) -> Self {
        let (names, items) = sorted_entries(attributes);
        Self::object_of(Names::new(&names), items)
    }

    /// `items` are in the order of `names`.
    pub fn object_of(names: Names, items: Vec<Self>) -> Self {
        Self::compound(Type::object_of(names, &types_of(&items)), Vec::new(), items)
    }

    /// A list, a tuple or an object whose items have just the types that `ty` gives them.
    pub(crate) fn of_type(ty: Type, items: Vec<Self>) -> Self {
        Self::compound(ty, Vec::new(), items)
    }

    fn compound(ty: Type, keys: Vec<Text>, items: Vec<Self>) -> Self {
        debug_assert!(
            ty.element().is_none_or(|element| items.iter().all(|item| item.ty() == element)),
            "an element of a {ty} has another type"
        );
        let key_bytes = match ty.as_object() {
            Some(object) => object.names().bytes(),
            None => keys.iter().map(|key| key.len()).sum(),
        };
        let (mut weight, mut has_unknown, mut inner_marks) = (key_bytes, false, Marks::empty());
        let mut has_own_precision = false;
        for item in &items {
            has_own_precision |= item.has_own_precision();
            weight = weight.saturating_add(item.weight());
            has_unknown |= item.has_unknown();
            inner_marks |= item.deep_marks();
        }
        let weight = weight.saturating_add(PART_WEIGHT).max(type_weight(ty));
        let (keys, items, index) = (keys.into(), items.into(), OnceLock::new());
        let compound = Compound {
            ty,
            keys,
            items,
            weight,
            has_unknown,
            has_own_precision,
            inner_marks,
            index,
        };
        Self::plain(Data::Compound(Arc::new(compound)))
    }

    /// The same collection, with the same keys and marks, around other items. Those of a list,
    /// a set or a map must have one type.
    pub fn with_items(&self, items: Vec<Self>) -> Self {
        let Data::Compound(compound) = &self.data else { return self.clone() };
        let element =
            items.first().map(Self::ty).or(compound.ty.element()).unwrap_or(Type::DYNAMIC);
        let rebuilt = match compound.ty.kind() {
            TypeKind::List(_) => Self::list(element, items),
            TypeKind::Set(_) => Self::set(element, items),
            TypeKind::Map(_) => Self::compound(Type::map(element), compound.keys.to_vec(), items),
            TypeKind::Object(object) => Self::object_of(object.names(), items),
            _ => Self::tuple(items),
        };
        rebuilt.with_marks(self.marks)
    }

    /// The same value with each number as it comes back from a provider or from the state. An
    /// argument or an output is planned in this form, so that the next plan finds it unchanged.
    pub fn with_stored_numbers(self) -> Self {
        match &self.data {
            _ if !self.has_own_precision() => self,
            Data::Number(number) => Self::from(number.as_stored()).with_marks(self.marks),
            _ => self
                .with_items(self.items().iter().cloned().map(Self::with_stored_numbers).collect()),
        }
    }

    fn has_own_precision(&self) -> bool {
        match &self.data {
            Data::Number(number) => number.has_own_precision(),
            Data::Compound(compound) => compound.has_own_precision,
            _ => false,
        }
    }

    pub fn ty(&self) -> Type {
        match &self.data {
            Data::Null(ty) | Data::Unknown(ty) => *ty,
            Data::Refined(refined) => refined.0,
            Data::Bool(_) => Type::BOOL,
            Data::Number(_) => Type::NUMBER,
            Data::String(_) => Type::STRING,
            Data::Compound(compound) => compound.ty,
        }
    }

    pub fn view(&self) -> View<'_> {
        match &self.data {
            Data::Null(_) => View::Null,
            Data::Unknown(_) | Data::Refined(_) => View::Unknown,
            Data::Bool(value) => View::Bool(*value),
            Data::Number(number) => View::Number(number),
            Data::String(text) => View::String(text),
            Data::Compound(compound) => {
                let values = &compound.items;
                match compound.ty.kind() {
                    TypeKind::List(_) => View::List(values),
                    TypeKind::Set(_) => View::Set(values),
                    TypeKind::Map(_) => View::Map(Fields { keys: &compound.keys, values }),
                    TypeKind::Object(object) => {
                        View::Object(Fields { keys: object.names().as_slice(), values })
                    }
                    _ => View::Tuple(values),
                }
            }
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// Whether the value as a whole is unknown.
    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_) | Data::Refined(_))
    }

    /// Whether the value or any part of it is unknown.
    pub fn has_unknown(&self) -> bool {
        match &self.data {
            Data::Compound(compound) => compound.has_unknown,
            _ => self.is_unknown(),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.data {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.to_i64()
    }

    pub fn as_text(&self) -> Option<&Text> {
        match &self.data {
            Data::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    /// The elements of a list, a set or a tuple.
    pub fn as_sequence(&self) -> Option<&[Self]> {
        match self.view() {
            View::List(items) | View::Set(items) | View::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a map or an object.
    pub fn as_fields(&self) -> Option<Fields<'_>> {
        match self.view() {
            View::Map(fields) | View::Object(fields) => Some(fields),
            _ => None,
        }
    }

    /// The values one level down, in any kind of collection; none for anything else.
    pub fn items(&self) -> &[Self] {
        match &self.data {
            Data::Compound(compound) => &compound.items,
            _ => &[],
        }
    }

    /// The step that leads to `self.items()[position]`.
    pub fn step_to(&self, position: usize) -> Step {
        match self.view() {
            View::Object(fields) => Step::Attr(fields.keys[position].clone()),
            View::Map(fields) => Step::Key(fields.keys[position].clone()),
            _ => Step::Index(position),
        }
    }

    /// Where in `self.items()` a step leads.
    pub fn position_of(&self, step: &Step) -> Option<usize> {
        match step {
            Step::Attr(key) | Step::Key(key) => self.as_fields()?.position(key),
            Step::Index(index) => (*index < self.as_sequence()?.len()).then_some(*index),
        }
    }

    /// An attribute or a map entry, without the marks of `self`.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_fields()?.get(key)
    }

    /// The part at a path, without the marks on the way there.
    pub fn at(&self, path: &[Step]) -> Option<&Self> {
        path.iter().try_fold(self, |value, step| Some(&value.items()[value.position_of(step)?]))
    }

    /// Roughly the bytes that the value would take if nothing in it were shared, and so the cost
    /// of walking it.
    pub fn weight(&self) -> usize {
        match &self.data {
            Data::Compound(compound) => compound.weight,
            Data::String(text) => PART_WEIGHT + text.len(),
            _ => type_weight(self.ty()),
        }
    }

    /// Says which limit on a value's size or depth this one is past, if any.
    pub fn check_limits(&self) -> Result<(), String> {
        if self.ty().depth() > VALUE_DEPTH {
            Err(format!("the value is nested deeper than the limit of {VALUE_DEPTH} levels"))
        } else if self.as_str().is_some_and(|text| text.len() > STRING_BYTES) {
            Err(format!("the string is longer than the limit of {} MiB", STRING_BYTES >> 20))
        } else if self.weight() > VALUE_WEIGHT {
            Err(format!("the value is larger than the limit of {} MiB", VALUE_WEIGHT >> 20))
        } else {
            Ok(())
        }
    }
}

fn type_weight(ty: Type) -> usize {
    ty.parts().saturating_mul(PART_WEIGHT)
}

fn types_of(items: &[Value]) -> Vec<Type> {
    items.iter().map(Value::ty).collect()
}

fn sorted_entries(
    entries: impl IntoIterator<Item = (impl Into<Text>, Value)>,
) -> (Vec<Text>, Vec<Value>) {
    sorted_by_name(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::plain(Data::Bool(value))
    }
}

macro_rules! from_scalars {
    ($variant:ident: $($scalar:ty),*) => {$(
        impl From<$scalar> for Value {
            fn from(value: $scalar) -> Self {
                Self::plain(Data::$variant(value.into()))
            }
        }
    )*};
}

from_scalars!(Number: Number, i32, i64, u64, usize);
from_scalars!(String: Text, &Text, &str, String);
