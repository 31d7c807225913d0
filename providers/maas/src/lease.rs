//! What makes a machine this resource's, and what was done to it. It is the object's private data.

use esker_provider::{Object, Op, Result};
use serde::{Deserialize, Serialize};

use crate::api::{Api, Called};
use crate::machine::Machine;
use crate::schema;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Lease {
    /// New for each create. MAAS clears it on release, so it proves that the machine is still ours.
    pub agent_name: Option<String>,
    pub added_tags: Vec<String>,
    /// The machine's own name, if it was renamed.
    pub original_hostname: Option<String>,
    /// The facts that the configuration sets, which a refresh leaves alone.
    pub configured_facts: Vec<String>,
    pub is_imported: bool,
}

impl Lease {
    /// The original provider kept no such data, so it is worked out from what that one stored.
    pub fn of(private: &[u8], object: &Object) -> Self {
        serde_json::from_slice(private).unwrap_or_else(|_| {
            let is_renamed = !schema::is_zero(&object["deploy_hostname"]);
            Self {
                added_tags: object["deploy_tags"]
                    .items()
                    .iter()
                    .filter_map(|tag| Some(tag.as_str()?.to_owned()))
                    .collect(),
                original_hostname: object["hostname"]
                    .as_str()
                    .filter(|it| is_renamed && !it.is_empty())
                    .map(str::to_owned),
                configured_facts: facts_where(|name| !schema::is_zero(&object[name])),
                ..Self::default()
            }
        })
    }

    pub fn note_configuration(&mut self, config: &Object) {
        self.configured_facts = facts_where(|name| !config[name].is_null());
    }

    pub fn store(&self, op: &mut Op<'_>) -> Result<()> {
        op.set_private(serde_json::to_vec(self)?);
        Ok(())
    }

    /// The machine, if it is still ours. There is no id if the answer to `allocate` never came.
    pub async fn find(&self, api: &Api, id: Option<&str>) -> Called<Option<Machine>> {
        let machine = match (&self.agent_name, id) {
            (Some(agent_name), _) => api.machine_of_agent(agent_name, id).await?,
            (None, Some(id)) => {
                let (machine, username) = (api.machine(id).await?, api.username().await?);
                machine.filter(|machine| machine.owner.as_deref() == Some(username))
            }
            (None, None) => None,
        };
        Ok(machine.filter(|machine| !machine.is_being_released()))
    }
}

fn facts_where(holds: impl Fn(&str) -> bool) -> Vec<String> {
    schema::FACTS.iter().copied().filter(|name| holds(name)).map(str::to_owned).collect()
}
