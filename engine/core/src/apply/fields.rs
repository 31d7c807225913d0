//! What an apply stores besides objects and outputs: a new state's release, the record of
//! its own work, and the results of checks.

use esker_lang::Version;
use esker_plan::{Checked, Goal, Plan, Subject};
use esker_state::{Edit, Sanction, State, StateError, Work};

use super::recorder::Recorder;
use super::work;
use crate::walk::Walk;

/// Earlier releases cannot read a state that has the results of variables' validations.
const FIRST_WITH_VARIABLE_RESULTS: &str = "1.6.0";

pub(super) struct StateFields {
    /// A state that has only the fields, as they are by now.
    current: State,
    work: Work,
}

impl StateFields {
    /// A new state is stored even if nothing is created. Otherwise a run with no other edit leaves no trace.
    pub fn start(
        walk: &Walk,
        plan: &Plan,
        sanction: Sanction,
        recorder: &Recorder,
    ) -> Result<Self, StateError> {
        let mut current =
            State { foreign_fields: plan.prior.foreign_fields.clone(), ..State::default() };
        let is_new = plan.prior.version.lineage.is_empty() && plan.goal == Goal::Converge;
        if is_new {
            current.apply(current.edit_to_release(&walk.prepared.config.release())?);
        }
        // As planned, in case the run is killed.
        let work = Work {
            base: plan.prior.version.serial,
            unknown_outputs: work::unknown_outputs(plan, &sanction),
            sanction,
            effects: work::effects(plan, |_| true),
        };
        let edit = current.edit_to_work(&work)?;
        current.apply(edit.clone());
        if is_new {
            recorder.record(vec![edit])
        } else {
            recorder.record_with_first(edit)
        }
        Ok(Self { current, work })
    }

    /// For an apply that has not done all that it planned.
    pub fn keep_to_what_began(
        &mut self,
        plan: &Plan,
        recorder: &Recorder,
    ) -> Result<(), StateError> {
        let begun = recorder.take_begun();
        let effects = work::effects(plan, |key| begun.contains(key));
        if effects != std::mem::replace(&mut self.work.effects, effects.clone()) {
            self.record_work(recorder)?;
        }
        Ok(())
    }

    /// For an apply that has done all that it planned.
    pub fn forget_reviewed_changes(&mut self, recorder: &Recorder) -> Result<(), StateError> {
        if self.work.sanction.reviewed_changes.take().is_some() {
            self.record_work(recorder)?;
        }
        Ok(())
    }

    fn record_work(&mut self, recorder: &Recorder) -> Result<(), StateError> {
        let edit = self.current.edit_to_work(&self.work)?;
        self.current.apply(edit.clone());
        recorder.record_with_first(edit);
        Ok(())
    }

    /// `is_complete` says whether all of the plan has been applied.
    pub fn finish(
        self,
        walk: &Walk,
        plan: &Plan,
        is_complete: bool,
    ) -> Result<Option<Edit>, StateError> {
        let is_whole = is_complete && plan.is_complete();
        let mut checks = match plan.goal {
            Goal::Converge => walk.verdicts().take_checks(&walk.prepared, |_| is_whole),
            Goal::Refresh if !plan.prior.version.lineage.is_empty() => plan.checks.clone(),
            Goal::Destroy if is_whole => Vec::new(),
            _ => return Ok(None),
        };
        let release = self.current.release().as_deref().and_then(Version::of_module);
        if release.is_some() && release < Version::of_module(FIRST_WITH_VARIABLE_RESULTS) {
            checks.retain(|it| !matches!(it.subject, Subject::Variable(_)));
        }
        // Terraform stores nothing of an ephemeral resource.
        checks.retain(|it| !matches!(&it.subject, Subject::Resource(id) if id.mode == esker_value::Mode::Ephemeral));
        self.current.edit_to_check_results(checks.iter().map(Checked::stored).collect())
    }
}
