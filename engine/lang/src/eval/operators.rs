//! Unary and binary operators.

use esker_value::{Diagnostic, Number, NumberError, Span, Type, Value};

use super::Evaluator;
use crate::syntax::{BinaryOperator as Operator, Expr};

type Arithmetic = fn(&Number, &Number) -> Result<Number, NumberError>;

fn truth(answer: Option<bool>) -> Value {
    answer.map_or_else(|| Value::unknown_not_null(Type::BOOL), Value::from)
}

/// `a < b`, which the bounds of unknowns may decide.
fn is_less(a: &Value, b: &Value) -> Option<bool> {
    if let (Some(a), Some(b)) = (a.as_number(), b.as_number()) {
        return Some(a.compare_exactly(b).is_lt());
    }
    let (a, b) = (a.refinement(), b.refinement());
    if a.max.zip(b.min).is_some_and(|(a, b)| a.number < b.number) {
        return Some(true);
    }
    a.min.zip(b.max).is_some_and(|(a, b)| a.number > b.number).then_some(false)
}

fn is_at_most(a: &Value, b: &Value) -> Option<bool> {
    match (is_less(a, b), a.equals(b)) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (less, equal) => less.and(equal),
    }
}

impl Evaluator<'_> {
    fn operand(&mut self, expr: &Expr, ty: Type) -> Option<Value> {
        let value = self.checked(expr)?;
        self.require(&value, ty, "operand", expr.span)
    }

    pub(super) fn not(&mut self, operand: &Expr) -> Value {
        let Some(value) = self.operand(operand, Type::BOOL) else {
            return Value::unknown(Type::BOOL);
        };
        truth(value.as_bool().map(|value| !value)).with_marks(value.marks())
    }

    pub(super) fn negate(&mut self, operand: &Expr) -> Value {
        let Some(value) = self.operand(operand, Type::NUMBER) else {
            return Value::unknown(Type::NUMBER);
        };
        let negated = value.as_number().map(|number| number.negated().into());
        negated.unwrap_or_else(|| Value::unknown_not_null(Type::NUMBER)).with_marks(value.marks())
    }

    pub(super) fn binary(&mut self, operator: Operator, operands: &[Expr; 2], span: Span) -> Value {
        match operator {
            Operator::And => self.logical(false, operands),
            Operator::Or => self.logical(true, operands),
            Operator::Eq => self.equality(true, operands),
            Operator::NotEq => self.equality(false, operands),
            Operator::Less => self.comparison(is_less, operands),
            Operator::LessEq => self.comparison(is_at_most, operands),
            Operator::Greater => self.comparison(|a, b| is_less(b, a), operands),
            Operator::GreaterEq => self.comparison(|a, b| is_at_most(b, a), operands),
            Operator::Plus => self.arithmetic(Number::plus, operands, span),
            Operator::Minus => self.arithmetic(Number::minus, operands, span),
            Operator::Mul => self.arithmetic(Number::times, operands, span),
            Operator::Div => self.arithmetic(Number::divided_by, operands, span),
            Operator::Mod => self.arithmetic(Number::remainder, operands, span),
        }
    }

    fn equality(&mut self, if_equal: bool, [a, b]: &[Expr; 2]) -> Value {
        let (Some(a), Some(b)) = (self.checked(a), self.checked(b)) else {
            return Value::unknown(Type::BOOL);
        };
        truth(a.equals(&b).map(|equal| equal == if_equal))
            .with_marks(a.deep_marks() | b.deep_marks())
    }

    fn numbers(&mut self, [a, b]: &[Expr; 2]) -> Option<(Value, Value)> {
        self.operand(a, Type::NUMBER).zip(self.operand(b, Type::NUMBER))
    }

    fn comparison(
        &mut self,
        test: fn(&Value, &Value) -> Option<bool>,
        operands: &[Expr; 2],
    ) -> Value {
        let Some((a, b)) = self.numbers(operands) else { return Value::unknown(Type::BOOL) };
        truth(test(&a, &b)).with_marks(a.marks() | b.marks())
    }

    fn arithmetic(&mut self, operation: Arithmetic, operands: &[Expr; 2], span: Span) -> Value {
        let Some((a, b)) = self.numbers(operands) else { return Value::unknown(Type::NUMBER) };
        let result = match a.as_number().zip(b.as_number()).map(|(a, b)| operation(a, b)) {
            Some(Ok(number)) => number.into(),
            None => Value::unknown_not_null(Type::NUMBER),
            Some(Err(error @ NumberError::OutOfRange)) => self.past_limit(&error.to_string(), span),
            Some(Err(error)) => {
                self.fail(span, || Diagnostic::error(format!("Invalid arithmetic: {error}")));
                Value::unknown(Type::NUMBER)
            }
        };
        result.with_marks(a.marks() | b.marks())
    }

    /// `&&` and `||`. A side that has the `decisive` value settles the result, whatever is unknown
    /// or fails on the other.
    fn logical(&mut self, decisive: bool, [left, right]: &[Expr; 2]) -> Value {
        // As in OpenTofu, null counts as false where that settles the result.
        let truth_of = |value: &Value| (!value.is_unknown()).then(|| value.as_bool() == Some(true));
        let start = self.faults.mark();
        let a = self.eval(left);
        let a_failed = self.faults.any_since(start);
        let a = self.as_bool(&a, left.span);
        let middle = self.faults.mark();
        let is_settled = a.as_ref().and_then(truth_of) == Some(decisive);
        let b = if is_settled { self.attempt(right).0 } else { self.eval(right) };
        let b_failed = self.faults.any_since(middle);
        let (Some(a), Some(b)) = (a, self.as_bool(&b, right.span)) else {
            return Value::unknown(Type::BOOL);
        };
        let answer = match (truth_of(&a), truth_of(&b)) {
            _ if is_settled => Some(decisive),
            (_, Some(b)) if b == decisive => {
                if !b_failed {
                    self.faults.rewind(start);
                }
                Some(decisive)
            }
            (None, _) if !a_failed => {
                self.faults.rewind(middle);
                None
            }
            (Some(_), Some(_)) if !self.faults.any_since(start) => {
                self.require(&a, Type::BOOL, "operand", left.span);
                self.require(&b, Type::BOOL, "operand", right.span);
                (!self.faults.any_since(start)).then_some(!decisive)
            }
            _ => None,
        };
        truth(answer).with_marks(a.marks() | b.marks())
    }

    /// Converts to a bool, and lets null pass.
    fn as_bool(&mut self, value: &Value, span: Span) -> Option<Value> {
        if value.is_null() {
            Some(value.clone())
        } else {
            self.require(value, Type::BOOL, "operand", span)
        }
    }
}
