//! Choosing each instance's action from what the base revision is assumed to have left.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use esker_lang::{Import, Selector};
use esker_plan::{Action, Doubt, Plan, Reason};
use esker_provider::protocol::CancellationToken;
use esker_state::{Object, ObjectKey, Status};
use esker_value::{Address, BlockAddress, Diagnostic, Symbol, Value};
use foldhash::HashMap;

use super::blend::Sides;
use super::comparison;
use super::fresh::{Fresh, Precedent, doubt_from};
use super::samples::{Samples, sample};
use super::update::update;
use crate::assumptions::{AssumedObject, Assumptions};
use crate::evaluated::Evaluated;
use crate::plan::{
    Context, Current, DataRead, Decider, Decision, Fired, ForcedReplacement, InstanceToPlan,
    PriorState, Protected, Refreshed, Request, TriggerUse,
};
use crate::problems::Result;
use crate::providers::ResourceType;
use crate::resource::ConfiguredInstance;
use crate::walk::{ImportTarget, Walk, import_targets};

/// Which of the two revisions an offline plan is of.
#[derive(Clone)]
pub enum Offline {
    Base,
    Branch {
        base: Arc<Evaluated>,
        /// Whether files other than the configuration differ from the base's.
        files_differ: bool,
    },
}

impl Offline {
    fn base(&self) -> Option<&Evaluated> {
        match self {
            Self::Base => None,
            Self::Branch { base, .. } => Some(base),
        }
    }

    /// What the base left at an address, following any move.
    fn assumed(&self, prior: &PriorState, address: &Address) -> Option<&AssumedObject> {
        self.base()?.assumptions().objects.get(prior.moved_from(address).unwrap_or(address))
    }
}

pub(super) struct OfflineDecider {
    revision: Offline,
    /// The blocks in which the base left objects, under their addresses after any move, and whether
    /// the base did not know their instances.
    base_blocks: HashMap<BlockAddress, bool>,
    assumptions: Mutex<Assumptions>,
}

impl OfflineDecider {
    pub fn new(revision: Offline, prior: &PriorState) -> Self {
        let base_blocks = prior.test_blocks(|address| {
            revision.assumed(prior, address).is_some_and(|it| it.unknown_repetition.is_some())
        });
        Self { revision, base_blocks, assumptions: Mutex::default() }
    }

    pub fn take_assumptions(&self) -> Assumptions {
        std::mem::take(&mut self.assumptions())
    }

    fn assumptions(&self) -> MutexGuard<'_, Assumptions> {
        self.assumptions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes an object of the base as if it had been applied.
    fn assume(&self, walk: &Walk, it: InstanceToPlan<'_>, decision: &Decision) -> Result {
        let object = &decision.after;
        let (InstanceToPlan { block, instance, configured, .. }, prepared) = (it, &walk.prepared);

        let mut stored = Object {
            dependencies: prepared.dependencies(block.node).clone(),
            create_before_destroy: prepared.create_before_destroy[block.node.index()].is_some(),
            prevent_destroy: walk.prevents_destroy(
                block.module,
                &block.resource,
                Some(instance.module_instance),
            ) != Some(false),
            ..block.ty.store(&sample(object).into(), Status::Ready, None)?
        };
        stored.payload = stored.payload.with_skip_destroy(block.resource.lifecycle.skips_destroy());
        let assumption = AssumedObject {
            config: configured.config.clone(),
            object: object.clone(),
            failure: decision.doubt.clone(),
            stored: Arc::new(stored),
            unknown_repetition: walk.modules().unknown_repetition(block.module, instance),
        };
        self.assumptions().objects.insert(configured.address.clone(), assumption);
        Ok(())
    }

    /// The action for an instance of the branch that the base did not leave at its address.
    async fn decide_new(
        &self,
        configured: &ConfiguredInstance<'_>,
        has_unknown_repetition: bool,
        is_imported: bool,
    ) -> Result<Decision> {
        let fresh = Fresh { configured, precedent: Precedent::None };
        let was_unknown = self.base_blocks.get(&configured.address.block()).copied();
        match has_unknown_repetition || was_unknown == Some(true) {
            _ if is_imported => fresh.doubted(Action::NoOp, Doubt::Import).await,
            true if was_unknown.is_some() => fresh.doubted(Action::Create, Doubt::Existence).await,
            true => fresh.doubted(Action::Create, Doubt::Instances).await,
            false => fresh.plan(Action::Create, Symbol::Pending).await,
        }
    }
}

impl Decider for OfflineDecider {
    /// The stored object has samples, so this puts its placeholders back.
    async fn refresh(
        &self,
        cx: &Context,
        ty: &ResourceType,
        key: &ObjectKey,
        stored: &Arc<Object>,
    ) -> Result<Refreshed> {
        let (address, mut refreshed) =
            (&key.address, cx.refresher.refresh(&cx.prior, ty, key, stored).await?);
        if let Some(current) = &mut refreshed.current
            && let Some(AssumedObject { object, .. }) = self.revision.assumed(&cx.prior, address)
        {
            let origin = cx.prior.moved_from(address).unwrap_or(address);
            current.object = match origin.resource.type_name == address.resource.type_name {
                true => object.clone().into(),
                false => Samples::of(&[object]).taken_out_of(&current.object.value).into(),
            };
        }
        Ok(refreshed)
    }

    /// Nothing would make an unknown address known, so its block is ignored and defers nothing.
    fn import_targets(&self, cx: &Context, import: &Import) -> Result<Option<Vec<ImportTarget>>> {
        Ok(Some(import_targets(&cx.walk, import)?.unwrap_or_default()))
    }

    async fn import(
        &self,
        _: &Context,
        _: InstanceToPlan<'_>,
        _: &Value,
    ) -> Result<Option<Current>> {
        Ok(None)
    }

    /// Where it is not known which instance or part a trigger names, any change in the block may
    /// fire it.
    fn fire(&self, cx: &Context, used: TriggerUse<'_>) -> Result<Option<Fired>> {
        let TriggerUse { trigger, scope, source } = &used;
        let is_unknown = |it: &Selector| match it {
            Selector::Key(key) => scope.evaluate(key).is_ok_and(|key| key.is_unknown()),
            Selector::Name(_) => false,
        };
        if trigger.steps.iter().any(is_unknown)
            || self.assumptions().unknown_blocks.contains(&source.block())
        {
            let fired = || Fired { reference: source.to_string(), is_certain: false };
            return Ok(cx.triggers.has_change_in(source).then(fired));
        }
        cx.triggers.fire(&cx.walk.prepared.config, used)
    }

    async fn decide(
        &self,
        cx: &Context,
        it: InstanceToPlan<'_>,
        request: Request<'_>,
    ) -> Result<Decision> {
        let (InstanceToPlan { block, instance, configured, .. }, address) = (it, &it.key.address);
        let repetition = cx.walk.modules().unknown_repetition(block.module, instance);
        if repetition.is_some() {
            self.assumptions().unknown_blocks.insert(address.block());
        }
        if matches!(self.revision, Offline::Base) {
            let decision = Fresh { configured, precedent: Precedent::IsBase }
                .plan(Action::Create, Symbol::of(address))
                .await?;
            self.assume(&cx.walk, it, &decision)?;
            return Ok(decision);
        }
        let Some((current, assumed)) =
            request.current.zip(self.revision.assumed(&cx.prior, address))
        else {
            return self.decide_new(configured, repetition.is_some(), request.is_imported).await;
        };
        let fresh = Fresh {
            configured,
            precedent: assumed.failure.as_ref().map_or(Precedent::Planned, Precedent::Failed),
        };
        if repetition != assumed.unknown_repetition {
            return fresh.doubted(Action::Replace, Doubt::Instances).await;
        }
        let is_retyped = assumed.config.ty().as_object().map(|it| it.names())
            != Some(block.ty.schema.block.names());
        let old_config = if is_retyped { &current.object.value } else { &assumed.config };
        let mut update = match update(configured, old_config, current).await {
            Ok(update) => update,
            // A real mistake fails again there, where no sample takes part.
            Err(errors) => return fresh.doubted(Action::Replace, doubt_from(&errors)).await,
        };
        let (reason, doubt) = match (request.forced, update.action, update.doubt.clone()) {
            (Some(ForcedReplacement { reason, is_certain: true }), ..) => (reason, None),
            (_, Action::Replace, doubt) => (Reason::CannotUpdate, doubt),
            (Some(ForcedReplacement { reason, is_certain: false }), ..) => {
                (reason, Some(Doubt::Trigger))
            }
            (None, action, _) => {
                let is_open = repetition.is_some() && action != Action::NoOp;
                update.doubt = update.doubt.or(is_open.then_some(Doubt::Instances));
                return Ok(update);
            }
        };
        let replacement = match doubt.or(repetition.map(|_| Doubt::Instances)) {
            Some(doubt) => fresh.doubted(Action::Replace, doubt).await?,
            None => Decision { doubt: None, ..fresh.plan(Action::Replace, Symbol::Pending).await? },
        };
        Ok(Decision { reason: Some(reason), causes: update.causes, ..replacement })
    }

    /// Only a data source that needs no service is read. Nothing is stored.
    async fn read_data(&self, cx: &Context, it: InstanceToPlan<'_>) -> Result<DataRead> {
        let (InstanceToPlan { block, instance, configured, .. }, walk) = (it, &cx.walk);
        let ty = &block.ty;
        let unread = |symbol, reason_to_wait| {
            let sides = Sides { config: Some(&configured.config), ..Sides::default() };
            let value = sides.restore(&configured.unread(), symbol, &Samples::of(&[]));
            Ok(DataRead::unstored(value, reason_to_wait))
        };
        let reason = cx.upstream.reason_to_wait(&walk.prepared, block, instance, configured);
        match reason.filter(|_| !matches!(self.revision, Offline::Base)) {
            Some(Reason::DependencyPending) if cx.upstream.is_doubted(block.node) => {
                return unread(Symbol::of(configured.address), None);
            }
            Some(reason) => return unread(Symbol::Pending, Some(reason)),
            None => {}
        }
        if let Some(foreseen) = DataRead::foreseen(cx, it).await? {
            return Ok(foreseen);
        }
        // A file that a resource would write is not on this disk.
        let can_read = ty.provider.is_local(&ty.name)
            && !configured.config.has_unknown()
            && walk.modules().unknown_repetition(block.module, instance).is_none()
            && walk.prepared.dependencies(block.node).is_empty();
        if can_read
            && let Ok(Some(value)) =
                walk.read_data(block, configured, &CancellationToken::new()).await
        {
            return Ok(DataRead::unstored(value, None));
        }
        let files_differ = matches!(self.revision, Offline::Branch { files_differ: true, .. });
        let is_stale = files_differ && ty.provider.is_local(&ty.name);
        unread(Symbol::of((&ty.name, &configured.config, ty.settings(), is_stale)), None)
    }

    /// It is an error only if both the destroy and the setting are certain.
    fn judge_protected(&self, protected: &Protected<'_>) -> Option<Diagnostic> {
        if protected.is_known && protected.change.doubt.is_none() {
            return protected.refusal();
        }
        Some(
            Diagnostic::warning("A plan against the real state may fail on `prevent_destroy`")
                .at(protected.span),
        )
    }

    /// The cycle may rest on a change that is only the worst case.
    fn judge_cycle(&self, plan: &Plan, cycle: Diagnostic) -> Diagnostic {
        if plan.changes.iter().all(|it| it.doubt.is_none()) {
            return cycle;
        }
        Diagnostic::warning("A plan against the real state may fail on a cycle")
            .detail(cycle.detail.clone().unwrap_or_default())
    }

    fn finish(&self, cx: &Context, plan: &mut Plan) {
        let Some(base) = self.revision.base() else { return };
        comparison::doubt_destroys(plan, base, &self.assumptions().unknown_blocks);
        comparison::compare_outputs(plan, base);
        cx.walk.report(comparison::changed_providers(&cx.walk, base));
    }
}
