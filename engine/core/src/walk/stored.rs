//! A walk in which each resource is what the state says, or unknown. It asks no provider to read.

use std::sync::Arc;

use esker_state::State;
use esker_value::Value;
use petgraph::graph::NodeIndex;

use super::evaluation::Walk;
use super::visitor::{self, Visitor};
use crate::problems::Result;
use crate::resource::{Block, load};

pub(crate) struct StateWalk {
    walk: Walk,
    state: State,
    wanted: Option<Vec<bool>>,
}

impl StateWalk {
    /// `wanted` says which nodes to evaluate, if not all.
    pub async fn run(walk: Walk, state: State, wanted: Option<Vec<bool>>) -> Arc<Self> {
        let this = Arc::new(Self { walk, state, wanted });
        visitor::run(&this, 0).await;
        this
    }

    pub fn state(&self) -> &State {
        &self.state
    }
}

impl Visitor for StateWalk {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Result {
        let expansion = self.walk.expand(&block)?;
        let mut objects = Vec::new();
        for instance in &expansion.instances {
            objects.push(
                match self.state.objects.get(&self.walk.address(&block, instance).into()) {
                    Some(object) => load(&block.ty, object).await?.value,
                    None => Value::unknown(block.ty.schema.ty()),
                },
            );
        }
        self.walk.publish_block(&block, &expansion, &objects);
        Ok(())
    }
}
