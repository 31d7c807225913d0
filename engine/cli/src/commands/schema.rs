//! `esker schema show`, `esker schema diff`, `esker providers schema` and `esker metadata functions`.

use std::process::ExitCode;

use esker_project::{Project, Result, evaluate, schemas};
use esker_provider::formats::{Detail, to_json};
use esker_report::schema::markdown;
use esker_value::Diagnostic;
use esker_value::schema::Package;
use serde_json::json;

use crate::args::{Schema, VariableFlags};
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, command: Schema) -> Result<ExitCode> {
    match command {
        Schema::Diff { old, new, json } => return diff(project, terminal, &old, &new, json),
        Schema::Show { source: Some(source), type_name, json } => {
            show(terminal, &schemas::named(project, &source, type_name.as_deref())?, json)
        }
        Schema::Show { source: None, json: true, .. } => {
            show(terminal, &schemas::built_in(project)?, true)
        }
        Schema::Show { source: None, .. } => {
            let sources = schemas::sources(project)?;
            terminal.print(&sources.iter().map(|it| format!("{it}\n")).collect::<String>())
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn in_use(
    project: &Project,
    terminal: &Terminal,
    json: bool,
    variables: &VariableFlags,
) -> Result {
    if !json {
        let error = Diagnostic::error("`providers schema` prints only JSON");
        return Err(error.help("add -json, or use `esker schema show` for text").into());
    }
    let packages = schemas::in_use(project, &variables.0)?;
    terminal.print(&format!("{}\n", to_json(&packages, Detail::Terraform)?))
}

pub(super) fn functions(project: &Project, terminal: &Terminal, json: bool) -> Result {
    if !json {
        return Err(Diagnostic::error("`metadata functions` prints only JSON")
            .help("add -json")
            .into());
    }
    let document =
        json!({ "format_version": "1.0", "function_signatures": evaluate::functions(project) });
    terminal.print(&format!("{document}\n"))
}

fn show(terminal: &Terminal, packages: &[Package], json: bool) -> Result {
    match json {
        true => terminal.print_json(&to_json(packages, Detail::Full)?),
        false => terminal.print(&packages.iter().map(markdown).collect::<Vec<_>>().join("\n")),
    }
}

fn diff(
    project: &Project,
    terminal: &Terminal,
    old: &str,
    new: &str,
    json: bool,
) -> Result<ExitCode> {
    let found = schemas::differences(project, old, new)?;
    let is_breaking = found.iter().any(|it| it.is_breaking);
    if json {
        let entries = found
            .iter()
            .map(|it| json!({"breaking": it.is_breaking, "path": it.path, "change": it.change}));
        let differences: Vec<_> = entries.collect();
        terminal.print_json(
            &json!({"format_version": "1.0", "breaking": is_breaking, "differences": differences}),
        )?;
    } else {
        terminal.write(|out| found.iter().try_for_each(|it| writeln!(out, "{it}")))?;
    }
    Ok(ExitCode::from(if is_breaking { 2 } else { 0 }))
}
