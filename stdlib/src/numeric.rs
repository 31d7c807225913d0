//! Numbers.

use std::cmp::Ordering;

use dashu_int::IBig;
use esker_value::limits::DECIMAL_EXPONENT;
use esker_value::{Number, NumberError, Type, Value, convert};

use crate::call::{Fault, Library, Rest, Result};
use crate::collection::require_sequence;
use crate::float;

/// The language's own bound, so `try` catches it.
const LONGEST_RANGE: usize = 1024;

pub fn register(library: &mut Library) {
    library.add("abs", &["number"], |number: Number| number.abs());
    library.add("ceil", &["number"], |number: Number| number.ceil());
    library.add("floor", &["number"], |number: Number| number.floor());
    library.add("log", &["number", "base"], log);
    library.add("max", &["numbers"], |numbers| extreme(numbers, Ordering::Greater));
    library.add("min", &["numbers"], |numbers| extreme(numbers, Ordering::Less));
    library
        .add("parseint", &["text", "base"], parseint)
        .typed(|arguments| require_string(&arguments[0]).map(|()| Type::NUMBER));
    library.add("pow", &["number", "power"], pow);
    library.add("range", &["start", "limit", "step"], range);
    library.add("signum", &["number"], |number: i64| Number::count(number.signum()));
    library.add("sum", &["list"], sum);
}

/// Of two equal numbers the first counts, as they may differ in precision or in the sign of zero.
fn extreme(Rest(numbers): Rest<Number, 1>, wanted: Ordering) -> Option<Number> {
    let better = |best: Number, next: Number| {
        if next.compare_exactly(&best) == wanted { next } else { best }
    };
    numbers.into_iter().reduce(better)
}

fn log(number: Number, base: Number) -> Result<Number> {
    Ok(Number::from_f64_exactly(float::log(number.to_f64()) / float::log(base.to_f64()))?)
}

fn pow(number: Number, power: Number) -> Result<Number> {
    Ok(Number::from_f64_exactly(float::pow(number.to_f64(), power.to_f64()))?)
}

/// `parseint` converts nothing, as a number would already have been read as decimal.
fn require_string(text: &Value) -> Result<()> {
    if text.ty() == Type::STRING {
        Ok(())
    } else {
        Err(Fault::wrong_type("a string", text.ty()).at(0))
    }
}

fn parseint(text: Value, base: i64) -> Result<Number> {
    require_string(&text)?;
    let text = text.as_str().unwrap_or_default();
    if !(2..=62).contains(&base) {
        return Err(Fault::new("the base must be from 2 to 62").at(1));
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let digits: Option<Vec<u32>> = unsigned.chars().map(|c| digit_value(c, base as u32)).collect();
    let digits = digits.filter(|digits| !digits.is_empty()).ok_or_else(|| {
        Fault::new("the text is not a whole number in this base").quoting(text).at(0)
    })?;
    // Even in base 2, four digits add a power of ten.
    if unsigned.trim_start_matches('0').len() > 4 * DECIMAL_EXPONENT as usize {
        return Err(NumberError::OutOfRange.into());
    }
    let magnitude = digits.into_iter().fold(IBig::ZERO, |sum, digit| sum * base + digit);
    Ok(Number::from_integer(if text.starts_with('-') { -magnitude } else { magnitude })?)
}

/// Past base 36, the capital letters follow the small ones.
fn digit_value(digit: char, base: u32) -> Option<u32> {
    let offset = if base > 36 && digit.is_ascii_uppercase() { 26 } else { 0 };
    Some(digit.to_digit(36)? + offset).filter(|value| *value < base)
}

fn range(Rest(mut bounds): Rest<Number, 1, 3>) -> Result<Vec<Number>> {
    if bounds.len() == 1 {
        bounds.insert(0, Number::ZERO);
    }
    let (start, limit) = (&bounds[0], &bounds[1]);
    let descends = limit.compare_exactly(start).is_lt();
    let step = bounds.get(2).cloned().unwrap_or(Number::count(if descends { -1 } else { 1 }));
    if start != limit && (step.is_zero() || step.is_negative() != descends) {
        return Err(Fault::new("the step must go from the start towards the limit").at(2));
    }
    let (mut numbers, mut next) = (Vec::new(), start.clone());
    let short_of_limit = if descends { Ordering::Greater } else { Ordering::Less };
    while next.compare_exactly(limit) == short_of_limit && next != *limit {
        if numbers.len() == LONGEST_RANGE {
            return Err(Fault::new(format!(
                "the range is past the limit of {LONGEST_RANGE} numbers"
            )));
        }
        let following = next.plus(&step)?;
        numbers.push(std::mem::replace(&mut next, following));
    }
    Ok(numbers)
}

fn sum(list: Value) -> Result<Option<Number>> {
    require_sequence(&list, 0)?;
    if list.items().is_empty() {
        return Err(Fault::new("the list is empty").at(0));
    }
    if list.has_unknown() {
        return Ok(None);
    }
    // Adding to negative zero changes neither the sign nor the precision of a number.
    let mut total = Number::ZERO.negated();
    for item in list.items() {
        let item = convert(item, Type::NUMBER).map_err(|error| Fault::from(error).at(0))?;
        total =
            total.plus(item.as_number().ok_or_else(|| Fault::new("an element is null").at(0))?)?;
    }
    Ok(Some(total))
}
