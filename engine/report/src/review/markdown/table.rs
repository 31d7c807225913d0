//! The table of root modules, with which a review of several begins.

use super::Cut;
use super::text::{Pen, fold};
use crate::review::model::{Review, RootRow};
use crate::review::sentence::{Sentence, code};

/// Further rows are folded, and when room is short, only counted.
const MOST_OPEN_ROWS: usize = 20;
const MOST_NAMES_IN_A_CELL: usize = 3;

pub(super) fn root_table(pen: Pen<'_>, review: &Review, cut: Cut) -> String {
    let (rows, unchanged) = review.root_rows();
    let (open, further) = rows.split_at(rows.len().min(MOST_OPEN_ROWS));
    let mut text = table(pen, open);
    let more = format!("{} more", roots(further.len()));
    text += &match further {
        [] => String::new(),
        _ if cut < Cut::Keys => fold(&more, &table(pen, further)),
        _ => format!("And {more}.\n\n"),
    };
    let summary = format!("{} with nothing to do", roots(unchanged.len()));
    let names = Sentence::default().list(
        unchanged.iter().map(|it| code(&it.name)).collect(),
        "and",
        usize::MAX,
    );
    text + &match unchanged.len() {
        0 => String::new(),
        _ if cut < Cut::Names => fold(&summary, &format!("- {}", pen.sentence(&names))),
        _ => format!("{summary}.\n\n"),
    }
}

fn roots(count: usize) -> String {
    if count == 1 { "1 root".into() } else { format!("{count} roots") }
}

fn table(pen: Pen<'_>, rows: &[&RootRow]) -> String {
    let line = |row: &&RootRow| {
        // A bar ends a cell even within code, and hosts differ in how one is escaped.
        let [name, summary, upstream] =
            row.cells(MOST_NAMES_IN_A_CELL).map(|it| pen.sentence(&it).replace('|', "\\u{7c}"));
        format!("| {name} | {}{summary} | {upstream} |\n", row.sign())
    };
    match rows {
        [] => String::new(),
        _ => format!(
            "| Root | Changes | Depends on |\n|---|---|---|\n{}\n",
            String::from_iter(rows.iter().map(line))
        ),
    }
}
