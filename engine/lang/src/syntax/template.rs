//! Lowering templates to strings, conditionals and loops.

use std::ops::Range;
use std::vec;

use esker_value::{Span, Text};
use hcl_edit::parser;
use hcl_edit::template::{Directive, Element, Template};

use super::lower::Lowering;
use super::text::{Style, literal_texts};
use super::{Expr, For, Kind, Parsed};

impl Lowering<'_> {
    pub(super) fn template(
        &mut self,
        elements: &[&Element],
        style: Style,
        span: Span,
    ) -> Parsed<Expr> {
        if let [element @ Element::Interpolation(only)] = elements
            && self.excerpt.piece_at(*element).is_none()
        {
            return self.expr(&only.expr);
        }
        let content = style.content(span);
        let mut runs = Vec::new();
        for element in elements {
            self.collect_runs(element, &content, &mut runs)?;
        }
        let texts = literal_texts(&runs, &content, style)?.into_iter();
        let texts: Vec<Text> = texts.map(|text| self.line_ends.apply(text, style)).collect();
        self.concatenation(&mut elements.iter().copied(), &mut texts.into_iter(), span)
    }

    /// Finds the literal text in the order of the source, also inside directives.
    fn collect_runs(
        &self,
        element: &Element,
        content: &Range<usize>,
        runs: &mut Vec<Span>,
    ) -> Parsed<()> {
        let mut inside = |lowering: &Self, template: &Template| {
            template.iter().try_for_each(|element| lowering.collect_runs(element, content, runs))
        };
        match element {
            Element::Literal(_) => {
                // The filler of a heredoc covers its markers too.
                let run = self.span(element);
                let Range { start, end } = run.range();
                runs.push(run.source().span(start.max(content.start)..end.min(content.end)));
                Ok(())
            }
            _ if let Some(directive) = self.excerpt.piece_at(element) => {
                let (lowering, tree) = self.parse(directive, parser::parse_template)?;
                inside(&lowering, &tree)
            }
            Element::Interpolation(_) => Ok(()),
            Element::Directive(directive) => match &**directive {
                Directive::If(choice) => {
                    inside(self, &choice.if_expr.template)?;
                    choice.else_expr.iter().try_for_each(|other| inside(self, &other.template))
                }
                Directive::For(repeat) => inside(self, &repeat.for_expr.template),
            },
        }
    }

    fn concatenation(
        &mut self,
        elements: &mut dyn Iterator<Item = &Element>,
        texts: &mut vec::IntoIter<Text>,
        span: Span,
    ) -> Parsed<Expr> {
        let mut parts = Vec::new();
        for element in elements {
            let span = self.span(element);
            match element {
                Element::Literal(_) => {
                    let text = texts.next().filter(|text| !text.is_empty());
                    parts.extend(text.map(|text| Expr::literal(text, span)));
                }
                _ if let Some(directive) = self.excerpt.piece_at(element) => {
                    let (mut lowering, tree) = self.parse(directive, parser::parse_template)?;
                    parts.push(lowering.concatenation(&mut tree.iter(), texts, span)?);
                }
                Element::Interpolation(interpolation) => {
                    parts.push(self.expr(&interpolation.expr)?)
                }
                Element::Directive(directive) => {
                    parts.push(self.directive(directive, texts, span)?)
                }
            }
        }
        Ok(match &parts[..] {
            [] => Expr::literal("", span),
            [only] if let Some(text) = only.as_literal_text() => Expr::literal(text, span),
            _ => Expr { kind: Kind::Template(parts.into()), span },
        })
    }

    fn directive(
        &mut self,
        directive: &Directive,
        texts: &mut vec::IntoIter<Text>,
        span: Span,
    ) -> Parsed<Expr> {
        let kind = match directive {
            Directive::If(choice) => {
                let condition = self.expr(&choice.if_expr.cond_expr)?;
                let then = self.concatenation(&mut choice.if_expr.template.iter(), texts, span)?;
                let mut others = choice.else_expr.iter().flat_map(|other| other.template.iter());
                Kind::Conditional(Box::new([
                    condition,
                    then,
                    self.concatenation(&mut others, texts, span)?,
                ]))
            }
            Directive::For(repeat) => {
                let it = &repeat.for_expr;
                let head =
                    self.loop_head(it.key_var.as_ref(), &it.value_var, &it.collection_expr)?;
                let value = self.concatenation(&mut it.template.iter(), texts, span)?;
                let each = For { head, key: None, value, condition: None, groups: false };
                Kind::Join(Box::new(Expr { kind: Kind::For(Box::new(each)), span }))
            }
        };
        Ok(Expr { kind, span })
    }
}
