//! `terraform.io/builtin/terraform`.

use esker_provider::{
    Object, Plan, Provider, RequiresReplace, Result, SchemaBuilder, Type, Value, any, string,
};
use uuid::Uuid;

use crate::logical::{InState, Logical, generated};

pub(crate) fn provider() -> Provider {
    crate::builder("terraform.io/builtin/terraform")
        .resource::<InState<Data>>("terraform_data")
        .build()
}

struct Data;

impl Logical for Data {
    fn schema() -> SchemaBuilder {
        let triggers = any().optional().modifier(RequiresReplace);
        let output = any().computed().copy_of("input");
        SchemaBuilder::new("Holds a value in state, and gives it a resource's lifecycle.")
            .attr("id", generated(string(), "A random identifier."))
            .attr("input", any().optional().description("The value to hold."))
            .attr("output", output.description("The value of `input`, once it is applied."))
            .attr("triggers_replace", triggers.description("Any value."))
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
