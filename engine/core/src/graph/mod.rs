//! The graph of a configuration: a node for each block, shared by all instances of its module.

mod cycle;

use std::sync::{Arc, OnceLock};

use esker_lang::{
    AttributeUse, Config, Expr, Local, ModuleId, Output, Reference, Repetition, Resource, Target,
    Variable,
};
use esker_value::{InstanceKey, Span, Text};
use foldhash::{HashMap, HashSet};
use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};

pub(crate) struct Node {
    pub module: ModuleId,
    pub kind: Kind,
}

pub(crate) enum Kind {
    /// Makes the module's instances. All else in the module comes after it.
    Expand,
    /// Follows all else in the module, and holds the value of `module.NAME`.
    Finish,
    Variable(Arc<Variable>),
    /// A variable's validations, which stand between it and its users.
    Validate(Arc<Variable>),
    Local(Arc<Local>),
    Output(Arc<Output>),
    /// A slot of `Providers`.
    Provider(usize),
    Resource(Arc<Resource>),
}

/// The reference that makes an edge, unless structure alone does.
pub(crate) type Edge = Option<Span>;

/// Edges lead from what is referred to, to what refers to it.
pub(crate) struct Graph {
    pub nodes: DiGraph<Node, Edge>,
    pub modules: Vec<ModuleNodes>,
    /// Each attribute that is read from a resource by name.
    pub attribute_uses: Vec<(NodeIndex, AttributeUse)>,
    providers: Vec<NodeIndex>,
    resources_before: Vec<OnceLock<Arc<[NodeIndex]>>>,
}

pub(crate) struct ModuleNodes {
    pub expand: NodeIndex,
    pub finish: NodeIndex,
    /// Where the values of its variables, locals and resources are.
    pub named: HashMap<Target, NodeIndex>,
    pub outputs: HashMap<Text, NodeIndex>,
    validations: HashMap<Text, NodeIndex>,
}

impl Graph {
    /// Provider slots past those of the configuration serve objects that only the state has.
    pub fn new(config: &Config, provider_slots: usize) -> Self {
        let mut nodes = DiGraph::default();
        let modules = (0..config.modules.len())
            .map(|module| add_module(&mut nodes, config, module))
            .collect();
        let provider = |slot| {
            let module =
                config.providers.get(slot).map_or(0, |it: &esker_lang::ProviderConfig| it.module);
            nodes.add_node(Node { module, kind: Kind::Provider(slot) })
        };
        let providers = (0..provider_slots).map(provider).collect();
        let resources_before = nodes.node_indices().map(|_| OnceLock::new()).collect();
        let mut graph =
            Self { nodes, modules, attribute_uses: Vec::new(), providers, resources_before };
        graph.nodes.node_indices().for_each(|node| graph.connect(config, node));
        graph
    }

    pub fn provider(&self, slot: usize) -> NodeIndex {
        self.providers[slot]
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

    /// The resources that a node depends on with no other resource in between, sorted.
    pub fn resources_before(&self, node: NodeIndex) -> &Arc<[NodeIndex]> {
        self.resources_before[node.index()].get_or_init(|| {
            let mut found = Vec::new();
            for earlier in self.before(node) {
                match self.resource(earlier) {
                    Some(_) => found.push(earlier),
                    // Kept, as many resources may refer to the end of one long chain of locals.
                    None => found.extend(
                        self.resources_before[earlier.index()]
                            .get_or_init(|| self.search(earlier))
                            .iter(),
                    ),
                }
            }
            sorted_set(found)
        })
    }

    fn search(&self, start: NodeIndex) -> Arc<[NodeIndex]> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::default(), vec![start]);
        while let Some(node) = pending.pop() {
            for earlier in self.before(node).filter(|earlier| seen.insert(*earlier)) {
                match (self.resource(earlier), self.resources_before[earlier.index()].get()) {
                    (Some(_), _) => found.push(earlier),
                    (None, Some(known)) => found.extend(known.iter()),
                    (None, None) => pending.push(earlier),
                }
            }
        }
        sorted_set(found)
    }

    /// For each node, whether it is one of `roots` or comes before one.
    pub fn needed_for(&self, roots: impl IntoIterator<Item = NodeIndex>) -> Vec<bool> {
        let (mut needed, mut pending) =
            (vec![false; self.nodes.node_count()], Vec::from_iter(roots));
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut needed[node.index()], true) {
                pending.extend(self.before(node));
            }
        }
        needed
    }

    fn connect(&mut self, config: &Config, node: NodeIndex) {
        let mut edges: Vec<(NodeIndex, Edge)> = Vec::new();
        let (module, references) = references(config, &self.nodes[node]);
        let is_validation = matches!(self.nodes[node].kind, Kind::Validate(_));
        for Reference { target, span, attribute } in references {
            let mut earlier = match &target {
                Target::SelfObject => None,
                _ => self.target(config, module, &target),
            };
            if let Some(used) = attribute.filter(|_| earlier.is_some()) {
                self.attribute_uses.extend(earlier.map(|resource| (resource, used)));
            }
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
            _ => Some(*module),
        };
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
            Kind::Resource(resource) => {
                declared.providers.get(&resource.provider).map(|slot| self.providers[*slot])
            }
            _ => None,
        };
        instances.into_iter().chain(subject)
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
        added.named.insert(Target::Resource(id.clone()), add(Kind::Resource(resource.clone())));
    }
    for (name, output) in &declared.outputs {
        added.outputs.insert(name.clone(), add(Kind::Output(output.clone())));
    }
    added
}

/// A node's references, and the module in whose scope they stand.
fn references(config: &Config, node: &Node) -> (ModuleId, Vec<Reference>) {
    let caller = config.modules[node.module].caller.as_ref();
    let own = match (&node.kind, caller) {
        (Kind::Expand, Some((parent, call))) => {
            return (
                *parent,
                [repetition_references(&call.repetition), call.depends_on.clone()].concat(),
            );
        }
        (Kind::Variable(variable), Some((parent, call))) => {
            let argument = call.arguments.get(&variable.name);
            return (*parent, argument.map(|expr| expr.references()).unwrap_or_default());
        }
        (Kind::Expand | Kind::Finish | Kind::Variable(_), _) => Vec::new(),
        (Kind::Validate(variable), _) => {
            let expressions =
                variable.validations.iter().flat_map(|it| [&it.condition, &it.error_message]);
            expressions.flat_map(|expr| expr.references()).collect()
        }
        (Kind::Local(local), _) => local.value.references(),
        (Kind::Output(output), _) => {
            [output.value.references(), output.depends_on.clone()].concat()
        }
        (Kind::Provider(slot), _) => {
            let block = config.providers.get(*slot).and_then(|provider| provider.block.as_ref());
            block.map(|block| block.body.references()).unwrap_or_default()
        }
        (Kind::Resource(resource), _) => resource_references(resource),
    };
    (node.module, own)
}

fn resource_references(resource: &Resource) -> Vec<Reference> {
    let mut references = resource.body.references();
    references.extend(repetition_references(&resource.repetition));
    references.extend(resource.depends_on.iter().cloned());
    references
        .extend(provisioner_references(resource).filter(|it| !names_itself(resource, &it.target)));
    references
}

pub(crate) fn provisioner_references(resource: &Resource) -> impl Iterator<Item = Reference> {
    resource.provisioners.iter().flat_map(|provisioner| provisioner.body.references())
}

/// Whether a provisioner's reference is to its own resource.
pub(crate) fn names_itself(resource: &Resource, target: &Target) -> bool {
    matches!(target, Target::Resource(id) if *id == resource.id)
}

fn repetition_references(repetition: &Repetition) -> Vec<Reference> {
    repetition.expr().map(Expr::references).unwrap_or_default()
}
