//! Keeps a cloudspace's pools through its replacement.
//!
//! A pool names its cloudspace, and that name can stay the same in a replacement. The plan then
//! shows no change to the pool, so the pool must still be there afterwards, even if Spot deletes
//! it with the old cloudspace.

use esker_provider::{Diagnostic, Op, Result};
use serde_json::json;

use super::KIND;
use crate::api::{Api, Kind, Manifest};
use crate::attributes::text;
use crate::lifecycle;

/// Notes the pools of a cloudspace that is about to be deleted. Those that the plan destroys are
/// gone by now.
pub(super) async fn remember(api: &Api, cloudspace: &str) -> Result<()> {
    let Some(Manifest { spec, .. }) = api.find(KIND, cloudspace).await? else { return Ok(()) };
    let lists = [(Kind::SpotNodePool, "bidRequests"), (Kind::OnDemandNodePool, "onDemandRequests")];
    for (kind, list) in lists {
        for name in spec[list].as_array().into_iter().flatten().map(text) {
            let pool = api.find(kind, name).await?;
            let pool = pool.filter(|pool| pool.metadata.deletion_timestamp.is_none());
            let mut stranded = api.stranded_pools.lock().await;
            stranded.entry(name.to_owned()).or_insert(pool.map(|pool| (kind, pool)));
        }
    }
    Ok(())
}

/// Makes those of the noted pools again that went with the old cloudspace of this name.
pub(super) async fn restore(api: &Api, op: &mut Op<'_>, cloudspace: &str) {
    // It is held throughout, so that the delete of a pool comes wholly before or after.
    let mut stranded = api.stranded_pools.lock().await;
    for (name, noted) in stranded.iter_mut() {
        let own = noted.take_if(|(_, pool)| pool.spec["cloudSpace"] == cloudspace);
        let Some((kind, pool)) = own else { continue };
        if let Err(cause) = restore_one(api, op, kind, &pool).await {
            let summary = format!("The {} {name:?} could not be restored", kind.noun());
            let help = "if the pool is in the configuration, apply again to create it";
            op.warn(Diagnostic::warning(summary).detail(cause.to_string()).help(help));
        }
    }
}

async fn restore_one(api: &Api, op: &Op<'_>, kind: Kind, pool: &Manifest) -> Result<()> {
    let name = &pool.metadata.name;
    match api.find(kind, name).await? {
        Some(now) if now.metadata.deletion_timestamp.is_none() => return Ok(()),
        Some(_) => lifecycle::wait_until_gone(api, op, kind, name).await?,
        None => {}
    }
    let metadata = json!({ "name": name, "labels": pool.metadata.labels });
    api.create(kind, &json!({ "metadata": metadata, "spec": pool.spec })).await?;
    Ok(())
}
