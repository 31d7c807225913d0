//! Finds the workspaces that the provider's token may see.

use esker_provider::{Found, Result};
use serde_json::Value as Json;

use crate::api::Api;
use crate::api::names::Kind;

/// The provider's settings name no organization, so the service is asked for them.
pub async fn workspaces(api: &Api) -> Result<Vec<Found>> {
    let session = api.session(&Json::Null).await?;
    let mut all = Vec::new();
    for organization in session.list(session.get(&["organizations"])).await? {
        // An organization's id is its name.
        let workspaces = session.all(&organization.id, Kind::WORKSPACE).await?.into_iter();
        all.extend(workspaces.map(|(name, id)| (format!("{}/{name}", organization.id), id)));
    }
    all.sort();
    Ok(all.into_iter().map(|(name, id)| Found::new(id).named(name)).collect())
}
