//! The attributes of a region and of a server class.

use esker_provider::SchemaBuilder;
use serde_json::{Value as Json, json};

use super::Listing;
use super::filter::Comparison;
use crate::api::{Kind, Manifest};
use crate::attributes::{count, reported_count, reported_object, reported_text, text};

fn supplier() -> SchemaBuilder {
    SchemaBuilder::new("The underlying cloud provider.")
        .attr("provider_type", reported_text("The type of the cloud provider."))
}

pub(crate) struct Region;

impl Listing for Region {
    const KIND: Kind = Kind::Region;
    const FILTERS: &[(&str, Comparison)] = &[
        ("name", Comparison::Text),
        ("country", Comparison::Text),
        ("description", Comparison::Text),
        ("region_provider.region_name", Comparison::Text),
        ("region_provider.provider_type", Comparison::Text),
    ];

    fn schema() -> SchemaBuilder {
        let supplier = supplier()
            .attr("region_name", reported_text("The cloud provider's name for the region."));
        SchemaBuilder::new("A region in which cloudspaces run.")
            .attr("country", reported_text("The region's country."))
            .attr("description", reported_text("The region's human-readable name."))
            .attr("region_provider", reported_object(supplier))
    }

    fn attributes(Manifest { metadata, spec, .. }: &Manifest) -> Json {
        json!({
            "name": metadata.name,
            "country": text(&spec["country"]),
            "description": text(&spec["description"]),
            "region_provider": {
                "provider_type": text(&spec["provider"]["providerType"]),
                "region_name": text(&spec["provider"]["providerRegionName"]),
            },
        })
    }
}

pub(crate) struct ServerClass;

impl Listing for ServerClass {
    const KIND: Kind = Kind::ServerClass;
    const FILTERS: &[(&str, Comparison)] = &[
        ("name", Comparison::Text),
        ("availability", Comparison::Text),
        ("category", Comparison::Text),
        ("display_name", Comparison::Text),
        ("flavor_type", Comparison::Text),
        ("region", Comparison::Text),
        ("serverclass_provider.provider_type", Comparison::Text),
        ("serverclass_provider.flavor_id", Comparison::Text),
        ("serverclass_provider.region", Comparison::Text),
        ("resources.cpu", Comparison::Number),
        ("resources.memory", Comparison::Memory),
        ("status.available", Comparison::Number),
        ("status.reserved", Comparison::Number),
        ("status.capacity", Comparison::Number),
        ("status.last_auction", Comparison::Number),
    ];

    fn schema() -> SchemaBuilder {
        let supplier = supplier()
            .attr("flavor_id", reported_text("The cloud provider's name for the region."));
        let pricing = SchemaBuilder::new("The price of a server in an on-demand pool.")
            .attr("cost", reported_text("The cost per interval, in USD."))
            .attr("interval", reported_text("The billing interval."));
        let resources = SchemaBuilder::new("The resources of each server.")
            .attr("cpu", reported_text("The number of CPUs, such as `4`."))
            .attr("memory", reported_text("The amount of memory, such as `3.75GB`."));
        let auction = SchemaBuilder::new("The auction prices, in USD per hour.")
            .attr("hammer_price_per_hour", reported_text("The price at the last auction."))
            .attr("market_price_per_hour", reported_text("The current market price."));
        let status = SchemaBuilder::new("The supply of and demand for this server class.")
            .attr("available", reported_count("How many servers are free."))
            .attr("capacity", reported_count("How many servers there are."))
            .attr("reserved", reported_count("How many servers are reserved."))
            .attr("last_auction", reported_count("The number of the last auction."))
            .attr("spot_pricing", reported_object(auction));
        SchemaBuilder::new("A type of server in one region.")
            .attr("availability", reported_text("Whether the server class is available."))
            .attr("category", reported_text("The kind of workload that the server class suits."))
            .attr("display_name", reported_text("The server class's human-readable name."))
            .attr("flavor_type", reported_text("Whether the servers are virtual or bare metal."))
            .attr("region", reported_text("The region of the servers."))
            .attr("on_demand_pricing", reported_object(pricing))
            .attr("serverclass_provider", reported_object(supplier))
            .attr("resources", reported_object(resources))
            .attr("status", reported_object(status))
    }

    fn attributes(Manifest { metadata, spec, status }: &Manifest) -> Json {
        json!({
            "name": metadata.name,
            "availability": text(&spec["availability"]),
            "category": text(&spec["category"]),
            "display_name": text(&spec["displayName"]),
            "flavor_type": text(&spec["flavorType"]),
            "region": text(&spec["region"]),
            "on_demand_pricing": {
                "cost": text(&spec["onDemandPricing"]["cost"]),
                "interval": text(&spec["onDemandPricing"]["interval"]),
            },
            "serverclass_provider": {
                "provider_type": text(&spec["provider"]["providerType"]),
                "flavor_id": text(&spec["provider"]["providerFlavorID"]),
                "region": text(&spec["region"]),
            },
            "resources": {
                "cpu": text(&spec["resources"]["cpu"]),
                "memory": text(&spec["resources"]["memory"]),
            },
            "status": {
                "available": count(&status["available"]),
                "capacity": count(&status["capacity"]),
                "reserved": count(&status["reserved"]),
                "last_auction": count(&status["lastAuction"]),
                "spot_pricing": {
                    "hammer_price_per_hour": text(&status["spotPricing"]["hammerPricePerHour"]),
                    "market_price_per_hour": text(&status["spotPricing"]["marketPricePerHour"]),
                },
            },
        })
    }
}
