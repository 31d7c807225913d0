//! Stored objects that the configuration does not ask for: destroyed, forgotten, or left for now.

use std::sync::{Arc, PoisonError};

use esker_lang::Repetition;
use esker_plan::{Action, Change, Destruction, Goal, Obstacle, Reason};
use esker_state::ObjectKey;
use esker_value::{Diagnostic, InstanceKey, Mode, ModuleInstance, Value};
use petgraph::graph::NodeIndex;

use super::block::{Finding, Standing};
use super::destruction::reason_to_keep;
use super::{Planner, Stored, deferral};
use crate::providers::{ResourceType, declaration};
use crate::walk::Visited;

impl Planner {
    /// Plans each object that no block took up.
    pub(super) async fn plan_unclaimed(self: &Arc<Self>) -> Visited {
        let unclaimed =
            std::mem::take(&mut *self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner));
        let objects: Arc<[Stored]> = unclaimed.into_values().flatten().collect();
        let planner = self.clone();
        let findings = self.find_each(objects.len(), move |at| {
            let (planner, objects) = (planner.clone(), objects.clone());
            async move {
                let (setting, stored @ (key, object)) = (&planner.walk.setting, &objects[at]);
                let ty = setting.providers.of_object(&setting.config, key, object);
                planner
                    .plan_leftover(setting.node_of(&key.address), ty.map(Arc::as_ref), stored)
                    .await
            }
        });
        self.record(findings.await?);
        Ok(())
    }

    /// `node` is that of the object's block, unless that is gone.
    pub(super) async fn plan_leftover(
        &self,
        node: Option<NodeIndex>,
        ty: Option<&ResourceType>,
        stored @ (key, object): &Stored,
    ) -> Visited<Finding> {
        if let Some(standing) = self.reason_to_skip(node, &key.address) {
            return Ok(self.kept(key, Some(object), standing));
        }
        // A data source that is no longer asked for is simply dropped.
        if key.address.resource.mode == Mode::Data {
            return Ok(Finding::new(key.clone(), Value::NULL));
        }
        let ty =
            ty.ok_or_else(|| Diagnostic::error("No provider serves this object").about(key))?;
        if let Some(obstacle) = self.provider_obstacle(ty, key) {
            let entry = Box::new(deferral::of_object(key, obstacle));
            return Ok(self.kept(key, Some(object), Standing::Deferred(Some(entry))));
        }
        let mut finding = self.only_refresh(ty, stored).await?;
        if finding.refreshed.is_some() && self.options.goal != Goal::Refresh {
            let setting = &self.walk.setting;
            let removed = setting.removals.of(&setting.config, &key.address);
            // A `removed` block is the latest word, so it overrules what the state remembers.
            let kept_by = removed.is_none().then(|| self.reason_to_forget(stored)).flatten();
            let is_kept =
                kept_by.is_some() || removed.is_some_and(|(_, removed)| !removed.destroys);
            let action = if is_kept { Action::Forget } else { Action::Delete };
            if !is_kept {
                self.check_delete(ty, &finding).await?;
            }
            let goes_last = object.create_before_destroy
                || key.deposed.is_some()
                || node.is_some_and(|node| setting.creating_first[node.index()].is_some());
            finding.change = Some(Change {
                reason: kept_by.or_else(|| self.delete_reason(key)),
                destruction: if goes_last { Destruction::Last(None) } else { Destruction::First },
                ..self.change(ty, key, action, finding.value.clone(), ty.absent().value)
            });
        }
        Ok(finding)
    }

    /// As in OpenTofu, `destroy = true` overrules the state only in a plan to destroy.
    fn reason_to_forget(&self, (key, object): &Stored) -> Option<Reason> {
        let block = declaration(&self.walk.setting.config, &key.address);
        let destroy = block.and_then(|(_, resource)| resource.lifecycle.destroy);
        let may_overrule = self.options.goal == Goal::Destroy && key.deposed.is_none();
        reason_to_keep(destroy.filter(|destroys| may_overrule || !destroys), object)
    }

    fn provider_obstacle(&self, ty: &ResourceType, key: &ObjectKey) -> Option<Obstacle> {
        let setting = &self.walk.setting;
        let module = ModuleInstance::from(&ty.address.module);
        match self.walk.held_up_by(setting.graph.provider(ty.slot), &module) {
            Some(cause) => Some(Obstacle::After(setting.graph.name(&setting.config, cause))),
            None => self.unready_provider(ty.slot).filter(|_| self.must_read(key)),
        }
    }

    fn delete_reason(&self, key: &ObjectKey) -> Option<Reason> {
        if self.options.goal == Goal::Destroy || key.deposed.is_some() {
            return None;
        }
        let block = declaration(&self.walk.setting.config, &key.address);
        Some(match (block.map(|(_, it)| &it.repetition), &key.address.key) {
            (None, _) if self.origins.contains_key(&key.address) => Reason::NoMoveTarget,
            (None, _) => Reason::NoBlock,
            _ if self.walk.copy_at(&key.address.module).is_none() => Reason::NoModule,
            (Some(Repetition::Count(_)), InstanceKey::Index(_)) => Reason::CountIndex,
            (Some(Repetition::ForEach(_)), InstanceKey::Key(_)) => Reason::EachKey,
            (Some(Repetition::Enabled(_)), InstanceKey::None) => Reason::Disabled,
            _ => Reason::WrongRepetition,
        })
    }
}
