//! A copy of the source, of the same length, that steers `hcl-edit` round its faults.
//!
//! | In the source | In the copy |
//! |---|---|
//! | A comment, or a line break that ends nothing | Spaces |
//! | A number | Zeros |
//! | The text of a template | Filler |
//! | A heredoc | A quoted string |
//! | `{ a = 1 }` | `[ a , 1 ]` |
//!
//! What the copy hides is checked here, as are brackets and quotes, whose openings only this pass
//! knows.

mod object;
mod template;
mod tokens;

use std::ops::Range;

use esker_value::{Code, Diagnostic, Span};
use tokens::{comment_length, digits, next_name, number_length};
pub(super) use tokens::{continues_name, leading_name};

use super::Parsed;
use super::errors::{WRAP_IN_PARENTHESES, stray_character};

/// Tokens in one top-level block or argument, and in one file.
const TOKENS_IN_ITEM: usize = 2_000_000;
pub(super) const TOKENS_IN_FILE: usize = 10_000_000;

pub(super) enum Start {
    Body,
    Expression,
    Template,
}

pub(super) struct Masked {
    original: Span,
    pub text: String,
    /// The top-level arguments and blocks, each with the blank lines before it.
    pub items: Vec<Range<usize>>,
}

impl Masked {
    /// Where a range of the text lies in the source.
    pub fn span(&self, range: Range<usize>) -> Span {
        part_of(self.original, range)
    }
}

fn part_of(whole: Span, range: Range<usize>) -> Span {
    let start = whole.range().start;
    whole.source().span(start + range.start..start + range.end)
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Body,
    Object,
    /// Where line breaks mean nothing: `( )`, `[ ]`, `{ for }`, `${ }` and `%{ }`.
    Brackets,
    Quotes,
    Heredoc(&'static str),
    TemplateFile,
}

#[derive(Clone, Copy)]
struct Frame {
    context: Context,
    opening: usize,
    /// In a body or an object: whether the item's `=` has been passed.
    in_value: bool,
    /// In an object: how many of the next colons belong to a `?`.
    open_conditionals: usize,
}

/// What came last in the current item.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Nothing,
    Term,
    Operator,
    Dot,
}

struct Masker {
    original: Span,
    text: &'static str,
    copy: Vec<u8>,
    at: usize,
    last: Last,
    frame: Frame,
    outer: Vec<Frame>,
    directives: Vec<template::Directive>,
    tokens: usize,
    tokens_before_item: usize,
    items: Vec<Range<usize>>,
}

/// What one step of the pass took.
pub(super) struct Stretch {
    pub range: Range<usize>,
    /// Whether the step started in the text of a template, and whether it ended there.
    pub in_text: (bool, bool),
}

pub(super) fn mask(original: Span, start: Start) -> Parsed<Masked> {
    scan(original, start, |_| {})
}

/// Masks the source, and shows `visit` each stretch of it in turn.
pub(super) fn scan(original: Span, start: Start, mut visit: impl FnMut(Stretch)) -> Parsed<Masked> {
    let context = match start {
        Start::Body => Context::Body,
        Start::Expression => Context::Brackets,
        Start::Template => Context::TemplateFile,
    };
    let text = original.text();
    let mut masker = Masker {
        original,
        text,
        copy: text.into(),
        at: 0,
        last: Last::Nothing,
        frame: Frame::new(context, 0),
        outer: Vec::new(),
        directives: Vec::new(),
        tokens: 0,
        tokens_before_item: 0,
        items: Vec::new(),
    };
    while masker.at < text.len() {
        let (start, in_text) = (masker.at, masker.in_text());
        if in_text { masker.template_text() } else { masker.code() }?;
        visit(Stretch { range: start..masker.at, in_text: (in_text, masker.in_text()) });
    }
    masker.finish()
}

impl Frame {
    fn new(context: Context, opening: usize) -> Self {
        Self { context, opening, in_value: false, open_conditionals: 0 }
    }
}

impl Masker {
    fn rest(&self) -> &'static str {
        &self.text[self.at..]
    }

    fn in_text(&self) -> bool {
        !matches!(self.frame.context, Context::Body | Context::Object | Context::Brackets)
    }

    fn span_at(&self, at: usize) -> Span {
        part_of(self.original, at..at + 1)
    }

    fn error(&self, summary: &str) -> Diagnostic {
        Diagnostic::error(summary).at(self.span_at(self.at))
    }

    fn fill(&mut self, length: usize, byte: u8) {
        self.copy[self.at..self.at + length].fill(byte);
        self.at += length;
    }

    fn pass(&mut self, length: usize, last: Last) {
        self.at += length;
        self.last = last;
    }

    fn enter(&mut self, context: Context, length: usize) {
        self.outer.push(std::mem::replace(&mut self.frame, Frame::new(context, self.at)));
        self.pass(length, Last::Nothing);
    }

    fn leave(&mut self) {
        self.frame = self.outer.pop().unwrap_or(self.frame);
        self.pass(1, Last::Term);
    }

    /// Takes one token outside template text.
    fn code(&mut self) -> Parsed<()> {
        let rest = self.rest();
        if let Some(length) = comment_length(rest) {
            self.fill(length, b' ');
            return Ok(());
        }
        let in_object = self.frame.context == Context::Object;
        match rest.as_bytes() {
            [b' ' | b'\t', ..] => self.at += 1,
            [b'\r', b'\n', ..] => self.fill(1, b' '),
            [b'\n', ..] => self.line_break()?,
            [b'/', b'*', ..] => {
                return Err(self.error("This comment is never closed").code(Code::Unfinished));
            }
            [closer @ (b')' | b']' | b'}'), ..] => self.close(*closer)?,
            [b'*', ..] if self.last == Last::Dot => self.pass(1, Last::Term),
            [b'<', b'<', ..] => self.term()?,
            [b'=' | b'!' | b'<' | b'>', b'=', ..]
            | [b'&', b'&', ..]
            | [b'|', b'|', ..]
            | [b':', b':', ..] => self.operator(2, Last::Operator)?,
            [b',', ..] if in_object => self.end_entry()?,
            [b',', ..] if self.frame.context == Context::Body => {
                return Err(self.error("Unexpected comma").help("a line break ends an argument"));
            }
            [b'?', ..] => {
                self.frame.open_conditionals += 1;
                self.operator(1, Last::Operator)?;
            }
            [b':', ..] if self.frame.open_conditionals > 0 => {
                self.frame.open_conditionals -= 1;
                self.operator(1, Last::Operator)?;
            }
            [b'=' | b':', ..] if in_object => self.start_entry_value()?,
            [b'=', ..] => {
                self.operator(1, Last::Operator)?;
                self.frame.in_value = true;
            }
            [b'.', ..] => self.operator(1, Last::Dot)?,
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'!' | b'<' | b'>' | b',' | b':' | b'~', ..] => {
                self.operator(1, Last::Operator)?;
            }
            _ => self.term()?,
        }
        Ok(())
    }

    fn starts_argument(&self) -> bool {
        self.frame.context == Context::Body && self.last == Last::Nothing
    }

    fn operator(&mut self, length: usize, last: Last) -> Parsed<()> {
        if self.starts_argument() {
            return Err(self.error("Expected an argument or a block").help(WRAP_IN_PARENTHESES));
        }
        self.tokens += 1;
        self.pass(length, last);
        self.check_size()
    }

    /// Takes a name, a number, or the opening of anything longer.
    fn term(&mut self) -> Parsed<()> {
        let rest = self.rest();
        let (name, first) = (leading_name(rest), rest.chars().next().unwrap_or_default());
        if name.is_empty() && !matches!(first, '0'..='9' | '"' | '<' | '(' | '[' | '{') {
            return Err(stray_character(first, self.span_at(self.at)));
        }
        if name.is_empty() && self.starts_argument() {
            let error = self.error("Expected an argument or a block");
            return Err(error.help("an argument or a block starts with a name, without quotes"));
        }
        if self.frame.context == Context::Object
            && self.last == Last::Term
            && !matches!(first, '(' | '[')
        {
            return Err(self.entry_error());
        }
        match first {
            '"' => self.enter(Context::Quotes, 1),
            '<' => self.open_heredoc()?,
            '(' | '[' => self.enter(Context::Brackets, 1),
            '{' => self.open_brace(),
            // An index, as in `a.0.1`.
            '0'..='9' if self.last == Last::Dot => self.pass(digits(rest.as_bytes()), Last::Term),
            '0'..='9' => {
                self.fill(number_length(rest.as_bytes()), b'0');
                self.last = Last::Term;
            }
            _ => self.pass(name.len(), Last::Term),
        }
        self.tokens += 1;
        self.check_size()
    }

    fn check_size(&self) -> Parsed<()> {
        let (what, limit) = if self.tokens - self.tokens_before_item > TOKENS_IN_ITEM {
            ("block or argument", TOKENS_IN_ITEM)
        } else if self.tokens > TOKENS_IN_FILE {
            ("file", TOKENS_IN_FILE)
        } else {
            return Ok(());
        };
        let summary = format!("This {what} has more than the limit of {limit} tokens");
        Err(self.error(&summary).help("split it, or keep the data in a JSON file"))
    }

    fn open_brace(&mut self) {
        if self.frame.context == Context::Body && !self.frame.in_value {
            self.enter(Context::Body, 1);
        } else if next_name(&self.rest()[1..]) == "for" {
            self.enter(Context::Brackets, 1);
        } else {
            self.copy[self.at] = b'[';
            self.enter(Context::Object, 1);
        }
    }

    fn close(&mut self, closer: u8) -> Parsed<()> {
        if self.outer.is_empty() {
            return Err(self
                .error(&format!("This `{}` has no matching opening bracket", char::from(closer))));
        }
        if closer != self.closer() {
            return Err(self.unclosed().also(self.span_at(self.at), "this does not match it"));
        }
        if self.frame.context == Context::Object {
            if self.last != Last::Nothing {
                self.check_entry()?;
            }
            self.copy[self.at] = b']';
        }
        self.leave();
        Ok(())
    }

    fn closer(&self) -> u8 {
        match self.text.as_bytes()[self.frame.opening] {
            b'(' => b')',
            b'[' => b']',
            _ => b'}',
        }
    }

    fn unclosed(&self) -> Diagnostic {
        let closer = char::from(self.closer());
        let (what, help) = match self.frame.context {
            Context::Quotes => {
                ("string", "end it with `\"` on the same line, or use a heredoc".into())
            }
            Context::Heredoc(_) => {
                ("heredoc", "end it with a line that has only the heredoc's marker".into())
            }
            Context::Body => ("block", format!("add the missing `{closer}`")),
            _ => ("bracket", format!("add the missing `{closer}`")),
        };
        let error = Diagnostic::error(format!("This {what} is never closed"));
        error.help(help).at(self.span_at(self.frame.opening))
    }

    fn line_break(&mut self) -> Parsed<()> {
        match self.frame.context {
            Context::Body => {
                self.check_complete()?;
                self.frame = Frame::new(Context::Body, self.frame.opening);
                self.pass(1, Last::Nothing);
                if self.outer.is_empty() && self.tokens > self.tokens_before_item {
                    self.end_item();
                }
            }
            Context::Object if self.last != Last::Nothing => self.end_entry()?,
            _ => self.fill(1, b' '),
        }
        Ok(())
    }

    fn end_item(&mut self) {
        self.tokens_before_item = self.tokens;
        self.items.push(self.items.last().map_or(0, |item| item.end)..self.at);
    }

    fn check_complete(&self) -> Parsed<()> {
        if !matches!(self.last, Last::Operator | Last::Dot) && self.frame.open_conditionals == 0 {
            return Ok(());
        }
        let error = self.error("The value is missing or incomplete");
        Err(if self.rest().starts_with('\n') { error.help(WRAP_IN_PARENTHESES) } else { error })
    }

    fn finish(mut self) -> Parsed<Masked> {
        if !self.outer.is_empty() {
            let error = self.unclosed();
            // A quoted string must end on the line where it starts.
            let is_hopeless = self.frame.context == Context::Quotes;
            return Err(if is_hopeless { error } else { error.code(Code::Unfinished) });
        }
        self.check_directives_closed()?;
        self.end_item();
        let text = String::from_utf8(self.copy).expect("only whole characters are replaced");
        Ok(Masked { original: self.original, text, items: self.items })
    }
}
