//! `esker console`.

use std::io::IsTerminal;

use esker_core::Console;
use esker_lang::parse_expression;
use esker_project::{Project, Result, evaluate};
use esker_value::Source;

use crate::args;
use crate::terminal::Terminal;

const HELP: &str = "Type an expression to see its value, `type(…)` to see its type, or `exit`.\n";

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &args::Console) -> Result {
    let console = evaluate::console(project, &flags.variables.0)?;
    let is_interactive = std::io::stdin().is_terminal();
    while let Some(text) = read_expression(terminal, is_interactive)? {
        let answer = match text.trim() {
            "" => continue,
            "exit" => break,
            "help" => Ok(HELP.to_owned()),
            _ => answer(&console, terminal, &text),
        };
        match answer {
            Ok(answer) => terminal.print(&answer)?,
            Err(problems) if is_interactive => terminal.report(problems),
            Err(problems) => return Err(problems),
        }
    }
    Ok(())
}

fn answer(console: &Console, terminal: &Terminal, text: &str) -> Result<String> {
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
fn read_expression(terminal: &Terminal, is_interactive: bool) -> Result<Option<String>> {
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
