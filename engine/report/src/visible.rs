//! Text in which each character shows as itself.

use std::fmt;

use esker_value::{Quoted, is_printable};

/// Displays text with escapes in place of control, direction and zero-width characters.
pub(crate) struct Visible<T>(pub T);

impl<T: fmt::Display> fmt::Display for Visible<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Write::write_fmt(&mut Escaping(f), format_args!("{}", self.0))
    }
}

struct Escaping<'a, 'f>(&'a mut fmt::Formatter<'f>);

impl fmt::Write for Escaping<'_, '_> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some((at, found)) = text.match_indices(|c| !is_printable(c)).next() {
            write!(self.0, "{}{}", &text[..at], Quoted(found).to_string().trim_matches('"'))?;
            text = &text[at + found.len()..];
        }
        self.0.write_str(text)
    }
}
