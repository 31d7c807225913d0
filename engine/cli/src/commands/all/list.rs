//! `esker roots`.

use std::collections::BTreeSet;

use esker_project::Result;
use esker_project::roots::{self, Roots};
use serde::Serialize;

use crate::commands::context::Context;
use crate::{args, table};

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    path: &'a str,
    workspace: Option<&'a str>,
    /// Paths.
    depends_on: BTreeSet<&'a str>,
    depends_on_names: Vec<&'a str>,
    may_depend_on_names: Vec<&'a str>,
    affected: bool,
    reason: Option<&'a str>,
}

pub(super) fn run(context: &Context<'_>, flags: &args::Roots) -> Result {
    let roots = context.any_roots()?;
    let reasons = flags.base.as_ref().map(|it| roots::affected(&roots, it)).transpose()?;
    let listed =
        Vec::from_iter((0..roots.all().len()).map(|at| listed(&roots, at, reasons.as_deref())));
    if flags.json {
        return context.terminal.print_json(&listed);
    } else if listed.is_empty() {
        return context.terminal.print("There is no root module in this folder or below it.\n");
    }
    let has_names = listed.iter().any(|it| it.name != it.path);
    let has_workspaces = listed.iter().any(|it| it.workspace != Some("default"));
    let shown = [true, has_names, has_workspaces, true, flags.base.is_some()];
    let heading = ["Root", "Folder", "Workspace", "Depends on", "Affected"].map(String::from);
    let rows = listed.iter().map(|it| {
        let doubts = it.may_depend_on_names.iter().map(|it| format!("perhaps {it}"));
        let reads =
            Vec::from_iter(it.depends_on_names.iter().map(|it| it.to_string()).chain(doubts));
        let reason = it.reason.map_or("no".into(), |it| format!("yes: {it}"));
        [
            it.name.into(),
            it.path.into(),
            it.workspace.unwrap_or("?").into(),
            reads.join(", "),
            reason,
        ]
    });
    let cells =
        |row: [String; 5]| row.into_iter().zip(shown).filter(|it| it.1).map(|it| it.0).collect();
    let rows = Vec::from_iter([heading].into_iter().chain(rows).map(cells));
    context.terminal.write(|out| table::write_columns(out, &rows))
}

/// With no base to compare with, every root counts as affected.
fn listed<'a>(
    roots: &'a Roots<'_>,
    at: usize,
    reasons: Option<&'a [Option<String>]>,
) -> Listed<'a> {
    let (all, root) = (roots.all(), &roots.all()[at]);
    Listed {
        name: &root.name,
        path: &root.path,
        workspace: root.workspace.as_deref(),
        depends_on: roots.depends_on(at).map(|it| &*all[it].path).collect(),
        depends_on_names: roots.depends_on(at).map(|it| &*all[it].name).collect(),
        may_depend_on_names: roots.may_depend_on(at).map(|it| &*all[it].name).collect(),
        affected: reasons.is_none_or(|it| it[at].is_some()),
        reason: reasons.and_then(|it| it[at].as_deref()),
    }
}
