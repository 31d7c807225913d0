//! Source files, and places in them.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::OnceLock;

use crate::intern::Interner;
use crate::limits::FILE_BYTES;

/// A named text that spans point into. It lives as long as the process, so a `Span` is `Copy`
/// and a diagnostic needs nothing else to show its line.
pub struct Source {
    name: String,
    contents: &'static Contents,
    kind: Kind,
}

/// Kept once, however many root modules load the file.
struct Contents {
    text: String,
    line_starts: OnceLock<Vec<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Open,
    Confidential,
    Setting,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> &'static Self {
        Self::leak(name.into(), text.into(), Kind::Open)
    }

    /// A source that may hold secrets, such as a variable file. Errors name its lines but never
    /// quote them.
    pub fn confidential(name: impl Into<String>, text: impl Into<String>) -> &'static Self {
        Self::leak(name.into(), text.into(), Kind::Confidential)
    }

    /// A confidential source that is no file, such as a flag. Its name alone says where it is.
    pub fn setting(name: impl Into<String>, text: impl Into<String>) -> &'static Self {
        Self::leak(name.into(), text.into(), Kind::Setting)
    }

    fn leak(name: String, text: String, kind: Kind) -> &'static Self {
        static TEXTS: Interner<Contents> = Interner::new();
        let make = || Contents { text: text.clone(), line_starts: OnceLock::new() };
        let contents = TEXTS.intern(&text, |it| it.text == text, make);
        Box::leak(Box::new(Self { name, contents, kind }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.contents.text
    }

    pub fn is_quotable(&self) -> bool {
        self.kind == Kind::Open
    }

    pub fn is_file(&self) -> bool {
        self.kind != Kind::Setting
    }

    /// The span of a range of bytes, widened to whole characters and cut to the text.
    pub fn span(&'static self, range: Range<usize>) -> Span {
        let start = self.text().floor_char_boundary(range.start);
        let end = self.text().ceil_char_boundary(range.end.clamp(start, self.text().len()));
        Span { source: self, start: start as u32, end: end as u32 }
    }

    pub fn position(&self, byte: usize) -> Position {
        let starts = self.contents.line_starts.get_or_init(|| {
            let breaks = self.text().match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(breaks).collect()
        });
        let byte = self.text().floor_char_boundary(byte);
        let line = starts.partition_point(|&start| start as usize <= byte);
        Position { line, line_start: starts[line - 1] as usize, byte }
    }
}

/// A place in a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// Counted from 1.
    pub line: usize,
    /// The offset of the line's first byte.
    pub line_start: usize,
    pub byte: usize,
}

/// A range of a source. It displays as `main.tf:3`.
#[derive(Clone, Copy)]
pub struct Span {
    source: &'static Source,
    start: u32,
    end: u32,
}

impl Span {
    pub fn source(self) -> &'static Source {
        self.source
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(self) -> &'static str {
        &self.source.text()[self.range()]
    }

    /// The whole lines that it touches.
    pub fn lines(self) -> &'static str {
        let (text, range) = (self.source.text(), self.range());
        let end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at);
        &text[self.source.position(range.start).line_start..end]
    }

    pub fn line(self) -> usize {
        self.source.position(self.start as usize).line
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Self) -> Self {
        self.source.span(self.start.min(other.start) as usize..self.end.max(other.end) as usize)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.source, other.source) && self.range() == other.range()
    }
}

impl Eq for Span {}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source.name)?;
        if self.source.is_file() { write!(f, ":{}", self.line()) } else { Ok(()) }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:?}", self.source.name, self.range())
    }
}

/// Reads a file that a user wrote, up to the limit on file size.
pub fn read_text(path: &std::path::Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > FILE_BYTES {
        let message = format!("it is larger than the limit of {} MiB", FILE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    decode_text(&bytes)
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and drops the mark.
pub fn decode_text(bytes: &[u8]) -> io::Result<String> {
    let (text, encoding, had_errors) = encoding_rs::UTF_8.decode(bytes);
    if had_errors {
        let line = text.split('\u{fffd}').next().map_or(0, |valid| valid.matches('\n').count()) + 1;
        let message = format!("line {line} is not valid {}; save it as UTF-8", encoding.name());
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_knows_its_line() {
        let source = Source::new("main.tf", "a\né = 1\n");
        assert_eq!(source.span(3..4).text(), "é");
        assert_eq!(source.span(3..4).to_string(), "main.tf:2");
        assert_eq!(source.span(99..100).line(), 3);
    }

    #[test]
    fn decoding_drops_the_bom_and_names_a_bad_line() {
        assert_eq!(decode_text(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode_text(b"\xff\xfea\0").unwrap(), "a");
        assert!(decode_text(b"a\nRen\xe9").unwrap_err().to_string().contains("line 2"));
    }
}
