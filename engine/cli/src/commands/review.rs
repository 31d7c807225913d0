//! `esker review` and `esker drift`.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use esker_project::review::{Comparison, Posting, Reviewed, Reviewer, Source};
use esker_project::{Project, Result};
use esker_report::review::{Input, Review};
use esker_value::{Diagnostic, Diagnostics};

use super::plan;
use crate::args::{self, Layout, Mode, PlanChoice};
use crate::diagnostics::tame;
use crate::terminal::Terminal;

/// GitHub's limit for a comment, less room for a line that a script may add.
const USUAL_SIZE: usize = 65_000;
const MOST_OBJECTIONS: usize = 20;

pub(super) fn run(
    project: &Project,
    terminal: &Terminal,
    mut flags: args::Review,
) -> Result<ExitCode> {
    // A question would land in the file or the pipe that is to get the review.
    flags.choice.planning.input &= std::io::stdout().is_terminal();
    let flags = &flags;
    let reviewer = reviewer(project, flags)?;
    let sources = match flags.plans[..] {
        [] => source(project, terminal, None, &flags.choice).map(|it| vec![it]),
        _ => Ok(flags.plans.iter().cloned().map(Source::File).collect()),
    };
    let Reviewed { review, plan } = reviewer.review(sources, &flags.policies.sources());
    // The process is about to end, which frees a large plan much sooner.
    let errors = plan.map(std::mem::forget).err();
    publish(terminal, &reviewer, &review, flags, errors)
}

pub(super) fn reviewer<'a>(project: &'a Project, flags: &args::Review) -> Result<Reviewer<'a>> {
    flags.choice.refuse_conflicts(!flags.plans.is_empty())?;
    if flags.max_size.is_some() && flags.format != Layout::Markdown && !flags.post {
        return Err(Diagnostic::error("`-max-size` is only for Markdown").into());
    }
    let input = if flags.choice.offline { Input::Offline } else { Input::Fresh };
    let posting = flags.post.then_some(Posting { allows_no_state: flags.new_state });
    Reviewer::new(project, flags.plans.is_empty().then_some(input), posting)
}

/// Prints the review and then the errors, posts it if that is asked for, and gives the verdict.
pub(super) fn publish(
    terminal: &Terminal,
    reviewer: &Reviewer<'_>,
    review: &Review,
    flags: &args::Review,
    errors: Option<Diagnostics>,
) -> Result<ExitCode> {
    let size =
        flags.max_size.into_iter().chain(reviewer.size_limit(review)).min().unwrap_or(USUAL_SIZE);
    let is_needed = flags.post || flags.format == Layout::Markdown;
    let markdown = if is_needed { review.markdown(size) } else { String::new() };
    print(terminal, review, flags.format, &markdown)?;
    let has_failed = errors.is_some() || review.has_failed();
    terminal.report(errors.unwrap_or_default());
    if let Some(request) = reviewer.post(&review.context, &markdown)? {
        terminal.remark(&format!("Posted the review on {request}.\n"));
    }
    Ok(if has_failed { ExitCode::FAILURE } else { gate(terminal, review, flags) })
}

pub(super) fn drift(
    project: &Project,
    terminal: &Terminal,
    mut flags: args::Drift,
) -> Result<ExitCode> {
    flags.refuse_conflicts()?;
    flags.planning.input &= std::io::stdout().is_terminal();
    let request = plan::request(project.environment(), terminal, &Mode::default(), &flags.planning);
    let Reviewed { review, plan } =
        Reviewer::new(project, Some(Input::Drift), None)?.drift(request, flags.since.as_deref());
    let status = print_drift(terminal, &review, &flags)?;
    plan.map(|_| status)
}

pub(super) fn print_drift(
    terminal: &Terminal,
    review: &Review,
    flags: &args::Drift,
) -> Result<ExitCode> {
    print(terminal, review, flags.format, &review.markdown(flags.max_size.unwrap_or(USUAL_SIZE)))?;
    Ok(ExitCode::from(if review.has_failed() {
        1
    } else if review.has_new_drift() {
        2
    } else {
        0
    }))
}

fn print(terminal: &Terminal, review: &Review, format: Layout, markdown: &str) -> Result {
    match format {
        Layout::Markdown => terminal.print(markdown),
        Layout::Html => terminal.print(&review.html()),
        Layout::Json => terminal.print_json(review),
    }
}

pub(super) fn source(
    project: &Project,
    terminal: &Terminal,
    file: Option<&Path>,
    flags: &PlanChoice,
) -> Result<Source> {
    if let Some(file) = file {
        return Ok(Source::File(file.into()));
    }
    let request = plan::request(project.environment(), terminal, &flags.mode, &flags.planning)?;
    let comparison =
        flags.base.clone().map(|revision| Comparison { revision, is_offline: flags.offline });
    Ok(Source::Fresh(Box::new(request), comparison))
}

fn gate(terminal: &Terminal, review: &Review, flags: &args::Review) -> ExitCode {
    let objections = review.objections(&flags.fail_on, &flags.allow.iter().cloned().collect());
    if review.denials() > 0 {
        terminal.report(
            Diagnostic::error("A policy denies the plan")
                .detail("See the review for the reason.")
                .into(),
        );
    }
    if objections.is_empty() {
        return ExitCode::from(if review.denials() > 0 { 3 } else { 0 });
    }
    let mut lines: Vec<String> =
        objections.iter().take(MOST_OBJECTIONS).map(|it| tame(it).to_string()).collect();
    lines.extend(
        (objections.len() > lines.len())
            .then(|| format!("and {} more", objections.len() - MOST_OBJECTIONS)),
    );
    let error =
        Diagnostic::error("The plan has changes that `-fail-on` forbids").detail(lines.join("\n"));
    terminal.report(error.help("if a change is intended, allow it with `-allow=ADDRESS`").into());
    ExitCode::from(3)
}
