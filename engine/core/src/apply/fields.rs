//! What an apply stores besides objects and outputs: a new state's release, and the results of checks.

use esker_lang::Version;
use esker_plan::{Checked, Goal, Plan, Subject};
use esker_state::{Edit, State, StateError};

use crate::walk::Walk;

/// Earlier releases cannot read a state that has the results of variables' validations.
const FIRST_WITH_VARIABLE_RESULTS: &str = "1.6.0";

pub(super) struct StateFields {
    /// A state that has only the fields, as they are by now.
    current: State,
}

impl StateFields {
    /// Also gives the edit that begins a new state, so that it exists even if nothing is created.
    pub fn start(walk: &Walk, plan: &Plan) -> Result<(Self, Option<Edit>), StateError> {
        let mut current =
            State { foreign_fields: plan.prior.foreign_fields.clone(), ..State::default() };
        let is_new = plan.prior.version.lineage.is_empty() && plan.goal == Goal::Converge;
        let edit =
            is_new.then(|| current.edit_to_release(&walk.prepared.config.release())).transpose()?;
        edit.iter().for_each(|edit| current.apply(edit.clone()));
        Ok((Self { current }, edit))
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
