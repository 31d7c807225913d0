//! `esker state log`.

use esker_project::{Project, Result, inspect};
use esker_state::{Action, Effect};

use super::run::{ChangeView, Entry, entries, sign};
use crate::table;
use crate::terminal::Terminal;

pub fn run(
    project: &Project,
    terminal: &Terminal,
    filter: Option<&str>,
    limit: Option<usize>,
    json: bool,
) -> Result {
    let log = inspect::log(project, filter)?;
    let is_wanted =
        |it: &Entry<'_>| filter.is_none() || it.changes.iter().flatten().next().is_some();
    let listed = entries(&log).filter(is_wanted).take(limit.unwrap_or(usize::MAX));
    if json {
        return terminal.print_json(&listed.collect::<Vec<_>>());
    }
    let heading =
        ["SERIAL", "TIME", "USER", "COMMIT", "OUTCOME", "CHANGES", "COMMAND", "REQUEST", "CI JOB"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows.extend(listed.map(|Entry { run, changes, pull_request, .. }| {
        vec![
            run.serial.to_string(),
            run.time.clone(),
            run.user.unwrap_or("-").into(),
            run.short_commit(),
            run.outcome.into(),
            changes.as_deref().map_or("(unknown)".into(), tally),
            run.command.into(),
            pull_request.unwrap_or("-".into()),
            run.ci_job.unwrap_or("-").into(),
        ]
    }));
    // Only runs in CI fill the last two columns.
    for column in (heading.len() - 2..heading.len()).rev() {
        if rows[1..].iter().all(|row| row[column] == "-") {
            rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }
    terminal.write(|out| table::write_columns(out, &rows))
}

/// Of an apply, what it did to objects. Of any other run, what it did to records.
fn tally(changes: &[ChangeView]) -> String {
    let count = |fits: &dyn Fn(&&ChangeView) -> bool| changes.iter().filter(fits).count();
    if changes.iter().all(|it| it.effect.is_none()) {
        let actions = [Action::Create, Action::Update, Action::Delete];
        return actions
            .map(|action| format!("{}{}", sign(action), count(&|it| it.action == action)))
            .join(" ");
    }
    // A move ends one record, and begins another.
    let of = |effect| {
        count(&|it| {
            it.effect == Some(effect) && (effect != Effect::Move || it.action != Action::Delete)
        })
    };
    let others = [
        (Effect::Replace, "replaced"),
        (Effect::Import, "imported"),
        (Effect::Move, "moved"),
        (Effect::Forget, "forgotten"),
        (Effect::Refresh, "refreshed"),
    ];
    let others = others
        .into_iter()
        .filter(|it| of(it.0) > 0)
        .map(|(effect, word)| format!(", {} {word}", of(effect)));
    format!(
        "+{} ~{} -{}{}",
        of(Effect::Create),
        of(Effect::Update),
        of(Effect::Destroy),
        others.collect::<String>()
    )
}
