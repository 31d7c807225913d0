//! Types. They are interned, so a `Type` is one pointer, and comparing two never walks them.

mod notation;

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::OnceLock;

use crate::intern::Interner;
use serde_json::value::RawValue;

use crate::Text;

#[derive(Clone, Copy)]
pub struct Type(&'static Interned);

struct Interned {
    kind: TypeKind<'static>,
    depth: usize,
    parts: usize,
    has_dynamic: bool,
    has_optional: bool,
    /// Thousands of stored objects have one type.
    json: OnceLock<Box<RawValue>>,
}

/// The outermost level of a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TypeKind<'a> {
    /// `any`: not decided yet. Only a null or an unknown has this type.
    Dynamic,
    Bool,
    Number,
    String,
    List(Type),
    Set(Type),
    Map(Type),
    Tuple(&'a [Type]),
    Object(ObjectType<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjectType<'a> {
    names: Names,
    types: &'a [Type],
    /// Empty unless some attribute is optional, which only a constraint's can be.
    optional: &'a [bool],
}

impl<'a> ObjectType<'a> {
    pub fn names(self) -> Names {
        self.names
    }

    /// In the order of the names.
    pub fn types(self) -> &'a [Type] {
        self.types
    }

    pub fn get(self, name: &str) -> Option<Type> {
        self.names.position(name).map(|at| self.types[at])
    }

    pub fn is_optional(self, position: usize) -> bool {
        self.optional.get(position).is_some_and(|optional| *optional)
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'static Text, Type)> + use<'a> {
        self.names.as_slice().iter().zip(self.types.iter().copied())
    }
}

/// The sorted attribute names of an object, interned.
#[derive(Clone, Copy)]
pub struct Names(&'static NameList);

struct NameList {
    names: Box<[Text]>,
    bytes: usize,
}

impl Names {
    /// `names` must be sorted and distinct.
    pub fn new(names: &[Text]) -> Self {
        static NAMES: Interner<NameList> = Interner::new();
        debug_assert!(names.is_sorted_by(|a, b| a < b));
        let make = || NameList { names: names.into(), bytes: names.iter().map(|n| n.len()).sum() };
        Self(NAMES.intern(names, |known| *known.names == *names, make))
    }

    pub fn as_slice(self) -> &'static [Text] {
        &self.0.names
    }

    pub fn position(self, name: &str) -> Option<usize> {
        self.binary_search_by(|known| known.as_str().cmp(name)).ok()
    }

    pub(crate) fn bytes(self) -> usize {
        self.0.bytes
    }
}

impl Deref for Names {
    type Target = [Text];

    fn deref(&self) -> &[Text] {
        self.as_slice()
    }
}

macro_rules! compared_by_address {
    ($($interned:ty),*) => {$(
        impl PartialEq for $interned {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.0, other.0)
            }
        }

        impl Eq for $interned {}

        impl Hash for $interned {
            fn hash<H: Hasher>(&self, state: &mut H) {
                std::ptr::hash(self.0, state);
            }
        }
    )*};
}

compared_by_address!(Type, Names);

const fn leaf(kind: TypeKind<'static>) -> Interned {
    let has_dynamic = matches!(kind, TypeKind::Dynamic);
    Interned { kind, depth: 0, parts: 1, has_dynamic, has_optional: false, json: OnceLock::new() }
}

static DYNAMIC: Interned = leaf(TypeKind::Dynamic);
static BOOL: Interned = leaf(TypeKind::Bool);
static NUMBER: Interned = leaf(TypeKind::Number);
static STRING: Interned = leaf(TypeKind::String);

impl Type {
    pub const DYNAMIC: Self = Self(&DYNAMIC);
    pub const BOOL: Self = Self(&BOOL);
    pub const NUMBER: Self = Self(&NUMBER);
    pub const STRING: Self = Self(&STRING);

    pub fn list(element: Self) -> Self {
        Self::compound(TypeKind::List(element), &[element], |_| TypeKind::List(element))
    }

    pub fn set(element: Self) -> Self {
        Self::compound(TypeKind::Set(element), &[element], |_| TypeKind::Set(element))
    }

    pub fn map(element: Self) -> Self {
        Self::compound(TypeKind::Map(element), &[element], |_| TypeKind::Map(element))
    }

    pub fn tuple(elements: &[Self]) -> Self {
        Self::compound(TypeKind::Tuple(elements), elements, |types| TypeKind::Tuple(leak(types)))
    }

    /// Of two attributes with one name, the later counts.
    pub fn object(attributes: impl IntoIterator<Item = (impl Into<Text>, Self)>) -> Self {
        Self::object_constraint(attributes.into_iter().map(|(name, ty)| (name.into(), ty, false)))
    }

    /// An object type to convert to, in which the attributes flagged `true` may be left out.
    pub fn object_constraint(attributes: impl IntoIterator<Item = (Text, Self, bool)>) -> Self {
        let entries = attributes.into_iter().map(|(name, ty, optional)| (name, (ty, optional)));
        let (names, rest) = sorted_by_name(entries.collect());
        let (types, mut optional): (Vec<Self>, Vec<bool>) = rest.into_iter().unzip();
        if !optional.contains(&true) {
            optional.clear();
        }
        Self::from_object(ObjectType {
            names: Names::new(&names),
            types: &types,
            optional: &optional,
        })
    }

    /// `types` are in the order of `names`.
    pub fn object_of(names: Names, types: &[Self]) -> Self {
        assert_eq!(names.len(), types.len());
        Self::from_object(ObjectType { names, types, optional: &[] })
    }

    fn from_object(object: ObjectType<'_>) -> Self {
        Self::compound(TypeKind::Object(object), object.types, |types| {
            let (types, optional) = (leak(types), leak(object.optional));
            TypeKind::Object(ObjectType { names: object.names, types, optional })
        })
    }

    fn compound(
        kind: TypeKind<'_>,
        children: &[Self],
        keep: impl FnOnce(&[Self]) -> TypeKind<'static>,
    ) -> Self {
        static TYPES: Interner<Interned> = Interner::new();
        let is_optional = matches!(kind, TypeKind::Object(object) if !object.optional.is_empty());
        let make = || Interned {
            kind: keep(children),
            depth: 1 + children.iter().map(|child| child.depth()).max().unwrap_or(0),
            parts: children.iter().fold(1, |sum, child| sum.saturating_add(child.0.parts)),
            has_dynamic: children.iter().any(|child| child.has_dynamic()),
            has_optional: is_optional || children.iter().any(|child| child.0.has_optional),
            json: OnceLock::new(),
        };
        Self(TYPES.intern(kind, |known| kind == known.kind, make))
    }

    pub fn kind(self) -> TypeKind<'static> {
        self.0.kind
    }

    pub fn is_dynamic(self) -> bool {
        self == Self::DYNAMIC
    }

    pub fn is_primitive(self) -> bool {
        matches!(self.kind(), TypeKind::Bool | TypeKind::Number | TypeKind::String)
    }

    /// The element type of a list, a set or a map.
    pub fn element(self) -> Option<Self> {
        match self.kind() {
            TypeKind::List(element) | TypeKind::Set(element) | TypeKind::Map(element) => {
                Some(element)
            }
            _ => None,
        }
    }

    pub fn as_object(self) -> Option<ObjectType<'static>> {
        match self.kind() {
            TypeKind::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The types one level down: of the elements, or of the attributes.
    pub fn children(self) -> &'static [Self] {
        match &self.0.kind {
            TypeKind::List(element) | TypeKind::Set(element) | TypeKind::Map(element) => {
                std::slice::from_ref(element)
            }
            TypeKind::Tuple(types) | TypeKind::Object(ObjectType { types, .. }) => types,
            _ => &[],
        }
    }

    /// The same kind of type around other children, with no attribute optional.
    pub(crate) fn with_children(self, children: &[Self]) -> Self {
        match self.kind() {
            TypeKind::List(_) => Self::list(children[0]),
            TypeKind::Set(_) => Self::set(children[0]),
            TypeKind::Map(_) => Self::map(children[0]),
            TypeKind::Tuple(_) => Self::tuple(children),
            TypeKind::Object(object) => Self::object_of(object.names, children),
            _ => self,
        }
    }

    /// Whether `any` stands anywhere in it.
    pub fn has_dynamic(self) -> bool {
        self.0.has_dynamic
    }

    /// Levels of collections: 0 for a string, 1 for a list of strings.
    pub fn depth(self) -> usize {
        self.0.depth
    }

    /// How many types it takes to write this one out.
    pub(crate) fn parts(self) -> usize {
        self.0.parts
    }

    /// The type of the values that this constraint gives.
    pub fn without_optional(self) -> Self {
        if !self.0.has_optional {
            return self;
        }
        self.with_children(
            &self.children().iter().map(|ty| ty.without_optional()).collect::<Vec<_>>(),
        )
    }

    /// Whether it is `pattern`, but for the places where that says `any`.
    pub fn conforms_to(self, pattern: Self) -> bool {
        if self == pattern || pattern.is_dynamic() {
            return true;
        }
        let (own, wanted) = (self.children(), pattern.children());
        self.has_shape_of(pattern) && own.iter().zip(wanted).all(|(a, b)| a.conforms_to(*b))
    }

    /// Whether both are the same kind, with the same length or attribute names.
    pub(crate) fn has_shape_of(self, other: Self) -> bool {
        match (self.kind(), other.kind()) {
            (TypeKind::Tuple(a), TypeKind::Tuple(b)) => a.len() == b.len(),
            (TypeKind::Object(a), TypeKind::Object(b)) => a.names == b.names,
            (a, b) => std::mem::discriminant(&a) == std::mem::discriminant(&b),
        }
    }
}

fn leak<T: Copy>(items: &[T]) -> &'static [T] {
    Box::leak(items.into())
}

/// Sorts entries by name and splits them. Of two with one name, the later counts.
pub(crate) fn sorted_by_name<T>(mut entries: Vec<(Text, T)>) -> (Vec<Text>, Vec<T>) {
    if !entries.is_sorted_by(|a, b| a.0 < b.0) {
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
    }
    entries.into_iter().unzip()
}
