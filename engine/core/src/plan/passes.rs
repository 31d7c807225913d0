//! `-refresh=changed`: plan from the stored state, read the objects that would change and those that
//! they read, and plan again until a plan needs no object that has not been read.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use esker_plan::{Action, Plan};
use esker_state::{ObjectKey, State};
use esker_value::Mode;
use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use super::inputs::InputTracer;
use super::recollection::Recollection;
use crate::walk::{Expansion, Walk};

/// In a chain of drifted objects, each pass finds only one more. After this many, a pass asks for
/// the inputs of inputs too, so that the passes do not grow with the chain.
const CAUTIOUS_PASSES: usize = 16;

/// One walk over the whole graph.
#[derive(Default)]
pub(super) struct Pass {
    number: usize,
    to_read: HashSet<ObjectKey>,
    recollection: Arc<Recollection>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    expansions: HashMap<NodeIndex, Arc<Expansion>>,
    failed_nodes: Vec<NodeIndex>,
    failed_objects: Vec<ObjectKey>,
}

impl Pass {
    pub fn reads(&self, key: &ObjectKey) -> bool {
        self.to_read.contains(key)
    }

    pub fn recollection(&self) -> &Recollection {
        &self.recollection
    }

    pub fn note_expansion(&self, node: NodeIndex, expansion: Arc<Expansion>) {
        self.notes().expansions.insert(node, expansion);
    }

    pub fn note_failed_node(&self, node: NodeIndex) {
        self.notes().failed_nodes.push(node);
    }

    pub fn note_failed_object(&self, key: &ObjectKey) {
        self.notes().failed_objects.push(key.clone());
    }

    /// The pass that must follow, unless this one's result stands. An error may come from a stale
    /// object just as a change may, so what has failed is treated like what would change.
    /// `state` has its objects at the addresses that they have after any move.
    pub fn next(&self, walk: &Walk, state: &State, plan: Option<&Plan>) -> Option<Self> {
        let is_unread = |key: &ObjectKey| {
            key.address.resource.mode == Mode::Managed
                && !self.reads(key)
                && state.objects.contains_key(key)
        };
        state.objects.keys().find(|key| is_unread(key))?;
        let Notes { expansions, failed_nodes, failed_objects } = std::mem::take(&mut *self.notes());
        let mut tracer = InputTracer::new(walk, &expansions, self.number >= CAUTIOUS_PASSES);
        let changes = plan.iter().flat_map(|plan| &plan.changes);
        let changes = changes.filter(|it| it.action != Action::NoOp || it.import_id.is_some());
        for key in changes.map(|change| &change.key).chain(&failed_objects) {
            tracer.add_object(key, state.objects.get(key).map(Arc::as_ref));
        }
        failed_nodes.into_iter().for_each(|node| tracer.add_node(node));
        let more = Vec::from_iter(tracer.finish().into_iter().filter(is_unread));
        (!more.is_empty()).then(|| Self {
            number: self.number + 1,
            to_read: self.to_read.iter().cloned().chain(more).collect(),
            recollection: self.recollection.clone(),
            notes: Mutex::default(),
        })
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
