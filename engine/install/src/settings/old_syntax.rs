//! CLI configuration files are in the first version of HCL. It allows quoted names, `=` before a
//! block and commas anywhere, and has no expressions. So it can be rewritten as JSON, line for line.

use esker_value::{Diagnostic, Source};

use crate::Result;

const DEEPEST: usize = 32;

struct Rewriter<'a> {
    rest: &'a str,
    json: String,
}

/// What was expected.
type Step = Result<(), &'static str>;

pub fn to_json(source: &'static Source) -> Result<String> {
    let mut rewriter = Rewriter { rest: source.text(), json: String::new() };
    let outcome = rewriter.members(0);
    let outcome = outcome.and(rewriter.rest.is_empty().then_some(()).ok_or("a setting"));
    let at = source.text().len() - rewriter.rest.len();
    outcome.map(|()| rewriter.json).map_err(|wanted| {
        Diagnostic::error(format!("Expected {wanted} in the CLI configuration"))
            .at(source.span(at..at))
    })
}

impl<'a> Rewriter<'a> {
    /// Skips white space and comments, and keeps their line breaks.
    fn skip(&mut self) {
        loop {
            let length = match self.rest {
                rest if rest.starts_with('#') || rest.starts_with("//") => {
                    rest.find('\n').unwrap_or(rest.len())
                }
                rest if rest.starts_with("/*") => rest.find("*/").map_or(0, |at| at + 2),
                rest => rest.len() - rest.trim_start().len(),
            };
            if length == 0 {
                return;
            }
            let skipped = self.take(length);
            self.json.extend(skipped.matches('\n'));
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.skip();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    /// A string with its quotes, or a bare word.
    fn word(&mut self) -> Option<&'a str> {
        self.skip();
        let mut is_escaped = false;
        let length = match self.rest.strip_prefix('"') {
            Some(inside) => {
                let is_end = |c| {
                    let is_end = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    is_end
                };
                inside.lines().next()?.find(is_end)? + 2
            }
            None => self
                .rest
                .find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
                .unwrap_or(self.rest.len()),
        };
        (length > 0).then(|| self.take(length))
    }

    fn members(&mut self, depth: usize) -> Step {
        self.json.push('{');
        let mut separator = "";
        while let Some(name) = self.word() {
            self.json.push_str(std::mem::replace(&mut separator, ","));
            self.member(name, depth)?;
            self.eat(',');
        }
        self.json.push('}');
        Ok(())
    }

    /// Each label of a block becomes an object around its body.
    fn member(&mut self, name: &str, depth: usize) -> Step {
        let quote = if name.starts_with('"') { "" } else { "\"" };
        self.json += &format!("{quote}{name}{quote}:");
        if self.eat('=') || self.rest.starts_with('{') {
            return self.value(depth);
        }
        let label = self.word().filter(|_| depth < DEEPEST).ok_or("`=` or `{`")?;
        self.json.push('{');
        self.member(label, depth + 1).map(|()| self.json.push('}'))
    }

    fn value(&mut self, depth: usize) -> Step {
        if depth > DEEPEST {
            return Err("less nesting");
        }
        if self.eat('{') {
            self.members(depth + 1)?;
            return if self.eat('}') { Ok(()) } else { Err("a setting or `}`") };
        }
        if self.eat('[') {
            self.json.push('[');
            let mut separator = "";
            while !self.eat(']') {
                self.json.push_str(std::mem::replace(&mut separator, ","));
                self.value(depth + 1)?;
                self.eat(',');
            }
            self.json.push(']');
            return Ok(());
        }
        let is_literal = |it: &&str| {
            it.starts_with('"')
                || ["true", "false"].contains(it)
                || it.parse::<f64>().is_ok_and(f64::is_finite)
        };
        let literal =
            self.word().filter(is_literal).ok_or("a value, such as a string in quotes")?;
        self.json += &literal.replace('\t', "\\t");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(text: &str) -> Result<String> {
        to_json(Source::new("cli.tfrc", text))
    }

    #[test]
    fn each_form_of_a_block_becomes_the_same_object() {
        let expected =
            "{\"host\":{\"a.test\":{\"services\":{\"modules.v1\":\"x\",\"ports\":[1,2]}}}}";
        for text in [
            "host \"a.test\" { services { \"modules.v1\" = \"x\" ports = [1, 2,] } }",
            "host = { a.test = { services = { \"modules.v1\" = \"x\", /* ! */ ports = [1, 2] }, } } # end",
        ] {
            assert_eq!(rewritten(text).unwrap(), expected);
        }
    }

    #[test]
    fn an_error_has_its_line() {
        for text in ["a = 1\r\nb = bare", "a {\n b = \"open", "a = 1\n}", "\nb = [1"] {
            assert_eq!(rewritten(text).unwrap_err().span.unwrap().line(), 2, "{text}");
        }
    }
}
