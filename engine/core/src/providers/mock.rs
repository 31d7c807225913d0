//! The connection of a block that a test mocks or overrides. It calls no provider, and makes up
//! what is computed, the same each time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use async_trait::async_trait;
use esker_lang::Values;
use esker_provider::protocol::{
    Answer, ApplyRequest, Connection, DataRequest, ImportRequest, Lease, PlanRequest, ReadRequest,
};
use esker_value::schema::{Attribute, Block, Nested, Nesting, Syntax};
use esker_value::{Diagnostic, Diagnostics, Schema, Text, Type, TypeKind, Value, convert};

pub(super) struct Mock {
    schema: Arc<Schema>,
    values: Option<Values>,
}

impl Mock {
    pub fn new(schema: Arc<Schema>, values: Option<Values>) -> Self {
        Self { schema, values }
    }

    fn answer(&self, type_name: &str, config: &Value) -> Answer {
        let given = self.values.as_ref();
        match object(&self.schema.block, config, given.map(|it| &it.object), type_name) {
            Ok(value) => Answer::new(value.into(), Diagnostics::new()),
            Err(error) => refusal(given.iter().fold(error, |error, it| error.at(it.span))),
        }
    }
}

fn refusal(error: Diagnostic) -> Answer {
    Answer::new(Value::NULL.into(), error.into())
}

fn object(
    block: &Block,
    config: &Value,
    given: Option<&Value>,
    path: &str,
) -> Result<Value, Diagnostic> {
    if config.as_fields().is_none() {
        return Ok(config.clone());
    }
    let mut names = given.and_then(Value::as_fields).unwrap_or_default().keys().iter();
    if let Some(stray) = names.find(|name| block.get(name).is_none()) {
        let error = Diagnostic::error(format!("`{path}` has no `{}`", stray.escape_debug()));
        return Err(error.suggest(stray, block.names().iter()));
    }
    let items = block.iter().zip(config.items()).map(|((name, attribute), written)| {
        let (given, path) = (given.and_then(|it| it.get(name)), format!("{path}.{name}"));
        match attribute.nested().filter(|it| it.syntax == Syntax::Blocks) {
            Some(nested) => blocks(nested, written, given, &path),
            None => plain(attribute, written, given, &path),
        }
    });
    Ok(config.with_items(items.collect::<Result<_, _>>()?))
}

/// One object of values stands for all the blocks of a type.
fn blocks(
    nested: &Nested,
    written: &Value,
    given: Option<&Value>,
    path: &str,
) -> Result<Value, Diagnostic> {
    match given {
        Some(given) if given.as_fields().is_none() => {
            Err(Diagnostic::error(format!("The blocks `{path}` take one object of values")))
        }
        Some(_) if written.items().is_empty() && !written.is_unknown() => Err(Diagnostic::error(
            format!("The configuration has no block `{path}` to give values to"),
        )),
        _ if nested.nesting == Nesting::Single => object(&nested.block, written, given, path),
        _ => {
            let items = written.items().iter().map(|it| object(&nested.block, it, given, path));
            Ok(written.with_items(items.collect::<Result<_, _>>()?))
        }
    }
}

fn plain(
    attribute: &Attribute,
    written: &Value,
    given: Option<&Value>,
    path: &str,
) -> Result<Value, Diagnostic> {
    let refused = |why: &str| Diagnostic::error(format!("A test cannot set `{path}`: {why}"));
    match given {
        _ if attribute.write_only => Ok(Value::null(attribute.ty())),
        Some(_) if !written.is_null() => Err(refused("the configuration sets it")),
        Some(_) if !attribute.computed => Err(refused("it is not computed")),
        Some(given) => convert(given, attribute.ty()).map_err(|error| refused(&error.message)),
        None if attribute.computed && written.is_null() => Ok(made_up(attribute.ty(), path)),
        None => Ok(written.clone()),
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
        self.answer(request.type_name, request.config)
    }

    async fn open(&self, request: DataRequest<'_>) -> (Answer, Option<Box<dyn Lease>>) {
        (self.answer(request.type_name, request.config), None)
    }

    async fn import(&self, _: ImportRequest<'_>) -> Answer {
        refusal(Diagnostic::error("A mocked or overridden resource cannot be imported"))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer {
        self.answer(request.type_name, request.config)
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Answer {
        Answer::new(request.planned.clone(), Diagnostics::new())
    }
}
