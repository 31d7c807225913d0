//! `condition ? a : b`, whose type and marks come from both arms.

use std::cmp::Ordering;

use esker_value::{Bound, Diagnostic, Refinement, Type, Value};

use super::Evaluator;
use crate::syntax::Expr;

/// A template that includes itself would never end in the arm that is not taken.
const TEMPLATE_LEVELS_ASIDE: u8 = 3;

impl Evaluator<'_> {
    pub(super) fn conditional(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Value {
        let test = self.eval(condition);
        let checked = match test.is_unknown() {
            true => Some(test.clone()),
            false => self.require(&test, Type::BOOL, "condition", condition.span),
        };
        let choice = checked.as_ref().and_then(Value::as_bool);
        let a = if choice == Some(true) { self.eval(then) } else { self.untaken(then) };
        let b = if choice == Some(false) { self.eval(otherwise) } else { self.untaken(otherwise) };
        let Some(ty) = self.common_type(&a, &b) else {
            let is_secret = self.discreet || (a.deep_marks() | b.deep_marks()).is_secret();
            return self
                .fail(then.span.to(otherwise.span), || inconsistent(a.ty(), b.ty(), is_secret));
        };
        let result = match choice {
            None if checked.is_none() => return Value::unknown(ty),
            None => either(&a, &b, ty),
            Some(choice) => {
                let (taken, span) = if choice { (&a, then.span) } else { (&b, otherwise.span) };
                self.converted(taken, ty).unwrap_or_else(|error| {
                    let summary = format!(
                        "This result does not match the type of the other result: {}",
                        error.message
                    );
                    self.fail(span, || Diagnostic::error(summary));
                    Value::unknown(ty)
                })
            }
        };
        result.with_marks(test.marks() | a.marks() | b.marks())
    }

    fn common_type(&self, a: &Value, b: &Value) -> Option<Type> {
        let is_bare_null =
            |it: &Value| it.is_null() && it.ty().is_dynamic() && it.marks().is_empty();
        if a.ty() == b.ty() || is_bare_null(a) {
            Some(b.ty())
        } else if is_bare_null(b) {
            Some(a.ty())
        } else if a.ty().is_dynamic() || b.ty().is_dynamic() {
            Some(Type::DYNAMIC)
        } else {
            self.unified(a, b)
        }
    }

    /// An arm of which only the type and the marks count.
    fn untaken(&mut self, arm: &Expr) -> Value {
        let before = self.levels_aside;
        self.levels_aside.get_or_insert(TEMPLATE_LEVELS_ASIDE);
        let (value, _) = self.attempt(arm);
        self.levels_aside = before;
        value
    }
}

fn inconsistent(a: Type, b: Type, is_secret: bool) -> Diagnostic {
    const LONGEST: usize = 300;
    let name = |ty: Type| {
        let is_short = !is_secret && Value::unknown(ty).weight() < LONGEST * 24;
        let full = is_short.then(|| ty.to_string()).filter(|full| full.len() < LONGEST);
        full.unwrap_or_else(|| ty.describe())
    };
    Diagnostic::error("The two results of this conditional have no common type").detail(format!(
        "One is {}, and the other is {}.",
        name(a),
        name(b)
    ))
}

/// What is known of a value that is one of two.
fn either(a: &Value, b: &Value, ty: Type) -> Value {
    if a.is_null() && b.is_null() {
        return Value::null(ty);
    }
    let (x, y) = (a.refinement(), b.refinement());
    let mut both = Refinement { not_null: x.not_null && y.not_null, ..Refinement::default() };
    if a.ty() == b.ty() && ty == Type::NUMBER {
        both.min = outer(x.min, y.min, Ordering::Less);
        both.max = outer(x.max, y.max, Ordering::Greater);
    } else if a.ty() == b.ty() && ty.element().is_some() {
        both.min_length = x.min_length.min(y.min_length);
        both.max_length = x.max_length.zip(y.max_length).map(|(x, y)| x.max(y));
    }
    Value::refined(ty, both)
}

/// The bound that lies further to one `side`.
fn outer(a: Option<Bound>, b: Option<Bound>, side: Ordering) -> Option<Bound> {
    let (a, b) = a.zip(b)?;
    Some(match a.number.cmp(&b.number) {
        Ordering::Equal => Bound { inclusive: a.inclusive || b.inclusive, ..a },
        order if order == side => a,
        _ => b,
    })
}
