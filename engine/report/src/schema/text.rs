//! Words that the documentation and the differences share, and text from files made harmless.

use esker_value::schema::{Attribute, Nesting, Shape};
use esker_value::{Value, is_printable};

/// `string`, `list(number)`, or `list of objects` where they have attributes of their own.
pub(super) fn type_name(attribute: &Attribute) -> String {
    match &attribute.shape {
        Shape::Plain(ty) => ty.to_string(),
        Shape::Nested(nested) => String::from(match nested.nesting {
            Nesting::Single => "object",
            Nesting::List => "list of objects",
            Nesting::Set => "set of objects",
            Nesting::Map => "map of objects",
        }),
    }
}

/// Who sets it. One with a default is just optional.
pub(super) fn setter(attribute: &Attribute) -> &'static str {
    match (attribute.required, attribute.optional) {
        (true, _) => "required",
        (_, true) if attribute.computed && attribute.default.is_none() => "optional and computed",
        (_, true) => "optional",
        _ => "computed",
    }
}

pub(super) fn shown(default: &Value, is_secret: bool) -> String {
    if is_secret { "(sensitive value)".into() } else { default.to_string() }
}

/// One line, with nothing that a terminal would act on.
pub(super) fn one_line(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let mut line = String::new();
    for c in lines.join(" ").chars() {
        match c {
            _ if is_printable(c) => line.push(c),
            _ if c.is_whitespace() => line.push(' '),
            _ => line.extend(c.escape_unicode()),
        }
    }
    line
}

/// A Markdown code span, whatever backticks the text holds.
pub(super) fn code(text: &str) -> String {
    let text = one_line(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// One line of Markdown that shows the text as it is. Only what is between backticks becomes code.
pub(super) fn prose(text: &str) -> String {
    let (text, mut line) = (one_line(text), String::new());
    let mut rest = text.as_str();
    // At the start of a line, these would begin a heading, a list or a rule.
    let digits = rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(0);
    if rest[digits..].starts_with(if digits == 0 { &['#', '-', '+', '='][..] } else { &['.', ')'] })
    {
        line = format!("{}\\", &rest[..digits]);
        rest = &rest[digits..];
    }
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let span = (c == '`').then(|| rest.split_once('`')).flatten();
        if let Some((inside, after)) = span.filter(|it| !it.0.is_empty() && !it.1.starts_with('`'))
        {
            line.push_str(&format!("`{inside}`"));
            rest = after;
            continue;
        }
        let is_in_word =
            line.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric);
        if "\\`*[]<>|&~$".contains(c) || (c == '_' && !is_in_word) {
            line.push('\\');
        }
        line.push(c);
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        for (text, markdown) in [
            ("a | <b>\r\n  ![c](d)", r"a \| \<b\> !\[c\](d)"),
            ("# _a_ b_c `<d>` `e", r"\# \_a\_ b_c `<d>` \`e"),
            ("12. `a``<b>`", r"12\. \`a\``<b>`"),
            ("\x1b[2J\u{202e}", r"\\u{1b}\[2J\\u{202e}"),
        ] {
            assert_eq!(prose(text), markdown);
        }
        assert_eq!(code("a`\nb"), "`` a` b ``");
    }
}
