//! The data source `maas_machines`.

use esker_provider::validator::{each, length};
use esker_provider::{
    DataSource, Object, Op, Result, SchemaBuilder, Type, async_trait, integer, list, object_list,
    string,
};
use serde_json::{Value as Json, json};

use crate::api::{Api, form};
use crate::machine::Machine;

pub(crate) struct Machines;

#[async_trait]
impl DataSource for Machines {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        // An empty filter would not be sent, and so would let every machine through.
        let filter = |about: &str| string().optional().validator(length(1..)).description(about);
        let tags = |about: &str| {
            list(Type::STRING).optional().validator(each(length(1..))).description(about)
        };
        SchemaBuilder::new(
            "Lists the machines that are visible to the API key's user and match every filter.",
        )
        .attr("system_id", filter("Only the machine with this id."))
        .attr("hostname", filter("Only the machine with this name."))
        .attr("pool", filter("Only machines in this resource pool."))
        .attr("zone", filter("Only machines in this zone."))
        .attr("tags", tags("Only machines that have all of these tags."))
        .attr("not_tags", tags("Only machines that have none of these tags."))
        .attr("machines", object_list(machine()).computed())
    }

    async fn read(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let inputs = op.inputs();
        let named = ["hostname", "pool", "zone", "tags", "not_tags"].map(|it| (it, &inputs[it]));
        let filters = form(named.into_iter().chain([("id", &inputs["system_id"])]));
        let found = op.cancellable(api.machines(&filters)).await??;
        let machines: Json = found.iter().map(Machine::summary).collect();
        op.planned().fill_from(&json!({ "machines": machines }))
    }
}

fn machine() -> SchemaBuilder {
    let text = |about: &str| string().computed().description(about);
    let number = |about: &str| integer().computed().description(about);
    let texts = |about: &str| list(Type::STRING).computed().description(about);
    SchemaBuilder::new("The machines, in the order in which they were added to MAAS.")
        .attr("system_id", text("The machine's system id."))
        .attr("hostname", text("The machine's hostname."))
        .attr("fqdn", text("The machine's fully qualified domain name."))
        .attr("status", number("The MAAS status code; 4 is Ready, and 6 is Deployed."))
        .attr("status_name", text("The name of the machine's status."))
        .attr("owner", text("The user who allocated the machine, or null."))
        .attr("architecture", text("The architecture, such as `amd64/generic`."))
        .attr("cpu_count", number("The number of CPU cores."))
        .attr("memory", number("The amount of memory, in MiB."))
        .attr("pool", text("The name of the machine's resource pool."))
        .attr("zone", text("The name of the machine's zone."))
        .attr("tag_names", texts("All of the machine's tags."))
        .attr("ip_addresses", texts("The machine's IP addresses."))
        .attr("power_state", text("The power state, such as `on`."))
}
