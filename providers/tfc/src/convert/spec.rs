//! Reads a Workspace's `spec` by the schema of `tfc_workspace`.

use std::collections::HashMap;
use std::sync::Arc;

use esker_emit::{Arguments, Expression};
use esker_provider::Provider;
use esker_provider::protocol::{SchemaRequest, ValidateRequest};
use esker_value::schema::{Attribute, Block, Nesting};
use esker_value::{Diagnostic, Diagnostics, Mode, Path, Schema, Span, Type, Value, convert};
use futures_util::FutureExt;

use super::yaml::{Data, Node};
use crate::RESOURCE_TYPE;

pub struct Reader {
    provider: Provider,
    schema: Arc<Schema>,
}

impl Reader {
    pub fn new() -> Result<Self, Diagnostics> {
        let provider = crate::provider();
        // The provider waits for nothing until it is configured.
        let schema =
            provider.schema(SchemaRequest::new(Mode::Managed, RESOURCE_TYPE)).now_or_never();
        let schema = schema.transpose()?.flatten();
        Ok(Self {
            schema: schema.ok_or_else(|| Diagnostic::error("There is no schema"))?,
            provider,
        })
    }

    /// The resource's arguments, in the manifest's order. Whatever `validate` would say of them is
    /// said here, of the manifest's lines.
    pub fn read(&self, spec: &Node, problems: &mut Diagnostics) -> Arguments {
        let mut walk = Walk::default();
        let (body, config) = walk.object(&self.schema.block, spec, &Path::root());
        if walk.problems.is_empty() {
            let request = ValidateRequest::new(Mode::Managed, RESOURCE_TYPE, &config);
            let found = self.provider.validate(request).now_or_never().unwrap_or_default();
            problems.extend(found.map(|problem| walk.locate(problem).or_at(spec.span)));
        }
        problems.extend(walk.problems);
        body
    }
}

/// The operator's spelling of an attribute's name.
fn field_name(attribute: &str) -> String {
    let words = attribute.split('_').enumerate().map(|(at, word)| match (at, word) {
        (0, _) => word.to_owned(),
        (_, "id") => word.to_uppercase(),
        _ => word[..1].to_uppercase() + &word[1..],
    });
    words.collect()
}

#[derive(Default)]
struct Walk {
    problems: Diagnostics,
    spans: HashMap<Path, Span>,
}

impl Walk {
    fn locate(&self, mut problem: Diagnostic) -> Diagnostic {
        let mut path = problem.path.take().unwrap_or_default();
        while !self.spans.contains_key(&path) && path.pop().is_some() {}
        problem.span = self.spans.get(&path).copied();
        problem
    }

    fn object(&mut self, block: &Block, node: &Node, path: &Path) -> (Arguments, Value) {
        self.spans.insert(path.clone(), node.span);
        if !matches!(node.data, Data::Map(_)) {
            return (Arguments::new(), self.misfit(node, "a mapping").1);
        }
        let settable: Vec<_> = block.iter().filter(|(_, it)| it.is_settable()).collect();
        let fields: Vec<String> = settable.iter().map(|(name, _)| field_name(name)).collect();
        self.problems.extend(node.unknown_fields(&fields));
        for (field, _) in fields.iter().zip(&settable).filter(|(_, (_, it))| it.required) {
            if node.get(field).is_none() {
                self.problems
                    .push(Diagnostic::error(format!("`{field}` is missing")).at(node.span));
            }
        }
        let mut values: Vec<_> = block.iter().map(|(name, _)| (name, Value::NULL)).collect();
        let mut body = Arguments::new();
        for (field, node) in node.fields().iter().filter(|it| !matches!(it.1.data, Data::Null)) {
            let Some(at) = fields.iter().position(|known| known == field) else { continue };
            let (name, attribute) = settable[at];
            let (expression, value) = self.attribute(attribute, node, &path.attr(name));
            body.push((name.to_string(), expression));
            values.push((name, value));
        }
        (body, convert(&Value::object(values), block.ty()).unwrap_or(Value::NULL))
    }

    fn attribute(
        &mut self,
        attribute: &Attribute,
        node: &Node,
        path: &Path,
    ) -> (Expression, Value) {
        let element = |walk: &mut Self, node: &Node, path: &Path| match attribute.nested() {
            Some(nested) => {
                let (body, value) = walk.object(&nested.block, node, path);
                (Expression::Object(body), value)
            }
            None => walk.scalar(attribute.ty(), node, path),
        };
        let is_list = match attribute.nested() {
            Some(nested) => nested.nesting == Nesting::List,
            None => attribute.ty().element().is_some(),
        };
        match &node.data {
            _ if !is_list => element(self, node, path),
            Data::List(items) => {
                self.spans.insert(path.clone(), node.span);
                let items =
                    items.iter().enumerate().map(|(at, it)| element(self, it, &path.index(at)));
                let (expressions, values): (Vec<_>, Vec<_>) = items.unzip();
                (Expression::List(expressions), Value::tuple(values))
            }
            _ => self.misfit(node, "a list"),
        }
    }

    /// As strict as a cluster is, since `1.10` or `on` as a string would not be what was written.
    fn scalar(&mut self, ty: Type, node: &Node, path: &Path) -> (Expression, Value) {
        self.spans.insert(path.clone(), node.span);
        match (&node.data, ty == Type::BOOL) {
            (Data::Bool(value), true) => (Expression::Bool(*value), (*value).into()),
            (Data::Text(text), false) => (Expression::Text(text.clone()), text.as_str().into()),
            (_, true) => self.misfit(node, "true or false"),
            (Data::Bool(_) | Data::Number, false) => {
                self.misfit(node, "a string; put it in quotes")
            }
            (_, false) => self.misfit(node, "a string"),
        }
    }

    fn misfit(&mut self, node: &Node, wanted: &str) -> (Expression, Value) {
        self.problems
            .push(Diagnostic::error(format!("The value here must be {wanted}")).at(node.span));
        (Expression::Null, Value::NULL)
    }
}
