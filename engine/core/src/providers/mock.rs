//! The connection of an object that a test mocks or overrides. It calls no provider, and makes up
//! what is computed, the same each time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use async_trait::async_trait;
use esker_lang::Values;
use esker_provider::protocol::{
    Answer, ApplyRequest, Connection, DataRequest, ImportRequest, Lease, PlanRequest, ReadRequest,
};
use esker_value::schema::{Attribute, Block, Nested, Nesting};
use esker_value::{Address, Diagnostic, Diagnostics, Schema, Text, Type, TypeKind, Value, convert};

pub(super) struct Mock {
    schema: Arc<Schema>,
    values: Values,
    /// Each object gets other made-up strings.
    address: String,
}

/// A computed attribute that has no value yet.
struct Gap<'a> {
    attribute: &'a Attribute,
    path: &'a str,
    /// What the test, or the prior object, has there.
    model: Option<&'a Value>,
}

type Fill<'a> = &'a dyn Fn(Gap<'_>) -> Result<Value, Diagnostic>;

impl Mock {
    pub fn new(schema: Arc<Schema>, values: Values, address: &Address) -> Self {
        Self { schema, values, address: address.to_string() }
    }

    /// As in Terraform, values for anything but a gap are passed over.
    fn with_values(&self, object: &Value) -> Answer {
        let mut answer = self.filled(object, Some(&self.values.object), &given_or_made_up);
        let (block, names) =
            (&self.schema.block, self.values.object.as_fields().unwrap_or_default());
        answer.diagnostics.extend(names.keys().iter().filter(|it| block.get(it).is_none()).map(
            |stray| {
                Diagnostic::warning(format!(
                    "The test sets `{}`, which is not an attribute of this type",
                    stray.escape_debug()
                ))
                .suggest(stray, block.names().iter())
                .at(self.values.span)
            },
        ));
        answer
    }

    fn filled(&self, object: &Value, model: Option<&Value>, fill: Fill<'_>) -> Answer {
        match fill_gaps(&self.schema.block, object, model, &self.address, fill) {
            Ok(value) => value.into(),
            Err(error) => Answer::new(Value::NULL.into(), error.at(self.values.span).into()),
        }
    }
}

fn fill_gaps(
    block: &Block,
    object: &Value,
    model: Option<&Value>,
    path: &str,
    fill: Fill<'_>,
) -> Result<Value, Diagnostic> {
    let items = block.iter().zip(object.items()).map(|((name, attribute), item)| {
        let (model, path) = (model.and_then(|it| it.get(name)), &format!("{path}.{name}"));
        match attribute.nested() {
            _ if attribute.write_only => Ok(Value::null(attribute.ty())),
            _ if attribute.computed
                && (item.is_null() || item.is_unknown() && !attribute.optional) =>
            {
                fill(Gap { attribute, path, model })
            }
            Some(nested) => fill_nested(nested, item, model, path, fill),
            None => Ok(item.clone()),
        }
    });
    Ok(object.with_items(items.collect::<Result<_, _>>()?))
}

/// One object of values stands for all the nested objects, and a collection gives each its own.
fn fill_nested(
    nested: &Nested,
    value: &Value,
    model: Option<&Value>,
    path: &str,
    fill: Fill<'_>,
) -> Result<Value, Diagnostic> {
    if nested.nesting == Nesting::Single {
        return fill_gaps(&nested.block, value, model, path, fill);
    }
    let items = value.items().iter().enumerate().map(|(at, item)| {
        let model = model.and_then(|it| {
            if it.ty().as_object().is_some() { Some(it) } else { it.items().get(at) }
        });
        fill_gaps(&nested.block, item, model, &format!("{path}[{at}]"), fill)
    });
    Ok(value.with_items(items.collect::<Result<_, _>>()?))
}

fn given_or_made_up(Gap { attribute, path, model }: Gap<'_>) -> Result<Value, Diagnostic> {
    let (ty, Some(given)) = (attribute.ty(), model) else {
        return Ok(made_up(attribute.ty(), path));
    };
    convert(&completed(given, ty, path), ty).or_else(|error| match attribute.nested() {
        // Terraform takes one object for the elements of a collection, and then makes none.
        Some(nested) if nested.nesting != Nesting::Single && given.as_fields().is_some() => {
            Ok(made_up(ty, path))
        }
        _ => Err(Diagnostic::error(format!("A test cannot set `{path}`: {}", error.message))),
    })
}

/// A given value, with made-up attributes for those that its objects leave out.
fn completed(given: &Value, ty: Type, path: &str) -> Value {
    match (ty.kind(), given.as_fields(), given.as_sequence()) {
        (TypeKind::Object(object), Some(fields), _) => {
            Value::object(object.iter().map(|(name, ty)| {
                let path = format!("{path}.{name}");
                (
                    name,
                    fields
                        .get(name)
                        .map_or_else(|| made_up(ty, &path), |it| completed(it, ty, &path)),
                )
            }))
        }
        (TypeKind::Map(element), Some(fields), _) => Value::object(
            fields.iter().map(|(key, it)| (key, completed(it, element, &format!("{path}.{key}")))),
        ),
        (TypeKind::List(element) | TypeKind::Set(element), _, Some(items)) => Value::tuple(
            items
                .iter()
                .enumerate()
                .map(|(at, it)| completed(it, element, &format!("{path}[{at}]"))),
        ),
        _ => given.clone(),
    }
}

fn made_up(ty: Type, path: &str) -> Value {
    match ty.kind() {
        TypeKind::Bool => false.into(),
        TypeKind::Number => 0.into(),
        TypeKind::String => {
            let mut hasher = DefaultHasher::new();
            path.hash(&mut hasher);
            format!("m{:07x}", hasher.finish() >> 36).into()
        }
        TypeKind::List(element) => Value::list(element, []),
        TypeKind::Set(element) => Value::set(element, []),
        TypeKind::Map(element) => Value::map(element, Vec::<(Text, Value)>::new()),
        TypeKind::Tuple(types) => Value::tuple(types.iter().map(|ty| made_up(*ty, path))),
        TypeKind::Object(object) => Value::object(
            object.iter().map(|(name, ty)| (name, made_up(ty, &format!("{path}.{name}")))),
        ),
        TypeKind::Dynamic => Value::NULL,
    }
}

#[async_trait]
impl Connection for Mock {
    async fn read(&self, request: ReadRequest<'_>) -> Answer {
        Answer::new(request.prior.clone(), Diagnostics::new())
    }

    async fn read_data(&self, request: DataRequest<'_>) -> Answer {
        self.with_values(request.config)
    }

    async fn open(&self, request: DataRequest<'_>) -> (Answer, Option<Box<dyn Lease>>) {
        (self.with_values(request.config), None)
    }

    async fn import(&self, _: ImportRequest<'_>) -> Answer {
        self.with_values(&self.schema.block.empty())
    }

    /// An update keeps what was computed.
    async fn plan(&self, PlanRequest { prior, config, .. }: PlanRequest<'_>) -> Answer {
        let kept = |gap: Gap<'_>| Ok(gap.model.cloned().unwrap_or(Value::null(gap.attribute.ty())));
        match prior.value.is_null() {
            true if self.values.is_for_plan => self.with_values(config),
            true => self.filled(config, None, &|gap| Ok(Value::unknown(gap.attribute.ty()))),
            false => self.filled(config, Some(&prior.value), &kept),
        }
    }

    async fn apply(&self, ApplyRequest { planned, config, .. }: ApplyRequest<'_>) -> Answer {
        match planned.value.has_unknown() {
            true => self.with_values(config),
            false => Answer::new(planned.clone(), Diagnostics::new()),
        }
    }
}
