//! `esker schema show`, `esker schema diff` and `esker providers schema`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use esker_provider::formats::{Detail, to_json};
use esker_report::schema::{compare, markdown};
use esker_value::schema::Package;
use esker_value::{Diagnostic, Mode};
use serde_json::json;

use super::schema_source::Side;
use crate::Outcome;
use crate::args::{Schema, VariableFlags};
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, command: Schema) -> Outcome<ExitCode> {
    match command {
        Schema::Diff { old, new, json } => return diff(project, &old, &new, json),
        Schema::Show { source: Some(source), type_name, json } => {
            let mut side = Side::find(project, &source)?;
            type_name.map(|name| side.narrow(&name)).transpose()?;
            show(project, &side.packages, json)
        }
        Schema::Show { source: None, json, .. } => list(project, json),
    }?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn in_use(project: &Project<'_>, json: bool, variables: &VariableFlags) -> Outcome {
    if !json {
        let error = Diagnostic::error("`providers schema` prints only JSON");
        return Err(error.help("add -json, or use `esker schema show` for text").into());
    }
    let (config, problems) = project.load(variables)?;
    project.terminal.check(problems)?;
    let state = project.store()?.read()?;
    let packages = project.block_on(project.engine.packages_in_use(&config, &state))??;
    project.terminal.print(&format!("{}\n", to_json(&packages, Detail::Terraform)?))
}

fn show(project: &Project<'_>, packages: &[Package], json: bool) -> Outcome {
    match json {
        true => project.terminal.print_json(&to_json(packages, Detail::Full)?),
        false => {
            project.terminal.print(&packages.iter().map(markdown).collect::<Vec<_>>().join("\n"))
        }
    }
}

/// The built-in providers: their addresses, or all their schemas as JSON.
fn list(project: &Project<'_>, json: bool) -> Outcome {
    let offerings = project.block_on(project.engine.offerings())??;
    let sources: BTreeSet<_> = offerings.into_iter().map(|(source, _)| source).collect();
    if !json {
        return project
            .terminal
            .print(&sources.iter().map(|it| format!("{it}\n")).collect::<String>());
    }
    let packages = sources.iter().map(|it| project.block_on(project.engine.package(it))?);
    show(project, &packages.collect::<Outcome<Vec<_>>>()?, json)
}

fn diff(project: &Project<'_>, old: &str, new: &str, json: bool) -> Outcome<ExitCode> {
    let (mut old, mut new) = (Side::find(project, old)?, Side::find(project, new)?);
    old.narrow_to_match(&new)?;
    new.narrow_to_match(&old)?;
    pair_lone_types(&mut old, &new);
    if old.packages.iter().chain(&new.packages).any(|package| package.lacks_rules) {
        let warning = Diagnostic::warning("Defaults and rules are not compared");
        project.terminal.warn(
            warning
                .detail("The output of `providers schema -json` does not hold them.")
                .help("for a built-in provider, save `esker schema show -json` instead"),
        );
    }
    let found = compare(&old.packages, &new.packages);
    let is_breaking = found.iter().any(|it| it.is_breaking);
    if json {
        let entries = found
            .iter()
            .map(|it| json!({"breaking": it.is_breaking, "path": it.path, "change": it.change}));
        let differences: Vec<_> = entries.collect();
        project.terminal.print_json(
            &json!({"format_version": "1.0", "breaking": is_breaking, "differences": differences}),
        )?;
    } else {
        project.terminal.write(|out| found.iter().try_for_each(|it| writeln!(out, "{it}")))?;
    }
    Ok(ExitCode::from(if is_breaking { 2 } else { 0 }))
}

/// Where each side has one type to offer, the old one takes the new one's name.
fn pair_lone_types(old: &mut Side, new: &Side) {
    let keys = match old.named.clone().zip(new.named.clone()) {
        None => old.only_of(Mode::Managed).zip(new.only_of(Mode::Managed)),
        both => both,
    };
    if let (Some((from, to)), [package]) = (keys, &mut old.packages[..]) {
        let schema = package.types.remove(&from);
        package.types.extend(schema.map(|schema| (to, schema)));
    }
}
