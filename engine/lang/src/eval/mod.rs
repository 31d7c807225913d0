//! Evaluating expressions.
//!
//! An expression that fails still has a value, as well typed as can be: `?:` and `&&` ignore the
//! errors of one side, but not its type or its marks.

mod access;
mod call;
mod collections;
mod conditional;
mod faults;
mod filter;
mod memo;
mod operators;
mod reuse;
mod runtime;
mod symbols;
mod template;
#[cfg(test)]
mod tests;

pub use call::special_forms;
use esker_value::function::Function;
use esker_value::{Diagnostic, Diagnostics, Fields, Span, Text, Type, Value, convert};
use faults::Faults;
pub use memo::Place;
use reuse::Purity;
pub use runtime::Runtime;
pub use symbols::Revision;

use crate::syntax::{Expr, Kind, Named};
use crate::{ProviderName, Target};

/// The work that one expression or one block may take, where each part of an expression that is evaluated counts
/// one. It ends a product of loops that would run for hours.
const STEPS: u64 = 100_000_000;
/// What a block counts that a `dynamic` block generates.
const BLOCK_STEPS: u64 = 50;

/// What references stand for.
pub trait Scope {
    /// `try` and `can` catch the error.
    fn resolve(&self, target: &Target, span: Span) -> Result<Value, Diagnostic>;

    /// The function `provider::PROVIDER::NAME`, or `provider::PROVIDER::ALIAS::NAME`.
    fn function(
        &self,
        _provider: &ProviderName,
        _name: &str,
    ) -> Result<Box<dyn Function>, Diagnostics> {
        Err(call::no_provider_functions().into())
    }

    /// Two scopes with one place give the same values, but for `count` and `each`. And between
    /// two evaluations of one expression in one module, nothing is meant to write a file.
    fn place(&self) -> Option<Place> {
        None
    }
}

pub fn evaluate(expr: &Expr, runtime: &Runtime, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    let mut evaluator = Evaluator::new(runtime, scope);
    let value = evaluator.eval(expr);
    evaluator.finish(value)
}

/// Evaluates where no references and no functions are allowed.
pub fn evaluate_constant(expr: &Expr) -> Result<Value, Diagnostic> {
    let mut evaluator = Evaluator::with(None, Outside::Nothing);
    evaluator.discreet = !expr.span.source().is_quotable();
    let value = evaluator.eval(expr);
    evaluator.finish(value).map_err(|mut errors| errors.remove(0))
}

impl Expr {
    /// The value, if it takes no references and no calls to find it.
    pub fn constant(&self) -> Option<Value> {
        evaluate_constant(self).ok().filter(|_| self.references().is_empty())
    }
}

/// What the names mean that no loop binds.
#[derive(Clone, Copy)]
enum Outside<'a> {
    Scope(&'a dyn Scope),
    /// The variables of a template file.
    Variables(Fields<'a>),
    Nothing,
}

pub(crate) struct Evaluator<'a> {
    runtime: Option<&'a Runtime>,
    outside: Outside<'a>,
    /// Gives providers' functions, to templates too.
    function_scope: Option<&'a dyn Scope>,
    /// The names that loops bind, innermost last.
    bound: Vec<(Text, Value)>,
    pub faults: Faults,
    /// Whether values may be secret without a mark, as the elements of a sensitive list are in a
    /// loop. Errors then show none.
    discreet: bool,
    steps: u64,
    template_depth: usize,
    /// In an arm that is not taken: how many more levels of templates may be rendered.
    levels_aside: Option<u8>,
    /// How many expressions enclose the one in hand, also in the templates around this one.
    depth: usize,
    /// While unknowns are named: the values of the operands so far, innermost last.
    inputs: Vec<Value>,
    place: Option<Place>,
    /// Of all that has been evaluated within the innermost operation that may be reused.
    purity: Purity,
}

impl<'a> Evaluator<'a> {
    pub fn new(runtime: &'a Runtime, scope: &'a dyn Scope) -> Self {
        Self {
            function_scope: Some(scope),
            place: scope.place(),
            ..Self::with(Some(runtime), Outside::Scope(scope))
        }
    }

    fn with(runtime: Option<&'a Runtime>, outside: Outside<'a>) -> Self {
        let (bound, faults, inputs) = Default::default();
        Self {
            runtime,
            outside,
            function_scope: None,
            bound,
            faults,
            discreet: false,
            steps: 0,
            template_depth: 0,
            levels_aside: None,
            depth: 0,
            inputs,
            place: None,
            purity: Purity::Pure,
        }
    }

    pub fn finish(self, value: Value) -> Result<Value, Diagnostics> {
        self.faults.into_result(value)
    }

    pub fn eval(&mut self, expr: &Expr) -> Value {
        self.depth += 1;
        let value = match self.revision() {
            None => self.eval_kind(expr),
            Some(revision) => self.eval_naming(expr, revision),
        };
        self.depth -= 1;
        // A provider's error may quote just this part of the argument that it ends up in.
        if value.marks().is_secret() && value.items().is_empty() {
            self.runtime.iter().for_each(|runtime| runtime.note_secret(&value));
        }
        value
    }

    fn eval_kind(&mut self, expr: &Expr) -> Value {
        self.steps += 1;
        if !self.has_steps_left(expr.span) {
            return Value::UNKNOWN;
        }
        if let Some(value) = expr.folded() {
            return value.clone();
        }
        let span = expr.span;
        match &expr.kind {
            Kind::Literal(value) => value.clone(),
            Kind::Named(named) => self.named(named, span),
            Kind::Access(base, steps) => {
                let before = self.faults.mark();
                let base = self.eval(base);
                self.access(base, steps, before)
            }
            Kind::Tuple(tuple) => {
                self.reusing_literal(expr, tuple.items.len(), |this| this.tuple(tuple, span))
            }
            Kind::Object(object) => {
                self.reusing_literal(expr, object.items.len(), |this| this.object(object, span))
            }
            Kind::Template(parts) => self.template(parts, span),
            Kind::Join(strings) => self.join(strings),
            Kind::Not(operand) => self.not(operand),
            Kind::Negate(operand) => self.negate(operand),
            Kind::Binary(operator, operands) => self.binary(*operator, operands, span),
            Kind::Conditional(parts) => self.conditional(parts),
            Kind::For(each) => self.for_expr(expr, each),
            Kind::Call(call) => self.call(call, span),
        }
    }

    /// The value, unless there is an error in it.
    pub fn checked(&mut self, expr: &Expr) -> Option<Value> {
        let before = self.faults.mark();
        let value = self.eval(expr);
        (!self.faults.any_since(before)).then_some(value)
    }

    /// Evaluates without wording or keeping errors, and says whether there was none.
    fn attempt(&mut self, expr: &Expr) -> (Value, bool) {
        let before = self.faults.mark();
        let was_quiet = self.faults.set_quiet(true);
        let value = self.eval(expr);
        let succeeded = !self.faults.any_since(before);
        self.faults.set_quiet(was_quiet);
        self.faults.rewind(before);
        (value, succeeded)
    }

    fn named(&mut self, named: &Named, span: Span) -> Value {
        let before = self.faults.mark();
        let bound = self.bound.iter().rfind(|(name, _)| *name == named.root);
        let (value, steps) = match (bound, self.outside) {
            (Some((_, value)), _) => (value.clone(), &*named.steps),
            (None, Outside::Variables(variables)) => {
                (variables.get(&named.root).cloned().unwrap_or(Value::UNKNOWN), &*named.steps)
            }
            (None, Outside::Nothing) => {
                let error = Diagnostic::error("A reference is not allowed here");
                return self
                    .abort(error.help("write a literal value, with text in quotes").at(span));
            }
            (None, Outside::Scope(scope)) => match named.split(span) {
                Ok(split) => match scope.resolve(&split.target, split.span) {
                    Ok(value) => (value, split.rest),
                    Err(error) => return self.fail(split.span, || error),
                },
                Err(error) => return self.abort(error),
            },
        };
        self.access(value, steps, before)
    }

    /// Runs `body` with one more name in scope.
    pub fn binding<T>(
        &mut self,
        name: &Text,
        value: Value,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.bound.push((name.clone(), value));
        let result = body(self);
        self.bound.pop();
        result
    }

    /// Notes an error, and gives a placeholder for the result.
    fn fail(&mut self, span: Span, error: impl FnOnce() -> Diagnostic) -> Value {
        self.faults.add_once_at(span, error);
        Value::UNKNOWN
    }

    /// Ends the evaluation with an error that nothing catches, since the answer would be wrong.
    fn abort(&mut self, error: Diagnostic) -> Value {
        self.faults.abort(error);
        Value::UNKNOWN
    }

    fn past_limit(&mut self, message: &str, span: Span) -> Value {
        self.abort(Diagnostic::error(format!("Evaluation stopped: {message}")).at(span))
    }

    fn within_limits(&mut self, value: Value, span: Span) -> Value {
        match value.check_limits() {
            Ok(()) => value,
            Err(message) => self.past_limit(&message, span),
        }
    }

    /// Whether to go on.
    fn has_steps_left(&mut self, span: Span) -> bool {
        if self.steps > STEPS && !self.faults.is_fatal() {
            self.past_limit(&format!("this takes more than the limit of {STEPS} steps"), span);
        }
        !self.faults.is_fatal()
    }

    pub fn count_generated_block(&mut self) {
        self.steps += BLOCK_STEPS;
    }

    pub fn is_discreet(&self) -> bool {
        self.discreet
    }

    /// Whether an error may show this value or its keys.
    fn may_show(&self, value: &Value) -> bool {
        !self.discreet && !value.marks().is_secret()
    }

    /// Converts to a primitive type, and refuses null. `role` says what the value is for.
    pub fn require(&mut self, value: &Value, ty: Type, role: &str, span: Span) -> Option<Value> {
        let problem = match convert(value, ty) {
            _ if value.is_null() => "it is null".into(),
            Ok(converted) => return Some(converted),
            Err(error) => error.message,
        };
        self.fail(span, || Diagnostic::error(format!("Invalid {role}: {problem}")));
        None
    }
}
