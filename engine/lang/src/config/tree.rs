//! From folders to the tree of module calls, with a node for each way to reach one.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::limits::{MODULE_CALLS, MODULE_DEPTH};
use esker_value::{Diagnostic, Diagnostics, ModulePath};

use super::loader::Folder;
use super::{Config, ModuleCall, ModuleId, ModuleNode, providers};

pub(super) fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("Modules are nested deeper than the limit of {MODULE_DEPTH} levels"))
}

pub(super) fn build(
    root: &Folder,
    skipped_files: Vec<String>,
    errors: &mut Diagnostics,
) -> Option<Config> {
    let mut modules = Vec::new();
    errors.keep(add(&mut modules, root, ModulePath::root(), None))?;
    let providers = providers::resolve(&mut modules, errors);
    Some(Config { modules, providers, skipped_files })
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
        module: Arc::clone(&folder.module),
        caller,
        children: BTreeMap::new(),
        providers: BTreeMap::new(),
    });
    for (call, child) in folder.module.calls.values().zip(folder.children.values()) {
        if path.len() >= MODULE_DEPTH {
            return Err(too_deep().at(call.span));
        }
        if modules.len() > MODULE_CALLS {
            let summary = format!("There are more than the limit of {MODULE_CALLS} module calls");
            return Err(Diagnostic::error(summary).at(call.span));
        }
        let child =
            add(modules, child, path.child(call.name.clone()), Some((id, Arc::clone(call))))?;
        modules[id].children.insert(call.name.clone(), child);
    }
    Ok(id)
}
