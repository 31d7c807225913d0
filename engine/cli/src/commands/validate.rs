//! `esker validate`.

use std::process::ExitCode;

use esker_lang::InputFlag;
use esker_project::{Project, Result, evaluate};
use esker_value::Diagnostics;
use serde::Serialize;

use crate::args::Validate;
use crate::diagnostics::json::{self, Problem};
use crate::terminal::Terminal;

#[derive(Serialize)]
pub(super) struct Verdict {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    format_version: &'static str,
    pub valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<Problem>,
}

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Validate) -> Result<ExitCode> {
    let problems = problems(project, flags, &flags.variables.0)?;
    if !flags.json {
        let remark = if problems.is_empty() { "" } else { ", but there were some warnings" };
        terminal.check(problems)?;
        terminal.print(&format!("Success! The configuration is valid{remark}.\n"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let verdict = Verdict::new(problems);
    terminal.print_json(&verdict)?;
    Ok(ExitCode::from(u8::from(!verdict.valid)))
}

pub(super) fn problems(
    project: &Project,
    flags: &Validate,
    variables: &[InputFlag],
) -> Result<Diagnostics> {
    let tests = (!flags.no_tests).then_some(flags.tests.test_directory.as_str());
    evaluate::validate(project, variables, tests, flags.query)
}

impl Verdict {
    pub fn new(problems: Diagnostics) -> Self {
        let diagnostics = json::problems(problems.into_iter().collect());
        let error_count = diagnostics.iter().filter(|problem| problem.severity == "error").count();
        let (valid, warning_count) = (error_count == 0, diagnostics.len() - error_count);
        Self { root: None, format_version: "1.0", valid, error_count, warning_count, diagnostics }
    }
}
