//! `hashicorp/null`.

use esker_provider::{
    DataSource, Object, Op, Provider, Result, SchemaBuilder, Type, async_trait, map, string,
};

use crate::logical::{InState, Logical, generated, keepers};

pub(crate) fn provider() -> Provider {
    crate::builder("hashicorp/null")
        .replacing_binary("3.3.0")
        .resource::<InState<Null>>("null_resource")
        .local_data_source::<Echo>("null_data_source")
        .build()
}

fn random_digits() -> String {
    rand::random_range(0..=i64::MAX).to_string()
}

struct Null;

impl Logical for Null {
    fn schema() -> SchemaBuilder {
        SchemaBuilder::new("A resource that does nothing, but has the normal resource lifecycle.")
            .attr("id", generated(string(), "A random number."))
            .attr("triggers", keepers())
    }

    fn create(planned: Object) -> Result<Object> {
        planned.with("id", random_digits())
    }
}

struct Echo;

#[async_trait]
impl DataSource for Echo {
    type Client = ();

    fn schema() -> SchemaBuilder {
        let id = string().computed().deprecated("it is always `static`, so do not use it");
        let fallback = string().optional().computed();
        SchemaBuilder::new("Returns its inputs as outputs.")
            .deprecated("use a local value or `terraform_data`")
            .attr("id", id.description("Always `static`."))
            .attr(
                "inputs",
                map(Type::STRING).optional().description("Arbitrary values to copy to `outputs`."),
            )
            .attr("outputs", map(Type::STRING).computed().description("A copy of `inputs`."))
            .attr(
                "random",
                string().computed().description("A random number, which changes on each read."),
            )
            .attr("has_computed_default", fallback.description("Defaults to the string `default`."))
    }

    async fn read((): &(), op: &mut Op<'_>) -> Result<Object> {
        let inputs = op.inputs();
        op.planned()
            .with("id", "static")?
            .with("outputs", inputs["inputs"].clone())?
            .with("random", random_digits())?
            .with(
                "has_computed_default",
                inputs["has_computed_default"].as_str().unwrap_or("default"),
            )
    }
}
