//! `apply -expect`: holding an apply to the plan that was reviewed.

use std::path::Path;

use esker_forge::{Host, Repository};
use esker_plan::Plan;
use esker_value::Diagnostic;

use crate::Outcome;
use crate::project::Project;

pub(super) fn digest(plan: &Plan) -> Result<String, Diagnostic> {
    plan.digest()
        .map_err(|error| Diagnostic::error(format!("Cannot compute the plan's digest: {error}")))
}

/// The digest that the flag's value stands for.
pub(super) fn resolve(project: &Project<'_>, given: &str, workspace: &str) -> Outcome<String> {
    if given != "comment" {
        return Ok(given.to_ascii_lowercase());
    }
    let (host, repository) = (Host::from_environment()?, Repository::discover(Path::new(".")));
    Ok(project
        .block_on(host.reviewed_digest(super::review::folder(repository.as_ref()), workspace))??)
}

pub(super) fn check(plan: &Plan, expected: Option<&str>) -> Outcome {
    let Some(expected) = expected else { return Ok(()) };
    let actual = digest(plan)?;
    if actual == expected {
        return Ok(());
    }
    Err(Diagnostic::error("This is not the plan that was reviewed. Nothing was changed")
        .detail(format!("Its digest is {actual}, and {expected} was expected."))
        .help("run `esker review` again, read it, and give its digest")
        .into())
}
