//! `esker state blame`.

use esker_project::inspect::{self, Shown};
use esker_project::{Project, Result};
use serde::Serialize;

use super::run::RunView;
use crate::args::Showing;
use crate::table;
use crate::terminal::Terminal;

#[derive(Serialize)]
struct Line<'a> {
    path: String,
    value: Shown,
    serial: u64,
    /// `None` if that run, or what it changed, has been pruned. The value may be older still.
    run: Option<RunView<'a>>,
}

pub fn run(project: &Project, terminal: &Terminal, address: &str, showing: Showing) -> Result {
    let attributes = inspect::blame(project, address, showing.show_sensitive)?;
    let lines = attributes.iter().map(|it| Line {
        path: it.path.to_string(),
        value: Shown::new(&it.value, showing.show_sensitive),
        serial: it.serial,
        run: it.run.as_ref().map(RunView::new),
    });
    if showing.json {
        return terminal.print_json(&lines.collect::<Vec<_>>());
    }
    let mut rows =
        vec![["SERIAL", "TIME", "USER", "COMMIT", "ATTRIBUTE"].map(String::from).to_vec()];
    rows.extend(lines.map(|Line { path, value, serial, run }| {
        let attribute = format!("{path} = {value}");
        match run {
            Some(run) => {
                let (user, commit) = (run.user.unwrap_or("-").into(), run.short_commit());
                vec![serial.to_string(), run.time, user, commit, attribute]
            }
            None => {
                vec![format!("<={serial}"), "(unknown)".into(), "-".into(), "-".into(), attribute]
            }
        }
    }));
    terminal.write(|out| table::write_columns(out, &rows))
}
