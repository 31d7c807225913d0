//! The steps of planning that depend on how much can be known about the real objects.

use std::sync::Arc;

use esker_lang::Import;
use esker_plan::{Plan, Reason};
use esker_state::{Object, ObjectKey};
use esker_value::{Diagnostic, Value};

use super::context::Context;
use super::decision::Decision;
use super::destruction::Protected;
use super::foresight::Foreseen;
use super::refresh::{Current, Refreshed};
use super::triggers::{Fired, ForcedReplacement, TriggerUse};
use crate::problems::Result;
use crate::providers::ResourceType;
use crate::resource::{Block, ConfiguredInstance};
use crate::walk::{ImportTarget, Instance};

/// One instance of a block, with its arguments evaluated and validated.
#[derive(Clone, Copy)]
pub(crate) struct InstanceToPlan<'a> {
    pub block: &'a Block,
    pub instance: &'a Instance,
    pub key: &'a ObjectKey,
    pub configured: &'a ConfiguredInstance<'a>,
    /// What the state has at its address.
    pub stored: Option<&'a Arc<Object>>,
}

/// What the planner has found out about a resource instance before its action is chosen.
pub(crate) struct Request<'a> {
    /// The object after its refresh or import, if there is one.
    pub current: Option<&'a Current>,
    pub forced: Option<ForcedReplacement>,
    pub is_imported: bool,
}

pub(crate) struct DataRead {
    /// What expressions see.
    pub value: Value,
    /// Set if the refreshed state is to hold the result.
    pub stored: Option<Arc<Object>>,
    /// Set if it must be read during apply.
    pub reason_to_wait: Option<Reason>,
    /// What it gives now, if `value` is foreseen.
    pub before: Option<Value>,
}

impl DataRead {
    pub fn unstored(value: Value, reason_to_wait: Option<Reason>) -> Self {
        Self { value, stored: None, reason_to_wait, before: None }
    }

    /// `None` unless another root module's plan says what the data source will give.
    pub async fn foreseen(cx: &Context, it: InstanceToPlan<'_>) -> Result<Option<Self>> {
        let foresight = cx.options.foresight.clone().filter(|known| known.knows(&it.block.ty.name));
        let Some(foresight) = foresight else { return Ok(None) };
        let (address, config) = (it.key.address.clone(), it.configured.config.clone());
        let found =
            tokio::task::spawn_blocking(move || foresight.foresee(&address, &config)).await?;
        let found = found.map_err(|error| error.or_at(it.block.resource.span))?;
        Ok(found.map(|Foreseen { before, after }| {
            cx.upstream.note_foreseen(it.block.node);
            Self { before: Some(before), ..Self::unstored(after, Some(Reason::Foreseen)) }
        }))
    }
}

/// The planner decides which objects to look at and in what order. A decider finds out what each
/// object is like, and chooses its action. [`Ordinary`](super::ordinary::Ordinary) asks providers.
pub(crate) trait Decider: Send + Sync + 'static {
    fn refresh(
        &self,
        cx: &Context,
        ty: &ResourceType,
        key: &ObjectKey,
        stored: &Arc<Object>,
    ) -> impl Future<Output = Result<Refreshed>> + Send;

    /// What an `import` block asks for. `None` defers the resource that it imports to.
    fn import_targets(&self, cx: &Context, import: &Import) -> Result<Option<Vec<ImportTarget>>>;

    /// The object to import, if this decider can get at it.
    fn import(
        &self,
        cx: &Context,
        it: InstanceToPlan<'_>,
        id: &Value,
    ) -> impl Future<Output = Result<Option<Current>>> + Send;

    /// Whether an element of `replace_triggered_by` asks for a replacement.
    fn fire(&self, cx: &Context, used: TriggerUse<'_>) -> Result<Option<Fired>>;

    /// Chooses between create, update, replace and no-op.
    fn decide(
        &self,
        cx: &Context,
        it: InstanceToPlan<'_>,
        request: Request<'_>,
    ) -> impl Future<Output = Result<Decision>> + Send;

    fn read_data(
        &self,
        cx: &Context,
        it: InstanceToPlan<'_>,
    ) -> impl Future<Output = Result<DataRead>> + Send;

    /// What to say of a destroy that `prevent_destroy` may forbid.
    fn judge_protected(&self, protected: &Protected<'_>) -> Option<Diagnostic>;

    /// What to say of a plan that has no order in which to apply it.
    fn judge_cycle(&self, _plan: &Plan, cycle: Diagnostic) -> Diagnostic {
        cycle
    }

    /// Called once every object is planned, and before the checks on the whole plan.
    fn finish(&self, _cx: &Context, _plan: &mut Plan) {}
}
