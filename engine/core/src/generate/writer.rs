//! From a draft's values to the expressions and nested blocks of its `resource` block.

use esker_emit::{Arguments, Block, Expression};
use esker_lang::implied_provider;
use esker_value::schema::{self, Attribute, Nested, Nesting, Syntax};
use esker_value::{Path, SecretFinder, Step, Value};

use super::referents::{Referents, Referrer};
use super::variables::SecretVariables;
use crate::drafting::{Draft, JsonText};

/// A provider's argument or block of such a name has to stand in a `_` block.
const META_ARGUMENTS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

pub(super) struct Writer {
    referents: Referents,
    variables: SecretVariables,
}

struct BlockWriter<'a> {
    draft: &'a Draft,
    referrer: Referrer<'a>,
    variables: &'a mut SecretVariables,
    own_secrets: SecretFinder,
}

impl Writer {
    pub fn new(referents: Referents, variables: SecretVariables) -> Self {
        Self { referents, variables }
    }

    pub fn resource(&mut self, draft: &Draft) -> Block {
        let (resource, own_secrets) = (&draft.block.resource, SecretVariables::finder_for(draft));
        let mut writer = BlockWriter {
            draft,
            referrer: self.referents.for_block(&draft.block),
            variables: &mut self.variables,
            own_secrets,
        };
        let mut block = writer.body(&draft.block.ty.schema.block, &draft.config, &Path::root());
        (block.type_name, block.labels) = (
            "resource".into(),
            vec![resource.id.type_name.to_string(), resource.id.name.to_string()],
        );

        let mut escaped = Block::new(
            "_",
            [],
            block.arguments.extract_if(.., |it| META_ARGUMENTS.contains(&&*it.0)).collect(),
        );
        escaped
            .blocks
            .extend(block.blocks.extract_if(.., |it| META_ARGUMENTS.contains(&&*it.type_name)));
        block
            .blocks
            .extend(Some(escaped).filter(|it| !it.arguments.is_empty() || !it.blocks.is_empty()));
        if resource.provider != implied_provider(&resource.id.type_name) {
            block.arguments.insert(
                0,
                (
                    "provider".into(),
                    Expression::reference(resource.provider.to_string().split('.')),
                ),
            );
        }
        if !draft.ignored.is_empty() {
            let paths = draft
                .ignored
                .iter()
                .map(|path| Expression::Reference(writer.up_to_secret_key(path)));
            let mut lifecycle = Block::new(
                "lifecycle",
                [],
                vec![("ignore_changes".into(), Expression::List(paths.collect()))],
            );
            lifecycle
                .comment
                .push("The provider does not read these back as they are written.".into());
            block.blocks.push(lifecycle);
        }
        let notes = draft.placeholders.iter().map(|it| {
            format!("`{it}` is a placeholder, because the provider needs it and cannot read it.")
        });
        block.comment = notes.collect();
        block
    }

    pub fn into_variables(self) -> SecretVariables {
        self.variables
    }
}

impl BlockWriter<'_> {
    /// A block with no type or labels yet. `route` has the names that lead to `object`.
    fn body(&mut self, schema: &schema::Block, object: &Value, route: &Path) -> Block {
        let mut block = Block::default();
        for ((name, attribute), value) in
            schema.iter().zip(object.items()).filter(|((_, it), value)| is_set(it, value))
        {
            let route = route.attr(name);
            let Some(nested) =
                attribute.nested().filter(|it| self.takes_blocks(attribute, it, value))
            else {
                block.arguments.push((name.to_string(), self.argument(attribute, value, &route)));
                continue;
            };
            for (at, object) in nested.objects(value).iter().enumerate() {
                let keys = value.as_fields().filter(|_| nested.nesting == Nesting::Map);
                let (label, body) =
                    (keys.map(|it| &it.keys()[at]), self.body(&nested.block, object, &route));
                block.blocks.push(match label {
                    Some(label) if self.is_secret(label) => {
                        let label = self.variable(&label.clone().into(), &route);
                        labelled_by(label, name, body)
                    }
                    _ => {
                        let labels = label.map(ToString::to_string).into_iter().collect();
                        Block { type_name: name.to_string(), labels, ..body }
                    }
                });
            }
        }
        long_values_last(&mut block.arguments);
        block
    }

    fn takes_blocks(&self, attribute: &Attribute, nested: &Nested, value: &Value) -> bool {
        let objects = nested.objects(value);
        let needs_expression = attribute.sensitive
            || objects.is_empty()
            || objects.iter().any(Value::is_null)
            || self.has_secret_label(nested, value);
        nested.syntax == Syntax::Blocks || (nested.syntax == Syntax::Either && !needs_expression)
    }

    fn argument(&mut self, attribute: &Attribute, value: &Value, route: &Path) -> Expression {
        match attribute.nested() {
            _ if attribute.sensitive || attribute.write_only => self.variable(value, route),
            Some(nested) if self.has_secret_label(nested, value) => self.variable(value, route),
            Some(nested) if nested.nesting == Nesting::Single => {
                self.object(&nested.block, value, route)
            }
            Some(nested) => {
                Expression::around(value, &mut |object| self.object(&nested.block, object, route))
            }
            None => self.expression(value, route),
        }
    }

    fn object(&mut self, schema: &schema::Block, object: &Value, route: &Path) -> Expression {
        let set = schema.iter().zip(object.items()).filter(|(_, value)| !value.is_null());
        let entries = set.map(|((name, attribute), value)| {
            (name.to_string(), self.argument(attribute, value, &route.attr(name)))
        });
        let mut entries = Vec::from_iter(entries);
        long_values_last(&mut entries);
        if object.is_null() { Expression::Null } else { Expression::Object(entries) }
    }

    fn expression(&mut self, value: &Value, route: &Path) -> Expression {
        let Some(text) = value.as_str() else {
            return match self.has_secret_key(value) {
                true => self.variable(value, route),
                false => Expression::around(value, &mut |item| self.expression(item, route)),
            };
        };
        let argument = if let Some(Step::Attr(name)) = route.last() { name.as_str() } else { "" };
        if let Some(path) = self.referrer.refer(text, argument) {
            return Expression::Reference(path);
        } else if self.is_secret(text) {
            return self.variable(value, route);
        }
        // A policy names all that lies within an object as `ARN/*` or `ARN:*`.
        let pattern = text.strip_suffix("/*").or(text.strip_suffix(":*"));
        match (
            pattern.and_then(|start| Some((self.referrer.refer(start, argument)?, start.len()))),
            JsonText::of(value),
        ) {
            (Some((path, end)), _) => Expression::Suffixed(path, text[end..].into()),
            (_, Some(json)) if json.encoded == text => {
                // The argument's name says nothing of what a string within the document is.
                Expression::Call(
                    "jsonencode",
                    Box::new(self.expression(&json.decoded, &route.attr("json"))),
                )
            }
            _ => Expression::Text(text.into()),
        }
    }

    fn variable(&mut self, value: &Value, route: &Path) -> Expression {
        let is_placeholder = self.draft.placeholders.contains(route);
        self.variables.refer(
            &self.draft.block.resource.id,
            &route.to_string(),
            value,
            is_placeholder,
        )
    }

    fn is_secret(&self, text: &str) -> bool {
        self.own_secrets.is_in(text) || self.variables.is_secret(text)
    }

    fn has_secret_label(&self, nested: &Nested, value: &Value) -> bool {
        nested.nesting == Nesting::Map && self.has_secret_key(value)
    }

    fn has_secret_key(&self, value: &Value) -> bool {
        value.as_fields().is_some_and(|it| it.keys().iter().any(|key| self.is_secret(key)))
    }

    fn up_to_secret_key(&self, path: &Path) -> Path {
        path.iter()
            .take_while(|step| !matches!(step, Step::Key(key) if self.is_secret(key)))
            .cloned()
            .collect()
    }
}

/// Only a `dynamic` block can take its label from a variable, and that label must not be sensitive.
fn labelled_by(secret: Expression, type_name: &str, body: Block) -> Block {
    let label = Expression::Call("nonsensitive", Box::new(secret));
    let arguments = vec![
        ("for_each".into(), Expression::List(vec![Expression::Bool(true)])),
        ("labels".into(), Expression::List(vec![label])),
    ];
    let blocks = vec![Block { type_name: "content".into(), ..body }];
    Block {
        type_name: "dynamic".into(),
        labels: vec![type_name.into()],
        arguments,
        blocks,
        ..Block::default()
    }
}

fn is_set(attribute: &Attribute, value: &Value) -> bool {
    !value.is_null() && (attribute.required || *value != attribute.absent())
}

/// The short ones then stand together, and are aligned.
fn long_values_last(arguments: &mut Arguments) {
    arguments.sort_by_key(|(_, value)| !value.is_one_line());
}
