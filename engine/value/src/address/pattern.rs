//! Addresses and globs by which a user picks objects.

use std::collections::HashMap;
use std::str::FromStr;

use super::parse::bracketed;
use super::{Address, AddressError, InstanceKey, Mode, Region};

/// A module, a resource or an instance of either, or a glob of them. It takes in all that lies
/// within what it names.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Exact(Region),
    Glob(Vec<Part>),
}

#[derive(Clone, Debug)]
enum Part {
    Char(char),
    /// `?`.
    One,
    /// `*`, which also runs over dots and keys.
    Many,
    /// A `*` within quotes is itself, as in the key "*.example.com".
    Key(InstanceKey),
    /// `[web-*]`.
    KeyGlob(Vec<Part>),
}

/// A piece of an address.
#[derive(Clone, Copy)]
enum Token<'a> {
    Char(char),
    /// `None` stands for whichever key a pattern asks for.
    Key(Option<&'a InstanceKey>),
    /// The end of a module or of the resource.
    End,
}

impl FromStr for Pattern {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let form = match text.parse::<Region>() {
            Ok(region) => Form::Exact(region),
            Err(error) => Form::Glob(glob(text.trim()).ok_or(error)?),
        };
        Ok(Self { text: text.to_owned(), form })
    }
}

fn part(c: char) -> Part {
    match c {
        '*' => Part::Many,
        '?' => Part::One,
        _ => Part::Char(c),
    }
}

/// `None` if it is malformed, or has no wildcard.
fn glob(mut rest: &str) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let next;
        (next, rest) = match c {
            '[' if let Some((key, tail)) = bracketed(rest) => (Part::Key(key), tail),
            '[' => {
                let is_glob = |inside: &str| inside.contains(['*', '?']) && !inside.contains('"');
                let (inside, tail) = rest.split_once(']').filter(|(inside, _)| is_glob(inside))?;
                (Part::KeyGlob(inside.chars().map(part).collect()), tail)
            }
            ']' | '"' | ' ' => return None,
            _ => (part(c), rest),
        };
        parts.push(next);
    }
    let is_wild = |part: &Part| matches!(part, Part::One | Part::Many | Part::KeyGlob(_));
    parts.iter().any(is_wild).then_some(parts)
}

impl Part {
    fn takes_key(&self, key: Option<&InstanceKey>) -> bool {
        let text =
            |text: &str| text.chars().map(Token::Char).chain([Token::End]).collect::<Vec<_>>();
        match (self, key) {
            (Self::Key(_) | Self::KeyGlob(_), None) => true,
            (Self::Key(own), Some(key)) => own == key,
            (Self::KeyGlob(parts), Some(InstanceKey::Key(key))) => matches(parts, &text(key)),
            (Self::KeyGlob(parts), Some(InstanceKey::Index(index))) => {
                matches(parts, &text(&index.to_string()))
            }
            _ => false,
        }
    }
}

/// Whether the parts spell the tokens up to some `End`. A key that they leave out may be any.
fn matches(parts: &[Part], tokens: &[Token<'_>]) -> bool {
    // For each position in `parts`, whether the tokens so far can lead there.
    let mut reached = vec![false; parts.len() + 1];
    reached[0] = true;
    for token in tokens {
        for (at, part) in parts.iter().enumerate() {
            reached[at + 1] |= reached[at] && matches!(part, Part::Many);
        }
        match *token {
            Token::End if reached[parts.len()] => return true,
            Token::End => {}
            Token::Key(key) => (0..parts.len())
                .rev()
                .for_each(|at| reached[at + 1] |= reached[at] && parts[at].takes_key(key)),
            Token::Char(c) => {
                reached[parts.len()] = false;
                for (at, part) in parts.iter().enumerate().rev() {
                    let was_reached = reached[at];
                    reached[at] &= matches!(part, Part::Many);
                    reached[at + 1] |= was_reached
                        && (matches!(part, Part::One)
                            || matches!(part, Part::Char(own) if *own == c));
                }
            }
        }
    }
    false
}

fn tokens(address: &Address, with_any_keys: bool) -> Vec<Token<'_>> {
    let id = &address.resource;
    let kind = if id.mode == Mode::Data { "data." } else { "" };
    let calls = address.module.iter().map(|step| (["", "module", ".", &step.name], &step.key));
    let mut tokens = Vec::new();
    for (words, key) in calls.chain([([kind, &id.type_name, ".", &id.name], &address.key)]) {
        tokens.extend(words.iter().flat_map(|word| word.chars()).map(Token::Char));
        tokens.extend([Token::Key((!with_any_keys).then_some(key)), Token::End, Token::Char('.')]);
    }
    tokens
}

/// Many patterns, of which the exact ones cost nothing each.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    all: Vec<Pattern>,
    globs: Vec<usize>,
    exact: HashMap<Region, Vec<usize>>,
    /// The exact ones again, without their keys.
    blocks: HashMap<Region, Vec<usize>>,
}

impl FromIterator<Pattern> for Patterns {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        let mut set = Self { all: Vec::from_iter(patterns), ..Self::default() };
        for (at, pattern) in set.all.iter().enumerate() {
            match &pattern.form {
                Form::Glob(_) => set.globs.push(at),
                Form::Exact(region) => {
                    set.exact.entry(region.clone()).or_default().push(at);
                    set.blocks.entry(region.without_keys()).or_default().push(at);
                }
            }
        }
        set
    }
}

impl Patterns {
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.all.iter().map(|pattern| pattern.text.as_str())
    }

    /// The positions of the patterns that take in an instance.
    pub fn matching(&self, address: &Address) -> Vec<usize> {
        self.find(address, false)
    }

    /// Whether one of them could take in some instance of the address's block.
    pub fn may_match_block(&self, address: &Address) -> bool {
        !self.find(&address.block().without_keys(), true).is_empty()
    }

    fn find(&self, address: &Address, with_any_keys: bool) -> Vec<usize> {
        let exact = if with_any_keys { &self.blocks } else { &self.exact };
        let around = Region::from(address.clone()).and_outwards();
        let around = around.flat_map(|region| [region.with_key(InstanceKey::None), region]);
        let mut found: Vec<usize> =
            around.filter_map(|region| exact.get(&region)).flatten().copied().collect();
        if !self.globs.is_empty() {
            let tokens = tokens(address, with_any_keys);
            found.extend(self.globs.iter().filter(
                |at| matches!(&self.all[**at].form, Form::Glob(parts) if matches(parts, &tokens)),
            ));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str) -> Patterns {
        [text.parse().unwrap()].into_iter().collect()
    }

    #[test]
    fn a_pattern_takes_in_what_lies_within_it() {
        let address: Address = r#"module.site["eu-1"].module.db.box.web_a[12]"#.parse().unwrap();
        for text in [
            "module.site",
            r#"module.site["eu-1"]"#,
            r#"module.site["eu-1"].module.db.box.web_a"#,
            "*",
            "module.site.*",
            "module.s?te",
            "module.site[eu-*]",
            "module.site[*].module.db",
            "*.web_*",
            "*.web_a[12]",
            "*.box.*[1?]",
        ] {
            assert_eq!(set(text).matching(&address).first(), Some(&0), "{text}");
            assert!(set(text).may_match_block(&address), "{text}");
        }
        for text in
            ["module.db", "module.sit", "box.*", "*.web", "*eu-1*", "module.s*.box", "mod*e.?"]
        {
            assert!(set(text).matching(&address).is_empty(), "{text}");
            assert!(!set(text).may_match_block(&address), "{text}");
        }
        for text in [r#"module.site["eu-*"]"#, "module.site[us-*]", "*.web_a[1]", "*.db[*]"] {
            assert!(set(text).matching(&address).is_empty(), "{text}");
            assert!(set(text).may_match_block(&address), "{text}");
        }
    }

    #[test]
    fn what_is_neither_an_address_nor_a_glob_is_refused() {
        for text in ["", "a", "a.b.c", "a.b[x]", "a.*[", "a.*]", r#"a.*["x]"#, "module."] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}
