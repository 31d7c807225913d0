//! How a value is computed, in a form that comments and layout do not change.
//!
//! Each part that has its final value in the plan is just that value. The other parts are spelled
//! out, down to the references that keep them open.

use std::sync::PoisonError;

use esker_value::{Span, Text, Value};

use crate::syntax::{Access, AccessKind, Attribute, Block, Body, Expr, For, Item, Kind, Named};
use crate::walk::FreeNames;
use crate::{Runtime, Scope, Target, evaluate};

#[derive(Debug, PartialEq)]
pub enum Term {
    /// An operator or a name, or a number of operands.
    Word(Text),
    /// It may have unknown parts, which other terms explain.
    Value(Value),
    /// What this refers to has a formula of its own, which is not among these terms.
    Open(Target),
}

pub struct Formula<'a> {
    runtime: &'a Runtime,
    scope: &'a dyn Scope,
    /// Says which arguments, blocks and attributes of objects to leave out, by their names.
    omits: fn(&str) -> bool,
    /// The names that loops and `dynamic` blocks bind.
    bound: Vec<Text>,
    terms: Vec<Term>,
}

impl<'a> Formula<'a> {
    pub fn new(runtime: &'a Runtime, scope: &'a dyn Scope, omits: fn(&str) -> bool) -> Self {
        Self { runtime, scope, omits, bound: Vec::new(), terms: Vec::new() }
    }

    /// Whether an apply is sure to find the same value.
    pub fn is_final(value: &Value) -> bool {
        !value.has_unknown() && !value.deep_marks().is_ephemeral()
    }

    pub fn of_expr(mut self, expr: &Expr) -> Vec<Term> {
        self.expr(expr);
        self.terms
    }

    /// Of the arguments and nested blocks whose names `wants`.
    pub fn of_body(mut self, body: &Body, wants: &dyn Fn(&str) -> bool) -> Vec<Term> {
        self.body(body, wants);
        self.terms
    }

    fn word(&mut self, word: impl ToString) {
        self.terms.push(Term::Word(word.to_string().into()));
    }

    fn body(&mut self, body: &Body, wants: &dyn Fn(&str) -> bool) {
        let omits = self.omits;
        let is_wanted = |name: &str| wants(name) && !omits(name);
        let mut attributes =
            Vec::from_iter(body.attributes.iter().filter(|it| is_wanted(&it.name)));
        attributes.sort_by_key(|it| &it.name);
        let mut blocks =
            Vec::from_iter(body.blocks.iter().filter(|it| is_wanted(it.generated_type())));
        blocks.sort_by_key(|it| it.generated_type());
        attributes.into_iter().for_each(|attribute| self.attribute(attribute));
        blocks.into_iter().for_each(|block| self.block(block));
    }

    fn attribute(&mut self, attribute: &Attribute) {
        if let Some(blocks) = attribute.referring_blocks() {
            return blocks.iter().for_each(|block| self.block(block));
        }
        self.word(format_args!("{} =", attribute.name));
        self.expr(&attribute.value);
    }

    fn block(&mut self, block: &Block) {
        self.word(format_args!("{} {{", block.type_name));
        block.labels.iter().for_each(|label| self.word(&label.text));
        let outside = self.bound.len();
        if block.is_dynamic() {
            self.body(&block.body, &|name| name == "for_each");
            self.bound.push(block.iterator().clone());
        }
        self.body(&block.body, &|name| !block.is_dynamic() || name != "for_each");
        self.bound.truncate(outside);
        self.word("}");
    }

    /// `None` if it has an error, or uses a name that a loop around it binds.
    fn evaluate(&self, expr: &Expr) -> Option<Value> {
        let mut is_bound = false;
        if !self.bound.is_empty() {
            FreeNames::new(&mut |named, _, _| is_bound |= self.bound.contains(&named.root))
                .expr(expr);
        }
        (!is_bound).then(|| evaluate(expr, self.runtime, self.scope).ok()).flatten()
    }

    fn take_files_read(&self) -> Vec<Value> {
        let logs = self.runtime.files_read.iter();
        logs.flat_map(|log| {
            std::mem::take(&mut *log.lock().unwrap_or_else(PoisonError::into_inner))
        })
        .collect()
    }

    fn expr(&mut self, expr: &Expr) {
        self.take_files_read();
        if let Some(value) = self.evaluate(expr).filter(Self::is_final) {
            return self.terms.push(Term::Value(value));
        }
        // A file that a loop or a template reads has no expression of its own to evaluate.
        if matches!(expr.kind, Kind::For(_) | Kind::Call(_)) {
            self.terms.push(Term::Value(Value::tuple(self.take_files_read())));
        }
        match &expr.kind {
            Kind::Literal(value) => self.terms.push(Term::Value(value.clone())),
            Kind::Named(named) => self.named(named, expr.span),
            Kind::Access(base, steps) => {
                self.operation("access", [&**base]);
                self.steps(steps);
            }
            Kind::Tuple(tuple) => self.operation("tuple", &tuple.items),
            Kind::Object(object) => self.object(&object.items),
            Kind::Template(parts) => self.operation("template", parts),
            Kind::Join(strings) => self.operation("join", [&**strings]),
            Kind::Not(operand) => self.operation("not", [&**operand]),
            Kind::Negate(operand) => self.operation("negate", [&**operand]),
            Kind::Binary(..) => self.chain(expr),
            Kind::Conditional(parts) => self.operation("if", &**parts),
            Kind::For(each) => self.for_expr(each),
            Kind::Call(call) => {
                let expansion = if call.expands_last { "..." } else { "" };
                self.operation(&format!("{}({expansion}", call.name), &call.arguments);
            }
        }
    }

    /// Gives the terms that `operation` would for each operator of `a || b || c`. Each left side
    /// is evaluated from the value of the one before, or else a long chain would take minutes.
    fn chain(&mut self, expr: &Expr) {
        let (mut links, mut first) = (Vec::new(), expr);
        while let Kind::Binary(operator, operands) = &first.kind {
            links.push((first, *operator, &operands[1]));
            first = &operands[0];
        }
        links.reverse();
        // The longest start of the chain that has its final value, and how many links it has.
        let (mut value, mut settled) = (self.evaluate(first), None);
        for (at, &(whole, operator, right)) in links.iter().enumerate() {
            value = match value {
                Some(left) => {
                    let operands = Box::new([Expr::literal(left, whole.span), right.clone()]);
                    self.evaluate(&Expr {
                        kind: Kind::Binary(operator, operands),
                        span: whole.span,
                    })
                }
                None => self.evaluate(whole),
            };
            if let Some(value) = value.clone().filter(Self::is_final) {
                settled = Some((value, at + 1));
            }
        }
        let open = &links[settled.as_ref().map_or(0, |(_, length)| *length)..];
        for (_, operator, _) in open.iter().rev() {
            self.word(format_args!("{} 2", operator.as_str()));
        }
        match settled {
            Some((value, _)) => self.terms.push(Term::Value(value)),
            None => self.expr(first),
        }
        open.iter().for_each(|(.., right)| self.expr(right));
    }

    fn operation<'e>(&mut self, name: &str, operands: impl IntoIterator<Item = &'e Expr>) {
        let operands = Vec::from_iter(operands);
        self.word(format_args!("{name} {}", operands.len()));
        operands.into_iter().for_each(|operand| self.expr(operand));
    }

    fn object(&mut self, items: &[Item]) {
        let is_omitted =
            |item: &&Item| item.key.as_literal_text().is_some_and(|it| (self.omits)(it));
        let mut items = Vec::from_iter(items.iter().filter(|item| !is_omitted(item)));
        // The order of computed keys decides which of two equal ones counts.
        if items.iter().all(|item| item.key.as_literal_text().is_some()) {
            items.sort_by_key(|item| item.key.as_literal_text());
        }
        self.operation("object", items.into_iter().flat_map(|item| [&item.key, &item.value]));
    }

    fn for_expr(&mut self, For { head, key, value, condition, groups }: &For) {
        let key_name = head.key_name.as_deref().unwrap_or_default();
        let form = [key.is_some(), condition.is_some(), *groups];
        self.operation(&format!("for {key_name},{} {form:?}", head.value_name), [&head.collection]);
        let outside = self.bound.len();
        self.bound.extend(head.key_name.iter().chain([&head.value_name]).cloned());
        self.operation("each", key.iter().chain([value]).chain(condition));
        self.bound.truncate(outside);
    }

    /// Besides its steps, it gives what is known of the part that the final ones lead to. The rest
    /// of the target may differ between a review and an apply, and does not matter.
    fn named(&mut self, named: &Named, span: Span) {
        self.word(format_args!("name {}", named.root));
        self.steps(&named.steps);
        let split = named.split(span).ok().filter(|_| !self.bound.contains(&named.root));
        let Some(split) = split else { return };
        let length = named.steps.iter().take_while(|step| self.is_final_step(step)).count();
        let start = Named { root: named.root.clone(), steps: named.steps[..length].into() };
        let part = self.evaluate(&start.into_expr(span));
        if !part.as_ref().is_some_and(Self::is_final) {
            self.terms.push(Term::Open(split.target));
        }
        self.terms.extend(part.map(Term::Value));
    }

    fn is_final_step(&self, step: &Access) -> bool {
        match &step.kind {
            AccessKind::Attribute(_) => true,
            AccessKind::Index(key) => self.evaluate(key).as_ref().is_some_and(Self::is_final),
            AccessKind::Splat(each) => each.iter().all(|step| self.is_final_step(step)),
        }
    }

    fn steps(&mut self, steps: &[Access]) {
        self.word(steps.len());
        for step in steps {
            match &step.kind {
                AccessKind::Attribute(name) => self.word(format_args!(".{name}")),
                AccessKind::Index(key) => self.operation("index", [&**key]),
                AccessKind::Splat(each) => {
                    self.word("splat");
                    self.steps(each);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use esker_value::Source;

    use super::*;
    use crate::testing::{Unknowns, runtime, with_large_stack};

    /// The words and the known values.
    fn spelled(text: &str) -> Vec<String> {
        let expr = crate::parse_expression(Source::new("x", text)).unwrap();
        let terms = Formula::new(&runtime(), &Unknowns, |_| false).of_expr(&expr);
        let spell = |term| match term {
            Term::Word(word) => Some(word.to_string()),
            Term::Value(value) => (!value.is_unknown()).then(|| value.to_string()),
            Term::Open(_) => None,
        };
        terms.into_iter().filter_map(spell).collect()
    }

    #[test]
    fn the_known_start_of_a_chain_is_one_value() {
        assert_eq!(spelled("1 + 2 + 3 - var.any + 4").join(","), "+ 2,- 2,6,name var,1,.any,4");
        assert_eq!(spelled("(var.any || true) == var.any").join(","), "== 2,true,name var,1,.any");
        assert_eq!(spelled("(var.wrong || true) == var.any")[1], "true");
    }

    #[test]
    fn a_long_chain_is_spelled_out() {
        with_large_stack(|| {
            assert_eq!(spelled(&format!("var.any{}", " + 1".repeat(5_000))).len(), 10_003);
        });
    }
}
