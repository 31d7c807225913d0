//! What feeds one part of a value: the narrowest syntax that gives it, and the references in that.

use std::hash::{DefaultHasher, Hasher};

use esker_value::{Path, Source, Span, Step, Value};
use foldhash::HashSet;

use crate::Target;
use crate::eval::evaluate_constant;
use crate::syntax::{Access, AccessKind, Block, Body, Expr, Kind, Named, Outline};
use crate::walk::FreeNames;

/// Evaluates where the syntax stands, and gives `None` for an error.
pub type Evaluate<'a> = &'a dyn Fn(&Expr) -> Option<Value>;

pub struct Feeds {
    pub span: Span,
    pub uses: Vec<Use>,
    /// The part is just the value of its one use.
    pub is_verbatim: bool,
    /// Differs if the syntax does, other than in layout.
    pub outline: u64,
}

/// A reference, with the way into its value as far as that is known.
#[derive(Clone)]
pub struct Use {
    pub target: Target,
    pub path: Path,
    /// The attribute that is read after the way ends at a splat or at a key that is not known.
    pub then: Option<Step>,
    /// The way on from that attribute, as far as it is known.
    pub beyond: Path,
}

/// The syntax of a constant, such as a value in a variable file.
pub struct Literal(Expr);

impl Literal {
    pub fn read(span: Span) -> Option<Self> {
        crate::parse_expression(Source::confidential(span.source().name(), span.text()))
            .ok()
            .map(Self)
    }

    /// How many of its lines come before a part.
    pub fn lines_before(&self, path: &[Step]) -> usize {
        self.0.feeds(path, &|expr| evaluate_constant(expr).ok()).span.line() - 1
    }
}

/// Functions whose result has the parts of their argument.
const TRANSPARENT: [&str; 5] = ["tomap", "tolist", "sensitive", "nonsensitive", "jsonencode"];

impl Expr {
    /// All its references, also those in an arm that is not taken.
    pub fn uses(&self, evaluate: Evaluate<'_>) -> Vec<Use> {
        uses(|names| names.expr(self), evaluate)
    }

    /// Its target, if it is nothing but a reference to the whole of that.
    pub fn as_whole_reference(&self) -> Option<Target> {
        let Kind::Named(named) = &self.kind else { return None };
        named.split(self.span).ok().filter(|split| split.rest.is_empty()).map(|split| split.target)
    }

    pub fn feeds(&self, path: &[Step], evaluate: Evaluate<'_>) -> Feeds {
        let (first, rest) = (path.first(), path.get(1..).unwrap_or_default());
        match (&self.kind, first) {
            (Kind::Named(named), _) => return named.feeds(self, path, evaluate),
            (Kind::Tuple(tuple), Some(Step::Index(at))) if *at < tuple.items.len() => {
                return tuple.items[*at].feeds(rest, evaluate);
            }
            (Kind::Object(object), Some(Step::Attr(name) | Step::Key(name))) => {
                let is_named = |key| evaluate(key).is_some_and(|key| key.as_text() == Some(name));
                let found = match &object.layout {
                    Some((names, positions)) => names
                        .position(name)
                        .and_then(|at| positions.iter().rposition(|it| *it == at)),
                    None => object.items.iter().rposition(|item| is_named(&item.key)),
                };
                if let Some(at) = found {
                    return object.items[at].value.feeds(rest, evaluate);
                }
            }
            (Kind::Conditional(parts), _) => {
                if let Some(choice) = evaluate(&parts[0]).and_then(|test| test.as_bool()) {
                    let taken = parts[if choice { 1 } else { 2 }].feeds(path, evaluate);
                    return self.joined([parts[0].feeds(&[], evaluate), taken]);
                }
            }
            (Kind::Call(call), _) if call.expands_last => {}
            (Kind::Call(call), _) if TRANSPARENT.contains(&call.name.as_str()) => {
                if let [argument] = &*call.arguments {
                    return argument.feeds(path, evaluate);
                }
            }
            (Kind::Call(call), Some(step)) if call.name == "merge" => {
                let has_it =
                    |it: &&Self| evaluate(it).is_some_and(|it| it.position_of(step).is_some());
                return match call.arguments.iter().rev().find(has_it) {
                    Some(argument) => argument.feeds(path, evaluate),
                    None => self.joined(call.arguments.iter().map(|it| it.feeds(path, evaluate))),
                };
            }
            _ => {}
        }
        let uses = uses(|names| names.expr(self), evaluate);
        Feeds { span: self.span, uses, is_verbatim: false, outline: self.outline() }
    }

    fn joined(&self, parts: impl IntoIterator<Item = Feeds>) -> Feeds {
        let (mut uses, mut hasher) = (Vec::new(), DefaultHasher::new());
        for part in parts {
            uses.extend(part.uses);
            hasher.write_u64(part.outline);
        }
        Feeds { span: self.span, uses, is_verbatim: false, outline: hasher.finish() }
    }
}

impl Named {
    fn feeds(&self, expr: &Expr, path: &[Step], evaluate: Evaluate<'_>) -> Feeds {
        let mut uses = uses(|names| names.expr(expr), evaluate);
        let rest = self.split(expr.span).map_or(0, |split| split.rest.len());
        if let Some(own) = uses.first_mut().filter(|own| own.path.len() == rest) {
            own.path = own.path.iter().chain(path).cloned().collect();
        }
        let is_verbatim = uses.len() == 1;
        Feeds { span: expr.span, uses, is_verbatim, outline: expr.outline() }
    }
}

impl Body {
    pub fn uses(&self, evaluate: Evaluate<'_>) -> Vec<Use> {
        uses(|names| names.body(self), evaluate)
    }

    /// `None` if nothing is written on the way to `path`.
    pub fn feeds(&self, path: &[Step], evaluate: Evaluate<'_>) -> Option<Feeds> {
        let (Step::Attr(name) | Step::Key(name), rest) = path.split_first()? else { return None };
        if let Some(attribute) = self.attribute(name) {
            return Some(attribute.value.feeds(rest, evaluate));
        }
        let blocks: Vec<&Block> =
            self.blocks.iter().filter(|it| it.generated_type() == name).collect();
        let inner = match (rest, &*blocks) {
            _ if blocks.iter().any(|block| block.is_dynamic()) => None,
            ([Step::Index(at), rest @ ..], _) => blocks.get(*at).map(|block| (block, rest)),
            (_, [block]) if block.labels.is_empty() => Some((block, rest)),
            _ => None,
        };
        inner.and_then(|(block, rest)| block.body.feeds(rest, evaluate)).or_else(|| {
            let (span, mut hasher) = (blocks.first()?.span, DefaultHasher::new());
            blocks.iter().for_each(|block| Outline::new(&mut hasher, &|_| false).block(block));
            let uses = uses(|names| blocks.iter().for_each(|block| names.block(block)), evaluate);
            Some(Feeds { span, uses, is_verbatim: false, outline: hasher.finish() })
        })
    }
}

fn uses<'e>(visit: impl FnOnce(&mut FreeNames<'e, '_>), evaluate: Evaluate<'_>) -> Vec<Use> {
    let mut names = Vec::new();
    visit(&mut FreeNames::new(&mut |named, span, _| names.push((named, span))));
    // A loop may bind a name, such as `each`, that means something else where the syntax stands.
    let free = HashSet::from_iter(names.iter().map(|(named, _)| std::ptr::from_ref(*named)));
    let evaluate = |key: &Expr| {
        let mut is_free = true;
        FreeNames::new(&mut |named, _, _| is_free &= free.contains(&std::ptr::from_ref(named)))
            .expr(key);
        is_free.then(|| evaluate(key)).flatten()
    };
    let found = names.iter().filter_map(|(named, span)| {
        let split = named.split(*span).ok()?;
        let path: Path = split.rest.iter().map_while(|step| known_step(step, &evaluate)).collect();
        let after = match &split.rest[path.len()..] {
            [Access { kind: AccessKind::Splat(each), .. }, ..] => &**each,
            rest => rest.get(1..).unwrap_or_default(),
        };
        let then = after.first().and_then(Access::as_attribute).cloned().map(Step::Attr);
        let beyond = after.iter().skip(1).map_while(|step| known_step(step, &evaluate)).collect();
        Some(Use { target: split.target, path, then, beyond })
    });
    found.collect()
}

fn known_step(step: &Access, evaluate: Evaluate<'_>) -> Option<Step> {
    match &step.kind {
        AccessKind::Attribute(name) => Some(Step::Attr(name.clone())),
        AccessKind::Index(key) => {
            let key = evaluate(key)?;
            let index = key.as_i64().and_then(|index| index.try_into().ok());
            index.map(Step::Index).or_else(|| key.as_text().cloned().map(Step::Key))
        }
        AccessKind::Splat(_) => None,
    }
}
