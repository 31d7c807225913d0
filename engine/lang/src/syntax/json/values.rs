//! JSON values as expressions.

use esker_value::{Diagnostic, Value};
use foldhash::HashMap;

use super::node::Node;
use super::strings::{self, Strings};
use crate::syntax::{Expr, Item, Kind, Parsed, lower};

pub(super) fn expression(node: &Node, strings: Strings) -> Parsed<Expr> {
    let span = node.span;
    let kind = match span.text().as_bytes()[0] {
        b'"' => return strings::expression(span, strings),
        b'{' => Kind::object(items(node, strings)?),
        b'[' => {
            let items = node.one_or_many().iter().map(|item| expression(item, strings));
            Kind::tuple(items.collect::<Parsed<_>>()?)
        }
        b'n' => Kind::Literal(Value::NULL),
        first @ (b't' | b'f') => Kind::Literal((first == b't').into()),
        _ => Kind::Literal(lower::number(span)?.into()),
    };
    Ok(Expr { kind, span })
}

fn items(object: &Node, strings: Strings) -> Parsed<Vec<Item>> {
    let mut seen = HashMap::default();
    let items = object.entries().map(|(key, value)| {
        let key = expression(key, strings)?;
        if let Some(first) = key.as_literal_text().and_then(|it| seen.insert(it.clone(), key.span))
        {
            let error =
                Diagnostic::error("This key appears twice in the same object").help("remove one");
            return Err(error.at(key.span).also(first, "first set here"));
        }
        Ok(Item { key, value: expression(value, strings)?, is_ambiguous: false })
    });
    items.collect()
}
