//! Reading objects before the walk reaches their blocks, so that `-parallelism` is used however deep
//! the graph is. A read needs only the stored object and a configured provider.

use std::sync::{Arc, Mutex, PoisonError};

use esker_state::{Object, ObjectKey};
use esker_value::Mode;
use foldhash::HashMap;
use petgraph::algo::toposort;
use petgraph::graph::NodeIndex;
use tokio::sync::OnceCell;

use super::prior::PriorState;
use super::selection::Targeting;
use crate::graph::{Kind, ProviderId};
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::providers::{Providers, ResourceType};

/// A `T` is what reading an object gives.
pub(super) struct ReadAhead<T> {
    slots: HashMap<ObjectKey, Slot<T>>,
    queues: Mutex<HashMap<ProviderId, Vec<Job>>>,
}

struct Slot<T> {
    /// The configuration that reads the object.
    provider: ProviderId,
    /// It gets `None` if the walk is first.
    cell: OnceCell<Option<Result<T>>>,
}

pub(super) struct Job {
    pub ty: Arc<ResourceType>,
    pub key: ObjectKey,
    pub object: Arc<Object>,
}

/// What a plan runs anywhere before a node, besides its provider's own settings. A data source or an
/// ephemeral resource of another provider may prepare for the read, as by writing a file or opening a tunnel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Preparation {
    Nothing,
    DataOf(ProviderId),
    Anything,
}

impl<T> Default for ReadAhead<T> {
    fn default() -> Self {
        Self { slots: HashMap::default(), queues: Mutex::default() }
    }
}

impl<T: Clone> ReadAhead<T> {
    pub fn new(prepared: &PreparedConfig, prior: &PriorState, targeting: &Targeting) -> Self {
        let (mut slots, mut queues) = (HashMap::default(), HashMap::<_, Vec<_>>::default());
        let preparations = std::cell::LazyCell::new(|| preparations(prepared));
        for node in prepared.graph.nodes.node_indices().filter(|node| targeting.wants(*node)) {
            let Some(ty) = prepared.block(node).map(|block| block.ty) else { continue };
            let own = [Preparation::Nothing, Preparation::DataOf(ty.provider_id)];
            if ty.mode != Mode::Managed || ty.has_keys || !own.contains(&preparations[node.index()])
            {
                continue;
            }
            for (key, object) in
                prepared.block_address(node).iter().flat_map(|it| prior.objects_of(it))
            {
                if prior.must_read(&key)
                    && targeting.covers(Some(node), &key.address)
                    && object.provider == ty.address
                    && Providers::faked(&prepared.config, &ty, &key.address).is_none()
                {
                    slots.insert(
                        key.clone(),
                        Slot { provider: ty.provider_id, cell: OnceCell::new() },
                    );
                    queues.entry(ty.provider_id).or_default().push(Job {
                        ty: ty.clone(),
                        key,
                        object,
                    });
                }
            }
        }
        Self { slots, queues: Mutex::new(queues) }
    }

    pub fn jobs_left(&self, provider: ProviderId) -> usize {
        self.queues
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&provider)
            .map_or(0, Vec::len)
    }

    /// Reads one more object of a provider, unless the walk has it. False if none is left.
    pub async fn read_next<F: Future<Output = Result<T>>>(
        &self,
        provider: ProviderId,
        read: impl FnOnce(Job) -> F,
    ) -> bool {
        let job = {
            let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
            queues.get_mut(&provider).and_then(Vec::pop)
        };
        let Some(job) = job else { return false };
        let Slot { cell, .. } = &self.slots[&job.key];
        cell.get_or_init(|| async { Some(read(job).await) }).await;
        true
    }

    /// Takes an object for the walk, and waits if it is being read. Call it without holding a slot
    /// of `-parallelism`, which would be idle meanwhile.
    pub async fn claim(&self, key: &ObjectKey) {
        if let Some(Slot { cell, .. }) = self.slots.get(key) {
            cell.get_or_init(|| async { None }).await;
        }
    }

    pub fn result(&self, key: &ObjectKey, ty: &ResourceType) -> Option<Result<T>> {
        let Slot { provider, cell } = self.slots.get(key)?;
        cell.get().filter(|_| *provider == ty.provider_id)?.clone()
    }
}

/// For each node.
fn preparations(prepared: &PreparedConfig) -> Vec<Preparation> {
    let graph = &prepared.graph;
    let mut found = vec![Preparation::Anything; graph.nodes.node_count()];
    for node in toposort(&graph.nodes, None).unwrap_or_default() {
        let after = |earlier: NodeIndex| match (&graph.nodes[earlier].kind, prepared.block(earlier))
        {
            (Kind::Ephemeral(_), _) => Preparation::Anything,
            (_, Some(block)) if block.ty.mode == Mode::Data => {
                found[earlier.index()].and(Preparation::DataOf(block.ty.provider_id))
            }
            _ => found[earlier.index()],
        };
        let own_provider = prepared.block(node).map(|block| graph.provider(block.ty.provider_id));
        let earlier = graph.before(node).filter(|earlier| Some(*earlier) != own_provider);
        found[node.index()] = earlier.map(after).fold(Preparation::Nothing, Preparation::and);
    }
    found
}

impl Preparation {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, either) | (either, Self::Nothing) => either,
            _ if self == other => self,
            _ => Self::Anything,
        }
    }
}
