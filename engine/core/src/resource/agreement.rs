//! Whether a value agrees with what was planned, and whether state can hold it.

use esker_value::{Diagnostic, Number, Path, Value, View};
use foldhash::HashSet;

/// The first place where `actual` differs from a known part of `planned`. The path stops at a
/// secret or a set. A part of `actual` that is still unknown contradicts nothing.
pub(crate) fn contradiction(planned: &Value, actual: &Value) -> Option<Path> {
    // As in Terraform, a null with no type promises nothing.
    if planned.is_unknown() || planned.ty().is_dynamic() || actual.is_unknown() || planned == actual
    {
        return None;
    }
    let is_alike = match (planned.view(), actual.view()) {
        (View::Null, View::Null) => true,
        (View::Set(planned), View::Set(actual)) => {
            return (!sets_agree(planned, actual)).then(Path::root);
        }
        // Where an unknown had no type, a tuple may turn out a list, and an object a map.
        (View::List(a) | View::Tuple(a), View::List(b) | View::Tuple(b)) => a.len() == b.len(),
        (View::Map(a) | View::Object(a), View::Map(b) | View::Object(b)) => a.keys() == b.keys(),
        _ => false,
    };
    if !is_alike {
        return Some(Path::root());
    }
    let mut pairs = planned.items().iter().zip(actual.items()).enumerate();
    let (at, mut path) =
        pairs.find_map(|(at, (planned, actual))| Some((at, contradiction(planned, actual)?)))?;
    path.prepend(planned.step_to(at));
    Some(if (planned.marks() | actual.marks()).is_secret() { Path::root() } else { path })
}

/// Whether each part that is known in `earlier` is known in `later` too, and is the same.
pub fn keeps_known_values(earlier: &Value, later: &Value) -> bool {
    fn is_as_known(earlier: &Value, later: &Value) -> bool {
        match earlier.view() {
            View::Unknown => true,
            View::Null => later.is_null(),
            _ if later.is_unknown() => false,
            View::Set(_) => earlier.has_unknown() || !later.has_unknown(),
            _ => earlier.items().iter().zip(later.items()).all(|(a, b)| is_as_known(a, b)),
        }
    }
    let [earlier, later] = [earlier, later].map(Value::unmarked_deep);
    contradiction(&earlier, &later).is_none() && is_as_known(&earlier, &later)
}

/// Elements with unknown parts may merge, so the sets agree if each element of either has a
/// counterpart in the other.
fn sets_agree(planned: &[Value], actual: &[Value]) -> bool {
    let is_open = actual.iter().any(Value::has_unknown);
    (is_open || actual.len() <= planned.len())
        && is_covered(planned, actual, |planned, actual| contradiction(planned, actual).is_none())
        && is_covered(actual, planned, |actual, planned| contradiction(planned, actual).is_none())
}

fn is_covered(
    elements: &[Value],
    others: &[Value],
    agree: impl Fn(&Value, &Value) -> bool,
) -> bool {
    let identical: HashSet<&Value> = others.iter().collect();
    // Both sets are mostly in one order, so each search starts where the last one ended.
    let mut start = 0;
    elements.iter().filter(|element| !identical.contains(element)).all(|element| {
        let found = (start..others.len()).chain(0..start).find(|at| agree(element, &others[*at]));
        found.inspect(|at| start = *at).is_some()
    })
}

fn is_infinite(value: &Value) -> bool {
    value.as_number().is_some_and(Number::is_infinite)
}

fn has_infinite(value: &Value) -> bool {
    is_infinite(value) || value.items().iter().any(has_infinite)
}

/// Refuses what state could not hold, before anything is made from it.
pub(crate) fn refuse_infinite(value: &Value) -> Result<(), Diagnostic> {
    if !has_infinite(value) {
        return Ok(());
    }
    let error = Diagnostic::error("An infinite number cannot be stored")
        .help("is there a division by zero?");
    Err(match value.items().iter().position(has_infinite) {
        Some(at) => error.on(Path::root().join(value.step_to(at))),
        None => error,
    })
}

/// The value with null for each part that state cannot hold, so that no object is lost over one.
pub(crate) fn storable(value: &Value) -> Value {
    if value.is_unknown() || is_infinite(value) {
        Value::null(value.ty()).with_marks(value.marks())
    } else if value.has_unknown() || has_infinite(value) {
        value.with_items(value.items().iter().map(storable).collect())
    } else {
        value.clone()
    }
}

#[cfg(test)]
mod tests {
    use esker_value::{Marks, Type};

    use super::*;

    fn strings(items: &[&str]) -> Value {
        let item =
            |text: &&str| if *text == "?" { Value::unknown(Type::STRING) } else { (*text).into() };
        Value::set(Type::STRING, items.iter().map(item))
    }

    #[test]
    fn only_known_parts_are_promises() {
        let object = |id: Value, size: i64| {
            Value::object([("id", id), ("disks", Value::tuple([size.into()]))])
        };
        let planned = object(Value::UNKNOWN, 1);
        assert_eq!(contradiction(&planned, &object("x".into(), 1)), None);
        assert_eq!(
            contradiction(&planned, &object("x".into(), 2)).unwrap().to_string(),
            "disks[0]"
        );
    }

    #[test]
    fn unknown_set_elements_may_merge_but_not_multiply() {
        let planned = strings(&["a", "?"]);
        assert_eq!(contradiction(&planned, &strings(&["a"])), None);
        assert_eq!(contradiction(&planned, &strings(&["a", "b"])), None);
        assert!(contradiction(&planned, &strings(&["a", "b", "c"])).is_some());
        assert!(contradiction(&planned, &strings(&["b"])).is_some());
    }

    #[test]
    fn a_path_stops_at_a_secret() {
        let object = |n: i64| {
            Value::object([(
                "login",
                Value::object([("ada", n.into())]).with_marks(Marks::SENSITIVE),
            )])
        };
        assert_eq!(contradiction(&object(1), &object(2)).unwrap().to_string(), "login");
    }
}
