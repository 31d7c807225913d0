//! Finding the objects whose attributes decide what happens to another object.
//!
//! It follows references through locals, variables, outputs, data sources and providers' settings,
//! down to single instances wherever a reference gives the key. In doubt it takes all instances.

use std::ops::Range;
use std::sync::Arc;

use esker_lang::{Body, Expr, ModuleId, Repetition, Target, Use};
use esker_state::{Object, ObjectKey};
use esker_value::{InstanceKey, Mode, Number, Step};
use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use crate::graph::{Kind, Node};
use crate::resource::Block;
use crate::walk::{EvalScope, Expansion, ModuleInstanceId, Walk};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Visit {
    /// All of a node's value in one instance of its module.
    Node(NodeIndex, ModuleInstanceId),
    /// The object at a position in a block's expansion.
    Object(NodeIndex, usize),
    /// The expressions of the instance at a position.
    Arguments(NodeIndex, usize),
    /// Whether a block or a module call has the instance with a key, or else which it has. The
    /// module instance is the one in which the block or the call stands.
    Repetition(NodeIndex, ModuleInstanceId, Option<InstanceKey>),
    /// An output of a called module, or all its outputs, in the instance with a key or else in all.
    /// The module instance is the caller's.
    Outputs(NodeIndex, ModuleInstanceId, Option<InstanceKey>),
    /// Whether a module instance exists.
    Module(ModuleId, ModuleInstanceId),
    /// The `import` blocks of a resource.
    Imports(NodeIndex),
    /// All that is right before a node in the graph.
    Neighbours(NodeIndex),
}

pub(super) struct InputTracer<'a> {
    walk: &'a Walk,
    expansions: &'a HashMap<NodeIndex, Arc<Expansion>>,
    /// Whether to go on through resources. Otherwise their objects end the way, as those get read.
    is_transitive: bool,
    seen: HashSet<Visit>,
    pending: Vec<Visit>,
    found: Vec<ObjectKey>,
}

impl<'a> InputTracer<'a> {
    pub fn new(
        walk: &'a Walk,
        expansions: &'a HashMap<NodeIndex, Arc<Expansion>>,
        is_transitive: bool,
    ) -> Self {
        let (seen, pending, found) = Default::default();
        Self { walk, expansions, is_transitive, seen, pending, found }
    }

    /// Takes in an object and its inputs. Those of one that the configuration no longer asks for
    /// are the `count` or `for_each` that has dropped it.
    pub fn add_object(&mut self, key: &ObjectKey, stored: Option<&Object>) {
        self.found.push(key.clone());
        let (prepared, address) = (&self.walk.prepared, &key.address);
        let (config, graph) = (&prepared.config, &prepared.graph);
        if let Some(ty) = stored.and_then(|it| prepared.providers.of_object(config, key, it)) {
            self.push(Visit::Node(graph.provider(ty.provider_id), 0));
        }
        let (mut module, mut id) = (0, 0);
        for step in address.module.iter() {
            let Some(&child) = config.modules[module].children.get(&step.name) else { return };
            self.push(Visit::Repetition(graph.modules[child].expand, id, Some(step.key.clone())));
            let expansion = self.walk.modules().expansion(child);
            let Some(inner) = expansion.and_then(|it| it.position(id, &step.key)) else { return };
            (module, id) = (child, inner);
        }
        let Some(node) = prepared.node_of(address) else { return };
        self.push(Visit::Repetition(node, id, Some(address.key.clone())));
        if let Some(guard) = graph.modules[module].prevent_destroy.get(&address.resource) {
            self.push(Visit::Node(*guard, id));
        }
        if let Some(at) = self.expansions.get(&node).and_then(|it| it.position(id, &address.key)) {
            self.push(Visit::Arguments(node, at));
        }
        if stored.is_none() {
            self.push(Visit::Imports(node));
        }
    }

    /// Takes in the inputs of a node. For a resource, those are only what decides its instances.
    pub fn add_node(&mut self, node: NodeIndex) {
        let Node { module, kind } = &self.walk.prepared.graph.nodes[node];
        if !matches!(kind, Kind::Resource(_)) {
            return self.push(Visit::Neighbours(node));
        }
        self.push(Visit::Imports(node));
        for id in self.instances_of(*module) {
            self.push(Visit::Repetition(node, id, None));
        }
    }

    /// An object may come more than once, and need not be stored.
    pub fn finish(mut self) -> Vec<ObjectKey> {
        let graph = &self.walk.prepared.graph;
        while let Some(visit) = self.pending.pop() {
            match visit {
                Visit::Node(node, id) => self.node(node, id),
                Visit::Object(node, at) => self.object(node, at),
                Visit::Arguments(node, at) => self.arguments(node, at),
                Visit::Repetition(node, id, key) => self.repetition(node, id, key),
                Visit::Outputs(node, id, key) => self.outputs(node, id, key),
                Visit::Module(module, id) => {
                    if let Some((_, _, it)) = self.walk.modules().caller(module, id) {
                        let (call, key) = (graph.modules[module].expand, Some(it.key.clone()));
                        self.push(Visit::Repetition(call, it.module_instance, key));
                    }
                }
                Visit::Imports(node) => {
                    let is_import =
                        |it: &NodeIndex| matches!(graph.nodes[*it].kind, Kind::Import(_));
                    graph
                        .before(node)
                        .filter(is_import)
                        .for_each(|it| self.push(Visit::Neighbours(it)));
                }
                Visit::Neighbours(node) => {
                    for earlier in graph.before(node) {
                        let ids = self.instances_of(graph.nodes[earlier].module);
                        ids.for_each(|id| self.push(Visit::Node(earlier, id)));
                    }
                }
            }
        }
        self.found
    }

    fn push(&mut self, visit: Visit) {
        if self.seen.insert(visit.clone()) {
            self.pending.push(visit);
        }
    }

    fn instances_of(&self, module: ModuleId) -> Range<ModuleInstanceId> {
        0..self.walk.modules().addresses(module).len()
    }

    fn node(&mut self, node: NodeIndex, id: ModuleInstanceId) {
        let (walk, prepared) = (self.walk, &self.walk.prepared);
        let Node { module, kind } = &prepared.graph.nodes[node];
        if !self.instances_of(*module).contains(&id) {
            return;
        }
        let (scope, nodes) = (walk.scope(*module, id), &prepared.graph.modules[*module]);
        self.push(Visit::Module(*module, id));
        match kind {
            Kind::Local(local) => self.exprs(&scope, [&local.value]),
            Kind::Output(output) => self.exprs(&scope, [&output.value]),
            Kind::PreventDestroy(it) => self.exprs(&scope, &it.lifecycle.prevent_destroy),
            Kind::Variable(variable) | Kind::Validate(variable) => {
                if let Some((parent, call, instance)) = walk.modules().caller(*module, id) {
                    let scope = walk.instance_scope(parent, instance);
                    self.exprs(&scope, call.arguments.get(&variable.name));
                }
            }
            Kind::Finish => nodes.outputs.values().for_each(|it| self.push(Visit::Node(*it, id))),
            Kind::Resource(_) => {
                self.push(Visit::Repetition(node, id, None));
                let all = self.expansions.get(&node).map(|it| it.group(id)).unwrap_or_default();
                all.for_each(|at| self.push(Visit::Object(node, at)));
            }
            Kind::Provider(_) | Kind::Ephemeral(_) => self.push(Visit::Neighbours(node)),
            Kind::Expand | Kind::Check(_) | Kind::Import(_) => {}
        }
    }

    fn object(&mut self, node: NodeIndex, at: usize) {
        let Some(block) = self.walk.prepared.block(node) else { return };
        if block.ty.mode == Mode::Managed {
            self.found
                .push(self.walk.address(&block, &self.expansions[&node].instances[at]).into());
            self.provider(&block);
        }
        if block.ty.mode != Mode::Managed || self.is_transitive {
            self.push(Visit::Arguments(node, at));
        }
    }

    fn provider(&mut self, block: &Block) {
        self.push(Visit::Node(self.walk.prepared.graph.provider(block.ty.provider_id), 0));
    }

    fn arguments(&mut self, node: NodeIndex, at: usize) {
        let Some(block) = self.walk.prepared.block(node) else { return };
        let (instance, resource) = (&self.expansions[&node].instances[at], &block.resource);
        let (scope, lifecycle) =
            (self.walk.instance_scope(block.module, instance), &resource.lifecycle);
        self.push(Visit::Repetition(node, instance.module_instance, Some(instance.key.clone())));
        self.provider(&block);
        self.body(&scope, &resource.body);
        resource.provisioners.iter().for_each(|it| self.body(&scope, &it.body));
        self.exprs(&scope, lifecycle.conditions().map(|it| &it.condition));
        self.exprs(&scope, lifecycle.replace_triggered_by.iter().map(|it| &it.expr));
        self.exprs(&scope, &resource.provider_key);
    }

    fn repetition(&mut self, node: NodeIndex, id: ModuleInstanceId, key: Option<InstanceKey>) {
        let prepared = &self.walk.prepared;
        let Node { module, kind } = &prepared.graph.nodes[node];
        let (module, repetition) = match (kind, &prepared.config.modules[*module].caller) {
            (Kind::Resource(resource), _) => (*module, &resource.repetition),
            (_, Some((parent, call))) => (*parent, &call.repetition),
            (_, None) => return,
        };
        self.push(Visit::Module(module, id));
        let scope = self.walk.scope(module, id);
        // With `for_each = aws_vpc.all`, an instance goes with the one that has the same key.
        if let (Repetition::ForEach(expr), Some(InstanceKey::Key(key))) = (repetition, key)
            && let Some(target) = expr.as_whole_reference()
        {
            return self.reference(&scope, &target, &[Step::Key(key)]);
        }
        self.exprs(&scope, repetition.expr());
    }

    fn body(&mut self, scope: &EvalScope<'_>, body: &Body) {
        self.uses(scope, body.uses(&|key| scope.evaluate(key).ok()));
    }

    fn exprs<'e>(&mut self, scope: &EvalScope<'_>, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            self.uses(scope, expr.uses(&|key| scope.evaluate(key).ok()));
        }
    }

    fn uses(&mut self, scope: &EvalScope<'_>, uses: Vec<Use>) {
        uses.iter().for_each(|it| self.reference(scope, &it.target, &it.path));
    }

    fn reference(&mut self, scope: &EvalScope<'_>, target: &Target, path: &[Step]) {
        let (prepared, id) = (&self.walk.prepared, scope.module_instance());
        let (config, graph) = (&prepared.config, &prepared.graph);
        let Some(node) = graph.target(config, scope.module(), target) else { return };
        let (Node { module, kind }, key) = (&graph.nodes[node], path.first().map(instance_key));
        match (target, kind) {
            (Target::ModuleOutput { key, .. }, Kind::Output(_)) => {
                self.push(Visit::Outputs(node, id, Some(key.clone())))
            }
            (Target::Module(call), _)
                if config.modules[scope.module()].module.calls[call].repetition.has_keys() =>
            {
                let output = match path.get(1) {
                    Some(Step::Attr(name) | Step::Key(name)) => {
                        graph.modules[*module].outputs.get(name)
                    }
                    _ => None,
                };
                self.push(Visit::Outputs(output.copied().unwrap_or(node), id, key));
            }
            (_, Kind::Finish) => self.push(Visit::Outputs(node, id, None)),
            (_, Kind::Resource(it))
                if it.repetition.has_keys()
                    && let Some(key) = key =>
            {
                let found = self.expansions.get(&node).and_then(|it| position(it, id, &key));
                self.push(Visit::Repetition(node, id, Some(key)));
                found.into_iter().for_each(|at| self.push(Visit::Object(node, at)));
            }
            _ => self.push(Visit::Node(node, id)),
        }
    }

    fn outputs(&mut self, node: NodeIndex, caller: ModuleInstanceId, key: Option<InstanceKey>) {
        let graph = &self.walk.prepared.graph;
        let module = graph.nodes[node].module;
        let Some(expansion) = self.walk.modules().expansion(module) else { return };
        let ids = match &key {
            Some(key) => position(expansion, caller, key).map_or(0..0, |id| id..id + 1),
            None => expansion.group(caller),
        };
        self.push(Visit::Repetition(graph.modules[module].expand, caller, key));
        ids.for_each(|id| self.push(Visit::Node(node, id)));
    }
}

fn instance_key(step: &Step) -> InstanceKey {
    match step {
        Step::Index(index) => InstanceKey::Index(*index as u64),
        Step::Attr(key) | Step::Key(key) => InstanceKey::Key(key.clone()),
    }
}

/// As in an index, `[0]` also finds the key "0", and `["0"]` the index.
fn position(expansion: &Expansion, id: ModuleInstanceId, key: &InstanceKey) -> Option<usize> {
    let converted = || match key {
        InstanceKey::Index(index) => Some(InstanceKey::Key(index.to_string().into())),
        InstanceKey::Key(text) => {
            Some(InstanceKey::Index(text.parse::<Number>().ok()?.to_i64()?.try_into().ok()?))
        }
        InstanceKey::None => None,
    };
    expansion.position(id, key).or_else(|| expansion.position(id, &converted()?))
}
