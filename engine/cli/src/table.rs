//! Rows of cells, as aligned columns or as CSV.

use std::io::{self, Write};

use console::measure_text_width;
use esker_value::printable;

/// One long cell does not widen the other rows past this.
const WIDEST_PADDING: usize = 72;

/// The first row is the heading.
pub(crate) fn write_columns(out: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = measure_text_width(&printable(cell)).min(WIDEST_PADDING).max(*width);
        }
    }
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| {
            console::pad_str(&printable(cell), *width, console::Alignment::Left, None).into_owned()
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}

/// A cell that a spreadsheet shows as text, and a terminal only shows. A spreadsheet runs one that
/// starts like a formula even within quotes, but not after an apostrophe.
pub(crate) fn csv_text(text: &str) -> String {
    let starts_a_formula =
        text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let guard = if starts_a_formula || text.starts_with(['\t', '\r']) { "'" } else { "" };
    let shown = text.chars().map(|c| match c.is_control() && !matches!(c, '\n' | '\t') {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.to_string(),
    });
    guard.to_owned() + &shown.collect::<String>()
}

pub(crate) fn write_csv(out: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    rows.iter().try_for_each(|row| writer.write_record(row)).map_err(|error| {
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            _ => io::ErrorKind::InvalidData.into(),
        }
    })?;
    writer.flush()
}
