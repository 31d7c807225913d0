//! Output in which nothing gives an order to a CI runner or to a terminal.
//!
//! GitHub's runner obeys a line that starts with `::`, and `##[` anywhere. Azure's obeys `##vso[`.
//! One character of each becomes a `\u` escape, which means the same within a string of JSON or of
//! the language. So does each control character that JSON may hold as it is.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

/// Lines are handed on once there are this many bytes.
const CHUNK_BYTES: usize = 1 << 16;

pub(crate) fn text(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains("::") && !text.contains("##") && !text.contains('\x7f') {
        return text.into();
    }
    let mut inert = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let before = &text[..at];
        let is_order = match c {
            ':' => before.strip_suffix(':').is_some_and(|before| {
                let is_indent = |c: char| c.is_whitespace() && !matches!(c, '\n' | '\r');
                before
                    .trim_end_matches(is_indent)
                    .chars()
                    .last()
                    .is_none_or(|c| matches!(c, '\n' | '\r'))
            }),
            '[' => before.ends_with("##") || before.ends_with("##vso"),
            _ => matches!(c, '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'),
        };
        match is_order {
            true => _ = write!(inert, "\\u{:04x}", u32::from(c)),
            false => inert.push(c),
        }
    }
    inert.into()
}

/// Makes whole lines inert on their way to `out`. The last is written by `flush`.
pub(crate) struct Writer<W> {
    out: W,
    buffer: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self { out, buffer: Vec::new() }
    }

    fn send(&mut self, length: usize) -> io::Result<()> {
        let lines = String::from_utf8_lossy(&self.buffer[..length]);
        let sent = self.out.write_all(text(&lines).as_bytes());
        self.buffer.drain(..length);
        sent
    }
}

impl<W: Write> Write for Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let start = self.buffer.len();
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= CHUNK_BYTES
            && let Some(end) = bytes.iter().rposition(|byte| *byte == b'\n')
        {
            self.send(start + end + 1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send(self.buffer.len())?;
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_runner_would_obey_is_escaped() {
        assert_eq!(text("::a\n \t::b ::c\r::d"), ":\\u003aa\n \t:\\u003ab ::c\r:\\u003ad");
        assert_eq!(
            text("x ##[error] ##vso[task] ## [a]"),
            "x ##\\u005berror] ##vso\\u005btask] ## [a]"
        );
        assert_eq!(text("provider::time é \u{9b}2J"), "provider::time é \\u009b2J");
    }

    #[test]
    fn json_keeps_its_value() {
        let json = serde_json::json!(["##[error]\n::x\u{202e}\x7f"]);
        let inert = text(&json.to_string()).into_owned();
        assert!(!inert.contains("##["));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&inert).unwrap(), json);
    }

    #[test]
    fn an_order_that_is_written_in_pieces_is_found() {
        let (mut out, long) = (Vec::new(), "x".repeat(CHUNK_BYTES));
        let mut writer = Writer::new(&mut out);
        [&long, "\n:", ":a\n"].iter().for_each(|it| writer.write_all(it.as_bytes()).unwrap());
        writer.flush().unwrap();
        assert_eq!(out, format!("{long}\n:\\u003aa\n").into_bytes());
    }
}
