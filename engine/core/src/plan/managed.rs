//! Deciding between create, update, replace and nothing for one resource instance.

use std::sync::Arc;

use esker_plan::{Action, Change, Reason};
use esker_provider::protocol::Instance;
use esker_state::{Object, ObjectKey, Status};
use esker_value::{Marks, Value};

use super::block::Finding;
use super::refresh::{Current, have_same_marks};
use super::{Planner, causes};
use crate::resource::Configured;
use crate::walk::{Block, Member, Visited};

struct Decision {
    action: Action,
    reason: Option<Reason>,
    /// With its marks.
    after: Value,
    causes: Vec<esker_plan::Cause>,
}

impl Planner {
    pub(super) async fn plan_managed(
        &self,
        block: &Block,
        member: &Member,
        key: &ObjectKey,
        stored: Option<&Arc<Object>>,
    ) -> Visited<Finding> {
        let ty = &block.ty;
        let mut configured = Configured::new(&self.walk, block, member, &key.address).await?;
        configured.refreshes = self.options.refresh;
        let (current, drift) = match stored {
            Some(object) => self.refresh(ty, &(key.clone(), object.clone())).await?,
            None => (None, None),
        };
        let Decision { action, reason, after, causes } = match &current {
            Some(current) => decide(&configured, current).await?,
            None => anew(&configured, Action::Create, stored.map(|_| Reason::Vanished)).await?,
        };
        let before =
            current.as_ref().map_or_else(|| ty.absent().value, |it| it.instance.value.clone());
        let mut finding = Finding { drift, ..Finding::new(key.clone(), after.clone()) };
        if let Some(Current { instance, mut object }) = current {
            // What only Esker hides is no change to show, but state must learn of it.
            if action == Action::NoOp && !have_same_marks(&before, &after, Marks::CONCEALED) {
                object = Arc::new(ty.store(
                    &Instance { value: after.clone(), ..instance },
                    object.status,
                    Some(&object),
                )?);
            }
            finding.refreshed = Some(object);
        }
        if action != Action::NoOp || self.moves.contains_key(&key.address) {
            finding.change =
                Some(Change { reason, causes, ..self.change(ty, key, action, before, after) });
        }
        Ok(finding)
    }
}

async fn decide(configured: &Configured<'_>, current: &Current) -> Visited<Decision> {
    let (before, status) = (&current.instance.value, current.object.status);
    if status == Status::Tainted {
        return anew(configured, Action::Replace, Some(Reason::Tainted)).await;
    }
    let is_incomplete = status == Status::Incomplete;
    let proposal = configured.propose(Some(&current.instance), is_incomplete).await?;
    let is_same = proposal.planned.value == *before;
    if is_same && !is_incomplete {
        // Becoming sensitive, or ceasing to be, is an update that calls no provider.
        let after = configured.mark(proposal.planned.value);
        let action = if have_same_marks(before, &after, Marks::SENSITIVE) {
            Action::NoOp
        } else {
            Action::Update
        };
        return Ok(Decision { action, reason: None, after, causes: Vec::new() });
    }
    let replaces = proposal.replaces();
    let after = configured.mark(proposal.planned.value);
    let causes = causes::of_change(before, &after, proposal.effects);
    let causes = causes
        .into_iter()
        .filter(|cause| cause.rule.is_some() || is_asked_for(configured, &after, cause))
        .collect();
    Ok(match replaces {
        true => Decision {
            causes,
            ..anew(configured, Action::Replace, Some(Reason::CannotUpdate)).await?
        },
        false => Decision {
            action: Action::Update,
            reason: is_incomplete.then_some(Reason::Incomplete),
            after,
            causes,
        },
    })
}

/// A computed attribute that merely turns unknown follows from a change, and causes none.
fn is_asked_for(configured: &Configured<'_>, after: &Value, cause: &esker_plan::Cause) -> bool {
    !after.at(&cause.path).is_some_and(Value::is_unknown)
        || !configured.config.at(&cause.path).is_some_and(Value::is_null)
}

/// Plans with no prior object, so that nothing of an old one carries over.
async fn anew(
    configured: &Configured<'_>,
    action: Action,
    reason: Option<Reason>,
) -> Visited<Decision> {
    let after = configured.mark(configured.propose(None, false).await?.planned.value);
    Ok(Decision { action, reason, after, causes: Vec::new() })
}
