//! `esker validate`.

use std::process::ExitCode;

use serde::Serialize;

use crate::Outcome;
use crate::args::Validate;
use crate::diagnostics::json::{self, Problem};
use crate::project::Project;

#[derive(Serialize)]
struct Verdict {
    format_version: &'static str,
    valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<Problem>,
}

pub(super) fn run(project: &Project<'_>, flags: &Validate) -> Outcome<ExitCode> {
    let problems = match project.load(&flags.variables) {
        Ok((config, mut problems)) => {
            problems.extend(project.block_on(project.engine.validate(config))?);
            problems
        }
        Err(problems) => problems,
    };
    if !flags.json {
        let remark = if problems.is_empty() { "" } else { ", but there were some warnings" };
        project.terminal.check(problems)?;
        project.terminal.print(&format!("Success! The configuration is valid{remark}.\n"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let diagnostics = json::problems(problems.into_iter().collect());
    let error_count = diagnostics.iter().filter(|problem| problem.severity == "error").count();
    let (valid, warning_count) = (error_count == 0, diagnostics.len() - error_count);
    project.terminal.print_json(&Verdict {
        format_version: "1.0",
        valid,
        error_count,
        warning_count,
        diagnostics,
    })?;
    Ok(super::status(valid))
}
