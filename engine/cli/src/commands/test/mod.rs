//! `esker test`.

mod results;
mod run;
mod scratch;
mod suite;

use std::process::ExitCode;

use results::{Results, Status};
use run::Runner;
pub(super) use suite::Suite;

use crate::Outcome;
use crate::args::{Test, plain_path};
use crate::interrupts::Interrupts;
use crate::loading::{Loading, Purpose};
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Test) -> Outcome<ExitCode> {
    let (main, mut problems) = Loading::new(project, &flags.variables, false).config()?;
    let folder = &flags.folder.test_directory;
    let mut files = esker_lang::read_tests(project.engine.environment(), folder, &mut problems);
    let wanted: Vec<String> = flags.filter.iter().flat_map(|it| plain_path(it)).collect();
    for name in wanted.iter().filter(|name| files.iter().all(|it| it.name != **name)) {
        let warning = esker_value::Diagnostic::warning(format!("There is no test file `{name}`"));
        problems.push(warning.suggest(name, files.iter().map(|it| &it.name)));
    }
    files.retain(|file| wanted.is_empty() || wanted.contains(&file.name));
    let suite =
        Suite::load(project, (main, files), (&flags.variables, Purpose::Using), &mut problems);
    let inputs = suite.inputs(project, (folder, &flags.variables), &mut problems);
    problems.extend(scratch::leftovers());
    project.terminal.check(problems)?;

    let mut results = Results::start(project.terminal, &suite.files)?;
    let interrupts = project.block_on(async { Interrupts::listen() })??;
    interrupts.wait_from_now_on();
    for file in &suite.files {
        let mut runner = Runner::new(project, &suite, file, inputs.clone(), &interrupts);
        let mut runs = Vec::new();
        for run in &file.runs {
            let has_erred = runs.iter().any(|it: &run::Ran| it.status == Status::Error);
            runs.push(match has_erred || interrupts.stop.is_cancelled() {
                true => run::Ran::skipped(),
                false => runner.run(run, flags.verbose),
            });
        }
        // Whatever becomes of the output, what the runs made is destroyed.
        let shown = results.file(file, runs);
        results.clean_up(file, runner.clean_up());
        shown?;
    }
    Ok(super::status(results.finish()? && !interrupts.stop.is_cancelled()))
}
