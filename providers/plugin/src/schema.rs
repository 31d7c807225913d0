//! A provider's schema as Esker's.

use esker_provider::Result;
use esker_value::schema::{
    Attribute, Block, Measure, Nested, Nesting, Requirement, Rule, Shape, Syntax,
};
use esker_value::{Diagnostic, Schema, Text, Type, TypeKind};
use prost::Message;

use crate::wire::{Protocol, schema as wire};

const GROUP: i32 = 5;

type NamedAttribute = (Text, Attribute);

pub fn decode(encoded: &[u8], protocol: Protocol) -> Result<Schema> {
    let wire::Schema { version, block: top } = Message::decode(encoded)?;
    let top = top.unwrap_or_default();
    let mut schema = Schema::new(block(&top, protocol)?);
    schema.version = version.try_into()?;
    schema.deprecated = top.deprecated.then_some(top.deprecation);
    schema.description = top.description;
    Ok(schema)
}

fn block(block: &wire::Block, protocol: Protocol) -> Result<Block> {
    let mut members = attributes(&block.attributes, protocol)?;
    // Only the older SDK lets a list of objects be written as blocks, and it has none of these.
    let is_modern = |(_, attribute): &NamedAttribute| match attribute.shape {
        Shape::Nested(_) => true,
        Shape::Plain(ty) => match ty.kind() {
            TypeKind::Map(element) => element.as_object().is_some(),
            kind => matches!(kind, TypeKind::Object(_) | TypeKind::Tuple(_)),
        },
    };
    if !members.iter().any(is_modern) {
        let settable = members.iter_mut().filter(|(_, attribute)| attribute.is_settable());
        settable
            .for_each(|(_, attribute)| attribute.shape = also_as_blocks(attribute.constraint()));
    }
    for nested in &block.blocks {
        members.push((nested.name.as_str().into(), nested_block(nested, protocol)?));
    }
    Ok(Block::new(members))
}

fn also_as_blocks(ty: Type) -> Shape {
    let (nesting, object) = match ty.kind() {
        TypeKind::List(element) => (Nesting::List, element.as_object()),
        TypeKind::Set(element) => (Nesting::Set, element.as_object()),
        _ => return Shape::Plain(ty),
    };
    let Some(object) = object else { return Shape::Plain(ty) };
    let member = |(name, ty): (&Text, Type)| {
        let mut attribute = Attribute::new(also_as_blocks(ty));
        attribute.optional = true;
        (name.clone(), attribute)
    };
    let block = Block::new(object.iter().map(member));
    Shape::Nested(Nested { nesting, syntax: Syntax::Either, block })
}

fn attributes(encoded: &[Vec<u8>], protocol: Protocol) -> Result<Vec<NamedAttribute>> {
    encoded.iter().map(|encoded| attribute(encoded, protocol)).collect()
}

fn attribute(encoded: &[u8], protocol: Protocol) -> Result<NamedAttribute> {
    let common = wire::Attribute::decode(encoded)?;
    let rest = match protocol {
        Protocol::Six => wire::AttributeOfSix::decode(encoded)?,
        Protocol::Five => {
            let wire::AttributeOfFive { write_only, deprecation } = Message::decode(encoded)?;
            wire::AttributeOfSix { nested: None, write_only, deprecation }
        }
    };
    let mut attribute = Attribute::new(match rest.nested {
        None => Shape::Plain(Type::from_json(&common.ty)?),
        Some(nested) => Shape::Nested(Nested {
            nesting: nesting(nested.nesting, &common.name)?,
            syntax: Syntax::Attribute,
            block: Block::new(attributes(&nested.attributes, protocol)?),
        }),
    });
    attribute.description = common.description;
    attribute.required = common.required;
    attribute.optional = common.optional;
    attribute.computed = common.computed;
    attribute.sensitive = common.sensitive;
    attribute.write_only = rest.write_only;
    attribute.deprecated = common.deprecated.then_some(rest.deprecation);
    Ok((common.name.into(), attribute))
}

fn nested_block(nested: &wire::NestedBlock, protocol: Protocol) -> Result<Attribute> {
    let (nesting, empty) = (nesting(nested.nesting, &nested.name)?, wire::Block::default());
    let inner = nested.block.as_ref().unwrap_or(&empty);
    let block = block(inner, protocol)?;
    let mut attribute =
        Attribute::new(Shape::Nested(Nested { nesting, syntax: Syntax::Blocks, block }));
    attribute.description.clone_from(&inner.description);
    attribute.deprecated = inner.deprecated.then(|| inner.deprecation.clone());
    attribute.is_group = nested.nesting == GROUP;
    attribute.required = nested.min_items > 0;
    attribute.optional = !attribute.required;
    let [least, most] = [nested.min_items, nested.max_items].map(|it| (it > 0).then(|| it.into()));
    if nesting != Nesting::Single && (least.is_some() || most.is_some()) {
        attribute.rules.push(Rule::Check(Requirement::within(Measure::Size, least, most)));
    }
    Ok(attribute)
}

fn nesting(number: i32, name: &str) -> Result<Nesting> {
    Ok(match number {
        1 | GROUP => Nesting::Single,
        2 => Nesting::List,
        3 => Nesting::Set,
        4 => Nesting::Map,
        _ => {
            let summary = format!("Esker does not support the nesting mode {number} of `{name}`");
            return Err(Diagnostic::error(summary));
        }
    })
}
