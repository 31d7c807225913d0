//! Notifications. The service never gives a token back, so state is all that is known of it.

use std::collections::{BTreeSet, HashMap};

use esker_http::{Error, Method, Request};
use esker_provider::{Result, async_trait};
use serde_json::{Value as Json, json};

use super::{Collection, Item, Key, Links, Step, keyed};
use crate::api::names::Kind;
use crate::api::{Record, identifier, unless_absent};
use crate::workspace::{Workspace, items, text};

const KIND: &str = "notification-configurations";

pub struct Notifications;

#[async_trait]
impl Collection for Notifications {
    fn attribute(&self) -> &[&'static str] {
        &["notifications"]
    }

    fn key(&self) -> Key {
        Key::Name
    }

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        Ok(keyed(workspace.list(KIND).await?, |notification| notification.text("name")))
    }

    async fn read(
        &self,
        workspace: &mut Workspace<'_>,
        written: &Json,
        link: &Record,
    ) -> Result<Json> {
        let users = addresses_of_users(workspace, &written["email_users"], link).await?;
        Ok(json!({
            "name": written["name"],
            "type": link.text("destination-type"),
            "enabled": link.flag("enabled"),
            "url": link.text("url"),
            "token": written["token"],
            "triggers": as_written(&written["triggers"], link.texts("triggers")),
            "email_addresses": as_written(&written["email_addresses"], link.texts("email-addresses")),
            "email_users": as_written(&written["email_users"], users.iter().map(String::as_str)),
        }))
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        let Item { wanted, prior, link, .. } = item;
        if let Some(link) = link
            && wanted["token"] == prior["token"]
            && self.read(workspace, wanted, link).await? == *wanted
        {
            return Ok(Step::Keep);
        }
        let link = link.filter(|link| link.attributes["destination-type"] == wanted["type"]);
        let mut data = json!({ "type": KIND, "attributes": attributes(wanted, link) });
        if wanted["type"] == "email" {
            let mut users = Vec::new();
            for address in items(&wanted["email_users"]) {
                users.push(identifier(
                    "users",
                    &workspace.id_named(Kind::USER, text(address)).await?,
                ));
            }
            data["relationships"] = json!({ "users": { "data": users } });
        }
        let request = |method, path: &[&str]| {
            let request = workspace.session.write(method, path, data);
            request.conceal(text(&wanted["url"])).conceal(text(&wanted["token"]))
        };
        Ok(match link {
            Some(link) => Step::Change(request(Method::PATCH, &[KIND, &link.id])),
            None => Step::Create(request(Method::POST, &workspace.path(&[KIND]))),
        })
    }

    fn removal(&self, workspace: &Workspace<'_>, _: &str, link: &Record) -> Option<Request> {
        Some(workspace.session.request(Method::DELETE, &[KIND, &link.id]))
    }
}

/// `link` is the notification to change, if there is one.
fn attributes(wanted: &Json, link: Option<&Record>) -> Json {
    let mut attributes = json!({
        "name": wanted["name"],
        "enabled": wanted["enabled"],
        "triggers": items(&wanted["triggers"]),
    });
    for name in ["url", "token"].into_iter().filter(|name| !wanted[name].is_null()) {
        attributes[name] = wanted[name].clone();
    }
    // Only Terraform Enterprise knows this attribute, so it is not sent without need.
    let addresses = items(&wanted["email_addresses"]);
    if !addresses.is_empty() || link.is_some_and(|link| !link.texts("email-addresses").is_empty()) {
        attributes["email-addresses"] = addresses.into();
    }
    if link.is_none() {
        attributes["destination-type"] = wanted["type"].clone();
    }
    attributes
}

/// The written list, if it is the same set as the one found.
fn as_written<'a>(written: &'a Json, found: impl IntoIterator<Item = &'a str>) -> Json {
    let found = BTreeSet::from_iter(found);
    if found == items(written).iter().map(text).collect() {
        written.clone()
    } else {
        json!(Some(found).filter(|found| !found.is_empty()))
    }
}

/// A user who is no member, or whose membership the token may not see, is given by id.
async fn addresses_of_users(
    workspace: &mut Workspace<'_>,
    written: &Json,
    link: &Record,
) -> Result<Vec<String>> {
    let ids = link.related_ids("users").unwrap_or_default();
    let remembered = items(written).iter().map(text).filter_map(|address| {
        Some((workspace.memory.id_named(Kind::USER, address)?.to_owned(), address.to_owned()))
    });
    let mut addresses: HashMap<String, String> = remembered.collect();
    if ids.iter().any(|id| !addresses.contains_key(*id)) {
        let members =
            unless_absent(workspace.session.all(workspace.organization(), Kind::USER).await)?;
        for (address, id) in members.into_iter().flatten().filter(|it| ids.contains(&it.1.as_str()))
        {
            workspace.memory.remember(Kind::USER, &address, &id);
            addresses.entry(id).or_insert(address);
        }
    }
    Ok(ids.into_iter().map(|id| addresses.get(id).map_or(id, String::as_str).to_owned()).collect())
}
