//! The wording of syntax errors. None quotes the source, which may hold secrets.

use esker_value::{Diagnostic, Span};
use foldhash::HashMap;

use super::Body;

pub(super) const WRAP_IN_PARENTHESES: &str =
    "to spread an expression over several lines, put it in parentheses";

/// Whether `hcl-edit` has stopped at its own limit on nesting or on operators.
pub(super) fn is_parsers_limit(message: &str) -> bool {
    message.contains("nesting") || message.contains("binary operat")
}

/// Says in our terms what `hcl-edit` found wrong with the masked copy.
pub(super) fn reword(position: Span, message: &str) -> Diagnostic {
    let (source, at) = (position.source(), position.range().start);
    let word = source.text().get(at..).unwrap_or("");
    let word = &word[..word.find(|c| !super::mask::continues_name(c)).unwrap_or(word.len())];
    let span = source.span(at..at + word.len().max(1));
    let says = |words: &str| message.contains(words);
    let error = Diagnostic::error;
    if says("redefined attribute") {
        repeated_argument(word, span)
    } else if says("invalid structure") {
        error("Expected `=` and a value, or a block".into())
    } else if says("invalid block body") {
        error("A single-line block can contain at most one argument".into())
            .help("put each argument, and the closing `}`, on a line of its own")
    } else if says("invalid expression") {
        error("Expected an expression".into())
    } else if says("invalid traversal") {
        error("Expected an attribute name after `.`".into())
    } else if says("expected newline") {
        error("Expected the end of the line".into())
            .help("each argument and each block starts on a line of its own")
    } else if says("`]`") || says("`)`") {
        error("Expected a comma or a closing bracket".into())
    } else if says("`{`") {
        error("Expected a plain label, or the `{` that opens the block".into())
    } else if says("identifier") {
        error("Expected a name".into())
    } else {
        let expected = message.split_once("expected `").and_then(|(_, rest)| rest.split_once('`'));
        error(expected.map_or("Unexpected text".into(), |(token, _)| format!("Expected `{token}`")))
    }
    .at(span)
}

pub(super) fn repeated_argument(name: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!("The argument `{name}` is set twice")).at(span).help("remove one")
}

/// `hcl-edit` finds an argument that is repeated within one part, and this finds the rest.
pub(super) fn repeated_arguments(body: &Body) -> Vec<Diagnostic> {
    let mut seen = HashMap::default();
    let repeats = body.attributes.iter().filter_map(|it| {
        let first = seen.insert(&it.name, it.name_span)?;
        Some(repeated_argument(&it.name, it.name_span).also(first, "first set here"))
    });
    repeats.collect()
}

/// A character that has no meaning outside strings and comments.
pub(super) fn stray_character(c: char, span: Span) -> Diagnostic {
    let code = format!("U+{:04X}", u32::from(c));
    let (summary, help) = match c {
        '“' | '”' | '‘' | '’' | '„' => {
            (format!("Curly quote ({code})"), "write strings in straight double quotes")
        }
        '\u{a0}' | '\u{202f}' => {
            (format!("No-break space ({code})"), "replace it with an ordinary space")
        }
        '\'' | '`' => ("Wrong kind of quote".into(), "write strings in double quotes"),
        ';' => ("Unexpected semicolon".into(), "put each argument on a line of its own"),
        '&' | '|' => ("Unknown operator".into(), "the logical operators are `&&` and `||`"),
        '$' => ("Unexpected `$`".into(), "outside a string, write the expression without `${ }`"),
        '\0' => (format!("Unexpected character {code}"), "save the file as UTF-8 text"),
        '\r' => ("Carriage return with no line feed".into(), "save with LF or CRLF line ends"),
        _ if c.is_ascii_graphic() => ("Unexpected character".into(), "put text in double quotes"),
        _ => (format!("Unexpected character {code}"), "remove it, or put it in a string"),
    };
    Diagnostic::error(summary).help(help).at(span)
}
