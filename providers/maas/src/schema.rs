//! The schemas of the provider's settings and of `maas_instance`.

use std::time::Duration;

use esker_provider::validator::{at_least, each, length, matches, one_of, predicate, size};
use esker_provider::{
    Attr, Object, RequiresReplace, SchemaBuilder, Type, UseStateForUnknown, Value, boolean,
    integer, list, object, object_list, object_set, string,
};
use esker_value::parse_go_duration;
use sha1::{Digest, Sha1};

/// The attributes that are filled from the machine. `zone` is an input as well.
pub(crate) const FACTS: [&str; 19] = [
    "boot_type",
    "disable_ipv4",
    "fqdn",
    "ip_addresses",
    "macaddress_set",
    "netboot",
    "osystem",
    "owner",
    "physicalblockdevice_set",
    "power_state",
    "power_type",
    "pxe_mac",
    "resource_uri",
    "routers",
    "status",
    "storage",
    "swap_size",
    "tag_names",
    "zone",
];
pub(crate) const INTERFACE: &[&str] = &["mac_address", "resource_uri"];
pub(crate) const ZONE: &[&str] = &["description", "name", "resource_uri"];
pub(crate) const DEVICE: &[&str] =
    &["block_size", "id", "id_path", "model", "name", "path", "serial", "size", "tags"];

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const HOSTNAME: &str = r"^[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?(\.[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*$";

pub(crate) fn settings() -> SchemaBuilder {
    let url = string().optional().description(
        "The URL of the MAAS server, such as `http://host:5240/MAAS`. Defaults to MAAS_API_URL.",
    );
    let key = string()
        .optional()
        .sensitive()
        .description("The API key, as `CONSUMER:TOKEN:SECRET`. Defaults to MAAS_API_KEY.");
    SchemaBuilder::new("Allocates and deploys machines from a MAAS server.")
        .attr("api_url", url)
        .attr("api_key", key)
        .attr(
            "api_version",
            string()
                .default("2.0")
                .validator(one_of(["2.0"]))
                .description("The API version. Only one version is supported."),
        )
}

pub(crate) fn instance() -> SchemaBuilder {
    let schema = SchemaBuilder::new(
        "A machine, allocated and deployed. Destroying it releases the machine, and by default erases its disks.",
    );
    let id =
        string().computed().modifier(UseStateForUnknown).description("The machine's system id.");
    let schema =
        schema.version(1).upgrader(0, |_| Ok(())).attr("id", id).attr("timeouts", timeouts());
    [constraints, deployment, release, facts].into_iter().fold(schema, |schema, add| add(schema))
}

/// What the machine must be.
fn constraints(schema: SchemaBuilder) -> SchemaBuilder {
    let identity = |text| fixed(string(), text).computed().modifier(UseStateForUnknown);
    let zone = object_set(parts("A zone.", ZONE)).validator(size(..=1));
    schema
        .attr(
            "hostname",
            identity(
                "Allocate the machine with this hostname. If unset, this is the hostname that the machine had when it was allocated.",
            ),
        )
        .attr("system_id", identity("Allocate the machine with this id."))
        .attr("architecture", fixed(string(), "The architecture, such as `amd64` or `amd64/generic`."))
        .attr("cpu_count", fixed(count(), "The minimum number of CPU cores."))
        .attr("memory", fixed(count(), "The minimum amount of memory, in MiB."))
        .attr("tags", fixed(list(Type::STRING), "The machine must have all of these tags."))
        .attr("not_tags", fixed(list(Type::STRING), "The machine must have none of these tags."))
        .attr(
            "pool",
            identity("Allocate from this resource pool. If unset, this is the pool that the machine was in when it was allocated."),
        )
        .attr(
            "zone",
            reported(zone, "Allocate in the zone with this `name`. If unset, this is the machine's zone."),
        )
}

fn deployment(schema: SchemaBuilder) -> SchemaBuilder {
    let is_empty = |hash: &Value| hash.is_null() || hash.as_str() == Some(&sha1_hex(""));
    let user_data = string().optional().modifier(RequiresReplace).state_func(sha1_hex);
    let user_data = user_data.equal_if("Null is treated as an empty string.", move |a, b| {
        [a, b].iter().all(|it| is_empty(it) || is_zero(it))
    });
    let hostname = string().validator(length(..=255)).validator(matches(&format!("^$|{HOSTNAME}")));
    let tags = list(Type::STRING).validator(each(matches("^[A-Za-z0-9_-]{1,256}$")));
    let is_off = |releases: &str| {
        let advice = format!("should be false, because {releases} reject it");
        predicate(advice, |it| it.as_bool() != Some(true)).warning()
    };
    schema
        .attr(
            "distro_series",
            fixed(string(), "The operating system to install, such as `noble` or `ubuntu/noble`."),
        )
        .attr("hwe_kernel", fixed(string(), "The kernel to install."))
        .attr(
            "user_data",
            user_data
                .description("User data for cloud-init. The state stores only its SHA-1 hash."),
        )
        .attr("deploy_hostname", fixed(hostname, "The machine's name while it is deployed."))
        .attr("deploy_tags", fixed(tags, "Tags that the machine has while it is deployed."))
        .attr(
            "comment",
            zero_is_unset(string().optional(), "A comment for the machine's event log."),
        )
        .attr(
            "install_kvm",
            switch("Make the machine a host for virtual machines.")
                .validator(is_off("MAAS 4.0 and later")),
        )
        .attr(
            "install_rackd",
            switch("Make the machine a rack controller.")
                .validator(is_off("current releases of MAAS")),
        )
}

fn release(schema: SchemaBuilder) -> SchemaBuilder {
    schema
        .attr("release_erase", boolean().default(true).description("Erase the disks on release."))
        .attr(
            "release_erase_secure",
            switch("Erase the disks with the drives' own secure erase feature."),
        )
        .attr("release_erase_quick", switch("Erase only the start and the end of each disk."))
}

fn facts(schema: SchemaBuilder) -> SchemaBuilder {
    let strings = || list(Type::STRING);
    let fact = |attr: Attr, text| {
        let is_unset =
            predicate("has no effect when set, because it is read-only in MAAS", is_zero);
        reported(attr.validator(is_unset.warning()), text)
    };
    let fqdn = string().computed().modifier(UseStateForUnknown);
    let replacing = |attr, text| fact(attr, text).modifier(RequiresReplace);
    schema
        .attr(
            "boot_type",
            replacing(string(), "Always null, because API 2.0 does not have this field."),
        )
        .attr("disable_ipv4", fact(boolean(), "Always false."))
        .attr("fqdn", fqdn.description("The machine's fully qualified domain name."))
        .attr("ip_addresses", replacing(strings(), "The machine's IP addresses."))
        .attr(
            "macaddress_set",
            replacing(
                object_list(parts("An interface.", INTERFACE)),
                "The machine's network interfaces.",
            ),
        )
        .attr("netboot", replacing(boolean(), "Whether the machine boots from the network."))
        .attr("osystem", replacing(string(), "The machine's operating system, such as `ubuntu`."))
        .attr("owner", replacing(string(), "The user who allocated the machine."))
        .attr(
            "physicalblockdevice_set",
            replacing(object_list(parts("A disk.", DEVICE)), "The machine's disks."),
        )
        .attr("power_state", fact(string(), "The power state, such as `on`."))
        .attr(
            "power_type",
            fact(string(), "The method that MAAS uses to power the machine on and off."),
        )
        .attr(
            "pxe_mac",
            fact(
                object_set(parts("An interface.", INTERFACE)),
                "The interface that the machine boots from.",
            ),
        )
        .attr("resource_uri", replacing(string(), "The machine's path in the API."))
        .attr("routers", fact(strings(), "Always null, because API 2.0 does not have this field."))
        .attr("status", fact(count(), "The MAAS status code; 6 is Deployed."))
        .attr("storage", fact(count(), "The total size of the machine's disks, in MB."))
        .attr("swap_size", fact(count(), "The machine's swap space, in bytes."))
        .attr("tag_names", fact(strings(), "All of the machine's tags."))
}

/// A nested object, of which a configuration may give any part.
fn parts(description: &str, names: &[&str]) -> SchemaBuilder {
    names.iter().fold(SchemaBuilder::new(description), |schema, name| {
        let attr = match *name {
            "block_size" | "id" | "size" => count(),
            "tags" => list(Type::STRING),
            _ => string(),
        };
        schema.attr(*name, attr.optional().computed().modifier(UseStateForUnknown))
    })
}

fn timeouts() -> Attr {
    let limit = |text: &str| {
        let is_duration =
            predicate("must be a duration such as `45m`", |value| duration(value).is_some());
        string().optional().validator(is_duration).description(text)
    };
    let limits = SchemaBuilder::new("How long to wait.")
        .attr("create", limit("The timeout for deploying the machine. Defaults to 30m."))
        .attr("delete", limit("The timeout for releasing the machine, including erasing its disks. Defaults to 30m."));
    object(limits).optional().description("How long to wait.")
}

/// The limit for `create` or `delete`.
pub(crate) fn timeout(instance: &Object, operation: &str) -> Duration {
    instance["timeouts"].get(operation).and_then(duration).unwrap_or(DEFAULT_TIMEOUT)
}

fn duration(value: &Value) -> Option<Duration> {
    parse_go_duration(value.as_str()?)?.try_into().ok().map(Duration::from_nanos)
}

fn count() -> Attr {
    integer().validator(at_least(0))
}

fn fixed(attr: Attr, description: &str) -> Attr {
    zero_is_unset(attr.optional().modifier(RequiresReplace), description)
}

fn switch(description: &str) -> Attr {
    zero_is_unset(boolean().default(false), description)
}

fn reported(attr: Attr, description: &str) -> Attr {
    zero_is_unset(attr.optional().computed().modifier(UseStateForUnknown), description)
}

/// So that adding `tags = []` does not replace, and erase, a machine.
fn zero_is_unset(attr: Attr, description: &str) -> Attr {
    let rule = "Null is the same as an empty value, 0 or false.";
    attr.description(description).equal_if(rule, |a, b| is_zero(a) && is_zero(b))
}

pub(crate) fn is_zero(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || value.as_i64() == Some(0)
        || value.as_bool() == Some(false)
        || value.as_sequence().is_some_and(<[Value]>::is_empty)
}

fn sha1_hex(text: &str) -> String {
    hex::encode(Sha1::digest(text))
}
