//! Strings of several lines.

use super::align::{Run, align};
use super::{Edit, Ending, Line};

/// Unchanged lines shown on each side of a change.
const CONTEXT: usize = 3;

pub(super) fn whole(text: &str) -> Vec<Line> {
    split(text).iter().map(kept).collect()
}

pub(super) fn compare(old: &str, new: &str) -> Vec<Line> {
    let endings_differ = old.ends_with('\n') != new.ends_with('\n');
    // A last line is the same line once another follows it, unless its newline is the change.
    let lines_of = |text| match endings_differ {
        true => str::split_inclusive(text, '\n').collect(),
        false => split(text),
    };
    let (old, new): (Vec<&str>, Vec<&str>) = (lines_of(old), lines_of(new));
    let changed = |edit, line: &str| {
        let text = line.strip_suffix('\n').unwrap_or(line);
        let ending = match () {
            () if endings_differ && text.len() == line.len() => Ending::NoNewline,
            () if text.ends_with(' ') => Ending::WhiteSpace,
            () => Ending::Plain,
        };
        Line::Shown { edit, text: text.to_owned(), ending }
    };
    let (runs, mut lines) = (align(&old, &new), Vec::new());
    for (at, Run { removed, added, shared }) in runs.iter().enumerate() {
        lines.extend(old[removed.clone()].iter().map(|line| changed(Edit::Remove, line)));
        lines.extend(new[added.clone()].iter().map(|line| changed(Edit::Add, line)));
        let head = if removed.is_empty() && added.is_empty() { 0 } else { CONTEXT };
        let tail = if at + 1 == runs.len() { 0 } else { CONTEXT };
        fold(&old[removed.end..][..*shared], head, tail, &mut lines);
    }
    lines
}

fn split(text: &str) -> Vec<&str> {
    text.split_terminator('\n').collect()
}

fn kept(line: &&str) -> Line {
    let text = line.strip_suffix('\n').unwrap_or(line).to_owned();
    Line::Shown { edit: Edit::Keep, text, ending: Ending::Plain }
}

fn fold(shared: &[&str], head: usize, tail: usize, lines: &mut Vec<Line>) {
    // Folding one line would save nothing.
    if shared.len() <= head + tail + 1 {
        return lines.extend(shared.iter().map(kept));
    }
    lines.extend(shared[..head].iter().map(kept));
    lines.push(Line::Folded(shared.len() - head - tail));
    lines.extend(shared[shared.len() - tail..].iter().map(kept));
}
