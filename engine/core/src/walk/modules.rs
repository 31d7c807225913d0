//! The instances of each module.

use std::sync::{Arc, OnceLock};

use esker_lang::{Config, ModuleCall, ModuleId};
use esker_plan::Subject;
use esker_value::{ModuleInstance, ModuleStep, Symbol};

use super::expansion::{Expansion, Instance, ModuleInstanceId};

pub(crate) struct ModuleInstances {
    config: Arc<Config>,
    /// For each module, once it is expanded.
    expanded: Vec<OnceLock<Expanded>>,
}

/// Both are indexed by [`ModuleInstanceId`].
struct Expanded {
    expansion: Expansion,
    addresses: Vec<ModuleInstance>,
}

impl ModuleInstances {
    pub(super) fn new(config: Arc<Config>) -> Self {
        Self { expanded: config.modules.iter().map(|_| OnceLock::new()).collect(), config }
    }

    pub(super) fn set(&self, module: ModuleId, expansion: Expansion) {
        let address = |it: &Instance| match &self.config.modules[module].caller {
            Some((parent, call)) => {
                self.addresses(*parent)[it.module_instance].child(call.name.clone(), it.key.clone())
            }
            None => ModuleInstance::root(),
        };
        let addresses = expansion.instances.iter().map(address).collect();
        self.expanded[module].get_or_init(|| Expanded { expansion, addresses });
    }

    /// Empty if the module could not be expanded.
    pub fn addresses(&self, module: ModuleId) -> &[ModuleInstance] {
        self.expanded[module].get().map_or(&[], |it| &it.addresses)
    }

    pub fn expansion(&self, module: ModuleId) -> Option<&Expansion> {
        self.expanded[module].get().map(|it| &it.expansion)
    }

    /// The calling module, its `module` block, and the instance of that block which made a module
    /// instance. `None` for the root.
    pub fn caller(
        &self,
        module: ModuleId,
        id: ModuleInstanceId,
    ) -> Option<(ModuleId, &ModuleCall, &Instance)> {
        let (parent, call) = self.config.modules[module].caller.as_ref()?;
        Some((*parent, call, &self.expansion(module)?.instances[id]))
    }

    /// A module instance's address, with `[*]` for each key that is not known.
    pub fn label(&self, module: ModuleId, id: ModuleInstanceId) -> String {
        let Some((parent, call, instance)) = self.caller(module, id) else { return String::new() };
        let call_label = Subject::Module(call.name.clone())
            .within(&self.label(parent, instance.module_instance));
        match instance.is_placeholder && call.repetition.has_keys() {
            true => format!("{call_label}[*]"),
            false => format!("{call_label}{}", instance.key),
        }
    }

    /// `None` if the configuration has no module instance with this address.
    pub fn find(&self, address: &ModuleInstance) -> Option<ModuleInstanceId> {
        let descend = |(module, id): (ModuleId, ModuleInstanceId), step: &ModuleStep| {
            let child = *self.config.modules[module].children.get(&step.name)?;
            Some((child, self.expansion(child)?.position(id, &step.key)?))
        };
        address.iter().try_fold((0, 0), descend).map(|(_, id)| id)
    }

    /// Whether an instance of a block in `module` is neither a placeholder nor inside one.
    pub fn is_real(&self, module: ModuleId, instance: &Instance) -> bool {
        let caller = || self.caller(module, instance.module_instance);
        !instance.is_placeholder
            && caller().is_none_or(|(parent, _, outer)| self.is_real(parent, outer))
    }

    /// In an offline plan, names every unknown `count` and `for_each` on and around an instance.
    /// `None` if there is none, so that it is exactly one instance.
    pub fn unknown_repetition(&self, module: ModuleId, instance: &Instance) -> Option<Symbol> {
        let caller = self.caller(module, instance.module_instance);
        let outer = caller.and_then(|(parent, _, outer)| self.unknown_repetition(parent, outer));
        outer.or(instance.symbol).map(|_| Symbol::of((outer, instance.symbol)))
    }
}
