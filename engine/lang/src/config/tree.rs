//! From folders to the tree of module calls, with a node for each way to reach one.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::limits::{MODULE_CALLS, MODULE_DEPTH};
use esker_value::{Address, Diagnostic, Diagnostics, ModulePath, ModuleStep, Text};

use super::loader::Folder;
use super::{Config, IgnoredFile, ModuleCall, ModuleId, ModuleNode, Resource, providers, release};

impl Config {
    /// The module that some steps lead to, whatever their keys, if the configuration has it.
    pub fn module_at(&self, steps: &[ModuleStep]) -> Option<ModuleId> {
        steps
            .iter()
            .try_fold(0, |module, step| self.modules[module].children.get(&step.name).copied())
    }

    /// Whether a call on the way to a module has `ignore_nested_deprecations`.
    pub fn ignores_deprecations(&self, module: ModuleId) -> bool {
        let caller = self.modules[module].caller.as_ref();
        caller.is_some_and(|(parent, call)| {
            call.ignores_deprecations || self.ignores_deprecations(*parent)
        })
    }

    /// The block that an address belongs to, and its module, if the configuration has it.
    pub fn declaration(&self, address: &Address) -> Option<(ModuleId, &Arc<Resource>)> {
        let module = self.module_at(&address.module)?;
        Some((module, self.modules[module].module.resources.get(&address.resource)?))
    }
}

pub(super) fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("Modules are nested deeper than the limit of {MODULE_DEPTH} levels"))
}

pub(super) fn too_many() -> Diagnostic {
    Diagnostic::error(format!("There are more than the limit of {MODULE_CALLS} module calls"))
}

pub(super) fn build(
    root: &Folder,
    ignored_files: BTreeMap<String, Vec<IgnoredFile>>,
    errors: &mut Diagnostics,
) -> Option<Config> {
    let mut modules = Vec::new();
    errors.keep(add(&mut modules, root, ModulePath::root(), None))?;
    for (id, node) in modules.iter().enumerate() {
        errors.extend(misplaced(id, node));
    }
    errors.keep(release::choose(&modules));
    let providers = providers::resolve(&mut modules, errors);
    Some(Config { modules, providers, ignored_files, overridden: BTreeMap::new() })
}

/// What a module has that only the root may have, or that the root may not.
fn misplaced(id: ModuleId, node: &ModuleNode) -> impl Iterator<Item = Diagnostic> {
    let imports = node.module.imports.iter().filter(move |_| id != 0).map(|import| {
        Diagnostic::error("An `import` block belongs in the root module")
            .help("move it there, and start `to` with the module's address")
            .at(import.span)
    });
    let outputs = node.module.outputs.values().filter(move |it| id == 0 && it.ephemeral);
    let backend = node.module.backend.iter().filter(move |_| id != 0).map(|backend| {
        Diagnostic::warning("A `backend` block has no effect outside the root module")
            .at(backend.span)
    });
    imports.chain(backend).chain(outputs.map(|output| {
        Diagnostic::error("An output of the root module cannot be ephemeral")
            .detail("Root module outputs are stored in the state.")
            .at(output.span)
    }))
}

fn add(
    modules: &mut Vec<ModuleNode>,
    folder: &Folder,
    path: ModulePath,
    caller: Option<(ModuleId, Arc<ModuleCall>)>,
) -> Result<ModuleId, Diagnostic> {
    let id = modules.len();
    modules.push(ModuleNode {
        path: path.clone(),
        dir: folder.dir.clone(),
        source: Text::default(),
        module: Arc::clone(&folder.module),
        caller,
        children: BTreeMap::new(),
        providers: BTreeMap::new(),
        provider_keys: BTreeMap::new(),
    });
    for (call, (source, child)) in folder.module.calls.values().zip(folder.children.values()) {
        if path.len() >= MODULE_DEPTH {
            return Err(too_deep().at(call.span));
        }
        if modules.len() > MODULE_CALLS {
            return Err(too_many().at(call.span));
        }
        let child =
            add(modules, child, path.child(call.name.clone()), Some((id, Arc::clone(call))))?;
        modules[child].source = source.clone();
        modules[id].children.insert(call.name.clone(), child);
    }
    Ok(id)
}
