//! Which `removed` block applies to a stored object.

use esker_lang::{Config, ModuleId, Removed};
use esker_value::{Address, Diagnostic, Diagnostics, Region};
use foldhash::HashMap;

use super::regions::{declared_at, from_root};

/// Each block's module and its position there, by what it removes.
pub(crate) struct Removals(HashMap<Region, (ModuleId, usize)>);

impl Removals {
    pub fn new(config: &Config, problems: &mut Diagnostics) -> Self {
        let mut blocks: HashMap<Region, (ModuleId, usize)> = HashMap::default();
        for (module, node) in config.modules.iter().enumerate() {
            for (at, removed) in node.module.removals.iter().enumerate() {
                let from = from_root(config, module, &removed.from);
                if let Some(span) = declared_at(config, &from) {
                    problems.push(
                        Diagnostic::error(format!(
                            "{from} is in a `removed` block, but is still declared"
                        ))
                        .at(removed.span)
                        .also(span, "declared here")
                        .help("delete one of the two blocks"),
                    );
                }
                let (first_module, first) = *blocks.entry(from.clone()).or_insert((module, at));
                let first = &config.modules[first_module].module.removals[first];
                if first.destroys != removed.destroys {
                    problems.push(
                        Diagnostic::error(format!(
                            "One `removed` block destroys {from}, and another keeps it"
                        ))
                        .at(removed.span)
                        .also(first.span, "the conflicting block is here"),
                    );
                }
            }
        }
        Self(blocks)
    }

    /// The block that names the object most closely, and the module that it stands in.
    pub fn of<'c>(&self, config: &'c Config, address: &Address) -> Option<(ModuleId, &'c Removed)> {
        if self.0.is_empty() {
            return None;
        }
        let mut around = Region::from(address.clone()).without_keys().and_outwards();
        let (module, at) = *around.find_map(|region| self.0.get(&region))?;
        Some((module, &config.modules[module].module.removals[at]))
    }
}
