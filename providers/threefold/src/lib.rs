//! The provider `threefold`: networks, machines, clusters and gateways on the ThreeFold Grid.
//! Internal.
//!
//! A deployment is a signed list of workloads for one node (`wire`). Its hash goes into a contract
//! on TFChain (`chain`), and the list goes to the node (`node`) through a relay (`relay`). A
//! resource says which deployments it wants, and `contracts` makes it so.

mod capacity;
mod chain;
mod checks;
mod contracts;
mod deployment;
mod gateway;
mod grid;
mod identity;
#[cfg(test)]
mod known_answers;
mod kubernetes;
mod machine;
mod network;
mod node;
mod proxy;
mod relay;
mod scheduler;
mod settings;
mod socket;
mod values;
mod wire;

use contracts::Contracted;
use esker_provider::{Provider, ProviderBuilder};

pub fn provider() -> Provider {
    ProviderBuilder::with_environment("threefoldtech/threefold", grid::Grid::new)
        .settings(settings::schema)
        .resource::<scheduler::Scheduler>("threefold_scheduler")
        .resource::<Contracted<network::Network>>("threefold_network")
        .resource::<Contracted<deployment::Workloads>>("threefold_deployment")
        .resource::<Contracted<kubernetes::Cluster>>("threefold_kubernetes")
        .resource::<Contracted<gateway::Named>>("threefold_gateway_name")
        .resource::<Contracted<gateway::Fqdn>>("threefold_gateway_fqdn")
        .build()
}
