//! `esker state log`.

use esker_project::{Project, Result, inspect};
use esker_state::Action;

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
    let has_jobs = log.runs().iter().any(|run| run.provenance.ci_job.is_some());
    let heading = ["SERIAL", "TIME", "USER", "COMMIT", "OUTCOME", "CHANGES", "COMMAND", "CI JOB"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows.extend(listed.map(|Entry { run, changes }| {
        vec![
            run.serial.to_string(),
            run.time.clone(),
            run.user.unwrap_or("-").into(),
            run.short_commit(),
            run.outcome.into(),
            changes.as_deref().map_or("(pruned)".into(), tally),
            run.command.into(),
            run.ci_job.unwrap_or("-").into(),
        ]
    }));
    rows.iter_mut().for_each(|row| row.truncate(heading.len() - usize::from(!has_jobs)));
    terminal.write(|out| table::write_columns(out, &rows))
}

fn tally(changes: &[ChangeView]) -> String {
    let count = |action| changes.iter().filter(|change| change.action == action).count();
    let actions = [Action::Create, Action::Update, Action::Delete];
    actions.map(|action| format!("{}{}", sign(action), count(action))).join(" ")
}
