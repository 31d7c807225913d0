//! `state sql`, `state report` and `impact`, over all roots.

use std::process::ExitCode;
use std::sync::Arc;

use esker_project::{Prompter, Result, inspect_all};

use crate::args::{Impact, Report, Sql};
use crate::commands::context::Context;
use crate::commands::history::report::{deliver, document};
use crate::commands::state::{print_answer, print_impact, shown_values};

pub(super) fn sql(context: &Context<'_>, flags: &Sql) -> Result<ExitCode> {
    let (at, reveals) = (flags.at.at, flags.showing.show_sensitive);
    print_answer(context.terminal, flags, || {
        inspect_all::query(&context.roots()?, &prompter(context), &flags.query, at, reveals)
    })?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn impact(context: &Context<'_>, flags: &Impact) -> Result<ExitCode> {
    let (roots, prompter) = (context.roots()?, prompter(context));
    let reached = inspect_all::impact(&roots, &prompter, &flags.address, flags.direction())?;
    print_impact(context.terminal, flags, &reached)?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn report(context: &Context<'_>, flags: &Report) -> Result<ExitCode> {
    let (roots, prompter) = (context.roots()?, prompter(context));
    let reveals = flags.showing.show_sensitive;
    deliver(&context.environment, context.terminal, flags, || {
        if !flags.showing.json {
            return Ok(inspect_all::page(&roots, &prompter, reveals)?.html(reveals)?);
        }
        let overviews = inspect_all::overviews(&roots, &prompter, reveals)?;
        let values =
            Vec::from_iter(overviews.iter().map(|it| shown_values(&it.attributes, reveals)));
        let documents = roots.all().iter().zip(&overviews).zip(&values);
        let documents = documents.map(|((root, overview), values)| {
            document(Some(&root.name), overview, values, reveals)
        });
        Ok(serde_json::to_string_pretty(&documents.collect::<Result<Vec<_>>>()?)? + "\n")
    })?;
    Ok(ExitCode::SUCCESS)
}

fn prompter(context: &Context<'_>) -> Arc<dyn Prompter> {
    context.terminal.clone()
}
