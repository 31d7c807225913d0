//! What is known about a value that is not.

use std::sync::Arc;

use super::{Data, Value, View};
use crate::{Number, Text, Type, TypeKind};

/// One end of a range of numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub number: Number,
    pub inclusive: bool,
}

/// Facts about an unknown value. All but `not_null` hold only if it turns out not to be null.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Refinement {
    pub not_null: bool,
    /// How a string starts. Set it with [`Refinement::starting_with`].
    pub prefix: Text,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    pub min_length: usize,
    pub max_length: Option<usize>,
}

impl Refinement {
    pub fn not_null() -> Self {
        Self { not_null: true, ..Self::default() }
    }

    /// A string that is `start` followed by unknown text. The last character counts only if it is
    /// a delimiter, because what follows could combine with a letter.
    pub fn starting_with(start: &str) -> Self {
        const DELIMITERS: &str = "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'";
        let mut prefix = start;
        if !start.ends_with(|c| DELIMITERS.contains(c)) {
            prefix = start.trim_end_matches(unicode_normalization::char::is_combining_mark);
            prefix = &prefix[..prefix.char_indices().next_back().map_or(0, |(at, _)| at)];
        }
        Self { prefix: prefix.into(), ..Self::not_null() }
    }

    /// Whether the known `value` contradicts these facts.
    pub(super) fn excludes(&self, value: &Value) -> bool {
        let beyond = |bound: &Option<Bound>, number: &Number, side| {
            bound.as_ref().is_some_and(|bound| {
                number.cmp(&bound.number) == side || (*number == bound.number && !bound.inclusive)
            })
        };
        match value.view() {
            View::Null => self.not_null,
            View::String(text) => !text.starts_with(self.prefix.as_str()),
            View::Number(number) => {
                beyond(&self.min, number, std::cmp::Ordering::Less)
                    || beyond(&self.max, number, std::cmp::Ordering::Greater)
            }
            View::List(_) | View::Set(_) | View::Map(_) => {
                let lengths = value.refinement();
                lengths.max_length.is_some_and(|most| most < self.min_length)
                    || self.max_length.is_some_and(|most| most < lengths.min_length)
            }
            _ => false,
        }
    }

    /// The one value that fits, if the facts leave only one shape.
    fn only_value(&self, ty: Type) -> Option<Value> {
        let length = self.max_length.filter(|most| *most == self.min_length);
        let unknowns = |element, length| vec![Value::unknown(element); length];
        match (ty.kind(), length) {
            _ if !self.not_null => None,
            (TypeKind::Number, _) => {
                let bound =
                    self.min.as_ref().filter(|min| min.inclusive && self.min == self.max)?;
                Some(bound.number.clone().into())
            }
            (TypeKind::List(element), Some(length)) => {
                Some(Value::list(element, unknowns(element, length)))
            }
            (TypeKind::Set(element), Some(length @ 0..=1)) => {
                Some(Value::set(element, unknowns(element, length)))
            }
            (TypeKind::Map(element), Some(0)) => {
                Some(Value::map(element, [] as [(Text, Value); 0]))
            }
            _ => None,
        }
    }
}

impl Value {
    /// An unknown of which `refinement` holds. A list of known length is a list of unknowns, and
    /// a number with one possible value is that number.
    pub fn refined(ty: Type, refinement: Refinement) -> Self {
        let ty = ty.without_optional();
        if ty.is_dynamic() || refinement == Refinement::default() {
            return Self::unknown(ty);
        }
        refinement
            .only_value(ty)
            .unwrap_or_else(|| Self::plain(Data::Refined(Arc::new((ty, refinement, None)))))
    }

    pub fn unknown_not_null(ty: Type) -> Self {
        Self::refined(ty, Refinement::not_null())
    }

    /// The facts that hold of this value, known or not.
    pub fn refinement(&self) -> Refinement {
        let known = Refinement::not_null();
        match (&self.data, self.view()) {
            (Data::Refined(refined), _) => refined.1.clone(),
            (_, View::Null | View::Unknown) => Refinement::default(),
            (_, View::String(text)) => Refinement { prefix: text.clone(), ..known },
            (_, View::Number(number)) => {
                let bound = Some(Bound { number: number.clone(), inclusive: true });
                Refinement { min: bound.clone(), max: bound, ..known }
            }
            (_, View::Bool(_)) => known,
            _ => {
                let most = self.items().len();
                Refinement {
                    min_length: self.known_length().unwrap_or(1),
                    max_length: Some(most),
                    ..known
                }
            }
        }
    }

    /// The number of elements of a collection. A set with unknown elements has none yet, since
    /// some of them may turn out equal.
    pub fn known_length(&self) -> Option<usize> {
        match (&self.data, self.view()) {
            (_, View::Set(items)) if items.len() > 1 && self.has_unknown() => None,
            (Data::Compound(compound), _) => Some(compound.items.len()),
            _ => None,
        }
    }
}
