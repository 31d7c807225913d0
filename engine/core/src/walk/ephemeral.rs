//! The ephemeral resources that are open. Each plan and each apply opens its own, and closes them
//! at its end.

use std::sync::{Mutex, PoisonError};

use esker_provider::protocol::{CancellationToken, DataRequest, Lease};
use esker_value::{Address, Diagnostics, Marks, Value};
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use crate::graph::{Graph, Kind};
use crate::problems::Result;
use crate::resource::{Block, ConfiguredInstance};

struct Open {
    block: Block,
    address: Address,
    /// What the provider's errors may repeat.
    secrets: Value,
    lease: Box<dyn Lease>,
}

#[derive(Default)]
pub(crate) struct Ephemerals {
    /// In the order in which they were opened.
    open: Mutex<Vec<Open>>,
    postponed: Mutex<HashSet<NodeIndex>>,
}

impl Ephemerals {
    /// Leaves an ephemeral resource to the apply if it depends on a change. `has_change` says
    /// whether a node has one, and `follows_change` whether any node before this one has.
    pub fn postpone_if_waiting(
        &self,
        graph: &Graph,
        node: NodeIndex,
        has_change: impl Fn(NodeIndex) -> bool,
        follows_change: bool,
    ) {
        if let Kind::Ephemeral(resource) = &graph.nodes[node].kind
            && (graph.before(node).any(has_change)
                || (follows_change && !resource.depends_on.is_empty()))
        {
            self.postponed.lock().unwrap_or_else(PoisonError::into_inner).insert(node);
        }
    }

    pub(super) fn is_postponed(&self, node: NodeIndex) -> bool {
        self.postponed.lock().unwrap_or_else(PoisonError::into_inner).contains(&node)
    }

    /// Gives the object, which is unknown if the provider cannot open it yet.
    pub(super) async fn open(
        &self,
        block: &Block,
        configured: &ConfiguredInstance<'_>,
    ) -> Result<Value> {
        let (ty, never) = (&block.ty, CancellationToken::new());
        let request = DataRequest::new(&ty.name, &configured.bare_config, &never);
        let (answer, lease) = ty.connection()?.open(request).await;
        if let Some(lease) = lease {
            let object = answer.object.value.clone().with_marks(Marks::EPHEMERAL);
            let secrets = Value::tuple([object, configured.config.clone()]);
            let open =
                Open { block: block.clone(), address: configured.address.clone(), secrets, lease };
            self.open.lock().unwrap_or_else(PoisonError::into_inner).push(open);
        }
        if answer.object.value.is_unknown() {
            return Ok(Value::unknown(ty.schema.ty()));
        }
        Ok(configured.mark(configured.accept(answer, &Value::NULL)?.object.value))
    }

    /// Closes the latest first, since it may need an earlier one.
    pub(super) async fn close(&self) -> Diagnostics {
        let open = std::mem::take(&mut *self.open.lock().unwrap_or_else(PoisonError::into_inner));
        let mut problems = Diagnostics::new();
        for Open { block, address, secrets, lease } in open.into_iter().rev() {
            let closed = lease.close().await;
            problems.extend(block.ty.locate(closed, Some(&block.resource), &address, &[&secrets]));
        }
        problems
    }
}
