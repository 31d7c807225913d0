//! From Go's pattern syntax to that of the `regex` crate.
//!
//! The two look alike, but in Go `\w`, `\d`, `\s` and `\b` are ASCII, more punctuation is literal,
//! and group names are freer. So every literal is written as an escape, and groups lose their names.

use esker_value::Text;

/// An error finishes the sentence "the pattern is invalid, as".
type Parsed<T> = Result<T, &'static str>;

const MOST_REPEATS: u32 = 1000;
/// The crate allows 250 levels, and counts up to four for each of these.
const DEEPEST_GROUP: usize = 60;
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// Gives the translation, and the name of each group that captures.
pub fn translate(source: &str) -> Parsed<(String, Vec<Option<Text>>)> {
    let mut translator = Translator { rest: source, ..Translator::default() };
    while let Some(c) = translator.next() {
        translator.item(c)?;
    }
    if translator.depth > 0 {
        return Err("a `(` is never closed");
    }
    Ok((translator.out, translator.names))
}

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    out: String,
    names: Vec<Option<Text>>,
    depth: usize,
    can_repeat: bool,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` itself.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end)?;
        Some(taken)
    }

    fn literal(&mut self, c: char) {
        match c.is_ascii_alphanumeric() {
            true => self.out.push(c),
            false => self.out.push_str(&format!("\\x{{{:x}}}", u32::from(c))),
        }
    }

    fn item(&mut self, c: char) -> Parsed<()> {
        let could_repeat = std::mem::replace(&mut self.can_repeat, !matches!(c, '(' | '|'));
        if let Some(repeat) = self.repeat(c)? {
            if !could_repeat {
                return Err("a repetition operator has nothing to repeat");
            }
            let lazy = if self.skip("?") { "?" } else { "" };
            self.out.extend([&repeat, lazy]);
            self.can_repeat = false;
            return Ok(());
        }
        match c {
            '(' => self.group()?,
            ')' => {
                self.depth = self.depth.checked_sub(1).ok_or("a `)` has no matching `(`")?;
                self.out.push(c);
            }
            '[' => self.class()?,
            '\\' => self.escape()?,
            '.' | '^' | '$' | '|' => self.out.push(c),
            _ => self.literal(c),
        }
        Ok(())
    }

    /// The repetition that `c` starts, if any. A `{` that starts none is a literal.
    fn repeat(&mut self, c: char) -> Parsed<Option<String>> {
        if c != '{' {
            return Ok(matches!(c, '*' | '+' | '?').then(|| c.to_string()));
        }
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let counts = &self.rest[..self.rest.len() - after.len()];
        let count = |digits: &str| {
            digits.parse::<u128>().ok().filter(|_| digits == "0" || !digits.starts_with('0'))
        };
        let (least, most) =
            counts.split_once(',').filter(|(_, most)| !most.is_empty()).unwrap_or_else(|| {
                let only = counts.strip_suffix(',').unwrap_or(counts);
                (only, only)
            });
        let (Some(least), Some(most), Some(after)) =
            (count(least), count(most), after.strip_prefix('}'))
        else {
            return Ok(None);
        };
        if least > most || most > MOST_REPEATS.into() {
            return Err(
                "repetition counts must be at most 1000, and the minimum must not exceed the maximum",
            );
        }
        self.rest = after;
        Ok(Some(format!("{{{counts}}}")))
    }

    fn group(&mut self) -> Parsed<()> {
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.rest.starts_with(start)) {
            return Err("lookahead and lookbehind are not supported");
        }
        if self.skip("?P<") || self.skip("?<") {
            let is_name = |name: &&str| {
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            };
            let name = self.until(">").filter(is_name);
            self.names
                .push(Some(name.ok_or("a group's name must be letters, digits and `_`")?.into()));
            self.out.push('(');
        } else if self.skip("?") {
            let flags = self.flags()?;
            if self.skip(")") {
                self.out.extend((!flags.is_empty()).then(|| format!("(?{flags})")));
                return Ok(());
            }
            self.skip(":").then_some(()).ok_or("the only flags are `i`, `m`, `s` and `U`")?;
            self.out.push_str(&format!("(?{flags}:"));
        } else {
            self.names.push(None);
            self.out.push('(');
        }
        self.depth += 1;
        if self.depth > DEEPEST_GROUP {
            Err("groups nest past the limit of 60 levels")
        } else {
            Ok(())
        }
    }

    /// Reads flags, and gives them with none twice.
    fn flags(&mut self) -> Parsed<String> {
        let after = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
        let written = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        let (on, off) = written.split_once('-').unwrap_or((written, ""));
        if written.ends_with('-') || off.contains('-') {
            return Err("a `-` must be followed by flags");
        }
        let set = "imsU".chars().filter(|flag| on.contains(*flag) && !off.contains(*flag));
        let cleared = "imsU".chars().filter(|flag| off.contains(*flag));
        Ok(set.chain((!off.is_empty()).then_some('-')).chain(cleared).collect())
    }

    /// What follows a backslash outside brackets.
    fn escape(&mut self) -> Parsed<()> {
        let anchors = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, anchor)) = anchors.iter().find(|(letter, _)| self.skip(letter)) {
            self.out.push_str(anchor);
        } else if self.skip("Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|c| self.literal(c));
        } else if !self.class_escape()? {
            let c = self.character_escape()?;
            self.literal(c);
        }
        Ok(())
    }

    /// Translates what follows a backslash if it stands for a class, and says whether it did.
    fn class_escape(&mut self) -> Parsed<bool> {
        let Some(letter) = self.rest.chars().next().filter(|c| "dDsSwWpP".contains(*c)) else {
            return Ok(false);
        };
        self.next();
        let mut is_negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".to_owned(),
            's' => r"\t\n\f\r\x20".to_owned(),
            'w' => "0-9A-Za-z_".to_owned(),
            _ => {
                let name = match self.skip("{") {
                    true => {
                        is_negated ^= self.skip("^");
                        self.until("}").map(str::to_owned)
                    }
                    false => self.next().map(String::from),
                };
                format!(r"\p{{{}}}", name.ok_or(r"a `\p` lacks the name of a class")?)
            }
        };
        self.out.extend([if is_negated { "[^" } else { "[" }, &members, "]"]);
        Ok(true)
    }

    /// The character that a backslash and what follows it stand for.
    fn character_escape(&mut self) -> Parsed<char> {
        let octal =
            self.rest.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        if octal > 1 || self.rest.starts_with('0') {
            return self.code(octal, 8);
        }
        match self.next().ok_or("it ends with a backslash")? {
            'x' if self.skip("{") => {
                let c = self.code(self.rest.find('}').unwrap_or(0), 16)?;
                self.next();
                Ok(c)
            }
            'x' => self.code(2, 16),
            'a' => Ok('\x07'),
            'f' => Ok('\x0c'),
            'n' => Ok('\n'),
            'r' => Ok('\r'),
            't' => Ok('\t'),
            'v' => Ok('\x0b'),
            '1'..='9' => Err("backreferences are not supported"),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c),
            _ => Err("a backslash starts an unknown escape sequence"),
        }
    }

    fn code(&mut self, length: usize, radix: u32) -> Parsed<char> {
        let digits = self.rest.get(..length).filter(|digits| !digits.starts_with('+'));
        let code = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
        let c = code
            .and_then(char::from_u32)
            .ok_or("an escape sequence is not a valid character code")?;
        self.rest = &self.rest[length..];
        Ok(c)
    }

    fn class(&mut self) -> Parsed<()> {
        let open = if self.skip("^") { "[^" } else { "[" };
        self.out.push_str(open);
        // The first member may be `]` itself.
        self.class_member()?;
        while !self.skip("]") {
            self.class_member()?;
        }
        self.out.push(']');
        Ok(())
    }

    fn class_member(&mut self) -> Parsed<()> {
        let start = self.rest;
        if self.skip("[:")
            && let Some(name) = self.until(":]")
        {
            if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                return Err("a `[:name:]` is not a known class");
            }
            self.out.extend(["[:", name, ":]"]);
            return Ok(());
        }
        self.rest = start;
        if self.skip("\\") && self.class_escape()? {
            return Ok(());
        }
        self.rest = start;
        let low = self.class_character()?;
        self.literal(low);
        if !self.rest.starts_with("-]") && self.skip("-") {
            let high = self.class_character()?;
            if high < low {
                return Err("a character range ends before it starts");
            }
            self.out.push('-');
            self.literal(high);
        }
        Ok(())
    }

    fn class_character(&mut self) -> Parsed<char> {
        match self.next().ok_or("a `[` is never closed")? {
            '\\' => self.character_escape(),
            c => Ok(c),
        }
    }
}
