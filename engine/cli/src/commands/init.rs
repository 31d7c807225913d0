//! `esker init`. It installs what the configuration needs, and starts no provider binary.

use std::collections::BTreeSet;
use std::process::ExitCode;

use esker_install::Installer;
use esker_lang::Config;
use esker_value::{Diagnostics, LANGUAGE_VERSION};
use serde_json::{Value as Json, json};

use super::backend_change;
use super::installing::{self, Steps};
use crate::args::Init;
use crate::project::Project;
use crate::{Outcome, diagnostics};

pub(super) fn run(project: &Project<'_>, flags: &Init) -> Outcome<ExitCode> {
    let steps = Steps::new(project.terminal, flags.json);
    let installer = Installer::new(&steps);
    let loading = installing::loading(project, &installer, flags);
    let (lines, mut problems) = match loading.config_and_inputs() {
        Ok((config, mut problems)) => {
            problems.extend(project.block_on(project.engine.check_providers(&config))?);
            let mut adopted = Vec::new();
            if flags.backend && !problems.has_errors() {
                let root = &config.modules[0].module;
                problems.extend(backend_change::run(project, root, &loading, flags, &mut adopted));
            }
            if !problems.has_errors() {
                problems.keep(installing::providers(project, &installer, &config, flags));
            }
            if !problems.has_errors() {
                adopted.extend(summary(project, &config));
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

fn summary(project: &Project<'_>, config: &Config) -> Vec<String> {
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
    let built_in = config.providers.iter().filter(|it| project.engine.has_built_in(it));
    let providers = built_in.map(|provider| {
        let required =
            config.modules[provider.module].module.required_providers.get(&provider.local_name);
        match required.and_then(|required| required.version.as_ref()) {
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
    let message = |level: &str, text: String, mut fields: Json| {
        fields["@level"] = level.into();
        fields["@message"] = text.into();
        fields["@module"] = "esker.ui".into();
        fields["@timestamp"] = format!("{:.6}", jiff::Timestamp::now()).into();
        format!("{fields}\n")
    };
    let version = json!({ "type": "version", "terraform": LANGUAGE_VERSION, "ui": "1.2" });
    let mut text = message("info", format!("Esker {LANGUAGE_VERSION}"), version);
    text.extend(
        lines.iter().map(|line| message("info", line.clone(), json!({ "type": "output" }))),
    );
    for problem in diagnostics::json::problems(problems.into_iter().collect()) {
        let (level, word) =
            if problem.severity == "error" { ("error", "Error") } else { ("warn", "Warning") };
        text += &message(
            level,
            format!("{word}: {}", problem.summary),
            json!({ "type": "diagnostic", "diagnostic": problem }),
        );
    }
    project.terminal.print(&text)
}
