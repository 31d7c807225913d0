//! The provider `cloud`, whose service lives in memory. Nothing is ever applied to it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use esker_provider::{
    DataSource, Diagnostic, Object, Op, Provider, ProviderBuilder, RequiresReplace, Resource,
    Result, SchemaBuilder, UseStateForUnknown, async_trait, string,
};

/// A server is as the state has it, unless a test says otherwise here.
#[derive(Default)]
pub(super) struct Cloud {
    /// By id: the name that a server has now, or `None` if it is gone.
    changed: Mutex<BTreeMap<String, Option<String>>>,
    reads: Mutex<Vec<String>>,
}

impl Cloud {
    pub fn rename(&self, id: &str, name: &str) {
        self.changed.lock().unwrap().insert(id.into(), Some(name.into()));
    }

    pub fn remove(&self, id: &str) {
        self.changed.lock().unwrap().insert(id.into(), None);
    }

    /// The ids of the servers and images that have been read, sorted.
    pub fn reads(&self) -> Vec<String> {
        let mut reads = self.reads.lock().unwrap().clone();
        reads.sort();
        reads
    }
}

pub(super) fn provider(cloud: Arc<Cloud>) -> Provider {
    ProviderBuilder::new("example/cloud", move |_| Ok(cloud.clone()))
        .settings(|| SchemaBuilder::new("A cloud.").attr("region", string().optional()))
        .resource::<Server>("cloud_server")
        .data_source::<Image>("cloud_image")
        .build()
}

struct Server;

fn not_in_a_plan<T>() -> Result<T> {
    Err(Diagnostic::error("A plan must not change a server"))
}

#[async_trait]
impl Resource for Server {
    type Client = Arc<Cloud>;

    fn schema() -> SchemaBuilder {
        SchemaBuilder::new("A server.")
            .attr("id", string().computed().modifier(UseStateForUnknown))
            .attr("name", string().optional())
            .attr("zone", string().optional().modifier(RequiresReplace))
            .attr("password", string().optional().sensitive())
    }

    async fn read(cloud: &Arc<Cloud>, _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        let id: String = prior.get("id")?;
        cloud.reads.lock().unwrap().push(id.clone());
        match cloud.changed.lock().unwrap().get(&id) {
            None => Ok(Some(prior.clone())),
            Some(None) => Ok(None),
            Some(Some(name)) => prior.clone().with("name", name.as_str()).map(Some),
        }
    }

    async fn import(_: &Arc<Cloud>, op: &mut Op<'_>, id: &str) -> Result<Object> {
        op.planned().with("id", id)
    }

    async fn create(_: &Arc<Cloud>, _: &mut Op<'_>) -> Result<Object> {
        not_in_a_plan()
    }

    async fn update(_: &Arc<Cloud>, _: &mut Op<'_>, _: &Object) -> Result<Object> {
        not_in_a_plan()
    }

    async fn delete(_: &Arc<Cloud>, _: &mut Op<'_>, _: &Object) -> Result<()> {
        not_in_a_plan()
    }
}

struct Image;

#[async_trait]
impl DataSource for Image {
    type Client = Arc<Cloud>;

    fn schema() -> SchemaBuilder {
        SchemaBuilder::new("An image.")
            .attr("name", string().required())
            .attr("id", string().computed())
    }

    async fn read(cloud: &Arc<Cloud>, op: &mut Op<'_>) -> Result<Object> {
        let name: String = op.inputs().get("name")?;
        if name == "missing" {
            return Err(Diagnostic::error("There is no such image"));
        }
        let id = format!("image-{name}");
        cloud.reads.lock().unwrap().push(id.clone());
        op.planned().with("id", id)
    }
}
