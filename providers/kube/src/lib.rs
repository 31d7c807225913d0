//! The provider `kube`: any Kubernetes custom resource as a typed resource, from its CRD. Also the
//! way to a cluster, for other providers. Internal.

mod access;
mod api;
mod check;
mod connection;
mod kind;
mod manifest;
mod ownership;
mod plan;
mod provider;
mod wait;

use std::sync::Arc;

pub use access::{Access, Choice, Cluster};

pub fn provider() -> esker_provider::Provider {
    Arc::new(provider::Kube::default())
}
