//! One machine, and its way through the statuses.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ready = 4,
    Deployed = 6,
    Broken = 8,
    Deploying = 9,
    Allocated = 10,
    FailedDeployment = 11,
    Releasing = 12,
    DiskErasing = 14,
    FailedDiskErasing = 15,
}

impl Status {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ready => "Ready",
            Self::Deployed => "Deployed",
            Self::Broken => "Broken",
            Self::Deploying => "Deploying",
            Self::Allocated => "Allocated",
            Self::FailedDeployment => "Failed deployment",
            Self::Releasing => "Releasing",
            Self::DiskErasing => "Disk erasing",
            Self::FailedDiskErasing => "Failed disk erasing",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Machine {
    number: u8,
    pub system_id: String,
    pub hostname: String,
    pub status: Status,
    pub owner: Option<String>,
    pub agent_name: String,
    pub cpu_count: u64,
    pub memory: u64,
    pub zone: String,
    pub pool: String,
    pub tags: BTreeSet<String>,
    pub is_powered: bool,
    pub series: String,
    /// What the last deploy was given, decoded.
    pub user_data: Vec<u8>,
    /// How each release so far erased it: `none`, `full`, `secure`, `quick` or `secure+quick`.
    pub erasures: Vec<&'static str>,
    /// The type of each event in its log, oldest first. All of these have the level `DEBUG`.
    pub events: Vec<&'static str>,
    /// While it is broken: the status that it had, and the reason given.
    breakage: Option<(Status, String)>,
    /// Looks until the step that is under way ends.
    pub(super) looks_left: u32,
    /// Why that step will fail, if it will.
    pub(super) failure: Option<String>,
}

impl Machine {
    pub(super) fn ready(number: u8) -> Self {
        Self {
            number,
            system_id: format!("sys00{number}"),
            hostname: format!("node-{number}"),
            status: Status::Ready,
            owner: None,
            agent_name: String::new(),
            cpu_count: 4,
            memory: 8192,
            zone: "default".into(),
            pool: "default".into(),
            tags: BTreeSet::new(),
            is_powered: false,
            series: String::new(),
            user_data: Vec::new(),
            erasures: Vec::new(),
            events: Vec::new(),
            breakage: None,
            looks_left: 0,
            failure: None,
        }
    }

    pub fn allocate(&mut self, user: &str) {
        (self.status, self.owner) = (Status::Allocated, Some(user.into()));
        self.events.push("User acquiring node");
    }

    /// Ends a release at once, as an administrator might behind Esker's back.
    pub fn make_ready(&mut self) {
        (self.status, self.owner, self.is_powered) = (Status::Ready, None, false);
        self.agent_name.clear();
        self.series.clear();
    }

    /// MAAS begins a release, and then overrides the status. If the machine is off, that release
    /// has already taken the owner away.
    pub fn mark_broken(&mut self, reason: &str) {
        self.breakage = Some((self.status, reason.into()));
        self.begin(Status::Releasing, 0);
        self.owner.take_if(|_| !self.is_powered);
        (self.status, self.is_powered) = (Status::Broken, false);
    }

    /// The agent's name and the series do not come back.
    pub fn mark_fixed(&mut self) {
        match self.breakage.take() {
            Some((Status::Deployed, _)) => self.status = Status::Deployed,
            _ => self.make_ready(),
        }
    }

    /// The agent's name and the series go when erasing is over, and the owner only at the end.
    pub fn begin(&mut self, status: Status, looks: u32) {
        (self.status, self.looks_left) = (status, looks);
        if status == Status::Releasing {
            self.series.clear();
            self.agent_name.clear();
        }
    }

    pub(super) fn advance(&mut self, looks_per_step: u32) {
        if self.looks_left > 0 {
            self.looks_left -= 1;
            return;
        }
        match (self.status, self.failure.is_some()) {
            (Status::Deploying, false) => (self.status, self.is_powered) = (Status::Deployed, true),
            (Status::Deploying, true) => self.status = Status::FailedDeployment,
            (Status::DiskErasing, false) => self.begin(Status::Releasing, looks_per_step),
            (Status::DiskErasing, true) => self.status = Status::FailedDiskErasing,
            (Status::Releasing, _) => self.make_ready(),
            _ => {}
        }
    }

    /// Its events with their ids, which no other machine's have.
    pub(super) fn log(&self) -> impl Iterator<Item = (usize, Json)> {
        self.events.iter().enumerate().map(|(index, kind)| {
            let id = index * 256 + usize::from(self.number);
            let (node, hostname) = (&self.system_id, &self.hostname);
            (id, json!({"id": id, "node": node, "hostname": hostname, "level": "DEBUG", "type": kind}))
        })
    }

    pub(super) fn to_json(&self) -> Json {
        let (id, number, is_deployed) =
            (&self.system_id, self.number, self.status == Status::Deployed);
        let interface = json!({
            "id": number, "name": "eth0", "type": "physical", "mac_address": format!("52:54:00:00:00:0{number}"),
            "resource_uri": format!("/MAAS/api/2.0/nodes/{id}/interfaces/{number}/"),
        });
        let disk = json!({
            "id": number, "name": "sda", "model": "Simulated", "serial": format!("disk{number}"), "type": "physical",
            "size": 500_107_862_016_u64, "block_size": 4096, "id_path": null, "path": "/dev/disk/by-dname/sda", "tags": ["rotary"],
        });
        let has_failed =
            matches!(self.status, Status::FailedDeployment | Status::FailedDiskErasing);
        json!({
            "system_id": id, "hostname": self.hostname, "fqdn": format!("{}.maas", self.hostname),
            "status": self.status as u8, "status_name": self.status.name(),
            "status_message": self.failure.as_ref().filter(|_| has_failed),
            "error_description": self.breakage.as_ref().map_or("", |(_, reason)| reason),
            "pool": {"id": 1, "name": self.pool, "description": ""},
            "owner": self.owner, "architecture": "amd64/generic", "cpu_count": self.cpu_count, "memory": self.memory,
            "zone": {"id": 1, "name": self.zone, "description": "", "resource_uri": format!("/MAAS/api/2.0/zones/{}/", self.zone)},
            "tag_names": self.tags, "osystem": if self.series.is_empty() { "" } else { "ubuntu" }, "distro_series": self.series,
            "ip_addresses": Vec::from_iter(is_deployed.then(|| format!("192.0.2.{number}"))),
            "interface_set": [interface], "boot_interface": interface, "physicalblockdevice_set": [disk],
            "storage": 500_107.862_016, "swap_size": null, "netboot": !is_deployed, "disable_ipv4": false,
            "power_state": if self.is_powered { "on" } else { "off" }, "power_type": "ipmi",
            "resource_uri": format!("/MAAS/api/2.0/machines/{id}/"),
        })
    }
}
