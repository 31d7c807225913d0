//! The schemas of providers: those that are built in, those in use, and those in a file.

mod named;

use std::collections::BTreeSet;

use esker_lang::InputFlag;
use esker_report::schema::{Difference, compare};
use esker_value::schema::Package;
use esker_value::{Diagnostic, ProviderSource};
use named::NamedSchemas;

use crate::evaluate;
use crate::project::Project;
use crate::result::Result;

/// The providers that are built in or installed.
pub fn sources(project: &Project) -> Result<BTreeSet<ProviderSource>> {
    Ok(built_in_sources(project)?.into_iter().chain(named::installed(project)).collect())
}

fn built_in_sources(project: &Project) -> Result<BTreeSet<ProviderSource>> {
    let offerings = project.block_on(project.engine().offerings())??;
    Ok(offerings.into_iter().map(|(source, _)| source).collect())
}

pub fn built_in(project: &Project) -> Result<Vec<Package>> {
    built_in_sources(project)?
        .iter()
        .map(|it| project.block_on(project.engine().package(it))?)
        .collect()
}

/// Of the providers that the configuration and the state use.
pub fn in_use(project: &Project, variables: &[InputFlag]) -> Result<Vec<Package>> {
    let config = evaluate::config(project, variables)?;
    let state = project.state().unchecked()?.read()?;
    project.block_on(project.engine().packages_in_use(&config, &state))?
}

/// `name` is a built-in or installed provider, one of its types, a file, or `FILE:TYPE`.
pub fn named(project: &Project, name: &str, only_type: Option<&str>) -> Result<Vec<Package>> {
    let mut found = NamedSchemas::find(project, name)?;
    only_type.map(|name| found.narrow(name)).transpose()?;
    Ok(found.into_packages())
}

/// What changes from one named schema to another.
pub fn differences(project: &Project, old: &str, new: &str) -> Result<Vec<Difference>> {
    let (mut old, mut new) = (NamedSchemas::find(project, old)?, NamedSchemas::find(project, new)?);
    old.narrow_to_match(&new)?;
    new.narrow_to_match(&old)?;
    old.rename_lone_type(&new);
    let (old, new) = (old.into_packages(), new.into_packages());
    if old.iter().chain(&new).any(|package| package.lacks_rules) {
        let warning = Diagnostic::warning("Defaults and rules are not compared");
        project.prompter().warn(
            warning
                .detail("The output of `providers schema -json` does not include them.")
                .help("for a built-in provider, save `esker schema show -json` instead"),
        );
    }
    Ok(compare(&old, &new))
}
