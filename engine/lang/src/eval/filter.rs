//! Finding the elements that pass `if x.name == each.key` without trying each, as a join would.

use esker_value::{Text, Type, Value, View};

use super::Evaluator;
use super::memo::{Key, Operation, Site};
use crate::syntax::{BinaryOperator, Expr, For, Kind};
use crate::walk::FreeNames;

/// A shorter collection is quicker to go through.
const SHORTEST: usize = 32;

impl Evaluator<'_> {
    /// The only positions at which a loop's condition holds. `None` unless that is sure, and the
    /// other elements would leave no trace on the result: no error, no unknown and no mark.
    pub(super) fn matching_positions(
        &mut self,
        each: &For,
        collection: &Value,
    ) -> Option<Vec<usize>> {
        let condition = each.condition.as_ref().filter(|_| collection.items().len() >= SHORTEST)?;
        let Kind::Binary(BinaryOperator::Eq, sides) = &condition.kind else { return None };
        let (of_element, wanted) = match sides.each_ref().map(|side| uses_element(each, side)) {
            [true, false] => (&sides[0], &sides[1]),
            [false, true] => (&sides[1], &sides[0]),
            _ => return None,
        };
        let wanted = label(&self.settled(wanted)?)?;
        let names = self.free_roots(|names| names.within_loop(&each.head, [of_element]))?;
        let site = Site::of(of_element, of_element.span);
        let key = Key::new(
            Operation::Positions(site, self.levels_aside),
            names.into_iter().chain([collection.clone()]),
        );
        let table =
            self.reusing(key, site, |this| this.positions_by_label(each, of_element, collection));
        let positions = table.as_fields()?.get(&wanted).map_or(&[][..], Value::items);
        positions.iter().map(|at| at.as_i64()?.try_into().ok()).collect()
    }

    /// A map from each label to a list of positions, or null if some element has no label.
    fn positions_by_label(&mut self, each: &For, of_element: &Expr, collection: &Value) -> Value {
        let mut labels = Vec::new();
        self.for_each_element(collection, of_element.span, |this, key, value| {
            let value = this.in_loop(&each.head, key, value, |this| this.settled(of_element));
            labels.push(value.as_ref().and_then(label).map(|label| (label, labels.len())));
        });
        let Some(mut labels) = labels.into_iter().collect::<Option<Vec<_>>>() else {
            return Value::NULL;
        };
        labels.sort_unstable();
        let groups = labels.chunk_by(|a, b| a.0 == b.0).map(|group| {
            (&group[0].0, Value::list(Type::NUMBER, group.iter().map(|(_, at)| Value::from(*at))))
        });
        Value::map(Type::list(Type::NUMBER), groups)
    }
}

fn uses_element(each: &For, expr: &Expr) -> bool {
    let mut uses = false;
    FreeNames::new(&mut |named, _, _| {
        uses |=
            named.root == each.head.value_name || each.head.key_name.as_ref() == Some(&named.root);
    })
    .expr(expr);
    uses
}

/// Two values that have labels are equal exactly if their labels are.
fn label(value: &Value) -> Option<Text> {
    Some(match value.view() {
        _ if !value.marks().is_empty() => return None,
        View::String(text) => format!("\"{text}").into(),
        View::Number(number) => number.to_i64()?.to_string().into(),
        View::Bool(value) => value.to_string().into(),
        View::Null => "null".into(),
        _ => return None,
    })
}
