//! Tracing changes back through the configuration, to the variables, expressions and other changes
//! that they come from.

mod sites;
mod trace;

use esker_lang::Repetition;
use esker_plan::{Action, Change, End, Explain, Hop, Location, Reason, Source, Thread, Topic};
use esker_state::ObjectKey;
use esker_value::{Address, BlockAddress, InstanceKey, Mode, ModuleInstance, Path, Step, Text};
use foldhash::HashMap;
use sites::{Owner, Site};
use trace::Tracer;

use crate::evaluated::Evaluated;

pub struct Explainer<'a> {
    own: &'a Evaluated,
    /// The base revision, by which to tell what has changed.
    base: Option<&'a Evaluated>,
    tracer: Tracer<'a>,

    /// The positions of each block's changes.
    changes: HashMap<BlockAddress, Vec<usize>>,
}

impl<'a> Explainer<'a> {
    pub fn new(own: &'a Evaluated, base: Option<&'a Evaluated>) -> Self {
        let mut changes = HashMap::<_, Vec<_>>::default();
        for (at, change) in
            own.plan.changes.iter().enumerate().filter(|(_, it)| it.action != Action::NoOp)
        {
            changes.entry(change.key.address.block()).or_default().push(at);
        }
        Self { own, base, tracer: Tracer::new(own, base), changes }
    }

    fn attribute(&self, change: &Change, path: &Path) -> Thread {
        let (site, parts) =
            (Site::Arguments(change.key.address.clone()), change.differing_parts(path));
        let (location, sources) =
            self.tracer.trace(&site, &parts, change.previous_address.as_ref());
        Thread { topic: Topic::Attribute(path.clone()), location, sources }
    }

    fn unknown_arguments(&self, change: &Change) -> Vec<Thread> {
        let site = Site::Arguments(change.key.address.clone());
        let unknown =
            change.after.as_fields().unwrap_or_default().iter().filter(|(_, it)| it.has_pending());
        let written = unknown
            .map(|(name, _)| Path::root().attr(name))
            .filter(|it| self.tracer.is_written(&site, it));
        written.map(|path| self.attribute(change, &path)).collect()
    }

    /// The first change in each block that a data source depends on.
    fn wait(&self, address: &Address) -> Option<Thread> {
        let (plan, walk) = (&self.own.plan, self.own.walk());
        let earlier = walk.prepared.graph.resources_before(walk.prepared.node_of(address)?).iter();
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
            earlier.filter_map(|node| source(walk.prepared.block_address(*node)?)).collect();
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
        let (location, sources) = self.tracer.trace(&Site::Repetition(owner), &[path], None);
        Some(Thread { topic: Topic::Argument(repetition.argument()?.into()), location, sources })
    }

    fn absence(&self, address: &Address) -> Option<Thread> {
        let walk = self.own.walk();
        let (config, steps) = (&walk.prepared.config, &address.module);
        let missing = (1..=steps.len())
            .map(|depth| steps.prefix(depth))
            .find(|it| walk.modules().find(it).is_none());
        let found = match &missing {
            Some(module_address) => config.module_at(module_address).and_then(|module| {
                let (_, call) = config.modules[module].caller.as_ref()?;
                self.repetition(
                    Owner::Call(module_address.clone()),
                    &call.repetition,
                    &module_address.last()?.key,
                )
            }),
            None => config.declaration(address).and_then(|(_, it)| {
                self.repetition(Owner::Resource(address.clone()), &it.repetition, &address.key)
            }),
        };
        found.or_else(|| self.removal(address, missing.as_ref()))
    }

    fn removal(&self, address: &Address, module: Option<&ModuleInstance>) -> Option<Thread> {
        let config = self.base?.config();
        let span = match module {
            Some(module) => config.modules[config.module_at(module)?].caller.as_ref()?.1.span,
            None => config.declaration(address)?.1.span,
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
        let prepared = &self.own.walk().prepared;
        let later =
            prepared.node_of(&block.without_keys()).map(|it| prepared.graph.resources_after(it));
        let blocks = later.into_iter().flatten().filter_map(|node| prepared.block_address(node));
        blocks.filter(|block| block.resource.mode == Mode::Managed).collect()
    }

    fn output(&self, name: &Text, part: &Path) -> Option<Thread> {
        let site = Site::Output(ModuleInstance::root(), name.clone());
        let (location, sources) = self.tracer.trace(&site, std::slice::from_ref(part), None);
        Some(Thread { topic: Topic::Argument(name.clone()), location, sources })
    }

    fn location(&self, block: &BlockAddress) -> Option<Location> {
        let config = self.own.config();
        Some(config.declaration(&block.without_keys())?.1.span.into())
    }
}
