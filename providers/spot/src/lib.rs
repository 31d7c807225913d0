//! The provider for Rackspace Spot: Kubernetes clusters, and pools of servers for them.

mod api;
mod attributes;
mod catalog;
mod cloudspace;
mod lifecycle;
mod patch;
mod pool;

use esker_provider::{Provider, ProviderBuilder, SchemaBuilder, string};

use crate::api::Api;
use crate::catalog::{Entries, Entry, Region, ServerClass};
use crate::cloudspace::{Cloudspace, CloudspaceData, Kubeconfig};
use crate::pool::{Bidding, OnDemand, Pool};

pub fn provider() -> Provider {
    ProviderBuilder::with_environment("rackerlabs/spot", Api::new)
        .settings(settings)
        .resource::<Cloudspace>("spot_cloudspace")
        .resource::<Pool<Bidding>>("spot_spotnodepool")
        .resource::<Pool<OnDemand>>("spot_ondemandnodepool")
        .data_source::<CloudspaceData>("spot_cloudspace")
        .data_source::<Kubeconfig>("spot_kubeconfig")
        .data_source::<Pool<Bidding>>("spot_spotnodepool")
        .data_source::<Pool<OnDemand>>("spot_ondemandnodepool")
        .data_source::<Entry<Region>>("spot_region")
        .data_source::<Entries<Region>>("spot_regions")
        .data_source::<Entry<ServerClass>>("spot_serverclass")
        .data_source::<Entries<ServerClass>>("spot_serverclasses")
        .build()
}

fn settings() -> SchemaBuilder {
    let token = string().optional().sensitive().description(
        "The refresh token from Spot's console. Defaults to `RXTSPOT_TOKEN`, then to the \
         content of the file given in `RXTSPOT_TOKEN_FILE`.",
    );
    SchemaBuilder::new("Rackspace Spot: managed Kubernetes on auctioned servers.")
        .attr("token", token)
}
