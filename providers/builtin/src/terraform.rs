//! `terraform.io/builtin/terraform`.

use esker_provider::{
    Object, Plan, Provider, ProviderBuilder, RequiresReplace, Result, SchemaBuilder,
    StoredAttributes, Type, Value, any, string,
};
use uuid::Uuid;

use crate::logical::{InState, Logical, generated};
use crate::remote_state::{RemoteState, StateReader};

pub(crate) fn provider(read_state: StateReader) -> Provider {
    ProviderBuilder::new("terraform.io/builtin/terraform", move |_| Ok(read_state.clone()))
        .resource::<InState<Data, StateReader>>("terraform_data")
        .data_source::<RemoteState>("terraform_remote_state")
        .build()
}

/// `triggers` becomes an object, as the same text gives in `triggers_replace`.
fn from_null_resource(stored: &mut StoredAttributes) -> Result<()> {
    let Some(triggers) = stored.remove("triggers").filter(|it| !it.is_null()) else {
        return Ok(());
    };
    let types = triggers.with_items(vec!["string".into(); triggers.items().len()]);
    let ty = Value::tuple(["object".into(), types]);
    stored.insert("triggers_replace".into(), Value::object([("value", triggers), ("type", ty)]));
    Ok(())
}

struct Data;

impl Logical for Data {
    fn schema() -> SchemaBuilder {
        let triggers = any().optional().modifier(RequiresReplace);
        let output = any().computed().copy_of("input");
        SchemaBuilder::new("Stores a value in the state, with the normal resource lifecycle.")
            .attr("id", generated(string(), "A random identifier."))
            .attr("input", any().optional().description("The value to store."))
            .attr("output", output.description("The value of `input`, once it is applied."))
            .attr("triggers_replace", triggers.description("Any value."))
            .moved_from("hashicorp/null", "null_resource", 0, from_null_resource)
    }

    fn plan(plan: &mut Plan<'_>) -> Result<()> {
        let input = &plan.planned()["input"];
        let output = match plan.prior() {
            Some(prior) if prior == plan.planned() => return Ok(()),
            Some(prior) if prior["input"] == *input => prior["output"].clone(),
            None if input.is_null() => input.clone(),
            _ => Value::unknown(input.ty()),
        };
        if plan.prior().is_none() {
            plan.set("id", Value::unknown_not_null(Type::STRING))?;
        }
        plan.set("output", output)
    }

    fn create(planned: Object) -> Result<Object> {
        Self::update(planned.with("id", Uuid::from_bytes(rand::random()).to_string())?)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        blank.with("id", id)
    }

    fn update(planned: Object) -> Result<Object> {
        if !planned["output"].is_unknown() {
            return Ok(planned);
        }
        let input = planned["input"].clone();
        planned.with("output", input)
    }
}
