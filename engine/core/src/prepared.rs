//! A configuration with its graph and its providers, ready to be walked.

use std::sync::Arc;

use esker_lang::{Config, ModuleId, Provisioner};
use esker_state::{Dependencies, ObjectKey, State, Status};
use esker_value::{Address, BlockAddress, Diagnostics, Text};
use petgraph::graph::NodeIndex;

use crate::engine::Engine;
use crate::graph::{self, Gathering, Graph, Kind, Node};
use crate::providers::Providers;
use crate::refactor::{self, Moves, Removals};
use crate::resource::Block;

/// It does not change once it is made, so several walks can share it.
pub(crate) struct PreparedConfig {
    pub engine: Engine,
    pub config: Arc<Config>,
    pub graph: Graph,
    pub providers: Providers,
    pub removals: Removals,
    pub workspace: Text,
    /// See [`Graph::create_before_destroy`].
    pub create_before_destroy: Vec<Option<NodeIndex>>,
    dependencies: Gathering<Dependencies>,
}

impl PreparedConfig {
    pub async fn new(
        engine: &Engine,
        config: Arc<Config>,
        state: &State,
    ) -> (Arc<Self>, Diagnostics) {
        let mut problems = Diagnostics::new();
        let providers = Providers::new(engine, &config, state, &mut problems).await;
        let graph = Graph::new(&config, providers.resolved().len());
        problems.extend(graph::cycles(&graph, &config));
        problems.extend(refactor::check_imports(&config));
        let prepared = Self {
            engine: engine.clone(),
            removals: Removals::new(&config, &mut problems),
            workspace: state.version.workspace.clone(),
            create_before_destroy: graph.create_before_destroy(),
            dependencies: Gathering::new(&graph),
            config,
            graph,
            providers,
        };
        (Arc::new(prepared), problems)
    }

    /// For a walk that only reads `state`, to which it applies the `moved` blocks. Objects whose blocks are
    /// gone need no provider there.
    pub async fn for_reading(
        engine: &Engine,
        config: Arc<Config>,
        state: &mut State,
    ) -> (Arc<Self>, Diagnostics) {
        let mut problems = Diagnostics::new();
        Moves::new(&config, &mut problems).apply(&config, state, &mut problems);
        let bare = State { version: state.version.clone(), ..State::default() };
        let (prepared, more) = Self::new(engine, config, &bare).await;
        problems.extend(more);
        (prepared, problems)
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

    /// The blocks that a node depends on, with no other resource in between.
    pub fn dependencies(&self, node: NodeIndex) -> &Dependencies {
        self.dependencies.before(&self.graph, node, |resources, sets| {
            let blocks = resources.into_iter().filter_map(|it| self.block_address(it));
            Dependencies::union(blocks, sets.into_iter().cloned())
        })
    }

    pub fn node_of(&self, address: &Address) -> Option<NodeIndex> {
        self.graph.node_of(&self.config, address)
    }

    /// The provisioners of an object's `resource` or `removed` block, and that block's module.
    ///
    /// A tainted object never finished its setup, so there is nothing for a provisioner to undo.
    /// For a deposed one, it would undo what its successor has set up.
    pub fn destroy_provisioners(
        &self,
        key: &ObjectKey,
        status: Status,
    ) -> Option<(ModuleId, &[Provisioner])> {
        match self.config.declaration(&key.address) {
            _ if status == Status::Tainted || key.deposed.is_some() => None,
            Some((module, resource)) => Some((module, &resource.provisioners)),
            None => {
                let (module, removed) = self.removals.of(&self.config, &key.address)?;
                Some((module, &removed.provisioners))
            }
        }
    }

    /// What a run that only destroys needs: providers, the checks of the variables that the user
    /// gave, and each `prevent_destroy` that is not a constant.
    pub fn roots_to_destroy(&self) -> impl Iterator<Item = NodeIndex> {
        self.graph.nodes.node_indices().filter(|node| match &self.graph.nodes[*node] {
            Node { kind: Kind::PreventDestroy(it), .. } => {
                it.lifecycle.prevent_destroy.iter().any(|expr| expr.constant().is_none())
            }
            Node { module, kind } => {
                matches!((kind, module), (Kind::Provider(_), _) | (Kind::Validate(_), 0))
            }
        })
    }
}
