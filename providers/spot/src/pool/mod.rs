//! Node pools: servers of one class in a cloudspace. Each type is a resource and a data source.

mod bidding;
mod nodes;
mod on_demand;

use std::marker::PhantomData;

use esker_provider::validator::at_least;
use esker_provider::{
    Attr, DataSource, Diagnostic, Found, Object, Op, Plan, RequiresReplace, Resource, Result,
    SchemaBuilder, async_trait, integer, string,
};
use serde_json::{Value as Json, json};
use uuid::Uuid;

use crate::api::{Api, Kind, Manifest};
use crate::attributes::{
    Side, cloudspace_name, count, joined, key, kubernetes_name, last_updated, text,
};
use crate::lifecycle::{self, name_of, settled};
use crate::{catalog, patch};
pub(crate) use bidding::Bidding;
pub(crate) use on_demand::OnDemand;

const NAMES: &[&str] = &["name", "id"];
/// Spot's own tools find a cloudspace's pools by this label.
const OWNER_LABEL: &str = "ngpc.rxt.io/cloudspace";

/// What differs between the two ways to get servers.
pub(crate) trait Purchase: Send + 'static {
    const KIND: Kind;

    /// Its own attributes and rules.
    fn schema(side: Side) -> SchemaBuilder;

    /// Its own fields of the `spec`.
    fn spec(_object: &Object) -> Json {
        Json::Null
    }

    /// Its own attributes.
    fn attributes(manifest: &Manifest) -> Json;
}

pub(crate) struct Pool<P>(PhantomData<P>);

impl<P: Purchase> Pool<P> {
    fn shared_schema(side: Side) -> SchemaBuilder {
        let fixed = |attr: Attr| attr.required().modifier(RequiresReplace);
        let owner =
            side.setting(string(), "The cloudspace that the pool's servers join.", |attr| {
                cloudspace_name(fixed(attr))
            });
        let class = "The class of the pool's servers. `spot_serverclasses` lists the choices.";
        nodes::declare(P::schema(side), side)
            .attr("cloudspace_name", owner)
            .attr("server_class", side.setting(string(), class, fixed))
    }

    fn spec(object: &Object) -> Result<Json> {
        let it: Json = object.parse()?;
        let shared = json!({
            "cloudSpace": it["cloudspace_name"],
            "serverClass": it["server_class"],
            // With autoscaling it is the autoscaler's.
            "desired": it["autoscaling"].is_null().then(|| &it["desired_server_count"]),
        });
        Ok(joined(joined(shared, nodes::spec(&it)), P::spec(object)))
    }

    fn attributes(manifest: &Manifest) -> Json {
        let Manifest { metadata, spec, .. } = manifest;
        let shared = json!({
            "id": metadata.name,
            "name": metadata.name,
            "cloudspace_name": text(&spec["cloudSpace"]),
            "server_class": text(&spec["serverClass"]),
            "desired_server_count": spec["desired"].as_i64().filter(|count| *count != 0),
        });
        joined(joined(shared, nodes::attributes(spec)), P::attributes(manifest))
    }

    /// The patch for an update, or null.
    async fn changes(api: &Api, prior: &Object, planned: &Object) -> Result<Json> {
        let (old, mut new) = (Self::spec(prior)?, Self::spec(planned)?);
        // A count that is left to Spot stays as it is.
        if new["desired"].is_null() {
            new["desired"] = old["desired"].clone();
        }
        let mut changes = patch::difference(&old, &new).unwrap_or_default();
        if let Some((least, most)) = bidding::bounds(planned)
            && changes.get("autoscaling").is_some()
        {
            // The autoscaler may have acted since the plan.
            let desired = count(&api.get(P::KIND, name_of(prior, NAMES)).await?.spec["desired"]);
            if !(least..=most).contains(&desired) {
                changes["desired"] = desired.min(most).max(least).into();
            }
        }
        Ok(changes)
    }
}

fn desired_count(side: Side, about: &str, settable: fn(Attr) -> Attr) -> Attr {
    side.setting(integer(), about, |attr| settable(attr).validator(at_least(1)))
}

/// Spot wants a count even for a pool that scales itself.
fn first_count(op: &mut Op<'_>) -> i64 {
    if let Some((least, _)) = bidding::bounds(&op.planned()) {
        return least;
    }
    let warning = Diagnostic::warning("The pool has no size, so it gets one server");
    op.warn(warning.help("set `desired_server_count` or `autoscaling`"));
    1
}

#[async_trait]
impl<P: Purchase> Resource for Pool<P> {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        Self::shared_schema(Side::Resource)
            .attr(
                "name",
                Side::Resource.status(string(), "The pool's name, which is a random UUID."),
            )
            .attr("last_updated", last_updated())
    }

    async fn plan(api: Option<&Api>, plan: &mut Plan<'_>) -> Result<()> {
        catalog::check_choice(api, plan, "server_class", Kind::ServerClass).await
    }

    async fn create(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let mut spec = patch::pruned(&Self::spec(&op.planned())?);
        if spec["desired"].is_null() {
            spec["desired"] = first_count(op).into();
        }
        let labels = json!({ OWNER_LABEL: spec["cloudSpace"] });
        let metadata = json!({ "name": Uuid::new_v4().to_string(), "labels": labels });
        let object = json!({ "metadata": metadata, "spec": spec });
        let manifest = lifecycle::create(api, op, P::KIND, &object).await?;
        settled(op, Self::attributes(&manifest))
    }

    async fn read(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        let found = lifecycle::read(api, op, P::KIND, name_of(prior, NAMES)).await?;
        let Some(manifest) = found else { return Ok(None) };
        let mut now = prior.clone().fill_from(&Self::attributes(&manifest))?;
        // Spot does not tell null from empty, nor keep a price's every digit. Where it holds what
        // the prior value stands for, that value stays.
        let (old, new) = (Self::spec(prior)?, Self::spec(&now)?);
        for (attribute, field) in nodes::FIELDS.into_iter().chain([("bid_price", "bidPrice")]) {
            if old.get(field).is_some_and(|old| patch::difference(old, &new[field]).is_none()) {
                now = now.with(attribute, prior[attribute].clone())?;
            }
        }
        Ok(Some(now))
    }

    async fn update(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Object> {
        let now = match Self::changes(api, prior, &op.planned()).await? {
            Json::Null => prior.parse()?,
            changes => {
                Self::attributes(&api.patch(P::KIND, name_of(prior, NAMES), &changes).await?)
            }
        };
        settled(op, now)
    }

    async fn delete(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        let name = name_of(prior, NAMES);
        // The replacement of its cloudspace must not bring it back.
        api.stranded_pools.lock().await.insert(name.into(), None);
        lifecycle::delete(api, op, P::KIND, name).await
    }

    async fn import(_: &Api, op: &mut Op<'_>, id: &str) -> Result<Object> {
        lifecycle::imported(op, id)
    }

    async fn list(api: &Api, op: &mut Op<'_>) -> Result<Vec<Found>> {
        // A pool's name is a UUID, which tells a person nothing.
        let label = |Manifest { spec, .. }: &Manifest| {
            format!("{}/{}", text(&spec["cloudSpace"]), text(&spec["serverClass"]))
        };
        lifecycle::list(api, op, P::KIND, label).await
    }
}

#[async_trait]
impl<P: Purchase> DataSource for Pool<P> {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        Self::shared_schema(Side::Data).attr("name", kubernetes_name(key("The pool to look up.")))
    }

    async fn read(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let manifest = api.get(P::KIND, name_of(op.inputs(), NAMES)).await?;
        op.planned().fill_from(&Self::attributes(&manifest))
    }
}
