//! Finding one type that several types all convert to.

use std::cmp::Ordering;

use super::converted_type;
use crate::{Type, TypeKind};

/// The type that all of `types` convert to, as a conditional or `tolist` chooses it. It is `any`
/// where a collection meets a type that is not decided yet.
pub fn unify(types: &[Type]) -> Option<Type> {
    let mut seen = foldhash::HashSet::default();
    let types: Vec<Type> = match types {
        [first, rest @ ..] if rest.iter().all(|ty| ty == first) => return Some(*first),
        _ => types.iter().copied().filter(|ty| seen.insert(*ty)).collect(),
    };
    let decided: Vec<Type> = types.iter().copied().filter(|ty| !ty.is_dynamic()).collect();
    let first = *decided.first()?;
    let all = |test: fn(TypeKind) -> bool| decided.iter().all(|ty| test(ty.kind()));
    let any = |test: fn(TypeKind) -> bool| decided.iter().any(|ty| test(ty.kind()));
    let kind = std::mem::discriminant(&first.kind());

    if !first.is_primitive() && decided.iter().all(|ty| std::mem::discriminant(&ty.kind()) == kind)
    {
        return if decided.len() < types.len() { Some(Type::DYNAMIC) } else { unify_alike(&types) };
    }
    let as_collection = if all(|kind| matches!(kind, TypeKind::Map(_) | TypeKind::Object(_))) {
        unify_as_collection(&types, Type::map)
    } else if all(|kind| matches!(kind, TypeKind::List(_) | TypeKind::Tuple(_))) {
        unify_as_collection(&types, Type::list)
    } else if any(|kind| matches!(kind, TypeKind::Object(_)))
        && any(|kind| matches!(kind, TypeKind::Tuple(_)))
    {
        return None;
    } else {
        None
    };
    as_collection.or_else(|| most_general(&types))
}

/// Unifies compound types of one kind.
fn unify_alike(types: &[Type]) -> Option<Type> {
    let first = types[0];
    if types.iter().all(|ty| ty.has_shape_of(first)) {
        let column =
            |at: usize| unify(&types.iter().map(|ty| ty.children()[at]).collect::<Vec<_>>());
        let children: Option<Vec<Type>> = (0..first.children().len()).map(column).collect();
        if let Some(unified) = accepted_by_all(first.with_children(&children?), types) {
            return Some(unified);
        }
    }
    match first.kind() {
        TypeKind::Object(_) => as_one_collection(types, Type::map),
        TypeKind::Tuple(_) => as_one_collection(types, Type::list),
        _ => None,
    }
}

/// The collection that can hold every attribute of some objects, or every element of some tuples.
fn as_one_collection(types: &[Type], collection: fn(Type) -> Type) -> Option<Type> {
    let children: Vec<Type> = types.iter().flat_map(|ty| ty.children()).copied().collect();
    accepted_by_all(collection(unify(&children)?), types)
}

/// Unifies maps with objects, or lists with tuples.
fn unify_as_collection(types: &[Type], collection: fn(Type) -> Type) -> Option<Type> {
    let (structural, mut rest): (Vec<Type>, Vec<Type>) =
        types.iter().partition(|ty| ty.element().is_none() && !ty.is_dynamic());
    rest.push(as_one_collection(&structural, collection)?);
    unify(&rest).filter(|ty| !ty.is_dynamic())
}

fn accepted_by_all(candidate: Type, types: &[Type]) -> Option<Type> {
    types.iter().all(|ty| converted_type(*ty, candidate).is_ok()).then_some(candidate)
}

/// The most general of `types` that the others convert to.
fn most_general(types: &[Type]) -> Option<Type> {
    // A primitive never mixes with a collection, which spares trying each of many objects.
    let is_mixed =
        types.iter().any(|ty| ty.is_primitive()) && types.iter().any(|ty| ty.depth() > 0);
    if is_mixed {
        return types.iter().copied().find(|ty| ty.is_dynamic());
    }
    let candidates = types.iter().filter_map(|ty| accepted_by_all(*ty, types));
    candidates.reduce(|best, next| if generality(next, best).is_gt() { next } else { best })
}

/// `Greater` if converting `b` to `a` loses less than the other way round.
fn generality(a: Type, b: Type) -> Ordering {
    let rank = |ty: Type| match ty.kind() {
        TypeKind::Dynamic => 0,
        TypeKind::Bool | TypeKind::Number | TypeKind::Set(_) | TypeKind::Object(_) => 1,
        TypeKind::String | TypeKind::Tuple(_) | TypeKind::Map(_) => 2,
        TypeKind::List(_) => 3,
    };
    if !a.has_shape_of(b) {
        return rank(a).cmp(&rank(b));
    }
    let verdicts = a.children().iter().zip(b.children()).map(|(a, b)| generality(*a, *b));
    let (greater, less) = verdicts.fold((false, false), |(greater, less), verdict| {
        (greater || verdict.is_gt(), less || verdict.is_lt())
    });
    greater.cmp(&less)
}
