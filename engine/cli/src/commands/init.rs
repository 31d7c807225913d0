//! `esker init`. It installs what the configuration needs, and starts no provider binary.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::Arc;

use esker_core::Engine;
use esker_install::Installer;
use esker_lang::Config;
use esker_value::{Diagnostic, Diagnostics};
use serde_json::json;

use super::backend_change;
use super::installing::{self, Steps};
use super::test::Suite;
use crate::args::Init;
use crate::loading::Loading;
use crate::project::Project;
use crate::{Outcome, stream};

pub(super) fn run(project: &Project<'_>, flags: &Init) -> Outcome<ExitCode> {
    let steps = Steps::new(project.terminal, flags.json);
    let installer = installing::installer(project, &steps);
    let loading = Loading::new(project, &flags.variables, false)
        .for_purpose(installing::purpose(&installer, flags));
    let (lines, mut problems) = match loading.config_and_inputs() {
        Ok((config, mut problems)) => {
            if let Some(engine) = problems.keep(installing::engine(project, &[&config], flags)) {
                problems.extend(project.block_on(engine.check_providers(&config))?);
            }
            let mut adopted = Vec::new();
            if flags.backend && !problems.has_errors() {
                let root = &config.modules[0].module;
                problems.extend(backend_change::run(project, root, &loading, flags, &mut adopted));
            }
            if !problems.has_errors() {
                let suite = tests(project, &installer, &config, flags, &mut problems);
                let installed = installing::providers(project, &installer, &suite.configs(), flags);
                if let Some(engine) = problems.keep(installed) {
                    adopted.extend(summary(&engine, &config));
                }
            }
            (adopted, problems)
        }
        Err(problems) => (Vec::new(), problems),
    };
    let (earlier_lines, warnings) = steps.finish();
    let lines = [earlier_lines, lines].concat();
    problems.extend(warnings);
    if flags.json {
        let is_success = !problems.has_errors();
        return print_json(project, &lines, problems).map(|()| super::status(is_success));
    }
    if problems.has_errors() {
        lines.iter().try_for_each(|line| project.terminal.print(&format!("{line}\n")))?;
    }
    project.terminal.check(problems)?;
    project.terminal.print(&(lines.join("\n") + "\n")).map(|()| ExitCode::SUCCESS)
}

/// Installs the tests' own modules. A fault in a test must not keep anyone from planning.
fn tests(
    project: &Project<'_>,
    installer: &Installer<'_>,
    config: &Arc<Config>,
    flags: &Init,
    problems: &mut Diagnostics,
) -> Suite {
    let mut faults = Diagnostics::new();
    let files = esker_lang::read_tests(
        project.engine.environment(),
        &flags.tests.test_directory,
        &mut faults,
    );
    let how = (&flags.variables, installing::purpose(installer, flags));
    let suite = Suite::load(project, (config.clone(), files), how, &mut faults);
    let first = faults.iter().find(|it| it.is_error());
    problems.extend(
        first.map(|it| Diagnostic::warning("The tests cannot be run").detail(it.to_string())),
    );
    suite
}

fn summary(engine: &Engine, config: &Config) -> Vec<String> {
    if config.modules[0].module.files.is_empty() {
        return vec![
            "Esker initialized in an empty directory! Add a .hcl or .tf file to begin.".into(),
        ];
    }
    let modules = config
        .modules
        .iter()
        .skip(1)
        .map(|module| format!("- {} is in {}", module.path, module.dir));
    let built_in = config.providers.iter().filter(|it| engine.has_built_in(it));
    let providers = built_in.map(|provider| {
        let required =
            config.modules[provider.module].module.required_providers.get(&provider.local_name);
        let is_stand_in =
            engine.stand_ins().any(|(source, _)| source.is_same_provider(&provider.address.source));
        match required.and_then(|required| required.version.as_ref()).filter(|_| !is_stand_in) {
            Some(version) => format!(
                "- provider {} is built in, so the constraint {version:?} selects nothing",
                provider.local_name
            ),
            None => format!("- provider {} is built in", provider.local_name),
        }
    });
    let done = "Esker has been successfully initialized!".to_owned();
    modules.chain(providers.collect::<BTreeSet<_>>()).chain([done]).collect()
}

/// A line for each message, as in Terraform's machine-readable output.
fn print_json(project: &Project<'_>, lines: &[String], problems: Diagnostics) -> Outcome {
    let lines = lines.iter().map(|line| stream::message("output", line, json!({})));
    let problems = stream::problems(problems.into_iter().collect(), &json!({}));
    project.terminal.print(&(stream::version() + &lines.collect::<String>() + &problems))
}
