//! Choosing the machine for a create.

use std::collections::BTreeSet;

use esker_provider::Object;

use crate::api::{Api, Called, Form, form};
use crate::machine::{Machine, READY};

/// Allocates one of the `faulty` machines only if no other fits. The same goes for a released
/// machine that another resource is renaming.
pub(crate) async fn run(
    api: &Api,
    inputs: &Object,
    agent_name: &str,
    faulty: &BTreeSet<String>,
) -> Called<Machine> {
    let identity = form([("name", &inputs["hostname"]), ("system_id", &inputs["system_id"])]);
    let constraints = constraints(inputs);
    let allocate = |identity: Form| {
        let agent = vec![("agent_name", agent_name.to_owned())];
        api.allocate([identity, constraints.clone(), agent].concat())
    };
    let unwanted = faulty | &*api.unrestored.lock().await;
    // MAAS has no constraint that rules a machine out, so the others are asked for by their ids.
    if identity.is_empty() && !unwanted.is_empty() {
        let mut others = api.machines(&constraints).await?;
        others.retain(|it| it.status == READY && !unwanted.contains(&it.system_id));
        others.sort_by_key(Machine::cost);
        for other in others {
            match allocate(vec![("system_id", other.system_id)]).await {
                Err(error) if error.status() == Some(409) => {}
                outcome => return outcome,
            }
        }
    }
    allocate(identity).await
}

/// MAAS takes the same names when it allocates and when it lists.
fn constraints(inputs: &Object) -> Form {
    let names = [
        ("arch", "architecture"),
        ("cpu_count", "cpu_count"),
        ("mem", "memory"),
        ("tags", "tags"),
        ("not_tags", "not_tags"),
        ("pool", "pool"),
    ];
    let zone = inputs["zone"].items().iter().filter_map(|zone| Some(("zone", zone.get("name")?)));
    form(names.into_iter().map(|(field, attribute)| (field, &inputs[attribute])).chain(zone))
}
