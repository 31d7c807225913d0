//! What a walk does about errors, and about conditions that are false.

use esker_plan::Goal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorPolicy {
    /// An error or a false condition stops everything that depends on it.
    Strict,
    /// A false condition is only a warning, since nothing is being made to match the configuration.
    WarnOnConditions,
    /// What cannot be evaluated is unknown, false conditions are ignored, and the walk goes on.
    KeepGoing,
}

impl ErrorPolicy {
    pub fn for_goal(goal: Goal) -> Self {
        if goal == Goal::Converge { Self::Strict } else { Self::WarnOnConditions }
    }
}
