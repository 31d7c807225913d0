//! From a provider's proposal to an action for one resource instance.

use esker_plan::{Action, Cause, Doubt, Reason};
use esker_state::Status;
use esker_value::{Marks, Value};

use super::causes;
use super::refresh::Current;
use crate::problems::Result;
use crate::resource::{ConfiguredInstance, have_same_marks};

pub(crate) struct Decision {
    pub action: Action,
    pub reason: Option<Reason>,
    /// With its marks.
    pub after: Value,
    pub causes: Vec<Cause>,
    pub doubt: Option<Doubt>,
}

impl Decision {
    pub fn no_op(after: Value) -> Self {
        Self { action: Action::NoOp, reason: None, after, causes: Vec::new(), doubt: None }
    }
}

/// Plans an update, which may turn out to be nothing, or to need a replacement.
pub(crate) async fn plan_update(
    configured: &ConfiguredInstance<'_>,
    current: &Current,
) -> Result<Decision> {
    let (before, status) = (&current.object.value, current.stored.status);
    let is_incomplete = status == Status::Incomplete;
    let proposal = configured.propose(Some(&current.object), is_incomplete).await?;
    let is_same = proposal.planned.value == *before;
    if is_same && !is_incomplete && !proposal.replaces() {
        // Becoming sensitive, or ceasing to be, is an update that calls no provider.
        let after = configured.mark(proposal.planned.value);
        let action = if have_same_marks(before, &after, Marks::SENSITIVE) {
            Action::NoOp
        } else {
            Action::Update
        };
        return Ok(Decision { action, ..Decision::no_op(after) });
    }
    let replaces = proposal.replaces();
    let after = configured.mark(proposal.planned.value);
    let causes = causes::of_change(before, &after, proposal.effects);
    let causes = causes
        .into_iter()
        .filter(|cause| cause.rule.is_some() || is_asked_for(configured, &after, cause))
        .collect();
    let action = if replaces { Action::Replace } else { Action::Update };
    Ok(Decision {
        action,
        reason: is_incomplete.then_some(Reason::Incomplete),
        after,
        causes,
        doubt: None,
    })
}

/// A computed attribute that merely turns unknown follows from a change, and causes none.
fn is_asked_for(configured: &ConfiguredInstance<'_>, after: &Value, cause: &Cause) -> bool {
    !after.at(&cause.path).is_some_and(Value::is_unknown)
        || !configured.config.at(&cause.path).is_some_and(Value::is_null)
}

/// Plans with no prior object, so that nothing of an old one carries over.
pub(crate) async fn plan_new(
    configured: &ConfiguredInstance<'_>,
    action: Action,
    reason: Option<Reason>,
) -> Result<Decision> {
    let after = configured.mark(configured.propose(None, false).await?.planned.value);
    Ok(Decision { action, reason, ..Decision::no_op(after) })
}
