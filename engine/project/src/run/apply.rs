//! Applying under the lock. One command takes several rounds if a plan defers something.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_core::{Applied, ApplyOptions, CancellationToken, Observer, Selection};
use esker_forge::Host;
use esker_lang::Config;
use esker_plan::{Counts, Goal, Plan, Reason};
use esker_state::{Lineage, Lock, Sanction, Store};
use esker_value::{Diagnostic, Text, Value};

use super::expectation::{self, Agreement, Expectation, Expected, NamedDestroys};
use super::planning::{PlanRequest, Planned, Planning};
use super::saved::{self, SavedPlanRequest};
use crate::policy::{self, Policies};
use crate::project::Project;
use crate::prompter::Approval;
use crate::result::Result;
use crate::state::LockOptions;

/// How many of the deferred blocks a warning names.
const MOST_NAMED: usize = 10;

pub struct ApplyRequest {
    pub source: PlanSource,
    /// A saved plan needs none.
    pub approval: Approval,
    pub expectation: Option<Expectation>,
    pub agreement: Option<Arc<Agreement>>,
    pub policies: Option<Policies>,
    pub parallelism: usize,
    pub locking: LockOptions,
    /// Lets a destroy succeed although `destroy = false` leaves objects in existence.
    pub allows_kept_objects: bool,
    /// In a CI job, the folder may be gone when the job ends.
    pub is_in_ci: bool,
}

pub enum PlanSource {
    Fresh(PlanRequest),
    Saved(SavedPlanRequest),
}

/// Is told of each stage of an apply, in order to show it.
pub trait ApplyListener {
    /// Gives the observer of the reads that planning makes, if they are to be shown.
    fn planning(&mut self) -> Option<Arc<dyn Observer>>;

    /// `None` if planning has failed.
    fn planned(&mut self, plan: Option<&Plan>) -> Result;

    fn applying(&mut self, plan: &Plan) -> Result<Supervision>;

    fn applied(&mut self);

    /// Another round follows, for what the last one deferred.
    fn going_on(&mut self) -> Result;

    /// All rounds have succeeded.
    fn finished(&mut self, summary: Summary) -> Result;
}

/// The means to watch an apply, and to stop it. See [`ApplyOptions`].
pub struct Supervision {
    pub observer: Arc<dyn Observer>,
    pub stop: CancellationToken,
    pub abort: CancellationToken,
}

pub struct Summary {
    /// Of all rounds together.
    pub counts: Counts,
    /// Set if the last plan deferred something that no round has done.
    pub warning: Option<Diagnostic>,
    /// The apply has succeeded even if they cannot be read back.
    pub outputs: Result<BTreeMap<Text, Value>>,
}

/// Gives the last plan that it applied.
pub fn apply(
    project: &Project,
    request: &ApplyRequest,
    listener: &mut dyn ApplyListener,
) -> Result<Arc<Plan>> {
    let had_file = project.state().has_file();
    let outcome = apply_under_lock(project, request, listener);
    if request.is_in_ci && !had_file && project.state().has_file() {
        let warning = Diagnostic::warning("The new esker.db may be lost when this CI job ends")
            .detail(
                "The file is the only record of what was created. Without it, the next plan will \
                 create everything again.",
            )
            .help("keep the file, or the state, somewhere that outlives the job");
        project.prompter().warn(warning);
    }
    outcome
}

fn apply_under_lock(
    project: &Project,
    request: &ApplyRequest,
    listener: &mut dyn ApplyListener,
) -> Result<Arc<Plan>> {
    enum Work<'a> {
        Fresh(&'a PlanRequest),
        Saved(Arc<Config>, Box<Plan>),
    }
    let store = project.state().unchecked()?;
    let (goal, work) = match &request.source {
        PlanSource::Fresh(fresh) => (fresh.options.goal, Work::Fresh(fresh)),
        PlanSource::Saved(saved) => {
            let (config, plan) = saved::open(project, saved)?;
            (saved.goal, Work::Saved(config, Box::new(plan)))
        }
    };
    let expected = request.expectation.as_ref().map(|it| it.resolve(project, store.workspace()));
    let expected = expected.transpose()?;
    let lock = project.state().lock_unchecked(&store, command(goal), request.locking)?;
    let (counts, stop) = Default::default();
    let mut rounds =
        Rounds { project, request, store: &store, lock: &**lock, listener, expected, counts, stop };
    let plan = match work {
        Work::Fresh(fresh) => rounds.plan_and_execute(fresh),
        Work::Saved(config, plan) => rounds.execute_saved(config, *plan),
    }?;
    rounds.finish(&plan)?;
    Ok(plan)
}

fn command(goal: Goal) -> &'static str {
    match goal {
        Goal::Converge => "apply",
        Goal::Destroy => "destroy",
        Goal::Refresh => "refresh",
    }
}

/// One command's applies.
struct Rounds<'a> {
    project: &'a Project,
    request: &'a ApplyRequest,
    store: &'a Store,
    lock: &'a dyn Lock,
    listener: &'a mut dyn ApplyListener,
    expected: Option<Expected>,
    counts: Counts,
    /// From the first apply on.
    stop: Option<CancellationToken>,
}

impl Rounds<'_> {
    fn execute_saved(&mut self, config: Arc<Config>, plan: Plan) -> Result<Arc<Plan>> {
        let (project, root) = (self.project, &config.modules[0].module);
        let is_as_stored =
            plan.state_edits.is_empty() && self.store.version()? == plan.prior.version;
        let stored = if is_as_stored { &plan.prior } else { &self.store.read()? };
        project.prompter().check(project.state().problems_for(root, None, stored, true))?;
        let sanction = self.admit(&config, &plan)?;
        expectation::refuse_lost_triggers(&plan)?;
        self.execute(config, plan, sanction, true)
    }

    /// Holds a round's plan to the policies, and to what was reviewed.
    fn admit(&self, config: &Arc<Config>, plan: &Plan) -> Result<Sanction> {
        let project = self.project;
        project.prompter().check(policy::judge(self.request.policies.as_ref(), plan))?;
        let checked = self.expected.as_ref().map(|it| it.check(project, config, plan));
        let mut sanction = checked.transpose()?.unwrap_or_default();
        if let Some(Agreement { promise, sanction: Some(reviewed) }) =
            self.request.agreement.as_deref()
        {
            promise.check(plan)?;
            sanction = reviewed.clone();
        }
        if sanction.requests.is_empty() {
            sanction
                .requests
                .extend(Host::detect(project.environment()).ok().and_then(|it| it.request()));
        }
        Ok(sanction)
    }

    /// Gives the last plan. What the expected plan defers has not been reviewed, and so is left.
    fn plan_and_execute(&mut self, request: &PlanRequest) -> Result<Arc<Plan>> {
        let (project, is_asked) = (self.project, self.request.approval != Approval::Given);
        let agreement = self.request.agreement.as_deref();
        let is_reviewed =
            self.expected.is_some() || agreement.is_some_and(|it| it.sanction.is_some());
        let mut state = self.store.read()?;
        let mut planning = Planning::new(project, &state, request, true)?;
        // Set for the rounds after the first, if nobody is asked to approve them.
        let mut named: Option<NamedDestroys> = None;
        loop {
            let planned = planning.plan(state, self.listener.planning());
            self.listener.planned(planned.as_ref().ok().map(|it| &it.plan))?;
            let Planned { config, plan, problems } = planned?;
            project.prompter().check(problems)?;
            let sanction = self.admit(&config, &plan)?;
            if is_reviewed {
                expectation::refuse_lost_triggers(&plan)?;
            }
            named.iter().try_for_each(|named| named.check(&plan))?;
            let is_agreed =
                self.stop.is_none() && agreement.is_some_and(|it| it.promise.check(&plan).is_ok());
            if plan.has_changes() && is_asked && !is_agreed {
                self.confirm(plan.goal, &request.options.selection)?;
            }
            let plan = self.execute(config, plan, sanction, is_asked)?;
            if plan.deferred.is_empty() || is_reviewed {
                return Ok(plan);
            }
            if self.stop.as_ref().is_some_and(CancellationToken::is_cancelled) {
                return Err(self.cancelled("Apply").into());
            }
            self.listener.going_on()?;
            if !is_asked {
                named.get_or_insert_with(|| NamedDestroys::of(&plan));
            }
            planning.go_on_from(plan);
            state = self.store.read()?;
        }
    }

    fn cancelled(&self, name: &str) -> Diagnostic {
        match self.stop {
            None => Diagnostic::error(format!("{name} cancelled. Nothing was changed")),
            Some(_) => Diagnostic::error(format!(
                "{name} cancelled. The deferred changes were not applied"
            ))
            .help("the earlier changes are recorded in the state, so apply again to make the rest"),
        }
    }

    fn confirm(&self, goal: Goal, selection: &Selection) -> Result {
        let (question, name) = match goal {
            Goal::Converge => ("Do you want to perform these actions?", "Apply"),
            Goal::Destroy if !matches!(selection, Selection::All) => {
                ("Do you really want to destroy these resources? There is no undo.", "Destroy")
            }
            Goal::Destroy => {
                ("Do you really want to destroy all resources? There is no undo.", "Destroy")
            }
            Goal::Refresh => ("Do you want to record these changes in the state?", "Apply"),
        };
        match self.project.prompter().approves(self.request.approval, question)? {
            Some(true) => self.project.state().refuse_diverged(self.store),
            Some(false) => Err(self.cancelled(name).into()),
            None => Err(self
                .cancelled(name)
                .detail("Cannot ask for approval, because interactive input is not available.")
                .help("add `-auto-approve`, or apply a saved plan")
                .into()),
        }
    }

    fn execute(
        &mut self,
        config: Arc<Config>,
        plan: Plan,
        sanction: Sanction,
        is_delayed: bool,
    ) -> Result<Arc<Plan>> {
        let (project, plan, parallelism) = (self.project, Arc::new(plan), self.request.parallelism);
        let writer = self.lock.writer(&self.store.version()?, Lineage::Keep);
        let Supervision { observer, stop, abort } = self.listener.applying(&plan)?;
        self.stop = Some(stop.clone());
        log::info!("applying {} changes", plan.changes.len());
        let options = ApplyOptions { parallelism, is_delayed, stop, abort, observer, sanction };
        let applied =
            project.block_on(project.engine().apply(config, plan.clone(), writer, options));
        self.listener.applied();
        let Applied { counts, mut problems, unsaved } = applied?;
        let rescue = project.state().unsaved_work(self.store);
        problems.extend(unsaved.map(|state| rescue.save(project.prompter(), &state)));
        self.counts += counts;
        project.prompter().check(problems).map(|()| plan)
    }

    fn finish(self, plan: &Plan) -> Result {
        let (warning, outputs) =
            (warn_of_deferrals(plan), self.store.outputs().map_err(Into::into));
        self.listener.finished(Summary { counts: self.counts, warning, outputs })?;
        if self.request.allows_kept_objects { Ok(()) } else { refuse_kept_objects(plan) }
    }
}

fn warn_of_deferrals(plan: &Plan) -> Option<Diagnostic> {
    let labels = Vec::from_iter(plan.deferred.iter().take(MOST_NAMED).map(|it| it.label.as_str()));
    let more = if plan.deferred.len() > labels.len() { ", and more" } else { "" };
    (!labels.is_empty()).then(|| {
        Diagnostic::warning("Another plan is needed, because this plan was not complete")
            .detail(format!("The plan deferred {}{more}.", labels.join(", ")))
            .help("run `esker plan` again")
    })
}

/// Scripts take a successful destroy to mean that nothing is left, so OpenTofu fails here too.
fn refuse_kept_objects(plan: &Plan) -> Result {
    let reasons = plan.changes.iter().filter_map(|change| change.reason);
    let kept =
        reasons.filter(|it| matches!(it, Reason::KeptByConfig | Reason::KeptByState)).count();
    if plan.goal != Goal::Destroy || kept == 0 {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "The destroy is complete, but {kept} forgotten object(s) still exist"
    ))
    .detail("They have `destroy = false`, so they were only removed from the state.")
    .help("add `-suppress-forget-errors` if you expect this")
    .into())
}
