//! `esker plan`, and how every command that plans asks for a plan and shows it.

use std::process::ExitCode;

use esker_plan::{Goal, Plan};
use esker_project::adopt::{self, ConfigFile};
use esker_project::run::{self, PlanRequest, Planned};
use esker_project::{OutputFile, Project, Result, Variables, policy};
use esker_report::counted;
use esker_value::Environment;

use crate::args::{self, Mode, Planning, conflict};
use crate::progress::{Detail, Progress};
use crate::stream;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &args::Plan) -> Result<ExitCode> {
    let file =
        flags.out.as_ref().map(|it| OutputFile::new(project.environment(), it)).transpose()?;
    let config_file = config_file(project.environment(), flags)?;
    let policies = policy::load(project.environment(), terminal, &flags.policies.sources())?;
    let mut request = request(project.environment(), terminal, &flags.mode, &flags.planning)?;
    let reads = watch_reads(terminal);
    request.options.observer = reads.as_ref().map(Progress::observer);
    let planned = match &config_file {
        Some(file) => adopt::plan_and_generate(project, &request, file, |count| {
            terminal.print(&format!(
                "Wrote {} to {}.\n\n",
                counted(count, "resource block"),
                file.name().display()
            ))
        }),
        None => run::plan(project, &request),
    };
    reads.into_iter().for_each(Progress::finish);
    let Planned { config, plan, mut problems } = planned?;
    show(terminal, &plan, flags.planning.show_sensitive)?;
    if let Some(file) = &file {
        problems.keep(run::save_plan(project, &plan, file));
    }
    problems.extend(policy::judge(policies.as_ref(), &plan));
    terminal.check(problems)?;
    if let Some(file) = file.filter(|_| plan.has_changes() && !terminal.is_for_tools()) {
        let name = file.name().to_string_lossy();
        let word = shlex::try_quote(&name).unwrap_or_else(|_| name.clone());
        terminal.print(&format!(
            "\nSaved the plan. To apply exactly these changes, run:\n  esker apply {word}\n"
        ))?;
    }
    let has_changes = plan.has_changes();
    // The process is about to end, which frees a large plan much sooner.
    std::mem::forget((plan, config));
    Ok(ExitCode::from(if flags.detailed_exitcode && has_changes { 2 } else { 0 }))
}

fn config_file(environment: &Environment, flags: &args::Plan) -> Result<Option<ConfigFile>> {
    match (&flags.generate_config_out, flags.mode.goal()) {
        (None, _) => Ok(None),
        (Some(name), Goal::Converge) => Ok(Some(ConfigFile::new(environment, name)?)),
        (Some(_), Goal::Destroy) => Err(conflict("-generate-config-out", "-destroy").into()),
        (Some(_), Goal::Refresh) => Err(conflict("-generate-config-out", "-refresh-only").into()),
    }
}

pub(super) fn request(
    environment: &Environment,
    terminal: &Terminal,
    mode: &Mode,
    flags: &Planning,
) -> Result<PlanRequest> {
    let options = flags.options(mode, environment)?;
    Ok(PlanRequest { options, variables: variables(terminal, flags) })
}

pub(super) fn variables(terminal: &Terminal, flags: &Planning) -> Variables {
    Variables { flags: flags.variables.0.clone(), may_ask: terminal.may_ask(flags.input) }
}

/// Only a stream of JSON shows the reads that planning makes.
pub(super) fn watch_reads(terminal: &Terminal) -> Option<Progress> {
    terminal
        .is_stream()
        .then(|| Progress::start(0, Detail::Json, terminal.label(), Default::default()))
}

pub(super) fn show(terminal: &Terminal, plan: &Plan, show_sensitive: bool) -> Result {
    if plan.is_errored && !plan.has_changes() {
        return Ok(());
    }
    terminal.write(|out| match terminal.is_stream() {
        true => stream::plan(plan).try_for_each(|line| out.write_all(line.as_bytes())),
        false => esker_report::write_plan(out, plan, terminal.style(show_sensitive)),
    })
}
