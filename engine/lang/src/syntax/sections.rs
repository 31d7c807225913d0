//! Where the top-level blocks of a file with a syntax error start.
//!
//! Brackets cannot tell, since one may be missing. So a block starts at a line that looks like the
//! header of a top-level block, and is indented no further than the one before it.

use std::ops::Range;

use super::mask::leading_name;

const LABELLED: [&str; 10] = [
    "check",
    "data",
    "ephemeral",
    "mock_provider",
    "module",
    "output",
    "provider",
    "resource",
    "run",
    "variable",
];
const UNLABELLED: [&str; 5] = ["import", "locals", "moved", "removed", "terraform"];

/// The whole text, cut before each header.
pub(super) fn sections(text: &str) -> Vec<Range<usize>> {
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut indent = text.lines().find(|line| !line.trim().is_empty()).map_or(0, indent_of);
    let (mut sections, mut start, mut rest, mut is_in_check) = (Vec::new(), 0, text, false);
    while !rest.is_empty() {
        let (at, own_indent) = (text.len() - rest.len(), indent_of(rest));
        if let Some(keyword) = header_keyword(&rest[own_indent..])
            && own_indent <= indent
            // A `check` block may hold a data source.
            && !(is_in_check && keyword == "data")
        {
            sections.push(start..at);
            (start, indent, is_in_check) = (at, own_indent, keyword == "check");
        }
        rest = after_line(rest);
    }
    sections.push(start..text.len());
    sections
}

fn header_keyword(text: &str) -> Option<&str> {
    let keyword = leading_name(text);
    let rest = text[keyword.len()..].lines().next()?.trim_start();
    let has_label = rest.starts_with('"') || (!leading_name(rest).is_empty() && rest.contains('{'));
    let is_header = match has_label {
        true => LABELLED.contains(&keyword),
        false => UNLABELLED.contains(&keyword) && rest.starts_with('{'),
    };
    is_header.then_some(keyword)
}

/// The text after its first line, and after any comment or heredoc that starts there. One that is
/// never closed takes all the rest.
fn after_line(text: &str) -> &str {
    let (mut at, mut is_quoted) = (0, false);
    loop {
        at += match &text.as_bytes()[at..] {
            [] => return "",
            [b'\n', ..] => return &text[at + 1..],
            [b'\\', b'"' | b'\\', ..] => 2,
            [b'"', ..] => {
                is_quoted = !is_quoted;
                1
            }
            _ if is_quoted => 1,
            [b'#', ..] | [b'/', b'/', ..] => return after("\n", &text[at..]),
            [b'/', b'*', ..] => text.len() - at - after("*/", &text[at + 2..]).len(),
            [b'<', b'<', ..] => match leading_name(text[at + 2..].trim_start_matches('-')) {
                "" => 2,
                marker => return after_heredoc(marker, after("\n", &text[at..])),
            },
            _ => 1,
        };
    }
}

fn after<'a>(end: &str, text: &'a str) -> &'a str {
    text.split_once(end).map_or("", |(_, rest)| rest)
}

fn after_heredoc<'a>(marker: &str, mut text: &'a str) -> &'a str {
    while let Some((line, rest)) = text.split_once('\n') {
        if line.trim() == marker {
            return rest;
        }
        text = rest;
    }
    ""
}
