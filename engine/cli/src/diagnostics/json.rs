//! Problems in Terraform's JSON format.

use esker_value::{Diagnostic, Span};
use serde::Serialize;

use super::excerpt::Excerpt;
use super::group::{Group, group};

#[derive(Serialize)]
pub(crate) struct Problem {
    pub severity: &'static str,
    pub summary: String,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<Snippet>,
}

#[derive(Serialize)]
struct Range {
    filename: &'static str,
    start: Position,
    end: Position,
}

#[derive(Serialize)]
struct Position {
    line: usize,
    column: usize,
    byte: usize,
}

#[derive(Serialize)]
struct Snippet {
    context: Option<String>,
    code: &'static str,
    start_line: usize,
    highlight_start_offset: usize,
    highlight_end_offset: usize,
    values: [(); 0],
}

pub(crate) fn problems(problems: Vec<Diagnostic>) -> Vec<Problem> {
    group(problems).into_iter().map(problem).collect()
}

fn problem(Group { problem, addresses }: Group) -> Problem {
    let parts = [&problem.detail, &problem.help];
    Problem {
        severity: if problem.is_error() { "error" } else { "warning" },
        summary: problem.summary.clone(),
        detail: parts.into_iter().flatten().cloned().collect::<Vec<_>>().join("\n\n"),
        address: addresses.into_iter().next(),
        range: problem.span.map(range),
        snippet: problem.span.filter(|_| !problem.hides_source).and_then(Excerpt::of).map(
            |excerpt| Snippet {
                context: None,
                code: excerpt.text,
                start_line: excerpt.line,
                highlight_start_offset: excerpt.highlight.start,
                highlight_end_offset: excerpt.highlight.end,
                values: [],
            },
        ),
    }
}

fn range(span: Span) -> Range {
    let source = span.source();
    let position = |byte| {
        let position = source.position(byte);
        Position {
            line: position.line,
            column: source.text()[position.line_start..byte].chars().count() + 1,
            byte,
        }
    };
    Range {
        filename: source.name(),
        start: position(span.range().start),
        end: position(span.range().end),
    }
}
