//! `spot_spotnodepool`: servers that are won at auction.

use esker_provider::rule::{self, also_requires, at_least_one_of, conflicts_with};
use esker_provider::validator::{at_least, predicate};
use esker_provider::{Attr, Object, SchemaBuilder, Value, integer, number, object, string};
use serde_json::{Value as Json, json};

use super::{NAMES, Purchase, desired_count};
use crate::api::{Kind, Manifest};
use crate::attributes::{Side, USE_NAME, key, text};

pub(crate) struct Bidding;

impl Purchase for Bidding {
    const KIND: Kind = Kind::SpotNodePool;

    fn schema(side: Side) -> SchemaBuilder {
        let count = "The desired number of servers. With `autoscaling`, Spot sets this value.";
        let price = side.setting(
            number(),
            "The maximum price to pay for a server, in USD per hour.",
            |attr| {
                let is_exact =
                    predicate("must have at most 3 digits after the decimal point", |price| {
                        price
                            .as_number()
                            .and_then(|price| with_three_decimals(price.to_f64()))
                            .is_some()
                    });
                attr.required().validator(at_least(0.001)).validator(is_exact)
            },
        );
        let schema = SchemaBuilder::new("A pool of servers that are won, and lost, at auction.")
            .attr("desired_server_count", desired_count(side, count, |it| it.optional().computed()))
            .attr("bid_price", price)
            .attr("autoscaling", autoscaling(side))
            .attr("bid_status", side.status(string(), "The status of the pool's bid."))
            .attr("won_count", side.status(integer(), "How many servers the pool has won."));
        let about_id = "The same as `name`.";
        match side {
            Side::Resource => schema
                .attr("id", side.status(string(), about_id).deprecated(USE_NAME))
                .rule(conflicts_with("desired_server_count", ["autoscaling"]))
                .rule(also_requires(
                    "autoscaling",
                    ["autoscaling.max_nodes", "autoscaling.min_nodes"],
                )),
            Side::Data => schema
                .attr("id", key(about_id).deprecated(USE_NAME))
                .rule(at_least_one_of(NAMES.iter().copied())),
        }
    }

    fn spec(object: &Object) -> Json {
        // A price that was set elsewhere may have more digits, and must not pass for a rounded one.
        let price = object["bid_price"].as_number().map(|price| price.to_f64());
        let price = price.map(|it| with_three_decimals(it).unwrap_or_else(|| it.to_string()));
        let autoscaling = json!({
            "enabled": !object["autoscaling"].is_null(),
            "minNodes": bound(object, "min_nodes"),
            "maxNodes": bound(object, "max_nodes"),
        });
        json!({ "bidPrice": price, "autoscaling": autoscaling })
    }

    fn attributes(Manifest { spec, status, .. }: &Manifest) -> Json {
        let scaling = &spec["autoscaling"];
        let bounds = json!({ "min_nodes": scaling["minNodes"], "max_nodes": scaling["maxNodes"] });
        json!({
            "bid_price": text(&spec["bidPrice"]).parse::<f64>().ok(),
            "autoscaling": (scaling["enabled"] == true).then_some(bounds),
            "bid_status": text(&status["bidStatus"]),
            "won_count": status["wonCount"],
        })
    }
}

fn autoscaling(side: Side) -> Attr {
    let bound = |about| side.setting(integer(), about, |it| it.optional().validator(at_least(1)));
    let mut bounds = SchemaBuilder::new("")
        .attr("min_nodes", bound("The minimum number of servers."))
        .attr("max_nodes", bound("The maximum number of servers."));
    if side == Side::Resource {
        bounds = bounds.rule(rule::custom(
            ["min_nodes", "max_nodes"],
            "must be in order: the minimum must not exceed the maximum",
            rise,
        ));
    }
    side.setting(object(bounds), "Lets Spot scale the pool according to its load.", Attr::optional)
}

fn rise(bounds: &[Value]) -> Result<(), String> {
    match bounds[0].as_i64().zip(bounds[1].as_i64()) {
        Some((least, most)) if most < least => Err(format!("they are {least} and {most}")),
        _ => Ok(()),
    }
}

fn bound(pool: &Object, name: &str) -> Option<i64> {
    pool["autoscaling"].get(name)?.as_i64()
}

/// The fewest and the most servers of a pool that scales itself.
pub(super) fn bounds(pool: &Object) -> Option<(i64, i64)> {
    bound(pool, "min_nodes").zip(bound(pool, "max_nodes"))
}

/// The form in which Spot takes a price, unless that would round it.
fn with_three_decimals(price: f64) -> Option<String> {
    Some(format!("{price:.3}")).filter(|text| price.is_finite() && text.parse() == Ok(price))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_padded_but_never_rounded() {
        assert_eq!(with_three_decimals(0.01).as_deref(), Some("0.010"));
        assert_eq!(with_three_decimals(1.005).as_deref(), Some("1.005"));
        assert_eq!([0.0125, f64::INFINITY].map(with_three_decimals), [None, None]);
    }
}
