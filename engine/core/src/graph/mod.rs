//! The graph of a configuration: a node for each block, shared by all instances of its module.

mod cycle;
mod dependency_graph;
mod diagram;
mod gathering;
mod node;
mod references;

pub(crate) use cycle::cycles;
pub(crate) use dependency_graph::{Graph, Read};
pub use diagram::{diagram, output_sources};
pub(crate) use gathering::Gathering;
pub(crate) use node::{Edge, Kind, Node, ProviderId};
pub(crate) use references::{names_itself, provisioner_references};
