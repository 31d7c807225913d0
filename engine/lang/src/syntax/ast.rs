//! The syntax tree.

use std::fmt;
use std::sync::Arc;

use esker_value::{Names, Path, Span, Step, Text, Value};
pub(crate) use hcl_edit::expr::BinaryOperator;

use super::json::Undecided;

/// The inside of a file or of a block, in the order in which it is written.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

/// `name = value`.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Text,
    pub name_span: Span,
    pub value: Expr,
    /// Set for a property of a JSON file that a schema may turn into blocks.
    pub(crate) undecided: Option<Arc<Undecided>>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub type_name: Text,
    pub labels: Vec<Label>,
    pub body: Body,
    /// The type and the labels.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub text: Text,
    pub span: Span,
}

#[derive(Clone)]
pub struct Expr {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

/// Parentheses and `"${x}"` leave no trace, and a directive is a conditional or a `Join`.
#[derive(Clone)]
pub(crate) enum Kind {
    Literal(Value),
    Named(Named),
    Access(Box<Expr>, Box<[Access]>),
    Tuple(Box<Tuple>),
    Object(Box<Object>),
    Template(Box<[Expr]>),
    /// `%{ for }`: the strings of a tuple, run together.
    Join(Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    /// The condition and the two arms.
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
    Call(Box<Call>),
}

/// A name and what follows it: `var.zones[0]`.
#[derive(Clone)]
pub(crate) struct Named {
    pub root: Text,
    pub steps: Box<[Access]>,
}

#[derive(Clone)]
pub(crate) struct Access {
    pub kind: AccessKind,
    pub span: Span,
}

#[derive(Clone)]
pub(crate) enum AccessKind {
    Attribute(Text),
    Index(Box<Expr>),
    /// The steps that are taken from each element.
    Splat(Box<[Access]>),
}

#[derive(Clone)]
pub(crate) struct Tuple {
    pub items: Box<[Expr]>,
    pub folded: Option<Value>,
}

#[derive(Clone)]
pub(crate) struct Object {
    pub items: Box<[Item]>,
    /// If every key is a literal string: the names, and for each item its position among them.
    pub layout: Option<(Names, Box<[usize]>)>,
    pub folded: Option<Value>,
}

#[derive(Clone)]
pub(crate) struct Item {
    /// A bare name is a literal string here.
    pub key: Expr,
    pub value: Expr,
    /// The key is `a.b` with no parentheses, which could be a name or a reference.
    pub is_ambiguous: bool,
}

/// `for key_name, value_name in collection`.
#[derive(Clone)]
pub(crate) struct Loop {
    pub key_name: Option<Text>,
    pub value_name: Text,
    pub collection: Expr,
}

#[derive(Clone)]
pub(crate) struct For {
    pub head: Loop,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub groups: bool,
}

#[derive(Clone)]
pub(crate) struct Call {
    /// With its namespace, unless that is `core::`.
    pub name: Text,
    pub name_span: Span,
    pub arguments: Box<[Expr]>,
    pub expands_last: bool,
}

impl Expr {
    pub fn span(&self) -> Span {
        self.span
    }

    pub(crate) fn literal(value: impl Into<Value>, span: Span) -> Self {
        Self { kind: Kind::Literal(value.into()), span }
    }

    /// The value of a literal, or of a tuple or an object of nothing else.
    pub(crate) fn folded(&self) -> Option<&Value> {
        match &self.kind {
            Kind::Literal(value) => Some(value),
            Kind::Tuple(tuple) => tuple.folded.as_ref(),
            Kind::Object(object) => object.folded.as_ref(),
            _ => None,
        }
    }

    /// The left side of `==` or `!=`.
    pub fn compared(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Binary(BinaryOperator::Eq | BinaryOperator::NotEq, sides) => Some(&sides[0]),
            _ => None,
        }
    }

    pub(crate) fn as_literal_text(&self) -> Option<&Text> {
        self.folded()?.as_text()
    }

    /// A name that stands alone, such as `string`.
    pub(crate) fn as_keyword(&self) -> Option<&Text> {
        match &self.kind {
            Kind::Named(named) if named.steps.is_empty() => Some(&named.root),
            _ => None,
        }
    }

    pub(crate) fn as_tuple(&self) -> Option<&[Self]> {
        match &self.kind {
            Kind::Tuple(tuple) => Some(&tuple.items),
            _ => None,
        }
    }

    pub(crate) fn as_object(&self) -> Option<&[Item]> {
        match &self.kind {
            Kind::Object(object) => Some(&object.items),
            _ => None,
        }
    }

    /// The nearest part of this expression that is written out on the way to `path`.
    pub(crate) fn span_of(&self, path: &[Step]) -> Span {
        let part = match path.first() {
            // In JSON, one object may stand for a list of one block.
            Some(Step::Index(0)) if self.as_object().is_some() => Some(self),
            Some(Step::Index(index)) => self.as_tuple().and_then(|items| items.get(*index)),
            Some(Step::Attr(name) | Step::Key(name)) => self
                .as_object()
                .and_then(|items| items.iter().rfind(|it| it.key.as_literal_text() == Some(name)))
                .map(|item| &item.value),
            None => None,
        };
        part.map_or(self.span, |part| part.span_of(&path[1..]))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({:?})", self.span)
    }
}

impl Named {
    pub fn into_expr(self, span: Span) -> Expr {
        Expr { kind: Kind::Named(self), span }
    }
}

impl Access {
    pub fn as_attribute(&self) -> Option<&Text> {
        match &self.kind {
            AccessKind::Attribute(name) => Some(name),
            _ => None,
        }
    }

    /// The key of `["a"]` or `[0]`.
    pub fn as_literal_key(&self) -> Option<&Value> {
        match &self.kind {
            AccessKind::Index(key) => key.folded().filter(|key| key.ty().is_primitive()),
            _ => None,
        }
    }
}

impl Block {
    pub(crate) fn is_dynamic(&self) -> bool {
        self.type_name == "dynamic" && !self.labels.is_empty()
    }

    /// The type of the blocks that it stands for, which for a `dynamic` block is its label.
    pub(crate) fn generated_type(&self) -> &Text {
        if self.is_dynamic() { &self.labels[0].text } else { &self.type_name }
    }

    /// The name under which a `dynamic` block's content sees the current element.
    pub(crate) fn iterator(&self) -> &Text {
        let named = self.body.attribute("iterator").and_then(|it| it.value.as_keyword());
        named.unwrap_or(self.generated_type())
    }
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty() && self.blocks.is_empty()
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.attributes.extend(other.attributes);
        self.blocks.extend(other.blocks);
    }

    /// The nearest thing that is written on the way to a part of the decoded value.
    pub fn span_of(&self, path: &Path) -> Option<Span> {
        self.span_of_steps(path)
    }

    fn span_of_steps(&self, path: &[Step]) -> Option<Span> {
        let (Step::Attr(name) | Step::Key(name), rest) = path.split_first()? else { return None };
        if let Some(attribute) = self.attribute(name) {
            return Some(attribute.value.span_of(rest));
        }
        let mut blocks = self.blocks.iter().filter(|block| block.generated_type() == name);
        let first = blocks.clone().next()?;
        let (block, rest) = match rest.split_first() {
            // A `dynamic` block may stand for any number, so counting stops there.
            Some((Step::Index(index), rest)) => {
                let mut numbered = blocks.enumerate();
                (numbered.find(|(at, it)| at == index || it.is_dynamic()).map(|(_, it)| it), rest)
            }
            Some((Step::Key(key), rest)) => {
                let has_key = |it: &Block| it.labels.first().is_some_and(|it| it.text == *key);
                let labelled = blocks.clone().find(|it| !it.is_dynamic() && has_key(it));
                (labelled.or_else(|| blocks.find(|it| it.is_dynamic())), rest)
            }
            _ => (Some(first), rest),
        };
        let Some(block) = block else { return Some(first.span) };
        let content = if block.is_dynamic() { block.body.blocks.first() } else { Some(block) };
        Some(content.and_then(|it| it.body.span_of_steps(rest)).unwrap_or(block.span))
    }
}
