//! `relevant_attributes`: what the changing resources and outputs read from other resources,
//! directly or through locals, variables and modules. Tools use it to choose the drift to show.

use std::collections::{BTreeSet, HashSet};

use esker_lang::{Body, Config, Expr, ModuleId, Target, Use, evaluate_constant};
use esker_value::{Address, InstanceKey, ModuleInstance, Path, ResourceId, Step, Text};
use serde_json::{Value as Json, json};

use crate::{Action, Plan};

/// A module, and one instance of it.
type Place = (ModuleId, ModuleInstance);

struct Search<'a> {
    config: &'a Config,
    /// Those that have objects, and the ones around them.
    module_instances: BTreeSet<ModuleInstance>,
    seen: HashSet<(ModuleInstance, Target, Path)>,
    pending: Vec<(Place, Target, Path)>,
    found: BTreeSet<(Address, Path)>,
}

pub(super) fn attributes(plan: &Plan, config: &Config) -> Vec<Json> {
    let keys = plan.changes.iter().map(|it| &it.key).chain(plan.prior.objects.keys());
    let modules = BTreeSet::from_iter(keys.map(|key| &key.address.module));
    let module_instances =
        modules.iter().flat_map(|it| (1..=it.len()).map(|at| it.prefix(at))).collect();
    let (seen, pending, found) = Default::default();
    let mut search = Search { config, module_instances, seen, pending, found };

    let changing = plan.changes.iter().filter(|it| it.action != Action::NoOp);
    for block in BTreeSet::from_iter(changing.map(|it| it.key.address.with_key(InstanceKey::None)))
    {
        if let Some((module, resource)) = config.declaration(&block) {
            let place = (module, block.module);
            search.body(&place, &resource.body);
            resource.repetition.expr().into_iter().for_each(|expr| search.expr(&place, expr, &[]));
        }
    }
    for (name, _) in plan.outputs.iter().filter(|(_, it)| it.action != Action::NoOp) {
        search.output(&(0, ModuleInstance::root()), name, &[]);
    }
    while let Some((place, target, path)) = search.pending.pop() {
        search.follow(&place, &target, &path);
    }

    let step = |step: &Step| match step {
        Step::Attr(name) | Step::Key(name) => json!(name),
        Step::Index(index) => json!(index),
    };
    let entries = search.found.iter().map(|(address, path)| {
        json!({ "resource": address.to_string(), "attribute": Vec::from_iter(path.iter().map(step)) })
    });
    entries.collect()
}

fn instance_key(step: &Step) -> InstanceKey {
    match step {
        Step::Attr(key) | Step::Key(key) => InstanceKey::Key(key.clone()),
        Step::Index(index) => InstanceKey::Index(*index as u64),
    }
}

impl Search<'_> {
    fn body(&mut self, place: &Place, body: &Body) {
        body.attributes.iter().for_each(|it| self.expr(place, &it.value, &[]));
        body.blocks.iter().for_each(|it| self.body(place, &it.body));
    }

    /// `path` is the part of the expression's value that is read.
    fn expr(&mut self, place: &Place, expr: &Expr, path: &[Step]) {
        for Use { target, path, .. } in expr.feeds(path, &|key| evaluate_constant(key).ok()).uses {
            // Locals that refer to each other, which a failed plan may have, would lengthen it for ever.
            let path: Path = path.iter().take(esker_value::limits::VALUE_DEPTH).cloned().collect();
            if self.seen.insert((place.1.clone(), target.clone(), path.clone())) {
                self.pending.push((place.clone(), target, path));
            }
        }
    }

    fn output(&mut self, place: &Place, name: &Text, path: &[Step]) {
        if let Some(output) = self.config.modules[place.0].module.outputs.get(name) {
            self.expr(place, &output.value, path);
        }
    }

    fn follow(&mut self, place: &Place, target: &Target, path: &[Step]) -> Option<()> {
        let node = &self.config.modules[place.0];
        match target {
            Target::Local(name) => self.expr(place, &node.module.locals.get(name)?.value, path),
            Target::Variable(name) => {
                let (parent, call) = node.caller.as_ref()?;
                let caller = (*parent, place.1.prefix(place.1.len() - 1));
                self.expr(&caller, call.arguments.get(name)?, path);
            }
            Target::Resource(id) => self.resource(place, id, path)?,
            Target::ModuleOutput { call, key, output } => {
                let child = (*node.children.get(call)?, place.1.child(call.clone(), key.clone()));
                self.output(&child, output, path);
            }
            Target::Module(call) => self.whole_module(place, call)?,
            _ => {}
        }
        Some(())
    }

    fn resource(
        &mut self,
        (module, instance): &Place,
        id: &ResourceId,
        path: &[Step],
    ) -> Option<()> {
        let has_keys = self.config.modules[*module].module.resources.get(id)?.repetition.has_keys();
        let (key, path) = match path.split_first().filter(|_| has_keys) {
            Some((first, rest)) => (instance_key(first), rest),
            None => (InstanceKey::None, path),
        };
        let address = Address { module: instance.clone(), resource: id.clone(), key };
        self.found.insert((address, path.iter().cloned().collect()));
        Some(())
    }

    fn whole_module(&mut self, (module, instance): &Place, call: &Text) -> Option<()> {
        let child = *self.config.modules[*module].children.get(call)?;
        let first = instance.child(call.clone(), InstanceKey::None);
        let below = self.module_instances.range(&first..).take_while(|it| {
            it.starts_with(instance)
                && it.get(instance.len()).is_some_and(|step| step.name == *call)
        });
        for instance in Vec::from_iter(below.filter(|it| it.len() == first.len()).cloned()) {
            for name in self.config.modules[child].module.outputs.keys() {
                self.output(&(child, instance.clone()), name, &[]);
            }
        }
        Some(())
    }
}
