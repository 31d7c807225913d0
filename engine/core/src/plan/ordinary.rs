//! The ordinary plan, which reads the real objects through their providers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::{Config, Import};
use esker_plan::{Action, Reason, Variable};
use esker_state::{Object, ObjectKey, State, Status};
use esker_value::function::Phase;
use esker_value::{Diagnostic, Diagnostics, Text, Value};

use super::context::Context;
use super::decider::{DataRead, Decider, InstanceToPlan, Request};
use super::decision::{Decision, plan_new, plan_update};
use super::destruction::Protected;
use super::options::PlanOptions;
use super::refresh::{Current, Refreshed};
use super::setup::PlanSetup;
use super::triggers::{Fired, TriggerUse};
use crate::engine::Engine;
use crate::evaluated::Evaluated;
use crate::problems::Result;
use crate::providers::ResourceType;
use crate::resource;
use crate::walk::{ImportTarget, import_targets};

impl Engine {
    /// Changes nothing. The intents of `state` are taken to be interrupted. There is a plan
    /// unless there is an error.
    pub async fn plan(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        state: State,
        options: PlanOptions,
    ) -> (Option<Evaluated>, Diagnostics) {
        let setup = match PlanSetup::new(self, config, state, options).await {
            Ok(setup) => setup,
            Err(problems) => return (None, problems),
        };
        let time = SystemTime::now();
        setup.plan(|| self.runtime(Phase::Plan, time), variables, Arc::new(Ordinary)).await
    }
}

pub(super) struct Ordinary;

impl Decider for Ordinary {
    fn refresh(
        &self,
        cx: &Context,
        ty: &ResourceType,
        key: &ObjectKey,
        stored: &Arc<Object>,
    ) -> impl Future<Output = Result<Refreshed>> + Send {
        cx.refresher.refresh(&cx.prior, ty, key, stored)
    }

    fn import_targets(&self, cx: &Context, import: &Import) -> Result<Option<Vec<ImportTarget>>> {
        import_targets(&cx.walk, import)
    }

    async fn import(
        &self,
        cx: &Context,
        it: InstanceToPlan<'_>,
        id: &Value,
    ) -> Result<Option<Current>> {
        let (address, config) = (&it.key.address, &it.configured.config);
        let object = resource::import(it.block, address, id, config, cx.walk.problems()).await?;
        let stored = Arc::new(it.block.ty.store(&object, Status::Ready, None)?);
        Ok(Some(Current { object, stored }))
    }

    fn fire(&self, cx: &Context, used: TriggerUse<'_>) -> Result<Option<Fired>> {
        cx.triggers.fire(&cx.walk.prepared.config, used)
    }

    async fn decide(
        &self,
        cx: &Context,
        it: InstanceToPlan<'_>,
        request: Request<'_>,
    ) -> Result<Decision> {
        let configured = it.configured;
        let Some(current) = request.current else {
            return plan_new(configured, Action::Create, it.stored.map(|_| Reason::Vanished)).await;
        };
        if cx.prior.was_just_applied(&it.key.address) {
            return Ok(Decision::no_op(current.object.value.clone()));
        }
        if current.stored.status == Status::Tainted {
            return plan_new(configured, Action::Replace, Some(Reason::Tainted)).await;
        }
        let update = plan_update(&configured.updating(&current.object.value), current).await?;
        let cannot_update = (update.action == Action::Replace).then_some(Reason::CannotUpdate);
        match request.forced.map(|forced| forced.reason).or(cannot_update) {
            Some(reason) => {
                let replacement = plan_new(configured, Action::Replace, Some(reason)).await?;
                Ok(Decision { causes: update.causes, ..replacement })
            }
            None => Ok(update),
        }
    }

    /// Reads it now if that is safe, and otherwise leaves it to the apply.
    async fn read_data(&self, cx: &Context, it: InstanceToPlan<'_>) -> Result<DataRead> {
        let InstanceToPlan { block, instance, key, configured, stored } = it;
        let reason_to_wait =
            cx.upstream.reason_to_wait(&cx.walk.prepared, block, instance, configured);
        let unread = |reason| Ok(DataRead::unstored(configured.unread(), reason));
        // Also a read during the apply has to wait for the other root, which only this finds out.
        let foreseen = DataRead::foreseen(cx, it).await?;
        if reason_to_wait.is_some() {
            return unread(reason_to_wait);
        } else if let Some(foreseen) = foreseen {
            return Ok(foreseen);
        }
        let value = match cx.refresher.read_data(&cx.prior, block, key, configured).await {
            // It may look for an object that the other root has yet to create.
            Err(_) if cx.upstream.follows_foreseen(block.node) => {
                return unread(Some(Reason::DependencyPending));
            }
            read => read?,
        };
        let Some(value) = value else { return unread(None) };
        let object =
            block.ty.store(&value.clone().into(), Status::Ready, stored.map(Arc::as_ref))?;
        Ok(DataRead { stored: Some(Arc::new(object)), ..DataRead::unstored(value, None) })
    }

    fn judge_protected(&self, protected: &Protected<'_>) -> Option<Diagnostic> {
        protected.refusal()
    }
}
