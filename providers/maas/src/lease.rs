//! What makes a machine this resource's, and what was done to it. It is the object's private data.

use std::collections::BTreeSet;

use esker_provider::{Object, Op, Result};
use serde::{Deserialize, Serialize};

use crate::api::{Api, Called};
use crate::machine::Machine;
use crate::{events, schema};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Lease {
    /// New for each create. It proves that the machine is still ours, until MAAS clears it: on
    /// release, and when the machine is marked broken.
    pub agent_name: Option<String>,
    pub added_tags: Vec<String>,
    /// The machine's own name, if it was renamed.
    pub original_hostname: Option<String>,
    /// The facts that the configuration sets, which a refresh leaves alone.
    pub configured_facts: Vec<String>,
    pub is_imported: bool,
    /// The last refresh found the machine released, with the name or a tag that Esker gave it.
    #[serde(default)]
    pub is_released: bool,
    /// The machines on which earlier tries at this create failed.
    #[serde(default)]
    pub faulty_machines: BTreeSet<String>,
    /// An event from a time when the machine was ours. An allocation after it is someone else's.
    pub known_event: Option<u64>,
}

/// What has become of a resource's machine.
pub(crate) enum Standing {
    Ours(Machine),
    /// It is released, or on its way there, and nobody else uses it.
    Released(Machine),
    /// It has been allocated again.
    Taken(Machine),
    /// It is deleted, or the key's user may no longer see it.
    Hidden,
}

/// What Esker gave a machine, and the machine still has.
pub(crate) struct Traces<'a> {
    pub tags: Vec<&'a str>,
    /// The name to give back.
    pub original_hostname: Option<&'a str>,
}

impl Traces<'_> {
    pub fn is_empty(&self) -> bool {
        self.tags.is_empty() && self.original_hostname.is_none()
    }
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

    /// There is no id if the answer to `allocate` never came.
    pub async fn standing(&self, api: &Api, id: Option<&str>) -> Called<Standing> {
        let under_our_name = match &self.agent_name {
            Some(agent_name) => api.machine_of_agent(agent_name, id).await?,
            None => None,
        };
        let is_proven = under_our_name.is_some();
        let found = match id {
            Some(id) if !is_proven => api.machine(id).await?,
            _ => under_our_name,
        };
        let Some(machine) = found else { return Ok(Standing::Hidden) };
        let standing = match machine.owner.as_deref() {
            _ if machine.is_being_released() => Standing::Released,
            _ if is_proven => Standing::Ours,
            // A machine that is off when it is marked broken loses its owner too.
            None if machine.was_marked_broken() => return self.by_the_log(api, machine).await,
            None => Standing::Released,
            Some(owner) if owner != api.username().await? => Standing::Taken,
            Some(_) if self.agent_name.is_none() || machine.was_marked_broken() => {
                return self.by_the_log(api, machine).await;
            }
            Some(_) if machine.is_in_use() => Standing::Taken,
            Some(_) => Standing::Released,
        };
        Ok(standing(machine))
    }

    /// A team often shares one user, so the owner's name alone does not make a machine ours.
    async fn by_the_log(&self, api: &Api, machine: Machine) -> Called<Standing> {
        Ok(match self.known_event {
            Some(event) if events::is_allocated_after(api, &machine.system_id, event).await? => {
                Standing::Taken(machine)
            }
            _ => Standing::Ours(machine),
        })
    }

    /// Call it while the machine is ours. A failure must not strand a machine that has just been
    /// allocated, and the next refresh tries again.
    pub async fn note_event(&mut self, api: &Api, machine: &Machine) {
        if self.known_event.is_none() {
            self.known_event = events::newest(api, &machine.system_id).await.unwrap_or_default();
        }
    }

    /// The machine, if it is still ours.
    pub async fn find(&self, api: &Api, id: Option<&str>) -> Called<Option<Machine>> {
        Ok(match self.standing(api, id).await? {
            Standing::Ours(machine) => Some(machine),
            _ => None,
        })
    }

    /// On a machine that is ours, any other name than its own counts.
    pub fn traces(&self, machine: &Machine) -> Traces<'_> {
        let tags = self.added_tags.iter().filter(|tag| machine.tag_names.contains(tag));
        Traces {
            tags: tags.map(String::as_str).collect(),
            original_hostname: self
                .original_hostname
                .as_deref()
                .filter(|it| *it != machine.hostname),
        }
    }

    /// On a machine that is no longer ours, only the name that `instance` gave it counts.
    pub fn traces_left(&self, machine: &Machine, instance: &Object) -> Traces<'_> {
        let given = instance["deploy_hostname"].as_str().unwrap_or_default();
        let has_given_name = machine.is_named(given);
        let mut traces = self.traces(machine);
        traces.original_hostname.take_if(|_| !has_given_name);
        traces
    }
}

fn facts_where(holds: impl Fn(&str) -> bool) -> Vec<String> {
    schema::FACTS.iter().copied().filter(|name| holds(name)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_data_from_before_the_newer_fields_keeps_its_agent_name() {
        let stored = r#"{"agent_name":"esker-1","added_tags":["a"],"original_hostname":"m3",
            "configured_facts":[],"is_imported":false}"#;
        let lease: Lease = serde_json::from_str(stored).unwrap();
        assert_eq!((lease.agent_name.as_deref(), lease.is_released), (Some("esker-1"), false));
    }
}
