//! Configuring providers, and finding the one that serves each instance of a block.

use std::borrow::Cow;
use std::sync::Arc;

use esker_lang::{Body, Expr, ModuleId, ProviderBlock};
use esker_provider::protocol::{ConfigureRequest, Provider};
use esker_value::function::Phase;
use esker_value::{
    Address, Diagnostic, Diagnostics, InstanceKey, ProviderAddress, Source, Text, Type, convert,
};

use super::evaluation::Walk;
use super::expansion::Instance;
use super::policy::ErrorPolicy;
use super::scope::EvalScope;
use crate::graph::ProviderId;
use crate::problems::Result;
use crate::providers::{Providers, locate};
use crate::resource::Block;

/// One provider configuration, during one walk.
pub(crate) struct ProviderSetup<'a> {
    walk: &'a Walk,
    id: ProviderId,
    module: ModuleId,
    block: Option<&'a ProviderBlock>,
}

impl<'a> ProviderSetup<'a> {
    pub fn new(walk: &'a Walk, id: ProviderId) -> Self {
        let declared = walk.prepared.config.providers.get(id);
        let (module, block) =
            (declared.map_or(0, |it| it.module), declared.and_then(|it| it.block.as_deref()));
        Self { walk, id, module, block }
    }

    /// One with no key, unless the block has `for_each`.
    pub fn instances(&self) -> Result<Vec<Instance>> {
        let node = self.walk.prepared.graph.provider(self.id);
        Ok(match self.block.filter(|it| it.repetition.has_keys()) {
            Some(block) => self.walk.expand_in(node, self.module, &block.repetition)?.instances,
            None => vec![Instance::new(0, InstanceKey::None)],
        })
    }

    pub(super) async fn run(&self) -> Result {
        let (&Self { walk, id, block, .. }, prepared) = (self, &self.walk.prepared);
        let resolved = &prepared.providers.resolved()[id];
        let Some(provider) = &resolved.provider else { return Ok(()) };
        let is_used = prepared.providers.is_used(id);
        let connects = is_used && matches!(walk.runtime().phase, Phase::Plan | Phase::Apply);
        // A module on its own is valid without the settings that its caller or the environment
        // will give. Terraform does not even start a binary that nothing uses.
        let is_checked = block.is_some_and(|it| !it.body.is_empty())
            && (is_used || prepared.engine.is_built_in(&resolved.address.source));
        if block.is_some_and(|it| it.mock.is_some()) || !(connects || is_checked) {
            return Ok(());
        }
        let needs_instances = connects
            && walk.policy() != ErrorPolicy::KeepGoing
            && !walk.blocked().contains_node(prepared.graph.provider(id));
        for instance in self.instances()? {
            if let Some(expr) = block
                .and_then(|it| it.repetition.expr())
                .filter(|_| instance.is_placeholder && needs_instances)
            {
                let error =
                    Diagnostic::error("The `for_each` of a provider must be known when planning");
                return Err(error
                    .help("compute it from variables and locals")
                    .at(expr.span())
                    .into());
            }
            self.configure(provider, &instance, connects && !instance.is_placeholder).await?;
        }
        Ok(())
    }

    async fn configure(
        &self,
        provider: &Arc<dyn Provider>,
        instance: &Instance,
        connects: bool,
    ) -> Result {
        let (&Self { walk, id, module, block }, empty) = (self, Body::default());
        let (resolved, body) =
            (&walk.prepared.providers.resolved()[id], block.map_or(&empty, |it| &it.body));
        let declared = walk.prepared.config.providers.get(id);
        let header =
            declared.map_or_else(|| Source::setting("the state", "").span(0..0), |it| it.span);
        let key = if let InstanceKey::Key(key) = &instance.key { Some(key.clone()) } else { None };
        let address = ProviderAddress { key, ..(*resolved.address).clone() };

        let about = |problems: Diagnostics| problems.map(|problem| problem.about(&address));
        let schema = provider.settings_schema().await.map_err(about)?;
        let settings =
            walk.instance_scope(module, instance).decode(body, &schema, header).map_err(about)?;
        let secrets = schema.block.mark_secrets(settings.clone());
        let located = |problems| about(locate(problems, Some((body, header)), &[&secrets]));
        walk.problems().check(located(provider.validate_settings(&settings).await))?;
        if connects {
            log::debug!("configuring {address}");
            let bare = settings.unmarked_deep();
            let request = ConfigureRequest::new(&address, &bare, &walk.runtime().environment);
            let connection = match walk.runtime().revision {
                Some(_) => provider.configure_offline(request).await,
                None => provider.configure(request).await,
            };
            let connection = connection.map_err(located)?;
            walk.report(located(connection.warnings()));
            resolved.connect(address.key.as_ref(), connection, secrets);
        }
        Ok(())
    }
}

/// The block as one of its instances has it: with a test's values, or with one instance of a
/// provider that has `for_each`.
pub(crate) fn block_for<'b>(
    walk: &Walk,
    block: &'b Block,
    instance: &Instance,
    address: &Address,
) -> Result<Cow<'b, Block>> {
    let with = |ty| Ok(Cow::Owned(Block { ty, ..block.clone() }));
    if let Some(ty) = Providers::faked(&walk.prepared.config, &block.ty, address) {
        return with(ty);
    }
    let keys =
        if block.ty.has_keys { block.ty.provider_keys() } else { return Ok(Cow::Borrowed(block)) };
    let is_tolerant = walk.policy() == ErrorPolicy::KeepGoing || walk.runtime().revision.is_some();
    let Some((scope, expr)) = key_expression(walk, block, instance) else {
        return Ok(Cow::Borrowed(block));
    };
    let refusal = |summary: String| Diagnostic::error(summary).at(expr.span()).about(address);
    let value = convert(&scope.evaluate(expr)?, Type::STRING)
        .ok()
        .filter(|it| !it.is_null() && !it.marks().is_secret());
    let value = value.ok_or_else(|| {
        refusal("A provider instance key must be a string, and not sensitive".into())
    })?;
    let key: &Text = match (value.as_text(), keys.first()) {
        (Some(key), _) if keys.binary_search(key).is_ok() => key,
        // An offline plan configures one instance in place of all that it cannot know.
        (_, Some(any))
            if walk.runtime().revision.is_some()
                && (value.is_unknown() || Instance::is_representative_key(any)) =>
        {
            any
        }
        (None, _) | (_, None) if is_tolerant => return Ok(Cow::Borrowed(block)),
        (None, _) => {
            return Err(
                refusal("A provider instance key must be known when planning".into()).into()
            );
        }
        (Some(key), _) => {
            return Err(refusal(format!("{} has no instance {value}", block.ty.address))
                .suggest(key, &keys)
                .into());
        }
    };
    with(Arc::new(block.ty.with_provider_key(key)))
}

/// It stands in the block itself, or in the `providers` of a call on the way to its module.
fn key_expression<'a>(
    walk: &'a Walk,
    block: &'a Block,
    instance: &'a Instance,
) -> Option<(EvalScope<'a>, &'a Expr)> {
    if let Some(expr) = &block.resource.provider_key {
        return Some((walk.instance_scope(block.module, instance), expr));
    }
    let (called, expr) =
        walk.prepared.config.modules[block.module].provider_keys.get(&block.resource.provider)?;
    let (mut module, mut inner) = (block.module, instance);
    loop {
        let (parent, _, outer) = walk.modules().caller(module, inner.module_instance)?;
        if module == *called {
            return Some((walk.instance_scope(parent, outer), expr));
        }
        (module, inner) = (parent, outer);
    }
}
