//! The schemas of the resource and the data source `spot_cloudspace`.

use esker_provider::rule::{self, at_least_one_of};
use esker_provider::validator::{length, matches, one_of, predicate};
use esker_provider::{
    Attr, RequiresReplace, RequiresReplaceIf, SchemaBuilder, Type, UseStateForUnknown, Value,
    boolean, integer, list, object, object_set, string,
};

use super::{NAMES, duration};
use crate::attributes::{
    Side, USE_CLOUDSPACE_NAME, USE_NAME, cloudspace_name, key, kubernetes_name, last_updated,
    reported_count, reported_text,
};

pub(super) const DEPLOYMENT_TYPE: &str = "gen2";
const LONGEST_WEBHOOK: usize = 255;

pub(super) fn resource() -> SchemaBuilder {
    let name =
        |about: &str| cloudspace_name(kept(string().description(about))).modifier(RequiresReplace);
    let wait = boolean()
        .default(false)
        .description("Whether creation waits until the cluster has an API server.");
    let id = Side::Resource.status(string(), "The same as `name`.");
    shared(Side::Resource, "A Kubernetes cluster, to which node pools add servers.")
        .attr("id", id.deprecated(USE_CLOUDSPACE_NAME))
        .attr("name", name("The cloudspace's name, which is unique in the organization."))
        .attr("cloudspace_name", name("The same as `name`. Set either one."))
        .attr("preemption_webhook", checked_url(webhook(Side::Resource)))
        .attr("wait_until_ready", wait)
        .attr("timeouts", timeouts())
        .attr("last_updated", last_updated())
        .rule(at_least_one_of(["name", "cloudspace_name"]))
        .rule(rule::custom(["name", "cloudspace_name"], "must be the same if both are set", agree))
}

pub(super) fn data_source() -> SchemaBuilder {
    let pools =
        list(Type::STRING).computed().description("The names of the cloudspace's on-demand pools.");
    let kubeconfig = reported_text(
        "A kubeconfig file. If the API server does not become ready, this is null and there is a warning.",
    );
    shared(Side::Data, "Reads a cloudspace, waiting up to 5 minutes for it to have an API server.")
        .attr("id", key("The same as `name`.").deprecated(USE_NAME))
        .attr("name", kubernetes_name(key("The cloudspace to look up.")))
        .attr("cloudspace_name", key("The same as `name`.").deprecated(USE_NAME))
        .attr("preemption_webhook", webhook(Side::Data))
        .attr("ondemandnodepool_ids", pools)
        .attr("api_server_endpoint", reported_text("The host of the Kubernetes API server."))
        .attr("phase", reported_text("The cloudspace's lifecycle phase."))
        .attr("reason", reported_text("The reason for the current phase."))
        .attr("health", reported_text("The health of the API server."))
        .attr("user", reported_text("The user's name in `kubeconfig`."))
        .attr("token", reported_text("A bearer token for the API server.").sensitive())
        .attr("kubeconfig", kubeconfig.sensitive().deprecated("use `spot_kubeconfig`"))
        .rule(at_least_one_of(NAMES.iter().copied()))
}

fn shared(side: Side, about: &str) -> SchemaBuilder {
    let region = side.setting(
        string(),
        "The region in which the cloudspace runs. `spot_regions` lists the choices.",
        |attr| attr.required().modifier(RequiresReplace),
    );
    let replicated =
        side.setting(boolean(), "Whether the control plane is replicated.", |it| it.default(false));
    let generation = side.setting(string(), "The generation of Spot's platform.", |attr| {
        kept(attr)
            .modifier(RequiresReplace)
            .validator(one_of([DEPLOYMENT_TYPE]))
            .deprecated("remove it, because there is only one valid value")
    });
    let version = side.setting(
        string(),
        "The Kubernetes version. If unset, a new cloudspace gets 1.31.1.",
        kept,
    );
    let bid = SchemaBuilder::new("")
        .attr("bid_name", side.status(string(), "The pool's name."))
        .attr("won_count", side.status(integer(), "How many servers the pool has won."));
    let allocation = SchemaBuilder::new(
        "Servers that were won at auction but have not joined the cloudspace yet.",
    )
    .attr("bid_name", reported_text("The pool's name."))
    .attr("server_class", reported_text("The class of the servers."))
    .attr("count", reported_count("The number of servers."));
    SchemaBuilder::new(about)
        .attr("region", region)
        .attr("hacontrol_plane", replicated)
        .attr("deployment_type", generation)
        .attr("kubernetes_version", version)
        .attr(
            "cni",
            side.setting(
                string(),
                "The network plugin. If unset, a new cloudspace gets `calico`.",
                cni,
            ),
        )
        .attr(
            "first_ready_timestamp",
            side.status(string(), "When the cloudspace first became ready, in UTC."),
        )
        .attr(
            "spotnodepool_ids",
            side.status(list(Type::STRING), "The names of the cloudspace's spot pools."),
        )
        .attr(
            "bids",
            side.status(object_set(bid), "The auction results of the cloudspace's spot pools."),
        )
        .attr("pending_allocations", object_set(allocation).computed())
}

fn kept(attr: Attr) -> Attr {
    attr.optional().computed().modifier(UseStateForUnknown)
}

/// The original provider's updates erase the field. Writing it back must not replace the cluster.
fn cni(attr: Attr) -> Attr {
    let replaces = RequiresReplaceIf::new(
        "Changing it replaces the object, unless Spot has no value for it.",
        |old, _| old.as_str().is_some_and(|old| !old.is_empty()),
    );
    kept(attr).validator(one_of(["calico", "cilium", "byocni"])).modifier(replaces)
}

fn webhook(side: Side) -> Attr {
    side.optional(string()).description("A URL that Spot calls before it preempts a server.")
}

fn checked_url(attr: Attr) -> Attr {
    // `length` counts characters, and has covered ASCII.
    let fits = predicate(format!("must have at most {LONGEST_WEBHOOK} bytes"), |url| {
        url.as_str().is_some_and(|url| url.is_ascii() || url.len() <= LONGEST_WEBHOOK)
    });
    attr.validator(length(1..=LONGEST_WEBHOOK)).validator(fits).validator(matches("^http(s)?://.+"))
}

fn timeouts() -> Attr {
    let is_duration =
        predicate("must be a duration, such as 10m or 1h30m", |value| duration(value).is_some());
    let create = string().optional().validator(is_duration);
    let create = create.description("The timeout for `wait_until_ready`. Defaults to 5 minutes.");
    object(SchemaBuilder::new("How long to wait.").attr("create", create)).optional()
}

fn agree(names: &[Value]) -> Result<(), String> {
    match names {
        [a, b] if !a.is_null() && !b.is_null() && a != b => Err(format!("they are {a} and {b}")),
        _ => Ok(()),
    }
}
