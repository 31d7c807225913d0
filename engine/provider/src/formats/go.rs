//! The small part of Go in which a code spec gives validators, plan modifiers and defaults.

use esker_value::{Number, Value};

/// Far more than any stock validator needs. Deeper text is not interpreted.
const DEPTH: usize = 16;

pub(super) enum Go<'a> {
    Literal(Value),
    /// `path.MatchRoot("a").AtName("b")`: each name with its arguments. A composite literal such as
    /// `[]string{"a", "b"}` is a list, and `list...` is spread among the arguments.
    Chain(Vec<(&'a str, Vec<Go<'a>>)>),
    List(Vec<Go<'a>>),
}

impl<'a> Go<'a> {
    /// `None` for anything but one expression of calls and literals.
    pub fn parse(mut text: &'a str) -> Option<Self> {
        expression(&mut text, 0).filter(|_| text.trim().is_empty())
    }

    /// The package, the function and the arguments of `package.Function(arguments)`.
    pub fn as_call(&self) -> Option<(&'a str, &'a str, &[Self])> {
        let Self::Chain(links) = self else { return None };
        let [(package, _), (function, arguments)] = &links[..] else { return None };
        Some((package, function, arguments))
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match self {
            Self::Literal(value) => Some(value),
            _ => None,
        }
    }
}

fn eat(text: &mut &str, token: &str) -> bool {
    text.trim_start().strip_prefix(token).map(|rest| *text = rest).is_some()
}

fn take_while<'a>(text: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let start = text.trim_start();
    let (taken, rest) = start.split_at(start.find(|c| !belongs(c)).unwrap_or(start.len()));
    *text = rest;
    taken
}

fn expression<'a>(text: &mut &'a str, depth: usize) -> Option<Go<'a>> {
    *text = text.trim_start();
    let literal: Value = match text.chars().next().filter(|_| depth < DEPTH)? {
        '`' => {
            let (raw, rest) = text[1..].split_once('`')?;
            *text = rest;
            raw.into()
        }
        // Go's escapes that JSON lacks are rare, and leave the expression uninterpreted.
        '"' => {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
            let string = strings.next()?.ok()?;
            *text = &text[strings.byte_offset()..];
            string.into()
        }
        '-' | '0'..='9' => {
            let digits = take_while(text, |c| c.is_ascii_alphanumeric() || "+-._".contains(c));
            let digits = digits.replace('_', "");
            let unsigned = digits.trim_start_matches('-');
            let is_octal = unsigned.len() > 1 && unsigned.starts_with('0') && !digits.contains('.');
            digits.parse::<Number>().ok().filter(|_| !is_octal)?.into()
        }
        _ => return chain(text, depth),
    };
    Some(Go::Literal(literal))
}

fn chain<'a>(text: &mut &'a str, depth: usize) -> Option<Go<'a>> {
    eat(text, "[]");
    let mut links = Vec::new();
    loop {
        let name = take_while(text, |c| c.is_alphanumeric() || c == '_');
        match name {
            "" => return None,
            "true" | "false" => return Some(Go::Literal((name == "true").into())),
            _ if eat(text, "{") => return items(text, "}", depth).map(Go::List),
            _ if eat(text, "(") => links.push((name, items(text, ")", depth)?)),
            _ => links.push((name, Vec::new())),
        }
        if text.trim_start().starts_with("...") || !eat(text, ".") {
            return Some(Go::Chain(links));
        }
    }
}

fn items<'a>(text: &mut &'a str, closer: &str, depth: usize) -> Option<Vec<Go<'a>>> {
    let mut items = Vec::new();
    while !eat(text, closer) {
        match (expression(text, depth + 1)?, eat(text, "...")) {
            (Go::List(spread), true) => items.extend(spread),
            (_, true) => return None,
            (item, false) => items.push(item),
        }
        if !eat(text, ",") && !text.trim_start().starts_with(closer) {
            return None;
        }
    }
    Some(items)
}
