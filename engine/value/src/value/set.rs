//! The order of a set's elements. Users see it through `tolist` and `for`, so it is Terraform's.

use super::{Value, View};
use crate::{Marks, Number, Text, quote_as_go};

/// Known elements come first, then unknown ones, then null.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Bool(bool),
    Number(Number),
    String(Text),
    Compound(String),
    Unknown,
    Null,
}

/// Unmarks, sorts and deduplicates the elements of a set, and gives their marks.
pub(super) fn arrange(mut items: Vec<Value>) -> (Vec<Value>, Marks) {
    let marks = items.iter().fold(Marks::empty(), |marks, item| marks | item.deep_marks());
    if !marks.is_empty() {
        items = items.iter().map(Value::unmarked_deep).collect();
    }
    // Two elements with unknown parts may yet differ, so both stay.
    let mut seen = foldhash::HashSet::default();
    // Zero and negative zero are equal, but Terraform keeps both, with negative zero first.
    let has_minus = |item: &Value| item.as_number().is_some_and(Number::has_minus_sign);
    items.retain(|item| item.has_unknown() || seen.insert((item.clone(), has_minus(item))));
    items.sort_by_cached_key(|item| (rank(item), !has_minus(item)));
    (items, marks)
}

impl Value {
    /// Whether this is a set with `item` among its elements. It searches by halves.
    pub fn set_holds(&self, item: &Self) -> bool {
        let View::Set(items) = self.view() else { return false };
        let wanted = rank(item);
        items.binary_search_by(|held| rank(held).cmp(&wanted)).is_ok_and(|at| items[at] == *item)
    }
}

fn rank(value: &Value) -> (Rank, Vec<Number>) {
    let mut numbers = Vec::new();
    let rank = match value.view() {
        View::Null => Rank::Null,
        View::Unknown => Rank::Unknown,
        View::Bool(value) => Rank::Bool(value),
        View::Number(number) => Rank::Number(number.clone()),
        View::String(text) => Rank::String(text.clone()),
        _ => {
            let mut key = String::new();
            spell(value, &mut key, &mut numbers);
            Rank::Compound(key)
        }
    };
    (rank, numbers)
}

/// Compound elements sort by this spelling. It has only ten digits of each number, so the
/// numbers themselves break ties.
fn spell(value: &Value, key: &mut String, numbers: &mut Vec<Number>) {
    let (open, close) = match value.view() {
        View::Null => return key.push('~'),
        View::Unknown => return key.push('?'),
        View::Bool(value) => return key.push(if value { 'T' } else { 'F' }),
        View::String(text) => return quote_as_go(text, key),
        View::Number(number) => {
            numbers.push(number.clone());
            return key.push_str(&number.to_ten_digits());
        }
        View::Map(_) => ('{', '}'),
        View::List(_) | View::Set(_) => ('[', ']'),
        View::Tuple(_) | View::Object(_) => ('<', '>'),
    };
    key.push(open);
    for (at, item) in value.items().iter().enumerate() {
        if let View::Map(fields) = value.view() {
            quote_as_go(&fields.keys()[at], key);
            key.push(':');
        }
        spell(item, key, numbers);
        key.push(';');
    }
    key.push(close);
}

#[cfg(test)]
mod tests {
    use crate::{Type, Value};

    #[test]
    fn objects_sort_by_their_spelling() {
        let port = |number: i64| Value::object([("port", number.into())]);
        let set = Value::set(port(0).ty(), [port(80), port(443), port(8080), port(80)]);
        assert_eq!(set.items(), [port(443), port(8080), port(80)]);
        assert!(set.set_holds(&port(80)) && !set.set_holds(&port(81)));
    }

    #[test]
    fn order_does_not_depend_on_input_past_ten_digits() {
        let account = |id: i64| Value::tuple([id.into()]);
        let (a, b) = (account(123_456_789_011), account(123_456_789_012));
        assert_eq!(Value::set(a.ty(), [a.clone(), b.clone()]), Value::set(a.ty(), [b, a]));
    }

    #[test]
    fn unknown_elements_are_not_merged() {
        let unknown = Value::unknown(Type::STRING);
        let set = Value::set(Type::STRING, [unknown.clone(), "a".into(), unknown]);
        assert_eq!((set.items().len(), set.known_length()), (3, None));
    }
}
