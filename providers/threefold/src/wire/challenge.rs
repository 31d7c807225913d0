//! The values of a workload's data that a node hashes, in its order.

use serde_json::Value as Json;

use Part::{Each, Pairs, Values};

enum Part {
    /// Plain values, or lists of them, at paths such as `config.meta.type`.
    Values(&'static [&'static str]),
    /// For each object in a list.
    Each(&'static str, &'static [Part]),
    /// A map, as `key=value` in the order of its keys.
    Pairs(&'static str),
}

const BACKEND: &[Part] = &[Values(&["address", "namespace", "password"])];

const NETWORK: &[Part] = &[
    Values(&["ip_range", "subnet", "wireguard_private_key", "wireguard_listen_port"]),
    Each("peers", &[Values(&["wireguard_public_key", "endpoint", "subnet", "allowed_ips"])]),
    Values(&["mycelium.hex_key", "mycelium.peers"]),
];

const MACHINE: &[Part] = &[
    Values(&["flist", "network.public_ip", "network.planetary"]),
    Each("network.interfaces", &[Values(&["network", "ip"])]),
    Values(&["network.mycelium.network", "network.mycelium.hex_seed", "size"]),
    Values(&["compute_capacity.cpu", "compute_capacity.memory"]),
    Each("mounts", &[Values(&["name", "mountpoint"])]),
    Values(&["entrypoint"]),
    Pairs("env"),
    Values(&["gpu"]),
];

const QSFS: &[Part] = &[
    Values(&["cache", "config.minimal_shards", "config.expected_shards"]),
    Values(&["config.redundant_groups", "config.redundant_nodes", "config.max_zdb_data_dir_size"]),
    Values(&["config.encryption.algorithm", "config.encryption.key"]),
    Values(&["config.meta.type", "config.meta.config.prefix"]),
    Values(&["config.meta.config.encryption.algorithm", "config.meta.config.encryption.key"]),
    Each("config.meta.config.backends", BACKEND),
    Each("config.groups", &[Each("backends", BACKEND)]),
    Values(&["config.compression.algorithm"]),
];

/// `None` for a type that Esker cannot hash.
pub(super) fn values(kind: &str, data: &Json) -> Option<Vec<String>> {
    let parts: &[Part] = match kind {
        "zmount" | "volume" => &[Values(&["size"])],
        "zdb" => &[Values(&["size", "mode", "password", "public"])],
        "ip" => &[Values(&["v4", "v6"])],
        "zlogs" => &[Values(&["zmachine", "output"])],
        "network" | "network-light" => NETWORK,
        "zmachine" | "zmachine-light" => MACHINE,
        "qsfs" => QSFS,
        "gateway-name-proxy" => &[Values(&["name", "tls_passthrough", "backends", "network"])],
        "gateway-fqdn-proxy" => &[Values(&["fqdn", "tls_passthrough", "backends", "network"])],
        _ => return None,
    };
    Some(collect(parts, data))
}

fn collect(parts: &[Part], data: &Json) -> Vec<String> {
    let of_part = |part: &Part| -> Vec<String> {
        match part {
            Values(paths) => paths.iter().flat_map(|path| plain(at(data, path))).collect(),
            Each(path, inner) => {
                let objects = at(data, path).as_array().into_iter().flatten();
                objects.flat_map(|object| collect(inner, object)).collect()
            }
            Pairs(path) => {
                let mut pairs = Vec::from_iter(at(data, path).as_object().into_iter().flatten());
                pairs.sort_by_key(|(key, _)| *key);
                pairs.iter().map(|(key, it)| format!("{key}={}", plain(it).concat())).collect()
            }
        }
    };
    parts.iter().flat_map(of_part).collect()
}

fn plain(value: &Json) -> Vec<String> {
    match value {
        Json::Null => Vec::new(),
        Json::String(text) => vec![text.clone()],
        Json::Array(items) => items.iter().flat_map(plain).collect(),
        other => vec![other.to_string()],
    }
}

/// Null if the path leads nowhere. A node takes keys in either case, and writes some in capitals.
pub(crate) fn at<'a>(data: &'a Json, path: &str) -> &'a Json {
    let found = path.split('.').try_fold(data, |data, name| {
        data.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1)
    });
    found.unwrap_or(&Json::Null)
}
