//! Tells Workspaces from other Kubernetes objects.

use esker_value::{Diagnostic, Diagnostics, Span};

use super::yaml::{Data, Node};

pub const API_VERSION: &str = "app.terraform.io/v1alpha2";
const GROUP: &str = "app.terraform.io/";

/// All but the name and the namespace matter only to a cluster.
const METADATA: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub enum Manifest {
    Workspace(Workspace),
    Other { what: String, span: Span },
}

pub struct Workspace {
    pub name: String,
    pub namespace: String,
    pub spec: Node,
}

pub fn all(documents: Vec<Node>) -> Result<Vec<Manifest>, Diagnostics> {
    let mut problems = Diagnostics::new();
    let objects = documents.into_iter().flat_map(objects);
    let manifests = objects.filter_map(|object| problems.keep(manifest(object))).collect();
    problems.or_ok(manifests)
}

/// `kubectl get` wraps several objects in a list.
fn objects(mut document: Node) -> Vec<Node> {
    if matches!(document.text("kind"), Some("List" | "WorkspaceList"))
        && let Some(Node { data: Data::List(items), .. }) = document.take("items")
    {
        return items;
    }
    if matches!(document.data, Data::Null) { Vec::new() } else { vec![document] }
}

fn manifest(mut object: Node) -> Result<Manifest, Diagnostics> {
    let span =
        object.get("kind").or(object.fields().first().map(|it| &it.1)).unwrap_or(&object).span;
    let error = |summary: &str| Diagnostic::error(summary).at(span);
    let Some((kind, version)) = object.text("kind").zip(object.text("apiVersion")) else {
        return Err(error("A Kubernetes object needs `kind` and `apiVersion`").into());
    };
    let metadata = object.get("metadata");
    let name = metadata.and_then(|metadata| metadata.text("name"));
    if kind != "Workspace" || !version.starts_with(GROUP) {
        let name = name.map(|name| format!(" {name:?}")).unwrap_or_default();
        return Ok(Manifest::Other { what: format!("the {}{name}", kind.escape_debug()), span });
    }
    if version != API_VERSION {
        let summary = format!("A Workspace with the API version {version:?} is not supported");
        return Err(error(&summary)
            .help(format!("migrate the manifest to `{API_VERSION}` first"))
            .into());
    }
    let mut unknown = object.unknown_fields(&["apiVersion", "kind", "metadata", "spec", "status"]);
    unknown.extend(metadata.iter().flat_map(|metadata| metadata.unknown_fields(&METADATA)));
    if !unknown.is_empty() {
        return Err(unknown.into_iter().collect());
    }
    let name = name.or_else(|| object.get("spec")?.text("name")).unwrap_or_default().to_owned();
    let namespace = metadata.and_then(|it| it.text("namespace")).unwrap_or_default().to_owned();
    let spec = object.take("spec").ok_or_else(|| error("A Workspace needs `spec`"))?;
    Ok(Manifest::Workspace(Workspace { name, namespace, spec }))
}
