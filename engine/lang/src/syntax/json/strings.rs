//! JSON strings, and the templates and expressions in them.

use std::borrow::Cow;

use esker_value::{Diagnostic, Source, Span, Text};

use crate::syntax::{Expr, Parsed, parse_expression, parse_template};

/// What the strings in an argument are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strings {
    Template,
    Literal,
    /// A reference, a keyword or a type, with no `${ }` around it.
    Code,
}

fn decode(quoted: Span) -> Parsed<Cow<'static, str>> {
    let text = quoted.text();
    if !text.contains('\\') {
        return Ok(text[1..text.len() - 1].into());
    }
    // The syntax has been checked, so this is the one fault left.
    let error = |_| Diagnostic::error("A `\\u` escape is half of a surrogate pair").at(quoted);
    serde_json::from_str::<String>(text).map(Cow::from).map_err(error)
}

pub(super) fn literal(quoted: Span) -> Parsed<Text> {
    Ok(decode(quoted)?.as_ref().into())
}

pub(super) fn is_template(text: &str) -> bool {
    text.contains("${") || text.contains("%{")
}

pub(super) fn expression(quoted: Span, strings: Strings) -> Parsed<Expr> {
    let text = decode(quoted)?;
    let is_code = strings == Strings::Code && !text.starts_with("${");
    if !is_code && (strings == Strings::Literal || !is_template(&text)) {
        return Ok(Expr::literal(text.as_ref(), quoted));
    }
    let source = Source::new("", text);
    let offsets = FileOffsets::new(quoted, source.text());
    let parsed = match is_code {
        true => parse_expression(source).map_err(|mut errors| errors.remove(0)),
        false => parse_template(source),
    };
    let mut expr = parsed.map_err(|mut error| {
        error.span = Some(error.span.map_or(quoted, |span| offsets.of(span)));
        error.related.iter_mut().for_each(|(span, _)| *span = offsets.of(*span));
        error
    })?;
    expr.move_spans(&|span| offsets.of(span));
    Ok(expr)
}

/// Where the parts of a decoded string lie in its file.
struct FileOffsets {
    file: &'static Source,
    /// The offsets in the string and in the file, at the start and after each escape.
    marks: Vec<(usize, usize)>,
}

impl FileOffsets {
    fn new(quoted: Span, decoded: &str) -> Self {
        let (file, mut written) = (quoted.source(), quoted.range().start + 1);
        let mut marks = vec![(0, written)];
        for (at, c) in decoded.char_indices() {
            let escape = match file.text().as_bytes()[written..] {
                [b'\\', b'u', ..] => Some(6 * c.len_utf16()),
                [b'\\', ..] => Some(2),
                _ => None,
            };
            written += escape.unwrap_or(c.len_utf8());
            marks.extend(escape.map(|_| (at + c.len_utf8(), written)));
        }
        Self { file, marks }
    }

    fn of(&self, span: Span) -> Span {
        let moved = |at: usize| {
            let (decoded, written) = self.marks[self.marks.partition_point(|it| it.0 <= at) - 1];
            written + at - decoded
        };
        self.file.span(moved(span.range().start)..moved(span.range().end))
    }
}
