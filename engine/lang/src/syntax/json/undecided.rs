//! Properties that are an argument or blocks, whichever the schema says.

use std::sync::{Arc, OnceLock};

use esker_value::schema::{self, Nesting, Syntax};
use esker_value::{Diagnostic, Diagnostics, Value};

use super::grammar::Inside;
use super::node::Node;
use super::strings::{self, Strings, is_template};
use super::{Property, values};
use crate::syntax::{Attribute, Block, Expr, Parsed, errors};

#[derive(Default)]
pub(crate) struct Undecided {
    /// All of one name. Only blocks may have several.
    properties: Vec<Property>,
    /// Why it cannot be an argument.
    pub objection: Option<Diagnostic>,
    /// Whether reading it as a value would give wrong references, should it be blocks.
    refers_as_blocks: bool,
    /// With no label, and with one.
    blocks: [OnceLock<Result<Vec<Block>, Diagnostics>>; 2],
}

impl std::fmt::Debug for Undecided {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Undecided")
    }
}

/// An argument for each name.
pub(super) fn arguments(mut properties: Vec<Property>, errors: &mut Diagnostics) -> Vec<Attribute> {
    properties.sort_by(|a, b| a.name.cmp(&b.name));
    let alike = properties.chunk_by(|a, b| a.name == b.name);
    let mut arguments: Vec<_> = alike.filter_map(|it| errors.keep(argument(it))).collect();
    arguments.sort_by_key(|it| it.name_span.range().start);
    arguments
}

fn argument(properties: &[Property]) -> Result<Attribute, Diagnostics> {
    let first = &properties[0];
    let mut value = match properties.get(1) {
        Some(second) => Err(errors::repeated_argument(&second.name, second.name_span)),
        None => values::expression(&first.value, Strings::Template),
    };
    if !properties.iter().all(|it| it.value.one_or_many().iter().all(could_be_body)) {
        return Ok(first.with_value(value?));
    }
    let mut undecided = Undecided { properties: properties.to_vec(), ..Undecided::default() };
    if value.is_ok() {
        match has_dynamic(&first.value) {
            Ok(found) => undecided.refers_as_blocks = found && undecided.blocks(false).is_ok(),
            Err(error) => value = Err(error),
        }
    }
    let value = value.or_else(|objection| {
        undecided.blocks(false)?;
        (undecided.objection, undecided.refers_as_blocks) = (Some(objection), true);
        Ok::<_, Diagnostics>(Expr::literal(Value::UNKNOWN, first.value.span))
    })?;
    Ok(Attribute { undecided: Some(Arc::new(undecided)), ..first.with_value(value) })
}

fn could_be_body(node: &Node) -> bool {
    let is_name = |key: &Node| strings::literal(key.span).is_ok_and(|name| !is_template(&name));
    node.is_object() && node.entries().all(|(key, _)| is_name(key))
}

/// Whether it holds `dynamic` blocks at any depth, if it is blocks. A comment with references is
/// an error for a value, since those references order nothing.
fn has_dynamic(node: &Node) -> Parsed<bool> {
    let mut found = false;
    for object in node.one_or_many().iter().filter(|it| could_be_body(it)) {
        for property in super::properties(object, "arguments")? {
            if property.name == "//"
                && values::expression(&property.value, Strings::Template)?.has_free_names()
            {
                return Err(Diagnostic::error(
                    "The value of the key `//` cannot contain references here",
                )
                .help("`//` could be a comment in a block, so build the value in `locals` instead")
                .at(property.name_span));
            }
            found |= has_dynamic(&property.value)? || property.is_dynamic();
        }
    }
    Ok(found)
}

impl Undecided {
    fn blocks(&self, is_labelled: bool) -> Result<&[Block], Diagnostics> {
        let labels = usize::from(is_labelled);
        let blocks = self.blocks[labels].get_or_init(|| {
            let written = self.properties.iter().filter(|it| !it.value.one_or_many().is_empty());
            let each = written.map(|it| it.blocks(labels, Inside::Schema));
            Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        });
        blocks.as_deref().map_err(Clone::clone)
    }
}

impl Attribute {
    /// The blocks that a property of a JSON file stands for, if `schema` makes it blocks.
    pub fn as_blocks(&self, schema: &schema::Block) -> Option<Result<&[Block], Diagnostics>> {
        let undecided = self.undecided.as_ref()?;
        let nested = schema.get(&self.name)?.nested()?;
        let is_empty = undecided.properties.iter().all(|it| it.value.one_or_many().is_empty());
        let is_map = nested.nesting == Nesting::Map;
        let is_empty = is_empty || is_map && self.value.as_object().is_some_and(<[_]>::is_empty);
        match nested.syntax {
            Syntax::Attribute => None,
            // Only an argument can tell an empty collection from null.
            Syntax::Either if is_empty => None,
            _ => Some(undecided.blocks(is_map)),
        }
    }

    /// The blocks in which to look for its references, if its value is not the place.
    pub(crate) fn referring_blocks(&self) -> Option<&[Block]> {
        self.undecided.as_ref().filter(|it| it.refers_as_blocks)?.blocks(false).ok()
    }
}
