//! Tracing changes back through the configuration, to the variables, expressions and other changes
//! that they come from.

mod sites;
mod trace;

use std::sync::Arc;

use esker_lang::{Config, Repetition};
use esker_plan::{
    Action, Change, End, Explain, Hop, Location, Plan, Reason, Source, Thread, Topic,
};
use esker_state::{ObjectKey, State};
use esker_value::{
    Address, BlockAddress, Diagnostics, InstanceKey, Mode, ModuleInstance, Path, Step,
};
use foldhash::HashMap;
use sites::{Owner, Side, Site};

use crate::Engine;
use crate::offline::Assumptions;
use crate::providers::{declaration, module_at};
use crate::replay::Replay;
use crate::walk::{Setting, Walk};

/// A plan, with the value of everything in its configuration.
pub struct Evaluated {
    pub plan: Plan,
    pub(crate) walk: Arc<Walk>,
    pub(crate) assumptions: Assumptions,
}

impl Engine {
    /// Evaluates the configuration of a saved plan again.
    pub async fn replay(&self, config: Arc<Config>, plan: Plan) -> Result<Evaluated, Diagnostics> {
        let (setting, problems) = Setting::new(self, config, &plan.prior).await;
        problems.or_ok(())?;
        let Replay { walk, plan, .. } = &*Replay::run(setting, plan, None).await;
        Ok(Evaluated { plan: plan.clone(), walk: walk.clone(), assumptions: Default::default() })
    }
}

impl Evaluated {
    pub fn config(&self) -> &Arc<Config> {
        &self.walk.setting.config
    }

    pub fn into_plan(self) -> Plan {
        crate::schedule::dispose(self.walk);
        self.plan
    }

    /// The refreshed state, without what this plan moves or imports.
    pub fn refreshed_state(&self) -> State {
        let (mut state, changes) = (self.plan.prior.clone(), &self.plan.changes);
        changes
            .iter()
            .filter(|it| it.import_id.is_some())
            .for_each(|it| drop(state.objects.remove(&it.key)));
        let moves = changes
            .iter()
            .filter_map(|it| Some((it.key.address.clone(), it.previous_address.clone()?)));
        state.relocate(&moves.collect());
        state.intents.clear();
        state
    }
}

pub struct Explainer<'a> {
    own: Side<'a>,
    /// The base revision, by which to tell what has changed.
    base: Option<Side<'a>>,
    referrers: HashMap<BlockAddress, Vec<BlockAddress>>,
    /// The positions of each block's changes.
    changes: HashMap<BlockAddress, Vec<usize>>,
    memory: trace::Memory,
}

impl<'a> Explainer<'a> {
    pub fn new(own: &'a Evaluated, base: Option<&'a Evaluated>) -> Self {
        let (setting, mut referrers) = (&own.walk.setting, HashMap::<_, Vec<_>>::default());
        for node in setting.graph.nodes.node_indices() {
            let block = setting.block_address(node).filter(|it| it.resource.mode == Mode::Managed);
            for (block, earlier) in block.iter().flat_map(|it| {
                std::iter::repeat(it).zip(setting.graph.resources_before(node).iter())
            }) {
                setting
                    .block_address(*earlier)
                    .into_iter()
                    .for_each(|it| referrers.entry(it).or_default().push(block.clone()));
            }
        }
        let mut changes = HashMap::<_, Vec<_>>::default();
        for (at, change) in
            own.plan.changes.iter().enumerate().filter(|(_, it)| it.action != Action::NoOp)
        {
            changes.entry(change.key.address.block()).or_default().push(at);
        }
        Self {
            own: Side::new(own),
            changes,
            base: base.map(Side::new),
            referrers,
            memory: trace::Memory::default(),
        }
    }

    fn attribute(&self, change: &Change, path: &Path) -> Thread {
        let (site, parts) =
            (Site::Arguments(change.key.address.clone()), change.differing_parts(path));
        let (location, sources) = self.trace(&site, &parts, change.previous_address.as_ref());
        Thread { topic: Topic::Attribute(path.clone()), location, sources }
    }

    fn unknown_arguments(&self, change: &Change) -> Vec<Thread> {
        let site = Site::Arguments(change.key.address.clone());
        let unknown =
            change.after.as_fields().unwrap_or_default().iter().filter(|(_, it)| it.has_pending());
        let written = unknown
            .map(|(name, _)| Path::root().attr(name))
            .filter(|it| self.own.feeds(&site, it).is_some());
        written.map(|path| self.attribute(change, &path)).collect()
    }

    /// The first change in each block that a data source depends on.
    fn wait(&self, address: &Address) -> Option<Thread> {
        let Evaluated { plan, walk, .. } = self.own.evaluated;
        let earlier = walk.setting.graph.resources_before(walk.setting.node_of(address)?).iter();
        let source = |block: BlockAddress| {
            let module = address.module.shared_with(&block.module);
            let candidates = &self.changes.get(&block)?;
            let start =
                candidates.partition_point(|at| plan.changes[*at].key.address.module < module);
            let key = &plan.changes[*candidates.get(start)?].key;
            let via = vec![Hop { name: key.address.to_string(), location: None }];
            key.address.module.starts_with(&module).then(|| Source {
                via,
                end: End::Change(key.clone(), None),
                is_certain: true,
            })
        };
        let sources: Vec<_> =
            earlier.filter_map(|node| source(walk.setting.block_address(*node)?)).collect();
        (!sources.is_empty()).then_some(Thread { topic: Topic::Wait, location: None, sources })
    }

    /// Why a block or a module call no longer has the instance with a key.
    fn repetition(
        &self,
        owner: Owner,
        repetition: &Repetition,
        key: &InstanceKey,
    ) -> Option<Thread> {
        let path = match key {
            InstanceKey::Key(key) => Path::root().join(Step::Key(key.clone())),
            _ => Path::root(),
        };
        let (location, sources) = self.trace(&Site::Repetition(owner), &[path], None);
        Some(Thread { topic: Topic::Argument(repetition.argument()?.into()), location, sources })
    }

    fn absence(&self, address: &Address) -> Option<Thread> {
        let walk = &self.own.evaluated.walk;
        let (config, steps) = (&walk.setting.config, &address.module);
        let missing = (1..=steps.len())
            .map(|depth| steps.prefix(depth))
            .find(|it| walk.copy_at(it).is_none());
        let found = match &missing {
            Some(instance) => module_at(config, instance).and_then(|module| {
                let (_, call) = config.modules[module].caller.as_ref()?;
                self.repetition(
                    Owner::Call(instance.clone()),
                    &call.repetition,
                    &instance.last()?.key,
                )
            }),
            None => declaration(config, address).and_then(|(_, it)| {
                self.repetition(Owner::Resource(address.clone()), &it.repetition, &address.key)
            }),
        };
        found.or_else(|| self.removal(address, missing.as_ref()))
    }

    fn removal(&self, address: &Address, module: Option<&ModuleInstance>) -> Option<Thread> {
        let config = &self.base.as_ref()?.evaluated.walk.setting.config;
        let span = match module {
            Some(module) => config.modules[module_at(config, module)?].caller.as_ref()?.1.span,
            None => declaration(config, address)?.1.span,
        };
        Some(Thread { topic: Topic::Removal, location: Some(span.into()), sources: Vec::new() })
    }
}

fn triggered(change: &Change) -> Option<Thread> {
    let trigger = change.trigger.as_deref()?;
    let name = &trigger.reference;
    let (address, attribute): (Address, _) = match name.parse() {
        Ok(address) => (address, None),
        Err(_) => name
            .rsplit_once('.')
            .and_then(|(it, attribute)| Some((it.parse().ok()?, Some(attribute.into()))))?,
    };
    let via = vec![Hop { name: name.clone(), location: None }];
    let source =
        Source { via, end: End::Change(ObjectKey::from(address), attribute), is_certain: true };
    let topic = Topic::Argument(trigger.argument.clone());
    Some(Thread { topic, location: Some(trigger.location.clone()), sources: vec![source] })
}

impl Explain for Explainer<'_> {
    fn threads(&self, change: &Change) -> Vec<Thread> {
        match (change.action, change.reason) {
            (Action::Delete, Some(Reason::NoMoveTarget) | None) => Vec::new(),
            (Action::Read, Some(Reason::ConfigUnknown)) => self.unknown_arguments(change),
            (Action::Read, _) => Vec::from_iter(self.wait(&change.key.address)),
            (Action::Delete, _) => Vec::from_iter(self.absence(&change.key.address)),
            _ => {
                let attributes = change.telling_paths().map(|path| self.attribute(change, path));
                triggered(change).into_iter().chain(attributes).collect()
            }
        }
    }

    fn referrers(&self, block: &BlockAddress) -> Vec<BlockAddress> {
        self.referrers.get(block).cloned().unwrap_or_default()
    }

    fn location(&self, block: &BlockAddress) -> Option<Location> {
        let config = &self.own.evaluated.walk.setting.config;
        Some(declaration(config, &block.without_keys())?.1.span.into())
    }
}
