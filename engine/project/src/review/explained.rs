//! A plan, with what is known of the causes of its changes.

use std::sync::Arc;

use esker_core::{Evaluated, Explainer};
use esker_lang::Config;
use esker_plan::{Action, Change, Foreign, Goal, Plan, Rulings};
use esker_policy::Policies;
use esker_report::review::{BaseEvidence, Context, Evidence, Input, Upstream};
use esker_value::{Diagnostic, Diagnostics};

pub struct ExplainedPlan {
    subject: Subject,
    input: Input,
    has_state: bool,
    base_commit: Option<String>,
    problems: Diagnostics,
    pub(crate) upstream: Vec<Upstream>,
}

enum Subject {
    /// With the plan of the base revision, if there is one.
    Own(Box<Evaluated>, Option<Arc<Evaluated>>),
    /// With its JSON.
    Foreign(Box<Foreign>, String),
}

impl ExplainedPlan {
    pub(super) fn own(own: Evaluated, input: Input, problems: Diagnostics) -> Self {
        let has_state = input != Input::Offline && !own.plan.prior.version.lineage.is_empty();
        let subject = Subject::Own(Box::new(own), None);
        Self { subject, input, has_state, base_commit: None, problems, upstream: Vec::new() }
    }

    /// For the JSON of a plan that Terraform or OpenTofu made.
    pub(super) fn foreign(foreign: Foreign, json: String) -> Self {
        let (plan, problems) = (&foreign.plan, foreign.problems.clone());
        let is_new = |it: &Change| matches!(it.action, Action::Create | Action::Read);
        let has_state = plan.changes.is_empty()
            || !plan.unchanged.is_empty()
            || !plan.drift.is_empty()
            || !plan.changes.iter().all(is_new);
        let subject = Subject::Foreign(Box::new(foreign), json);
        Self {
            subject,
            input: Input::PlanJson,
            has_state,
            base_commit: None,
            problems,
            upstream: Vec::new(),
        }
    }

    /// There is an error among them only if another engine gave up on its plan.
    pub fn problems(&self) -> &Diagnostics {
        &self.problems
    }

    /// Tells a review where the plan came from.
    pub(super) fn describe(&self, context: &mut Context) {
        (context.input, context.has_state) = (self.input, self.has_state);
        context.base.clone_from(&self.base_commit);
    }

    pub(super) fn against(mut self, base: Arc<Evaluated>, commit: &str) -> Self {
        if let Subject::Own(_, other) = &mut self.subject {
            *other = Some(base);
        }
        Self { base_commit: Some(commit.into()), ..self }
    }

    pub fn plan(&self) -> &Plan {
        match &self.subject {
            Subject::Own(own, _) => &own.plan,
            Subject::Foreign(foreign, _) => &foreign.plan,
        }
    }

    /// That of the base revision, if it has been planned.
    pub(crate) fn base_plan(&self) -> Option<&Plan> {
        let Subject::Own(_, base) = &self.subject else { return None };
        Some(&base.as_ref()?.plan)
    }

    /// The messages may quote secrets.
    pub(super) fn judged_by(&self, policies: &Policies) -> Result<Rulings, Diagnostic> {
        match &self.subject {
            Subject::Own(own, _) => policies.judge(&crate::policy::plan_json(&own.plan)?),
            Subject::Foreign(_, json) => policies.judge(json),
        }
    }

    /// `None` for another engine's plan.
    pub(super) fn config(&self) -> Option<&Arc<Config>> {
        match &self.subject {
            Subject::Own(own, _) => Some(own.config()),
            Subject::Foreign(..) => None,
        }
    }

    /// "No changes" would pass for a verdict on a configuration that the plan never saw.
    pub(super) fn refuse_empty(&self) -> Result<(), Diagnostic> {
        let plan = self.plan();
        let has_blocks = match &self.subject {
            Subject::Own(..) => !plan.schemas.is_empty(),
            Subject::Foreign(foreign, _) => foreign.references.has_blocks(),
        };
        let is_empty = !plan.has_changes() && plan.unchanged.is_empty() && plan.drift.is_empty();
        let error =
            || Diagnostic::error("The plan includes no resources, so there is nothing to review");
        match is_empty && !self.problems.has_errors() {
            true if plan.is_targeted && plan.goal != Goal::Refresh => {
                Err(error().detail("`-target` or `-exclude` leaves out every resource."))
            }
            true if !has_blocks && plan.outputs.is_empty() => {
                Err(error().detail("The folder declares no resource, data source or output.").help(
                    "run the review in the folder of a root module, for example with `-chdir=DIR`",
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn with_evidence<T>(&self, work: impl FnOnce(&Evidence<'_>) -> T) -> T {
        let (plan, upstream) = (self.plan(), &self.upstream);
        match &self.subject {
            Subject::Foreign(it, _) => work(&Evidence {
                plan,
                explain: &it.references,
                base: None,
                secrets: &it.secrets,
                upstream,
            }),
            Subject::Own(own, base) => {
                let comparing = base.as_deref().map(|base| (base, Explainer::new(own, Some(base))));
                let is_pending = self.input != Input::Offline;
                let base = comparing.as_ref().map(|(base, explain)| BaseEvidence {
                    plan: &base.plan,
                    is_pending,
                    explain,
                });
                work(&Evidence {
                    plan,
                    explain: &Explainer::new(own, None),
                    base,
                    secrets: &[],
                    upstream,
                })
            }
        }
    }
}
