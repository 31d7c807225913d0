//! Deciding between create, update, replace and nothing for one resource instance.

use std::sync::Arc;

use esker_plan::{Action, Change, Destruction, Doubt, Reason};
use esker_provider::protocol::Instance;
use esker_state::{Object, ObjectKey, Status};
use esker_value::{Marks, Search, Secrets, Value};

use super::block::Finding;
use super::destruction::reason_to_keep;
use super::refresh::{Current, have_same_marks};
use super::{Planner, causes};
use crate::import;
use crate::resource::Configured;
use crate::walk::{Block, Member, Visited, Wanted};

pub(super) struct Decision {
    pub action: Action,
    pub reason: Option<Reason>,
    /// With its marks.
    pub after: Value,
    pub causes: Vec<esker_plan::Cause>,
    pub doubt: Option<Doubt>,
}

impl Decision {
    pub fn nothing(after: Value) -> Self {
        Self { action: Action::NoOp, reason: None, after, causes: Vec::new(), doubt: None }
    }
}

impl Planner {
    pub(super) async fn plan_managed(
        &self,
        block: &Block,
        member: &Member,
        (key, stored): (&ObjectKey, Option<&Arc<Object>>),
        import: Option<&Wanted>,
    ) -> Visited<Finding> {
        let (ty, address) = (&block.ty, &key.address);
        self.walk.require_preconditions(block, member, address)?;
        let mut configured = Configured::new(&self.walk, block, member, address).await?;
        configured.refreshes = self.options.refresh;
        let (current, drift) = match (stored, import) {
            (Some(object), _) => self.refresh(ty, &(key.clone(), object.clone())).await?,
            (None, Some(Wanted { id, .. })) if self.offline.is_none() => {
                let instance =
                    import::fetch(&self.walk, block, (address, id), &configured.config).await?;
                let object = Arc::new(ty.store(&instance, Status::Ready, None)?);
                (Some(Current { instance, object }), None)
            }
            (None, _) => (None, None),
        };
        let trigger = self.trigger(block, member, address)?;
        let demand = match &trigger {
            Some((_, is_certain)) => Some((Reason::Triggered, *is_certain)),
            None => self.requested.contains(address).then_some((Reason::Requested, true)),
        };
        let Decision { action, reason, after, causes, doubt } = match &current {
            _ if self.offline.is_some() => {
                let wishes = (demand, import.is_some());
                Box::pin(self.decide_offline(
                    (block, member),
                    &configured,
                    current.as_ref(),
                    wishes,
                ))
                .await?
            }
            Some(current) if self.settled.contains(address) => {
                Decision::nothing(current.instance.value.clone())
            }
            Some(current) => decide(&configured, current, demand.map(|(reason, _)| reason)).await?,
            None => anew(&configured, Action::Create, stored.map(|_| Reason::Vanished)).await?,
        };
        self.walk.require_postconditions(block, member, address, &after)?;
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
        if action != Action::NoOp || import.is_some() || self.origins.contains_key(address) {
            finding.change = Some(Change {
                reason,
                causes,
                destruction: self.destruction(
                    block,
                    finding.refreshed.as_ref().filter(|_| action == Action::Replace),
                ),
                import_id: import.map(|wanted| shown_id(&wanted.id, &before)),
                trigger: trigger.filter(|_| reason == Some(Reason::Triggered)).map(|(it, _)| it),
                doubt,
                ..self.change(ty, key, action, before, after)
            });
        }
        Ok(finding)
    }

    /// `replaced` is the old object, if this plan replaces it.
    fn destruction(&self, block: &Block, replaced: Option<&Arc<Object>>) -> Destruction {
        if replaced
            .is_some_and(|old| reason_to_keep(block.resource.lifecycle.destroy, old).is_some())
        {
            return Destruction::Never;
        }
        let setting = &self.walk.setting;
        match setting.creating_first[block.node.index()] {
            None => Destruction::First,
            Some(node) if node == block.node => Destruction::Last(None),
            Some(dependant) => Destruction::Last(setting.block_address(dependant).map(Box::new)),
        }
    }
}

/// Some objects are imported by their secret.
fn shown_id(id: &Value, object: &Value) -> Value {
    Secrets::of([object]).finder(Search::SameObject).conceal(id)
}

/// `demand` is a reason to replace it whatever its attributes are.
async fn decide(
    configured: &Configured<'_>,
    current: &Current,
    demand: Option<Reason>,
) -> Visited<Decision> {
    if current.object.status == Status::Tainted {
        return anew(configured, Action::Replace, Some(Reason::Tainted)).await;
    }
    let update = compare(&configured.updating(&current.instance.value), current).await?;
    match demand.or((update.action == Action::Replace).then_some(Reason::CannotUpdate)) {
        Some(reason) => {
            let replacement = anew(configured, Action::Replace, Some(reason)).await?;
            Ok(Decision { causes: update.causes, ..replacement })
        }
        None => Ok(update),
    }
}

/// Plans an update, which may turn out to be nothing, or to need a replacement.
pub(super) async fn compare(configured: &Configured<'_>, current: &Current) -> Visited<Decision> {
    let (before, status) = (&current.instance.value, current.object.status);
    let is_incomplete = status == Status::Incomplete;
    let proposal = configured.propose(Some(&current.instance), is_incomplete).await?;
    let is_same = proposal.planned.value == *before;
    if is_same && !is_incomplete && !proposal.replaces() {
        // Becoming sensitive, or ceasing to be, is an update that calls no provider.
        let after = configured.mark(proposal.planned.value);
        let action = if have_same_marks(before, &after, Marks::SENSITIVE) {
            Action::NoOp
        } else {
            Action::Update
        };
        return Ok(Decision { action, ..Decision::nothing(after) });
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
fn is_asked_for(configured: &Configured<'_>, after: &Value, cause: &esker_plan::Cause) -> bool {
    !after.at(&cause.path).is_some_and(Value::is_unknown)
        || !configured.config.at(&cause.path).is_some_and(Value::is_null)
}

/// Plans with no prior object, so that nothing of an old one carries over.
pub(super) async fn anew(
    configured: &Configured<'_>,
    action: Action,
    reason: Option<Reason>,
) -> Visited<Decision> {
    let after = configured.mark(configured.propose(None, false).await?.planned.value);
    Ok(Decision { action, reason, ..Decision::nothing(after) })
}
