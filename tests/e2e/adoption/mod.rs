//! Bringing existing objects under management, on the lab provider. `.ci/adoption` does it on the AWS provider.

mod generating;
mod querying;
mod random;

use serde_json::{Value as Json, json};

use crate::project::Project;

/// Puts a `lab_thing` into the service, as if someone had made it by hand.
fn make(project: &Project, id: &str, mut thing: Json) {
    let label = thing["name"].as_str().unwrap().to_uppercase();
    (thing["id"], thing["label"], thing["blocks"]) = (json!(id), json!(label), json!([]));
    project.write(&format!("service/home/{id}.json"), thing.to_string());
}

fn import(name: &str, id: &str) -> String {
    format!("import {{\n  to = lab_thing.{name}\n  id = \"{id}\"\n}}\n")
}

/// The generated file, without its first comment.
fn generated(project: &Project, name: &str) -> String {
    project.read(name).split_once("\n\n").unwrap().1.into()
}
