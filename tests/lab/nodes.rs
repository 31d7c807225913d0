//! `lab_node`: objects that use each other, on a service that refuses a call out of order.
//!
//! Each is the file `nodes/ID`, and each refusal is a line of `refusals`. `LAB_FAULT=N:KIND` makes
//! the Nth create, update or delete of a run go wrong.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use esker::provider::{
    Diagnostic, Object, Op, RequiresReplace, Resource, Result, SchemaBuilder, Type,
    UseStateForUnknown, async_trait, integer, list, string,
};
use serde_json::Value as Json;

use crate::service::{Service, contents, next_serial};

pub struct Node;

/// The service takes one call at a time.
static TURN: Mutex<()> = Mutex::new(());

#[async_trait]
impl Resource for Node {
    type Client = Service;

    fn schema() -> SchemaBuilder {
        let ids = |description| list(Type::STRING).optional().description(description);
        SchemaBuilder::new("An object that uses others, which must exist when it is written.")
            .attr("id", string().computed().modifier(UseStateForUnknown))
            .attr("name", string().required())
            .attr("note", integer().optional())
            .attr("generation", integer().default(0).modifier(RequiresReplace))
            .attr("width", integer().computed().modifier(UseStateForUnknown))
            .attr("sees", ids("These may be deleted afterwards."))
            .attr("leans_on", ids("These cannot be deleted until it lets go."))
            .attr("built_on", ids("These cannot be deleted before it.").modifier(RequiresReplace))
    }

    async fn create(_: &Service, op: &mut Op<'_>) -> Result<Object> {
        let fault = Fault::begin(op).await?;
        fs::create_dir_all("service")?;
        let width = op.inputs().get::<i64>("generation")? % 3;
        let node = op.planned().with("id", format!("n{}", next_serial()?))?.with("width", width)?;
        put(&node)?;
        fault.crash_at("crash-after");
        op.save(node.clone()).await?;
        fault.crash_at("crash-when-saved");
        fault.fail_at("fail-after").map(|()| node)
    }

    async fn read(_: &Service, _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        get(&prior.get::<String>("id")?)?.map(|node| prior.clone().fill_from(&node)).transpose()
    }

    async fn update(_: &Service, op: &mut Op<'_>, _: &Object) -> Result<Object> {
        let fault = Fault::begin(op).await?;
        put(&op.planned())?;
        fault.end().map(|()| op.planned())
    }

    async fn delete(_: &Service, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        let fault = Fault::begin(op).await?;
        remove(&prior.get::<String>("id")?)?;
        fault.end()
    }
}

/// The kind of fault that one call has, if any.
struct Fault(Option<String>);

impl Fault {
    async fn begin(op: &Op<'_>) -> Result<Self> {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let call = CALLS.fetch_add(1, Ordering::Relaxed);
        // Uneven pauses let calls overtake each other, wherever the engine allows it.
        op.sleep(Duration::from_millis([3, 0, 1][call % 3])).await?;
        let setting = std::env::var("LAB_FAULT").unwrap_or_default();
        let fault = Self(setting.strip_prefix(&format!("{call}:")).map(str::to_owned));
        fault.crash_at("crash-before");
        fault.fail_at("fail-before").map(|()| fault)
    }

    fn end(&self) -> Result<()> {
        self.crash_at("crash-after");
        self.fail_at("fail-after")
    }

    fn crash_at(&self, moment: &str) {
        if self.0.as_deref() == Some(moment) {
            std::process::exit(9);
        }
    }

    fn fail_at(&self, moment: &str) -> Result<()> {
        match self.0.as_deref() == Some(moment) {
            true => Err(Diagnostic::error("The lab has a bad moment")),
            false => Ok(()),
        }
    }
}

fn get(id: &str) -> Result<Option<Json>> {
    Ok(contents(&format!("nodes/{id}"))?.map(|text| serde_json::from_str(&text)).transpose()?)
}

fn ids<'a>(node: &'a Json, attributes: &'a [&str]) -> impl Iterator<Item = &'a str> {
    attributes.iter().filter_map(|name| node[name].as_array()).flatten().filter_map(Json::as_str)
}

fn put(object: &Object) -> Result<()> {
    let (_turn, node): (_, Json) = (TURN.lock(), object.parse()?);
    for id in ids(&node, &["sees", "leans_on", "built_on"]) {
        if get(id)?.is_none() {
            return refuse(format!("{node} uses {id}, which does not exist"));
        }
    }
    // A crash must not leave half a file.
    fs::create_dir_all("nodes")?;
    fs::write("node.draft", node.to_string())?;
    Ok(fs::rename("node.draft", format!("nodes/{}", object.get::<String>("id")?))?)
}

fn remove(id: &str) -> Result<()> {
    let _turn = TURN.lock();
    for entry in fs::read_dir("nodes")? {
        let other: Json = serde_json::from_slice(&fs::read(entry?.path())?)?;
        if ids(&other, &["leans_on", "built_on"]).any(|used| used == id) {
            return refuse(format!("{id} is still in use by {other}"));
        }
    }
    fs::remove_file(format!("nodes/{id}")).or_else(|_| refuse(format!("{id} is gone already")))
}

fn refuse(why: String) -> Result<()> {
    let mut log = File::options().create(true).append(true).open("refusals")?;
    log.write_all(format!("{why}\n").as_bytes())?;
    Err(Diagnostic::error(why))
}
