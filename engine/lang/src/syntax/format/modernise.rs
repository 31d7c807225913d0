//! Replacing the forms that early versions of the language needed: `"${x}"` as a whole value,
//! quoted types, and labels with no quotes.

use std::ops::Range;

use esker_value::{Quoted, Span};

use super::tokens::{Class, Token};
use crate::syntax::{Block, Body};

struct Editor<'t> {
    tokens: &'t [Token],
    edits: Vec<(Range<usize>, Vec<Token>)>,
}

pub(super) fn apply(tokens: Vec<Token>, body: &Body) -> Vec<Token> {
    let mut editor = Editor { tokens: &tokens, edits: Vec::new() };
    editor.body(body, true, false);
    let mut edits = editor.edits;
    edits.sort_unstable_by_key(|(range, _)| range.start);
    let (mut edited, mut done) = (Vec::with_capacity(tokens.len()), 0);
    for (range, replacement) in edits {
        edited.extend_from_slice(&tokens[done..range.start]);
        edited.extend(replacement);
        done = range.end;
    }
    edited.extend_from_slice(&tokens[done..]);
    edited
}

impl Editor<'_> {
    fn body(&mut self, body: &Body, is_file: bool, is_variable: bool) {
        for attribute in &body.attributes {
            let range = self.value_after(attribute.name_span);
            let (value, rest) = self.tokens[range.start..].split_at(range.len());
            let replacement = match is_variable && attribute.name == "type" {
                true => modern_type(value),
                false => unwrapped(value, rest.first()),
            };
            self.edits.extend(replacement.map(|tokens| (range, tokens)));
        }
        for block in &body.blocks {
            self.quote_labels(block);
            self.body(&block.body, false, is_file && block.type_name == "variable");
        }
    }

    /// The position of the first token that starts at this byte or later.
    fn position(&self, byte: usize) -> usize {
        self.tokens.partition_point(|token| token.at < byte)
    }

    /// The tokens of an argument's value, without the comments around it.
    fn value_after(&self, name: Span) -> Range<usize> {
        let after_name = self.position(name.range().end);
        let mut depth = 0;
        let line = self.tokens[after_name..].iter().take_while(|token| {
            depth += token.nesting();
            depth > 0 || depth == 0 && !token.ends_line()
        });
        let mut code = (after_name..).zip(line).filter(|(_, it)| it.class != Class::Comment);
        let start = code.nth(1).map_or(after_name, |(at, _)| at);
        start..code.last().map_or(start, |(at, _)| at) + 1
    }

    fn quote_labels(&mut self, block: &Block) {
        let header = block.span.range();
        let labels = block.labels.iter().flat_map(|label| {
            let quoted = Quoted(&label.text).to_string();
            [
                Token::new(Class::OpenQuote, "\""),
                Token::new(Class::Text, quoted[1..quoted.len() - 1].to_owned()),
                Token::new(Class::CloseQuote, "\""),
            ]
        });
        let range = self.position(header.start) + 1..self.position(header.end);
        self.edits.push((range, labels.collect()));
    }
}

fn modern_type(value: &[Token]) -> Option<Vec<Token>> {
    let name = |text: &Token| Token::new(Class::Name, text.text.clone());
    // In the versions that quoted types, a collection held only strings.
    let (kind, element) = match value {
        [kind] if kind.is("list") || kind.is("map") || kind.is("set") => (kind, "any"),
        [quote, kind, _] if quote.class == Class::OpenQuote => match &*kind.text {
            "string" => return Some(vec![name(kind)]),
            "list" | "map" => (kind, "string"),
            _ => return None,
        },
        _ => return None,
    };
    Some([vec![name(kind)], parenthesised(&[Token::new(Class::Name, element)])].concat())
}

fn parenthesised(tokens: &[Token]) -> Vec<Token> {
    [&[Token::new(Class::Open, "(")], tokens, &[Token::new(Class::Close, ")")]].concat()
}

/// The `x` of `"${x}"`. `next` is what follows the value.
fn unwrapped(value: &[Token], next: Option<&Token>) -> Option<Vec<Token>> {
    let inside = std::iter::successors(interpolated(value), |outer| interpolated(outer)).last()?;
    let (last, others) = inside.split_last()?;
    let has_parentheses = inside[0].is("(") && last.is(")");
    let is_long = inside.iter().any(|token| token.class == Class::LineBreak);
    let mut depth = 0;
    let would_end_early = others.iter().any(|token| {
        depth += token.nesting();
        depth == 0 && token.ends_line()
    });
    let needs_parentheses = is_long && !has_parentheses || would_end_early;
    let is_last_on_line = next.is_some_and(|it| it.class == Class::LineBreak);
    match last.class {
        // Nothing may follow these on their line.
        Class::CloseHeredoc if needs_parentheses || !is_last_on_line => None,
        _ if needs_parentheses => Some(parenthesised(inside)),
        _ if last.ends_line() && !is_last_on_line => None,
        _ => Some(inside.to_vec()),
    }
}

/// What a string of one interpolation holds, less the line breaks around it.
fn interpolated(value: &[Token]) -> Option<&[Token]> {
    let [quote, open, inside @ .., close, _] = value else { return None };
    let mut quotes = 0;
    let is_one = inside.iter().all(|token| {
        quotes += i32::from(token.class == Class::OpenQuote);
        quotes -= i32::from(token.class == Class::CloseQuote);
        quotes > 0 || token.class != Class::CloseSequence
    });
    let is_wrapped = quote.class == Class::OpenQuote
        && open.class == Class::OpenSequence
        && close.class == Class::CloseSequence;
    let is_code = |token: &Token| token.class != Class::LineBreak;
    let code = inside.iter().position(is_code)?..=inside.iter().rposition(is_code)?;
    (is_wrapped && is_one).then(|| &inside[code])
}
