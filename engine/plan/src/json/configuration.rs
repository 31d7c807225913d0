//! The `configuration` of a plan's JSON: each block with its constants and references.

use esker_lang::{
    Body, Config, Expr, ModuleCall, ModuleId, Output, ProviderConfig, Reference, Repetition,
    Resource, Variable,
};
use esker_value::Value;
use esker_value::json::Plain;
use esker_value::schema::{Block, Nesting};
use serde::Serialize;
use serde::ser::Serializer;
use serde_json::value::{RawValue, to_raw_value};

use crate::Plan;

/// JSON in which constants keep every digit, and empty parts are left out.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Json {
    Text(String),
    Flag(bool),
    Count(u64),
    Constant(Box<RawValue>),
    List(Vec<Json>),
    #[serde(serialize_with = "as_map")]
    Object(Vec<(String, Json)>),
}

fn as_map<S: Serializer>(entries: &[(String, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().map(|(key, value)| (key, value)))
}

impl Json {
    const NOTHING: Self = Self::Flag(false);

    /// Fixed fields, of which the empty and the false are left out.
    fn record<const N: usize>(fields: [(&str, Self); N]) -> Self {
        Self::table(fields.into_iter().filter(|(_, value)| match value {
            Self::Text(text) => !text.is_empty(),
            Self::Flag(flag) => *flag,
            Self::List(items) => !items.is_empty(),
            Self::Object(entries) => !entries.is_empty(),
            Self::Count(_) | Self::Constant(_) => true,
        }))
    }

    fn table(entries: impl IntoIterator<Item = (impl ToString, Self)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.to_string(), value)).collect())
    }

    /// A field that stays even if it is empty.
    fn kept(&self) -> Self {
        to_raw_value(self).map_or(Self::NOTHING, Self::Constant)
    }

    fn text(text: Option<impl ToString>) -> Self {
        text.map_or(Self::NOTHING, |text| Self::Text(text.to_string()))
    }

    fn constant(value: Option<&Value>) -> Self {
        value
            .and_then(|value| to_raw_value(&Plain(value)).ok())
            .map_or(Self::NOTHING, Self::Constant)
    }
}

pub(super) fn document(plan: &Plan, config: Option<&Config>) -> Json {
    let Some(config) = config else {
        return Json::record([]);
    };
    let providers = config.providers.iter().map(|it| (provider_key(it), provider(config, it)));
    Json::record([
        ("provider_config", Json::table(providers)),
        ("root_module", Json::kept(&module(plan, config, 0))),
    ])
}

fn provider_key(provider: &ProviderConfig) -> String {
    let (module, name) = (&provider.address.module, &provider.local_name);
    let alias =
        provider.address.alias.as_ref().map(|alias| format!(".{alias}")).unwrap_or_default();
    if module.is_empty() { format!("{name}{alias}") } else { format!("{module}:{name}{alias}") }
}

fn provider(config: &Config, provider: &ProviderConfig) -> Json {
    let required =
        config.modules[provider.module].module.required_providers.get(&provider.local_name);
    Json::record([
        ("name", Json::text(Some(&provider.local_name))),
        ("full_name", Json::text(Some(&provider.address.source))),
        ("alias", Json::text(provider.address.alias.as_ref())),
        ("version_constraint", Json::text(required.and_then(|required| required.version.as_ref()))),
        ("module_address", Json::text(Some(&provider.address.module))),
        (
            "expressions",
            provider.block.as_ref().map_or(Json::NOTHING, |block| body(&block.body, None)),
        ),
    ])
}

fn module(plan: &Plan, config: &Config, id: ModuleId) -> Json {
    let node = &config.modules[id];
    let declared = &node.module;
    let mut resources: Vec<_> = declared.resources.values().collect();
    resources.sort_by_key(|resource| std::cmp::Reverse(resource.id.mode));
    let resources = resources.into_iter().map(|it| {
        resource(plan, it, node.providers.get(&it.provider).map(|slot| &config.providers[*slot]))
    });
    let calls = node.children.iter().map(|(name, child)| {
        (
            name,
            call(
                &declared.calls[name],
                &config.modules[*child].source,
                module(plan, config, *child),
            ),
        )
    });
    Json::record([
        ("outputs", Json::table(declared.outputs.iter().map(|(name, it)| (name, output(it))))),
        ("resources", Json::List(resources.collect())),
        ("module_calls", Json::table(calls)),
        (
            "variables",
            Json::table(declared.variables.iter().map(|(name, it)| (name, variable(it)))),
        ),
    ])
}

fn variable(variable: &Variable) -> Json {
    let ty = variable.ty.filter(|ty| !ty.is_dynamic()).and_then(|ty| to_raw_value(&ty).ok());
    Json::record([
        ("type", ty.map_or(Json::NOTHING, Json::Constant)),
        ("default", Json::constant(variable.default.as_ref())),
        ("description", Json::text(variable.description.as_ref())),
        ("required", Json::Flag(variable.default.is_none())),
        ("sensitive", Json::Flag(variable.sensitive)),
        ("ephemeral", Json::Flag(variable.ephemeral)),
    ])
}

fn output(output: &Output) -> Json {
    Json::record([
        ("sensitive", Json::Flag(output.sensitive)),
        ("ephemeral", Json::Flag(output.ephemeral)),
        ("expression", Json::kept(&expression(&output.value))),
        ("depends_on", depends_on(&output.depends_on)),
        ("description", Json::text(output.description.as_ref())),
    ])
}

fn resource(plan: &Plan, resource: &Resource, provider: Option<&ProviderConfig>) -> Json {
    let (id, schema) = (&resource.id, plan.schema(&resource.id));
    let provisioners = resource.provisioners.iter().map(|provisioner| {
        Json::record([
            ("type", Json::text(Some(provisioner.kind.name()))),
            ("expressions", body(&provisioner.own_arguments(), None)),
        ])
    });
    let [count, for_each] = repetition(&resource.repetition);
    Json::record([
        ("address", Json::text(Some(id))),
        ("mode", to_raw_value(&id.mode).map_or(Json::NOTHING, Json::Constant)),
        ("type", Json::text(Some(&id.type_name))),
        ("name", Json::text(Some(&id.name))),
        ("provider_config_key", Json::text(provider.map(provider_key))),
        ("provisioners", Json::List(provisioners.collect())),
        ("expressions", body(&resource.body, schema.map(|schema| &schema.block))),
        ("schema_version", Json::Count(schema.map_or(0, |schema| schema.version))),
        count,
        for_each,
        ("depends_on", depends_on(&resource.depends_on)),
    ])
}

fn call(call: &ModuleCall, source: &str, module: Json) -> Json {
    let [count, for_each] = repetition(&call.repetition);
    Json::record([
        ("source", Json::text(Some(source))),
        (
            "expressions",
            Json::table(call.arguments.iter().map(|(name, value)| (name, expression(value)))),
        ),
        count,
        for_each,
        ("module", Json::kept(&module)),
        ("depends_on", depends_on(&call.depends_on)),
    ])
}

fn repetition(repetition: &Repetition) -> [(&'static str, Json); 2] {
    let (count, for_each) = match repetition {
        Repetition::Single | Repetition::Enabled(_) => (Json::NOTHING, Json::NOTHING),
        Repetition::Count(expr) => (expression(expr), Json::NOTHING),
        Repetition::ForEach(expr) => (Json::NOTHING, expression(expr)),
    };
    [("count_expression", count), ("for_each_expression", for_each)]
}

fn depends_on(references: &[Reference]) -> Json {
    Json::List(
        references.iter().map(|reference| Json::Text(reference.target.to_string())).collect(),
    )
}

fn expression(expr: &Expr) -> Json {
    Json::record([
        ("constant_value", Json::constant(expr.constant().as_ref())),
        ("references", Json::List(expr.spelled_references().into_iter().map(Json::Text).collect())),
    ])
}

/// `dynamic` blocks are left out, as in Terraform. With no schema, blocks are taken for lists.
fn body(written: &Body, schema: Option<&Block>) -> Json {
    let (mut attributes, mut blocks) = (Vec::new(), Vec::from_iter(&written.blocks));
    for attribute in &written.attributes {
        match schema.and_then(|schema| attribute.as_blocks(schema)?.ok()) {
            Some(more) => blocks.extend(more),
            None => attributes.push((&attribute.name, expression(&attribute.value))),
        }
    }
    blocks.retain(|block| block.type_name != "dynamic");
    blocks.sort_by_key(|block| &block.type_name);
    let blocks = blocks.chunk_by(|a, b| a.type_name == b.type_name).map(|alike| {
        let nested = schema.and_then(|schema| schema.get(&alike[0].type_name)?.nested());
        let inner =
            |block: &esker_lang::Block| body(&block.body, nested.map(|nested| &nested.block));
        let json = match nested.map(|nested| nested.nesting) {
            Some(Nesting::Single) => inner(alike[0]),
            Some(Nesting::Map) => Json::table(
                alike.iter().filter_map(|block| Some((&block.labels.first()?.text, inner(block)))),
            ),
            _ => Json::List(alike.iter().map(|block| inner(block)).collect()),
        };
        (&alike[0].type_name, json)
    });
    Json::table(attributes.into_iter().chain(blocks))
}
