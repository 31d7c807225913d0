//! Terraform's provider code specification, version 0.1.

use std::sync::Arc;

use esker_value::schema::{Attribute, Block, Nesting, Package, Rule, Shape, Syntax};
use esker_value::{Mode, Schema, Type};

use super::SchemaFile;
use super::build::{
    Budget, Members, add_type, collection, flatten, integer, nested, object, plain, set_default,
    settable,
};
use super::framework::{self, ELEMENT, Validator};
use super::node::Node;
use crate::Result;

const KINDS: &str = "bool dynamic float32 float64 int32 int64 list list_nested map map_nested \
    number object set set_nested single_nested string";
const SCHEMA_KEYS: &str = "attributes blocks description markdown_description deprecation_message";
const OBJECT_KEYS: &str =
    "attributes blocks validators plan_modifiers custom_type associated_external_type";
const ATTRIBUTE_KEYS: &str = "computed_optional_required optional_required default description \
    markdown_description deprecation_message sensitive validators plan_modifiers custom_type \
    associated_external_type element_type attribute_types nested_object attributes blocks";

pub(super) fn read(root: &Node<'_>) -> Result<SchemaFile> {
    root.only("version provider resources datasources $schema")?;
    let provider = root.need("provider")?;
    let prefix = provider.name("name")?;
    let mut reader = Reader::default();
    let settings = Some(Arc::new(reader.schema(&provider)?));
    let mut package = Package { address: prefix.into(), settings, ..Package::default() };
    for (mode, key) in [(Mode::Managed, "resources"), (Mode::Data, "datasources")] {
        for node in root.items(key)? {
            let name = format!("{prefix}_{}", node.name("name")?);
            add_type(&mut package, &node, (mode, &name), reader.schema(&node)?)?;
        }
    }
    Ok(SchemaFile { packages: vec![package], left_out: Vec::new() })
}

#[derive(Default)]
struct Reader {
    budget: Budget,
    /// The path of what is being read.
    here: Vec<String>,
    /// Rules across attributes, until the object at that path is complete.
    waiting: Vec<(Vec<String>, Rule)>,
}

impl Reader {
    fn schema(&mut self, owner: &Node<'_>) -> Result<Schema> {
        owner.only("name schema")?;
        let Some(node) = owner.get("schema")? else { return Ok(Schema::default()) };
        let mut schema = Schema::new(self.block(&node)?);
        schema.block.rules.extend(node.leftovers(SCHEMA_KEYS)?);
        schema.description = description(&node)?;
        schema.deprecated = node.owned("deprecation_message")?;
        Ok(schema)
    }

    fn block(&mut self, node: &Node<'_>) -> Result<Block> {
        let (mut members, earlier) = (Members::default(), self.waiting.len());
        for (key, syntax) in [("attributes", Syntax::Attribute), ("blocks", Syntax::Blocks)] {
            for item in node.items(key)? {
                let name = item.name("name")?;
                self.here.push(name.into());
                members.add(&item, name, self.attribute(&item, syntax)?)?;
                self.here.pop();
            }
        }
        for (_, rule) in self.waiting.extract_if(earlier.., |(owner, _)| *owner == self.here) {
            members.rules.push(rule);
        }
        Ok(members.into())
    }

    fn attribute(&mut self, item: &Node<'_>, syntax: Syntax) -> Result<Attribute> {
        let (mut attribute, node) = self.typed(item, syntax)?;
        if syntax == Syntax::Blocks && attribute.nested().is_none() {
            return Err(item.fault("a block must be list_nested, set_nested or single_nested"));
        }
        let who = node.get("computed_optional_required")?.or(node.get("optional_required")?);
        (attribute.required, attribute.optional, attribute.computed) = match &who {
            None if syntax == Syntax::Blocks => (false, true, false),
            None => return Err(node.fault("`computed_optional_required` is missing")),
            Some(who) => match who.string()? {
                "required" => (true, false, false),
                "optional" => (false, true, false),
                "computed" => (false, false, true),
                "computed_optional" => (false, true, true),
                _ => return Err(who.none_of("required optional computed computed_optional")),
            },
        };
        attribute.sensitive = node.flag("sensitive")?;
        attribute.description = description(&node)?;
        attribute.deprecated = node.owned("deprecation_message")?;
        if let Some(default) = node.get("default")? {
            read_default(&mut attribute, &default)?;
        }
        Ok(attribute)
    }

    /// Reads `{"string": {…}}` and the like, and also gives the inner object.
    fn typed<'a>(&mut self, item: &Node<'a>, syntax: Syntax) -> Result<(Attribute, Node<'a>)> {
        item.only(&format!("name {KINDS}"))?;
        let [kind] = item.other_keys("name")?[..] else {
            return Err(item.fault("there must be exactly one type, such as `string`"));
        };
        let node = item.need(kind)?;
        self.budget.enter(&node)?;
        let nesting = match kind.trim_end_matches("_nested") {
            "list" => Nesting::List,
            "set" => Nesting::Set,
            "map" => Nesting::Map,
            _ => Nesting::Single,
        };
        let mut attribute = match kind {
            "bool" => plain(Type::BOOL),
            "string" => plain(Type::STRING),
            "dynamic" => plain(Type::DYNAMIC),
            "int32" | "int64" => integer(),
            "float32" | "float64" | "number" => plain(Type::NUMBER),
            "list" | "set" | "map" => {
                collection(nesting, self.typed(&node.need("element_type")?, syntax)?.0)
            }
            "object" => self.object_type(&node)?,
            "single_nested" => nested(nesting, syntax, self.block(&node)?),
            _ => collection(nesting, self.element(&node.need("nested_object")?, syntax)?),
        };
        attribute.rules.extend(self.rules(&node, ATTRIBUTE_KEYS)?);
        Ok((self.budget.leave(&node, attribute)?, node))
    }

    fn object_type(&mut self, node: &Node<'_>) -> Result<Attribute> {
        let mut members = Members::default();
        for item in node.items("attribute_types")? {
            let member = settable(self.typed(&item, Syntax::Attribute)?.0, true);
            members.add(&item, item.name("name")?, member)?;
        }
        let mut attribute = object(members);
        attribute.shape = Shape::Plain(flatten(&mut attribute));
        Ok(attribute)
    }

    fn element(&mut self, node: &Node<'_>, syntax: Syntax) -> Result<Attribute> {
        self.here.push(ELEMENT.into());
        let mut element = nested(Nesting::Single, syntax, self.block(node)?);
        element.rules = self.rules(node, OBJECT_KEYS)?;
        self.here.pop();
        Ok(element)
    }

    fn rules(&mut self, node: &Node<'_>, known: &str) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for modifier in node.items("plan_modifiers")? {
            rules.push(framework::modifier(definition(&modifier)?));
        }
        for validator in node.items("validators")? {
            match framework::validator(definition(&validator)?, &self.here) {
                Validator::Own(checks) => rules.extend(checks),
                Validator::Across(owner, rule) => self.waiting.push((owner, rule)),
            }
        }
        if let Some(custom) = node.get("custom_type")? {
            // It may bring checks and an equality of its own.
            rules.push(Rule::Opaque(format!("custom_type: {}", custom.need("type")?.string()?)));
        }
        if let Some(external) = node.get("associated_external_type")? {
            rules.push(Rule::Note(format!("In Go it is `{}`.", external.need("type")?.string()?)));
        }
        rules.extend(node.leftovers(known)?);
        Ok(rules)
    }
}

fn description(node: &Node<'_>) -> Result<String> {
    Ok(node.owned("description")?.or(node.owned("markdown_description")?).unwrap_or_default())
}

fn definition<'a>(node: &Node<'a>) -> Result<&'a str> {
    Ok(node.need("custom")?.need("schema_definition")?.string()?.trim())
}

fn read_default(attribute: &mut Attribute, node: &Node<'_>) -> Result<()> {
    node.only("static custom")?;
    if let Some(value) = node.get("static")? {
        set_default(attribute, &value.value()?);
        return Ok(());
    }
    let code = definition(node)?;
    match framework::default(code) {
        Some(value) => set_default(attribute, &value),
        None => attribute.rules.push(Rule::Default(code.into())),
    }
    Ok(())
}
