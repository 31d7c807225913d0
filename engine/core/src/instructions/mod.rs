//! What the configuration tells an apply to do beyond what its plan shows, for the plan's digest.
//!
//! It always comes from a replay, so a fresh plan and a saved one give the same.

mod sign_in;
mod tracer;

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_lang::Config;
use esker_plan::{Action, Change, Fingerprint, Instructions, Plan};
use esker_state::Status;
use esker_value::schema::Attribute;
use esker_value::{Diagnostics, Value};
use tracer::{Coverage, Tracer};

use crate::apply::no_longer_has;
use crate::engine::Engine;
use crate::graph::ProviderId;
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::resource::Block;
use crate::walk::{Instance, ProviderSetup, Replay, Visitor};

impl Engine {
    /// `config` is the one that was planned. `part` is the plan, or one request's share of it.
    pub async fn instructions(
        &self,
        config: Arc<Config>,
        plan: &Plan,
        part: &Plan,
    ) -> Result<Instructions, Diagnostics> {
        instructions(self, config, plan, part).await
    }
}

async fn instructions(
    engine: &Engine,
    config: Arc<Config>,
    whole: &Plan,
    plan: &Plan,
) -> Result<Instructions> {
    let (prepared, problems) = PreparedConfig::new(engine, config, &plan.prior).await;
    problems.or_ok(())?;
    let graph = &prepared.graph;
    let provider_ids =
        Vec::from_iter(plan.changes.iter().filter_map(|it| provider_id(&prepared, plan, it)));
    let blocks = plan.changes.iter().filter_map(|it| prepared.node_of(&it.key.address));
    let outputs = plan.outputs.iter().filter(|(_, output)| output.after.has_unknown());
    let outputs = Vec::from_iter(outputs.filter_map(|it| graph.modules[0].outputs.get(it.0)));
    let roots = blocks.chain(provider_ids.iter().map(|provider_id| graph.provider(*provider_id)));
    let wanted = graph.needed_for(roots.chain(outputs.iter().copied().copied()));
    let replay = Replay::run(prepared.clone(), whole.clone(), Some(wanted)).await;

    let mut reader = Reader {
        replay: &replay,
        later_values: Tracer::new(&replay, Coverage::Everything),
        provisioners: Tracer::new(&replay, Coverage::Everything),
    };
    plan.changes.iter().try_for_each(|change| reader.change(change))?;
    outputs.into_iter().for_each(|output| reader.later_values.follow(*output, 0));
    let (later_values, openers) = reader.later_values.finish();
    let (provisioners, more_openers) = reader.provisioners.finish();
    let provider_ids = provider_ids.into_iter().chain(openers).chain(more_openers).collect();
    let provider_settings = provider_settings(&replay, provider_ids).await?;
    let order = order(&prepared, plan);
    Ok(Instructions { order, later_values, provisioners, provider_settings })
}

/// The provider configuration that an apply calls for a change, if it calls one.
fn provider_id(prepared: &PreparedConfig, plan: &Plan, change: &Change) -> Option<ProviderId> {
    let ty = match prepared.node_of(&change.key.address) {
        Some(node) => prepared.block(node)?.ty,
        None => {
            let object = plan.prior.objects.get(&change.key)?;
            prepared.providers.of_object(&prepared.config, &change.key, object)?
        }
    };
    (change.action != Action::Forget).then_some(ty.provider_id)
}

/// The blocks that each changing block waits for.
fn order(prepared: &PreparedConfig, plan: &Plan) -> Fingerprint {
    let mut order = Fingerprint::default();
    let written = plan.shown_changes().filter(|change| change.writes());
    let blocks = BTreeSet::from_iter(written.map(|change| change.key.address.block()));
    for block in &blocks {
        let Some(node) = prepared.node_of(&block.without_keys()) else { continue };
        let earlier = prepared.dependencies(node);
        match earlier.id() {
            Some(id) => order.word(format_args!("{id} before {block}")),
            None => earlier
                .own_blocks()
                .iter()
                .for_each(|it| order.word(format_args!("{it} before {block}"))),
        }
    }
    order
}

async fn provider_settings(replay: &Replay, mut pending: Vec<ProviderId>) -> Result<Fingerprint> {
    let (walk, prepared) = (replay.walk(), &replay.walk().prepared);
    let (mut tracer, mut done) = (Tracer::new(replay, Coverage::ButSignIn), BTreeSet::new());
    pending.dedup();
    while let Some(at) = pending.pop() {
        let (declared, resolved) =
            (prepared.config.providers.get(at), &prepared.providers.resolved()[at]);
        let block = declared.and_then(|it| Some((it.module, it.block.as_ref()?)));
        let (Some((module, block)), Some(provider), true) =
            (block, &resolved.provider, done.insert(at))
        else {
            continue;
        };
        let schema = provider.settings_schema().await?;
        for instance in ProviderSetup::new(walk, at).instances()? {
            let scope = walk.instance_scope(module, &instance);
            let settings = scope.decode(&block.body, &schema, block.span);
            let settings =
                settings.map_or(Value::UNKNOWN, |it| sign_in::omit(&schema.block.mark_secrets(it)));
            if settings.is_unknown() || !settings.items().is_empty() {
                tracer.word(format_args!(
                    "{} {:?}{}",
                    resolved.address.source.name, resolved.address.alias, instance.key
                ));
                tracer.value(&settings);
                let is_open = |name: &str| settings.get(name).unwrap_or(&settings).has_unknown();
                let is_set = |name: &str| settings.is_unknown() || settings.get(name).is_some();
                tracer.body(&scope, None, &block.body, &|name| is_set(name) && is_open(name));
                pending.extend(tracer.drain());
            }
        }
    }
    Ok(tracer.finish().0)
}

/// Reads what the blocks of a plan's changes say.
struct Reader<'a> {
    replay: &'a Replay,
    later_values: Tracer<'a>,
    provisioners: Tracer<'a>,
}

impl Reader<'_> {
    fn change(&mut self, change: &Change) -> Result {
        let (walk, address) = (self.replay.walk(), &change.key.address);
        if change.destroys() {
            self.destroy(change);
        }
        let block = walk.prepared.node_of(address).and_then(|node| walk.prepared.block(node));
        let Some(block) = block.filter(|_| change.writes()) else { return Ok(()) };
        let instance = self.replay.instance(&block, address);
        self.write(change, &block, instance.ok_or_else(|| no_longer_has(&change.key))?);
        Ok(())
    }

    fn write(&mut self, change: &Change, block: &Block, instance: &Instance) {
        let (Block { node, resource, ty, .. }, after) = (block, &change.after);
        let scope = self.replay.walk().instance_scope(block.module, instance);
        let is_write_only = |name: &str| ty.schema.block.get(name).is_some_and(has_write_only);
        // An apply holds the known values to the plan, and the plan's digest has those.
        let is_open =
            |name: &str| after.get(name).is_some_and(Value::has_unknown) || is_write_only(name);
        let tracer = &mut self.later_values;
        tracer.heading(&change.key);
        tracer.body(&scope, Some(*node), &resource.body, &is_open);
        let written = resource.body.attributes.iter().map(|it| &it.name);
        if written
            .chain(resource.body.blocks.iter().map(|it| &it.type_name))
            .any(|it| is_write_only(it))
        {
            tracer.note_secret();
        }
        for rule in resource.lifecycle.conditions() {
            tracer.expr_if_open(&scope.with_self(None, after), Some(*node), &rule.condition);
        }
        if matches!(change.action, Action::Create | Action::Replace) {
            let scope = scope.with_self(Some(resource), after);
            for provisioner in resource.provisioners.iter().filter(|it| !it.at_destroy) {
                self.provisioners.provisioner(&change.key, &scope, Some(*node), provisioner);
            }
        }
    }

    fn destroy(&mut self, Change { key, before, .. }: &Change) {
        let (walk, plan) = (self.replay.walk(), self.replay.plan());
        let status = plan.prior.objects.get(key).map_or(Status::Ready, |object| object.status);
        let Some((module, provisioners)) = walk.prepared.destroy_provisioners(key, status) else {
            return;
        };
        let instance = Instance::new(0, key.address.key.clone());
        let scope = walk.instance_scope(module, &instance).with_self(None, before);
        for provisioner in provisioners.iter().filter(|it| it.at_destroy) {
            self.provisioners.provisioner(key, &scope, None, provisioner);
        }
    }
}

fn has_write_only(attribute: &Attribute) -> bool {
    let is_within =
        |it: &esker_value::schema::Nested| it.block.iter().any(|it| has_write_only(it.1));
    attribute.write_only || attribute.nested().is_some_and(is_within)
}
