//! Moving the spans of an expression that was parsed apart from its file.

use esker_value::Span;

use super::{Access, AccessKind, Expr, For, Kind};

type Move<'a> = &'a dyn Fn(Span) -> Span;

impl Expr {
    pub(super) fn move_spans(&mut self, to: Move<'_>) {
        self.span = to(self.span);
        match &mut self.kind {
            Kind::Literal(_) => {}
            Kind::Named(named) => move_steps(&mut named.steps, to),
            Kind::Access(base, steps) => {
                base.move_spans(to);
                move_steps(steps, to);
            }
            Kind::Tuple(tuple) => move_all(&mut tuple.items, to),
            Kind::Object(object) => {
                move_all(object.items.iter_mut().flat_map(|it| [&mut it.key, &mut it.value]), to);
            }
            Kind::Template(parts) => move_all(parts, to),
            Kind::Join(inner) | Kind::Not(inner) | Kind::Negate(inner) => inner.move_spans(to),
            Kind::Binary(_, operands) => move_all(&mut **operands, to),
            Kind::Conditional(parts) => move_all(&mut **parts, to),
            Kind::For(each) => {
                let For { head, key, value, condition, .. } = &mut **each;
                move_all([&mut head.collection, value].into_iter().chain(key).chain(condition), to);
            }
            Kind::Call(call) => {
                call.name_span = to(call.name_span);
                move_all(&mut call.arguments, to);
            }
        }
    }
}

fn move_all<'e>(exprs: impl IntoIterator<Item = &'e mut Expr>, to: Move<'_>) {
    exprs.into_iter().for_each(|expr| expr.move_spans(to));
}

fn move_steps(steps: &mut [Access], to: Move<'_>) {
    for step in steps {
        step.span = to(step.span);
        match &mut step.kind {
            AccessKind::Attribute(_) => {}
            AccessKind::Index(key) => key.move_spans(to),
            AccessKind::Splat(each) => move_steps(each, to),
        }
    }
}
