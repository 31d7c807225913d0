//! Kubernetes CustomResourceDefinitions. Each served version is a resource type, `kind_version`.

use std::collections::{BTreeMap, BTreeSet};

use esker_value::schema::{Package, Rule};
use esker_value::{Diagnostic, Mode, Quoted, Schema, Type};
use serde_json::Value as Json;

use super::build::{Budget, Members, add_type, computed, plain, settable};
use super::node::Node;
use super::openapi::{self, PRESERVE};
use super::{SchemaFile, snake_case};
use crate::Result;

const KIND: &str = "CustomResourceDefinition";
/// What every object has, and the two parts whose properties become attributes.
const ENVELOPE: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];

pub(super) fn read(documents: &[Json]) -> Result<SchemaFile> {
    let mut left_out = Vec::new();
    let specs = definitions(documents, &mut left_out)?;
    let mut groups: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for spec in &specs {
        groups.entry(spec.need("names")?.name("kind")?).or_default().insert(spec.name("group")?);
    }
    let mut package = Package { address: specs[0].name("group")?.into(), ..Package::default() };
    let mut budget = Budget::default();
    for spec in &specs {
        let (kind, group) = (spec.need("names")?.name("kind")?, spec.name("group")?);
        let prefix = if groups[kind].len() > 1 { format!("{group}_") } else { String::new() };
        for (version, node) in versions(spec)? {
            let name = snake_case(&format!("{prefix}{kind}_{version}"));
            if node.json["served"] == false {
                left_out.push(format!("{}, which is not served", Quoted(&name)));
                continue;
            }
            add_type(
                &mut package,
                &node,
                (Mode::Managed, &name),
                schema(spec, &node, &mut budget)?,
            )?;
        }
    }
    Ok(SchemaFile { packages: vec![package], left_out })
}

/// One served version of a CRD.
pub struct CustomResource {
    /// Such as `workspace_v1alpha2`.
    pub type_name: String,
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    /// In the shape of a manifest, so with `spec` and `status`, but without its envelope.
    pub schema: Schema,
    pub open_api: Json,
}

pub(super) fn custom_resources(documents: &[Json]) -> Result<Vec<CustomResource>> {
    let (mut all, mut budget) = (Vec::new(), Budget::default());
    for spec in definitions(documents, &mut Vec::new())? {
        let names = spec.need("names")?;
        for (version, node) in versions(&spec)?.iter().filter(|it| it.1.json["served"] != false) {
            let (root, kind) = (open_api(&spec, node)?, names.name("kind")?);
            let mut members = openapi::members(&root, &ENVELOPE[..3], &mut budget)?;
            if root.flag(PRESERVE)? {
                for name in &ENVELOPE[3..] {
                    members
                        .attributes
                        .entry((*name).into())
                        .or_insert(settable(plain(Type::DYNAMIC), false));
                }
            }
            let status = members.attributes.remove("status");
            members.attributes.extend(status.map(|status| ("status".into(), computed(status))));
            all.push(CustomResource {
                type_name: snake_case(&format!("{kind}_{version}")),
                group: spec.name("group")?.into(),
                version: (*version).into(),
                kind: kind.into(),
                plural: names.name("plural")?.into(),
                is_namespaced: spec.text("scope")? != Some("Cluster"),
                schema: described(members, &root, node)?,
                open_api: root.json.clone(),
            });
        }
    }
    Ok(all)
}

/// A kind that several groups have gets the group in front of its name.
pub(super) fn tell_groups_apart(all: &mut [CustomResource]) {
    let mut groups: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for it in all.iter() {
        groups.entry(it.kind.clone()).or_default().insert(it.group.clone());
    }
    for it in all.iter_mut().filter(|it| groups[&it.kind].len() > 1) {
        it.type_name = format!("{}_{}", snake_case(&it.group), it.type_name);
    }
}

/// The `spec` of each CRD, also of those in a list such as `kubectl get` prints.
fn definitions<'a>(documents: &'a [Json], left_out: &mut Vec<String>) -> Result<Vec<Node<'a>>> {
    let mut specs = Vec::new();
    for (at, json) in documents.iter().enumerate().filter(|(_, json)| !json.is_null()) {
        let root =
            if documents.len() > 1 { Node::document(json, at + 1) } else { Node::root(json) };
        let kind = root.name("kind")?;
        let is_list = kind.strip_suffix("List").is_some_and(|of| of.is_empty() || of == KIND);
        for object in if is_list { root.items("items")? } else { vec![root] } {
            match object.text("kind")?.unwrap_or(KIND) {
                KIND => specs.push(object.need("spec")?),
                other => left_out.push(format!("an object of the kind {}", Quoted(other))),
            }
        }
    }
    match specs.is_empty() {
        true => {
            Err(Diagnostic::error(format!("The file contains Kubernetes objects, but no {KIND}.")))
        }
        false => Ok(specs),
    }
}

fn versions<'a>(spec: &Node<'a>) -> Result<Vec<(&'a str, Node<'a>)>> {
    let versions = spec.items("versions")?;
    match spec.get("version")? {
        // As `apiextensions.k8s.io/v1beta1` allowed.
        Some(_) if versions.is_empty() => Ok(vec![(spec.name("version")?, spec.clone())]),
        None if versions.is_empty() => Err(spec.fault("`versions` is missing")),
        _ => versions.into_iter().map(|node| Ok((node.name("name")?, node))).collect(),
    }
}

fn open_api<'a>(spec: &Node<'a>, version: &Node<'a>) -> Result<Node<'a>> {
    let holder = version.get("schema")?.or(spec.get("validation")?);
    holder.ok_or_else(|| version.fault("`schema` is missing"))?.need("openAPIV3Schema")
}

fn schema(spec: &Node<'_>, version: &Node<'_>, budget: &mut Budget) -> Result<Schema> {
    let root = open_api(spec, version)?;
    let mut members = section(&root, "spec", budget)?;
    for (name, mut attribute) in openapi::members(&root, &ENVELOPE, budget)?.attributes {
        attribute.rules.push(Rule::Note("It lies beside `spec`, not in it.".into()));
        members.add(&root, &name, attribute)?;
    }
    add_status(&mut members, section(&root, "status", budget)?, &root)?;
    described(members, &root, version)
}

fn described(mut members: Members, root: &Node<'_>, version: &Node<'_>) -> Result<Schema> {
    members.rules.extend(openapi::rules(root)?);
    if let Some(limits) = root.json["properties"]["metadata"].get("properties") {
        members.rules.push(Rule::Opaque(format!("metadata: {limits}")));
    }
    let mut schema = Schema::new(members.into());
    schema.strict = true;
    schema.description = root.owned("description")?.unwrap_or_default();
    if version.flag("deprecated")? {
        schema.deprecated = Some(version.owned("deprecationWarning")?.unwrap_or_default());
    }
    Ok(schema)
}

/// The properties of `spec` or `status`. One that declares none is a single attribute.
fn section(root: &Node<'_>, name: &str, budget: &mut Budget) -> Result<Members> {
    let mut members = Members::default();
    match root.get("properties")?.map(|it| it.get(name)).transpose()?.flatten() {
        Some(node) if node.get("properties")?.is_some() => {
            members = openapi::members(&node, &[], budget)?;
            members.rules.extend(openapi::rules(&node)?);
            if node.flag(PRESERVE)? {
                members.rules.push(Rule::Note(format!("`{name}` may hold other properties too.")));
            }
            if let Some(default) = node.get("default")? {
                members.rules.push(Rule::Default(format!("{name}: {}", default.json)));
            }
        }
        Some(node) => {
            let whole = openapi::attribute(&node, budget)?;
            if whole.ty() != object_with_nothing() {
                members.add(&node, name, settable(whole, false))?;
            }
        }
        None if root.flag(PRESERVE)? => {
            members.add(root, name, settable(plain(Type::DYNAMIC), false))?
        }
        None => {}
    }
    Ok(members)
}

fn object_with_nothing() -> Type {
    Schema::default().ty()
}

/// A property that `spec` has too is one attribute, unless their types differ.
fn add_status(members: &mut Members, status: Members, root: &Node<'_>) -> Result<()> {
    let about_status = |rule| Rule::Note(format!("Of `status`: {rule}"));
    members.rules.extend(status.rules.iter().map(about_status));
    for (name, mut reported) in status.attributes {
        match members.attributes.get_mut(&name) {
            None => members.add(root, &name, computed(reported))?,
            Some(given) if given.ty() != reported.ty() => {
                reported.original_name.get_or_insert_with(|| name.clone());
                members.add(root, &format!("status_{name}"), computed(reported))?;
            }
            Some(given) => {
                if given.optional && given.default.is_none() {
                    given.computed = true;
                    given.rules.push(Rule::KeepState);
                }
                given.rules.push(Rule::Note("`status` reports it too.".into()));
            }
        }
    }
    Ok(())
}
