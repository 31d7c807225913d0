//! Where each provider comes from: it is built in, or else `init` has to install it.

use std::sync::Arc;

use esker_lang::{Config, Constraints, ProviderConfig};
use esker_provider::protocol::Provider;
use esker_state::State;
use esker_value::{Diagnostic, Mode, ProviderSource, Span};

use crate::Engine;

/// A provider that a configuration or a state needs.
pub struct Need {
    pub source: ProviderSource,
    pub constraints: Constraints,
    pub is_built_in: bool,
    /// The first place that asks for it.
    pub span: Option<Span>,
}

impl Engine {
    /// The built-in provider with this source, whatever version is pinned.
    pub(crate) fn compiled_in(&self, source: &ProviderSource) -> Option<&Arc<dyn Provider>> {
        self.providers.iter().find(|provider| provider.source().is_same_provider(source))
    }

    fn built_in(&self, source: &ProviderSource) -> Option<&Arc<dyn Provider>> {
        self.compiled_in(source).filter(|_| self.pinned_out_version(source).is_none())
    }

    /// Each built-in provider that stands in for a binary, with that binary's version.
    pub fn stand_ins(&self) -> impl Iterator<Item = (ProviderSource, &'static str)> {
        let sources = self.providers.iter().map(|it| it.source());
        sources.filter_map(|it| Some((it.clone(), self.compiled_in(&it)?.stands_in_for()?)))
    }

    /// The same engine, in which binaries run in place of exactly these built-in providers.
    #[must_use]
    pub fn with_pinned_out(&self, pinned_out: Vec<ProviderSource>) -> Self {
        Self { pinned_out, ..self.clone() }
    }

    /// The version of the built-in provider, if a pin makes the binary run in its place.
    pub fn pinned_out_version(&self, source: &ProviderSource) -> Option<&'static str> {
        self.pinned_out.iter().find(|it| it.is_same_provider(source))?;
        self.compiled_in(source)?.stands_in_for()
    }

    pub fn is_built_in(&self, source: &ProviderSource) -> bool {
        self.built_in(source).is_some()
    }

    pub fn has_built_in(&self, declared: &ProviderConfig) -> bool {
        self.is_built_in(&self.source_meant(declared.address.source.clone(), declared.has_source))
    }

    pub(crate) fn provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostic> {
        match (self.built_in(source), &self.plugins) {
            (Some(provider), _) => Ok(provider.clone()),
            (None, Some(plugins)) => plugins.find(source).map_err(|error| {
                match self.pinned_out_version(source).filter(|_| error.detail.is_none()) {
                    Some(version) => error.detail(format!(
                        "The built-in provider is version {version}, and another version is pinned."
                    )),
                    None => error,
                }
            }),
            (None, None) => Err(Diagnostic::error(format!("Esker has no provider {source}"))),
        }
    }

    /// A name with no written source means the built-in provider of that name, if there is one.
    pub(crate) fn source_meant(&self, source: ProviderSource, is_written: bool) -> ProviderSource {
        if is_written || self.is_built_in(&source) {
            return source;
        }
        let mut built_in = self.providers.iter().map(|provider| provider.source());
        built_in.find(|it| it.name == source.name).unwrap_or(source)
    }

    /// Each provider once, with the constraints of all modules.
    pub fn needs(&self, configs: &[&Config], state: &State) -> Vec<Need> {
        let mut needs: Vec<Need> = Vec::new();
        let mut add = |source: ProviderSource, version: Option<&str>, span| {
            let at = needs.iter().position(|need| need.source.is_same_provider(&source));
            let at = at.unwrap_or_else(|| {
                let (is_built_in, constraints) =
                    (self.is_built_in(&source), Constraints::default());
                needs.push(Need { source, constraints, is_built_in, span });
                needs.len() - 1
            });
            needs[at].constraints.add_of_provider(version.unwrap_or_default());
        };
        for module in configs.iter().flat_map(|it| &it.modules).map(|node| &node.module) {
            for (name, required) in &module.required_providers {
                let source =
                    self.source_meant(module.source_named(name), required.source.is_some());
                add(source, required.version.as_deref(), Some(required.span));
            }
        }
        for declared in configs.iter().flat_map(|it| &it.providers) {
            let source = self.source_meant(declared.address.source.clone(), declared.has_source);
            let version = declared.block.as_ref().and_then(|block| block.version.as_deref());
            add(source, version, Some(declared.span));
        }
        let stored =
            state.objects.iter().filter(|(key, _)| key.address.resource.mode == Mode::Managed);
        stored.for_each(|(_, object)| add(object.provider.source.clone(), None, None));
        needs
    }
}
