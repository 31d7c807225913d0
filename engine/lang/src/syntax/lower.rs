//! From the tree that `hcl-edit` makes of the masked copy to ours.

use esker_value::{Diagnostic, Names, Number, Span, Text, Value};
use foldhash::HashMap;
use hcl_edit::expr::{self as hcl, Expression, TraversalOperator, UnaryOperator};
use hcl_edit::structure::{self, BlockLabel, Structure};
use hcl_edit::{Decorated, Ident, parser};

use super::excerpt::Excerpt;
use super::pieces::{Form, Piece};
use super::text::{LineEnds, Style, decode, literal_texts};
use super::{
    Access, AccessKind, Attribute, Block, Body, Call, Expr, For, Item, Kind, Label, Loop, Named,
    Object, Parsed, Tuple,
};

/// Splats in one chain of steps. Each takes a level of the stack.
const SPLATS: usize = 16;

pub(super) struct Lowering<'a> {
    pub excerpt: Excerpt<'a>,
    /// Names repeat, and so share their memory.
    names: HashMap<String, Text>,
    pub line_ends: LineEnds,
}

impl<'a> Lowering<'a> {
    pub fn new(excerpt: Excerpt<'a>, line_ends: LineEnds) -> Self {
        Self { excerpt, names: HashMap::default(), line_ends }
    }

    pub fn span(&self, node: &impl hcl_edit::Span) -> Span {
        self.excerpt.span(node.span().unwrap_or_default())
    }

    /// Parses a piece that is cut out of this excerpt, and gives what lowers its tree.
    pub fn parse<T>(
        &self,
        piece: &'a Piece,
        parse: fn(&str) -> Result<T, parser::Error>,
    ) -> Parsed<(Self, T)> {
        let parsed = Excerpt::parse(self.excerpt.masked, piece.range.clone(), &piece.inner, parse);
        let (excerpt, tree) = parsed.map_err(|refusal| refusal.error)?;
        Ok((Self::new(excerpt, self.line_ends), tree))
    }

    /// Lowers an expression that is cut out of this excerpt.
    fn piece(&self, piece: &'a Piece) -> Parsed<Expr> {
        let kind = match (piece.form, &piece.inner[..]) {
            (Form::Not, [operand]) => Kind::Not(Box::new(self.piece(operand)?)),
            (Form::Negate, [operand]) => Kind::Negate(Box::new(self.piece(operand)?)),
            (Form::Binary(operator), [left, right]) => {
                Kind::Binary(operator, Box::new([self.piece(left)?, self.piece(right)?]))
            }
            (Form::Conditional, [condition, then, otherwise]) => {
                let parts = [self.piece(condition)?, self.piece(then)?, self.piece(otherwise)?];
                Kind::Conditional(Box::new(parts))
            }
            _ => return self.term_piece(piece),
        };
        Ok(Expr { kind, span: self.excerpt.masked.span(piece.range.clone()) })
    }

    /// It is a function of its own so that its large tree is not on the stack for each operator.
    fn term_piece(&self, piece: &'a Piece) -> Parsed<Expr> {
        let (mut lowering, tree) = self.parse(piece, parser::parse_expr)?;
        lowering.expr(&tree)
    }

    fn name(&mut self, name: &str) -> Text {
        if let Some(known) = self.names.get(name) {
            return known.clone();
        }
        self.names.entry(name.to_owned()).or_insert(name.into()).clone()
    }

    pub fn body(&mut self, tree: &structure::Body) -> Parsed<Body> {
        let mut body = Body {
            attributes: Vec::with_capacity(tree.attributes().count()),
            blocks: Vec::with_capacity(tree.blocks().count()),
        };
        for structure in tree {
            match structure {
                Structure::Attribute(attribute) => body.attributes.push(Attribute {
                    name: self.name(&attribute.key),
                    name_span: self.span(&attribute.key),
                    value: self.expr(&attribute.value)?,
                    undecided: None,
                }),
                Structure::Block(block) if let Some(piece) = self.excerpt.piece_at(block) => {
                    let (mut lowering, tree) = self.parse(piece, parser::parse_body)?;
                    body.append(lowering.body(&tree)?);
                }
                Structure::Block(block) => body.blocks.push(self.block(block)?),
            }
        }
        Ok(body)
    }

    fn block(&mut self, block: &structure::Block) -> Parsed<Block> {
        let labels = block.labels.iter().map(|label| {
            let span = self.span(label);
            let text = match label {
                BlockLabel::Ident(name) => self.name(name),
                BlockLabel::String(_) => {
                    let content = span.source().span(Style::Quoted.content(span));
                    self.name(&decode(content, Style::Quoted)?)
                }
            };
            Ok(Label { text, span })
        });
        let labels: Vec<Label> = labels.collect::<Parsed<_>>()?;
        let start = self.span(&block.ident);
        Ok(Block {
            type_name: self.name(&block.ident),
            span: labels.last().map_or(start, |last| start.to(last.span)),
            labels,
            body: self.body(&block.body)?,
        })
    }

    pub fn expr(&mut self, tree: &Expression) -> Parsed<Expr> {
        let span = self.span(tree);
        let kind = match tree {
            Expression::Null(_) => Kind::Literal(Value::NULL),
            Expression::Bool(value) => Kind::Literal((**value).into()),
            Expression::Number(_) => Kind::Literal(number(span)?.into()),
            Expression::String(_) if let Some(piece) = self.excerpt.piece_at(tree) => {
                return self.piece(piece);
            }
            Expression::String(_) => Kind::Literal(string(span, self.line_ends)?.into()),
            Expression::StringTemplate(template) => {
                let elements: Vec<_> = template.iter().collect();
                return self.template(&elements, Style::of(span.text()), span);
            }
            Expression::Array(items) if span.text().starts_with('{') => self.object(items)?,
            Expression::Array(items) => Kind::tuple(self.exprs(items.iter())?),
            Expression::Object(_) | Expression::HeredocTemplate(_) => {
                // The mask leaves only those that start with a `for` that is none.
                return Err(Diagnostic::error("Invalid `for` expression")
                    .help("to use `for` as the first key of an object, put it in quotes")
                    .at(span));
            }
            Expression::Parenthesis(inner) => return self.expr(inner.inner()),
            Expression::Variable(name) => {
                Kind::Named(Named { root: self.name(name), steps: Box::default() })
            }
            Expression::Traversal(traversal) => self.traversal(traversal)?,
            Expression::UnaryOp(unary) => match *unary.operator {
                UnaryOperator::Neg => Kind::Negate(Box::new(self.expr(&unary.expr)?)),
                UnaryOperator::Not => Kind::Not(Box::new(self.expr(&unary.expr)?)),
            },
            Expression::BinaryOp(binary) => self.binary(binary)?,
            Expression::Conditional(choice) => self.conditional(choice)?,
            Expression::ForExpr(each) => self.for_expr(each)?,
            Expression::FuncCall(call) => self.call(call)?,
        };
        Ok(Expr { kind, span })
    }

    fn exprs<'t>(&mut self, trees: impl Iterator<Item = &'t Expression>) -> Parsed<Box<[Expr]>> {
        trees.map(|tree| self.expr(tree)).collect()
    }

    fn binary(&mut self, binary: &hcl::BinaryOp) -> Parsed<Kind> {
        let operands = [self.expr(&binary.lhs_expr)?, self.expr(&binary.rhs_expr)?];
        Ok(Kind::Binary(*binary.operator, Box::new(operands)))
    }

    fn conditional(&mut self, choice: &hcl::Conditional) -> Parsed<Kind> {
        let condition = self.expr(&choice.cond_expr)?;
        let parts = [condition, self.expr(&choice.true_expr)?, self.expr(&choice.false_expr)?];
        Ok(Kind::Conditional(Box::new(parts)))
    }

    /// `trees` are keys and values in turn.
    fn object(&mut self, trees: &hcl::Array) -> Parsed<Kind> {
        let mut items = Vec::with_capacity(trees.len() / 2);
        let mut trees = trees.iter();
        while let (Some(key), Some(value)) = (trees.next(), trees.next()) {
            items.push(self.item(key, value)?);
        }
        Ok(Kind::object(items))
    }

    fn item(&mut self, key_tree: &Expression, value: &Expression) -> Parsed<Item> {
        let key = match key_tree {
            Expression::Variable(_) | Expression::Null(_) | Expression::Bool(_) => {
                let span = self.span(key_tree);
                Expr::literal(self.name(span.text()), span)
            }
            _ => self.expr(key_tree)?,
        };
        let is_fixed =
            |step: &Access| step.as_attribute().is_some() || step.as_literal_key().is_some();
        let is_ambiguous = key_tree.is_traversal()
            && matches!(&key.kind, Kind::Named(named) if named.steps.iter().all(is_fixed));
        Ok(Item { key, value: self.expr(value)?, is_ambiguous })
    }

    fn traversal(&mut self, traversal: &hcl::Traversal) -> Parsed<Kind> {
        let steps = self.steps(&traversal.operators, 0)?;
        Ok(match &traversal.expr {
            Expression::Variable(name) => Kind::Named(Named { root: self.name(name), steps }),
            base => Kind::Access(Box::new(self.expr(base)?), steps),
        })
    }

    fn steps(
        &mut self,
        mut operators: &[Decorated<TraversalOperator>],
        splats: usize,
    ) -> Parsed<Box<[Access]>> {
        let mut steps = Vec::with_capacity(operators.len());
        while let Some(operator) = operators.split_off_first() {
            let span = self.span(operator);
            let kind = match &**operator {
                TraversalOperator::GetAttr(name) => AccessKind::Attribute(self.name(name)),
                TraversalOperator::Index(key) => AccessKind::Index(Box::new(self.expr(key)?)),
                TraversalOperator::LegacyIndex(index) => {
                    AccessKind::Index(Box::new(Expr::literal(**index, span)))
                }
                _ if splats == SPLATS => {
                    let summary =
                        format!("This expression chains more than the limit of {SPLATS} splats");
                    return Err(Diagnostic::error(summary).at(span));
                }
                TraversalOperator::FullSplat(_) => {
                    AccessKind::Splat(self.steps(std::mem::take(&mut operators), splats + 1)?)
                }
                TraversalOperator::AttrSplat(_) => {
                    let each;
                    (each, operators) = operators.split_at(self.dotted_steps(operators)?);
                    AccessKind::Splat(self.steps(each, splats + 1)?)
                }
            };
            steps.push(Access { kind, span });
        }
        Ok(steps.into())
    }

    /// How many steps belong to a `.*`: those written with a dot.
    fn dotted_steps(&self, operators: &[Decorated<TraversalOperator>]) -> Parsed<usize> {
        for (at, operator) in operators.iter().enumerate() {
            match **operator {
                TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_) => {}
                TraversalOperator::AttrSplat(_) => {
                    let error = Diagnostic::error("A `.*` splat cannot be nested in another");
                    return Err(error.help("write `[*]`").at(self.span(operator)));
                }
                _ => return Ok(at),
            }
        }
        Ok(operators.len())
    }

    pub fn loop_head(
        &mut self,
        key_name: Option<&Decorated<Ident>>,
        value_name: &Ident,
        collection: &Expression,
    ) -> Parsed<Loop> {
        Ok(Loop {
            key_name: key_name.map(|name| self.name(name)),
            value_name: self.name(value_name),
            collection: self.expr(collection)?,
        })
    }

    fn for_expr(&mut self, each: &hcl::ForExpr) -> Parsed<Kind> {
        let intro = &each.intro;
        Ok(Kind::For(Box::new(For {
            head: self.loop_head(
                intro.key_var.as_ref(),
                &intro.value_var,
                &intro.collection_expr,
            )?,
            key: each.key_expr.as_ref().map(|key| self.expr(key)).transpose()?,
            value: self.expr(&each.value_expr)?,
            condition: each.cond.as_ref().map(|it| self.expr(&it.expr)).transpose()?,
            groups: each.grouping,
        })))
    }

    fn call(&mut self, call: &hcl::FuncCall) -> Parsed<Kind> {
        let hcl::FuncName { namespace, name } = &call.name;
        let full_name = match &namespace[..] {
            [] => self.name(name),
            [only] if only.as_str() == "core" => self.name(name),
            _ => {
                let parts: Vec<&str> =
                    namespace.iter().chain([name]).map(|it| it.as_str()).collect();
                parts.join("::").into()
            }
        };
        Ok(Kind::Call(Box::new(Call {
            name: full_name,
            name_span: self.span(namespace.first().unwrap_or(name)).to(self.span(name)),
            arguments: self.exprs(call.args.iter())?,
            expands_last: call.args.expand_final(),
        })))
    }
}

impl Kind {
    pub(super) fn tuple(items: Box<[Expr]>) -> Self {
        let values: Option<Vec<Value>> = items.iter().map(|item| item.folded().cloned()).collect();
        Self::Tuple(Box::new(Tuple {
            items,
            folded: values.map(Value::tuple).filter(may_be_folded),
        }))
    }

    pub(super) fn object(items: Vec<Item>) -> Self {
        let layout = layout(&items);
        let folded = layout.as_ref().and_then(|(names, positions)| {
            let mut values = vec![Value::NULL; names.len()];
            for (item, position) in items.iter().zip(positions) {
                values[*position] = item.value.folded()?.clone();
            }
            Some(Value::object_of(*names, values)).filter(may_be_folded)
        });
        Self::Object(Box::new(Object { items: items.into(), layout, folded }))
    }
}

/// A value that is past a limit is left to the evaluator, which refuses it.
fn may_be_folded(value: &Value) -> bool {
    value.check_limits().is_ok()
}

fn layout(items: &[Item]) -> Option<(Names, Box<[usize]>)> {
    let keys = items.iter().map(|item| item.key.as_literal_text().cloned());
    let mut sorted: Vec<Text> = keys.collect::<Option<_>>()?;
    sorted.sort_unstable();
    sorted.dedup();
    let names = Names::new(&sorted);
    let positions = items.iter().map(|item| names.position(item.key.as_literal_text()?));
    Some((names, positions.collect::<Option<_>>()?))
}

/// `hcl-edit` takes a minus as part of the number, also across spaces and comments.
pub(super) fn number(span: Span) -> Parsed<Number> {
    let text = span.text();
    let (digits, is_negative) = match text.strip_prefix('-') {
        Some(rest) => (rest.rsplit([' ', '\t', '\n', '/']).next().unwrap_or(rest), true),
        None => (text, false),
    };
    let number: Number = digits
        .parse()
        .map_err(|error| Diagnostic::error(format!("Invalid number: {error}")).at(span))?;
    Ok(if is_negative { number.negated() } else { number })
}

/// A string or a heredoc with nothing but text in it.
fn string(span: Span, line_ends: LineEnds) -> Parsed<Text> {
    let style = Style::of(span.text());
    let content = style.content(span);
    let run = span.source().span(content.clone());
    let text = match style {
        Style::IndentedHeredoc => literal_texts(&[run], &content, style)?.remove(0),
        _ => decode(run, style)?.as_ref().into(),
    };
    Ok(line_ends.apply(text, style))
}
