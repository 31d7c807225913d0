//! The commands that read one state: `state list`, `show`, `sql` and `pull`, and `impact`.

use esker_project::inspect::{self, Found, Moment, Reached};
use esker_project::manage::transfer::{self, Pull};
use esker_project::{Project, Result};
use esker_state::{Answer, Objects};
use esker_value::{Diagnostic, Value, printable};
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::show;
use crate::args::{Impact, Showing, Sql};
use crate::table;
use crate::terminal::Terminal;

pub(super) fn list(
    project: &Project,
    terminal: &Terminal,
    filters: &[String],
    id: Option<&str>,
    at: Option<Moment>,
    json: bool,
) -> Result {
    let addresses = inspect::list(project, filters, id, at)?;
    match json {
        true => terminal.print_json(&Vec::from_iter(addresses.iter().map(ToString::to_string))),
        false => terminal.write(|out| addresses.iter().try_for_each(|it| writeln!(out, "{it}"))),
    }
}

pub(super) fn show(
    project: &Project,
    terminal: &Terminal,
    text: &str,
    at: Option<Moment>,
    showing: Showing,
) -> Result {
    let Found { objects: found, is_glob } =
        inspect::find(project, text, at, showing.show_sensitive)?;
    if !showing.json {
        return show::print_objects(
            terminal,
            &found.objects,
            &found.schemas,
            showing.show_sensitive,
        );
    }
    let values = shown_values(&found.values()?, showing.show_sensitive);
    let resources = resources(&found.objects, &values)?;
    let json = if is_glob {
        serde_json::to_string(&resources)
    } else {
        serde_json::to_string(&resources[0])
    };
    terminal.print(&(json? + "\n"))
}

/// With placeholders for the secrets, unless they are asked for.
pub(super) fn shown_values(values: &[Value], reveals: bool) -> Vec<Value> {
    if reveals { values.to_vec() } else { values.iter().map(Value::masked).collect() }
}

/// Each object as in `show -json`, with its value.
pub(super) fn resources<'a>(
    objects: &'a Objects,
    values: &'a [Value],
) -> Result<Vec<impl Serialize + 'a>> {
    let all = objects.iter().zip(values);
    all.map(|((key, object), value)| Ok(esker_plan::json::resource(key, object, value)?)).collect()
}

pub(super) fn pull(
    project: &Project,
    terminal: &Terminal,
    allow_incomplete: bool,
    at: Option<Moment>,
) -> Result {
    let which = match (allow_incomplete, at) {
        (true, Some(_)) => {
            let error = Diagnostic::error("`-allow-incomplete` and `-at` cannot be used together");
            return Err(error.into());
        }
        (true, None) => Pull::Salvage,
        (false, at) => at.map_or(Pull::Current, Pull::At),
    };
    transfer::pull(project, which)?.map_or(Ok(()), |file| terminal.print_exact(&file))
}

pub(super) fn impact(project: &Project, terminal: &Terminal, flags: &Impact) -> Result {
    print_impact(terminal, flags, &inspect::impact(project, &flags.address, flags.direction())?)
}

pub(super) fn print_impact(terminal: &Terminal, flags: &Impact, reached: &[Reached]) -> Result {
    if flags.json {
        return terminal.print_json(&reached);
    }
    let text = &flags.address;
    terminal.write(|out| {
        match reached.is_empty() {
            true if flags.reverse => writeln!(out, "{text} depends on nothing in the state.")?,
            true => writeln!(out, "Nothing in the state depends on {text}.")?,
            false => {}
        }
        reached.chunk_by(|a, b| a.depth == b.depth).try_for_each(|level| {
            writeln!(out, "Depth {}:", level[0].depth)?;
            level.iter().try_for_each(|Reached { root, address, .. }| match root {
                Some(root) => writeln!(out, "  {}: {address}", printable(root)),
                None => writeln!(out, "  {address}"),
            })
        })
    })
}

pub(super) fn sql(project: &Project, terminal: &Terminal, flags: &Sql) -> Result {
    let answer =
        || inspect::query(project, &flags.query, flags.at.at, flags.showing.show_sensitive);
    print_answer(terminal, flags, answer)
}

pub(super) fn print_answer(
    terminal: &Terminal,
    &Sql { csv, showing, .. }: &Sql,
    answer: impl FnOnce() -> Result<Answer>,
) -> Result {
    if csv && showing.json {
        return Err(Diagnostic::error("`-csv` and `-json` cannot be used together").into());
    }
    let Answer { columns, rows } = answer()?;
    if showing.json {
        let records: Vec<_> = rows.iter().map(|row| Record(&columns, row)).collect();
        return terminal.print_json(&records);
    }
    let text = |cell| match cell {
        Json::Null => String::new(),
        Json::String(text) if csv => table::csv_text(&text),
        Json::String(text) => text,
        number => number.to_string(),
    };
    let rows = rows.into_iter().map(|row| row.into_iter().map(text).collect());
    let heading = columns.into_iter().map(Json::String).map(text).collect();
    let rows: Vec<Vec<String>> = std::iter::once(heading).chain(rows).collect();
    let write = if csv { table::write_csv } else { table::write_columns };
    terminal.write(|out| write(out, &rows))
}

/// A row as an object, with its columns in their order.
struct Record<'a>(&'a [String], &'a [Json]);

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}
