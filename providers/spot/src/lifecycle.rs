//! The steps that cloudspaces and pools share.

use std::time::Duration;

use esker_http::Poll;
use esker_provider::{Diagnostic, Found, Object, Op, Result};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use crate::api::{Api, Kind, Manifest, is_name_taken};
use crate::attributes::text;

pub(crate) const POLL_INTERVAL: Duration = Duration::from_secs(5);
const DELETE_LIMIT: Duration = Duration::from_secs(600);
const CREATE_TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// An id may have the old form `namespace/name`.
fn name_in(id: &str) -> &str {
    id.split_once('/').map_or(id, |(_, name)| name)
}

/// The first of the attributes that hold a name. Old states may have only some of them.
pub(crate) fn name_of<'a>(object: &'a Object, keys: &[&str]) -> &'a str {
    name_in(keys.iter().find_map(|key| object[key].as_str()).unwrap_or_default())
}

/// Enough of an object for a read to find it.
pub(crate) fn imported(op: &Op<'_>, id: &str) -> Result<Object> {
    op.planned().with("name", name_in(id))
}

/// All objects of a kind but those that Spot is deleting. `label` gives what to call one.
pub(crate) async fn list(
    api: &Api,
    op: &Op<'_>,
    kind: Kind,
    label: fn(&Manifest) -> String,
) -> Result<Vec<Found>> {
    let all = op.cancellable(api.list(kind)).await??;
    let found = |it: &Manifest| {
        let name = it.metadata.name.as_str();
        // An on-demand pool has no `id`.
        Found::new(name).named(label(it)).known_by("name", name)
    };
    Ok(all.iter().filter(|it| it.metadata.deletion_timestamp.is_none()).map(found).collect())
}

/// The planned object, with `attributes` for what the plan left unknown. Spot changes the rest at
/// any time, but a result must agree with its plan.
pub(crate) fn settled(op: &Op<'_>, mut attributes: Json) -> Result<Object> {
    let planned = op.planned();
    attributes["last_updated"] = format!("{:.0}", Timestamp::now()).into();
    if let Json::Object(fields) = &mut attributes {
        fields.retain(|name, _| planned[name].is_unknown());
    }
    planned.fill_from(&attributes)
}

pub(crate) fn name_is_taken(kind: Kind, name: &str) -> Diagnostic {
    Diagnostic::error(format!("Spot already has a {} named {name:?}", kind.noun()))
        .help(format!("to manage it here, run `esker import ADDRESS {name}`"))
}

/// Saves an object and creates it, at most once. Nothing may have had its name before.
pub(crate) async fn create(
    api: &Api,
    op: &mut Op<'_>,
    kind: Kind,
    object: &Json,
) -> Result<Manifest> {
    let name = text(&object["metadata"]["name"]);
    // The client chooses the name, so it can be on disk before Spot hears of it.
    op.save(settled(op, json!({ "id": name, "name": name, "cloudspace_name": name }))?).await?;
    let lost = match api.create(kind, object).await {
        Ok(manifest) => return Ok(manifest),
        Err(error) if error.may_have_acted() => error.into(),
        Err(error) => {
            op.discard_saved();
            return Err(if is_name_taken(&error) {
                name_is_taken(kind, name)
            } else {
                error.into()
            });
        }
    };
    let error = match recover(api, op, kind, (name, object), lost).await {
        Ok(manifest) => return Ok(manifest),
        Err(error) => error,
    };
    // Even a request that seems to have done nothing may yet arrive.
    op.mark_incomplete();
    Err(error.help(format!(
        "the {} {name:?} may exist, so it is recorded in the state; the next plan checks whether it does",
        kind.noun()
    )))
}

/// After a create whose answer was lost: looks for the object before each further try.
async fn recover(
    api: &Api,
    op: &Op<'_>,
    kind: Kind,
    (name, object): (&str, &Json),
    mut failure: Diagnostic,
) -> Result<Manifest> {
    let mut tries = 1;
    loop {
        match api.find(kind, name).await {
            Ok(Some(manifest)) => return Ok(manifest),
            Ok(None) if tries < CREATE_TRIES => op.sleep(FIRST_PAUSE * (1 << (tries - 1))).await?,
            Ok(None) | Err(_) => return Err(failure),
        }
        tries += 1;
        match api.create(kind, object).await {
            Ok(manifest) => return Ok(manifest),
            Err(error) if error.may_have_acted() || is_name_taken(&error) => failure = error.into(),
            Err(error) => return Err(error.into()),
        }
    }
}

pub(crate) async fn read(
    api: &Api,
    op: &mut Op<'_>,
    kind: Kind,
    name: &str,
) -> Result<Option<Manifest>> {
    let found = op.cancellable(api.find(kind, name)).await??;
    if found.as_ref().is_some_and(|it| it.metadata.deletion_timestamp.is_some()) {
        op.warn(being_deleted(kind, name).help("plan again once the deletion has finished"));
    }
    Ok(found)
}

pub(crate) fn being_deleted(kind: Kind, name: &str) -> Diagnostic {
    Diagnostic::error(format!("Spot is deleting the {} {name:?}", kind.noun()))
}

/// Returns when the object is gone, so that a replacement can take its name.
pub(crate) async fn delete(api: &Api, op: &Op<'_>, kind: Kind, name: &str) -> Result<()> {
    if api.delete(kind, name).await? { wait_until_gone(api, op, kind, name).await } else { Ok(()) }
}

pub(crate) async fn wait_until_gone(api: &Api, op: &Op<'_>, kind: Kind, name: &str) -> Result<()> {
    let mut poll = Poll::every(op.environment(), POLL_INTERVAL, DELETE_LIMIT)?;
    while op.cancellable(api.find(kind, name)).await??.is_some() {
        let pause = poll.pause().ok_or_else(|| {
            being_deleted(kind, name)
                .detail(format!("It still exists after {} s.", DELETE_LIMIT.as_secs()))
                .help("apply again to continue waiting")
        })?;
        op.sleep(pause).await?;
    }
    Ok(())
}
