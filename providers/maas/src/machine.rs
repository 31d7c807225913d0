//! A machine as MAAS reports it, and waiting for its status to change.

use std::ops::RangeInclusive;
use std::time::Duration;

use esker_http::Poll;
use esker_provider::{Diagnostic, Object, Op, Result};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::api::Api;
use crate::schema;

pub(crate) const NEW: u32 = 0;
pub(crate) const READY: u32 = 4;
pub(crate) const DEPLOYED: u32 = 6;
pub(crate) const BROKEN: u32 = 8;
pub(crate) const DEPLOYING: u32 = 9;
pub(crate) const ALLOCATED: u32 = 10;
pub(crate) const FAILED_DEPLOYMENT: u32 = 11;
pub(crate) const RELEASING: u32 = 12;
const FAILED_RELEASING: u32 = 13;
pub(crate) const ERASING: u32 = 14;
const RESCUE_OR_TESTING: RangeInclusive<u32> = 16..=22;

#[derive(Deserialize)]
pub(crate) struct Machine {
    pub system_id: String,
    pub hostname: String,
    pub status: u32,
    pub owner: Option<String>,
    pub tag_names: Vec<String>,
    #[serde(flatten)]
    rest: Json,
}

impl Machine {
    pub fn is_being_released(&self) -> bool {
        matches!(self.status, RELEASING | ERASING)
    }

    /// Whether it was marked broken while in use, and has not been allocated since. That makes
    /// MAAS forget the agent's name and the series, though the disks stay as they are. Marking it
    /// fixed makes it Deployed again, still with no series, which no real deploy leaves.
    pub fn was_marked_broken(&self) -> bool {
        let has_series = self.rest["distro_series"].as_str().is_some_and(|it| !it.is_empty());
        !has_series
            && (matches!(self.status, BROKEN | DEPLOYED | FAILED_RELEASING)
                || RESCUE_OR_TESTING.contains(&self.status))
    }

    /// `name` may have a domain.
    pub fn is_named(&self, name: &str) -> bool {
        let own = [Some(self.hostname.as_str()), self.rest["fqdn"].as_str()];
        own.into_iter().flatten().any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn is_in_use(&self) -> bool {
        matches!(self.status, ALLOCATED | DEPLOYING | DEPLOYED | FAILED_DEPLOYMENT)
            || RESCUE_OR_TESTING.contains(&self.status)
    }

    /// Among the machines that fit, MAAS allocates the one for which this is lowest.
    pub fn cost(&self) -> u64 {
        let amount = |name: &str| self.rest[name].as_u64().unwrap_or_default();
        amount("cpu_count").saturating_mul(1024).saturating_add(amount("memory"))
    }

    /// An element of `machines` in `maas_machines`.
    pub fn summary(&self) -> Json {
        let rest = &self.rest;
        json!({
            "system_id": self.system_id, "hostname": self.hostname, "fqdn": rest["fqdn"],
            "status": self.status, "status_name": rest["status_name"], "owner": self.owner,
            "architecture": rest["architecture"], "cpu_count": rest["cpu_count"],
            "memory": rest["memory"], "pool": rest["pool"]["name"], "zone": rest["zone"]["name"],
            "tag_names": self.tag_names, "ip_addresses": rest["ip_addresses"],
            "power_state": rest["power_state"],
        })
    }

    /// Such as "abc123 is Failed deployment: the disk is too small".
    pub fn describe(&self) -> String {
        let name = self.rest["status_name"]
            .as_str()
            .map_or_else(|| format!("in status {}", self.status), str::to_owned);
        let field = if self.status == BROKEN { "error_description" } else { "status_message" };
        let message = self.rest[field].as_str().filter(|message| !message.is_empty());
        format!(
            "{} is {name}{}",
            self.system_id,
            message.map(|message| format!(": {message}")).unwrap_or_default()
        )
    }

    /// Sets the id, and each fact that the configuration does not set.
    pub fn fill(&self, object: Object, configured: &[String]) -> Result<Object> {
        let mut facts: Map<String, Json> =
            schema::FACTS.iter().map(|name| ((*name).to_owned(), self.fact(name))).collect();
        facts.retain(|name, _| !configured.contains(name));
        // Like `hostname`, it is read once. Moving a machine to another pool must not replace it.
        if object["pool"].is_null() || object["pool"].is_unknown() {
            facts.insert("pool".into(), self.rest["pool"]["name"].clone());
        }
        object.fill_from(&facts)?.with("id", self.system_id.as_str())
    }

    fn fact(&self, name: &str) -> Json {
        let pick = |source: &Json, fields: &[&str]| -> Json {
            fields.iter().map(|field| (*field, source[field].clone())).collect()
        };
        let each = |sources: &Json, fields: &[&str]| -> Json {
            let sources = sources.as_array().map_or(std::slice::from_ref(sources), Vec::as_slice);
            sources
                .iter()
                .filter(|source| source.is_object())
                .map(|source| pick(source, fields))
                .collect()
        };
        match name {
            "macaddress_set" => each(&self.rest["interface_set"], schema::INTERFACE),
            "pxe_mac" => each(&self.rest["boot_interface"], schema::INTERFACE),
            "physicalblockdevice_set" => each(&self.rest[name], schema::DEVICE),
            "zone" => each(&self.rest[name], schema::ZONE),
            "owner" => json!(self.owner),
            "status" => json!(self.status),
            "tag_names" => json!(self.tag_names),
            "storage" => json!(self.rest[name].as_f64().map(|megabytes| megabytes as u64)),
            _ => self.rest[name].clone(),
        }
    }
}

/// Looks at a machine until `is_busy` no longer holds, and gives it, or `None` if it is gone or
/// another user's. An outage of MAAS does not end the wait, as the machine goes on without it.
pub(crate) async fn wait(
    api: &Api,
    op: &Op<'_>,
    id: &str,
    limit: Duration,
    is_busy: fn(&Machine) -> bool,
) -> Result<Option<Machine>> {
    let mut poll = Poll::doubling(
        op.environment(),
        Duration::from_millis(250),
        Duration::from_secs(10),
        limit,
    )?;
    loop {
        let last_seen = match op.cancellable(api.machine(id)).await? {
            Ok(Some(machine)) if is_busy(&machine) => machine.describe(),
            Ok(machine) => return Ok(machine),
            Err(error) if error.status().is_none_or(|status| status >= 500) => {
                Diagnostic::from(error).to_string()
            }
            Err(error) => return Err(error.into()),
        };
        let timed_out = || {
            let error = Diagnostic::error(format!(
                "Timed out waiting for the machine {id} after {} s",
                limit.as_secs()
            ));
            error.detail(last_seen).help("allow more time in `timeouts`")
        };
        op.sleep(poll.pause().ok_or_else(timed_out)?).await?;
    }
}
