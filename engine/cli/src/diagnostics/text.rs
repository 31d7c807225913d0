//! Problems as miette reports. Each starts a line with `Error: ` or `Warning: `, which tools look for.

use std::fmt::{self, Write};

use esker_value::{Diagnostic, Span};
use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents, ThemeCharacters, ThemeStyles,
};

use super::excerpt::Excerpt;
use super::group::{Group, group};

/// Past this many bytes, further problems are only counted.
const MOST_BYTES: usize = 40_000;
/// Bytes of one summary, detail or hint.
const LONGEST_TEXT: usize = 6_000;
const ADDRESSES_LISTED: usize = 5;

/// `problems` have one severity.
pub(crate) fn render(problems: Vec<Diagnostic>, color: bool, compact: bool) -> String {
    let mut text = String::new();
    let groups = group(problems);
    for (at, group) in groups.iter().enumerate() {
        let word = if group.problem.is_error() { "Error" } else { "Warning" };
        if text.len() > MOST_BYTES {
            let _ = writeln!(text, "\n{word}: {} more are not shown", groups.len() - at);
            break;
        }
        let style = console::Style::new().force_styling(color).bold();
        let tinted =
            if group.problem.is_error() { style.clone().red() } else { style.clone().yellow() };
        let heading = format!(
            "{} {}",
            tinted.apply_to(format!("{word}:")),
            style.apply_to(tame(&group.problem.summary))
        );
        let _ = match (compact, group.problem.span) {
            (true, Some(span)) => writeln!(text, "{heading} ({})", tame(&span.to_string())),
            (true, None) => writeln!(text, "{heading}"),
            (false, _) => {
                writeln!(text, "\n{heading}").and_then(|()| write_body(&mut text, group, color))
            }
        };
    }
    text
}

fn write_body(out: &mut String, Group { problem, addresses }: &Group, color: bool) -> fmt::Result {
    if !addresses.is_empty() {
        let listed = addresses[..addresses.len().min(ADDRESSES_LISTED)].join(", ");
        match addresses.len().saturating_sub(ADDRESSES_LISTED) {
            0 => writeln!(out, "  with {}", tame(&listed))?,
            more => writeln!(out, "  with {} and {more} more", tame(&listed))?,
        }
    }
    let primary = problem.span.map(|span| (span, problem.label.as_deref()));
    let related = problem.related.iter().map(|(span, label)| (*span, Some(label.as_str())));
    for (span, label) in primary.into_iter().chain(related) {
        let excerpt = Excerpt::of(span).filter(|_| !problem.hides_source);
        write_source(out, (span, excerpt), label, color)?;
    }
    for line in problem.detail.iter().flat_map(|detail| detail.lines()).take(200) {
        writeln!(out, "{}", format!("  {}", tame(line)).trim_end())?;
    }
    let help = console::Style::new().force_styling(color).cyan().apply_to("help:");
    problem.help.iter().try_for_each(|text| writeln!(out, "  {help} {}", tame(text)))
}

fn write_source(
    out: &mut String,
    (span, excerpt): (Span, Option<Excerpt>),
    label: Option<&str>,
    color: bool,
) -> fmt::Result {
    let Some(excerpt) = excerpt else {
        return writeln!(
            out,
            "  at {}{}",
            tame(&span.to_string()),
            label.map(|label| format!(": {}", tame(label))).unwrap_or_default()
        );
    };
    // Each control character gives way to as many bytes, so that the span stays where it is.
    let visible =
        |c: char| if is_tame(c) || c == '\r' { c.to_string() } else { "?".repeat(c.len_utf8()) };
    let snippet = Snippet {
        name: tame(span.source().name()),
        text: excerpt.text.chars().map(visible).collect(),
        first_line: excerpt.line,
        label: LabeledSpan::new_primary_with_span(label.map(tame), excerpt.highlight),
    };
    let styles = if color { ThemeStyles::ansi() } else { ThemeStyles::none() };
    let theme = GraphicalTheme { characters: ThemeCharacters::unicode(), styles };
    let mut drawn = String::new();
    GraphicalReportHandler::new_themed(theme)
        .with_context_lines(1)
        .render_report(&mut drawn, &snippet)?;
    // The heading is ours, so miette's own, which is empty, is left out.
    let mut lines = drawn.lines().skip_while(|line| !line.contains('╭'));
    lines.try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn is_tame(c: char) -> bool {
    !c.is_control() || c == '\n' || c == '\t'
}

/// Text that is of bounded length, and that a terminal only shows.
pub(crate) fn tame(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(LONGEST_TEXT)];
    let escaped = kept
        .chars()
        .map(|c| if is_tame(c) { c.to_string() } else { c.escape_default().to_string() });
    escaped.chain((kept.len() < text.len()).then(|| "…".to_owned())).collect()
}

/// A few lines of a file, which miette draws with the file's own line numbers.
#[derive(Debug)]
struct Snippet {
    name: String,
    text: String,
    first_line: usize,
    label: LabeledSpan,
}

impl fmt::Display for Snippet {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Snippet {}

impl miette::Diagnostic for Snippet {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(self.label.clone())))
    }
}

impl SourceCode for Snippet {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let read = self.text.read_span(span, before, after)?;
        let line = read.line() + self.first_line - 1;
        let contents = MietteSpanContents::new_named(
            self.name.clone(),
            read.data(),
            *read.span(),
            line,
            read.column(),
            read.line_count() + self.first_line - 1,
        );
        Ok(Box::new(contents))
    }
}
