//! Workloads as a node parses them. It hashes what it has parsed, and not the text that was sent.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};
use std::net::IpAddr;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// Gives each type a strict reader.
macro_rules! strict {
    ($($item:item)*) => {$(
        #[derive(Clone, Deserialize)]
        #[serde(deny_unknown_fields)]
        $item
    )*};
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Hex<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> TryFrom<String> for Hex<BYTES> {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut bytes = [0; BYTES];
        hex::decode_to_slice(text, &mut bytes).map(|()| Self(bytes))
    }
}

impl<const BYTES: usize> Display for Hex<BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Workload {
    pub version: u32,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub data: Json,
    metadata: String,
    description: String,
    #[serde(default)]
    pub result: Json,
}

strict! {
    pub(crate) struct Deployment {
        pub version: u32,
        pub twin_id: u32,
        pub contract_id: u64,
        pub metadata: String,
        description: String,
        expiration: u64,
        pub signature_requirement: Requirement,
        pub workloads: Vec<Workload>,
    }

    pub(crate) struct Requirement {
        pub requests: Vec<Signer>,
        weight_required: u32,
        pub signatures: Vec<Signature>,
        signature_style: String,
    }

    pub(crate) struct Signer { pub twin_id: u32, required: bool, weight: u32 }

    pub(crate) struct Signature { pub twin_id: u32, pub signature: String, pub signature_type: String }

    #[serde(tag = "type", content = "data", rename_all = "kebab-case")]
    pub(crate) enum Data {
        Zmount { size: u64 },
        Zdb { size: u64, mode: String, password: String, public: bool },
        Ip { v4: bool, v6: bool },
        Zlogs { zmachine: String, output: String },
        #[serde(alias = "network-light")]
        Network(Network),
        #[serde(alias = "zmachine-light")]
        Zmachine(Box<Machine>),
        Qsfs { cache: u64, config: Box<Qsfs> },
        GatewayNameProxy { name: String, tls_passthrough: bool, backends: Vec<String>, network: Option<String> },
        GatewayFqdnProxy { fqdn: String, tls_passthrough: bool, backends: Vec<String>, network: Option<String> },
    }

    pub(crate) struct Network {
        ip_range: String,
        pub subnet: String,
        wireguard_private_key: String,
        pub wireguard_listen_port: u16,
        peers: Vec<Peer>,
        pub mycelium: Option<Overlay>,
    }

    struct Peer { subnet: String, wireguard_public_key: String, allowed_ips: Vec<String>, endpoint: String }

    pub(crate) struct Overlay { hex_key: Hex<32>, peers: [String; 0] }

    pub(crate) struct Machine {
        flist: String,
        pub network: Links,
        pub size: u64,
        pub compute_capacity: Capacity,
        pub mounts: Vec<Mount>,
        entrypoint: String,
        env: BTreeMap<String, String>,
        #[serde(rename = "corex")]
        _corex: bool,
        #[serde(default)]
        pub gpu: Vec<String>,
    }

    /// A light machine has neither of the first two.
    pub(crate) struct Links {
        pub public_ip: Option<String>,
        pub planetary: Option<bool>,
        pub interfaces: [Interface; 1],
        pub mycelium: Option<Seeded>,
    }

    pub(crate) struct Interface { pub network: String, pub ip: IpAddr }

    pub(crate) struct Seeded { network: String, pub hex_seed: Hex<6> }

    pub(crate) struct Capacity { pub cpu: u8, pub memory: u64 }

    pub(crate) struct Mount { pub name: String, mountpoint: String }

    pub(crate) struct Qsfs {
        pub minimal_shards: u32,
        pub expected_shards: u32,
        redundant_groups: u32,
        redundant_nodes: u32,
        max_zdb_data_dir_size: u32,
        encryption: Encryption,
        meta: Meta,
        groups: Vec<Group>,
        compression: Compression,
    }

    struct Encryption { algorithm: String, key: Hex<32> }

    struct Meta { r#type: String, config: MetaConfig }

    struct MetaConfig { prefix: String, encryption: Encryption, backends: Vec<Backend> }

    struct Group { backends: Vec<Backend> }

    struct Backend { address: String, namespace: String, password: String }

    struct Compression { algorithm: String }
}

/// Appends values to a challenge.
macro_rules! put {
    ($text:expr, $($value:expr),+) => {{ $(let _ = write!($text, "{}", $value);)+ }};
}

impl Machine {
    pub fn least_root(&self) -> u64 {
        let Capacity { cpu, memory } = self.compute_capacity;
        if u64::from(cpu) * memory >= 8 << 30 { 2 << 30 } else { 500 << 20 }
    }
}

impl Workload {
    pub fn parsed(&self) -> Result<Data, String> {
        let tagged = serde_json::json!({"type": self.kind, "data": self.data});
        serde_json::from_value(tagged)
            .map_err(|error| format!("workload '{}' is invalid: {error}", self.name))
    }

    pub fn state(&self) -> &str {
        self.result["state"].as_str().unwrap_or_default()
    }
}

impl Deployment {
    pub fn digest(&self) -> Result<[u8; 16], String> {
        let mut text = String::new();
        put!(text, self.version, self.twin_id, self.metadata, self.description, self.expiration);
        for it in &self.workloads {
            put!(text, it.version, it.name, it.kind, it.metadata, it.description);
            it.parsed()?.put(&mut text);
        }
        let Requirement { requests, weight_required, signature_style, .. } =
            &self.signature_requirement;
        requests.iter().for_each(|it| put!(text, it.twin_id, it.required, it.weight));
        put!(text, weight_required, signature_style);
        Ok(Md5::digest(text).into())
    }
}

impl Data {
    fn put(&self, text: &mut String) {
        match self {
            Self::Zmount { size } => put!(text, size),
            Self::Zdb { size, mode, password, public } => put!(text, size, mode, password, public),
            Self::Ip { v4, v6 } => put!(text, v4, v6),
            Self::Zlogs { zmachine, output } => put!(text, zmachine, output),
            Self::GatewayNameProxy { name: host, tls_passthrough, backends, network }
            | Self::GatewayFqdnProxy { fqdn: host, tls_passthrough, backends, network } => {
                put!(
                    text,
                    host,
                    tls_passthrough,
                    backends.concat(),
                    network.as_deref().unwrap_or("")
                );
            }
            Self::Network(it) => {
                put!(
                    text,
                    it.ip_range,
                    it.subnet,
                    it.wireguard_private_key,
                    it.wireguard_listen_port
                );
                for peer in &it.peers {
                    put!(
                        text,
                        peer.wireguard_public_key,
                        peer.endpoint,
                        peer.subnet,
                        peer.allowed_ips.concat()
                    );
                }
                it.mycelium.iter().for_each(|it| put!(text, it.hex_key, it.peers.concat()));
            }
            Self::Zmachine(it) => {
                let Links { public_ip, planetary, interfaces: [interface], mycelium } = &it.network;
                put!(text, it.flist, public_ip.as_deref().unwrap_or(""));
                planetary.iter().for_each(|it| put!(text, it));
                put!(text, interface.network, interface.ip);
                mycelium.iter().for_each(|it| put!(text, it.network, it.hex_seed));
                put!(text, it.size, it.compute_capacity.cpu, it.compute_capacity.memory);
                it.mounts.iter().for_each(|it| put!(text, it.name, it.mountpoint));
                put!(text, it.entrypoint);
                it.env.iter().for_each(|(name, value)| put!(text, name, "=", value));
                put!(text, it.gpu.concat());
            }
            Self::Qsfs { cache, config: it } => {
                put!(
                    text,
                    cache,
                    it.minimal_shards,
                    it.expected_shards,
                    it.redundant_groups,
                    it.redundant_nodes
                );
                put!(
                    text,
                    it.max_zdb_data_dir_size,
                    it.encryption.algorithm,
                    it.encryption.key,
                    it.meta.r#type
                );
                let MetaConfig { prefix, encryption, backends } = &it.meta.config;
                put!(text, prefix, encryption.algorithm, encryption.key);
                for backend in
                    backends.iter().chain(it.groups.iter().flat_map(|group| &group.backends))
                {
                    put!(text, backend.address, backend.namespace, backend.password);
                }
                put!(text, it.compression.algorithm);
            }
        }
    }
}
