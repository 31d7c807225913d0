//! `esker validate`.

use std::process::ExitCode;

use esker_project::{Project, Result, evaluate};
use serde::Serialize;

use crate::args::Validate;
use crate::diagnostics::json::{self, Problem};
use crate::terminal::Terminal;

#[derive(Serialize)]
struct Verdict {
    format_version: &'static str,
    valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<Problem>,
}

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Validate) -> Result<ExitCode> {
    let tests = (!flags.no_tests).then_some(flags.tests.test_directory.as_str());
    let problems = evaluate::validate(project, &flags.variables.0, tests)?;
    if !flags.json {
        let remark = if problems.is_empty() { "" } else { ", but there were some warnings" };
        terminal.check(problems)?;
        terminal.print(&format!("Success! The configuration is valid{remark}.\n"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let diagnostics = json::problems(problems.into_iter().collect());
    let error_count = diagnostics.iter().filter(|problem| problem.severity == "error").count();
    let (valid, warning_count) = (error_count == 0, diagnostics.len() - error_count);
    terminal.print_json(&Verdict {
        format_version: "1.0",
        valid,
        error_count,
        warning_count,
        diagnostics,
    })?;
    Ok(ExitCode::from(u8::from(!valid)))
}
