//! `spot_cloudspace`: a Kubernetes cluster's control plane.

mod kubeconfig;
mod pools;
mod ready;
mod schema;

use std::time::Duration;

use esker_provider::{
    DataSource, Found, Object, Op, Plan, Resource, Result, SchemaBuilder, Value, async_trait,
};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use crate::api::{Api, Kind, Manifest};
use crate::attributes::{count, joined, text, text_or_null};
use crate::lifecycle::{self, name_of, settled};
use crate::{catalog, patch};
pub(crate) use kubeconfig::Kubeconfig;
use ready::Limit;

const KIND: Kind = Kind::CloudSpace;
const NAMES: &[&str] = &["name", "cloudspace_name", "id"];
const CREATE_LIMIT: Duration = Duration::from_secs(300);
/// What a create sends for a field that is not configured, as Rackspace's provider does. They are
/// not the schema's defaults, which would plan to change a cloudspace that has other values.
const DEFAULTS: [(&str, &str); 3] = [
    ("kubernetesVersion", "1.31.1"),
    ("cni", "calico"),
    ("deploymentType", schema::DEPLOYMENT_TYPE),
];

pub(crate) struct Cloudspace;

#[async_trait]
impl Resource for Cloudspace {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        schema::resource()
    }

    async fn plan(api: Option<&Api>, plan: &mut Plan<'_>) -> Result<()> {
        catalog::check_choice(api, plan, "region", Kind::Region).await
    }

    async fn create(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let planned = op.planned();
        let name = name_of(&planned, NAMES);
        // If the refusal of a taken name were lost, someone else's cluster would pass for ours.
        if let Some(other) = op.cancellable(api.find(KIND, name)).await?? {
            return Err(match other.metadata.deletion_timestamp {
                Some(_) => lifecycle::being_deleted(KIND, name)
                    .help("apply again once the deletion has finished"),
                None => lifecycle::name_is_taken(KIND, name),
            });
        }
        let spec = joined(DEFAULTS.into_iter().collect(), patch::pruned(&spec(&planned)?));
        let object = json!({ "metadata": { "name": name }, "spec": spec });
        let mut manifest = lifecycle::create(api, op, KIND, &object).await?;
        if planned.get("wait_until_ready")? {
            let limit = planned["timeouts"].get("create").and_then(duration);
            let limit = Limit::Time(limit.unwrap_or(CREATE_LIMIT));
            if let Err(problem) = ready::wait(api, op, &mut manifest, limit).await {
                op.warn(problem.help("the cloudspace was created, and stays in the state"));
            }
        }
        pools::restore(api, op, name).await;
        settled(op, attributes(&manifest))
    }

    async fn read(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        let found = lifecycle::read(api, op, KIND, name_of(prior, NAMES)).await?;
        let Some(manifest) = found else { return Ok(None) };
        let mut now = attributes(&manifest);
        // Null would differ from a configured `gen2`, and so replace the cluster.
        if now["deployment_type"].is_null() {
            now["deployment_type"] = schema::DEPLOYMENT_TYPE.into();
        }
        now["wait_until_ready"] = prior["wait_until_ready"].as_bool().unwrap_or(false).into();
        prior.clone().fill_from(&now).map(Some)
    }

    async fn update(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Object> {
        let now = match patch::difference(&spec(prior)?, &spec(&op.planned())?) {
            Some(changes) => attributes(&api.patch(KIND, name_of(prior, NAMES), &changes).await?),
            None => prior.parse()?,
        };
        settled(op, now)
    }

    async fn delete(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        let name = name_of(prior, NAMES);
        op.cancellable(pools::remember(api, name)).await??;
        lifecycle::delete(api, op, KIND, name).await
    }

    async fn import(_: &Api, op: &mut Op<'_>, id: &str) -> Result<Object> {
        lifecycle::imported(op, id)
    }

    async fn list(api: &Api, op: &mut Op<'_>) -> Result<Vec<Found>> {
        lifecycle::list(api, op, KIND, |it| it.metadata.name.clone()).await
    }
}

pub(crate) struct CloudspaceData;

#[async_trait]
impl DataSource for CloudspaceData {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        schema::data_source()
    }

    async fn read(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let mut manifest = api.get(KIND, name_of(op.inputs(), NAMES)).await?;
        match ready::wait(api, op, &mut manifest, ready::DATA_LIMIT).await {
            Err(problem) if op.is_cancelled() => return Err(problem),
            // Its `phase` and `reason` are of most use when it does not become ready.
            Err(problem) => {
                op.warn(problem.help("`kubeconfig` is null until the cloudspace is ready"))
            }
            Ok(()) => {}
        }
        let access = kubeconfig::token_access(&manifest, &*api.identity().await?)?;
        op.planned().fill_from(&joined(attributes(&manifest), access))
    }
}

fn duration(value: &Value) -> Option<Duration> {
    let nanoseconds = esker_value::parse_go_duration(value.as_str()?)?;
    nanoseconds.try_into().ok().map(Duration::from_nanos)
}

fn spec(object: &Object) -> Result<Json> {
    let it: Json = object.parse()?;
    Ok(json!({
        "cloud": "default",
        "region": it["region"],
        "HAControlPlane": it["hacontrol_plane"],
        "webhook": it["preemption_webhook"],
        "deploymentType": it["deployment_type"],
        "kubernetesVersion": it["kubernetes_version"],
        "cni": it["cni"],
    }))
}

/// The attributes of the resource and of the data source.
fn attributes(Manifest { metadata, spec, status }: &Manifest) -> Json {
    let names = |field: &str| spec[field].as_array().cloned().unwrap_or_default();
    let values = |field: &str| status[field].as_object().into_iter().flat_map(|map| map.values());
    let bids = values("bids")
        .map(|bid| json!({ "bid_name": text(&bid["bidName"]), "won_count": bid["wonCount"] }));
    let pending = values("pendingAllocations").map(|it| {
        json!({
            "bid_name": text(&it["bidName"]),
            "server_class": text(&it["serverClassName"]),
            "count": count(&it["count"]),
        })
    });
    let first_ready = text(&status["firstReadyTimestamp"]).parse::<Timestamp>().ok();
    json!({
        "id": metadata.name,
        "name": metadata.name,
        "cloudspace_name": metadata.name,
        "region": text(&spec["region"]),
        "hacontrol_plane": spec["HAControlPlane"] == true,
        "preemption_webhook": text_or_null(&spec["webhook"]),
        "deployment_type": text_or_null(&spec["deploymentType"]),
        "kubernetes_version": text_or_null(&spec["kubernetesVersion"]),
        "cni": text_or_null(&spec["cni"]),
        "spotnodepool_ids": names("bidRequests"),
        "ondemandnodepool_ids": names("onDemandRequests"),
        "bids": bids.collect::<Json>(),
        "pending_allocations": pending.collect::<Json>(),
        "first_ready_timestamp": first_ready.map(|time| format!("{time:.0}")),
        "api_server_endpoint": text(&status["APIServerEndpoint"]),
        "phase": text(&status["phase"]),
        "health": text(&status["health"]),
        "reason": text(&status["reason"]),
    })
}
