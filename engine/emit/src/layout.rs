//! Builds `hcl-edit`'s tree, with the spaces and line breaks of the standard layout.

use std::fmt;

use esker_value::{Path, Quoted, Step, is_identifier};
use hcl_edit::expr::{
    self, Array, FuncArgs, FuncCall, Object, ObjectKey, ObjectValue, ObjectValueTerminator,
    Traversal, TraversalOperator,
};
use hcl_edit::template::{Element, Interpolation, StringTemplate};
use hcl_edit::{Decor, Decorate, Decorated, Ident, Spanned, structure};
use unicode_segmentation::UnicodeSegmentation;

use crate::syntax::{Arguments, Block, Expression};

const INDENT: &str = "  ";
/// A longer list gets a line for each element.
const WIDEST_LIST: usize = 100;

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        structure::Body::from_iter([block(self, "")]).fmt(f)
    }
}

/// A token that `hcl-edit` writes as it is.
fn verbatim(text: impl fmt::Display) -> Ident {
    Ident::new_unchecked(text.to_string())
}

/// The strings of `hcl-edit` lose a `$` from `$${`, and keep characters that a terminal acts on.
fn string(text: &str) -> Ident {
    verbatim(Quoted(text))
}

fn block(written: &Block, indent: &str) -> structure::Block {
    let inner = format!("{indent}{INDENT}");
    let mut body = structure::Body::new();
    let names = written.arguments.iter().map(|(name, _)| name.clone());
    for ((name, _), (decor, value)) in
        written.arguments.iter().zip(aligned(names, &written.arguments, &inner))
    {
        body.push(structure::Attribute::new(
            Decorated::new(verbatim(name)).decorated(decor),
            value,
        ));
    }
    for nested in &written.blocks {
        let mut nested = block(nested, &inner);
        if !body.is_empty() {
            let prefix = format!("\n{}", nested.decor().prefix().map_or("", |it| &**it));
            nested.decor_mut().set_prefix(prefix);
        }
        body.push(nested);
    }
    match body.is_empty() {
        true => body.set_prefer_oneline(true),
        false => body.decor_mut().set_suffix(indent),
    }
    let mut block = structure::Block::builder(verbatim(&written.type_name))
        .labels(written.labels.iter().map(|label| string(label)))
        .build();
    block.body = body;
    let comment: String = written
        .comment
        .iter()
        .flat_map(|it| it.lines())
        .map(|line| format!("{indent}# {line}\n"))
        .collect();
    block.decorated(Decor::new(comment + indent, ""))
}

/// The spaces around each key, and its value. The `=` of neighbours are aligned if their values take one line.
fn aligned(
    keys: impl Iterator<Item = String>,
    entries: &Arguments,
    indent: &str,
) -> Vec<(Decor, expr::Expression)> {
    let measured = keys
        .zip(entries)
        .map(|(key, (_, value))| (key.graphemes(true).count(), value.is_one_line(), value));
    let measured = Vec::from_iter(measured);
    let runs = measured.chunk_by(|a, b| a.1 && b.1).flat_map(|run| {
        let widest = run.iter().map(|it| it.0).max().unwrap_or_default();
        run.iter().map(move |(width, _, value)| {
            (Decor::new(indent, " ".repeat(widest - width + 1)), expression(value, indent))
        })
    });
    runs.collect()
}

impl Expression {
    pub fn is_one_line(&self) -> bool {
        let is_flat =
            |item: &Expression| !matches!(item, Expression::Object(_)) && item.is_one_line();
        match self {
            Expression::Object(entries) => entries.is_empty(),
            Expression::Call(_, argument) => argument.is_one_line(),
            Expression::List(items) => {
                items.iter().all(is_flat) && (items.len() < 2 || width(self) <= WIDEST_LIST)
            }
            _ => true,
        }
    }
}

/// About how wide it is on one line.
fn width(written: &Expression) -> usize {
    match written {
        Expression::List(items) => items.iter().map(|item| width(item) + 2).sum(),
        Expression::Call(name, argument) => name.len() + 2 + width(argument),
        _ => expression(written, "").to_string().len(),
    }
}

fn expression(written: &Expression, indent: &str) -> expr::Expression {
    let inner = format!("{indent}{INDENT}");
    match written {
        Expression::Null => expr::Expression::null(),
        Expression::Bool(value) => (*value).into(),
        // The numbers of `hcl-edit` have only 64 bits.
        Expression::Number(number) => verbatim(number).into(),
        Expression::Text(text) => string(text).into(),
        Expression::Reference(path) => reference(path),
        Expression::Suffixed(path, suffix) => {
            let start = Interpolation::new(reference(path).decorated(Decor::new("", "")));
            StringTemplate::from_iter([
                start.into(),
                Element::Literal(Spanned::new(suffix.clone())),
            ])
            .into()
        }
        Expression::Call(name, argument) => {
            FuncCall::new(verbatim(name), FuncArgs::from_iter([expression(argument, indent)]))
                .into()
        }
        Expression::List(items) if written.is_one_line() => {
            Array::from_iter(items.iter().map(|it| expression(it, indent))).into()
        }
        Expression::List(items) => {
            let on_own_line =
                |item| expression(item, &inner).decorated(Decor::new(format!("\n{inner}"), ""));
            let mut array = Array::from_iter(items.iter().map(on_own_line));
            array.set_trailing_comma(true);
            array.set_trailing(format!("\n{indent}"));
            array.into()
        }
        Expression::Object(entries) => object(entries, indent).into(),
    }
}

fn object(entries: &Arguments, indent: &str) -> Object {
    let key = |name: &str| match is_identifier(name)
        && !matches!(name, "for" | "null" | "true" | "false")
    {
        true => ObjectKey::Ident(verbatim(name).into()),
        false => ObjectKey::Expression(string(name).into()),
    };
    let shown = entries.iter().map(|(name, _)| {
        if key(name).is_ident() { name.clone() } else { Quoted(name).to_string() }
    });
    let mut object = Object::new();
    for ((name, _), (decor, value)) in
        entries.iter().zip(aligned(shown, entries, &format!("{indent}{INDENT}")))
    {
        let mut key = key(name).decorated(decor);
        key.decor_mut().set_prefix(format!("\n{indent}{INDENT}"));
        let mut value = ObjectValue::new(value);
        value.set_terminator(ObjectValueTerminator::None);
        object.insert(key, value);
    }
    if !object.is_empty() {
        object.set_trailing(format!("\n{indent}"));
    }
    object
}

fn reference(path: &Path) -> expr::Expression {
    let [Step::Attr(root), steps @ ..] = &path[..] else { return expr::Expression::null() };
    let steps = steps.iter().map(|step| match step {
        Step::Attr(name) if is_identifier(name) => {
            TraversalOperator::GetAttr(verbatim(name).into())
        }
        Step::Attr(key) | Step::Key(key) => TraversalOperator::Index(string(key).into()),
        Step::Index(index) => TraversalOperator::Index((*index as u64).into()),
    });
    Traversal::new(verbatim(root), steps.map(Decorated::new).collect()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_has_the_standard_layout() {
        let text = |text: &str| Expression::Text(text.into());
        let arn = Path::root().attr("bucket").attr("logs").key("a b").attr("arn");
        let statement = vec![
            ("for".into(), Expression::Suffixed(arn, "/*".into())),
            ("Sid".into(), text("${x} $${y}\u{202e}")),
        ];
        let policy = Expression::List(vec![Expression::Object(statement)]);
        let arguments = vec![
            ("name".into(), text("a")),
            ("zones".into(), Expression::List(vec![text("x"), Expression::Null])),
            ("policy".into(), Expression::Call("jsonencode", Box::new(policy))),
            ("n".into(), Expression::Object(Vec::new())),
        ];
        let mut block = Block::new("resource", ["t", "n"], arguments);
        block.blocks.push(Block::new("empty", [], Vec::new()));
        block.blocks.push(Block {
            comment: vec!["Why.".into()],
            ..Block::new("disk", ["k"], vec![("a".into(), Expression::Bool(true))])
        });
        let expected = r#"resource "t" "n" {
  name  = "a"
  zones = ["x", null]
  policy = jsonencode([
    {
      "for" = "${bucket.logs["a b"].arn}/*"
      Sid   = "$${x} $$${y}\u202e"
    },
  ])
  n = {}

  empty {}

  # Why.
  disk "k" {
    a = true
  }
}
"#;
        assert_eq!(block.to_string(), expected);
    }
}
