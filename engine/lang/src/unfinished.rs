//! For a console: whether to read another line.

use esker_value::{Code, Source};

/// Whether an expression stops within a bracket, a heredoc or a comment.
pub fn is_unfinished(text: &str) -> bool {
    let errors = crate::parse_expression(Source::confidential("", text)).err().unwrap_or_default();
    errors.iter().any(|error| error.code == Some(Code::Unfinished))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_another_line_could_close_is_unfinished() {
        for text in ["[1,\n", "upper(\n", "{ a = 1\n", "<<EOT\nx\n", "1 /* a\n", "\"${\n"] {
            assert!(is_unfinished(text), "{text}");
        }
        for text in ["[1]\n", "\"open\n", "[1}\n", "1 +\n", "\"%{ if a }\"\n", "\"(\"\n"] {
            assert!(!is_unfinished(text), "{text}");
        }
    }
}
