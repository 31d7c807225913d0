//! Source text to a syntax tree.
//!
//! `hcl-edit` misreads some valid source, so it parses a masked copy of the same length, and gives
//! only structure and spans. Strings, numbers and the wording of errors come from the original.

mod ast;
mod errors;
mod excerpt;
mod format;
mod json;
mod lower;
mod mask;
mod outline;
mod pieces;
mod sections;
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
use esker_value::{Diagnostic, Diagnostics, Source, Span};
use excerpt::Excerpt;
pub use format::format;
use hcl_edit::parser;
pub use json::{parse_cli_json, parse_encryption_json};
pub(crate) use json::{parse_json, parse_mock_json, parse_query_json, parse_test_json};
use lower::Lowering;
use mask::{Masked, Start, TOKENS_IN_FILE, mask};
pub(crate) use outline::Outline;
use pieces::{Contents, Cutter};
pub(crate) use text::LineEnds;

type Parsed<T> = Result<T, Diagnostic>;

/// Top-level items are parsed in batches of about this size. The trees of `hcl-edit` are large, so
/// each is dropped before the next batch is parsed.
const BATCH_BYTES: usize = 32 << 10;
/// Past this many syntax errors, the rest of a file is not looked at.
const MOST_ERRORS: usize = 10_000;

/// Parses a file of arguments and blocks. It gives the first syntax error in each top-level block.
pub fn parse_body(source: &'static Source) -> Result<Body, Diagnostics> {
    parse_body_with(source, LineEnds::AsWritten)
}

pub(crate) fn parse_body_with(
    source: &'static Source,
    line_ends: LineEnds,
) -> Result<Body, Diagnostics> {
    let (mut body, mut errors) = (Body::default(), Diagnostics::new());
    match mask(whole(source), Start::Body) {
        Ok(masked) => body = parse_items(&masked, line_ends, &mut errors),
        Err(first) => errors = errors_of_sections(source, first),
    }
    errors.extend(errors::repeated_arguments(&body));
    errors.or_ok(body)
}

/// Parses one expression, which may run over several lines.
pub fn parse_expression(source: &'static Source) -> Result<Expr, Diagnostics> {
    let masked = mask(whole(source), Start::Expression)?;
    let end = masked.text.trim_end().len();
    let range = end - masked.text.trim().len()..end;
    let lower =
        |excerpt: Excerpt<'_>, tree: &_| Lowering::new(excerpt, LineEnds::AsWritten).expr(tree);
    Ok(parse_at_any_depth(&masked, range, parser::parse_expr, Cutter::lone_expression, lower)?)
}

/// Parses the text of a template file.
pub(crate) fn parse_template(source: &'static Source) -> Parsed<Expr> {
    let masked = mask(whole(source), Start::Template)?;
    let lower = |excerpt: Excerpt<'_>, tree: &hcl_edit::template::Template| {
        let mut lowering = Lowering::new(excerpt, LineEnds::AsWritten);
        lowering.template(&Vec::from_iter(tree), text::Style::File, whole(source))
    };
    let range = 0..masked.text.len();
    parse_at_any_depth(&masked, range, parser::parse_template, Cutter::template, lower)
}

fn whole(source: &'static Source) -> Span {
    source.span(0..source.text().len())
}

/// For a file that cannot be masked as a whole. Each of its top-level blocks is tried by itself.
fn errors_of_sections(source: &'static Source, first: Diagnostic) -> Diagnostics {
    // A larger file may be past the limit on tokens, which its sections would not be.
    if source.text().len() > TOKENS_IN_FILE {
        return first.into();
    }
    let mut errors = Diagnostics::new();
    for section in sections::sections(source.text()) {
        if errors.len() >= MOST_ERRORS {
            break;
        }
        if let Some(masked) = errors.keep(mask(source.span(section), Start::Body)) {
            parse_items(&masked, LineEnds::AsWritten, &mut errors);
        }
    }
    if errors.is_empty() { first.into() } else { errors }
}

/// The top-level arguments and blocks that have no error.
fn parse_items(masked: &Masked, line_ends: LineEnds, errors: &mut Diagnostics) -> Body {
    let lower = |excerpt: Excerpt<'_>, tree: &_| Lowering::new(excerpt, line_ends).body(tree);
    let parse_batch = |batch: &[Range<usize>]| {
        let [first, .., last] = batch else { return None };
        let parsed = Excerpt::parse(masked, first.start..last.end, &[], parser::parse_body);
        parsed.ok().and_then(|(excerpt, tree)| lower(excerpt, &tree).ok())
    };
    let mut body = Body::default();
    for batch in masked.items.chunk_by(|a, b| a.end / BATCH_BYTES == b.end / BATCH_BYTES) {
        if let Some(parsed) = parse_batch(batch) {
            body.append(parsed);
            continue;
        }
        for item in batch {
            if errors.len() >= MOST_ERRORS {
                return body;
            }
            let parsed =
                parse_at_any_depth(masked, item.clone(), parser::parse_body, Cutter::body, lower);
            body.append(errors.keep(parsed).unwrap_or_default());
        }
    }
    body
}

/// Parses a range of the masked text in one go if `hcl-edit` accepts that, and else in pieces.
fn parse_at_any_depth<'a, Tree, T>(
    masked: &'a Masked,
    range: Range<usize>,
    parse: fn(&str) -> Result<Tree, parser::Error>,
    cut: fn(&mut Cutter<'a>) -> Parsed<Contents>,
    lower: impl Fn(Excerpt<'_>, &Tree) -> Parsed<T>,
) -> Parsed<T> {
    let pieces;
    let parsed = match Excerpt::parse(masked, range.clone(), &[], parse) {
        Err(refusal) if refusal.is_too_deep => {
            pieces = cut(&mut Cutter::new(masked, range.clone()))?.pieces;
            Excerpt::parse(masked, range, &pieces, parse)
        }
        parsed => parsed,
    };
    let (excerpt, tree) = parsed.map_err(|refusal| refusal.error)?;
    lower(excerpt, &tree)
}
