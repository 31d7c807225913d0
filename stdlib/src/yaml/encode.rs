//! Values to YAML, byte for byte as OpenTofu writes them, since a difference would replace any
//! server whose user data holds the text. No crate does: its emitter also escapes emoji.

use esker_value::{Fields, Value, View};

use crate::call::{Buffer, Result};

/// A quoted string is folded at the first space past this column.
const WIDTH: usize = 80;
/// A longer key is written after a `?`.
const LONGEST_PLAIN_KEY: usize = 128;

/// Encodes a known value.
pub fn encode(value: &Value) -> Result<String> {
    let mut writer = Writer::default();
    writer.node(value, NodeStart::Root)?;
    writer.start_line(0)?;
    if matches!(value.view(), View::Null | View::Bool(_) | View::Number(_)) {
        writer.write("...\n")?;
    }
    Ok(writer.out.finish())
}

/// What comes before a node, with the indent of the collection that holds it.
#[derive(Clone, Copy)]
enum NodeStart {
    Root,
    /// `-`, `?` or a `:` that starts its line. A collection goes on in the same line.
    AfterMark(usize),
    /// `key:`. A collection starts on the next line.
    AfterKey(usize),
}

#[derive(Default)]
struct Writer {
    out: Buffer,
    column: usize,
}

impl Writer {
    /// `text` has no line break but perhaps at its end.
    fn write(&mut self, text: &str) -> Result<()> {
        self.column = if text.ends_with(is_break) { 0 } else { self.column + text.chars().count() };
        self.out.push(text)
    }

    fn start_line(&mut self, indent: usize) -> Result<()> {
        if self.column > 0 {
            self.write("\n")?;
        }
        self.column = indent;
        self.out.fill(' ', indent)
    }

    /// Moves to where an entry of a collection starts.
    fn start_entry(&mut self, position: usize, start: NodeStart, indent: usize) -> Result<()> {
        match (position, start) {
            (0, NodeStart::AfterMark(_)) => self.write(" "),
            _ => self.start_line(indent),
        }
    }

    fn node(&mut self, value: &Value, start: NodeStart) -> Result<()> {
        let indent = match start {
            NodeStart::Root => 0,
            NodeStart::AfterMark(outer) | NodeStart::AfterKey(outer) => outer + 2,
        };
        if value.items().is_empty() {
            if self.column > 0 {
                self.write(" ")?;
            }
            return self.leaf(value, indent.max(2));
        }
        match (value.as_fields(), start) {
            (Some(fields), _) => self.mapping(fields, start, indent),
            (None, NodeStart::AfterKey(outer)) => self.sequence(value.items(), start, outer),
            (None, _) => self.sequence(value.items(), start, indent),
        }
    }

    fn leaf(&mut self, value: &Value, indent: usize) -> Result<()> {
        match value.view() {
            View::String(text) if fits_block(text) => self.block(text, indent),
            View::String(text) => self.quoted(text, Some(indent)),
            View::Number(number) => self.write(&number.to_string()),
            View::Bool(value) => self.write(if value { "true" } else { "false" }),
            View::Null | View::Unknown => self.write("null"),
            View::Map(_) | View::Object(_) => self.write("{}"),
            View::List(_) | View::Set(_) | View::Tuple(_) => self.write("[]"),
        }
    }

    fn sequence(&mut self, items: &[Value], start: NodeStart, indent: usize) -> Result<()> {
        for (at, item) in items.iter().enumerate() {
            self.start_entry(at, start, indent)?;
            self.marked("-", item, indent)?;
        }
        Ok(())
    }

    fn mapping(&mut self, fields: Fields<'_>, start: NodeStart, indent: usize) -> Result<()> {
        for (at, (key, value)) in fields.iter().enumerate() {
            self.start_entry(at, start, indent)?;
            if key.len() > LONGEST_PLAIN_KEY || key.contains(is_break) {
                self.marked("?", &key.into(), indent)?;
                self.start_line(indent)?;
                self.marked(":", value, indent)?;
            } else {
                self.quoted(key, None)?;
                self.write(":")?;
                self.node(value, NodeStart::AfterKey(indent))?;
            }
        }
        Ok(())
    }

    fn marked(&mut self, mark: &str, value: &Value, indent: usize) -> Result<()> {
        self.write(mark)?;
        self.node(value, NodeStart::AfterMark(indent))
    }

    fn block(&mut self, text: &str, indent: usize) -> Result<()> {
        let indent_hint = if text.starts_with(|c| c == ' ' || is_break(c)) { "2" } else { "" };
        let chomping = match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        };
        self.write(&format!("|{indent_hint}{chomping}\n"))?;
        for line in text.split_inclusive(is_break) {
            if !line.starts_with(is_break) {
                self.start_line(indent)?;
            }
            self.write(line)?;
        }
        Ok(())
    }

    /// Folds long text if given the indent for its further lines.
    fn quoted(&mut self, text: &str, fold: Option<usize>) -> Result<()> {
        self.write("\"")?;
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            let may_fold = c == ' '
                && self.column > WIDTH
                && at > 0
                && !before.ends_with(' ')
                && !after.is_empty();
            if let Some(indent) = fold.filter(|_| may_fold) {
                self.start_line(indent)?;
                self.write(if after.starts_with(' ') { "\\" } else { "" })?;
            } else if !is_printable(c) || is_break(c) || matches!(c, '"' | '\\') {
                self.write(&escape(c))?;
            } else {
                self.write(&text[at..at + c.len_utf8()])?;
            }
        }
        self.write("\"")
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

/// Whether text has several lines that a `|` block would keep as they are.
fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && text.chars().all(is_printable)
        && !text.split(is_break).any(|line| line.ends_with(' '))
}

fn escape(c: char) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
    match (
        NAMED.chars().zip("0abtnvfre\"\\NLP".chars()).find(|(named, _)| *named == c),
        u32::from(c),
    ) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
}
