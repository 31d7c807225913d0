//! A `resource`, `data` or `ephemeral` block, with its type.

use std::sync::Arc;

use esker_lang::{ModuleId, Resource};
use petgraph::graph::NodeIndex;

use crate::providers::ResourceType;

#[derive(Clone)]
pub(crate) struct Block {
    pub node: NodeIndex,
    pub module: ModuleId,
    pub resource: Arc<Resource>,
    pub ty: Arc<ResourceType>,
}
