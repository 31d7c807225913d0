//! What the readers share in putting attributes together.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::limits::{SCHEMA_DEPTH, SCHEMA_WEIGHT};
use esker_value::schema::{
    Attribute, Block, Nested, Nesting, Package, Requirement, Rule, Shape, Syntax, Wording,
};
use esker_value::{Mode, Quoted, Schema, Text, Type, Value, convert_strictly};

use super::node::Node;
use super::snake_case;
use crate::Result;

/// Bounds how deep a file's types go, and how far its references expand.
#[derive(Default)]
pub(super) struct Budget {
    depth: usize,
    weight: usize,
}

impl Budget {
    pub fn enter(&mut self, node: &Node<'_>) -> Result<()> {
        self.depth += 1;
        match self.depth > SCHEMA_DEPTH {
            true => Err(node.fault(format!("types nest deeper than the limit of {SCHEMA_DEPTH}"))),
            false => Ok(()),
        }
    }

    /// Pays for an attribute, but not for those inside it, which have been paid for.
    pub fn leave(&mut self, node: &Node<'_>, attribute: Attribute) -> Result<Attribute> {
        const OVERHEAD: usize = 512;
        let own = attribute.nested().into_iter().flat_map(|it| &it.block.rules);
        let rules = attribute.rules.iter().chain(own).map(|rule| rule.to_string().len());
        self.depth -= 1;
        self.weight += OVERHEAD + attribute.description.len() + rules.sum::<usize>();
        self.weight += attribute.deprecated.as_ref().map_or(0, String::len);
        self.weight += attribute.default.as_ref().map_or(0, Value::weight);
        if self.weight > SCHEMA_WEIGHT {
            let limit = SCHEMA_WEIGHT >> 20;
            return Err(node.fault(format!("the types expand past the limit of {limit} MiB")));
        }
        Ok(attribute)
    }
}

/// The attributes of one object, as they are found.
#[derive(Default)]
pub(super) struct Members {
    pub attributes: BTreeMap<Text, Attribute>,
    pub rules: Vec<Rule>,
}

impl Members {
    pub fn add(&mut self, node: &Node<'_>, name: &str, attribute: Attribute) -> Result<()> {
        match self.attributes.insert(name.into(), attribute) {
            Some(first) => {
                let also = first.original_name.map(|it| format!(", as {} is", Quoted(&it)));
                let (name, also) = (Quoted(name), also.unwrap_or_default());
                Err(node.fault(format!("a second attribute is named {name}{also}")))
            }
            None => Ok(()),
        }
    }

    /// Adds it in snake_case, with the file's spelling beside it.
    pub fn add_respelled(&mut self, node: &Node<'_>, name: &str, mut it: Attribute) -> Result<()> {
        let spelled = snake_case(name);
        it.original_name = (spelled != name).then(|| name.into());
        self.add(node, &spelled, it)
    }
}

impl From<Members> for Block {
    fn from(members: Members) -> Self {
        Self::new(members.attributes).with_rules(members.rules)
    }
}

impl From<Block> for Members {
    fn from(block: Block) -> Self {
        let (attributes, rules) = block.into_parts();
        Self { attributes: attributes.into_iter().collect(), rules }
    }
}

pub(super) fn add_type(
    package: &mut Package,
    node: &Node<'_>,
    (mode, name): (Mode, &str),
    schema: Schema,
) -> Result<()> {
    match package.types.insert((mode, name.into()), Arc::new(schema)) {
        Some(_) => Err(node.fault(format!("a second {} is named {}", mode.noun(), Quoted(name)))),
        None => Ok(()),
    }
}

pub(super) fn plain(ty: Type) -> Attribute {
    Attribute::new(Shape::Plain(ty))
}

pub(super) fn with_rule(mut attribute: Attribute, rule: Rule) -> Attribute {
    attribute.rules.push(rule);
    attribute
}

pub(super) fn integer() -> Attribute {
    with_rule(plain(Type::NUMBER), Rule::Check(Requirement::Whole))
}

/// The types that Pulumi and OpenAPI both have.
pub(super) fn primitive(node: &Node<'_>) -> Result<Attribute> {
    match node.string()? {
        "string" => Ok(plain(Type::STRING)),
        "boolean" => Ok(plain(Type::BOOL)),
        "number" => Ok(plain(Type::NUMBER)),
        "integer" => Ok(integer()),
        _ => Err(node.none_of("string boolean number integer array object")),
    }
}

/// A check of which only the definition is known.
pub(super) fn coded_check(code: impl Into<String>) -> Rule {
    Rule::Check(Requirement::Custom(Wording::Code(code.into())))
}

pub(super) fn nested(nesting: Nesting, syntax: Syntax, block: Block) -> Attribute {
    Attribute::new(Shape::Nested(Nested { nesting, syntax, block }))
}

pub(super) fn object(members: Members) -> Attribute {
    nested(Nesting::Single, Syntax::Attribute, members.into())
}

/// A list, a set or a map of `element`.
pub(super) fn collection(nesting: Nesting, mut element: Attribute) -> Attribute {
    if let Some(default) = element.default.take() {
        element.rules.push(Rule::Default(format!("{default} in each element")));
    }
    let for_each = |rule| match rule {
        Rule::Check(requirement) => Rule::Check(requirement.each()),
        other => other,
    };
    element.rules = element.rules.into_iter().map(for_each).collect();
    match &mut element.shape {
        Shape::Nested(objects) if objects.nesting == Nesting::Single => objects.nesting = nesting,
        _ => {
            let ty = flatten(&mut element);
            element.shape = Shape::Plain(nesting.around(ty));
        }
    }
    element
}

/// Gives the type of an attribute that must do without a schema inside it. What the type cannot
/// say becomes rules of the whole. Names go back to the file's spelling, as there is no place for
/// a second one.
pub(super) fn flatten(whole: &mut Attribute) -> Type {
    whole.sensitive = whole.has_secrets();
    let (nesting, block) = match std::mem::replace(&mut whole.shape, Shape::Plain(Type::DYNAMIC)) {
        Shape::Plain(ty) => return ty,
        Shape::Nested(objects) => (objects.nesting, objects.block),
    };
    let (members, rules) = block.into_parts();
    whole.rules.extend(rules);
    let mut types = Vec::new();
    for (name, mut member) in members {
        let name = member.original_name.take().unwrap_or(name);
        types.push((name.clone(), flatten(&mut member), !member.required));
        member.rules.extend(member.default.map(|it| Rule::Default(it.to_string())));
        member.rules.extend(member.deprecated.map(|it| Rule::Note(format!("Deprecated. {it}"))));
        whole.rules.extend(member.rules.into_iter().map(|rule| match rule {
            Rule::Note(text) => Rule::Note(format!("In `{name}`: {text}")),
            Rule::Opaque(code) => Rule::Opaque(format!("{name}.{code}")),
            other => Rule::Opaque(format!("{name}: {}", other.to_string().replace('`', ""))),
        }));
    }
    nesting.around(Type::object_constraint(types))
}

/// Says who sets an input. One with a default is never required.
pub(super) fn settable(mut attribute: Attribute, is_required: bool) -> Attribute {
    attribute.computed = attribute.default.is_some();
    attribute.required = is_required && !attribute.computed;
    attribute.optional = !attribute.required;
    attribute
}

/// Leaves it, and all in it, to the provider.
pub(super) fn computed(mut attribute: Attribute) -> Attribute {
    (attribute.required, attribute.optional, attribute.computed) = (false, false, true);
    let note = |default| Rule::Note(format!("The service starts it at {default}."));
    attribute.rules.extend(attribute.default.take().map(note));
    if let Shape::Nested(objects) = &mut attribute.shape {
        let (members, rules) = std::mem::take(&mut objects.block).into_parts();
        let members = members.into_iter().map(|(name, it)| (name, computed(it)));
        objects.block = Block::new(members).with_rules(rules);
    }
    attribute
}

/// Takes a default as a file gives it. One that does not fit the type is kept as a rule.
pub(super) fn set_default(attribute: &mut Attribute, default: &Value) {
    match convert_strictly(&respelled(attribute, default), attribute.constraint()) {
        Ok(value) if !value.is_null() => attribute.default = Some(value),
        _ => attribute.rules.push(Rule::Default(default.to_string())),
    }
}

fn respelled(attribute: &Attribute, value: &Value) -> Value {
    let Some(objects) = attribute.nested() else { return value.clone() };
    let object = |value: &Value| {
        let Some(fields) = value.as_fields() else { return value.clone() };
        Value::object(fields.iter().map(|(key, item)| {
            let name =
                if objects.block.get(key).is_some() { key.to_string() } else { snake_case(key) };
            let inner = objects.block.get(&name).map(|member| respelled(member, item));
            (name, inner.unwrap_or_else(|| item.clone()))
        }))
    };
    match (objects.nesting, value.as_fields(), value.as_sequence()) {
        (Nesting::Single, ..) => object(value),
        (_, Some(entries), _) => Value::object(entries.iter().map(|(key, it)| (key, object(it)))),
        (_, _, Some(items)) => Value::tuple(items.iter().map(object)),
        _ => value.clone(),
    }
}
