//! Pulumi's package schema. Its functions become data sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_value::schema::{Attribute, Nesting, Package, Requirement, Rule, Shape};
use esker_value::{Mode, Quoted, Schema, Type};

use super::build::{
    Budget, Members, add_type, coded_check, collection, computed, object, plain, primitive,
    set_default, settable, with_rule,
};
use super::node::Node;
use super::{SchemaFile, snake_case};
use crate::Result;

// `language`, `plain` and the like shape the generated SDKs, and no values.
const PROPERTY_KEYS: &str = "type $ref items additionalProperties oneOf discriminator description \
    const default defaultInfo deprecationMessage secret replaceOnChanges willReplaceOnChanges \
    language plain";
const TYPE_KEYS: &str =
    "type description properties required enum language plain isOverlay overlaySupportedLanguages";
const RESOURCE_KEYS: &str = "type description deprecationMessage properties required \
    inputProperties requiredInputs inputs outputs stateInputs aliases methods isComponent language \
    plain plainInputs multiArgumentInputs isOverlay overlaySupportedLanguages";

pub(super) fn read(root: &Node<'_>) -> Result<SchemaFile> {
    let prefix = root.name("name")?;
    let types = root.entries("types")?.into_iter().collect();
    let mut reader = Reader { types, budget: Budget::default(), open: Vec::new() };
    let settings = Some(Arc::new(reader.settings(root)?));
    let mut package = Package { address: prefix.into(), settings, ..Package::default() };
    let mut left_out = Vec::new();
    for (token, node) in root.entries("resources")? {
        let inputs = reader.members(&node, "inputProperties", "requiredInputs")?;
        let members = reader.with_outputs(inputs, &node)?;
        let name = type_name(token, Mode::Managed, &node)?;
        add_type(&mut package, &node, (Mode::Managed, &name), schema(members, &node)?)?;
    }
    for (token, node) in root.entries("functions")? {
        if node.json["inputs"]["properties"].get("__self__").is_some() {
            left_out.push(format!("the method {}", Quoted(token)));
            continue;
        }
        let name = type_name(token, Mode::Data, &node)?;
        add_type(
            &mut package,
            &node,
            (Mode::Data, &name),
            schema(reader.function(&node)?, &node)?,
        )?;
    }
    Ok(SchemaFile { packages: vec![package], left_out })
}

/// `aws:s3/bucket:Bucket` is `aws_s3_bucket`, and the function `aws:index:getRegion` is `aws_region`.
fn type_name(token: &str, mode: Mode, node: &Node<'_>) -> Result<String> {
    let [package, module, member] = token.split(':').collect::<Vec<_>>()[..] else {
        return Err(node.fault("the token must be `package:module:name`"));
    };
    let module = match module.rsplit_once('/') {
        Some((module, file)) if file.eq_ignore_ascii_case(member) => module,
        _ => module,
    };
    let member = snake_case(member);
    let member = member.strip_prefix("get_").filter(|_| mode == Mode::Data).unwrap_or(&member);
    Ok(match module {
        "" | "index" => format!("{}_{member}", snake_case(package)),
        _ => format!("{}_{}_{member}", snake_case(package), snake_case(module)),
    })
}

fn schema(mut members: Members, node: &Node<'_>) -> Result<Schema> {
    members.rules.extend(node.leftovers(RESOURCE_KEYS)?);
    if node.flag("isComponent")? {
        members.rules.push(Rule::Note("It is a component, made of other resources.".into()));
    }
    if node.get("aliases")?.is_some() {
        members.rules.push(Rule::Note(format!("It had other names: `{}`.", node.json["aliases"])));
    }
    let mut schema = Schema::new(members.into());
    schema.description = node.owned("description")?.unwrap_or_default();
    schema.deprecated = node.owned("deprecationMessage")?;
    Ok(schema)
}

struct Reader<'a> {
    types: BTreeMap<&'a str, Node<'a>>,
    budget: Budget,
    /// The named types that are being expanded.
    open: Vec<String>,
}

impl Reader<'_> {
    /// The provider's inputs, and the package's configuration variables, which mostly repeat them.
    fn settings(&mut self, root: &Node<'_>) -> Result<Schema> {
        let mut members = Members::default();
        for (part, properties, required) in
            [("config", "variables", "defaults"), ("provider", "inputProperties", "requiredInputs")]
        {
            if let Some(node) = root.get(part)? {
                members.attributes.extend(self.members(&node, properties, required)?.attributes);
            }
        }
        let mut schema = Schema::new(members.into());
        schema.description = root.owned("description")?.unwrap_or_default();
        Ok(schema)
    }

    fn function(&mut self, node: &Node<'_>) -> Result<Members> {
        let inputs = node.get("inputs")?.map(|it| self.members(&it, "properties", "required"));
        let mut inputs = inputs.transpose()?.unwrap_or_default();
        match node.get("outputs")? {
            Some(outputs) if outputs.get("properties")?.is_some() => {
                return self.with_outputs(inputs, &outputs);
            }
            Some(single) if !single.other_keys("description required")?.is_empty() => {
                inputs.add(&single, "result", computed(self.property(&single)?))?;
            }
            _ => {}
        }
        Ok(inputs)
    }

    fn with_outputs(&mut self, mut inputs: Members, node: &Node<'_>) -> Result<Members> {
        let outputs = self.members(node, "properties", "required")?;
        // What is always there afterwards, though it need not be given, the provider fills in.
        for (name, output) in &outputs.attributes {
            if let Some(input) = inputs.attributes.get_mut(name) {
                input.computed |= input.optional && output.required;
            }
        }
        Ok(merged(inputs, outputs))
    }

    fn members(&mut self, node: &Node<'_>, properties: &str, required: &str) -> Result<Members> {
        let mut required: BTreeSet<&str> = node.strings(required)?.into_iter().collect();
        let mut members = Members::default();
        for (name, property) in node.entries(properties)? {
            let attribute = settable(self.property(&property)?, required.remove(name));
            members.add_respelled(&property, name, attribute)?;
        }
        members.rules.extend(required.iter().map(|name| Rule::Opaque(format!("required: {name}"))));
        Ok(members)
    }

    fn property(&mut self, node: &Node<'_>) -> Result<Attribute> {
        self.budget.enter(node)?;
        let mut attribute = self.shape(node)?;
        attribute.description = node.owned("description")?.unwrap_or(attribute.description);
        attribute.deprecated = node.owned("deprecationMessage")?;
        attribute.sensitive |= node.flag("secret")?;
        if node.flag("replaceOnChanges")? || node.flag("willReplaceOnChanges")? {
            attribute.rules.push(Rule::Replace);
        }
        if let Some(constant) = node.get("const")? {
            attribute.rules.push(Rule::Check(Requirement::one_of([constant.value()?])));
        }
        if let Some(default) = node.get("default")? {
            set_default(&mut attribute, &default.value()?);
        }
        if let Some(info) = node.get("defaultInfo")? {
            let names = info.strings("environment")?.into_iter().filter(|name| !name.is_empty());
            attribute.rules.extend(names.map(|name| Rule::Default(format!("${name}"))));
        }
        attribute.rules.extend(node.leftovers(PROPERTY_KEYS)?);
        self.budget.leave(node, attribute)
    }

    fn shape(&mut self, node: &Node<'_>) -> Result<Attribute> {
        if let Some(reference) = node.get("$ref")? {
            return self.referenced(&reference);
        }
        if node.get("oneOf")?.is_some() {
            let union = node.get("type")?.map_or(Ok(plain(Type::DYNAMIC)), |it| primitive(&it))?;
            let mut union = with_rule(union, coded_check(node.quote("oneOf")));
            union.rules.extend(
                node.get("discriminator")?.map(|_| coded_check(node.quote("discriminator"))),
            );
            return Ok(union);
        }
        let ty = node.need("type")?;
        match (ty.string()?, node.get("additionalProperties")?) {
            ("array", _) => Ok(collection(Nesting::List, self.property(&node.need("items")?)?)),
            ("object", Some(element)) => Ok(collection(Nesting::Map, self.property(&element)?)),
            ("object", None) => Ok(plain(Type::map(Type::STRING))),
            _ => primitive(&ty),
        }
    }

    fn referenced(&mut self, reference: &Node<'_>) -> Result<Attribute> {
        let (target, any) = (reference.string()?, plain(Type::DYNAMIC));
        let Some(token) = target.strip_prefix("#/types/") else {
            return Ok(match target {
                "pulumi.json#/Any" | "pulumi.json#/Json" => any,
                _ => with_rule(any, coded_check(format!("$ref: {target}"))),
            });
        };
        let token = percent_encoding::percent_decode_str(token).decode_utf8_lossy().into_owned();
        let Some(node) = self.types.get(&*token).cloned() else {
            let error = reference.fault(format!("the type {} is not defined", Quoted(&token)));
            return Err(error.suggest(&token, self.types.keys()));
        };
        if self.open.contains(&token) {
            let again =
                with_rule(any, Rule::Note("It has the type of an object around it.".into()));
            return Ok(with_rule(again, coded_check(format!("$ref: {target}"))));
        }
        self.open.push(token);
        let mut attribute = match node.get("enum")? {
            Some(_) => enumeration(&node)?,
            None => object(self.members(&node, "properties", "required")?),
        };
        self.open.pop();
        attribute.description = node.owned("description")?.unwrap_or_default();
        attribute.rules.extend(node.leftovers(TYPE_KEYS)?);
        self.budget.enter(&node)?;
        self.budget.leave(&node, attribute)
    }
}

fn enumeration(node: &Node<'_>) -> Result<Attribute> {
    let (mut attribute, mut values) = (primitive(&node.need("type")?)?, Vec::new());
    for choice in node.items("enum")? {
        let value = choice.need("value")?.value()?;
        if let Some(advice) = choice.text("deprecationMessage")? {
            attribute.rules.push(Rule::Note(format!("{value} is deprecated: {advice}")));
        }
        values.push(value);
    }
    attribute.rules.insert(0, Rule::Check(Requirement::one_of(values)));
    Ok(attribute)
}

/// Adds to the inputs what only the outputs have, at every depth.
fn merged(mut inputs: Members, outputs: Members) -> Members {
    for (name, output) in outputs.attributes {
        let Some(input) = inputs.attributes.get_mut(&name) else {
            inputs.attributes.insert(name, computed(output));
            continue;
        };
        input.sensitive |= output.sensitive;
        if output.rules.contains(&Rule::Replace) && !input.rules.contains(&Rule::Replace) {
            input.rules.push(Rule::Replace);
        }
        let (ty, is_same_type) = (output.ty(), output.ty() == input.ty());
        match (&mut input.shape, output.shape) {
            (Shape::Nested(given), Shape::Nested(found)) if given.nesting == found.nesting => {
                let block = std::mem::take(&mut given.block);
                given.block = merged(block.into(), found.block.into()).into();
            }
            _ if is_same_type => {}
            _ => input.rules.push(Rule::Opaque(format!("output type: {}", ty.describe()))),
        }
    }
    inputs
}
