//! Cutting source into pieces that `hcl-edit` accepts.
//!
//! It refuses more than 64 levels of nesting and 128 operators in a chain, and generated
//! configurations have more. Only what it has refused comes here. Each operation becomes a piece,
//! and so does each term, block or directive that has too many levels in it. `hcl-edit` then parses
//! the pieces one by one, and finds the mistakes that this pass lets through.

use std::ops::Range;

use esker_value::Diagnostic;
use esker_value::limits::{OPERATORS, SYNTAX_DEPTH};

use super::mask::{Masked, leading_name};
use super::{BinaryOperator, Parsed};

/// The levels that one piece may have, well within the limit of `hcl-edit`.
const PIECE_HEIGHT: usize = 24;

/// Each comes before any other that it starts with.
const BINARY_OPERATORS: [BinaryOperator; 13] = {
    use BinaryOperator::*;
    [Or, And, Eq, NotEq, LessEq, GreaterEq, Less, Greater, Plus, Minus, Mul, Div, Mod]
};

pub(super) struct Piece {
    /// In the masked text.
    pub range: Range<usize>,
    pub form: Form,
    /// The operands of an operation, or else the pieces that are cut out of it. They are in order.
    pub inner: Vec<Piece>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// An expression with no operator at its top.
    Term,
    Block,
    /// From `%{ if }` or `%{ for }` to its end.
    Directive,
    Not,
    Negate,
    Binary(BinaryOperator),
    Conditional,
}

/// What lies inside a stretch of text.
#[derive(Default)]
pub(super) struct Contents {
    pub pieces: Vec<Piece>,
    /// The levels that are left once the pieces are cut out.
    height: usize,
    /// The most binary operators on one path through the tree.
    operators: usize,
}

/// What may become a piece.
struct Candidate {
    range: Range<usize>,
    form: Form,
    contents: Contents,
}

impl Contents {
    fn merge(&mut self, other: Self) {
        self.pieces.extend(other.pieces);
        self.height = self.height.max(other.height);
        self.operators = self.operators.max(other.operators);
    }

    fn cut_out(&mut self, Candidate { range, form, contents }: Candidate) {
        self.operators = self.operators.max(contents.operators);
        self.pieces.push(Piece { range, form, inner: contents.pieces });
    }

    fn add(&mut self, found: Candidate) {
        let is_operation = !matches!(found.form, Form::Term | Form::Block | Form::Directive);
        match is_operation || found.contents.height >= PIECE_HEIGHT {
            true => self.cut_out(found),
            false => self.merge(found.contents),
        }
    }
}

/// Reads masked text, in which brackets and directives are known to be balanced.
pub(super) struct Cutter<'a> {
    masked: &'a Masked,
    at: usize,
    end: usize,
    depth: usize,
}

impl<'a> Cutter<'a> {
    pub fn new(masked: &'a Masked, range: Range<usize>) -> Self {
        Self { masked, at: range.start, end: range.end, depth: 0 }
    }

    /// Reads arguments and blocks, up to a `}`.
    pub fn body(&mut self) -> Parsed<Contents> {
        let mut contents = Contents::default();
        while !matches!(self.next_token(), None | Some('}')) {
            let start = self.at;
            if self.name().is_empty() {
                self.skip_character();
                continue;
            }
            while self.label(&mut contents)? {}
            if self.take("=") {
                contents.add(self.expression()?);
            } else if self.take("{") {
                let body = self.nested(Self::body)?;
                self.take("}");
                contents.add(self.candidate(start, Form::Block, body));
            }
        }
        Ok(contents)
    }

    pub fn lone_expression(&mut self) -> Parsed<Contents> {
        let mut contents = Contents::default();
        contents.add(self.expression()?);
        Ok(contents)
    }

    /// Reads text, interpolations and directives, up to what ends the template.
    pub fn template(&mut self) -> Parsed<Contents> {
        let mut contents = Contents::default();
        loop {
            self.at += self.rest().find(['$', '%', '"']).unwrap_or(self.rest().len());
            if self.rest().starts_with("${") {
                self.at += 2;
                contents.merge(self.nested(Self::brackets)?);
            } else if let Some("if" | "for") = self.directive_keyword() {
                contents.add(self.directive()?);
            } else {
                return Ok(contents);
            }
        }
    }

    fn rest(&self) -> &'a str {
        &self.masked.text[self.at..self.end]
    }

    /// The text after any spaces.
    fn ahead(&self) -> &'a str {
        self.rest().trim_start_matches([' ', '\t'])
    }

    /// Skips spaces, and gives the character after them.
    fn next_token(&mut self) -> Option<char> {
        self.at = self.end - self.ahead().len();
        self.rest().chars().next()
    }

    fn skip_character(&mut self) {
        self.at += self.rest().chars().next().map_or(0, char::len_utf8);
    }

    /// Skips `token` and the spaces before it, if it is next.
    fn take(&mut self, token: &str) -> bool {
        self.ahead().strip_prefix(token).map(|rest| self.at = self.end - rest.len()).is_some()
    }

    /// Skips the next name, if there is one.
    fn name(&mut self) -> &'a str {
        let name = leading_name(self.ahead());
        if !name.is_empty() {
            self.take(name);
        }
        name
    }

    fn digits(&mut self) -> bool {
        let ahead = self.ahead();
        let length = ahead.bytes().take_while(u8::is_ascii_digit).count();
        length > 0 && self.take(&ahead[..length])
    }

    fn error(&self, summary: String) -> Diagnostic {
        let at = self.end - self.ahead().len();
        Diagnostic::error(summary).at(self.masked.span(at..at + 1))
    }

    fn candidate(&self, start: usize, form: Form, contents: Contents) -> Candidate {
        Candidate { range: start..self.at, form, contents }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed<Contents>) -> Parsed<Contents> {
        if self.depth == SYNTAX_DEPTH {
            let summary = format!("This is nested deeper than the limit of {SYNTAX_DEPTH} levels");
            return Err(self.error(summary).help("move the inner parts into local values"));
        }
        self.depth += 1;
        let contents = read(self)?;
        self.depth -= 1;
        Ok(Contents { height: contents.height + 1, ..contents })
    }

    fn label(&mut self, contents: &mut Contents) -> Parsed<bool> {
        if !self.take("\"") {
            return Ok(!self.name().is_empty());
        }
        contents.merge(self.string()?);
        Ok(true)
    }

    /// Reads what follows an opening quote.
    fn string(&mut self) -> Parsed<Contents> {
        let contents = self.template()?;
        self.take("\"");
        Ok(contents)
    }

    fn directive_keyword(&self) -> Option<&'a str> {
        Some(leading_name(self.rest().strip_prefix("%{")?.trim_start_matches(['~', ' ', '\t'])))
    }

    fn directive(&mut self) -> Parsed<Candidate> {
        let (start, mut contents) = (self.at, Contents::default());
        while let Some(keyword) = self.directive_keyword() {
            self.at += 2;
            self.take("~");
            if keyword != "for" {
                self.name();
            }
            contents.merge(self.brackets()?);
            if keyword.starts_with("end") {
                break;
            }
            contents.merge(self.nested(Self::template)?);
        }
        Ok(self.candidate(start, Form::Directive, contents))
    }

    /// Reads what follows an opening bracket, and the bracket that closes it.
    fn brackets(&mut self) -> Parsed<Contents> {
        self.skip_loop_head();
        let (mut contents, mut follows_expression) = (Contents::default(), false);
        while let Some(next) = self.next_token() {
            let is_name = !leading_name(self.rest()).is_empty();
            if is_name && follows_expression {
                // The `if` of a `for`.
                self.name();
                follows_expression = false;
            } else if is_name || matches!(next, '0'..='9' | '"' | '(' | '[' | '{' | '-' | '!') {
                contents.add(self.expression()?);
                follows_expression = true;
            } else {
                self.skip_character();
                follows_expression = false;
                if matches!(next, ')' | ']' | '}') {
                    break;
                }
            }
        }
        Ok(contents)
    }

    /// Skips `for key, value in`.
    fn skip_loop_head(&mut self) {
        let start = self.at;
        if self.name() != "for" || self.name().is_empty() {
            self.at = start;
            return;
        }
        if self.take(",") {
            self.name();
        }
        self.name();
    }

    fn expression(&mut self) -> Parsed<Candidate> {
        let condition = self.operation(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let (start, mut parts) = (condition.range.start, Contents::default());
        parts.cut_out(condition);
        let parts = self.nested(|this| {
            parts.cut_out(this.expression()?);
            if !this.take(":") {
                return Err(this.error("Expected `:`".into()));
            }
            parts.cut_out(this.expression()?);
            Ok(parts)
        })?;
        Ok(self.candidate(start, Form::Conditional, parts))
    }

    /// Reads operands, and the operators between them whose precedence is above `floor`.
    fn operation(&mut self, floor: u8) -> Parsed<Candidate> {
        let mut left = self.operand()?;
        while let Some(operator) = self.next_operator().filter(|it| it.precedence() > floor) {
            self.take(operator.as_str());
            let (start, mut operands) = (left.range.start, Contents::default());
            operands.cut_out(left);
            operands.cut_out(self.operation(operator.precedence())?);
            operands.operators += 1;
            if operands.operators > OPERATORS {
                let summary =
                    format!("This expression chains more than the limit of {OPERATORS} operators");
                return Err(Diagnostic::error(summary)
                    .help("split it into local values, or use `sum`, `alltrue` or `anytrue`")
                    .at(self.masked.span(start..start + 1)));
            }
            left = self.candidate(start, Form::Binary(operator), operands);
        }
        Ok(left)
    }

    fn next_operator(&self) -> Option<BinaryOperator> {
        let ahead = self.ahead();
        BINARY_OPERATORS.into_iter().find(|it| ahead.starts_with(it.as_str()))
    }

    fn operand(&mut self) -> Parsed<Candidate> {
        let (first, start) = (self.next_token(), self.at);
        let form = match first {
            Some('!') => Form::Not,
            Some('-') => Form::Negate,
            _ => return self.term(start),
        };
        self.at += 1;
        // As for `hcl-edit`, a minus is part of the number after it.
        if form == Form::Negate && self.ahead().starts_with(|c: char| c.is_ascii_digit()) {
            return self.term(start);
        }
        let operand = self.nested(|this| {
            let mut contents = Contents::default();
            contents.cut_out(this.operand()?);
            Ok(contents)
        })?;
        Ok(self.candidate(start, form, operand))
    }

    fn term(&mut self, start: usize) -> Parsed<Candidate> {
        let mut contents = Contents::default();
        if self.take("\"") {
            contents = self.string()?;
        } else if self.take("(") || self.take("[") || self.take("{") {
            contents = self.nested(Self::brackets)?;
        } else if !self.name().is_empty() {
            while self.take("::") {
                self.name();
            }
            if self.take("(") {
                contents = self.nested(Self::brackets)?;
            }
        } else if !self.digits() {
            return Err(self.error("Expected an expression".into()));
        }
        loop {
            if self.take("[") {
                contents.merge(self.nested(Self::brackets)?);
            } else if self.ahead().starts_with("..") || !self.take(".") {
                return Ok(self.candidate(start, Form::Term, contents));
            } else if !self.take("*") && !self.digits() {
                self.name();
            }
        }
    }
}
