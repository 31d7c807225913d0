//! Getting the plan to explain: by planning, or from a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use esker_core::Offline;
use esker_forge::{Fidelity, Repository};
use esker_plan::Foreign;
use esker_report::review::{Input, Review};
use esker_value::{Diagnostic, Diagnostics, Value, decode_text};

use super::base::Revisions;
use super::explained::ExplainedPlan;
use crate::project::Project;
use crate::result::Result;
use crate::run::{PlanRequest, Planning, plan_file};

pub enum Source {
    /// A saved plan, the output of `show -json` for one, or a saved review.
    File(PathBuf),
    Fresh(Box<PlanRequest>, Option<Comparison>),
}

/// `-base` and `-offline`.
pub struct Comparison {
    /// A git revision. The base is where it and `HEAD` meet.
    pub revision: String,
    /// Takes the base as applied, and uses no state, credentials or network.
    pub is_offline: bool,
}

pub(super) enum Found {
    Plan(Box<ExplainedPlan>),
    Review(Box<Review>),
}

/// For `why`.
pub fn explained_plan(project: &Project, source: &Source) -> Result<ExplainedPlan> {
    let repository = Repository::discover(project.environment());
    match source.find(project, repository.as_ref(), &mut Vec::new())? {
        Found::Plan(plan) => plan.problems().clone().or_ok(*plan),
        Found::Review(_) => {
            Err(Diagnostic::error("`why` needs a plan, and this is a saved review").into())
        }
    }
}

impl Source {
    /// What a review of several plans calls it.
    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Fresh(..) => ".".into(),
        }
    }

    /// `values` gets those of the variables, whose secrets must stay out of the errors too.
    pub(super) fn find(
        &self,
        project: &Project,
        repository: Option<&Repository>,
        values: &mut Vec<Value>,
    ) -> Result<Found> {
        let (request, comparison) = match self {
            Self::File(path) => return read(project, path),
            Self::Fresh(request, comparison) => (request, comparison.as_ref()),
        };
        let revisions =
            comparison.map(|it| Revisions::new(project, request, repository, &it.revision));
        let is_offline = comparison.is_some_and(|it| it.is_offline);
        Ok(Found::Plan(fresh(project, request, revisions.transpose()?, is_offline, values)?))
    }
}

pub(crate) fn fresh(
    project: &Project,
    request: &PlanRequest,
    revisions: Option<Revisions<'_>>,
    is_offline: bool,
    values: &mut Vec<Value>,
) -> Result<Box<ExplainedPlan>> {
    Ok(Box::new(match revisions {
        Some(revisions) if is_offline => plan_offline(&revisions, values),
        revisions => plan(project, request, revisions.as_ref(), values),
    }?))
}

fn plan_offline(revisions: &Revisions<'_>, values: &mut Vec<Value>) -> Result<ExplainedPlan> {
    let base = revisions.plan_base(None, values).map_err(|it| in_base(it, revisions.commit()))?;
    let base = Arc::new(base);
    let offline =
        Offline::Branch { base: base.clone(), files_differ: revisions.other_files_differ() };
    let (own, mut problems) =
        revisions.plan_branch_offline(offline, base.assumed_state(), values)?;
    if revisions.fidelity() == Fidelity::Unknown {
        let warning = Diagnostic::warning(
            "Git ignores this folder, and the repository does not have the module that it was copied from",
        );
        problems.push(warning.detail(
            "The review shows only changes caused by different inputs, not changes caused by a \
             different version of the module.",
        ));
    }
    Ok(ExplainedPlan::own(own, Input::Offline, problems).against(base, revisions.commit()))
}

pub(super) fn plan(
    project: &Project,
    request: &PlanRequest,
    revisions: Option<&Revisions<'_>>,
    values: &mut Vec<Value>,
) -> Result<ExplainedPlan> {
    let (mut planning, state) = Planning::without_lock(project, request)?;
    values.extend(planning.variables().values().map(|it| it.value.clone()));
    let (own, mut problems) = planning.evaluate(state)?;
    let Some(revisions) = revisions else {
        return Ok(ExplainedPlan::own(own, Input::Fresh, problems));
    };
    if revisions.fidelity() != Fidelity::Exact {
        let warning = Diagnostic::warning(
            "Git ignores this folder, so this review may include changes that were already \
                 pending on the base branch",
        );
        problems.push(warning.detail(
            "The base branch may have had other inputs, or another version of the module.",
        ));
        return Ok(ExplainedPlan::own(own, Input::Fresh, problems));
    }
    Ok(match revisions.plan_base(Some(own.refreshed_state()), values) {
        Ok(base) => ExplainedPlan::own(own, Input::Fresh, problems)
            .against(Arc::new(base), revisions.commit()),
        // The branch may be what mends it.
        Err(errors) => {
            let first = errors.iter().find(|it| it.is_error()).map(|it| it.summary.clone());
            let warning = Diagnostic::warning(
                "Planning the base branch failed, so this review may include changes that were already pending there",
            );
            problems.push(warning.detail(first.unwrap_or_default()));
            ExplainedPlan::own(own, Input::Fresh, problems)
        }
    })
}

fn in_base(problems: Diagnostics, commit: &str) -> Diagnostics {
    problems.map(|mut problem| {
        problem.summary = format!("In the base, {}: {}", &commit[..7], problem.summary);
        problem
    })
}

/// A review or a report of drift that was saved as JSON.
pub(super) fn read_report(project: &Project, path: &Path) -> Result<Review> {
    let bytes = plan_file::read_bytes(project, path)?;
    let report = decode_text(&bytes).ok().and_then(|text| Review::from_json(&text));
    let refusal = || {
        Diagnostic::error(format!("`{}` is not an Esker report", path.display()))
            .help("pass a file with the output of `esker drift -format=json`")
    };
    Ok(report.ok_or_else(refusal)??)
}

fn read(project: &Project, path: &Path) -> Result<Found> {
    let bytes = plan_file::read_bytes(project, path)?;
    let text = decode_text(&bytes).ok().filter(|text| text.trim_start().starts_with('{'));
    let Some(text) = text else {
        if bytes.starts_with(b"PK") {
            let error = Diagnostic::error(format!(
                "`{}` is a Terraform or OpenTofu plan file",
                path.display()
            ));
            return Err(error
                .help("convert it with `terraform show -json` or `tofu show -json`, and pass that output to Esker")
                .into());
        }
        let (config, plan) = plan_file::decode(path, &bytes)?;
        let own = project.block_on(project.engine().replay(config, plan))??;
        return Ok(Found::Plan(Box::new(ExplainedPlan::own(
            own,
            Input::SavedPlan,
            Diagnostics::new(),
        ))));
    };
    if let Some(review) = Review::from_json(&text) {
        return Ok(Found::Review(Box::new(review?)));
    }
    let foreign = Foreign::read(&text).map_err(|error| {
        plan_file::unreadable(path, &error)
            .help("pass a saved plan, or the output of `show -json` for a saved plan")
    })?;
    Ok(Found::Plan(Box::new(ExplainedPlan::foreign(foreign, text.to_string()))))
}
