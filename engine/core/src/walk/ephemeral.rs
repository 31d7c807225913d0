//! Ephemeral resources. Each plan and each apply opens its own, and closes them at its end.

use std::sync::{Arc, Mutex, PoisonError};

use esker_lang::Resource;
use esker_provider::protocol::{CancellationToken, DataRequest, Lease};
use esker_value::function::Phase;
use esker_value::{Address, Marks, Value};
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use super::{Block, Member, Visited, Walk};
use crate::graph::Kind;
use crate::resource::Configured;

/// With the secrets that its errors may repeat.
type Open = (Block, Address, Value, Box<dyn Lease>);

#[derive(Default)]
pub(super) struct Ephemerals {
    /// In the order in which they were opened.
    open: Mutex<Vec<Open>>,
    postponed: Mutex<HashSet<NodeIndex>>,
}

impl Walk {
    /// Leaves an ephemeral resource to the apply, if it is to follow a change. `changes` says
    /// whether a node has one, and `follows_one` whether any node before it has.
    pub fn postpone_opening(
        &self,
        node: NodeIndex,
        changes: impl Fn(NodeIndex) -> bool,
        follows_one: bool,
    ) {
        let graph = &self.setting.graph;
        if let Kind::Ephemeral(resource) = &graph.nodes[node].kind
            && (graph.before(node).any(changes) || (follows_one && !resource.depends_on.is_empty()))
        {
            self.ephemerals.postponed.lock().unwrap_or_else(PoisonError::into_inner).insert(node);
        }
    }

    pub(super) async fn open(&self, node: NodeIndex, resource: &Arc<Resource>) -> Visited {
        let (setting, module) = (&self.setting, self.setting.graph.nodes[node].module);
        // A missing provider or type has been reported.
        let Some(ty) = setting.providers.of_block(&setting.config, module, resource) else {
            return Ok(());
        };
        let block = Block { node, module, resource: resource.clone(), ty: ty.clone() };
        let (expansion, mut objects) = (self.expand(&block)?, Vec::new());
        for member in &expansion.members {
            objects.push(Box::pin(self.open_one(&block, member)).await?);
        }
        // The marks are on each instance, so that `for_each` can go over them all.
        let values = expansion.collect(&resource.repetition, &objects).into_iter();
        let marked = |value: Value| match value.is_unknown() && !resource.repetition.has_keys() {
            true => value.with_marks(Marks::EPHEMERAL),
            false => value,
        };
        self.publish(node, values.map(marked).collect());
        Ok(())
    }

    async fn open_one(&self, block: &Block, member: &Member) -> Visited<Value> {
        let (ty, address) = (&block.ty, self.address(block, member));
        self.require_preconditions(block, member, &address)?;
        let configured = Configured::new(self, block, member, &address).await?;
        let is_postponed = (self.ephemerals.postponed.lock())
            .unwrap_or_else(PoisonError::into_inner)
            .contains(&block.node);
        let is_ready = matches!(self.runtime.phase, Phase::Plan | Phase::Apply)
            && self.runtime.revision.is_none()
            && ty.connection().is_ok()
            && !(is_postponed || member.is_stand_in)
            && self.is_definite(block.module, member.copy)
            && !(configured.config.has_unknown() || ty.settings().has_unknown());
        let mut object = Value::unknown(ty.schema.ty());
        if is_ready {
            let never = CancellationToken::new();
            let request = DataRequest::new(&ty.name, &configured.bare_config, &never);
            let (answer, lease) = ty.connection()?.open(request).await;
            let secrets = Value::tuple([
                answer.object.value.clone().with_marks(Marks::EPHEMERAL),
                configured.config.clone(),
            ]);
            (self.ephemerals.open.lock())
                .unwrap_or_else(PoisonError::into_inner)
                .extend(lease.map(|lease| (block.clone(), address.clone(), secrets, lease)));
            if !answer.object.value.is_unknown() {
                object = configured.mark(configured.accept(answer, &Value::NULL)?.object.value);
            }
        }
        let object = object.with_marks(Marks::EPHEMERAL);
        self.require_postconditions(block, member, &address, &object).map(|()| object)
    }

    /// The latest first, as it may need an earlier one.
    pub async fn close_ephemerals(&self) {
        let open = std::mem::take(
            &mut *self.ephemerals.open.lock().unwrap_or_else(PoisonError::into_inner),
        );
        for (Block { resource, ty, .. }, address, secrets, lease) in open.into_iter().rev() {
            self.report(ty.locate(lease.close().await, Some(&resource), &address, &[&secrets]));
        }
    }
}
