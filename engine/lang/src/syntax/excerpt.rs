//! One run of `hcl-edit`, on a stretch of the masked text.

use std::borrow::Cow;
use std::ops::Range;

use esker_value::{Diagnostic, Span};
use hcl_edit::parser;

use super::errors;
use super::mask::Masked;
use super::pieces::{Form, Piece};

/// A stretch of the masked text, with a short placeholder for each piece that is cut out of it.
pub(super) struct Excerpt<'a> {
    pub masked: &'a Masked,
    range: Range<usize>,
    pieces: &'a [Piece],
    /// For each piece, where its placeholder ends.
    placeholder_ends: Vec<usize>,
}

pub(super) struct Refusal {
    pub error: Diagnostic,
    /// The text may be valid, but has to be cut into pieces.
    pub is_too_deep: bool,
}

fn placeholder(piece: &Piece) -> &'static str {
    match piece.form {
        Form::Block => "x{}",
        Form::Directive => "${0}",
        _ => "\"\"",
    }
}

impl<'a> Excerpt<'a> {
    pub fn parse<T>(
        masked: &'a Masked,
        range: Range<usize>,
        pieces: &'a [Piece],
        parse: fn(&str) -> Result<T, parser::Error>,
    ) -> Result<(Self, T), Refusal> {
        let (mut start, mut before, mut placeholder_ends) =
            (range.start, String::new(), Vec::new());
        for piece in pieces {
            before.extend([&masked.text[start..piece.range.start], placeholder(piece)]);
            placeholder_ends.push(before.len());
            start = piece.range.end;
        }
        let rest = &masked.text[start..range.end];
        let text = if pieces.is_empty() { Cow::from(rest) } else { Cow::from(before + rest) };
        let excerpt = Self { masked, range, pieces, placeholder_ends };
        match parse(&text) {
            Ok(tree) => Ok((excerpt, tree)),
            Err(error) => {
                let (at, message) = (error.location().offset(), error.message());
                Err(Refusal {
                    error: errors::reword(excerpt.span(at..at), message),
                    is_too_deep: errors::is_parsers_limit(message),
                })
            }
        }
    }

    /// Where a range of what `hcl-edit` has parsed lies in the source.
    pub fn span(&self, range: Range<usize>) -> Span {
        self.masked.span(self.in_masked(range.start)..self.in_masked(range.end))
    }

    /// The piece whose placeholder is this node.
    pub fn piece_at(&self, node: &impl hcl_edit::Span) -> Option<&'a Piece> {
        let range = node.span()?;
        let piece = &self.pieces[self.placeholder_ends.binary_search(&range.end).ok()?];
        (self.in_masked(range.start) == piece.range.start).then_some(piece)
    }

    fn in_masked(&self, at: usize) -> usize {
        match self.placeholder_ends.partition_point(|end| *end <= at).checked_sub(1) {
            Some(last) => self.pieces[last].range.end + at - self.placeholder_ends[last],
            None => self.range.start + at,
        }
    }
}
