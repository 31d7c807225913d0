//! Checks that a declared schema makes sense, and splits it into plain data and behaviour.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::schema::{self, Attribute, Block, Nested, Nesting, Shape, Syntax};
use esker_value::{
    Diagnostic, Path, ProviderSource, Schema, Text, Type, convert_strictly, is_identifier,
};

use super::attr::{Attr, Behaviour};
use super::rule::Rule;
use super::{Mover, SchemaBuilder, Upgrader};
use crate::Result;
use crate::layout::{Field, Layout};

/// A schema that is ready for use.
pub(crate) struct Spec {
    pub schema: Arc<Schema>,
    pub layout: Layout,
    pub upgraders: BTreeMap<u64, Upgrader>,
    pub movers: Vec<Mover>,
}

/// Where in a schema an attribute is.
#[derive(Clone)]
struct SchemaPosition {
    path: Path,
    in_resource: bool,
    in_collection: bool,
}

impl SchemaPosition {
    fn fault(&self, reason: impl AsRef<str>) -> Diagnostic {
        let reason = reason.as_ref();
        match self.path.is_empty() {
            true => Diagnostic::error(reason),
            false => Diagnostic::error(format!("at `{}`, {reason}", self.path)),
        }
    }

    fn refuse_any(&self, faults: &[(bool, &str)]) -> Result<()> {
        faults.iter().find(|(found, _)| *found).map_or(Ok(()), |(_, why)| Err(self.fault(why)))
    }
}

pub(crate) fn compile(mut builder: SchemaBuilder, in_resource: bool) -> Result<Spec> {
    let position = SchemaPosition { path: Path::root(), in_resource, in_collection: false };
    let upgraders = std::mem::take(&mut builder.upgraders);
    let too_new = upgraders.keys().any(|from| *from >= builder.version);
    position.refuse_any(&[
        (too_new, "an upgrader starts from a version that is not below the schema's"),
        (!in_resource && builder.version > 0, "only a resource has a version"),
        (!in_resource && !builder.movers.is_empty(), "only a resource can be moved to"),
        (
            builder.movers.iter().any(|it| it.source.parse::<ProviderSource>().is_err()),
            "`moved_from` names a provider that is not `namespace/name`",
        ),
    ])?;
    let layout = layout(builder.attrs, builder.rules, &position)?;
    let mut schema = Schema::new(block(&layout));
    schema.version = builder.version;
    schema.description = builder.description;
    schema.deprecated = builder.deprecated;
    schema.strict = true;
    Ok(Spec { schema: Arc::new(schema), layout, upgraders, movers: builder.movers })
}

fn block(layout: &Layout) -> Block {
    let rules = layout.rules.iter().map(|it| schema::Rule::Across(it.relation(), it.names.clone()));
    Block::new(layout.fields.iter().map(|field| (field.name.clone(), field.data.clone())))
        .with_rules(rules.collect())
}

fn layout(
    mut attrs: Vec<(String, Attr)>,
    rules: Vec<Rule>,
    position: &SchemaPosition,
) -> Result<Layout> {
    attrs.sort_by(|a, b| a.0.cmp(&b.0));
    let mut fields: Vec<Field> = Vec::new();
    for (name, attr) in attrs {
        let name = Text::from(name);
        let position = SchemaPosition { path: position.path.attr(&name), ..position.clone() };
        position.refuse_any(&[
            (!is_identifier(&name), "the name is not an identifier"),
            (fields.last().is_some_and(|last| last.name == name), "the name is used twice"),
        ])?;
        fields.push(field(name, attr, &position)?);
    }
    let layout = Layout::new(fields, rules);
    check_references(&layout, position)?;
    Ok(layout)
}

fn check_references(layout: &Layout, position: &SchemaPosition) -> Result<()> {
    let nameless = layout.rules.iter().any(|rule| rule.names.is_empty());
    position.refuse_any(&[(nameless, "a rule names no attribute")])?;
    let ruled = layout.rules.iter().flat_map(|rule| &rule.names).map(String::as_str);
    let copied = layout.fields.iter().filter_map(|field| field.data.copy_of.as_deref());
    match ruled.chain(copied).find(|name| layout.route(name).is_none()) {
        None => Ok(()),
        Some(name) => Err(position
            .fault(format!("a rule names `{name}`, which is not an attribute"))
            .suggest(name, layout.fields.iter().map(|field| &field.name))),
    }
}

fn field(name: Text, attr: Attr, position: &SchemaPosition) -> Result<Field> {
    let Attr { mut data, objects, syntax, behaviour } = attr;
    let mut nested = None;
    if let Some((nesting, inner)) = objects {
        let is_versioned =
            inner.version > 0 || !inner.upgraders.is_empty() || !inner.movers.is_empty();
        position.refuse_any(&[(is_versioned, "a nested object has no version of its own")])?;
        let in_collection = position.in_collection || nesting != Nesting::Single;
        let layout = layout(
            inner.attrs,
            inner.rules,
            &SchemaPosition { in_collection, ..position.clone() },
        )?;
        data.shape = Shape::Nested(Nested { nesting, syntax, block: block(&layout) });
        data.deprecated = data.deprecated.or(inner.deprecated);
        data.optional |= syntax == Syntax::Blocks && !data.required;
        nested = Some((nesting, layout));
    }
    check_attribute(&data, syntax, &behaviour, position)?;
    if let Some(default) = &data.default {
        let converted = convert_strictly(default, data.constraint())
            .map_err(|error| position.fault(format!("the default does not fit: {error}")))?;
        data.default = Some(converted);
    }
    data.rules = rules_of(&behaviour);
    let field = Field { name, ty: data.ty(), data, nested, behaviour };
    match crate::validate::default_fault(&field) {
        Some(error) => Err(position.fault(format!("the default is not valid: {}", error.summary))),
        None => Ok(field),
    }
}

fn check_attribute(
    it: &Attribute,
    syntax: Syntax,
    code: &Behaviour,
    position: &SchemaPosition,
) -> Result<()> {
    let keeps_state = code.modifiers.iter().any(|modifier| modifier.keeps_state());
    let plans = !code.modifiers.is_empty() || code.equality.is_some() || code.state_func.is_some();
    let is_open = it.default.as_ref().is_some_and(|value| value.is_null() || value.has_unknown());
    position.refuse_any(&[
        (!it.is_settable() && !it.computed, "it must be required, optional or computed"),
        (
            it.required && (it.optional || it.computed),
            "what is required cannot be optional or computed, or have a default",
        ),
        (is_open, "a default must be known and not null"),
        (syntax != Syntax::Either && it.nested().is_none(), "only nested objects have a syntax"),
        (syntax == Syntax::Blocks && it.computed, "blocks cannot be computed or have a default"),
        (
            position.in_collection && it.ty().has_dynamic(),
            "a collection's objects cannot hold `any`",
        ),
        (
            plans && !position.in_resource,
            "only a resource has modifiers, state functions and equalities",
        ),
        (
            keeps_state && (!it.computed || it.default.is_some()),
            "UseStateForUnknown needs a computed attribute with no default",
        ),
        (code.state_func.is_some() && it.ty() != Type::STRING, "a state function needs a string"),
    ])?;
    let fault = code.validators.iter().find_map(|validator| validator.fault(it.ty()));
    fault.map_or(Ok(()), |reason| Err(position.fault(reason)))
}

fn rules_of(behaviour: &Behaviour) -> Vec<schema::Rule> {
    (behaviour.modifiers.iter().map(|it| it.rule()))
        .chain(behaviour.state_func.iter().map(|_| schema::Rule::StateFunc))
        .chain(behaviour.equality.iter().map(|it| schema::Rule::Equality(it.description.clone())))
        .chain(behaviour.validators.iter().map(|it| it.rule()))
        .collect()
}
