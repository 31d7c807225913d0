//! Nested blocks, written out or `dynamic`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use esker_value::schema::{self, Nested, Nesting, Syntax};
use esker_value::{Diagnostic, Marks, Names, Span, Text, Type, Value, convert};

use super::{Decoder, is_read_only, read_only, unsupported};
use crate::syntax::{Block, Expr};

static ITERATOR_NAMES: LazyLock<Names> =
    LazyLock::new(|| Names::new(&["key".into(), "value".into()]));

/// The objects that the blocks of one type give.
#[derive(Default)]
struct Objects {
    values: Vec<Value>,
    /// In a map, the position of each label's object.
    labels: BTreeMap<Text, usize>,
    /// Set if a `for_each` is unknown, with its marks.
    unknown: Option<Marks>,
}

/// The parts of a `dynamic` block.
struct Dynamic<'b> {
    for_each: &'b Expr,
    label: Option<&'b Expr>,
    content: &'b Block,
}

/// How the schema lets blocks of this type be written.
fn nested_for<'s>(name: &str, block: &'s schema::Block) -> Result<&'s Nested, Diagnostic> {
    let attribute = block.get(name).ok_or_else(|| unsupported("block", name, block))?;
    if is_read_only(attribute) {
        return Err(read_only(name));
    }
    attribute.nested().filter(|nested| nested.syntax != Syntax::Attribute).ok_or_else(|| {
        let is_list =
            attribute.nested().is_some_and(|it| matches!(it.nesting, Nesting::List | Nesting::Set));
        let form = if is_list { "[{ … }]" } else { "{ … }" };
        Diagnostic::error(format!("`{name}` is an argument, not a block"))
            .help(format!("write it with `=`, as in `{name} = {form}`"))
    })
}

fn check_label_count(count: usize, name: &str, nested: &Nested) -> Result<(), Diagnostic> {
    match (nested.nesting == Nesting::Map, count) {
        (true, 1) | (false, 0) => Ok(()),
        (true, _) => Err(Diagnostic::error(format!("A `{name}` block takes one label"))),
        (false, _) => Err(Diagnostic::error(format!("A `{name}` block takes no labels"))),
    }
}

impl<'b> Dynamic<'b> {
    fn of(block: &'b Block, nested: &Nested) -> Result<Self, Diagnostic> {
        const ARGUMENTS: [&str; 3] = ["for_each", "iterator", "labels"];
        let (body, error) = (&block.body, |summary: &str| Diagnostic::error(summary));
        if let Some(stray) = body.attributes.iter().find(|it| !ARGUMENTS.contains(&&*it.name)) {
            return Err(error(&format!(
                "Unsupported argument `{}` in a `dynamic` block",
                stray.name
            ))
            .help("the arguments of each generated block go inside `content { … }`")
            .suggest(&stray.name, ARGUMENTS)
            .at(stray.name_span));
        }
        if let Some(iterator) =
            body.attribute("iterator").filter(|it| it.value.as_keyword().is_none())
        {
            return Err(error("`iterator` takes a name, without quotes").at(iterator.value.span));
        }
        let content = match &body.blocks[..] {
            _ if block.labels.len() != 1 => return Err(error("A `dynamic` block takes one label")),
            [only] if only.type_name == "content" && only.labels.is_empty() => only,
            _ => {
                return Err(error(
                    "A `dynamic` block must contain exactly one `content` block, and no other blocks",
                ));
            }
        };
        let labels = match body.attribute("labels") {
            Some(it) => {
                it.value.as_tuple().ok_or_else(|| error("`labels` takes a list in brackets"))?
            }
            None => &[],
        };
        check_label_count(labels.len(), block.generated_type(), nested)?;
        let for_each = body
            .attribute("for_each")
            .ok_or_else(|| error("A `dynamic` block needs `for_each`"))?;
        Ok(Self { for_each: &for_each.value, label: labels.first(), content })
    }
}

impl Decoder<'_, '_> {
    /// Adds the values of the nested blocks to those of the arguments.
    pub(super) fn nested_blocks(
        &mut self,
        blocks: &[&Block],
        block: &schema::Block,
        values: &mut [Option<Value>],
    ) {
        let mut by_position: BTreeMap<usize, (&Nested, Span, Objects)> = BTreeMap::new();
        for written in blocks {
            let name = written.generated_type();
            let added = nested_for(name, block).and_then(|nested| {
                let at = block.names().position(name).unwrap_or_default();
                if values[at].is_some() && nested.syntax == Syntax::Either {
                    let summary = format!("`{name}` is written both as an argument and as a block");
                    return Err(Diagnostic::error(summary));
                }
                let entry =
                    by_position.entry(at).or_insert((nested, written.span, Objects::default()));
                self.add(written, nested, &mut entry.2)
            });
            if let Err(error) = added {
                self.evaluator.faults.add(error.or_at(written.span));
            }
        }
        for (at, (nested, span, objects)) in by_position {
            values[at] = self.collect(objects, nested, span);
        }
    }

    fn add(
        &mut self,
        written: &Block,
        nested: &Nested,
        objects: &mut Objects,
    ) -> Result<(), Diagnostic> {
        if written.is_dynamic() {
            self.expand(written, &Dynamic::of(written, nested)?, nested, objects);
            return Ok(());
        }
        check_label_count(written.labels.len(), &written.type_name, nested)?;
        let object = self.object(&written.body, &nested.block, written.span);
        let label = written.labels.first().map(|label| label.text.clone());
        self.push(written, label, object, nested, objects);
        Ok(())
    }

    fn push(
        &mut self,
        written: &Block,
        label: Option<Text>,
        object: Value,
        nested: &Nested,
        objects: &mut Objects,
    ) {
        let name = written.generated_type();
        if nested.nesting == Nesting::Single && !objects.values.is_empty() {
            self.report(
                Diagnostic::error(format!("Only one `{name}` block is allowed")),
                written.span,
            );
        }
        if label.is_some_and(|label| objects.labels.insert(label, objects.values.len()).is_some()) {
            self.report(
                Diagnostic::error(format!("Two `{name}` blocks have the same label")),
                written.span,
            );
        }
        objects.values.push(object);
    }

    fn expand(
        &mut self,
        written: &Block,
        dynamic: &Dynamic<'_>,
        nested: &Nested,
        objects: &mut Objects,
    ) {
        let span = dynamic.for_each.span;
        let collection = self.evaluator.checked(dynamic.for_each);
        let collection = collection
            .filter(|it| self.evaluator.check_iterable(it, span))
            .unwrap_or(Value::UNKNOWN);
        let (strict, is_tentative, content) = (self.strict, self.is_tentative, dynamic.content);
        if collection.is_unknown() {
            *objects.unknown.get_or_insert_default() |= collection.marks();
            let iterator = Value::object_of(*ITERATOR_NAMES, vec![Value::UNKNOWN; 2]);
            self.evaluator.binding(written.iterator(), iterator, |evaluator| {
                dynamic.label.and_then(|label| evaluator.checked(label));
                Decoder { evaluator, strict, is_tentative: true }.object(
                    &content.body,
                    &nested.block,
                    written.span,
                );
            });
        }
        self.evaluator.for_each_element(&collection, span, |evaluator, key, value| {
            let iterator = Value::object_of(*ITERATOR_NAMES, vec![key, value]);
            evaluator.binding(written.iterator(), iterator, |evaluator| {
                let mut decoder = Decoder { evaluator, strict, is_tentative };
                let label = dynamic
                    .label
                    .and_then(|label| decoder.label(label, collection.marks(), objects));
                let object = decoder.object(&content.body, &nested.block, written.span);
                decoder.push(
                    written,
                    label,
                    object.with_marks(collection.marks()),
                    nested,
                    objects,
                );
                decoder.evaluator.count_generated_block();
            });
        });
    }

    fn label(&mut self, expr: &Expr, marks: Marks, objects: &mut Objects) -> Option<Text> {
        let label = self.evaluator.checked(expr)?;
        let label = self.evaluator.require(&label, Type::STRING, "label", expr.span)?;
        if (label.marks() | marks).is_sensitive() {
            self.report(Diagnostic::error("The label of a block cannot be sensitive"), expr.span);
        } else if label.is_unknown() {
            objects.unknown.get_or_insert_default();
        }
        label.as_text().cloned()
    }

    /// `None` if there are no blocks after all.
    fn collect(&mut self, objects: Objects, nested: &Nested, span: Span) -> Option<Value> {
        let Objects { mut values, labels, unknown } = objects;
        if let Some(marks) = unknown {
            return Some(
                Value::unknown(nested.nesting.around(nested.block.ty())).with_marks(marks),
            );
        }
        // Objects differ in type only where the schema says `any`.
        let ty = values.first()?.ty();
        let is_uniform = values.iter().all(|value| value.ty() == ty);
        let entries = labels.into_iter().map(|(label, at)| (label, values[at].clone()));
        Some(match nested.nesting {
            Nesting::Single => values.swap_remove(0),
            Nesting::List if is_uniform => Value::list(ty, values),
            Nesting::List => Value::tuple(values),
            Nesting::Map if is_uniform => Value::map(ty, entries),
            Nesting::Map => Value::object(entries),
            Nesting::Set if is_uniform => Value::set(ty, values),
            Nesting::Set => {
                let ty = Type::set(nested.block.ty());
                convert(&Value::tuple(values), ty).unwrap_or_else(|_| {
                    self.report(
                        Diagnostic::error("These blocks must all have the same type"),
                        span,
                    );
                    Value::unknown(ty)
                })
            }
        })
    }
}
