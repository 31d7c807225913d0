//! What every command does with the graph: evaluating all but the resources, and keeping each
//! node's values for the nodes that come after it.

mod blocks;
mod conditions;
mod ephemeral;
mod expansion;
mod fallout;
mod imports;
mod scope;
mod secrets;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

pub(crate) use conditions::{FALSE_LABEL, outcome};
use esker_lang::{Config, ModuleId, Provisioner, Resource, Runtime};
use esker_plan::{Goal, Subject, Variable};
use esker_state::{ObjectKey, Status};
use esker_value::function::Phase;
use esker_value::{
    Address, BlockAddress, Diagnostic, Diagnostics, ModuleInstance, Symbol, Text, Value,
};
pub(crate) use expansion::{Expansion, Member};
pub(crate) use imports::Wanted;
use petgraph::graph::{DiGraph, NodeIndex};
pub(crate) use scope::Place;

use crate::Engine;
use crate::graph::{Edge, Graph, Kind, Node};
use crate::providers::{Providers, ResourceType, declaration};
use crate::refactor::{self, Removals};
use crate::schedule::{self, Job};

pub(crate) type Visited<T = ()> = Result<T, Diagnostics>;

/// A configuration with its graph and its providers. Several walks can share it.
pub(crate) struct Setting {
    pub engine: Engine,
    pub config: Arc<Config>,
    pub graph: Graph,
    pub providers: Providers,
    pub removals: Removals,
    pub workspace: Text,
    /// See [`Graph::creating_first`].
    pub creating_first: Vec<Option<NodeIndex>>,
}

impl Setting {
    pub async fn new(
        engine: &Engine,
        config: Arc<Config>,
        state: &esker_state::State,
    ) -> (Arc<Self>, Diagnostics) {
        let mut problems = Diagnostics::new();
        let providers = Providers::new(engine, &config, state, &mut problems).await;
        let graph = Graph::new(&config, providers.slots.len());
        problems.extend(graph.cycles(&config));
        problems.extend(refactor::check_imports(&config));
        let setting = Self {
            engine: engine.clone(),
            removals: Removals::new(&config, &mut problems),
            workspace: state.version.workspace.clone(),
            creating_first: graph.creating_first(),
            config,
            graph,
            providers,
        };
        (Arc::new(setting), problems)
    }

    /// The block at a node, unless it is no resource or its type is missing.
    pub fn block(&self, node: NodeIndex) -> Option<Block> {
        let (resource, module) = (self.graph.resource(node)?, self.graph.nodes[node].module);
        let ty = self.providers.of_block(&self.config, module, resource)?.clone();
        Some(Block { node, module, resource: resource.clone(), ty })
    }

    pub fn block_address(&self, node: NodeIndex) -> Option<BlockAddress> {
        let module = self.config.modules[self.graph.nodes[node].module].path.clone();
        Some(BlockAddress { module, resource: self.graph.resource(node)?.id.clone() })
    }

    pub fn node_of(&self, address: &Address) -> Option<NodeIndex> {
        self.graph.node_of(&self.config, address)
    }

    /// The provisioners of the block that speaks for an object to destroy, and that block's module.
    ///
    /// A tainted object never finished its setup, so there is nothing for a provisioner to undo.
    /// For a deposed one, it would undo what its successor has set up.
    pub fn destroy_provisioners(
        &self,
        key: &ObjectKey,
        status: Status,
    ) -> Option<(ModuleId, &[Provisioner])> {
        match declaration(&self.config, &key.address) {
            _ if status == Status::Tainted || key.deposed.is_some() => None,
            Some((module, resource)) => Some((module, &resource.provisioners)),
            None => {
                let (module, removed) = self.removals.of(&self.config, &key.address)?;
                Some((module, &removed.provisioners))
            }
        }
    }

    /// What a run that only destroys needs: providers, the checks of the variables that the user
    /// gave, and each `prevent_destroy` that takes evaluating.
    pub fn roots_to_destroy(&self) -> impl Iterator<Item = NodeIndex> {
        self.graph.nodes.node_indices().filter(|node| match &self.graph.nodes[*node] {
            Node { kind: Kind::Guard(it), .. } => {
                it.lifecycle.prevent_destroy.iter().any(|expr| expr.constant().is_none())
            }
            Node { module, kind } => {
                matches!((kind, module), (Kind::Provider(_), _) | (Kind::Validate(_), 0))
            }
        })
    }
}

/// A `resource` or `data` block in the graph.
#[derive(Clone)]
pub(crate) struct Block {
    pub node: NodeIndex,
    pub module: ModuleId,
    pub resource: Arc<Resource>,
    pub ty: Arc<ResourceType>,
}

/// How a walk meets errors, and conditions that are false.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    /// Either stops all that depends on it.
    Exact,
    /// A false condition is only a warning, as nothing is made to match the configuration.
    Lenient,
    /// What cannot be evaluated is unknown, conditions count for nothing, and the walk goes on.
    Tolerant,
}

impl Manner {
    pub fn to_reach(goal: Goal) -> Self {
        if goal == Goal::Converge { Self::Exact } else { Self::Lenient }
    }
}

pub(crate) struct Walk {
    pub setting: Arc<Setting>,
    pub runtime: Runtime,
    manner: Manner,
    /// A root variable that is not here is unknown.
    variables: BTreeMap<Text, Variable>,
    finders: secrets::Finders,
    /// For each node, its value in each instance of its module. That of `Finish` is for each
    /// instance of the calling module.
    values: Vec<OnceLock<Box<[Value]>>>,
    modules: Vec<OnceLock<ModuleCopies>>,
    instances: AtomicUsize,
    ephemerals: ephemeral::Ephemerals,
    fallout: fallout::Fallout,
    verdicts: conditions::Verdicts,
    problems: Mutex<Diagnostics>,
}

/// The instances of one module. A position in them is called a copy.
struct ModuleCopies {
    expansion: Expansion,
    addresses: Vec<ModuleInstance>,
}

impl Walk {
    pub fn new(
        setting: Arc<Setting>,
        (phase, plan_time): (Phase, SystemTime),
        manner: Manner,
        variables: BTreeMap<Text, Variable>,
    ) -> Self {
        let engine = &setting.engine;
        let runtime =
            Runtime::new(engine.functions.clone(), engine.environment.clone(), phase, plan_time);
        Self {
            runtime,
            manner,
            variables,
            finders: secrets::Finders::default(),
            values: setting.graph.nodes.node_indices().map(|_| OnceLock::new()).collect(),
            modules: setting.config.modules.iter().map(|_| OnceLock::new()).collect(),
            instances: AtomicUsize::new(0),
            ephemerals: ephemeral::Ephemerals::default(),
            fallout: fallout::Fallout::default(),
            verdicts: conditions::Verdicts::default(),
            problems: Mutex::default(),
            setting,
        }
    }

    pub fn report(&self, problems: impl Into<Diagnostics>) {
        let problems = problems.into();
        if !problems.is_empty() {
            self.problems.lock().unwrap_or_else(PoisonError::into_inner).extend(problems);
        }
    }

    /// Reports the errors of a result, and gives its value if it has one.
    pub fn keep<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|problems| self.report(problems)).ok()
    }

    /// Reports warnings, and hands on errors.
    pub fn check(&self, problems: Diagnostics) -> Visited {
        if problems.has_errors() {
            return Err(problems);
        }
        self.report(problems);
        Ok(())
    }

    pub fn take_problems(&self) -> Diagnostics {
        let mut problems = self.problems.lock().unwrap_or_else(PoisonError::into_inner);
        secrets::hide(self, std::mem::take(&mut problems))
    }

    /// Reports how a node went, and says whether the nodes after it may run.
    pub fn conclude(&self, result: Visited) -> bool {
        self.keep(result).is_some() || self.manner == Manner::Tolerant
    }

    /// A node's values, if it has been visited with success.
    pub fn values(&self, node: NodeIndex) -> Option<&[Value]> {
        self.values[node.index()].get().map(Box::as_ref)
    }

    fn publish(&self, node: NodeIndex, values: Vec<Value>) {
        self.values[node.index()].get_or_init(|| values.into());
    }

    /// Makes a block's value in each module instance, once, from the objects of its members.
    pub fn publish_block(&self, block: &Block, expansion: &Expansion, objects: &[Value]) {
        self.publish(block.node, expansion.collect(&block.resource.repetition, objects));
    }

    /// Gives a block one value in every module instance, whatever its repetition.
    pub fn publish_everywhere(&self, block: &Block, value: Value) {
        self.publish(block.node, vec![value; self.copies(block.module).len()]);
    }

    /// The addresses of a module's instances; none if it could not be expanded.
    pub fn copies(&self, module: ModuleId) -> &[ModuleInstance] {
        self.modules[module].get().map_or(&[], |copies| &copies.addresses)
    }

    pub fn address(&self, block: &Block, member: &Member) -> Address {
        let module = self.copies(block.module)[member.copy].clone();
        Address { module, resource: block.resource.id.clone(), key: member.key.clone() }
    }

    /// The instances of a module, once it is expanded.
    pub fn expansion_of(&self, module: ModuleId) -> Option<&Expansion> {
        self.modules[module].get().map(|copies| &copies.expansion)
    }

    /// A module instance's address, with `[*]` for each key that is not known.
    pub fn module_label(&self, module: ModuleId, copy: usize) -> String {
        let (Some((parent, call)), Some(expansion)) =
            (&self.setting.config.modules[module].caller, self.expansion_of(module))
        else {
            return String::new();
        };
        let member = &expansion.members[copy];
        let call_label =
            Subject::Module(call.name.clone()).within(&self.module_label(*parent, member.copy));
        match member.is_stand_in && call.repetition.has_keys() {
            true => format!("{call_label}[*]"),
            false => format!("{call_label}{}", member.key),
        }
    }

    /// The copy that is this instance of a module, if the configuration has it.
    pub fn copy_at(&self, instance: &ModuleInstance) -> Option<usize> {
        let descend = |(module, copy): (ModuleId, usize), step: &esker_value::ModuleStep| {
            let child = *self.setting.config.modules[module].children.get(&step.name)?;
            Some((child, self.modules[child].get()?.expansion.position(copy, &step.key)?))
        };
        instance.iter().try_fold((0, 0), descend).map(|(_, copy)| copy)
    }

    /// Whether a module instance is a real one, and no stand-in nor within one.
    pub fn is_definite(&self, module: ModuleId, copy: usize) -> bool {
        let (Some((parent, _)), Some(copies)) =
            (&self.setting.config.modules[module].caller, self.modules[module].get())
        else {
            return true;
        };
        let member = &copies.expansion.members[copy];
        !member.is_stand_in && self.is_definite(*parent, member.copy)
    }

    /// In an offline plan: the placeholder for all that decides which instances a member stands for,
    /// unless it is just one.
    pub fn multiplicity(&self, module: ModuleId, member: &Member) -> Option<Symbol> {
        let caller =
            self.setting.config.modules[module].caller.as_ref().zip(self.expansion_of(module));
        let outer = caller
            .and_then(|((parent, _), it)| self.multiplicity(*parent, &it.members[member.copy]));
        outer.or(member.symbol).map(|_| Symbol::of((outer, member.symbol)))
    }

    fn count_instances(&self, more: usize) -> Result<(), Diagnostic> {
        use esker_value::limits::INSTANCES;
        if more <= INSTANCES
            && self.instances.fetch_add(more, Ordering::Relaxed) + more <= INSTANCES
        {
            return Ok(());
        }
        Err(Diagnostic::error(format!("There are more instances than the limit of {INSTANCES}")))
    }
}

/// A command's own part of a walk over the configuration's graph.
pub(crate) trait Visitor: Send + Sync + 'static {
    fn walk(&self) -> &Walk;

    fn visit_block(self: &Arc<Self>, block: Block) -> impl Future<Output = Visited> + Send;

    /// Called before each node, in order. A node that is not wanted counts as done.
    fn enter(&self, _node: NodeIndex) -> bool {
        true
    }

    /// Called after a node that is no resource, and before those that follow it.
    fn leave(&self, _node: NodeIndex) {}
}

/// Visits every node, and says whether all succeeded.
pub(crate) async fn run<V: Visitor>(visitor: &Arc<V>, parallelism: usize) -> bool {
    schedule::run(&Arc::new(Visiting(visitor.clone())), parallelism).await
}

struct Visiting<V>(Arc<V>);

impl<V: Visitor> Job for Visiting<V> {
    type Node = Node;
    type Edge = Edge;

    fn graph(&self) -> &DiGraph<Node, Edge> {
        &self.0.walk().setting.graph.nodes
    }

    async fn visit(self: Arc<Self>, node: NodeIndex) -> bool {
        let walk = self.0.walk();
        if !self.0.enter(node) {
            return true;
        }
        walk.conclude(match walk.setting.block(node) {
            Some(block) => self.0.visit_block(block).await,
            None => walk.visit(node).await.map(|()| self.0.leave(node)),
        })
    }

    fn report(&self, crash: Diagnostic) {
        self.0.walk().report(crash);
    }
}
