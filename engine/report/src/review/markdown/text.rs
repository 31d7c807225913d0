//! Markdown in which users' text stays text.
//!
//! All of it stands in code, where HTML, mentions and links do nothing. No line starts with it,
//! since GitLab would run a line such as `/close`.

use crate::diff::{Edit, FlatLine, words};
use crate::review::model::Context;
use crate::review::sentence::{Piece, Sentence};
use crate::visible::Visible;

/// In characters, where long values are cut.
const LONGEST_NAME: usize = 240;
const LONGEST_UNCHANGED: usize = 60;
const LONGEST_LINE: usize = 400;

#[derive(Clone, Copy)]
pub(super) struct Pen<'a> {
    /// Set if places are to be links.
    pub context: Option<&'a Context>,
    pub clips: bool,
}

fn fence_for(text: &str, shortest: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

fn clip(text: &str, longest: usize) -> String {
    let start = text.char_indices().nth(longest / 2).map(|(at, _)| at);
    match start.zip(text.char_indices().nth_back(longest / 2)) {
        Some((start, (end, _))) if start < end => format!("{}…{}", &text[..start], &text[end..]),
        _ => text.into(),
    }
}

/// Ours always are. Those of a saved review may be anyone's.
fn are_plain(words: &str) -> bool {
    let is_harmless = |c: char| c.is_ascii_alphanumeric() || " ,.:;()'-×→".contains(c);
    let has_host = words.split('.').skip(1).any(|rest| rest.starts_with(|c| c != ' '));
    words.chars().all(is_harmless) && !has_host
}

impl Pen<'_> {
    pub fn code(self, text: &str) -> String {
        let text =
            Visible(if self.clips { clip(text, LONGEST_NAME) } else { text.into() }).to_string();
        let is_tight =
            text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
        let (fence, pad) = (fence_for(&text, 1), if is_tight { " " } else { "" });
        format!("{fence}{pad}{text}{pad}{fence}")
    }

    pub fn sentence(self, sentence: &Sentence) -> String {
        let mut text = String::new();
        for piece in &sentence.0 {
            let written = match piece {
                Piece::Words(words) if are_plain(words) && words.len() <= LONGEST_NAME => {
                    words.clone()
                }
                Piece::Words(text) | Piece::Code(text) => self.code(text),
                Piece::Place(place) | Piece::BasePlace(place) => {
                    let name = self.code(&place.to_string());
                    let link = self.context.and_then(|context| context.link(piece));
                    link.map_or_else(|| name.clone(), |link| format!("[{name}](<{link}>)"))
                }
            };
            // Two fences that touch would be read as one.
            text.extend((text.ends_with('`') && written.starts_with('`')).then_some(' '));
            text += &written;
        }
        text
    }

    pub fn block(self, language: &str, lines: impl Iterator<Item = (char, String)>) -> String {
        let line = |(sign, text): (char, String)| {
            format!(
                "{sign} {}\n",
                Visible(if self.clips { clip(&text, LONGEST_LINE) } else { text })
            )
        };
        let text: String = lines.map(line).collect();
        let fence = fence_for(&text, 3);
        if text.is_empty() { text } else { format!("{fence}{language}\n{text}{fence}\n") }
    }

    /// A long line loses what it shares with its counterpart before it loses what differs.
    pub fn diff(self, lines: &[FlatLine]) -> String {
        let texts: Vec<_> = lines.iter().map(|line| (line.edit, line.text.as_str())).collect();
        let is_long = |text: &str| self.clips && text.len() > LONGEST_NAME;
        let marked = texts.iter().any(|(_, text)| is_long(text)).then(|| words::in_lines(&texts));
        let shown = texts.iter().enumerate().map(|(at, (edit, text))| {
            let runs =
                marked.as_ref().map(|all| &all[at]).filter(|runs| runs.len() > 1 && is_long(text));
            let run = |(run, differs): &(&str, bool)| {
                clip(run, if *differs { LONGEST_NAME } else { LONGEST_UNCHANGED })
            };
            // GitHub colours `!` as a change, and `~` not at all.
            let sign = if *edit == Edit::Change { '!' } else { edit.sign() };
            (sign, runs.map_or_else(|| (*text).into(), |runs| runs.iter().map(run).collect()))
        });
        self.block("diff", shown)
    }
}

/// `summary` is raw HTML, so it has only our words.
pub(super) fn fold(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>\n\n", body.trim_end())
}
