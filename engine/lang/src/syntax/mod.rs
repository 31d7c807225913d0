//! Source text to a syntax tree.
//!
//! `hcl-edit` misreads some valid source, so it parses a masked copy of the same length, and gives
//! only structure and spans. Strings, numbers and the wording of errors come from the original.

mod ast;
mod errors;
mod format;
mod json;
mod lower;
mod mask;
mod outline;
mod spans;
mod template;
#[cfg(test)]
mod tests;
mod text;

use std::ops::Range;

pub(crate) use ast::{
    Access, AccessKind, BinaryOperator, Call, For, Item, Kind, Loop, Named, Object, Tuple,
};
pub use ast::{Attribute, Block, Body, Expr, Label};
use esker_value::{Diagnostic, Diagnostics, Source};
pub use format::format;
use hcl_edit::parser;
pub use json::parse_cli_json;
pub(crate) use json::parse_json;
use lower::Lowering;
use mask::{Start, mask};
pub(crate) use outline::Outline;
pub(crate) use text::LineEnds;

type Parsed<T> = Result<T, Diagnostic>;

/// Parses a file of arguments and blocks.
pub fn parse_body(source: &'static Source) -> Result<Body, Diagnostics> {
    parse_body_with(source, LineEnds::AsWritten)
}

pub(crate) fn parse_body_with(
    source: &'static Source,
    line_ends: LineEnds,
) -> Result<Body, Diagnostics> {
    let masked = mask(source, Start::Body)?;
    let (mut body, mut errors) = (Body::default(), Diagnostics::new());
    // The trees of `hcl-edit` are large, so each is dropped before the next part is parsed.
    for part in &masked.parts {
        let tree = parse_part(source, &masked.text, part.clone(), parser::parse_body);
        let mut lowering = Lowering::new(source, part.start);
        lowering.line_ends = line_ends;
        let lowered = tree.and_then(|tree| lowering.body(&tree));
        if let Some(lowered) = errors.keep(lowered) {
            body.append(lowered);
        }
    }
    errors.extend(errors::repeated_arguments(&body));
    errors.or_ok(body)
}

/// Parses one expression, which may run over several lines.
pub fn parse_expression(source: &'static Source) -> Result<Expr, Diagnostics> {
    let text = mask(source, Start::Expression)?.text;
    let end = text.trim_end().len();
    let start = end - text.trim().len();
    let tree = parse_part(source, &text, start..end, parser::parse_expr)?;
    Ok(Lowering::new(source, start).expr(&tree)?)
}

/// Parses the text of a template file.
pub(crate) fn parse_template(source: &'static Source) -> Parsed<Expr> {
    let text = mask(source, Start::Template)?.text;
    let tree = parse_part(source, &text, 0..text.len(), parser::parse_template)?;
    let elements: Vec<_> = tree.iter().collect();
    Lowering::new(source, 0).template(&elements, text::Style::File, source.span(0..text.len()))
}

fn parse_part<T>(
    source: &'static Source,
    masked: &str,
    part: Range<usize>,
    parse: fn(&str) -> Result<T, parser::Error>,
) -> Parsed<T> {
    let start = part.start;
    parse(&masked[part])
        .map_err(|error| errors::reword(source, start + error.location().offset(), error.message()))
}
