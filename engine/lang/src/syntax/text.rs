//! The literal text of templates: escapes, `~` and the indent of `<<-`.

use std::borrow::Cow;
use std::ops::Range;

use esker_value::{Diagnostic, Span, Text};

use super::Parsed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Quoted,
    Heredoc,
    IndentedHeredoc,
    File,
}

impl Style {
    pub fn of(written: &str) -> Self {
        match written.as_bytes() {
            [b'<', b'<', b'-', ..] => Self::IndentedHeredoc,
            [b'<', ..] => Self::Heredoc,
            _ => Self::Quoted,
        }
    }

    /// The part of a template that lies between its quotes or markers.
    pub fn content(self, whole: Span) -> Range<usize> {
        let Range { start, end } = whole.range();
        let after = |line_break: Option<usize>| line_break.map_or(end, |at| start + at + 1);
        match self {
            Self::Quoted => start + 1..end - 1,
            Self::File => start..end,
            _ => after(whole.text().find('\n'))..after(whole.text().rfind('\n')),
        }
    }
}

/// What CRLF in a heredoc stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LineEnds {
    /// Itself, as in Terraform.
    AsWritten,
    /// LF, so that every checkout gives the same plan. For files that Terraform never reads.
    Lf,
}

impl LineEnds {
    pub(super) fn apply(self, text: Text, style: Style) -> Text {
        let converts = self == Self::Lf && style != Style::Quoted && text.contains('\r');
        if converts { text.replace("\r\n", "\n").into() } else { text }
    }
}

/// What `~` and the indent act on: a run of text, which outside quotes ends with its line.
struct Piece<'a> {
    text: &'a str,
    run: usize,
    starts_line: bool,
}

/// The value of each run of text in one template. `runs` are in order, and `content` covers them.
pub(super) fn literal_texts(
    runs: &[Span],
    content: &Range<usize>,
    style: Style,
) -> Parsed<Vec<Text>> {
    let decoded: Vec<Cow<str>> =
        runs.iter().map(|run| decode(*run, style)).collect::<Parsed<_>>()?;
    let mut pieces = Vec::new();
    // A line that starts with `${` or `%{` has no indent.
    let mut has_flush_line = runs.first().is_some_and(|run| run.range().start > content.start);
    for (run, (span, text)) in runs.iter().zip(&decoded).enumerate() {
        let (source, range) = (span.source().text(), span.range());
        let is_followed = range.end < content.end;
        let mut lines: Vec<&str> = match style {
            Style::Quoted => vec![text],
            _ => text.split_inclusive('\n').collect(),
        };
        if let Some(first) = lines.first_mut().filter(|_| source[..range.start].ends_with("~}")) {
            *first = first.trim_start();
        }
        let strips_end = is_followed && source.as_bytes().get(range.end + 2) == Some(&b'~');
        if let Some(last) = lines.last_mut().filter(|_| strips_end) {
            *last = last.trim_end();
        }
        let mut starts_line = range.start == content.start;
        for text in lines {
            pieces.push(Piece { text, run, starts_line });
            starts_line = text.ends_with('\n');
        }
        has_flush_line |= starts_line && is_followed;
    }
    if style == Style::IndentedHeredoc && !has_flush_line {
        dedent(&mut pieces);
    }
    let mut texts = vec![String::new(); runs.len()];
    for piece in pieces {
        texts[piece.run].push_str(piece.text);
    }
    Ok(texts.into_iter().map(Text::from).collect())
}

fn dedent(pieces: &mut [Piece<'_>]) {
    let is_indented = |piece: &Piece<'_>| {
        piece.starts_line && !(piece.text.ends_with('\n') && piece.text.trim().is_empty())
    };
    let indent = |piece: &Piece<'_>| piece.text.chars().take_while(|c| c.is_whitespace()).count();
    let least = pieces.iter().filter(|piece| is_indented(piece)).map(indent).min().unwrap_or(0);
    for piece in pieces.iter_mut().filter(|piece| is_indented(piece)) {
        let bytes: usize = piece.text.chars().take(least).map(char::len_utf8).sum();
        piece.text = &piece.text[bytes..];
    }
}

/// Resolves the escapes in a run of text.
pub(super) fn decode(run: Span, style: Style) -> Parsed<Cow<'static, str>> {
    let special = if style == Style::Quoted { '\\' } else { '$' };
    let (mut decoded, mut rest) = (String::new(), run.text());
    while let Some(at) = rest.find(['$', '%', special]) {
        decoded.push_str(&rest[..at]);
        rest = &rest[at..];
        let (c, length) = match rest.as_bytes() {
            [b'$', b'$', b'{', ..] => ('$', 2),
            [b'%', b'%', b'{', ..] => ('%', 2),
            [b'\\', ..] => escape(rest).ok_or_else(|| {
                let start = run.range().end - rest.len();
                Diagnostic::error("Invalid escape sequence")
                    .help(r#"write `\\` for a backslash; the others are `\n`, `\r`, `\t`, `\"`, `\uNNNN` and `\UNNNNNNNN`"#)
                    .at(run.source().span(start..start + 2))
            })?,
            bytes => (char::from(bytes[0]), 1),
        };
        decoded.push(c);
        rest = &rest[length..];
    }
    Ok(if decoded.is_empty() { rest.into() } else { (decoded + rest).into() })
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let length = match text.as_bytes().get(1)? {
        b'n' => return Some(('\n', 2)),
        b'r' => return Some(('\r', 2)),
        b't' => return Some(('\t', 2)),
        byte @ (b'"' | b'\\') => return Some((char::from(*byte), 2)),
        b'u' => 6,
        b'U' => 10,
        _ => return None,
    };
    let digits = text.get(2..length).filter(|digits| !digits.starts_with('+'))?;
    Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
}
