//! Planning one instance of a `resource` or `data` block.

use std::sync::Arc;

use esker_plan::{Action, Change, Destruction, Feed, Goal, Reason};
use esker_provider::protocol::{self, CancellationToken};
use esker_state::{Object, ObjectKey};
use esker_value::{Address, InstanceKey, Marks, Mode, Search, Secrets, Value};

use super::context::Context;
use super::decider::{DataRead, Decider, InstanceToPlan, Request};
use super::decision::Decision;
use super::destruction::reason_to_keep;
use super::finding::{Coverage, Finding};
use super::options::Refresh;
use super::orphan::OrphanPlanner;
use super::recollection::Unchanged;
use super::refresh::{Current, Refreshed};
use super::triggers::{Fired, ForcedReplacement, TriggerUse};
use crate::drafting;
use crate::problems::Result;
use crate::resource::{self, Block, ConfiguredInstance, have_same_marks, load};
use crate::walk::{ImportTarget, Instance, block_for};

pub(super) struct InstancePlanner<'a, D> {
    cx: &'a Context,
    decider: &'a D,
    block: &'a Block,
    instance: &'a Instance,
    key: &'a ObjectKey,
    stored: Option<&'a Arc<Object>>,
}

/// The element of `replace_triggered_by` that asks for a replacement.
struct Triggered {
    feed: Box<Feed>,
    is_certain: bool,
}

impl<'a, D: Decider> InstancePlanner<'a, D> {
    pub fn new(
        cx: &'a Context,
        decider: &'a D,
        block: &'a Block,
        instance: &'a Instance,
        key: &'a ObjectKey,
        stored: Option<&'a Arc<Object>>,
    ) -> Self {
        Self { cx, decider, block, instance, key, stored }
    }

    pub async fn plan(&self, import: Option<&ImportTarget>) -> Result<Finding> {
        let Self { cx, decider, block, instance, key, stored } = *self;
        let (walk, ty) = (&cx.walk, &block.ty);
        let unknown = || Value::unknown(ty.schema.ty());
        if let Some(coverage) = cx.reason_to_skip(Some(block.node), &key.address) {
            let mut finding = cx.prior.kept(key, stored, coverage);
            finding.value = match (stored, &finding.coverage) {
                (Some(object), Coverage::LeftOut) => load(ty, object).await?.value,
                _ => unknown(),
            };
            return Ok(finding);
        }
        if !walk.modules().is_real(block.module, instance) {
            return Ok(Finding::new(key.clone(), unknown()));
        }
        let block = &*block_for(walk, block, instance, &key.address)?;
        let (this, ty) =
            (InstancePlanner::new(cx, decider, block, instance, key, stored), &block.ty);
        match (ty.mode, cx.options.goal, stored) {
            (Mode::Data, ..) => this.plan_data().await,
            // Only `query` runs a list. A plan meets one while it generates blocks for the results.
            (Mode::List, ..) => Ok(Finding::new(key.clone(), Value::UNKNOWN)),
            (_, Goal::Converge, _) if block.resource.is_unwritten => {
                Box::pin(this.draft(import)).await
            }
            (_, Goal::Converge, _) => this.plan_managed(import).await,
            (_, _, None) => Ok(Finding::new(key.clone(), unknown())),
            (_, Goal::Destroy, Some(object)) => {
                OrphanPlanner::new(cx, decider, key, object).plan(Some(block.node), Some(ty)).await
            }
            (_, Goal::Refresh, Some(object)) => {
                walk.require_preconditions(block, instance, &key.address)?;
                let finding = OrphanPlanner::new(cx, decider, key, object).only_refresh(ty).await?;
                walk.require_postconditions(block, instance, &key.address, &finding.value)?;
                Ok(finding)
            }
        }
    }

    /// Reads the object of a block that has no arguments yet, and finds those.
    async fn draft(&self, import: Option<&ImportTarget>) -> Result<Finding> {
        let Self { cx, block, key, stored, .. } = *self;
        let (ty, address, warnings) = (&block.ty, &key.address, cx.walk.problems());
        let current = match (stored, import) {
            (Some(object), _) => {
                let object = load(ty, object).await?;
                let located = |problems| {
                    ty.locate(problems, Some(&block.resource), address, &[&object.value])
                };
                resource::read(ty, &object, &CancellationToken::new(), warnings, located).await?
            }
            (None, Some(target)) => {
                resource::import(block, address, &target.id, &Value::NULL, warnings).await?
            }
            (None, None) => ty.absent(),
        };
        if let Some(drafts) = cx.options.drafts.as_ref().filter(|_| !current.value.is_null()) {
            drafts.add(drafting::draft(block, address, &current).await);
        }
        Ok(Finding { value: current.value, ..cx.prior.kept(key, stored, Coverage::LeftOut) })
    }

    async fn plan_managed(&self, import: Option<&ImportTarget>) -> Result<Finding> {
        let Self { cx, block, instance, key, .. } = *self;
        cx.walk.require_preconditions(block, instance, &key.address)?;
        let config = cx.walk.arguments(block, instance, &key.address)?;
        let Some(pass) = cx.prior.pass().filter(|_| !cx.prior.must_read(key)) else {
            return self.compare(config, import).await;
        };
        let unchanged = &pass.recollection().unchanged;
        if let Some(Unchanged { value, stored }) = unchanged.recall(key, &block.ty, &config)
            && self.first_trigger()?.is_none()
        {
            cx.walk.require_postconditions(block, instance, &key.address, &value)?;
            return Ok(Finding { refreshed: Some(stored), ..Finding::new(key.clone(), value) });
        }
        let reported = cx.walk.problems().count();
        let finding = self.compare(config.clone(), import).await?;
        // Only the last pass's warnings are shown, so that pass must get any warning again.
        if let (Some(stored), None) = (&finding.refreshed, &finding.change)
            && reported == cx.walk.problems().count()
        {
            let (value, stored) = (finding.value.clone(), stored.clone());
            unchanged.keep(key, &block.ty, &config, Unchanged { value, stored });
        }
        Ok(finding)
    }

    /// Compares the object with `config`, which is the instance's evaluated arguments.
    async fn compare(&self, config: Value, import: Option<&ImportTarget>) -> Result<Finding> {
        let Self { cx, decider, block, instance, key, stored } = *self;
        let (ty, address) = (&block.ty, &key.address);
        let configured =
            ConfiguredInstance::new(block, address, config, cx.walk.problems()).await?;
        let configured = configured.in_plan_that_refreshes(cx.options.refresh != Refresh::Off);
        let it = InstanceToPlan { block, instance, key, configured: &configured, stored };
        let Refreshed { current, drift } = match (stored, import) {
            (Some(object), _) => decider.refresh(cx, ty, key, object).await?,
            (None, Some(target)) => {
                Refreshed { current: decider.import(cx, it, &target.id).await?, drift: None }
            }
            (None, None) => Refreshed::default(),
        };
        let triggered = self.first_trigger()?;
        let forced = match &triggered {
            Some(it) => {
                Some(ForcedReplacement { reason: Reason::Triggered, is_certain: it.is_certain })
            }
            None if cx.triggers.is_requested(address) => {
                Some(ForcedReplacement { reason: Reason::Requested, is_certain: true })
            }
            None => None,
        };
        let request = Request { current: current.as_ref(), forced, is_imported: import.is_some() };
        let Decision { action, reason, after, causes, doubt } =
            decider.decide(cx, it, request).await?;
        cx.walk.require_postconditions(block, instance, address, &after)?;
        let before =
            current.as_ref().map_or_else(|| ty.absent().value, |it| it.object.value.clone());
        let mut finding = Finding { drift, ..Finding::new(key.clone(), after.clone()) };
        if let Some(Current { object, mut stored }) = current {
            // A change in what Esker conceals is not shown as a change, but the state must get it.
            if action == Action::NoOp && !have_same_marks(&before, &after, Marks::CONCEALED) {
                let object = protocol::Instance { value: after.clone(), ..object };
                stored = Arc::new(ty.store(&object, stored.status, Some(&stored))?);
            }
            finding.refreshed = Some(stored);
        }
        if action != Action::NoOp || import.is_some() || cx.prior.moved_from(address).is_some() {
            let replaced = finding.refreshed.as_ref().filter(|_| action == Action::Replace);
            finding.change = Some(Change {
                reason,
                causes,
                destruction: self.destruction(replaced),
                import_id: import.map(|target| shown_id(&target.id, &before)),
                trigger: triggered.filter(|_| reason == Some(Reason::Triggered)).map(|it| it.feed),
                doubt,
                ..cx.prior.change(ty, key, action, before, after)
            });
        }
        Ok(finding)
    }

    async fn plan_data(&self) -> Result<Finding> {
        let Self { cx, decider, block, instance, key, stored } = *self;
        let (ty, address) = (&block.ty, &key.address);
        if let Some(object) = stored.filter(|_| cx.prior.was_just_applied(address)) {
            let value = load(ty, object).await?.value;
            return Ok(Finding {
                refreshed: Some(object.clone()),
                ..Finding::new(key.clone(), value)
            });
        }
        cx.walk.require_preconditions(block, instance, address)?;
        let configured = cx.walk.configure(block, instance, address).await?;
        let it = InstanceToPlan { block, instance, key, configured: &configured, stored };
        let DataRead { value, stored, reason_to_wait, before } = decider.read_data(cx, it).await?;
        cx.walk.require_postconditions(block, instance, address, &value)?;
        let mut finding = Finding { refreshed: stored, ..Finding::new(key.clone(), value) };
        let reason =
            if block.resource.check.is_some() { Some(Reason::Check) } else { reason_to_wait };
        if reason.is_some() && cx.options.goal == Goal::Converge {
            let before = before.unwrap_or_else(|| ty.absent().value);
            let change = cx.prior.change(ty, key, Action::Read, before, finding.value.clone());
            finding.change = Some(Change { reason, ..change });
        }
        Ok(finding)
    }

    fn first_trigger(&self) -> Result<Option<Triggered>> {
        let Self { cx, decider, block, instance, key: ObjectKey { address, .. }, .. } = *self;
        let scope = cx.walk.instance_scope(block.module, instance);
        for trigger in &block.resource.lifecycle.replace_triggered_by {
            let source = Address {
                resource: trigger.resource.clone(),
                ..address.with_key(InstanceKey::None)
            };
            let fired = decider.fire(cx, TriggerUse { trigger, scope, source });
            if let Some(Fired { reference, is_certain }) =
                fired.map_err(|errors| errors.map(|it| it.about(address)))?
            {
                let (argument, location) =
                    ("replace_triggered_by".into(), trigger.expr.span().into());
                let feed = Box::new(Feed { argument, reference, location });
                return Ok(Some(Triggered { feed, is_certain }));
            }
        }
        Ok(None)
    }

    /// `replaced` is the old object, if this plan replaces it.
    fn destruction(&self, replaced: Option<&Arc<Object>>) -> Destruction {
        let block = self.block;
        if replaced
            .is_some_and(|old| reason_to_keep(block.resource.lifecycle.destroy, old).is_some())
        {
            return Destruction::Never;
        }
        let prepared = &self.cx.walk.prepared;
        match prepared.create_before_destroy[block.node.index()] {
            None => Destruction::First,
            Some(node) if node == block.node => Destruction::Last(None),
            Some(dependant) => Destruction::Last(prepared.block_address(dependant).map(Box::new)),
        }
    }
}

/// Some objects are imported by their secret.
fn shown_id(id: &Value, object: &Value) -> Value {
    Secrets::of([object]).finder(Search::SameObject).conceal(id)
}
