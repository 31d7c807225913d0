//! The spaces between tokens: indents, gaps and alignment. Line breaks stay where they are.

use std::iter::repeat_n;

use unicode_segmentation::UnicodeSegmentation;

use super::tokens::{Class, Token};

const INDENT: usize = 2;
/// After these, a minus is a sign.
const BEFORE_SIGN: [&str; 21] = [
    "(", "{", "[", "=", ":", ",", "?", "+", "*", "/", "%", "-", "==", "!=", ">", ">=", "<", "<=",
    "&&", "||", "!",
];

/// A line in up to three cells, each of which lines up with its like on the lines around it.
/// The text of a heredoc belongs to the line that opens it.
struct Line<'t> {
    indent: usize,
    head: &'t [Token],
    /// From the `=` on, if the value ends on this line.
    assignment: &'t [Token],
    comment: &'t [Token],
    /// The spaces before `assignment` and before `comment`.
    gaps: [usize; 2],
}

pub(super) fn write(tokens: &[Token]) -> String {
    let mut lines: Vec<_> = tokens.split_inclusive(Token::ends_line).map(Line::new).collect();
    indent(&mut lines);
    align(&mut lines, 0, |line| (!line.assignment.is_empty()).then(|| line.head_width()));
    align(&mut lines, 1, |line| {
        let code_width = || line.head_width() + line.gaps[0] + width(line.assignment);
        (!line.comment.is_empty()).then(code_width)
    });
    let mut text = String::new();
    for Line { indent, head, assignment, comment, gaps } in lines {
        for (gap, cell) in [(indent, head), (gaps[0], assignment), (gaps[1], comment)] {
            text.extend(repeat_n(' ', gap));
            text.extend(spaced(cell));
        }
    }
    text
}

impl<'t> Line<'t> {
    fn new(tokens: &'t [Token]) -> Self {
        let has_comment = matches!(tokens, [_, .., last] if last.class == Class::Comment);
        let (code, comment) = tokens.split_at(tokens.len() - usize::from(has_comment));
        let equals = (1..code.len()).find(|at| code[*at].is("="));
        let equals = equals.filter(|at| nesting(&code[*at..]) == 0);
        let (head, assignment) = code.split_at(equals.unwrap_or(code.len()));
        Self { indent: 0, head, assignment, comment, gaps: [0; 2] }
    }

    fn head_width(&self) -> usize {
        self.indent + width(self.head)
    }
}

fn nesting<'t>(tokens: impl IntoIterator<Item = &'t Token>) -> isize {
    tokens.into_iter().map(Token::nesting).sum()
}

/// A line that leaves brackets open indents those after it by one level, however many they are.
fn indent(lines: &mut [Line<'_>]) {
    // For each level, the brackets that are still open.
    let mut levels: Vec<isize> = Vec::new();
    for line in lines.iter_mut().filter(|line| line.head[0].class != Class::LineBreak) {
        let mut opened = nesting(line.head.iter().take_while(|it| it.class != Class::OpenHeredoc));
        let mut outer = 0;
        while opened < 0
            && let Some(open) = levels.pop()
        {
            opened += open;
            outer = opened.max(0);
        }
        if outer > 0 {
            levels.push(outer);
        }
        line.indent = INDENT * levels.len();
        if opened > outer {
            levels.push(opened);
        }
    }
}

/// Sets one of the gaps. `before` gives the width up to the cell, on a line that has that cell.
fn align(lines: &mut [Line<'_>], gap: usize, before: fn(&Line<'_>) -> Option<usize>) {
    let mut lines: Vec<_> = lines.iter_mut().map(|line| (before(line), line)).collect();
    for run in lines.split_mut(|(width, _)| width.is_none()) {
        let widest = run.iter().filter_map(|(width, _)| *width).max().unwrap_or(0);
        for (width, line) in run {
            line.gaps[gap] = widest - width.unwrap_or(0) + 1;
        }
    }
}

fn width(cell: &[Token]) -> usize {
    spaced(cell).map(|text| text.graphemes(true).count()).sum()
}

/// The tokens of a cell, and the spaces between them.
fn spaced(cell: &[Token]) -> impl Iterator<Item = &str> {
    cell.iter().enumerate().flat_map(|(at, token)| {
        let before = cell[..at].last();
        let is_apart = cell.get(at + 1).is_some_and(|right| are_apart(before, token, right));
        std::iter::once(&*token.text).chain(is_apart.then_some(" "))
    })
}

/// Whether a space parts `left` from `right`. The first rule that fits decides.
fn are_apart(before: Option<&Token>, left: &Token, right: &Token) -> bool {
    use Class::*;
    match (left.class, right.class) {
        (_, LineBreak) => false,
        (Name, _) if right.is("(") || right.is("::") => false,
        (_, Name) if left.is("::") => false,
        _ if left.is(".") || right.is(".") || right.is(",") || right.is("...") => false,
        _ if left.is(",") => true,
        (Text | OpenQuote | OpenHeredoc, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        _ if left.is("in") && before.is_some_and(|it| it.class == Name) => true,
        (Name | Number | Close | CloseSequence, _) if right.is("[") => false,
        _ if left.is("!") => false,
        _ if left.is("-") => before.is_some_and(|it| !BEFORE_SIGN.iter().any(|text| it.is(text))),
        _ if left.is("{") || right.is("}") => !(left.is("{") && right.is("}")),
        (OpenSequence, _) => right.is("{"),
        (_, CloseSequence) => left.is("}"),
        (CloseSequence, OpenSequence) | (Open, _) | (_, Close) => false,
        _ => true,
    }
}
