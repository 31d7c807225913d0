//! `esker console`.

use std::io::IsTerminal;
use std::process::ExitCode;

use esker_core::{Console, Missing, resolve_variables};
use esker_lang::parse_expression;
use esker_value::Source;

use crate::Outcome;
use crate::args;
use crate::loading::Loading;
use crate::project::Project;
use crate::terminal::Terminal;

const HELP: &str = "Type an expression to see its value, `type(…)` to see its type, or `exit`.\n";

pub(super) fn run(project: &Project<'_>, flags: &args::Console) -> Outcome<ExitCode> {
    let (terminal, state) = (project.terminal, super::adoption::store_to_read(project)?.read()?);
    let loading = Loading::new(project, &flags.variables, false);
    let (config, mut problems) = loading.config()?;
    let root = &config.modules[0].module;
    let (inputs, input_problems) = loading.into_inputs(root);
    problems.extend(input_problems);
    let (variables, variable_problems) = resolve_variables(root, &inputs, Missing::Unknown);
    problems.extend(variable_problems);
    terminal.check(problems)?;
    // What does not evaluate is unknown, so the console can help to find out why.
    let (console, problems) = project.block_on(project.engine.console(config, variables, state))?;
    terminal.report(problems);

    let is_interactive = std::io::stdin().is_terminal();
    while let Some(text) = read_expression(terminal, is_interactive)? {
        let answer = match text.trim() {
            "" => continue,
            "exit" => break,
            "help" => Ok(HELP.to_owned()),
            _ => evaluate(&console, terminal, &text),
        };
        match answer {
            Ok(answer) => terminal.print(&answer)?,
            Err(problems) if is_interactive => terminal.report(problems),
            Err(problems) => return Err(problems),
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn evaluate(console: &Console, terminal: &Terminal, text: &str) -> Outcome<String> {
    let parse = |text: &str| parse_expression(Source::new("<console>", text));
    let call = text.trim().strip_prefix("type(").and_then(|rest| rest.strip_suffix(')'));
    if let Some(argument) = call.and_then(|argument| parse(argument).ok()) {
        let value = console.evaluate(&argument)?;
        // An object's type names its keys, which may be secret.
        let is_secret = value.deep_marks().is_secret();
        return Ok(if is_secret { value.ty().describe() } else { value.ty().to_string() } + "\n");
    }
    Ok(esker_report::value_text(&console.evaluate(&parse(text)?)?, terminal.style(false)) + "\n")
}

/// Reads lines until every bracket is closed.
fn read_expression(terminal: &Terminal, is_interactive: bool) -> Outcome<Option<String>> {
    let mut text = String::new();
    loop {
        let prompt = if text.is_empty() { "> " } else { "… " };
        let Some(line) = terminal.ask(if is_interactive { prompt } else { "" }, false)? else {
            return Ok((!text.is_empty()).then_some(text));
        };
        text.extend([&line, "\n"]);
        if !esker_lang::is_unfinished(&text) {
            return Ok(Some(text));
        }
    }
}
