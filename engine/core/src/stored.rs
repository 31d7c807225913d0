//! A walk in which each resource is what the state says, or unknown. It asks no provider to read.

use std::sync::Arc;

use esker_state::State;
use esker_value::Value;
use petgraph::graph::NodeIndex;

use crate::plan::load;
use crate::walk::{Block, Visited, Visitor, Walk};

pub(crate) struct AsStored {
    pub walk: Walk,
    pub state: State,
    /// The only nodes to evaluate, if not all.
    pub wanted: Option<Vec<bool>>,
}

impl Visitor for AsStored {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        let expansion = self.walk.expand(&block)?;
        let mut objects = Vec::new();
        for member in &expansion.members {
            objects.push(match self.state.objects.get(&self.walk.address(&block, member).into()) {
                Some(object) => load(&block.ty, object).await?.value,
                None => Value::unknown(block.ty.schema.ty()),
            });
        }
        self.walk.publish_block(&block, &expansion, &objects);
        Ok(())
    }
}
