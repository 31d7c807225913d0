//! The formats of `formatdate`: runs of one letter are verbs, and quotes protect other letters.

use esker_value::moment::Moment;

use crate::call::{Buffer, Fault, Result};

pub fn render(format: &str, moment: &Moment) -> Result<String> {
    let (mut out, mut rest, mut is_quoted) = (Buffer::default(), format, false);
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        if rest.starts_with("''") {
            out.push("'")?;
            length = 2;
        } else if c == '\'' {
            is_quoted = !is_quoted;
        } else if is_quoted || !c.is_ascii_alphabetic() {
            out.push(&rest[..length])?;
        } else {
            length = rest.len() - rest.trim_start_matches(c).len();
            let verb = &rest[..length];
            out.push(&field(verb, moment).ok_or_else(|| {
                Fault::new("there is no such verb (put other letters in single quotes)")
                    .quoting(verb)
                    .at(0)
            })?)?;
        }
        rest = &rest[length..];
    }
    if is_quoted {
        return Err(Fault::new("a single quote is never closed").at(0));
    }
    Ok(out.finish())
}

fn field(verb: &str, moment: &Moment) -> Option<String> {
    let directive = match verb {
        "YYYY" => return Some(format!("{:04}", moment.local.year())),
        "YY" => return Some(format!("{:02}", moment.local.year() % 100)),
        "Z" => return Some(moment.zone(":", Some("Z"))),
        "ZZZ" => return Some(moment.zone("", Some("UTC"))),
        "ZZZZ" => return Some(moment.zone("", None)),
        "ZZZZZ" => return Some(moment.zone(":", None)),
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "DD" => "%d",
        "D" => "%-d",
        "EEEE" => "%A",
        "EEE" => "%a",
        "hh" => "%H",
        "h" => "%-H",
        "HH" => "%I",
        "H" => "%-I",
        "AA" => "%p",
        "aa" => "%P",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        _ => return None,
    };
    jiff::fmt::strtime::format(directive, moment.local).ok()
}
