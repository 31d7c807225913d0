//! Planning a stored object that the configuration does not ask for: it is destroyed, forgotten,
//! or left for now. In a plan to destroy, that is every object.

use std::sync::Arc;

use esker_lang::Repetition;
use esker_plan::{Action, Change, Destruction, Goal, Obstacle, Reason};
use esker_state::{Object, ObjectKey};
use esker_value::{Diagnostic, InstanceKey, Mode, ModuleInstance, Value};
use petgraph::graph::NodeIndex;

use super::context::Context;
use super::decider::Decider;
use super::deferrals;
use super::destruction::reason_to_keep;
use super::finding::{Coverage, Finding};
use super::refresh::{Current, Refreshed};
use crate::problems::Result;
use crate::providers::ResourceType;

pub(super) struct OrphanPlanner<'a, D> {
    cx: &'a Context,
    decider: &'a D,
    key: &'a ObjectKey,
    object: &'a Arc<Object>,
}

impl<'a, D: Decider> OrphanPlanner<'a, D> {
    pub fn new(
        cx: &'a Context,
        decider: &'a D,
        key: &'a ObjectKey,
        object: &'a Arc<Object>,
    ) -> Self {
        Self { cx, decider, key, object }
    }

    /// `node` is that of the object's block, unless that is gone.
    pub async fn plan(
        &self,
        node: Option<NodeIndex>,
        ty: Option<&ResourceType>,
    ) -> Result<Finding> {
        let Self { cx, key, object, .. } = *self;
        if let Some(coverage) = cx.reason_to_skip(node, &key.address) {
            return Ok(cx.prior.kept(key, Some(object), coverage));
        }
        // A data source that is no longer asked for is simply dropped.
        if key.address.resource.mode == Mode::Data {
            return Ok(Finding::new(key.clone(), Value::NULL));
        }
        let ty = ty.ok_or_else(|| {
            Diagnostic::error("No provider is available for this object").about(key)
        })?;
        if let Some(obstacle) = self.provider_obstacle(ty) {
            let entry = Box::new(deferrals::of_object(key, obstacle));
            return Ok(cx.prior.kept(key, Some(object), Coverage::Deferred(Some(entry))));
        }
        ty.require_provider_instance().map_err(|error| error.about(key))?;
        let mut finding = self.only_refresh(ty).await?;
        if finding.refreshed.is_some() && cx.options.goal != Goal::Refresh {
            let prepared = &cx.walk.prepared;
            let removed = prepared.removals.of(&prepared.config, &key.address);
            // A `removed` block is newer than the state, so it overrules what that remembers.
            let kept_by = removed.is_none().then(|| self.reason_to_forget()).flatten();
            let is_kept =
                kept_by.is_some() || removed.is_some_and(|(_, removed)| !removed.destroys);
            let action = if is_kept { Action::Forget } else { Action::Delete };
            if !is_kept {
                cx.refresher.check_delete(ty, &finding).await?;
            }
            let goes_last = object.create_before_destroy
                || key.deposed.is_some()
                || node.is_some_and(|node| prepared.create_before_destroy[node.index()].is_some());
            finding.change = Some(Change {
                reason: kept_by.or_else(|| self.delete_reason()),
                destruction: if goes_last { Destruction::Last(None) } else { Destruction::First },
                ..cx.prior.change(ty, key, action, finding.value.clone(), ty.absent().value)
            });
        }
        Ok(finding)
    }

    /// Brings the stored object up to date, and plans no action for it.
    pub async fn only_refresh(&self, ty: &ResourceType) -> Result<Finding> {
        let Self { cx, decider, key, object } = *self;
        let Refreshed { current, mut drift } = decider.refresh(cx, ty, key, object).await?;
        let (value, refreshed) = match current {
            Some(Current { object, stored }) => (object.value, Some(stored)),
            None => (Value::unknown(ty.schema.ty()), None),
        };
        if cx.options.goal == Goal::Refresh && cx.prior.moved_from(&key.address).is_some() {
            drift.get_or_insert_with(|| {
                cx.prior.change(ty, key, Action::NoOp, value.clone(), value.clone())
            });
        }
        Ok(Finding {
            drift,
            refreshed,
            coverage: Coverage::LeftOut,
            ..Finding::new(key.clone(), value)
        })
    }

    /// As in OpenTofu, `destroy = true` overrules the state only in a plan to destroy.
    fn reason_to_forget(&self) -> Option<Reason> {
        let Self { cx, key, object, .. } = *self;
        let block = cx.walk.prepared.config.declaration(&key.address);
        let destroy = block.and_then(|(_, resource)| resource.lifecycle.destroy);
        let may_overrule = cx.options.goal == Goal::Destroy && key.deposed.is_none();
        reason_to_keep(destroy.filter(|destroys| may_overrule || !destroys), object)
    }

    fn provider_obstacle(&self, ty: &ResourceType) -> Option<Obstacle> {
        let Self { cx, key, .. } = *self;
        let prepared = &cx.walk.prepared;
        let module = ModuleInstance::from(&ty.address.module);
        match cx.walk.blocked().cause(prepared.graph.provider(ty.provider_id), &module) {
            Some(cause) => Some(Obstacle::After(prepared.graph.name(&prepared.config, cause))),
            None => cx.deferrals.unready_provider(ty).filter(|_| cx.prior.may_read(key)),
        }
    }

    fn delete_reason(&self) -> Option<Reason> {
        let Self { cx, key, .. } = *self;
        if cx.options.goal == Goal::Destroy || key.deposed.is_some() {
            return None;
        }
        let block = cx.walk.prepared.config.declaration(&key.address);
        Some(match (block.map(|(_, it)| &it.repetition), &key.address.key) {
            (None, _) if cx.prior.moved_from(&key.address).is_some() => Reason::NoMoveTarget,
            (None, _) => Reason::NoBlock,
            _ if cx.walk.modules().find(&key.address.module).is_none() => Reason::NoModule,
            (Some(Repetition::Count(_)), InstanceKey::Index(_)) => Reason::CountIndex,
            (Some(Repetition::ForEach(_)), InstanceKey::Key(_)) => Reason::EachKey,
            (Some(Repetition::Enabled(_)), InstanceKey::None) => Reason::Disabled,
            _ => Reason::WrongRepetition,
        })
    }
}
