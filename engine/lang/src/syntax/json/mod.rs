//! The JSON form of the language, lowered to the same tree as the native form.
//!
//! JSON does not show whether a property is an argument or a block. `grammar` says so for what
//! the language defines. What a provider defines stays an argument until a schema is at hand.

mod grammar;
mod node;
mod strings;
#[cfg(test)]
mod tests;
mod undecided;
mod values;

use esker_value::{Diagnostic, Diagnostics, Source, Span, Text};
use grammar::{Inside, Meaning};
use node::Node;
pub(crate) use undecided::Undecided;

use super::{Attribute, Block, Body, Label, Parsed, errors};

/// Parses a `.tf.json` file.
pub(crate) fn parse_json(source: &'static Source) -> Result<Body, Diagnostics> {
    let root = node::read(source)?;
    if !root.is_object() && !root.is_array() {
        let error = Diagnostic::error("The file must contain a JSON object");
        return Err(error
            .help("write `{ \"resource\": … }`, or `{}` for an empty file")
            .at(root.span)
            .into());
    }
    body(&root, Inside::File)
}

/// Parses a `.tftest.json` file.
pub(crate) fn parse_test_json(source: &'static Source) -> Result<Body, Diagnostics> {
    body(&node::read(source)?, Inside::TestFile)
}

/// Parses a `.tfquery.json` file.
pub(crate) fn parse_query_json(source: &'static Source) -> Result<Body, Diagnostics> {
    body(&node::read(source)?, Inside::QueryFile)
}

/// Parses a `.tfmock.json` file.
pub(crate) fn parse_mock_json(source: &'static Source) -> Result<Body, Diagnostics> {
    body(&node::read(source)?, Inside::Mock)
}

/// Parses a CLI configuration file that is written in JSON.
pub fn parse_cli_json(source: &'static Source) -> Result<Body, Diagnostics> {
    body(&node::read(source)?, Inside::CliFile)
}

/// Parses the contents of an `encryption` block that are written in JSON.
pub fn parse_encryption_json(source: &'static Source) -> Result<Body, Diagnostics> {
    body(&node::read(source)?, Inside::Encryption)
}

#[derive(Clone)]
struct Property {
    name: Text,
    name_span: Span,
    value: Node,
}

/// Those of an object, or of each object in an array. `role` says what they are.
fn properties(node: &Node, role: &str) -> Parsed<Vec<Property>> {
    let mut properties = Vec::new();
    for object in node.one_or_many() {
        if !object.is_object() {
            let error = Diagnostic::error(format!("Expected a JSON object of {role}"));
            return Err(error
                .help("write `{ \"NAME\": … }`, or an array of those")
                .at(object.span));
        }
        for (key, value) in object.entries() {
            let name = strings::literal(key.span)?;
            properties.push(Property { name, name_span: key.span, value: value.clone() });
        }
    }
    Ok(properties)
}

fn body(node: &Node, inside: Inside) -> Result<Body, Diagnostics> {
    let (mut body, mut errors, mut undecided) = (Body::default(), Diagnostics::new(), Vec::new());
    for property in properties(node, "arguments and blocks")? {
        match grammar::meaning(inside, &property) {
            Meaning::Comment => {}
            Meaning::Argument(strings) => {
                let value = errors.keep(values::expression(&property.value, strings));
                body.attributes.extend(value.map(|value| property.with_value(value)));
            }
            Meaning::Blocks(labels, inside) => {
                body.blocks
                    .extend(errors.keep(property.blocks(labels, inside)).unwrap_or_default());
            }
            Meaning::Undecided => undecided.push(property),
            // The loader refuses it, and suggests a type.
            Meaning::Unknown => body.blocks.push(Block {
                type_name: property.name,
                labels: Vec::new(),
                body: Body::default(),
                span: property.name_span,
            }),
        }
    }
    body.attributes.extend(undecided::arguments(undecided, &mut errors));
    errors.extend(errors::repeated_arguments(&body));
    errors.or_ok(body)
}

impl Property {
    fn with_value(&self, value: super::Expr) -> Attribute {
        Attribute { name: self.name.clone(), name_span: self.name_span, value, undecided: None }
    }

    /// The blocks that it stands for, if each has so many labels.
    fn blocks(&self, labels: usize, inside: Inside) -> Result<Vec<Block>, Diagnostics> {
        let (mut blocks, mut errors) = (Vec::new(), Diagnostics::new());
        for (labels, content) in self.labelled(labels)? {
            let key = labels.last().map_or(self.name_span, |label| label.span);
            blocks.extend(content.one_or_many().iter().filter_map(|node| {
                Some(Block {
                    type_name: self.name.clone(),
                    labels: labels.clone(),
                    body: errors.keep(body(node, inside))?,
                    span: if content.is_array() { node.opening() } else { key },
                })
            }));
        }
        errors.or_ok(blocks)
    }

    /// What lies under each run of `count` keys.
    fn labelled(&self, count: usize) -> Parsed<Vec<(Vec<Label>, Node)>> {
        let (name, mut level) = (&self.name, vec![(Vec::new(), self.value.clone())]);
        for _ in 0..count {
            for (labels, node) in std::mem::take(&mut level) {
                let inner = properties(&node, &format!("labels for `{name}` blocks"))?;
                if inner.is_empty() {
                    return Err(Diagnostic::error(format!(
                        "A label of a `{name}` block is missing"
                    ))
                    .help("add a property whose name is the label, or remove this value")
                    .at(node.span));
                }
                level.extend(inner.into_iter().map(|it| {
                    let label = Label { text: it.name, span: it.name_span };
                    ([&labels[..], &[label]].concat(), it.value)
                }));
            }
        }
        Ok(level)
    }
}
