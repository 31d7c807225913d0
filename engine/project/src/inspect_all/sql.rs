//! `state sql -all`.

use std::sync::Arc;

use esker_state::Answer;
use esker_value::Diagnostic;

use super::reading::read_each;
use super::upstream_secrets;
use crate::inspect::Moment;
use crate::inspect::sql::{needs_state, prepare, refusal, shown};
use crate::inspect::views::{Cell, Rows};
use crate::prompter::Prompter;
use crate::result::Result;
use crate::roots::Roots;

/// Each view has the root's name as its last column.
pub fn query(
    roots: &Roots<'_>,
    prompter: &Arc<dyn Prompter>,
    sql: &str,
    at: Option<Moment>,
    shows_sensitive: bool,
) -> Result<Answer> {
    if let Some(Moment::Serial(_)) = at {
        let error = Diagnostic::error("With `-all`, `-at` takes a time and not a serial");
        return Err(error.detail("Each root module has its own serials.").into());
    }
    let (query, wanted) = prepare(sql, ", root TEXT", at)?;
    let has_values = wanted.iter().any(|view| ["resources", "outputs"].contains(view));
    let found = read_each(roots, prompter, |root| {
        let mut rows = Rows::new(&wanted, shows_sensitive);
        let state = if needs_state(&wanted) { root.state(at)? } else { None };
        state.iter().try_for_each(|state| rows.add_state(&root.project, &**state))?;
        rows.add_configuration(&root.project)?;
        Ok((rows.rows, upstream_secrets::output_values(state.as_deref().filter(|_| has_values))?))
    })?;
    let (rows, outputs): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    for (at, rows) in rows.into_iter().enumerate() {
        let finder = upstream_secrets::finder(roots, at, &outputs);
        for (view, mut cells) in rows {
            cells.iter_mut().for_each(|cell| cell.conceal(&finder));
            cells.push(Cell::Plain(roots.all()[at].name.as_str().into()));
            query.insert(view, shown(cells, shows_sensitive)?)?;
        }
    }
    Ok(query.run().map_err(refusal)?)
}
