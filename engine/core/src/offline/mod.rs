//! Planning with no state, credentials or network.
//!
//! The base revision is planned from nothing and taken as applied, with a placeholder for each value
//! that only a service could give. The branch is then planned against that. Where a placeholder
//! leaves it open whether an argument changes, the provider plans twice, as if it did and as if it
//! did not, and a verdict is certain if both agree.

mod blend;
mod samples;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use blend::{Outlook, Sides, blend};
use esker_lang::Revision;
use esker_plan::{Action, Doubt, OutputChange, Plan};
use esker_state::{Object, State};
use esker_value::{Address, BlockAddress, Diagnostic, Diagnostics, Symbol, Value};
use foldhash::{HashMap, HashSet};
pub(crate) use samples::{Samples, sample};

use crate::Evaluated;
use crate::walk::Walk;

#[derive(Clone)]
pub enum Offline {
    Base,
    Branch {
        base: Arc<Evaluated>,
        /// Whether files other than the configuration differ from the base's.
        files_differ: bool,
    },
}

/// What an offline plan takes for granted.
#[derive(Default)]
pub(crate) struct Assumptions {
    pub objects: HashMap<Address, Assumption>,
    /// The blocks of which it is not known what instances they have.
    pub open_blocks: HashSet<BlockAddress>,
    /// The blocks that the base left objects in, and whether their instances were not known.
    pub stored_blocks: HashMap<BlockAddress, bool>,
}

/// One object, as applying the base would leave it.
#[derive(Clone)]
pub(crate) struct Assumption {
    pub config: Value,
    pub object: Value,
    /// With samples in place of the placeholders.
    pub stored: Arc<Object>,
    /// See [`Walk::multiplicity`].
    pub multiplicity: Option<Symbol>,
}

#[derive(Default)]
pub(crate) struct Notebook(Mutex<Assumptions>);

impl Notebook {
    pub fn open(&self) -> MutexGuard<'_, Assumptions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Evaluated {
    /// The state that applying an offline plan of the base would leave.
    pub fn assumed_state(&self) -> State {
        let objects = self.assumptions.objects.iter();
        let objects = objects.map(|(address, it)| (address.clone().into(), it.stored.clone()));
        State {
            version: self.plan.prior.version.clone(),
            objects: objects.collect(),
            ..State::default()
        }
    }
}

impl Offline {
    pub(crate) fn revision(&self) -> Revision {
        match self {
            Self::Base => Revision::Base,
            Self::Branch { files_differ, .. } => Revision::Branch { files_differ: *files_differ },
        }
    }

    pub(crate) fn base(&self) -> Option<&Evaluated> {
        match self {
            Self::Base => None,
            Self::Branch { base, .. } => Some(base),
        }
    }
}

/// Doubts each destroy in a block whose instances are not known, and compares outputs with the base's.
pub(crate) fn finish(plan: &mut Plan, base: &Evaluated, open_blocks: &HashSet<BlockAddress>) {
    for change in plan.changes.iter_mut().filter(|change| change.action == Action::Delete) {
        let origin = change.previous_address.as_ref().unwrap_or(&change.key.address);
        if open_blocks.contains(&change.key.address.block())
            || base.assumptions.open_blocks.contains(&origin.block())
        {
            change.doubt = Some(Doubt::Instances);
        }
    }
    let is_deferred =
        |name| plan.deferred.iter().any(|it| it.label.strip_prefix("output.") == Some(name));
    for (name, old) in
        base.plan.outputs.iter().filter(|(name, it)| !it.after.is_null() && !is_deferred(name))
    {
        let (before, after) =
            (old.after.clone(), plan.outputs.get(name).map(|it| it.after.clone()));
        let action = match &after {
            None => Action::Delete,
            Some(after) if *after == before && after.marks() == before.marks() => Action::NoOp,
            Some(_) => Action::Update,
        };
        plan.outputs.insert(
            name.clone(),
            OutputChange { action, before, after: after.unwrap_or(Value::NULL) },
        );
    }
}

/// Other settings may lead to another account or region, where the objects do not exist.
pub(crate) fn changed_providers(walk: &Walk, base: &Evaluated) -> Diagnostics {
    let in_use: HashSet<_> =
        base.assumptions.objects.values().map(|it| &it.stored.provider).collect();
    let earlier = &base.walk.setting.providers.slots;
    let changed = walk.setting.providers.slots.iter().filter(|slot| {
        let old = earlier.iter().find(|old| old.address == slot.address);
        in_use.contains(&slot.address) && old.is_some_and(|old| old.settings() != slot.settings())
    });
    let warnings = changed.map(|slot| {
        Diagnostic::warning(format!("The settings of {} change", slot.address))
            .detail("An offline review cannot tell whether its objects are still found.")
    });
    warnings.collect()
}
