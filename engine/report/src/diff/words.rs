//! The words in which a changed line differs from the line that it replaces.

use super::Edit;
use super::align::align;

/// A line in pieces, each with whether it stands out.
pub(crate) type Marked<'a> = Vec<(&'a str, bool)>;

/// Runs of letters and digits, and each other character.
fn words(text: &str) -> Vec<&str> {
    let mut starts: Vec<usize> = Vec::new();
    let mut was_letter = false;
    for (at, character) in text.char_indices() {
        let is_letter = character.is_alphanumeric();
        starts.extend((!(is_letter && was_letter)).then_some(at));
        was_letter = is_letter;
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    starts.iter().zip(ends).map(|(start, end)| &text[*start..end]).collect()
}

/// Nothing stands out where the two have little in common.
pub(crate) fn compare<'a>(texts: [&'a str; 2]) -> [Marked<'a>; 2] {
    let sides = texts.map(words);
    let (mut marked, mut reached, mut in_common) = ([Vec::new(), Vec::new()], [0; 2], 0);
    for run in align(&sides[0], &sides[1]) {
        for (side, changed) in [run.removed, run.added].into_iter().enumerate() {
            let shared = changed.end..changed.end + run.shared;
            for (range, stands_out) in [(changed, true), (shared, false)] {
                let length: usize = sides[side][range].iter().map(|word| word.len()).sum();
                marked[side].extend(
                    (length > 0).then(|| (&texts[side][reached[side]..][..length], stands_out)),
                );
                reached[side] += length;
                in_common += if stands_out { 0 } else { length };
            }
        }
    }
    if in_common * 3 >= texts[0].len() + texts[1].len() {
        marked
    } else {
        texts.map(|text| vec![(text, false)])
    }
}

/// Compares each removed line with the added line that takes its place.
pub(crate) fn in_lines<'a>(lines: &[(Edit, &'a str)]) -> Vec<Marked<'a>> {
    let mut marked: Vec<Marked<'a>> = lines.iter().map(|(_, text)| vec![(*text, false)]).collect();
    let (mut start, mut removed) = (0, 0..0);
    for run in lines.chunk_by(|a, b| a.0 == b.0) {
        let own = start..start + run.len();
        for (old, new) in removed.zip(own.clone()).filter(|_| run[0].0 == Edit::Add) {
            [marked[old], marked[new]] = compare([lines[old].1, lines[new].1]);
        }
        start = own.end;
        removed = if run[0].0 == Edit::Remove { own } else { 0..0 };
    }
    marked
}
