//! A graph to draw.

use esker_value::ModulePath;

pub struct Diagram {
    pub nodes: Vec<DiagramNode>,
    /// Sorted.
    pub edges: Vec<DiagramEdge>,
}

pub struct DiagramNode {
    /// With its module, and unique.
    pub address: String,
    pub module: ModulePath,
    pub is_resource: bool,
}

/// Its ends are positions among the nodes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct DiagramEdge {
    pub dependant: usize,
    pub dependency: usize,
    pub is_on_cycle: bool,
}
