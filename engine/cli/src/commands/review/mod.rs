//! `esker review`.

mod base;
mod inquiry;
pub(super) mod why;

use std::io::IsTerminal;
use std::process::ExitCode;

use esker_forge::{Comment, Host, Repository};
use esker_report::review::{Context, Input, Links, Review};
use esker_value::{Diagnostic, Diagnostics, Value};
use inquiry::{Found, Given};

use crate::args::{self, Layout};
use crate::diagnostics::tame;
use crate::project::Project;
use crate::{Outcome, selection};

/// GitHub's limit for a comment, less room for a line that a script may add.
const USUAL_SIZE: usize = 65_000;
const MOST_OBJECTIONS: usize = 20;

pub(super) fn run(project: &Project<'_>, mut flags: args::Review) -> Outcome<ExitCode> {
    // A question would land in the file or the pipe that is to get the review.
    flags.inquiry.planning.input &= std::io::stdout().is_terminal();
    let flags = &flags;
    flags.inquiry.refuse_conflicts(flags.plan.is_some())?;
    if flags.max_size.is_some() && flags.format != Layout::Markdown && !flags.post {
        return Err(Diagnostic::error("`-max-size` is only for Markdown").into());
    }
    let (terminal, repository) = (project.terminal, Repository::discover(crate::environment()));
    let host = match Host::detect(crate::environment()) {
        Err(error) if flags.post => return Err(error.into()),
        host => host.ok(),
    };
    let poster = host.as_ref().filter(|_| flags.post);
    if let Some(host) = poster.filter(|_| flags.plan.is_none()) {
        host.check_work_tree(repository.as_ref())?;
    }
    let head = repository.as_ref().and_then(Repository::head);
    let mut context = Context {
        folder: folder(repository.as_ref()).into(),
        workspace: selection::current(terminal)?,
        commit: head.clone().filter(|_| flags.plan.is_none()),
        has_edits: flags.plan.is_none() && repository.as_ref().is_some_and(Repository::has_edits),
        input: if flags.inquiry.offline { Input::Offline } else { Input::Fresh },
        ..Context::default()
    };
    let mut values = Vec::new();
    let (mut review, errors) =
        match make(project, flags, repository.as_ref(), (&mut context, &mut values)) {
            Ok(review) => (review, None),
            Err(problems) => (Review::failed(context, &problems, &values), Some(problems)),
        };
    if let Some(host) = &host {
        // The checkout may be a temporary merge, and its lines are the ones that were read.
        let read = head.filter(|_| flags.plan.is_none()).unwrap_or(host.commit().into());
        let base = review.context.base.as_ref().map(|base| host.files_url(base));
        review.context.links = Links { commit: Some(host.files_url(&read)), base };
    }
    review.context.commit = poster.map(|host| host.commit().into()).or(review.context.commit);

    let room = poster.map(Host::size_limit);
    let size = flags.max_size.into_iter().chain(room).min().unwrap_or(USUAL_SIZE);
    let is_needed = flags.post || flags.format == Layout::Markdown;
    let markdown = if is_needed { review.markdown(size) } else { String::new() };
    match flags.format {
        Layout::Markdown => terminal.print(&markdown),
        Layout::Html => terminal.print(&review.html()),
        Layout::Json => terminal.print_json(&review),
    }?;
    let has_failed = errors.is_some() || review.has_failed();
    terminal.report(errors.unwrap_or_default());
    poster.iter().try_for_each(|host| post(project, host, &review.context, &markdown))?;
    Ok(if has_failed { ExitCode::FAILURE } else { gate(project, &review, flags) })
}

/// From the repository's root.
pub(super) fn folder(repository: Option<&Repository>) -> &str {
    repository.map_or(".", Repository::folder)
}

/// Fills in the context and the variables' values as it goes, for the review of a failure.
fn make(
    project: &Project<'_>,
    flags: &args::Review,
    repository: Option<&Repository>,
    (context, values): (&mut Context, &mut Vec<Value>),
) -> Outcome<Review> {
    let found = match flags.plan.as_deref().map(|path| inquiry::read(project, path)).transpose()? {
        Some(Given::Review(review)) => return Ok(*review),
        Some(Given::Plan(found)) => *found,
        None => inquiry::plan(project, &flags.inquiry, repository, values)?,
    };
    let Found { input, has_state, base_commit, problems, .. } = &found;
    (context.input, context.has_state, context.base) = (*input, *has_state, base_commit.clone());
    if *input == Input::Fresh && flags.post && !has_state && !flags.new_state {
        return Err(Diagnostic::error("There is no state here, so the review would offer to create everything")
            .detail("A runner starts with no esker.db, unless it is kept outside the checkout.")
            .help("give the job its state, use `-base REF -offline`, or if nothing has been applied yet, add `-new-state`")
            .into());
    }
    found.refuse_empty()?;
    if let Some(config) = found.config().filter(|_| *input != Input::Offline) {
        context.workspace = found.plan().prior.version.workspace.to_string();
        let digest = super::expectation::digest(project, config.clone(), found.plan())?;
        (context.digest, context.digest_parts) = (Some(digest.whole), Some(digest.parts));
    }
    let review = found.with_evidence(|evidence| Review::new(context.clone(), evidence, problems));
    // The process is about to end, which frees a large plan much sooner.
    std::mem::forget(found);
    Ok(review)
}

fn post(project: &Project<'_>, host: &Host, context: &Context, markdown: &str) -> Outcome {
    let Context { folder, workspace, digest, digest_parts, .. } = context;
    let (digest, digest_parts) = (digest.as_deref(), digest_parts.as_deref());
    let comment =
        Comment { folder, workspace, commit: host.commit(), digest, digest_parts, markdown };
    let posted = project.block_on(host.post(comment))??;
    project.terminal.report(Diagnostics::from_iter(posted.warnings));
    posted
        .on
        .iter()
        .for_each(|request| project.terminal.remark(&format!("Posted the review on {request}.\n")));
    Ok(())
}

fn gate(project: &Project<'_>, review: &Review, flags: &args::Review) -> ExitCode {
    let objections = review.objections(&flags.fail_on, &flags.allow.iter().cloned().collect());
    if objections.is_empty() {
        return ExitCode::SUCCESS;
    }
    let mut lines: Vec<String> =
        objections.iter().take(MOST_OBJECTIONS).map(|it| tame(it).to_string()).collect();
    lines.extend(
        (objections.len() > lines.len())
            .then(|| format!("and {} more", objections.len() - MOST_OBJECTIONS)),
    );
    let error =
        Diagnostic::error("The plan has changes that `-fail-on` names").detail(lines.join("\n"));
    project
        .terminal
        .report(error.help("let one that is intended through with `-allow=ADDRESS`").into());
    ExitCode::from(3)
}
