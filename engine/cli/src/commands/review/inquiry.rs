//! Getting the plan that `review` and `why` explain.

use std::path::Path;
use std::sync::Arc;

use esker_core::{Evaluated, Explainer, Offline};
use esker_forge::Repository;
use esker_lang::Config;
use esker_plan::{Action, Foreign, Goal, Plan};
use esker_report::review::{BaseEvidence, Evidence, Input, Review};
use esker_value::{Diagnostic, Diagnostics, Value, decode_text};

use super::base::Revisions;
use crate::Outcome;
use crate::args::Inquiry;
use crate::commands::plan::{self, Request};
use crate::commands::saved;
use crate::project::Project;

pub(super) struct Found {
    subject: Subject,
    pub input: Input,
    pub has_state: bool,
    pub base_commit: Option<String>,
    /// Errors only if another engine gave up on its plan.
    pub problems: Diagnostics,
}

enum Subject {
    Own(Box<Evaluated>, Option<Arc<Evaluated>>),
    Foreign(Box<Foreign>),
}

pub(super) enum Given {
    Plan(Box<Found>),
    Review(Box<Review>),
}

impl Found {
    fn own(own: Evaluated, input: Input, problems: Diagnostics) -> Self {
        let has_state = !own.plan.prior.version.lineage.is_empty();
        Self {
            subject: Subject::Own(Box::new(own), None),
            input,
            has_state,
            base_commit: None,
            problems,
        }
    }

    fn against(mut self, base: Arc<Evaluated>, commit: &str) -> Self {
        if let Subject::Own(_, other) = &mut self.subject {
            *other = Some(base);
        }
        Self { base_commit: Some(commit.into()), ..self }
    }

    pub fn plan(&self) -> &Plan {
        match &self.subject {
            Subject::Own(own, _) => &own.plan,
            Subject::Foreign(foreign) => &foreign.plan,
        }
    }

    /// `None` for another engine's plan.
    pub fn config(&self) -> Option<&Arc<Config>> {
        match &self.subject {
            Subject::Own(own, _) => Some(own.config()),
            Subject::Foreign(_) => None,
        }
    }

    /// "No changes" would pass for a verdict on a configuration that the plan never saw.
    pub fn refuse_empty(&self) -> Result<(), Diagnostic> {
        let plan = self.plan();
        let has_blocks = match &self.subject {
            Subject::Own(..) => !plan.schemas.is_empty(),
            Subject::Foreign(foreign) => foreign.references.has_blocks(),
        };
        let is_empty = !plan.has_changes() && plan.unchanged.is_empty() && plan.drift.is_empty();
        let error = || Diagnostic::error("The plan covers nothing, so there is nothing to review");
        match is_empty && !self.problems.has_errors() {
            true if plan.is_targeted && plan.goal != Goal::Refresh => {
                Err(error().detail("`-target` or `-exclude` leaves out every resource."))
            }
            true if !has_blocks && plan.outputs.is_empty() => Err(error()
                .detail("Its folder declares no resource, data source or output.")
                .help("review the folder of a root module, as with `-chdir=DIR`")),
            _ => Ok(()),
        }
    }

    pub fn with_evidence<T>(&self, work: impl FnOnce(&Evidence<'_>) -> T) -> T {
        let plan = self.plan();
        match &self.subject {
            Subject::Foreign(it) => {
                work(&Evidence { plan, explain: &it.references, base: None, secrets: &it.secrets })
            }
            Subject::Own(own, base) => {
                let comparing = base.as_deref().map(|base| (base, Explainer::new(own, Some(base))));
                let is_pending = self.input != Input::Offline;
                let base = comparing.as_ref().map(|(base, explain)| BaseEvidence {
                    plan: &base.plan,
                    is_pending,
                    explain,
                });
                work(&Evidence { plan, explain: &Explainer::new(own, None), base, secrets: &[] })
            }
        }
    }
}

/// `values` gets those of the variables, whose secrets must stay out of the errors too.
pub(super) fn plan(
    project: &Project<'_>,
    flags: &Inquiry,
    repository: Option<&Repository>,
    values: &mut Vec<Value>,
) -> Outcome<Found> {
    let revisions = flags
        .base
        .as_deref()
        .map(|base| Revisions::new(project, flags, repository, base))
        .transpose()?;
    if let Some(revisions) = revisions.as_ref().filter(|_| flags.offline) {
        let base = Arc::new(
            revisions.plan_base(None, values).map_err(|it| in_base(it, revisions.commit()))?,
        );
        let offline =
            Offline::Branch { base: base.clone(), files_differ: revisions.other_files_differ() };
        let (own, problems) =
            revisions.plan_branch_offline(offline, base.assumed_state(), values)?;
        let found = Found { has_state: false, ..Found::own(own, Input::Offline, problems) };
        return Ok(found.against(base, revisions.commit()));
    }
    let state = plan::read_without_lock(project)?;
    let mut request = Request::new(project, &state, &flags.mode, &flags.planning)?;
    values.extend(request.variables.values().map(|it| it.value.clone()));
    let (own, mut problems) = request.evaluate(project, state)?;
    let Some(revisions) = revisions else { return Ok(Found::own(own, Input::Fresh, problems)) };
    Ok(match revisions.plan_base(Some(own.refreshed_state()), values) {
        Ok(base) => {
            Found::own(own, Input::Fresh, problems).against(Arc::new(base), revisions.commit())
        }
        // The branch may be what mends it.
        Err(errors) => {
            let first = errors.iter().find(|it| it.is_error()).map(|it| it.summary.clone());
            let warning = Diagnostic::warning(
                "The base cannot be planned, so what was pending is not told apart",
            );
            problems.push(warning.detail(first.unwrap_or_default()));
            Found::own(own, Input::Fresh, problems)
        }
    })
}

fn in_base(problems: Diagnostics, commit: &str) -> Diagnostics {
    problems.map(|mut problem| {
        problem.summary = format!("In the base, {}: {}", &commit[..7], problem.summary);
        problem
    })
}

pub(super) fn read(project: &Project<'_>, path: &Path) -> Outcome<Given> {
    let bytes = plan::read_file(path)?;
    let text = decode_text(&bytes).ok().filter(|text| text.trim_start().starts_with('{'));
    let Some(text) = text else {
        if bytes.starts_with(b"PK") {
            let error =
                Diagnostic::error(format!("`{}` is another engine's plan file", path.display()));
            return Err(error
                .help("give Esker the output of `terraform show -json` or `tofu show -json` for it")
                .into());
        }
        let (config, plan) = saved::read(path)?;
        let own = project.block_on(project.engine.replay(config, plan))??;
        return Ok(Given::Plan(Box::new(Found::own(own, Input::SavedPlan, Diagnostics::new()))));
    };
    if let Some(review) = Review::from_json(&text) {
        return Ok(Given::Review(Box::new(review?)));
    }
    let foreign = Foreign::read(&text).map_err(|error| {
        plan::unreadable(path, &error)
            .help("give a saved plan, or what `show -json` prints for one")
    })?;
    let problems = foreign.problems.clone();
    let (plan, is_new) = (&foreign.plan, |it: &esker_plan::Change| {
        matches!(it.action, Action::Create | Action::Read)
    });
    let has_state = plan.changes.is_empty()
        || !plan.unchanged.is_empty()
        || !plan.drift.is_empty()
        || !plan.changes.iter().all(is_new);
    let subject = Subject::Foreign(Box::new(foreign));
    Ok(Given::Plan(Box::new(Found {
        subject,
        input: Input::PlanJson,
        has_state,
        base_commit: None,
        problems,
    })))
}
