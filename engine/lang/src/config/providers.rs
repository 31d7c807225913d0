//! Which provider configuration each module's names stand for.
//!
//! A module has its own blocks, what its caller passes, and its caller's default configurations.
//! Across modules a provider is known by its source, not by its local name.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use esker_value::{
    Diagnostic, Diagnostics, ModulePath, ProviderAddress, ProviderSource, Span, Text,
};

use super::{
    Config, Module, ModuleCall, ModuleId, ModuleNode, PassedProvider, ProviderConfig, ProviderName,
    Repetition, Resource,
};
use crate::{Block, Expr};

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local_name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

impl Module {
    fn written_source(&self, local_name: &str) -> Option<&ProviderSource> {
        self.required_providers.get(local_name)?.source.as_ref()
    }

    /// The provider that a local name stands for.
    pub fn source_named(&self, local_name: &str) -> ProviderSource {
        let written = self.written_source(local_name).cloned();
        written.unwrap_or_else(|| ProviderSource::implied_by(local_name))
    }

    fn source_of(&self, name: &ProviderName) -> ProviderSource {
        self.source_named(&name.local_name)
    }

    /// The `provider_meta` block for a resource's provider.
    pub fn provider_meta(&self, resource: &Resource) -> Option<&Block> {
        let is_for_it = |(name, _): &(&Text, _)| {
            self.source_named(name).is_same_provider(&self.source_of(&resource.provider))
        };
        self.provider_metas.iter().find(is_for_it).map(|(_, block)| block)
    }

    /// The aliases that it expects its caller to pass, and where it says so.
    fn expected_aliases(&self) -> impl Iterator<Item = (&ProviderName, Span)> {
        let required = self.required_providers.values();
        let names =
            required.flat_map(|it| it.configuration_aliases.iter().map(|name| (name, it.span)));
        names.filter(|(name, _)| name.alias.is_some())
    }
}

impl Config {
    /// A module that expects `configuration_aliases` can be validated as the root, but not planned.
    /// This gives an error for each such alias that is used and has no block.
    pub fn unconfigured_aliases(&self) -> Diagnostics {
        let missing =
            self.providers.iter().filter(|it| it.block.is_none() && it.address.alias.is_some());
        let errors = missing.map(|it| {
            let name =
                ProviderName { local_name: it.local_name.clone(), alias: it.address.alias.clone() };
            no_such_configuration(&name).at(it.span)
        });
        errors.collect()
    }
}

/// A configuration that a module can use.
#[derive(Clone)]
struct Offer {
    source: ProviderSource,
    alias: Option<Text>,
    /// `None` for an empty one in the root, which exists only once a resource uses it.
    config: Option<usize>,
    /// The alias of that empty one.
    root_alias: Option<Text>,
    /// Set once a call has chosen one of its instances. See [`ModuleNode::provider_keys`].
    key: Option<(ModuleId, Expr)>,
}

/// What one module can use, by alias. Later offers hide earlier ones.
#[derive(Default)]
struct Offers(BTreeMap<Option<Text>, Vec<Offer>>);

struct Resolver<'a> {
    modules: &'a [ModuleNode],
    /// For each module.
    offers: Vec<Offers>,
    configs: Vec<ProviderConfig>,
    /// Those of `configs` that have no block, by their alias.
    empty_configs: BTreeMap<Option<Text>, Vec<usize>>,
    errors: &'a mut Diagnostics,
}

pub(super) fn resolve(modules: &mut [ModuleNode], errors: &mut Diagnostics) -> Vec<ProviderConfig> {
    let (offers, configs, empty_configs) = Default::default();
    let mut resolver = Resolver { modules, offers, configs, empty_configs, errors };
    let mut chosen = Vec::new();
    for (id, node) in modules.iter().enumerate() {
        resolver.offers.push(Offers::default());
        match &node.caller {
            Some((parent, call)) => resolver.receive(id, *parent, call),
            None => resolver.expect_aliases(),
        }
        resolver.add_blocks(id);
        let (mut providers, mut keys) = (BTreeMap::new(), BTreeMap::new());
        for resource in node.module.resources.values() {
            let (name, span) = (&resource.provider, resource.span);
            let found = resolver.find(id, name, span);
            let Some(offer) = resolver.errors.keep(found) else { continue };
            let fit = resolver.check_key(&offer, name, resource.provider_key.as_ref(), span);
            resolver.errors.keep(fit);
            if !providers.contains_key(name) {
                keys.extend(offer.key.clone().map(|key| (name.clone(), key)));
                providers.insert(name.clone(), resolver.config_for(id, name, offer, span));
            }
        }
        chosen.push((providers, keys));
    }
    let configs = resolver.configs;
    for (node, chosen) in modules.iter_mut().zip(chosen) {
        (node.providers, node.provider_keys) = chosen;
    }
    configs
}

fn no_such_configuration(name: &ProviderName) -> Diagnostic {
    Diagnostic::error(format!("There is no provider configuration `{name}`"))
        .help("add a `provider` block with that `alias`, or pass one in with `providers`")
}

impl Offer {
    fn empty(source: ProviderSource, alias: Option<Text>) -> Self {
        Self { source, root_alias: alias.clone(), alias, config: None, key: None }
    }
}

impl Offers {
    fn add(&mut self, offer: Offer) {
        self.0.entry(offer.alias.clone()).or_default().push(offer);
    }

    fn find(&self, source: &ProviderSource, alias: &Option<Text>) -> Option<&Offer> {
        self.0.get(alias)?.iter().rfind(|it| it.source.is_same_provider(source))
    }

    fn aliases(&self, source: &ProviderSource) -> impl Iterator<Item = &Text> {
        let offers = self.0.values().flatten().filter(|it| it.source.is_same_provider(source));
        offers.filter_map(|offer| offer.alias.as_ref())
    }

    /// A called module inherits the default configurations.
    fn inherited(&self) -> Self {
        Self(self.0.get(&None).map(|defaults| (None, defaults.clone())).into_iter().collect())
    }
}

impl Resolver<'_> {
    fn find(&self, id: ModuleId, name: &ProviderName, span: Span) -> Result<Offer, Diagnostic> {
        let source = self.modules[id].module.source_of(name);
        match self.offers[id].find(&source, &name.alias) {
            Some(offer) => Ok(offer.clone()),
            None if name.alias.is_none() => Ok(Offer::empty(source, None)),
            None => {
                let aliases = self.offers[id].aliases(&source);
                let alias = name.alias.as_deref().unwrap_or_default();
                Err(no_such_configuration(name).suggest(alias, aliases).at(span))
            }
        }
    }

    /// A configuration with `for_each` needs a key where it is first used, and no other takes one.
    fn check_key(
        &self,
        offer: &Offer,
        name: &ProviderName,
        key: Option<&Expr>,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let block = offer.config.and_then(|at| self.configs[at].block.as_ref());
        let needs_key = block.is_some_and(|it| it.repetition.has_keys()) && offer.key.is_none();
        match key {
            _ if block.is_some_and(|it| it.mock.is_some()) => Ok(()),
            None if needs_key => Err(Diagnostic::error(format!(
                "The provider `{name}` has `for_each`, so it needs a key"
            ))
            .help(format!("name one instance, as in `{name}[each.key]`"))
            .at(span)),
            Some(key) if !needs_key => Err(Diagnostic::error(format!(
                "The provider `{name}` has no `for_each` here, so it cannot have a key"
            ))
            .at(key.span)),
            _ => Ok(()),
        }
    }

    fn expect_aliases(&mut self) {
        let root = &self.modules[0].module;
        for (name, _) in root.expected_aliases() {
            self.offers[0].add(Offer::empty(root.source_of(name), name.alias.clone()));
        }
    }

    /// Offers a module what it inherits and what it is passed.
    fn receive(&mut self, id: ModuleId, parent: ModuleId, call: &ModuleCall) {
        let module = &self.modules[id].module;
        self.offers[id] = self.offers[parent].inherited();
        for (inside, PassedProvider { name: outside, key, span }) in &call.providers {
            let (wanted, given) =
                (module.source_of(inside), self.modules[parent].module.source_of(outside));
            if !wanted.is_same_provider(&given) {
                let error = Diagnostic::error(format!("`{outside}` cannot be passed as `{inside}`"))
                    .detail(format!("It configures {given}, and the module expects {wanted}."))
                    .help("give the provider the same `source` in the `required_providers` of both modules");
                self.errors.push(error.at(*span));
            }
            let found = self.errors.keep(self.find(parent, outside, *span));
            // After an error it is an empty placeholder, so that its uses give no more errors.
            let offer = found.unwrap_or_else(|| Offer::empty(given, None));
            let fit = self.check_key(&offer, outside, key.as_ref(), *span);
            self.errors.keep(fit);
            let key = key.clone().map(|key| (id, key)).or(offer.key);
            self.offers[id].add(Offer {
                source: wanted,
                alias: inside.alias.clone(),
                key,
                ..offer
            });
        }
        for (name, span) in module.expected_aliases() {
            if !call.providers.contains_key(name) && !module.provider_blocks.contains_key(name) {
                let error = Diagnostic::error(format!(
                    "`module.{}` needs the provider configuration `{name}`",
                    call.name
                ))
                .help(format!("pass it with `providers = {{ {name} = … }}`"));
                self.errors.push(error.at(call.span).also(span, "the module expects it here"));
            }
        }
    }

    fn add_blocks(&mut self, id: ModuleId) {
        let node = &self.modules[id];
        let first_own = self.configs.len();
        for (name, block) in &node.module.provider_blocks {
            let passed = node.caller.as_ref().and_then(|(_, call)| call.providers.get(name));
            // An empty block only makes room for what is passed.
            if passed.is_some() && block.body.is_empty() {
                continue;
            }
            let source = node.module.source_of(name);
            let twin = self.offers[id].find(&source, &name.alias).and_then(|it| it.config);
            let twin = twin.filter(|at| *at >= first_own).map(|at| &self.configs[at]);
            let conflict = match (passed, twin) {
                (Some(passed), _) => Some((passed.span, "another configuration is passed in here")),
                (_, Some(twin)) => {
                    Some((twin.span, "the same provider is configured here under another name"))
                }
                _ => None,
            };
            if let Some((span, label)) = conflict {
                let error = Diagnostic::error(format!("The provider `{name}` is configured twice"));
                self.errors.push(error.at(block.span).also(span, label));
            }
            if let Some(call) = self.restricting_call(id).filter(|_| !block.body.is_empty()) {
                let error = Diagnostic::error(
                    "A module with `count`, `for_each` or `depends_on` cannot configure a provider",
                )
                .help(
                    "move the `provider` block to the root module, and pass it in with `providers`",
                );
                self.errors.push(error.at(block.span).also(call, "the module is called here"));
            }
            let config = Some(self.configs.len());
            self.offers[id]
                .add(Offer { config, ..Offer::empty(source.clone(), name.alias.clone()) });
            self.configs.push(ProviderConfig {
                address: ProviderAddress {
                    module: node.path.clone(),
                    source,
                    alias: name.alias.clone(),
                    key: None,
                },
                local_name: name.local_name.clone(),
                has_source: node.module.written_source(&name.local_name).is_some(),
                module: id,
                block: Some(Arc::clone(block)),
                span: block.span,
            });
        }
    }

    /// The nearest call on the way to a module that has `count`, `for_each` or `depends_on`.
    fn restricting_call(&self, id: ModuleId) -> Option<Span> {
        let caller_of = |id: ModuleId| self.modules[id].caller.as_ref();
        let mut calls = std::iter::successors(caller_of(id), |(parent, _)| caller_of(*parent));
        let is_plain = |call: &ModuleCall| {
            matches!(call.repetition, Repetition::Single) && call.depends_on.is_empty()
        };
        calls.find(|(_, call)| !is_plain(call)).map(|(_, call)| call.span)
    }

    fn config_for(&mut self, id: ModuleId, name: &ProviderName, offer: Offer, span: Span) -> usize {
        if let Some(config) = offer.config {
            return config;
        }
        let has_source = self.modules[id].module.written_source(&name.local_name).is_some();
        let in_root = self.modules[0].module.written_source(&name.local_name);
        if let Some(other) = in_root.filter(|it| !has_source && !it.is_same_provider(&offer.source))
        {
            let warning =
                Diagnostic::warning(format!("In this module, `{}` means the provider {}", name.local_name, offer.source))
                    .detail(format!(
                        "In the root module the same name means {other}, whose configuration does not apply here."
                    ))
                    .help("give this module the same entry in `required_providers`");
            self.errors.push(warning.at(span));
        }
        let at = self.empty_config(offer, &name.local_name, span);
        self.configs[at].has_source |= has_source;
        at
    }

    /// The configuration without a block that `offer` stands for.
    fn empty_config(&mut self, offer: Offer, local_name: &Text, span: Span) -> usize {
        let Offer { source, root_alias: alias, .. } = offer;
        let known = self.empty_configs.entry(alias.clone()).or_default();
        let is_same = |at: &usize| self.configs[*at].address.source.is_same_provider(&source);
        known.iter().copied().find(is_same).unwrap_or_else(|| {
            known.push(self.configs.len());
            // The root's name for it and its spelling of the source come first.
            let required = self.modules[0].module.required_providers.iter();
            let mut sources = required.filter_map(|(name, it)| Some((name, it.source.as_ref()?)));
            let in_root = sources.find(|(_, written)| written.is_same_provider(&source));
            let (local_name, source) = in_root.unwrap_or((local_name, &source));
            self.configs.push(ProviderConfig {
                address: ProviderAddress {
                    module: ModulePath::root(),
                    source: source.clone(),
                    alias,
                    key: None,
                },
                local_name: local_name.clone(),
                has_source: in_root.is_some(),
                module: 0,
                block: None,
                span,
            });
            self.configs.len() - 1
        })
    }
}
