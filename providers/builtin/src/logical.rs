//! Resources that exist only in state.

use std::marker::PhantomData;

use esker_provider::{
    Attr, Diagnostic, Object, Op, Plan, RequiresReplaceIf, Resource, Result, SchemaBuilder, Type,
    UseStateForUnknown, Value, async_trait, map,
};

/// A resource with no service behind it, whose attributes follow from the planned object.
pub(crate) trait Logical: 'static {
    /// Whether `create` can take long enough to need a thread of its own.
    const IS_SLOW: bool = false;

    fn schema() -> SchemaBuilder;

    fn create(planned: Object) -> Result<Object>;

    fn update(planned: Object) -> Result<Object> {
        Ok(planned)
    }

    fn plan(_plan: &mut Plan<'_>) -> Result<()> {
        Ok(())
    }

    /// `blank` holds only the defaults.
    fn import(_blank: Object, _id: &str) -> Result<Object> {
        Err(Diagnostic::error("Resources of this type cannot be imported"))
    }

    fn is_gone(_prior: &Object) -> Result<bool> {
        Ok(false)
    }
}

/// It has no use for its provider's client, `C`.
pub(crate) struct InState<T, C = ()>(PhantomData<fn(C) -> T>);

#[async_trait]
impl<T: Logical, C: Send + Sync + 'static> Resource for InState<T, C> {
    type Client = C;

    fn schema() -> SchemaBuilder {
        T::schema()
    }

    async fn create(_: &C, op: &mut Op<'_>) -> Result<Object> {
        let planned = op.planned();
        if T::IS_SLOW { crate::blocking(|| T::create(planned)).await } else { T::create(planned) }
    }

    async fn read(_: &C, _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        Ok((!T::is_gone(prior)?).then(|| prior.clone()))
    }

    async fn update(_: &C, op: &mut Op<'_>, _: &Object) -> Result<Object> {
        T::update(op.planned())
    }

    async fn delete(_: &C, _: &mut Op<'_>, _: &Object) -> Result<()> {
        Ok(())
    }

    async fn import(_: &C, op: &mut Op<'_>, id: &str) -> Result<Object> {
        T::import(op.planned(), id)
    }

    async fn plan(_: Option<&C>, plan: &mut Plan<'_>) -> Result<()> {
        T::plan(plan)
    }
}

/// The error for an id that cannot be imported. It does not repeat the id, which may be a secret.
pub(crate) fn bad_id(form: &str) -> Diagnostic {
    Diagnostic::error(format!("The import id must be {form}"))
}

/// An attribute that is set once, when the object is created.
pub(crate) fn generated(attr: Attr, description: &str) -> Attr {
    attr.computed().modifier(UseStateForUnknown).description(description)
}

/// The `keepers` of random resources and the `triggers` of `null_resource`. Old releases of those
/// providers stored no null entries, so gaining one must not replace the object.
pub(crate) fn keepers() -> Attr {
    let rule = "Changing it replaces the object, unless the change only adds null entries.";
    map(Type::STRING)
        .optional()
        .description("Arbitrary values. The resource is kept until they change.")
        .modifier(RequiresReplaceIf::new(rule, |old, new| !only_gains_nulls(old, new)))
}

fn only_gains_nulls(old: &Value, new: &Value) -> bool {
    let entries = |map| Value::as_fields(map).unwrap_or_default().iter();
    entries(old).all(|(key, value)| new.get(key) == Some(value))
        && entries(new).all(|(key, value)| value.is_null() || old.get(key).is_some())
}
