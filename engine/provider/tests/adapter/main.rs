//! The adapter, as the engine sees it.

mod bench;
mod nested;
mod operations;
mod planning;
mod properties;
mod validation;

use std::cell::{Cell, RefCell};

use bench::Bench;
use esker_provider::*;
use esker_value::Mode;
use serde_json::json;

thread_local! {
    static SCHEMA: RefCell<Option<SchemaBuilder>> = const { RefCell::new(None) };
    static SERIAL: Cell<u64> = const { Cell::new(0) };
    /// What the service answers to a read.
    static REMOTE: RefCell<serde_json::Value> = RefCell::new(json!({}));
    /// The inputs of the last create or update.
    static SENT: RefCell<serde_json::Value> = RefCell::new(json!({}));
}

/// A resource with the schema that the test gives. The service numbers each unknown in turn.
struct Thing;

fn numbered(value: &Value) -> Value {
    if !value.is_unknown() {
        return value.with_items(value.items().iter().map(numbered).collect());
    }
    let serial = SERIAL.replace(SERIAL.get() + 1) + 1;
    esker_value::convert(&serial.into(), value.ty()).unwrap_or(value.clone())
}

#[async_trait]
impl Resource for Thing {
    type Client = ();

    fn schema() -> SchemaBuilder {
        SCHEMA.take().unwrap()
    }

    async fn create((): &(), op: &mut Op<'_>) -> Result<Object> {
        let (planned, inputs) = (op.planned(), op.inputs().parse::<serde_json::Value>()?);
        SENT.set(inputs.clone());
        let mut names = inputs.as_object().unwrap().keys();
        names.try_fold(op.planned(), |object, name| object.with(name, numbered(&planned[name])))
    }

    async fn read((): &(), _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        REMOTE.with_borrow(|remote| prior.clone().fill_from(remote)).map(Some)
    }

    async fn update((): &(), op: &mut Op<'_>, _: &Object) -> Result<Object> {
        Self::create(&(), op).await
    }

    async fn delete((): &(), _: &mut Op<'_>, _: &Object) -> Result<()> {
        Ok(())
    }
}

fn provider_of(schema: SchemaBuilder) -> Provider {
    SCHEMA.set(Some(schema));
    SERIAL.set(0);
    ProviderBuilder::new("acme/test", |_| Ok(())).resource::<Thing>("thing").build()
}

fn thing(schema: SchemaBuilder) -> Bench {
    Bench::new(provider_of(schema), Mode::Managed, "thing", json!({}))
}

fn with<const N: usize>(attrs: [(&str, Attr); N]) -> SchemaBuilder {
    attrs.into_iter().fold(SchemaBuilder::new(""), |schema, (name, attr)| schema.attr(name, attr))
}

fn id() -> Attr {
    string().computed().modifier(UseStateForUnknown)
}

fn fixed() -> Attr {
    string().optional().modifier(RequiresReplace)
}

fn hashed(attr: Attr) -> Attr {
    attr.state_func(|text| format!("h({text})"))
}

fn caseless(attr: Attr) -> Attr {
    let folded = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
    attr.equal_if("Case does not matter.", move |old, new| folded(old) == folded(new))
}

const NONE: [&str; 0] = [];
