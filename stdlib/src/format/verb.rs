//! The syntax of one verb: `%`, flags, width, `.precision`, `[index]` and a letter.

pub struct Verb<'a> {
    flags: &'a str,
    pub width: usize,
    pub precision: Option<usize>,
    /// The position of the value, counted from zero.
    pub index: Option<usize>,
    pub letter: char,
}

impl<'a> Verb<'a> {
    /// Reads the verb that follows a `%`, and gives the text after it.
    pub fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let mut rest = text.trim_start_matches(['0', '#', '-', '+', ' ']);
        let flags = &text[..text.len() - rest.len()];
        let width = take_number(&mut rest);
        let precision = rest.strip_prefix('.').map(|after| {
            rest = after;
            take_number(&mut rest)
        });
        let mut index = None;
        if let Some(mut after) = rest.strip_prefix('[').filter(|after| !after.starts_with('0')) {
            index = Some(take_number(&mut after).checked_sub(1)?);
            rest = after.strip_prefix(']')?;
        }
        let letter = rest.chars().next().filter(|letter| "vtbdoxXeEfgGsq".contains(*letter))?;
        Some((Self { flags, width, precision, index, letter }, &rest[1..]))
    }

    pub fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }
}

/// No digits make zero, and too many make a number that is past every limit.
fn take_number(text: &mut &str) -> usize {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    *text = rest;
    if digits.is_empty() { 0 } else { digits.parse::<u32>().unwrap_or(u32::MAX) as usize }
}
