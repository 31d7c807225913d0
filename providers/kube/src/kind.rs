//! One version of one kind of object, and its resource type.

use std::sync::Arc;

use esker_provider::formats::CustomResource;
use esker_provider::{Diagnostic, Result};
use esker_value::schema::{Attribute, Block, Nested, Nesting, Rule, Shape, Syntax};
use esker_value::{Schema, Text, Type, Value};
use serde_json::Value as Json;

use crate::wait;

/// The attributes that are no part of a manifest.
const OWN: [&str; 3] = ["force_conflicts", "id", "wait"];

pub struct Kind {
    pub group: String,
    pub version: String,
    pub name: String,
    pub plural: String,
    pub is_namespaced: bool,
    pub open_api: Json,
    /// The manifest, with every attribute as exact as the CRD has it.
    pub manifest: Block,
    /// What the engine sees.
    pub schema: Arc<Schema>,
}

pub fn attribute(shape: Shape, description: &str, set: impl FnOnce(&mut Attribute)) -> Attribute {
    let mut attribute = Attribute::new(shape);
    attribute.description = description.into();
    set(&mut attribute);
    attribute
}

pub fn optional(ty: Type, description: &str) -> Attribute {
    attribute(Shape::Plain(ty), description, |it| it.optional = true)
}

fn computed(description: &str) -> Attribute {
    attribute(Shape::Plain(Type::STRING), description, |it| it.computed = true)
}

pub fn object<const N: usize>(members: [(&str, Attribute); N]) -> Block {
    Block::new(members.map(|(name, attribute)| (name.into(), attribute)))
}

pub fn single(block: Block) -> Shape {
    Shape::Nested(Nested { nesting: Nesting::Single, syntax: Syntax::Attribute, block })
}

fn metadata(is_namespaced: bool) -> Attribute {
    let identity = |description| {
        attribute(Shape::Plain(Type::STRING), description, |it| {
            (it.required, it.rules) = (true, vec![Rule::Replace]);
        })
    };
    let (mut members, _) = object([
        ("name", identity("The object's name.")),
        ("namespace", identity("The object's namespace.")),
        ("labels", optional(Type::map(Type::STRING), "The object's labels. Labels set by other field managers are left unchanged.")),
        ("annotations", optional(Type::map(Type::STRING), "The object's annotations. Annotations set by other field managers are left unchanged.")),
        ("uid", computed("The unique id that distinguishes the object from earlier objects with the same name.")),
    ])
    .into_parts();
    members.retain(|(name, _)| is_namespaced || name != "namespace");
    attribute(single(Block::new(members)), "The metadata that identifies the object.", |it| {
        it.required = true
    })
}

/// The elements of a collection have one type, so `80` beside `"http"` would become a string. A
/// collection in which values may differ in type is therefore `any`, and is checked by this provider.
fn for_the_engine(block: &Block) -> Vec<(Text, Attribute)> {
    let member = |(name, exact): (&Text, &Attribute)| {
        let mut attribute = exact.clone();
        match exact.nested() {
            _ if !exact.ty().has_dynamic() => {}
            Some(nested) if nested.nesting == Nesting::Single => {
                attribute.shape = single(Block::new(for_the_engine(&nested.block)));
            }
            _ => attribute.shape = Shape::Plain(Type::DYNAMIC),
        }
        (name.clone(), attribute)
    };
    block.iter().map(member).collect()
}

impl Kind {
    pub fn new(resource: CustomResource) -> Result<Self> {
        let CustomResource {
            group,
            version,
            kind,
            plural,
            is_namespaced,
            open_api,
            mut schema,
            ..
        } = resource;
        if let Some(taken) = OWN.iter().find(|name| schema.block.get(name).is_some()) {
            let summary =
                format!("The kind {kind} has a field `{taken}`, but `kube` reserves that name");
            return Err(Diagnostic::error(summary));
        }
        let (mut members, rules) = std::mem::take(&mut schema.block).into_parts();
        members.push(("metadata".into(), metadata(is_namespaced)));
        let manifest = Block::new(members);
        let own = [
            optional(
                Type::BOOL,
                "Whether to take over fields that another field manager has set to different values.",
            ),
            computed(
                "`NAMESPACE/NAME`, or only the name if there is no namespace. This is also the import id.",
            ),
            wait::schema(),
        ];
        let own = OWN.map(Text::from).into_iter().zip(own);
        schema.block =
            Block::new(for_the_engine(&manifest).into_iter().chain(own)).with_rules(rules);
        let schema = Arc::new(schema);
        Ok(Self { group, version, name: kind, plural, is_namespaced, open_api, manifest, schema })
    }
}

/// A part of an object, or null.
pub fn part<'a>(object: &'a Value, names: &[&str]) -> &'a Value {
    static NULL: Value = Value::NULL;
    names.iter().fold(object, |value, name| match value.get(name) {
        Some(inner) => inner,
        None if value.is_unknown() => value,
        None => &NULL,
    })
}

/// The object with another value for one of its attributes, if it has that.
pub fn with_part(object: &Value, names: &[&str], new: Value) -> Value {
    let [name, rest @ ..] = names else { return new };
    let mut items = object.items().to_vec();
    if let Some(at) = object.as_fields().and_then(|fields| fields.position(name)) {
        items[at] = with_part(&items[at], rest, new);
    }
    object.with_items(items)
}

/// `NAMESPACE/NAME`, or the name alone.
pub fn id_of(object: &Value) -> Value {
    let names = ["namespace", "name"].map(|name| part(object, &["metadata", name]));
    if names.iter().any(|name| name.is_unknown()) {
        return Value::unknown(Type::STRING);
    }
    names.iter().filter_map(|name| name.as_str()).collect::<Vec<_>>().join("/").into()
}
