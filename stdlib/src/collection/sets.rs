//! Set algebra.

use esker_value::{Refinement, Type, TypeKind, Value, convert, unify};

use super::{collect, element_type, is_set, require_sequence};
use crate::call::{
    AnySet, Fault, Known, Library, Pending, Rest, Result, Shallow, check_length, check_weight,
};

/// The largest bound on its length that an unknown product keeps.
const LARGEST_BOUND: usize = 2048;

pub fn register(library: &mut Library) {
    library.add("setintersection", &["sets"], setintersection).typed(common_type);
    library.add("setproduct", &["sets"], setproduct);
    library.add("setsubtract", &["set", "removed"], setsubtract).typed(common_type);
    library.add("setunion", &["sets"], setunion).typed(common_type);
}

fn common_type(sets: &[Value]) -> Result<Type> {
    // An empty tuple has no say in the element type.
    let has_say =
        |set: &&Value| set.known_length() != Some(0) || !element_type(set.ty()).is_dynamic();
    let elements: Vec<Type> =
        sets.iter().filter(has_say).map(|set| element_type(set.ty())).collect();
    let element = if elements.is_empty() { Some(Type::DYNAMIC) } else { unify(&elements) };
    element.map(Type::set).ok_or_else(|| Fault::new("the sets must have the same element type"))
}

fn unified(sets: Vec<Value>) -> Result<(Type, Vec<Value>)> {
    let ty = common_type(&sets)?;
    let converted = sets.iter().enumerate();
    let converted =
        converted.map(|(at, set)| convert(set, ty).map_err(|error| Fault::from(error).at(at)));
    Ok((ty, converted.collect::<Result<_>>()?))
}

fn setunion(Rest(sets): Rest<AnySet, 1>) -> Result {
    let (ty, sets) = unified(sets.into_iter().map(|AnySet(set)| set).collect())?;
    if sets.iter().any(Value::is_unknown) {
        return Ok(Value::unknown(ty));
    }
    check_length(sets.iter().map(|set| set.items().len()).sum())?;
    collect(ty, sets.iter().flat_map(Value::items).cloned().collect())
}

fn setintersection(Rest(sets): Rest<Known<AnySet>, 1>) -> Result {
    let (ty, mut sets) = unified(sets.into_iter().map(|Known(AnySet(set))| set).collect())?;
    sets.sort_by_key(|set| set.items().len());
    let is_shared = |item: &&Value| sets[1..].iter().all(|set| set.set_holds(item));
    collect(ty, sets[0].items().iter().filter(is_shared).cloned().collect())
}

fn setsubtract(Known(AnySet(set)): Known<AnySet>, Known(AnySet(removed)): Known<AnySet>) -> Result {
    let (ty, sets) = unified(vec![set, removed])?;
    collect(ty, sets[0].items().iter().filter(|item| !sets[1].set_holds(item)).cloned().collect())
}

fn setproduct(Rest(factors): Rest<Pending<Shallow>, 2>) -> Result {
    let factors: Vec<Value> = factors.into_iter().map(|Pending(Shallow(factor))| factor).collect();
    let elements = factors.iter().enumerate().map(|(at, factor)| factor_element(factor, at));
    let elements = elements.collect::<Result<Vec<Type>>>()?;
    let gives_set = factors.iter().any(|factor| is_set(factor.ty()));
    let ty = if gives_set { Type::set } else { Type::list }(Type::tuple(&elements));
    if factors.iter().any(|factor| factor.known_length().is_none()) {
        return Ok(Value::refined(ty, product_lengths(&factors)));
    }
    let total = factors.iter().fold(1, |total, factor| factor.items().len().saturating_mul(total));
    check_length(total)?;
    let weights = factors.iter().map(|factor| factor.weight() / factor.items().len().max(1));
    check_weight(weights.sum::<usize>().saturating_mul(total))?;

    let mut columns = Vec::new();
    for (factor, element) in factors.iter().zip(elements) {
        let column = factor.items().iter().map(|item| convert(item, element));
        columns.push(column.collect::<Result<Vec<_>, _>>()?);
    }
    collect(ty, (0..total).map(|row| combination(&columns, total, row)).collect())
}

/// One row of a product, in which the last column changes fastest.
fn combination(columns: &[Vec<Value>], total: usize, row: usize) -> Value {
    let mut stride = total;
    Value::tuple(columns.iter().map(|column| {
        stride /= column.len();
        column[row / stride % column.len()].clone()
    }))
}

fn factor_element(factor: &Value, position: usize) -> Result<Type> {
    require_sequence(factor, position)?;
    match factor.ty().children() {
        [] => Ok(Type::DYNAMIC),
        types => unify(types)
            .ok_or_else(|| Fault::new("all elements must have the same type").at(position)),
    }
}

fn product_lengths(factors: &[Value]) -> Refinement {
    let (mut least, mut most) = (1, Some(1_usize));
    for factor in factors {
        let known = factor.refinement();
        let (shortest, longest) = match factor.ty().kind() {
            TypeKind::Tuple(types) => (types.len(), Some(types.len())),
            _ => (known.min_length, known.max_length),
        };
        least = least.min(shortest);
        most = most.zip(longest).map(|(a, b)| a.saturating_mul(b));
    }
    match most.filter(|most| *most <= LARGEST_BOUND) {
        Some(most) => {
            Refinement { min_length: least, max_length: Some(most), ..Refinement::not_null() }
        }
        None => Refinement::not_null(),
    }
}
