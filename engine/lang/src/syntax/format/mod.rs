//! The standard layout of a file, which is the one that `tofu fmt` gives.

mod layout;
mod modernise;
#[cfg(test)]
mod tests;
mod tokens;

use esker_value::{Diagnostic, Diagnostics, Source};

use super::{Body, parse_body};

/// The text of `source` in the standard layout. `body` is what [`parse_body`] made of it.
pub fn format(source: &'static Source, body: &Body) -> Result<String, Diagnostics> {
    let tokens = tokens::read(source)?;
    let unfinished_line = &source.text()[tokens.last().map_or(0, |last| last.end())..];
    let mut text = layout::write(&modernise::apply(tokens, body));
    text.extend(std::iter::repeat_n(' ', unfinished_line.len()));
    if text != source.text() {
        check(source, &text)?;
    }
    Ok(text)
}

/// Tokens can run together once the space between them is gone, as those of `a.0 .e1` do.
fn check(source: &Source, formatted: &str) -> Result<(), Diagnostic> {
    let Err(errors) = parse_body(Source::new(source.name(), formatted)) else { return Ok(()) };
    let summary = format!("`{}` would not be valid once formatted", source.name());
    Err(Diagnostic::error(summary).detail(errors.to_string()).help("format that part by hand"))
}
