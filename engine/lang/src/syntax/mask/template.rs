//! The text of strings, heredocs and template files.

use esker_value::Diagnostic;

use super::{Context, Masker, Parsed, leading_name, next_name};

const FILLER: u8 = b'x';

/// A `%{ if }`, `%{ else }` or `%{ for }` that waits for its end.
pub(super) struct Directive {
    keyword: &'static str,
    opening: usize,
    /// How deeply its template is nested.
    depth: usize,
}

impl Masker {
    /// Takes one run of text, or one thing that interrupts it.
    pub(super) fn template_text(&mut self) -> Parsed<()> {
        if let Some(length) = self.closing_marker() {
            self.fill(length - 1, FILLER);
            return self.close_template();
        }
        let rest = self.rest().as_bytes();
        let in_quotes = self.frame.context == Context::Quotes;
        match rest {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => self.fill(3, FILLER),
            [b'$' | b'%', b'{', ..] => return self.open_sequence(),
            [b'"', ..] if in_quotes => return self.close_template(),
            [b'\n', ..] if in_quotes => return Err(self.unclosed()),
            [b'\\', b'"' | b'\\', ..] if in_quotes => self.fill(2, FILLER),
            [b'\n', ..] => self.fill(1, FILLER),
            _ => {
                let is_plain = |byte: &&u8| !matches!(byte, b'$' | b'%' | b'"' | b'\\' | b'\n');
                self.fill(1 + rest[1..].iter().take_while(is_plain).count(), FILLER);
            }
        }
        Ok(())
    }

    pub(super) fn open_heredoc(&mut self) -> Parsed<()> {
        let rest = self.rest();
        let after_opening = rest.strip_prefix("<<-").unwrap_or(&rest[2..]);
        let marker = leading_name(after_opening);
        let after_marker = after_opening[marker.len()..].trim_start_matches([' ', '\t', '\r']);
        if marker.is_empty() || !after_marker.starts_with('\n') {
            let error = self.error("Expected a marker and a line break after `<<`");
            return Err(error.help("a heredoc starts as in `<<EOT` or `<<-EOT`"));
        }
        self.copy[self.at] = b'"';
        self.enter(Context::Heredoc(marker), 1);
        self.fill(rest.len() - after_marker.len(), FILLER);
        Ok(())
    }

    /// If a line starts here that ends the heredoc, its length without trailing space.
    fn closing_marker(&self) -> Option<usize> {
        let Context::Heredoc(marker) = self.frame.context else { return None };
        if !self.text[..self.at].ends_with('\n') {
            return None;
        }
        let line = self.rest().lines().next()?;
        (line.trim() == marker).then(|| line.trim_end().len())
    }

    fn close_template(&mut self) -> Parsed<()> {
        self.check_directives_closed()?;
        self.copy[self.at] = b'"';
        self.leave();
        Ok(())
    }

    /// Takes `${` or `%{`.
    fn open_sequence(&mut self) -> Parsed<()> {
        if let Some(inside) = self.rest().strip_prefix("%{") {
            self.directive(next_name(inside.strip_prefix('~').unwrap_or(inside)))?;
        }
        self.enter(Context::Brackets, 2);
        Ok(())
    }

    fn directive(&mut self, keyword: &'static str) -> Parsed<()> {
        let depth = self.outer.len();
        let ends: &[&str] = match keyword {
            "if" | "for" => &[],
            "else" => &["if"],
            "endif" => &["if", "else"],
            "endfor" => &["for"],
            _ => {
                let help =
                    "write `if`, `else`, `endif`, `for` or `endfor`, or `%%{` for plain text";
                return Err(self.error("Unknown template directive").help(help));
            }
        };
        let is_ended = |open: &mut Directive| open.depth == depth && ends.contains(&open.keyword);
        if let Some(wanted) = ends.first()
            && self.directives.pop_if(is_ended).is_none()
        {
            return Err(self.error(&format!("This `{keyword}` has no matching `{wanted}`")));
        }
        if !keyword.starts_with("end") {
            self.directives.push(Directive { keyword, opening: self.at, depth });
        }
        Ok(())
    }

    pub(super) fn check_directives_closed(&self) -> Parsed<()> {
        match self.directives.last() {
            Some(open) if open.depth == self.outer.len() => {
                let end = if open.keyword == "for" { "endfor" } else { "endif" };
                Err(Diagnostic::error(format!("This `{}` directive is never closed", open.keyword))
                    .help(format!("add `%{{ {end} }}`"))
                    .at(self.span_at(open.opening)))
            }
            _ => Ok(()),
        }
    }
}
