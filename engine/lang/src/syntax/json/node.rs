//! Where the values of a JSON document lie. Keys keep their order, and may repeat.

use std::sync::Arc;

use esker_value::limits::{COLLECTION_LENGTH, JSON_SYNTAX_DEPTH};
use esker_value::{Diagnostic, Source, Span};
use serde_json::value::RawValue;

use crate::syntax::Parsed;

#[derive(Clone)]
pub(super) struct Node {
    pub span: Span,
    /// The elements of an array, or the keys and values of an object in turn.
    children: Arc<[Node]>,
}

pub(super) fn read(source: &'static Source) -> Parsed<Node> {
    serde_json::from_str::<&RawValue>(source.text()).map_err(|error| invalid(source, &error))?;
    Reader { source, at: 0, nodes: 0 }.node(0)
}

fn invalid(source: &'static Source, error: &serde_json::Error) -> Diagnostic {
    let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = (lines.map(str::len).sum::<usize>() + error.column()).saturating_sub(1);
    let message = error.to_string();
    let reason = message.split(" at line ").next().unwrap_or_default();
    let help = match source.text().as_bytes().get(at) {
        Some(b'/' | b'#') => "JSON has no comments, but a block may have a property named `//`",
        Some(b'}' | b']') => "JSON allows no comma after the last element",
        _ => "the file must contain one JSON object, with keys and strings in double quotes",
    };
    Diagnostic::error(format!("Invalid JSON: {reason}")).help(help).at(source.span(at..at + 1))
}

/// Goes through text that is known to be valid.
struct Reader {
    source: &'static Source,
    at: usize,
    nodes: usize,
}

impl Reader {
    fn skip(&mut self, is_skipped: fn(&u8) -> bool) -> u8 {
        let rest = &self.source.text().as_bytes()[self.at..];
        let length = rest.iter().take_while(|byte| is_skipped(byte)).count();
        self.at += length;
        rest.get(length).copied().unwrap_or_default()
    }

    fn next_token(&mut self) -> u8 {
        self.skip(|byte| byte.is_ascii_whitespace() || b",:".contains(byte))
    }

    fn node(&mut self, depth: usize) -> Parsed<Node> {
        let (first, start) = (self.next_token(), self.at);
        self.nodes += 1;
        self.at += 1;
        self.check_limits(depth, self.source.span(start..self.at))?;
        let mut children = Arc::default();
        match first {
            b'{' | b'[' => {
                let mut nodes = Vec::new();
                while !matches!(self.next_token(), b'}' | b']') {
                    nodes.push(self.node(depth + 1)?);
                }
                children = nodes.into();
                self.at += 1;
            }
            b'"' => {
                while self.skip(|byte| !b"\"\\".contains(byte)) == b'\\' {
                    self.at += 2;
                }
                self.at += 1;
            }
            _ => drop(self.skip(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))),
        }
        Ok(Node { span: self.source.span(start..self.at), children })
    }

    fn check_limits(&self, depth: usize, span: Span) -> Parsed<()> {
        let summary = if depth > JSON_SYNTAX_DEPTH {
            format!("This is nested deeper than the limit of {JSON_SYNTAX_DEPTH} levels")
        } else if self.nodes > COLLECTION_LENGTH {
            format!("This file has more than the limit of {COLLECTION_LENGTH} keys and values")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(summary).at(span))
    }
}

impl Node {
    pub fn is_object(&self) -> bool {
        self.span.text().starts_with('{')
    }

    pub fn is_array(&self) -> bool {
        self.span.text().starts_with('[')
    }

    pub fn is_null(&self) -> bool {
        self.span.text() == "null"
    }

    pub fn opening(&self) -> Span {
        let start = self.span.range().start;
        self.span.source().span(start..start + 1)
    }

    /// The keys and values of an object.
    pub fn entries(&self) -> impl Iterator<Item = (&Self, &Self)> {
        let children = if self.is_object() { &*self.children } else { &[] };
        children.chunks(2).map(|pair| (&pair[0], &pair[1]))
    }

    /// The elements of an array, nothing for null, and otherwise itself.
    pub fn one_or_many(&self) -> &[Self] {
        if self.is_array() || self.is_null() { &self.children } else { std::slice::from_ref(self) }
    }
}
