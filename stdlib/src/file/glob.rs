//! Finding files by a pattern with `*`, `**`, `?`, `[a-z]` and `{a,b}`. It reads only the folders
//! that the pattern can reach.

use std::fs;
use std::rc::Rc;

use esker_value::Environment;

use super::{path, unreadable};
use crate::call::{Fault, Result};
use crate::pattern::Pattern;

const MOST_ALTERNATIVES: usize = 10_000;
const MOST_STEPS: usize = 2_000_000;
const DEEP_PATH: usize = 32;
const LONGEST_PATTERN: usize = 16 << 10;

/// One part of a pattern, between slashes.
enum Part {
    Name(String),
    Matching(Rc<Pattern>),
    /// `**`: any number of folders.
    Descent,
}

/// The paths of the regular files that match `pattern` within `folder`. As in Terraform, the two
/// are joined first, so `folder` is a pattern too.
pub fn files(environment: &Environment, folder: &str, pattern: &str) -> Result<Vec<String>> {
    let pattern = path::clean(&format!("{folder}/{pattern}"));
    if pattern.len() > LONGEST_PATTERN {
        let message = format!("the pattern is past the limit of {} KiB", LONGEST_PATTERN >> 10);
        return Err(Fault::limit(message).at(1));
    }
    let mut search = Search { environment, found: Vec::new(), seen: Default::default(), steps: 0 };
    for alternative in alternatives(&pattern)? {
        let mut parts: Vec<&str> = path::parts(&alternative).collect();
        let start = if alternative.starts_with('/') { "/." } else { "." };
        // Terraform resolves `//` and `..` before the braces, and finds nothing through later ones.
        let climbs = parts.iter().skip_while(|part| **part == "..").any(|part| *part == "..");
        if climbs || alternative.contains("//") {
            continue;
        }
        if parts.last() == Some(&"**") {
            parts.push("*");
        }
        let parts: Option<Vec<Part>> = parts.iter().map(|part| compile(part)).collect();
        search.seen.clear();
        search.visit(start, &parts.ok_or_else(malformed)?)?;
    }
    Ok(search.found)
}

fn malformed() -> Fault {
    Fault::new("the path or the pattern has an incomplete bracket, brace or escape").at(1)
}

/// Spells out every `{a,b}`.
fn alternatives(pattern: &str) -> Result<Vec<String>> {
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(next) = open.pop() {
        let marks = first_braces(&next).ok_or_else(malformed)?;
        let (Some(start), Some(end)) = (marks.first(), marks.last()) else {
            done.push(next);
            continue;
        };
        if open.len() + done.len() + marks.len() - 1 > MOST_ALTERNATIVES {
            let message =
                format!("the pattern is past the limit of {MOST_ALTERNATIVES} alternatives");
            return Err(Fault::limit(message).at(1));
        }
        let choices = marks.windows(2).map(|pair| &next[pair[0] + 1..pair[1]]);
        open.extend(choices.map(|choice| [&next[..*start], choice, &next[end + 1..]].concat()));
    }
    Ok(done)
}

/// The positions of the first `{`, its commas and its `}`. `None` if it is never closed.
fn first_braces(pattern: &str) -> Option<Vec<usize>> {
    let (mut marks, mut depth, mut bytes) = (Vec::new(), 0, pattern.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            (b'{', 0) => (marks, depth) = (vec![at], 1),
            (b'{', _) => depth += 1,
            (b',', 1) => marks.push(at),
            (b'}', 1) => return Some([marks, vec![at]].concat()),
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    (depth == 0).then_some(marks)
}

fn compile(part: &str) -> Option<Part> {
    if part == "**" {
        return Some(Part::Descent);
    }
    if !part.contains(['*', '?', '[', '\\']) {
        return Some(Part::Name(part.to_owned()));
    }
    let literal = |c: char| format!("\\x{{{:x}}}", u32::from(c));
    let (mut source, mut in_class, mut chars) =
        ("(?s)^".to_owned(), false, part.chars().peekable());
    while let Some(c) = chars.next() {
        match (c, in_class) {
            ('\\', _) => source += &literal(chars.next()?),
            ('*', false) => source += ".*",
            ('?', false) => source += ".",
            ('[', false) => {
                source +=
                    if chars.next_if(|c| matches!(c, '!' | '^')).is_some() { "[^" } else { "[" };
                in_class = true;
            }
            (']' | '-', true) => {
                source.push(c);
                in_class = c == '-';
            }
            _ => source += &literal(c),
        }
    }
    Pattern::get(&(source + "$")).ok().map(Part::Matching)
}

struct Search<'a> {
    environment: &'a Environment,
    found: Vec<String>,
    /// Folders from which a `**` has set out, with how many parts were left.
    seen: foldhash::HashSet<(String, usize)>,
    steps: usize,
}

impl Search<'_> {
    fn visit(&mut self, path: &str, parts: &[Part]) -> Result<()> {
        // A path costs the system more to follow the deeper it is, as in a loop of links.
        self.steps += 1 + path.matches('/').count() / DEEP_PATH * DEEP_PATH;
        if self.steps > MOST_STEPS {
            return Err(Fault::limit(format!(
                "the search is past the limit of {MOST_STEPS} paths"
            )));
        }
        match parts {
            [] => self.keep_if_file(path),
            [Part::Name(name), rest @ ..] => {
                let inner = format!("{path}/{name}");
                if fs::symlink_metadata(self.environment.resolve(&inner)).is_ok() {
                    self.visit(&inner, rest)
                } else {
                    Ok(())
                }
            }
            [Part::Matching(pattern), rest @ ..] => names_in(self.environment, path)
                .iter()
                .filter(|name| pattern.regex.is_match(name))
                .try_for_each(|name| self.visit(&format!("{path}/{name}"), rest)),
            [Part::Descent, ..] => self.descend(path, parts),
        }
    }

    fn descend(&mut self, folder: &str, parts: &[Part]) -> Result<()> {
        if !self.environment.resolve(folder).is_dir()
            || !self.seen.insert((folder.to_owned(), parts.len()))
        {
            return Ok(());
        }
        self.visit(folder, &parts[1..])?;
        // As in Terraform, a loop of links is followed until the system refuses the path.
        names_in(self.environment, folder)
            .iter()
            .try_for_each(|name| self.visit(&format!("{folder}/{name}"), parts))
    }

    fn keep_if_file(&mut self, path: &str) -> Result<()> {
        let resolved = self.environment.resolve(path);
        match fs::metadata(&resolved) {
            Ok(metadata) if metadata.is_file() => self.found.push(path.to_owned()),
            // Leaving out a broken link could destroy the object that was made from its file.
            Err(error) if resolved.is_symlink() => {
                return Err(unreadable(&path::clean(path), &error));
            }
            _ => {}
        }
        Ok(())
    }
}

/// What cannot be listed is empty, as in OpenTofu.
fn names_in(environment: &Environment, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(environment.resolve(folder)).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}
