//! Tuples, objects and `for` expressions.

use esker_value::limits::{COLLECTION_LENGTH, VALUE_WEIGHT};
use esker_value::{Diagnostic, Marks, Quoted, Span, Text, Type, Value, View};
use foldhash::HashSet;

use super::Evaluator;
use super::access::describe;
use super::memo::Site;
use crate::syntax::{Expr, For, Item, Loop, Object, Tuple};

/// What keeping one result counts towards the limit on steps.
const RESULT_STEPS: u64 = 15;

/// The results of a `for` expression so far.
#[derive(Default)]
struct Results {
    keys: Vec<Text>,
    seen: HashSet<Text>,
    values: Vec<Value>,
    weight: usize,
    marks: Marks,
    /// A key or a condition is unknown, so the shape of the result is too.
    is_unknown: bool,
}

impl Evaluator<'_> {
    pub(super) fn tuple(&mut self, tuple: &Tuple, span: Span) -> Value {
        let value = Value::tuple(tuple.items.iter().map(|item| self.eval(item)));
        self.within_limits(value, span)
    }

    pub(super) fn object(&mut self, object: &Object, span: Span) -> Value {
        let value = match &object.layout {
            Some((names, positions)) => {
                let mut values = vec![Value::NULL; names.len()];
                for (item, position) in object.items.iter().zip(positions) {
                    values[*position] = self.eval(&item.value);
                }
                Value::object_of(*names, values)
            }
            None => self.object_with_computed_keys(&object.items),
        };
        self.within_limits(value, span)
    }

    fn object_with_computed_keys(&mut self, items: &[Item]) -> Value {
        let (mut entries, mut marks) = (Vec::with_capacity(items.len()), Marks::empty());
        for item in items {
            let key = match item.is_ambiguous {
                true => self.fail(item.key.span, || {
                    Diagnostic::error("This key could be a name or a reference")
                        .help("put a reference in parentheses, and a name with dots in quotes")
                }),
                false => self.key(&item.key),
            };
            let value = self.eval(&item.value);
            marks |= key.marks();
            entries.extend(key.as_text().map(|key| (key.clone(), value)));
        }
        if entries.len() < items.len() {
            Value::UNKNOWN
        } else {
            Value::object(entries).with_marks(marks)
        }
    }

    /// A string, or else an unknown.
    fn key(&mut self, expr: &Expr) -> Value {
        let key =
            self.checked(expr).and_then(|key| self.require(&key, Type::STRING, "key", expr.span));
        key.unwrap_or(Value::UNKNOWN)
    }

    /// Whether a loop can run over this value, once it is known.
    pub fn check_iterable(&mut self, value: &Value, span: Span) -> bool {
        let is_iterable = !value.is_null() && !value.ty().is_primitive();
        if !is_iterable {
            self.fail(span, || {
                Diagnostic::error(format!("Cannot loop over {}", describe(value)))
                    .help("give a list, a set, a map or an object, which may be empty")
            });
        }
        is_iterable
    }

    /// Calls `visit` with the key and the value of each element, without the collection's marks.
    pub fn for_each_element(
        &mut self,
        collection: &Value,
        span: Span,
        visit: impl FnMut(&mut Self, Value, Value),
    ) {
        self.for_elements_at(0..collection.items().len(), collection, span, visit);
    }

    fn for_elements_at(
        &mut self,
        positions: impl IntoIterator<Item = usize>,
        collection: &Value,
        span: Span,
        mut visit: impl FnMut(&mut Self, Value, Value),
    ) {
        let was_discreet = self.discreet;
        self.discreet |= collection.marks().is_secret();
        for at in positions {
            let item = &collection.items()[at];
            if !self.has_steps_left(span) {
                break;
            }
            let key = match collection.view() {
                View::Map(fields) | View::Object(fields) => (&fields.keys()[at]).into(),
                View::Set(_) => item.clone(),
                _ => at.into(),
            };
            visit(self, key, item.clone());
        }
        self.discreet = was_discreet;
    }

    /// Runs `body` with the names of a loop in scope.
    pub(super) fn in_loop<T>(
        &mut self,
        head: &Loop,
        key: Value,
        value: Value,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let inner = |this: &mut Self| this.binding(&head.value_name, value, body);
        match &head.key_name {
            Some(name) => self.binding(name, key, inner),
            None => inner(self),
        }
    }

    pub(super) fn for_expr(&mut self, expr: &Expr, each: &For) -> Value {
        let collection = self.eval(&each.head.collection);
        let run = |this: &mut Self| this.run_loop(each, &collection, expr.span);
        match self.loop_key(expr, each, &collection) {
            Some(key) => self.reusing(key, Site::of(expr, expr.span), run),
            None => run(self),
        }
    }

    fn run_loop(&mut self, each: &For, collection: &Value, span: Span) -> Value {
        if !self.check_iterable(collection, each.head.collection.span)
            || collection.ty().is_dynamic()
        {
            return Value::UNKNOWN;
        }
        let mut results = Results { marks: collection.marks(), ..Results::default() };
        // A condition that is wrong for any element is wrong even if there is none.
        if let Some(condition) = &each.condition {
            let trial = |this: &mut Self| this.condition(condition);
            let Some(test) = self.in_loop(&each.head, Value::UNKNOWN, Value::UNKNOWN, trial) else {
                return Value::UNKNOWN;
            };
            if collection.is_unknown() {
                results.marks |= test.marks();
            }
        }
        let positions = self.matching_positions(each, collection);
        let positions = positions.unwrap_or_else(|| (0..collection.items().len()).collect());
        self.for_elements_at(positions, collection, span, |this, key, value| {
            this.in_loop(&each.head, key, value, |this| this.iteration(each, &mut results));
        });
        if collection.is_unknown() && self.runtime.is_some_and(|it| it.tries_unknown_loops) {
            let element = collection.ty().element().map_or(Value::UNKNOWN, Value::unknown);
            self.in_loop(&each.head, Value::UNKNOWN, element, |this| {
                this.iteration(each, &mut results)
            });
        }
        let marks = results.marks;
        let value = match each.key {
            _ if results.is_unknown || collection.is_unknown() || self.faults.is_fatal() => {
                Value::UNKNOWN
            }
            None => Value::tuple(results.values),
            Some(_) if each.groups => grouped(results.keys, results.values),
            Some(_) => Value::object(results.keys.into_iter().zip(results.values)),
        };
        self.within_limits(value.with_marks(marks), span)
    }

    fn condition(&mut self, expr: &Expr) -> Option<Value> {
        let test = self.checked(expr)?;
        self.require(&test, Type::BOOL, "condition", expr.span)
    }

    fn iteration(&mut self, each: &For, results: &mut Results) {
        if let Some(condition) = &each.condition {
            let test = self.condition(condition).unwrap_or(Value::UNKNOWN);
            results.marks |= test.marks();
            results.is_unknown |= test.is_unknown();
            if test.as_bool() != Some(true) {
                return;
            }
        }
        if let Some(expr) = &each.key {
            let key = self.key(expr);
            results.marks |= key.marks();
            let Some(name) = key.as_text() else {
                results.is_unknown = true;
                return;
            };
            if !each.groups && !results.seen.insert(name.clone()) {
                let may_show = self.may_show(&key) && !results.marks.is_secret();
                self.fail(expr.span, || repeated_key(may_show.then_some(name)));
                return;
            }
            results.weight += name.len();
            results.keys.push(name.clone());
        }
        let value = self.eval(&each.value);
        results.weight = results.weight.saturating_add(value.weight());
        results.values.push(value);
        self.steps += RESULT_STEPS;
        self.check_growth(results, each.value.span);
    }

    /// Stops a loop before its results fill the memory.
    fn check_growth(&mut self, results: &Results, span: Span) {
        let limit = if results.values.len() > COLLECTION_LENGTH {
            format!("{COLLECTION_LENGTH} elements")
        } else if results.weight > VALUE_WEIGHT {
            format!("{} MiB", VALUE_WEIGHT >> 20)
        } else {
            return;
        };
        self.past_limit(
            &format!("the result of this loop is larger than the limit of {limit}"),
            span,
        );
    }
}

fn repeated_key(key: Option<&Text>) -> Diagnostic {
    let key = key.map_or("the same key".into(), |key| format!("the key {}", Quoted(key)));
    Diagnostic::error(format!("Two elements produce {key}"))
        .help("to collect the values of each key in a list, put `...` after the value")
}

fn grouped(keys: Vec<Text>, values: Vec<Value>) -> Value {
    let mut entries: Vec<(Text, Value)> = keys.into_iter().zip(values).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let groups = entries.chunk_by(|a, b| a.0 == b.0);
    Value::object(
        groups.map(|group| (&group[0].0, Value::tuple(group.iter().map(|it| it.1.clone())))),
    )
}
