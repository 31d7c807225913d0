//! Holding a plan to policies.

use esker_plan::Plan;
pub use esker_policy::{Policies, PolicySources};
use esker_value::{Diagnostic, Diagnostics, Environment};

use crate::prompter::Prompter;
use crate::result::Result;

/// Done before planning, so that a fault in a policy costs no wait.
pub fn load(
    environment: &Environment,
    prompter: &dyn Prompter,
    sources: &PolicySources,
) -> Result<Option<Policies>> {
    let policies = Policies::load(environment, sources)?;
    policies.iter().for_each(|it| prompter.report(it.warnings.clone()));
    Ok(policies)
}

/// The denials and the warnings, with no secret in them.
pub fn judge(policies: Option<&Policies>, plan: &Plan) -> Diagnostics {
    let judged = policies.filter(|_| !plan.is_errored).map(|it| it.judge(&plan_json(plan)?));
    judged.map(|it| esker_report::review::rulings_as_problems(it, plan)).unwrap_or_default()
}

/// What `show -json` prints for a plan.
pub(crate) fn plan_json(plan: &Plan) -> Result<String, Diagnostic> {
    let mut json = Vec::new();
    esker_plan::json::write_plan(&mut json, plan)?;
    Ok(String::from_utf8(json)?)
}
