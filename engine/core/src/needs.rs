//! The providers that a configuration and its state need, for `init` to install.

use esker_lang::{Config, Constraints};
use esker_state::State;
use esker_value::{Mode, ProviderSource, Span};

use crate::engine::Engine;

/// A provider that a configuration or a state needs.
pub struct Need {
    pub source: ProviderSource,
    pub constraints: Constraints,
    pub is_built_in: bool,
    /// The first place that asks for it.
    pub span: Option<Span>,
}

impl Engine {
    /// Each provider once, with the constraints of all modules.
    pub fn needs(&self, configs: &[&Config], state: &State) -> Vec<Need> {
        collect(self, configs, state)
    }
}

fn collect(engine: &Engine, configs: &[&Config], state: &State) -> Vec<Need> {
    let mut needs: Vec<Need> = Vec::new();
    let mut add = |source: ProviderSource, version: Option<&str>, span| {
        let at = needs.iter().position(|need| need.source.is_same_provider(&source));
        let at = at.unwrap_or_else(|| {
            let (is_built_in, constraints) = (engine.is_built_in(&source), Constraints::default());
            needs.push(Need { source, constraints, is_built_in, span });
            needs.len() - 1
        });
        needs[at].constraints.add_of_provider(version.unwrap_or_default());
    };
    for module in configs.iter().flat_map(|it| &it.modules).map(|node| &node.module) {
        for (name, required) in &module.required_providers {
            add(engine.source_in(module, name), required.version.as_deref(), Some(required.span));
        }
    }
    for declared in configs.iter().flat_map(|it| &it.providers) {
        let source = engine.source_meant(declared.address.source.clone(), declared.has_source);
        let version = declared.block.as_ref().and_then(|block| block.version.as_deref());
        add(source, version, Some(declared.span));
    }
    let stored = state.objects.iter().filter(|(key, _)| key.address.resource.mode == Mode::Managed);
    stored.for_each(|(_, object)| add(object.provider.source.clone(), None, None));
    needs
}
