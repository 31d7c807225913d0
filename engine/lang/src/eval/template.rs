//! Strings with interpolations and directives.

use esker_value::limits::STRING_BYTES;
use esker_value::{Marks, Refinement, Span, Type, Value};

use super::Evaluator;
use crate::syntax::Expr;

/// How much of its start an unknown string remembers.
const PREFIX_BYTES: usize = 128;

impl Evaluator<'_> {
    pub(super) fn template(&mut self, parts: &[Expr], span: Span) -> Value {
        let before = self.faults.mark();
        let (mut text, mut marks, mut is_known) = (String::new(), Marks::empty(), true);
        for part in parts {
            let value = self.eval(part);
            marks |= value.marks();
            if value.is_unknown() {
                is_known = false;
            } else if let Some(string) =
                self.require(&value, Type::STRING, "part of a string", part.span)
                && is_known
            {
                self.append(&mut text, &string, span);
            }
        }
        let value = if is_known {
            text.into()
        } else if self.faults.any_since(before) {
            Value::unknown_not_null(Type::STRING)
        } else {
            let prefix = &text[..text.floor_char_boundary(PREFIX_BYTES)];
            Value::refined(Type::STRING, Refinement::starting_with(prefix))
        };
        value.with_marks(marks)
    }

    /// `strings` is a `for` expression over a template.
    pub(super) fn join(&mut self, strings: &Expr) -> Value {
        let tuple = self.eval(strings);
        if tuple.has_unknown() {
            return Value::unknown(Type::STRING).with_marks(tuple.deep_marks());
        }
        let mut text = String::new();
        for string in tuple.items() {
            self.append(&mut text, string, strings.span);
        }
        Value::from(text).with_marks(tuple.deep_marks())
    }

    fn append(&mut self, text: &mut String, string: &Value, span: Span) {
        let more = string.as_str().unwrap_or_default();
        if text.len() + more.len() <= STRING_BYTES {
            text.push_str(more);
        } else if !self.faults.is_fatal() {
            let limit = STRING_BYTES >> 20;
            self.past_limit(&format!("the string is longer than the limit of {limit} MiB"), span);
        }
    }
}
