//! Finding the names that expressions and bodies take from outside.

use esker_value::{Span, Text};

use crate::Reference;
use crate::syntax::{Access, AccessKind, Attribute, Block, Body, Expr, For, Kind, Loop, Named};

/// Visits each name that no `for` and no `dynamic` block binds, with the span of its expression
/// and whether it stands in a call of `try` or `can`.
pub(crate) struct FreeNames<'a, 'v> {
    bound: Vec<&'a Text>,
    is_tried: bool,
    visit: &'v mut dyn FnMut(&'a Named, Span, bool),
}

impl<'a, 'v> FreeNames<'a, 'v> {
    pub fn new(visit: &'v mut dyn FnMut(&'a Named, Span, bool)) -> Self {
        Self { bound: Vec::new(), is_tried: false, visit }
    }

    pub fn body(&mut self, body: &'a Body) {
        body.attributes.iter().for_each(|attribute| self.attribute(attribute));
        body.blocks.iter().for_each(|block| self.block(block));
    }

    fn attribute(&mut self, attribute: &'a Attribute) {
        match attribute.referring_blocks() {
            Some(blocks) => blocks.iter().for_each(|block| self.block(block)),
            None => self.expr(&attribute.value),
        }
    }

    pub fn block(&mut self, block: &'a Block) {
        if !block.is_dynamic() {
            return self.body(&block.body);
        }
        if let Some(for_each) = block.body.attribute("for_each") {
            self.expr(&for_each.value);
        }
        self.bound.push(block.iterator());
        let is_inner = |it: &&Attribute| it.name != "for_each" && it.name != "iterator";
        block.body.attributes.iter().filter(is_inner).for_each(|it| self.expr(&it.value));
        block.body.blocks.iter().for_each(|content| self.body(&content.body));
        self.bound.pop();
    }

    pub fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            Kind::Literal(_) => {}
            _ if expr.folded().is_some() => {}
            Kind::Named(named) => {
                if !self.bound.contains(&&named.root) {
                    (self.visit)(named, expr.span, self.is_tried);
                }
                self.steps(&named.steps);
            }
            Kind::Access(base, steps) => {
                self.expr(base);
                self.steps(steps);
            }
            Kind::Tuple(tuple) => self.exprs(&tuple.items),
            Kind::Object(object) => {
                self.exprs(object.items.iter().flat_map(|item| [&item.key, &item.value]));
            }
            Kind::Template(parts) => self.exprs(parts),
            Kind::Join(inner) | Kind::Not(inner) | Kind::Negate(inner) => self.expr(inner),
            Kind::Binary(_, operands) => self.exprs(&**operands),
            Kind::Conditional(parts) => self.exprs(&**parts),
            Kind::For(each) => self.for_expr(each),
            // The names in its second argument are types.
            Kind::Call(call) if call.name == "convert" => self.exprs(call.arguments.first()),
            Kind::Call(call) if call.name == "try" || call.name == "can" => {
                let outside = std::mem::replace(&mut self.is_tried, true);
                self.exprs(&call.arguments);
                self.is_tried = outside;
            }
            Kind::Call(call) => self.exprs(&call.arguments),
        }
    }

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn steps(&mut self, steps: &'a [Access]) {
        for step in steps {
            match &step.kind {
                AccessKind::Attribute(_) => {}
                AccessKind::Index(key) => self.expr(key),
                AccessKind::Splat(each) => self.steps(each),
            }
        }
    }

    fn for_expr(&mut self, each: &'a For) {
        self.expr(&each.head.collection);
        self.loop_body(each);
    }

    /// All of a `for` expression but its collection.
    pub fn loop_body(&mut self, each: &'a For) {
        self.within_loop(&each.head, each.key.iter().chain([&each.value]).chain(&each.condition));
    }

    pub fn within_loop(&mut self, head: &'a Loop, exprs: impl IntoIterator<Item = &'a Expr>) {
        let outside = self.bound.len();
        self.bound.extend(head.key_name.iter().chain([&head.value_name]));
        self.exprs(exprs);
        self.bound.truncate(outside);
    }
}

/// Leaves out malformed references, which the loader reports.
fn references<'a>(walk: impl FnOnce(&mut FreeNames<'a, '_>)) -> Vec<Reference> {
    let mut found = Vec::new();
    walk(&mut FreeNames::new(&mut |named, span, _| {
        found.extend(named.split(span).map(|split| split.into_reference()));
    }));
    found
}

impl Expr {
    /// In the order in which they are written, with repeats.
    pub fn references(&self) -> Vec<Reference> {
        references(|names| names.expr(self))
    }

    /// Whether it has references, malformed ones included.
    pub(crate) fn has_free_names(&self) -> bool {
        let mut found = false;
        FreeNames::new(&mut |_, _, _| found = true).expr(self);
        found
    }
}

impl Body {
    /// Those of all arguments and nested blocks. The iterators of `dynamic` blocks are none.
    pub fn references(&self) -> Vec<Reference> {
        references(|names| names.body(self))
    }

    /// One entry for each top-level argument and each type of block, with or without references.
    pub fn references_by_argument(&self) -> Vec<(Text, Vec<Reference>)> {
        let attributes = self
            .attributes
            .iter()
            .map(|it| (it.name.clone(), references(|names| names.attribute(it))));
        let mut arguments: Vec<_> = attributes.collect();
        for block in &self.blocks {
            let (name, found) = (block.generated_type(), references(|names| names.block(block)));
            match arguments.iter_mut().rfind(|(known, _)| known == name) {
                Some((_, known)) => known.extend(found),
                None => arguments.push((name.clone(), found)),
            }
        }
        arguments
    }
}
