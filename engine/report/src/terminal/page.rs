//! Lines of text, through which nothing passes that a terminal would act on.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use crate::Style;
use crate::visible::Visible;

/// The parameters of an ANSI colour sequence.
#[derive(Clone, Copy)]
pub(crate) struct Color(&'static str);

impl Color {
    pub const BOLD: Self = Self("1");
    pub const DIM: Self = Self("2");
    pub const RED: Self = Self("31");
    pub const GREEN: Self = Self("32");
    pub const YELLOW: Self = Self("33");
    pub const CYAN: Self = Self("36");
    pub const ON_RED: Self = Self("7;31");
    pub const ON_GREEN: Self = Self("7;32");
}

pub(crate) struct Page {
    text: String,
    pub has_color: bool,
    /// To go at the end of the current line.
    comments: Vec<(Color, String)>,
}

impl Page {
    pub fn new(style: Style) -> Self {
        Self { text: String::new(), has_color: style.color, comments: Vec::new() }
    }

    /// Adds text, with escapes in place of the characters that do not show as themselves.
    pub fn put(&mut self, text: impl fmt::Display) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{}", Visible(text));
        self
    }

    pub fn paint(&mut self, Color(code): Color, text: impl fmt::Display) -> &mut Self {
        if !self.has_color {
            return self.put(text);
        }
        self.text.extend(["\x1b[", code, "m"]);
        self.put(text).text.push_str("\x1b[0m");
        self
    }

    pub fn spaces(&mut self, count: usize) -> &mut Self {
        self.text.extend(std::iter::repeat_n(' ', count));
        self
    }

    pub fn comment(&mut self, color: Color, text: impl Into<String>) {
        self.comments.push((color, text.into()));
    }

    pub fn end_line(&mut self) -> &mut Self {
        for (color, text) in std::mem::take(&mut self.comments) {
            self.spaces(1).paint(color, format_args!("# {text}"));
        }
        self.text.push('\n');
        self
    }

    /// Hands over the text so far, and starts afresh.
    pub fn send(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }
}
