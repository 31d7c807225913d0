//! `replace`, of plain text or of a `/pattern/`.

use esker_value::Text;
use regex::Captures;

use super::Pattern;
use crate::call::{Buffer, Result, check_text_size};

pub fn replace(text: Text, search: Text, replacement: Text) -> Result<String> {
    let Some(source) = search.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        let count = text.matches(&*search).count();
        let kept = text.len() - count * search.len();
        check_text_size(count.saturating_mul(replacement.len()).saturating_add(kept))?;
        return Ok(text.replace(&*search, &replacement));
    };
    let pattern = Pattern::get(source).map_err(|fault| fault.at(1))?;
    let (mut out, mut done) = (Buffer::default(), 0);
    for found in pattern.regex.captures_iter(&text) {
        let whole = found.get_match();
        out.push(&text[done..whole.start()])?;
        expand(&mut out, &replacement, &pattern, &found)?;
        done = whole.end();
    }
    out.push(&text[done..])?;
    Ok(out.finish())
}

/// Fills in `$1`, `$name`, `${name}` and `$$`. Any other `$` is itself.
fn expand(out: &mut Buffer, template: &str, pattern: &Pattern, found: &Captures) -> Result<()> {
    let mut rest = template;
    while let Some((text, after)) = rest.split_once('$') {
        out.push(text)?;
        let filled;
        (filled, rest) = match reference(after) {
            Some((name, after)) => (group(pattern, found, name), after),
            None => ("$", after.strip_prefix('$').unwrap_or(after)),
        };
        out.push(filled)?;
    }
    out.push(rest)
}

/// The name that follows a `$`, and the text after it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let (name, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

/// A group that does not exist, or took no part, is empty.
fn group<'a>(pattern: &Pattern, found: &Captures<'a>, name: &str) -> &'a str {
    let group = match name.parse().ok().filter(|_| name == "0" || !name.starts_with('0')) {
        Some(number) => found.get(number),
        None => {
            let named = (1..).zip(&pattern.names).filter(|(_, own)| own.as_deref() == Some(name));
            named.into_iter().find_map(|(number, _)| found.get(number))
        }
    };
    group.map_or("", |group| group.as_str())
}
