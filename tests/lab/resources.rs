//! The resource types and the data source.

use std::path::Path;
use std::time::Duration;

use esker::provider::{
    DataSource, Diagnostic, Found, Object, Op, Plan, Resource, Result, SchemaBuilder, async_trait,
};
use serde_json::Value as Json;

use crate::schemas;
use crate::service::{Fault, Service, next_serial};

/// All that differs between the resource types.
pub trait Kind: Send + 'static {
    const SCHEMA: fn() -> SchemaBuilder;

    fn plan(_plan: &mut Plan<'_>) -> Result<()> {
        Ok(())
    }
}

pub struct Thing;
pub struct Disk;
pub struct Relic;

impl Kind for Thing {
    const SCHEMA: fn() -> SchemaBuilder = schemas::thing;

    fn plan(plan: &mut Plan<'_>) -> Result<()> {
        let name: Option<String> = plan.config().get("name")?;
        name.map_or(Ok(()), |name| plan.set("label", name.to_uppercase()))
    }
}

impl Kind for Disk {
    const SCHEMA: fn() -> SchemaBuilder = schemas::disk;
}

impl Kind for Relic {
    const SCHEMA: fn() -> SchemaBuilder = schemas::relic;
}

/// A resource whose objects are files of the service.
pub struct Stored<K>(K);

#[async_trait]
impl<K: Kind> Resource for Stored<K> {
    type Client = Service;

    fn schema() -> SchemaBuilder {
        K::SCHEMA()
    }

    async fn create(service: &Service, op: &mut Op<'_>) -> Result<Object> {
        let fault = service.receive("create", op)?;
        let object = write(service, op, fault)?;
        op.set_private(format!("receipt for {}", object.get::<String>("id")?));
        op.save_id(object["id"].clone()).await?;
        if fault == Some(Fault::Incomplete) {
            op.mark_incomplete();
        }
        match fault {
            Some(Fault::FailAfterId | Fault::Incomplete) => {
                Err(Diagnostic::error("The lab gave up halfway"))
            }
            Some(Fault::Wait) => wait_for_go(op).await.map(|()| object),
            _ => Ok(object),
        }
    }

    async fn read(service: &Service, op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        service.receive("read", op)?;
        let found = service.get(&prior.get::<String>("id")?)?;
        found.map(|found| prior.clone().fill_from(&found)).transpose()
    }

    async fn update(service: &Service, op: &mut Op<'_>, _prior: &Object) -> Result<Object> {
        let fault = service.receive("update", op)?;
        write(service, op, fault)
    }

    async fn delete(service: &Service, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        service.receive("delete", op)?;
        service.remove(&prior.get::<String>("id")?)
    }

    async fn import(_: &Service, op: &mut Op<'_>, id: &str) -> Result<Object> {
        op.planned().with("id", id)
    }

    async fn list(service: &Service, _: &mut Op<'_>) -> Result<Vec<Found>> {
        let text = |object: &Json, name: &str| object[name].as_str().unwrap_or_default().to_owned();
        Ok(service
            .all()?
            .iter()
            .map(|it| Found::new(text(it, "id")).named(text(it, "name")))
            .collect())
    }

    async fn plan(_service: Option<&Service>, plan: &mut Plan<'_>) -> Result<()> {
        K::plan(plan)
    }
}

/// Stores the planned object, and gives the service's reply.
fn write(service: &Service, op: &Op<'_>, fault: Option<Fault>) -> Result<Object> {
    let mut object: Json = op.planned().parse()?;
    complete(&mut object, &scripts(&op.inputs().parse()?))?;
    if fault == Some(Fault::Contradict) {
        object["note"] = "the lab's own note".into();
    }
    service.put(&object)?;
    op.planned().fill_from(&object)
}

/// Does what real services do, at every depth: it chooses what is left open, holds real scripts
/// and not their digests, and spells hosts in its own way.
fn complete(value: &mut Json, scripts: &[&str]) -> Result<()> {
    if let Json::Array(items) = value {
        return items.iter_mut().try_for_each(|item| complete(item, scripts));
    }
    for (name, value) in value.as_object_mut().into_iter().flatten() {
        match (name.as_str(), &*value) {
            ("id" | "etag", Json::Null) => *value = format!("{name}-{}", next_serial()?).into(),
            ("zone", Json::Null) => *value = "auto".into(),
            ("host", Json::String(host)) => *value = host.to_lowercase().into(),
            ("script", Json::String(digest)) => {
                // Under `ignore_changes` the script is not at hand, and the service keeps its own.
                let script = scripts.iter().find(|it| schemas::digest(it) == *digest);
                *value = script.copied().unwrap_or(digest).into();
            }
            _ => complete(value, scripts)?,
        }
    }
    Ok(())
}

fn scripts(inputs: &Json) -> Vec<&str> {
    match inputs {
        Json::Array(items) => items.iter().flat_map(scripts).collect(),
        Json::Object(fields) => {
            fields.values().flat_map(scripts).chain(inputs["script"].as_str()).collect()
        }
        _ => Vec::new(),
    }
}

/// It gives up after a minute, so that a failed test leaves no process behind.
async fn wait_for_go(op: &Op<'_>) -> Result<()> {
    std::fs::write("service/waiting", "")?;
    for _ in 0..6000 {
        if Path::new("service/go").exists() {
            return Ok(());
        }
        op.sleep(Duration::from_millis(10)).await?;
    }
    Err(Diagnostic::error("`service/go` never appeared"))
}

pub struct Lookup;

#[async_trait]
impl DataSource for Lookup {
    type Client = Service;

    fn schema() -> SchemaBuilder {
        schemas::lookup()
    }

    async fn read(service: &Service, op: &mut Op<'_>) -> Result<Object> {
        service.receive("lookup", op)?;
        let id: String = op.inputs().get("id")?;
        let missing =
            || Diagnostic::error(format!("There is no `{id}` in `{}`", service.region)).on("id");
        let found = service.get(&id)?.ok_or_else(missing)?;
        op.planned().fill_from(&found)?.with("region", service.region.as_str())
    }
}
