//! `state sql`.

use esker_state::{Answer, Query, QueryError};
use esker_value::Diagnostic;
use serde_json::Value as Json;

use super::history::{Moment, state_at};
use super::redaction::Shown;
use super::views::{Cell, OF_CONFIGURATION, Rows, VIEWS};
use crate::project::Project;
use crate::result::Result;

pub fn query(
    project: &Project,
    sql: &str,
    at: Option<Moment>,
    shows_sensitive: bool,
) -> Result<Answer> {
    let (query, wanted) = prepare(sql, "", at)?;
    let mut rows = Rows::new(&wanted, shows_sensitive);
    if needs_state(&wanted) {
        rows.add_state(project, &*state_at(project, at)?)?;
    }
    rows.add_configuration(project)?;
    for (view, cells) in rows.rows {
        query.insert(view, shown(cells, shows_sensitive)?)?;
    }
    Ok(query.run().map_err(refusal)?)
}

/// Gives the query with empty views, and the names of those that it reads.
pub(crate) fn prepare<'a>(
    sql: &'a str,
    more_columns: &str,
    at: Option<Moment>,
) -> Result<(Query<'a>, Vec<&'static str>)> {
    let tables =
        VIEWS.map(|(name, columns)| format!("CREATE TABLE {name} ({columns}{more_columns});"));
    let query = Query::new(&tables.concat(), sql).map_err(refusal)?;
    if let Some(view) = OF_CONFIGURATION.iter().find(|view| at.is_some() && query.reads(view)) {
        let error = Diagnostic::error(format!("The view `{view}` cannot be used with `-at`"));
        return Err(error
            .detail("The view comes from the configuration, and the state has no history of the configuration.")
            .into());
    }
    let wanted = VIEWS.iter().map(|(name, _)| *name).filter(|name| query.reads(name)).collect();
    Ok((query, wanted))
}

pub(crate) fn needs_state(wanted: &[&str]) -> bool {
    wanted.is_empty() || wanted.iter().any(|view| !OF_CONFIGURATION.contains(view))
}

pub(crate) fn shown(cells: Vec<Cell>, shows_sensitive: bool) -> Result<Vec<Json>> {
    let cells = cells.into_iter().map(|cell| match cell {
        Cell::Plain(json) => Ok(json),
        Cell::Attributes(value) | Cell::Output(value) => {
            Ok(serde_json::to_string(&Shown::new(&value, shows_sensitive))?.into())
        }
    });
    cells.collect()
}

pub(crate) fn refusal(error: QueryError) -> Diagnostic {
    let views = VIEWS.map(|(name, _)| name).join(", ");
    Diagnostic::error(format!("Cannot run the query: {error}"))
        .help(format!("write one SELECT in SQLite's dialect, over the views {views}"))
}
