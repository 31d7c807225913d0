//! Building the graph, and asking what comes before and after a node.

use std::sync::{Arc, OnceLock};

use esker_lang::{AttributeUse, Config, ModuleId, Reference, Resource, Target};
use esker_value::{Address, InstanceKey, Mode, ResourceId, Span, Text};
use foldhash::{HashMap, HashSet};
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};

use super::node::{Edge, Kind, Node, ProviderId};
use super::references;

/// Edges lead from what is referred to, to what refers to it.
pub(crate) struct Graph {
    pub nodes: DiGraph<Node, Edge>,
    pub modules: Vec<ModuleNodes>,
    pub reads: Vec<Read>,
    providers: Vec<NodeIndex>,
    /// For each direction and each node, once it has been asked for.
    nearest_resources: [Vec<OnceLock<Arc<[NodeIndex]>>>; 2],
}

/// An attribute of a resource, or an output of a module, that is read by name.
pub(crate) struct Read {
    pub reader: NodeIndex,
    /// The resource, or a node in the module.
    pub source: NodeIndex,
    pub used: AttributeUse,
}

pub(crate) struct ModuleNodes {
    pub expand: NodeIndex,
    pub finish: NodeIndex,
    /// Where the values of its variables, locals and resources are.
    pub named: HashMap<Target, NodeIndex>,
    pub outputs: HashMap<Text, NodeIndex>,
    pub prevent_destroy: HashMap<ResourceId, NodeIndex>,
    pub checks: HashMap<Text, NodeIndex>,
    validations: HashMap<Text, NodeIndex>,
}

impl Graph {
    /// `provider_count` includes the providers that only the state still uses.
    pub fn new(config: &Config, provider_count: usize) -> Self {
        let mut nodes = DiGraph::default();
        let modules = (0..config.modules.len())
            .map(|module| add_module(&mut nodes, config, module))
            .collect();
        let provider = |provider_id| {
            let module = config
                .providers
                .get(provider_id)
                .map_or(0, |it: &esker_lang::ProviderConfig| it.module);
            nodes.add_node(Node { module, kind: Kind::Provider(provider_id) })
        };
        let providers = (0..provider_count).map(provider).collect();
        let nearest_resources =
            [(); 2].map(|()| nodes.node_indices().map(|_| OnceLock::new()).collect());
        let mut graph = Self { nodes, modules, reads: Vec::new(), providers, nearest_resources };
        graph.nodes.node_indices().for_each(|node| graph.connect(config, node));
        graph
    }

    pub fn provider(&self, provider_id: ProviderId) -> NodeIndex {
        self.providers[provider_id]
    }

    pub fn resource(&self, node: NodeIndex) -> Option<&Arc<Resource>> {
        match &self.nodes[node].kind {
            Kind::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    pub fn before(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        self.nodes.neighbors_directed(node, Incoming)
    }

    pub fn is_referred_to(&self, node: NodeIndex) -> bool {
        self.nodes.edges(node).any(|edge| edge.weight().is_some())
    }

    /// The node that holds a reference's value. A reference to a module waits for one output only
    /// where its instance is plain from the text.
    pub fn target(&self, config: &Config, module: ModuleId, target: &Target) -> Option<NodeIndex> {
        let (Target::Module(call) | Target::ModuleOutput { call, .. }) = target else {
            return self.modules[module].named.get(target).copied();
        };
        let child = &self.modules[*config.modules[module].children.get(call)?];
        let is_single = !config.modules[module].module.calls.get(call)?.repetition.has_keys();
        match target {
            Target::ModuleOutput { key, output, .. }
                if is_single == (*key == InstanceKey::None) =>
            {
                Some(child.outputs.get(output).copied().unwrap_or(child.finish))
            }
            _ => Some(child.finish),
        }
    }

    /// The resources that a node depends on with no other resource in between, sorted. To ask this
    /// of many nodes, use a [`Gathering`](super::Gathering).
    pub fn resources_before(&self, node: NodeIndex) -> &Arc<[NodeIndex]> {
        self.nearest_resources(node, Incoming)
    }

    /// The same for the resources that depend on a node.
    pub fn resources_after(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        self.nearest_resources(node, Outgoing).iter().copied()
    }

    fn nearest_resources(&self, node: NodeIndex, direction: Direction) -> &Arc<[NodeIndex]> {
        let known = &self.nearest_resources[direction.index()];
        known[node.index()].get_or_init(|| {
            let mut found = Vec::new();
            for next in self.nodes.neighbors_directed(node, direction) {
                match self.resource(next) {
                    Some(_) => found.push(next),
                    // Kept, as many resources may refer to the end of one long chain of locals.
                    None => found.extend(
                        known[next.index()].get_or_init(|| self.search(next, direction)).iter(),
                    ),
                }
            }
            sorted_set(found)
        })
    }

    fn search(&self, start: NodeIndex, direction: Direction) -> Arc<[NodeIndex]> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::default(), vec![start]);
        while let Some(node) = pending.pop() {
            for next in
                self.nodes.neighbors_directed(node, direction).filter(|next| seen.insert(*next))
            {
                match (
                    self.resource(next),
                    self.nearest_resources[direction.index()][next.index()].get(),
                ) {
                    (Some(_), _) => found.push(next),
                    (None, Some(known)) => found.extend(known.iter()),
                    (None, None) => pending.push(next),
                }
            }
        }
        sorted_set(found)
    }

    /// For each node, whether it is one of `roots` or comes before one.
    pub fn needed_for(&self, roots: impl IntoIterator<Item = NodeIndex>) -> Vec<bool> {
        self.reach(roots, Incoming).iter().map(Option::is_some).collect()
    }

    /// For each node, whether it is one of `roots` or comes after one.
    pub fn following(&self, roots: impl IntoIterator<Item = NodeIndex>) -> Vec<bool> {
        self.reach(roots, Outgoing).iter().map(Option::is_some).collect()
    }

    /// For each node, a resource that has `create_before_destroy` and is it or comes after it. An
    /// object that is destroyed last needs what it uses to last as long.
    pub fn create_before_destroy(&self) -> Vec<Option<NodeIndex>> {
        let asks = |node: &NodeIndex| {
            self.resource(*node).is_some_and(|it| it.lifecycle.create_before_destroy)
        };
        self.reach(self.nodes.node_indices().filter(asks), Incoming)
    }

    /// For each node, a root that it is or can be reached from.
    fn reach(
        &self,
        roots: impl IntoIterator<Item = NodeIndex>,
        direction: Direction,
    ) -> Vec<Option<NodeIndex>> {
        let (mut reached, mut pending) = (vec![None; self.nodes.node_count()], Vec::new());
        for root in roots {
            if reached[root.index()].replace(root).is_none() {
                pending.push(root);
            }
        }
        while let Some(node) = pending.pop() {
            for next in self.nodes.neighbors_directed(node, direction) {
                if reached[next.index()].is_none() {
                    reached[next.index()] = reached[node.index()];
                    pending.push(next);
                }
            }
        }
        reached
    }

    /// The node of an address's block, if the configuration has it.
    pub fn node_of(&self, config: &Config, address: &Address) -> Option<NodeIndex> {
        let (module, _) = config.declaration(address)?;
        self.target(config, module, &Target::Resource(address.resource.clone()))
    }

    /// The `count`, `for_each` or `enabled` of a resource or a module call.
    pub fn repetition_span(&self, config: &Config, node: NodeIndex) -> Option<Span> {
        let repetition = match &self.nodes[node] {
            Node { kind: Kind::Resource(resource), .. } => &resource.repetition,
            Node { module, .. } => &config.modules[*module].caller.as_ref()?.1.repetition,
        };
        Some(repetition.expr()?.span())
    }

    pub fn name(&self, config: &Config, node: NodeIndex) -> String {
        let node = &self.nodes[node];
        let module = &config.modules[node.module].path;
        let within = if module.is_empty() { String::new() } else { format!("{module}.") };
        match &node.kind {
            Kind::Expand => module.to_string(),
            Kind::Finish => format!("all of {module}"),
            Kind::Variable(variable) => format!("{within}var.{}", variable.name),
            Kind::Validate(variable) => format!("the validation of {within}var.{}", variable.name),
            Kind::Local(local) => format!("{within}local.{}", local.name),
            Kind::Output(output) => format!("{within}output.{}", output.name),
            Kind::Provider(provider_id) => config
                .providers
                .get(*provider_id)
                .map(|it| it.address.to_string())
                .unwrap_or_default(),
            Kind::Resource(resource) | Kind::Ephemeral(resource) => {
                format!("{within}{}", resource.id)
            }
            Kind::PreventDestroy(resource) => {
                format!("the `prevent_destroy` of {within}{}", resource.id)
            }
            Kind::Check(check) => format!("{within}check.{}", check.name),
            Kind::Import(import) => format!("the import to {}", import.block()),
        }
    }

    fn connect(&mut self, config: &Config, node: NodeIndex) {
        let mut edges: Vec<(NodeIndex, Edge)> = Vec::new();
        let (module, references) = references::of(config, &self.nodes[node]);
        let is_validation = matches!(self.nodes[node].kind, Kind::Validate(_));
        for Reference { target, span, attribute } in references {
            let mut earlier = match &target {
                Target::SelfObject => None,
                _ => self.target(config, module, &target),
            };
            let used = match &target {
                Target::ModuleOutput { output, .. } => {
                    Some(AttributeUse { name: output.clone(), span, after_index: false })
                }
                _ => attribute,
            };
            self.reads.extend(earlier.zip(used).map(|(source, used)| Read {
                reader: node,
                source,
                used,
            }));
            // Validations see each other's variables unchecked, so two can refer to each other.
            if let (Target::Variable(name), false) = (&target, is_validation) {
                earlier = self.modules[module].validations.get(name).copied().or(earlier);
            }
            edges.extend(earlier.map(|earlier| (earlier, Some(span))));
        }
        edges.extend(self.structure(config, node).map(|earlier| (earlier, None)));
        edges.sort_by_key(|(earlier, _)| *earlier);
        edges.dedup_by_key(|(earlier, _)| *earlier);
        for (earlier, edge) in edges {
            self.nodes.add_edge(earlier, node, edge);
        }
        let Node { module, kind } = &self.nodes[node];
        let finished_module = match kind {
            Kind::Finish => config.modules[*module].caller.as_ref().map(|(parent, _)| *parent),
            // Nothing waits for a check.
            Kind::Check(_) => None,
            Kind::Resource(resource) if resource.check.is_some() => None,
            _ => Some(*module),
        };
        if let Kind::Import(import) = kind
            && let Some(resource) = self.node_of(config, &import.block().without_keys())
        {
            self.nodes.add_edge(node, resource, None);
        }
        // Nothing refers to the root module as a whole.
        if let Some(module) = finished_module.filter(|module| *module != 0) {
            self.nodes.add_edge(node, self.modules[module].finish, None);
        }
    }

    /// What a node comes after, whatever it refers to.
    fn structure(
        &self,
        config: &Config,
        node: NodeIndex,
    ) -> impl Iterator<Item = NodeIndex> + use<> {
        let Node { module, kind } = &self.nodes[node];
        let (declared, own) = (&config.modules[*module], &self.modules[*module]);
        let instances = match kind {
            Kind::Expand => {
                declared.caller.as_ref().map(|(parent, _)| self.modules[*parent].expand)
            }
            _ => Some(own.expand),
        };
        let subject = match kind {
            Kind::Validate(variable) => {
                own.named.get(&Target::Variable(variable.name.clone())).copied()
            }
            Kind::Resource(resource) | Kind::Ephemeral(resource) => declared
                .providers
                .get(&resource.provider)
                .map(|provider_id| self.providers[*provider_id]),
            _ => None,
        };
        let guard =
            self.resource(node).and_then(|resource| own.prevent_destroy.get(&resource.id)).copied();
        instances.into_iter().chain(subject).chain(guard)
    }
}

fn sorted_set(mut nodes: Vec<NodeIndex>) -> Arc<[NodeIndex]> {
    nodes.sort_unstable();
    nodes.dedup();
    if nodes.is_empty() { Arc::default() } else { nodes.into() }
}

fn add_module(nodes: &mut DiGraph<Node, Edge>, config: &Config, module: ModuleId) -> ModuleNodes {
    let declared = &config.modules[module].module;
    let mut add = |kind| nodes.add_node(Node { module, kind });
    let mut added = ModuleNodes {
        expand: add(Kind::Expand),
        finish: add(Kind::Finish),
        named: HashMap::default(),
        outputs: HashMap::default(),
        prevent_destroy: HashMap::default(),
        checks: HashMap::default(),
        validations: HashMap::default(),
    };
    for (name, variable) in &declared.variables {
        added.named.insert(Target::Variable(name.clone()), add(Kind::Variable(variable.clone())));
        if !variable.validations.is_empty() {
            added.validations.insert(name.clone(), add(Kind::Validate(variable.clone())));
        }
    }
    for (name, local) in &declared.locals {
        added.named.insert(Target::Local(name.clone()), add(Kind::Local(local.clone())));
    }
    for (id, resource) in &declared.resources {
        let kind = if id.mode == Mode::Ephemeral { Kind::Ephemeral } else { Kind::Resource };
        added.named.insert(Target::Resource(id.clone()), add(kind(resource.clone())));
        if resource.lifecycle.prevent_destroy.is_some() {
            added.prevent_destroy.insert(id.clone(), add(Kind::PreventDestroy(resource.clone())));
        }
    }
    for (name, check) in &declared.checks {
        added.checks.insert(name.clone(), add(Kind::Check(check.clone())));
    }
    for import in &declared.imports {
        add(Kind::Import(import.clone()));
    }
    for (name, output) in &declared.outputs {
        added.outputs.insert(name.clone(), add(Kind::Output(output.clone())));
    }
    added
}
