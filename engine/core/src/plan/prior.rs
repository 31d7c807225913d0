//! The state that a plan starts from.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use esker_lang::Config;
use esker_plan::{Action, Change};
use esker_state::{Object, ObjectKey, State};
use esker_value::{Address, BlockAddress, Diagnostic, Diagnostics, Value};
use foldhash::{HashMap, HashSet};

use super::finding::{Coverage, Finding};
use super::options::{PlanOptions, Refresh};
use super::passes::Pass;
use crate::prepared::PreparedConfig;
use crate::providers::ResourceType;
use crate::refactor::{Moves, Origins};
use crate::resource::change_type;

/// A stored object, under the address that it has after any move.
pub(super) struct StoredObject {
    pub key: ObjectKey,
    pub object: Arc<Object>,
}

pub(crate) struct PriorState {
    /// The objects that no block has claimed yet.
    unclaimed: Mutex<HashMap<BlockAddress, Vec<StoredObject>>>,
    moves: Arc<Moves>,
    origins: Arc<Origins>,
    refresh: Refresh,
    /// Set with `-refresh=changed`.
    pass: Option<Arc<Pass>>,
    /// The objects whose last operation has no recorded end.
    interrupted: HashSet<ObjectKey>,
    applied_earlier: HashSet<Address>,
}

impl PriorState {
    /// The objects of `state` have been moved already, and `origins` says from where.
    pub(super) fn new(
        state: State,
        moves: Arc<Moves>,
        origins: Arc<Origins>,
        options: &PlanOptions,
    ) -> Self {
        let mut unclaimed: HashMap<BlockAddress, Vec<StoredObject>> = HashMap::default();
        for (key, object) in state.objects {
            unclaimed.entry(key.address.block()).or_default().push(StoredObject { key, object });
        }
        let written = options.earlier_changes().filter(|it| it.writes());
        Self {
            unclaimed: Mutex::new(unclaimed),
            moves,
            origins,
            refresh: options.refresh,
            pass: (options.refresh == Refresh::Changed).then(Arc::default),
            interrupted: state.intents.into_iter().map(|intent| intent.key).collect(),
            applied_earlier: written.map(|it| it.key.address.clone()).collect(),
        }
    }

    /// The same with all objects unclaimed again. `state` is the one that this was made from.
    pub(super) fn for_pass(&self, pass: Pass, state: State, options: &PlanOptions) -> Self {
        Self {
            pass: Some(Arc::new(pass)),
            ..Self::new(state, self.moves.clone(), self.origins.clone(), options)
        }
    }

    pub(super) fn pass(&self) -> Option<&Pass> {
        self.pass.as_deref()
    }

    /// Takes out the objects of a block, in all instances of its module.
    pub(super) fn claim(&self, block: &BlockAddress) -> Vec<StoredObject> {
        self.unclaimed().remove(block).unwrap_or_default()
    }

    /// The unclaimed objects of a block, which stay unclaimed.
    pub(super) fn objects_of(&self, block: &BlockAddress) -> Vec<(ObjectKey, Arc<Object>)> {
        let unclaimed = self.unclaimed();
        unclaimed
            .get(block)
            .into_iter()
            .flatten()
            .map(|it| (it.key.clone(), it.object.clone()))
            .collect()
    }

    /// Takes out the objects that no block has claimed.
    pub(super) fn claim_rest(&self) -> impl Iterator<Item = StoredObject> + use<> {
        std::mem::take(&mut *self.unclaimed()).into_values().flatten()
    }

    /// For each block with unclaimed objects, whether any of those passes `test`.
    pub fn test_blocks(&self, test: impl Fn(&Address) -> bool) -> HashMap<BlockAddress, bool> {
        let passes = |objects: &[StoredObject]| objects.iter().any(|it| test(&it.key.address));
        self.unclaimed().iter().map(|(block, objects)| (block.clone(), passes(objects))).collect()
    }

    /// The address that an object has in the state, if this plan moves it.
    pub fn moved_from(&self, address: &Address) -> Option<&Address> {
        self.origins.get(address)
    }

    /// Fails if a `moved` block takes objects away from an instance that is still declared.
    pub(super) fn refuse_moved_away(
        &self,
        config: &Config,
        address: &Address,
    ) -> Result<(), Diagnostic> {
        self.moves.refuse_moved_away(config, address)
    }

    /// An object with an interrupted operation is read even with `-refresh=false`.
    pub(super) fn must_read(&self, key: &ObjectKey) -> bool {
        self.refresh == Refresh::All
            || self.interrupted.contains(key)
            || self.pass().is_some_and(|pass| pass.reads(key))
    }

    /// Whether a full refresh, or this plan, needs the object's provider to be ready. So
    /// `-refresh=changed` defers the same blocks as a full refresh.
    pub(super) fn may_read(&self, key: &ObjectKey) -> bool {
        self.refresh != Refresh::Off || self.must_read(key)
    }

    /// Whether an earlier round of the same apply has written the object.
    pub(super) fn was_just_applied(&self, address: &Address) -> bool {
        self.applied_earlier.contains(address)
    }

    /// A change that also records the object's move, if it has one.
    pub(super) fn change(
        &self,
        ty: &ResourceType,
        key: &ObjectKey,
        action: Action,
        before: Value,
        after: Value,
    ) -> Change {
        let previous_address = self.moved_from(&key.address).cloned();
        Change {
            previous_address,
            ..Change::new(key.clone(), ty.address.clone(), action, before, after)
        }
    }

    /// The finding for an object that stays as it is stored, though it may move.
    pub(super) fn kept(
        &self,
        key: &ObjectKey,
        object: Option<&Arc<Object>>,
        coverage: Coverage,
    ) -> Finding {
        let moved = object.zip(self.moved_from(&key.address)).map(|(object, origin)| {
            let value = object.value().unwrap_or(Value::NULL);
            let change = Change::new(
                key.clone(),
                object.provider.clone(),
                Action::NoOp,
                value.clone(),
                value,
            );
            Change { previous_address: Some(origin.clone()), ..change }
        });
        Finding {
            refreshed: object.cloned(),
            change: moved,
            coverage,
            ..Finding::new(key.clone(), Value::UNKNOWN)
        }
    }

    fn unclaimed(&self) -> MutexGuard<'_, HashMap<BlockAddress, Vec<StoredObject>>> {
        self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Converts each object that a `moved` block takes to another resource type.
pub(super) async fn change_types(
    prepared: &PreparedConfig,
    state: &mut State,
    origins: &Origins,
) -> Diagnostics {
    let mut problems = Diagnostics::new();
    for (key, object) in state.objects.iter_mut().filter(|_| !origins.is_empty()) {
        let old_type = origins.get(&key.address).map(|origin| &origin.resource.type_name);
        let old_type = old_type.filter(|name| **name != key.address.resource.type_name);
        if let Some((old_type, ty)) =
            old_type.zip(prepared.providers.of_object(&prepared.config, key, object))
        {
            let converted = change_type(&ty, old_type, object).await;
            let located = |errors| {
                let block = prepared.config.declaration(&key.address).map(|(_, it)| it.as_ref());
                ty.locate(errors, block, key, &[&object.value().unwrap_or(Value::NULL)])
            };
            if let Some((converted, warnings)) = problems.keep(converted.map_err(located)) {
                problems.extend(located(warnings));
                *object = Arc::new(converted);
            }
        }
    }
    problems
}
