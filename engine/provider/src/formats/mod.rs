//! Other tools' schema files, read into Esker's one schema type. Internal: it may change in any
//! release.
//!
//! What a reader cannot interpret stays as a rule that quotes it, or is an error with its place.

mod build;
mod code_spec;
mod crd;
mod framework;
mod go;
mod names;
mod node;
mod openapi;
mod pulumi;
mod terraform;
mod terraform_writer;

pub use crd::CustomResource;
use esker_value::Diagnostic;
use esker_value::schema::Package;
pub use names::snake_case;
use serde_json::Value as Json;
pub use terraform_writer::{Detail, to_json};

use self::node::Node;
use crate::Result;

/// What one file describes.
#[derive(Debug, Default)]
pub struct SchemaFile {
    pub packages: Vec<Package>,
    /// The parts that are no resource types or data sources, such as a provider's functions.
    pub left_out: Vec<String>,
}

/// Reads a Terraform provider code spec, a Pulumi package schema, Kubernetes CRDs or the output of
/// `providers schema -json`, as JSON or YAML. `name` is for errors.
pub fn read(name: &str, text: &str) -> Result<SchemaFile> {
    documents(text)
        .and_then(|documents| interpret(&documents))
        .map_err(|error| in_file(name, error))
}

/// Reads the CRDs in some files, each given by its name and its text.
pub fn custom_resources(files: &[(&str, String)]) -> Result<Vec<CustomResource>> {
    let mut all = Vec::new();
    for (name, text) in files {
        let read = documents(text).and_then(|documents| crd::custom_resources(&documents));
        all.extend(read.map_err(|error| in_file(name, error))?);
    }
    crd::tell_groups_apart(&mut all);
    Ok(all)
}

fn in_file(name: &str, mut error: Diagnostic) -> Diagnostic {
    let summary = format!("Cannot read the schema in `{name}`");
    error.detail = Some(std::mem::replace(&mut error.summary, summary));
    error
}

fn documents(text: &str) -> Result<Vec<Json>> {
    if text.trim_start().starts_with('{') {
        let documents = serde_json::Deserializer::from_str(text).into_iter();
        return (documents.collect::<Result<_, _>>())
            .map_err(|error| Diagnostic::error(format!("It is not valid JSON: {error}.")));
    }
    // A bundle of CRDs is far larger than the default budget. The one for aliases stays.
    let budget = serde_saphyr::budget! {
        max_depth: 128,
        max_documents: 100_000,
        max_nodes: 10_000_000,
        max_events: 20_000_000,
    };
    // `y` and `on` are names of properties more often than they are booleans.
    let options =
        serde_saphyr::options! { budget: budget, strict_booleans: true, with_snippet: false };
    serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| Diagnostic::error(format!("It is not valid YAML: {error}.")))
}

fn interpret(documents: &[Json]) -> Result<SchemaFile> {
    let has = |json: &Json, key: &str| json.get(key).is_some();
    let is_pulumi = |json: &Json| {
        let parts = ["resources", "functions", "types", "config", "provider"];
        has(json, "name") && parts.iter().any(|key| json[key].is_object())
    };
    match documents {
        _ if documents.iter().any(|json| has(json, "apiVersion")) => crd::read(documents),
        [json] if has(json, "provider_schemas") || *json == terraform_writer::empty() => {
            terraform::read(&Node::root(json))
        }
        [json] if is_pulumi(json) => pulumi::read(&Node::root(json)),
        [json] if has(&json["provider"], "name") => code_spec::read(&Node::root(json)),
        _ => Err(Diagnostic::error("The file is not in a format that Esker supports.").help(
            "give a Terraform provider code spec, a Pulumi package schema, Kubernetes CRDs or \
             the output of `providers schema -json`",
        )),
    }
}
