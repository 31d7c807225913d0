//! Finding what the `from` or `to` of a `moved` or `removed` block names.

use esker_lang::{Config, ModuleId};
use esker_value::{ModuleInstance, Region};

/// A `from` or `to` that is written in `module`, as an address from the root. The steps that lead
/// to `module` have no keys.
pub(super) fn from_root(config: &Config, module: ModuleId, end: &Region) -> Region {
    end.within(&ModuleInstance::from(&config.modules[module].path))
}

/// Where the configuration declares a region's block, if it does.
pub(super) fn declared_at(config: &Config, region: &Region) -> Option<esker_value::Span> {
    let module = &config.modules[config.module_at(&region.module)?];
    match &region.resource {
        Some((id, _)) => Some(module.module.resources.get(id)?.span),
        None => Some(module.caller.as_ref()?.1.span),
    }
}
