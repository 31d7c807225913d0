//! `spot_ondemandnodepool`: servers at a fixed price.

use esker_provider::{Attr, SchemaBuilder, integer, rule, string};
use serde_json::{Value as Json, json};

use super::{Purchase, desired_count};
use crate::api::{Kind, Manifest};
use crate::attributes::{Side, text};

pub(crate) struct OnDemand;

impl Purchase for OnDemand {
    const KIND: Kind = Kind::OnDemandNodePool;

    fn schema(side: Side) -> SchemaBuilder {
        let count = desired_count(side, "The desired number of servers.", Attr::required);
        let schema =
            SchemaBuilder::new("A pool of servers at a fixed price, which Spot never preempts.")
                .attr("desired_server_count", count)
                .attr(
                    "reserved_status",
                    side.status(string(), "The status of the pool's reservation."),
                )
                .attr("reserved_count", side.status(integer(), "How many servers are reserved."));
        match side {
            Side::Resource => schema,
            Side::Data => schema.rule(rule::custom(["name"], "must be set", |names| {
                if names[0].is_null() { Err(String::new()) } else { Ok(()) }
            })),
        }
    }

    fn attributes(Manifest { status, .. }: &Manifest) -> Json {
        json!({
            "reserved_status": text(&status["reservedStatus"]),
            "reserved_count": status["reservedCount"],
        })
    }
}
