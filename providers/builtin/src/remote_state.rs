//! `data "terraform_remote_state"`.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_provider::validator::predicate;
use esker_provider::{
    DataSource, Environment, Object, Op, Path, Result, SchemaBuilder, Value, any, async_trait,
    string,
};

/// Gives the outputs, with their marks, for a kind of backend, its settings and a workspace.
pub type StateReader =
    Arc<dyn Fn(&Environment, &str, &Value, &str) -> Result<BTreeMap<String, Value>> + Send + Sync>;

pub(crate) struct RemoteState;

#[async_trait]
impl DataSource for RemoteState {
    type Client = StateReader;

    fn schema() -> SchemaBuilder {
        let fields = |description: &str| {
            let is_object = predicate("must be an object", |value| value.as_fields().is_some());
            any().optional().validator(is_object).description(description)
        };
        let backend = string().required();
        SchemaBuilder::new("Reads the root module outputs of another Esker or Terraform state.")
            .attr("backend", backend.description("The type of the backend that stores the state."))
            .attr("config", fields("The backend's configuration."))
            .attr("defaults", fields("Default values for outputs that are missing from the state."))
            .attr(
                "outputs",
                any().computed().description("The outputs of the state's root module."),
            )
            .attr(
                "workspace",
                string().optional().description("The workspace to read. Defaults to `default`."),
            )
    }

    async fn read(read: &StateReader, op: &mut Op<'_>) -> Result<Object> {
        let (read, environment, object) = (read.clone(), op.environment().clone(), op.planned());
        crate::blocking(move || {
            let backend = object["backend"].as_str().unwrap_or_default();
            let workspace = object["workspace"].as_str().unwrap_or("default");
            let mut outputs = read(&environment, backend, &object["config"], workspace)?;
            for (name, value) in object["defaults"].as_fields().unwrap_or_default().iter() {
                outputs.entry(name.to_string()).or_insert_with(|| value.clone());
            }
            let secret = outputs.iter().filter(|(_, value)| value.deep_marks().is_secret());
            let secret = secret.map(|(name, _)| Path::from("outputs").attr(name.as_str()));
            let settings =
                object["config"].as_fields().unwrap_or_default().iter().map(|it| it.0.as_str());
            let credentials = settings.filter(|name| esker_value::names_credential(name));
            let secret =
                Vec::from_iter(secret.chain(credentials.map(|it| Path::from("config").attr(it))));
            Ok(object.with("outputs", Value::object(outputs))?.concealing(&secret))
        })
        .await
    }
}
