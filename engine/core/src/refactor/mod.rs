//! `moved`, `removed` and `import` blocks, as far as the configuration alone decides them.

mod moves;
mod removals;

use esker_lang::{Config, ModuleId};
use esker_value::{Diagnostic, Diagnostics, ModuleInstance, Region};
pub(crate) use moves::{Moves, Origins};
pub(crate) use removals::Removals;

use crate::providers::{declaration, module_at};

/// An end of a block in `module`, as seen from the root with no keys on the way.
fn from_root(config: &Config, module: ModuleId, end: &Region) -> Region {
    end.within(&ModuleInstance::from(&config.modules[module].path))
}

/// Where the configuration declares a region's block, if it does.
fn declared_at(config: &Config, region: &Region) -> Option<esker_value::Span> {
    let module = &config.modules[module_at(config, &region.module)?];
    match &region.resource {
        Some((id, _)) => Some(module.module.resources.get(id)?.span),
        None => Some(module.caller.as_ref()?.1.span),
    }
}

/// Checks that each `import` block leads to a resource.
pub(crate) fn check_imports(config: &Config) -> Diagnostics {
    let faults = config.modules[0].module.imports.iter().filter_map(|import| {
        let address = import.block().without_keys();
        let error = match (declaration(config, &address), &import.provider) {
            (None, _) => crate::import::undeclared(&address),
            (Some((module, resource)), Some(named))
                if module != 0 || *named != resource.provider =>
            {
                Diagnostic::error(format!("This `provider` is not that of {address}"))
                    .help("remove it; an object is imported through its resource's provider")
            }
            _ => return None,
        };
        Some(error.at(import.span))
    });
    faults.collect()
}
