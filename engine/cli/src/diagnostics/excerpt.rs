//! The part of a source that an error shows: its lines, cut short if they are very long.

use std::ops::Range;

use esker_value::Span;

/// Bytes shown on either side of a span, and of the span itself.
const MARGIN: usize = 200;
const MOST_LINES: usize = 6;

pub(super) struct Excerpt {
    pub text: &'static str,
    /// The span within `text`.
    pub highlight: Range<usize>,
    /// The number of the first line.
    pub line: usize,
}

impl Excerpt {
    /// `None` for a source that may hold secrets.
    pub fn of(span: Span) -> Option<Self> {
        let source = Some(span.source()).filter(|source| source.is_quotable())?;
        let (text, range) = (source.text(), span.range());
        let position = source.position(range.start);
        let start =
            text.ceil_char_boundary(position.line_start.max(range.start.saturating_sub(MARGIN)));
        let last_break =
            span.text().match_indices('\n').nth(MOST_LINES - 1).map(|(at, _)| range.start + at);
        let highlight_end =
            text.floor_char_boundary(last_break.unwrap_or(range.end).min(range.start + 4 * MARGIN));
        let after = &text[highlight_end..text.floor_char_boundary(highlight_end + MARGIN)];
        let end = highlight_end + after.find(['\r', '\n']).unwrap_or(after.len());
        Some(Self {
            text: &text[start..end],
            highlight: range.start - start..highlight_end - start,
            line: position.line,
        })
    }
}
