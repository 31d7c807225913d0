//! Evaluating the body of a block against a schema.

mod blocks;
#[cfg(test)]
mod tests;

use esker_value::schema::{self, Nested, Nesting, Syntax};
use esker_value::{
    Code, ConvertError, Diagnostic, Diagnostics, Path, Schema, Span, Step, Value, convert,
    convert_strictly,
};

use crate::constraint::mismatch;
use crate::eval::Evaluator;
use crate::syntax::{Attribute, Body, Expr};
use crate::{NO_SUCH_ATTRIBUTE, Runtime, Scope};

/// An object of the schema's type, with null for what is left out. `header` is where an error
/// about a missing argument points.
pub fn decode_body(
    body: &Body,
    schema: &Schema,
    header: Span,
    runtime: &Runtime,
    scope: &dyn Scope,
) -> Result<Value, Diagnostics> {
    let mut evaluator = Evaluator::new(runtime, scope);
    let value = Decoder { evaluator: &mut evaluator, strict: schema.strict, is_tentative: false }
        .object(body, &schema.block, header);
    evaluator.finish(value)
}

struct Decoder<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    strict: bool,
    /// Inside a `dynamic` block whose `for_each` is unknown, and which may give no blocks at all.
    is_tentative: bool,
}

fn is_read_only(attribute: &schema::Attribute) -> bool {
    attribute.computed && !attribute.is_settable()
}

fn read_only(name: &str) -> Diagnostic {
    Diagnostic::error(format!("`{name}` cannot be set")).help("the provider computes it; remove it")
}

fn null_required(name: &str) -> Diagnostic {
    Diagnostic::error(format!("The required argument `{name}` is null"))
}

/// The error for a name that the schema lacks. `noun` is what it was written as.
fn unsupported(noun: &str, name: &str, block: &schema::Block) -> Diagnostic {
    let settable = block.iter().filter(|(_, it)| !is_read_only(it)).map(|(name, _)| name);
    Diagnostic::error(format!("Unsupported {noun} `{name}`")).suggest(name, settable)
}

impl Decoder<'_, '_> {
    fn report(&mut self, error: Diagnostic, span: Span) {
        self.evaluator.faults.add(error.at(span));
    }

    fn may_be_null(&self, value: &Value) -> bool {
        value.is_null() || (self.is_tentative && value.is_unknown())
    }

    fn object(&mut self, body: &Body, block: &schema::Block, header: Span) -> Value {
        let names = block.names();
        let mut values: Vec<Option<Value>> = vec![None; names.len()];
        let mut blocks: Vec<_> = body.blocks.iter().collect();
        for written in &body.attributes {
            match written.as_blocks(block) {
                Some(Ok(more)) => {
                    blocks.extend(more);
                    continue;
                }
                Some(Err(errors)) => {
                    errors.into_iter().for_each(|error| self.evaluator.faults.add(error));
                    continue;
                }
                None => {}
            }
            match names.position(&written.name).zip(block.get(&written.name)) {
                Some((at, attribute)) => values[at] = Some(self.argument(written, attribute)),
                None => {
                    self.report(unsupported("argument", &written.name, block), written.name_span)
                }
            }
        }
        if blocks.len() > body.blocks.len() {
            // Those from JSON take their places among the `dynamic` ones.
            blocks.sort_by_key(|block| block.span.range().start);
        }
        self.nested_blocks(&blocks, block, &mut values);
        let items = block.iter().zip(values).map(|((name, attribute), value)| {
            let as_blocks = attribute.nested().filter(|nested| nested.syntax == Syntax::Blocks);
            if value.is_none() && attribute.required {
                let noun = if as_blocks.is_some() { "block" } else { "argument" };
                self.report(
                    Diagnostic::error(format!("The required {noun} `{name}` is missing")),
                    header,
                );
            }
            let value = value.map(|value| self.evaluator.name_blocks(value, &blocks, name));
            value.unwrap_or_else(|| attribute.absent())
        });
        Value::object_of(names, items.collect())
    }

    fn argument(&mut self, written: &Attribute, attribute: &schema::Attribute) -> Value {
        self.converted(written, attribute).unwrap_or_else(|| Value::unknown(attribute.ty()))
    }

    fn converted(&mut self, written: &Attribute, attribute: &schema::Attribute) -> Option<Value> {
        let Attribute { name, name_span, value: expr, undecided } = written;
        if let Some(objection) = undecided.as_ref().and_then(|it| it.objection.clone()) {
            self.evaluator.faults.add(objection);
            return None;
        }
        if attribute.nested().is_some_and(|nested| nested.syntax == Syntax::Blocks) {
            let form = match name_span.source().name().ends_with(".json") {
                true => "an object or an array of objects".into(),
                false => format!("`{name} {{ … }}` without `=`"),
            };
            let error = Diagnostic::error(format!("`{name}` is a block, not an argument"))
                .help(format!("write {form}, or use a `dynamic` block"));
            self.report(error, *name_span);
            return None;
        }
        let value = self.evaluator.checked(expr)?;
        if is_read_only(attribute) && !self.may_be_null(&value) {
            self.report(read_only(name), *name_span);
            return None;
        }
        if attribute.required && value.is_null() {
            self.report(null_required(name), expr.span);
        }
        let convert = if self.strict { convert_strictly } else { convert };
        let value = convert(&value, attribute.constraint());
        let value = value.map_err(|error| self.wrong_type(written, attribute, error)).ok()?;
        if let Some(nested) = attribute.nested() {
            self.check_nested(&value, nested, expr, &mut Path::root());
        }
        Some(value.with_stored_numbers())
    }

    fn wrong_type(
        &mut self,
        written: &Attribute,
        attribute: &schema::Attribute,
        error: ConvertError,
    ) {
        let (name, span) = (&written.name, written.value.span_of(&error.path));
        let summary = format!("Invalid value for `{name}`");
        let error = if attribute.sensitive || self.evaluator.is_discreet() {
            // The way to the fault may lead through secret keys.
            Diagnostic::error(format!("{summary}: {} is required", attribute.ty().describe()))
        } else if error.is_stray_attribute() {
            let path: Path =
                [Step::Attr(name.clone())].into_iter().chain(error.path.iter().cloned()).collect();
            let mut stray = Diagnostic::error(format!("{NO_SUCH_ATTRIBUTE}: `{path}`"));
            stray.help = error.help;
            stray.code(Code::NoSuchAttribute)
        } else {
            mismatch(&summary, error)
        };
        self.report(error, span);
    }

    /// Checks what conversion does not, in the objects of `x = { … }` or `x = [{ … }]`.
    fn check_nested(&mut self, value: &Value, nested: &Nested, expr: &Expr, path: &mut Path) {
        if nested.nesting == Nesting::Single {
            return self.check_object(value, &nested.block, expr, path);
        }
        for (at, object) in value.items().iter().enumerate() {
            // The order of a set is not the one that is written, so it has no way in.
            path.push(if nested.nesting == Nesting::Set {
                Step::Index(usize::MAX)
            } else {
                value.step_to(at)
            });
            self.check_object(object, &nested.block, expr, path);
            path.pop();
        }
    }

    fn check_object(
        &mut self,
        object: &Value,
        block: &schema::Block,
        expr: &Expr,
        path: &mut Path,
    ) {
        for ((name, attribute), value) in block.iter().zip(object.items()) {
            path.push(Step::Attr(name.clone()));
            if value.is_null() {
                if attribute.required {
                    self.report(null_required(name), expr.span_of(path));
                }
            } else if is_read_only(attribute) && !self.may_be_null(value) {
                self.report(read_only(name), expr.span_of(path));
            } else if let Some(nested) = attribute.nested() {
                self.check_nested(value, nested, expr, path);
            }
            path.pop();
        }
    }
}
