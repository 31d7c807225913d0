//! A file as a list of tokens, comments and line breaks among them.

use std::borrow::Cow;

use esker_value::Source;

use crate::syntax::Parsed;
use crate::syntax::mask::{Start, Stretch, scan};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Name,
    Number,
    /// An operator or a separator.
    Symbol,
    /// `(`, `[` or `{`.
    Open,
    Close,
    /// `${` or `%{`, with its `~`.
    OpenSequence,
    CloseSequence,
    OpenQuote,
    CloseQuote,
    /// With the line break after the marker.
    OpenHeredoc,
    CloseHeredoc,
    /// The literal text of a template.
    Text,
    /// A `#` or `//` comment includes its line break.
    Comment,
    LineBreak,
}

#[derive(Clone)]
pub(super) struct Token {
    pub class: Class,
    pub text: Cow<'static, str>,
    /// Where it starts in the source.
    pub at: usize,
}

impl Token {
    /// One that the source does not have.
    pub fn new(class: Class, text: impl Into<Cow<'static, str>>) -> Self {
        Self { class, text: text.into(), at: 0 }
    }

    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// Whether it is this name, symbol or bracket.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.class, Class::Name | Class::Symbol | Class::Open | Class::Close)
            && self.text == text
    }

    pub fn ends_line(&self) -> bool {
        matches!(self.class, Class::LineBreak | Class::Comment) && self.text.ends_with('\n')
    }

    /// 1 if it opens a bracket, and -1 if it closes one.
    pub fn nesting(&self) -> isize {
        match self.class {
            Class::Open | Class::OpenSequence => 1,
            Class::Close | Class::CloseSequence => -1,
            _ => 0,
        }
    }
}

pub(super) fn read(source: &'static Source) -> Parsed<Vec<Token>> {
    let (whole, mut tokens) = (source.text(), Vec::<Token>::new());
    scan(source.span(0..source.text().len()), Start::Body, |Stretch { range, in_text }| {
        let text = &whole[range.clone()];
        let class = classify(text, in_text);
        let touching = tokens.last_mut().filter(|last| last.end() == range.start);
        if let Some(last) = touching
            && let Some(joined) = join(last, class, text)
        {
            *last = Token { class: joined, text: whole[last.at..range.end].into(), at: last.at };
        } else if let Some(class) = class {
            tokens.push(Token { class, text: text.into(), at: range.start });
        }
    })?;
    Ok(tokens)
}

/// `None` for a space.
fn classify(text: &str, in_text: (bool, bool)) -> Option<Class> {
    Some(match (in_text, text.as_bytes()) {
        ((true, true), _) => Class::Text,
        ((true, false), b"${" | b"%{") => Class::OpenSequence,
        ((true, false), b"\"") => Class::CloseQuote,
        ((true, false), _) => Class::CloseHeredoc,
        ((false, true), b"}") => Class::CloseSequence,
        ((false, true), b"\"") => Class::OpenQuote,
        ((false, true), _) => Class::OpenHeredoc,
        (_, b" " | b"\t") => return None,
        (_, b"\r" | b"\n") => Class::LineBreak,
        (_, [b'#', ..] | [b'/', b'/' | b'*', ..]) => Class::Comment,
        (_, b"(" | b"[" | b"{") => Class::Open,
        (_, b")" | b"]" | b"}") => Class::Close,
        (_, [b'0'..=b'9', ..]) => Class::Number,
        (_, [first, ..]) if first.is_ascii_punctuation() && *first != b'_' => Class::Symbol,
        _ => Class::Name,
    })
}

/// The class of the one token that `last` makes with the stretch right after it, if they are one.
fn join(last: &Token, class: Option<Class>, text: &str) -> Option<Class> {
    let is_line_comment = last.class == Class::Comment && !last.text.starts_with("/*");
    let is_one = match (last.class, class) {
        (Class::Symbol, Some(Class::CloseSequence)) if last.is("~") => return class,
        (Class::Text, Some(Class::Text)) | (Class::CloseHeredoc, None) => true,
        (Class::LineBreak, Some(Class::LineBreak)) => !last.ends_line(),
        (Class::Comment, Some(Class::LineBreak)) => is_line_comment && !last.ends_line(),
        (Class::OpenSequence, _) => text == "~",
        (Class::Symbol, _) => matches!((&*last.text, text), ("=", ">") | ("." | "..", ".")),
        _ => false,
    };
    is_one.then_some(last.class)
}
