//! The attributes of `threefold_deployment`, and the rules across them.

use std::collections::BTreeSet;

use esker_provider::rule::located;
use esker_provider::validator::{at_least, each, matches, one_of};
use esker_provider::{
    Attr, Path, RequiresReplace, SchemaBuilder, Type, Value, integer, list, map, object,
    object_list, string,
};

use crate::checks::{
    self, Findings, LONGEST_NAME, Names, count_from, flag, hex_digits, mismatch, no_nulls, note,
    output, text,
};
use crate::machine;
use crate::values::{attr, elements};

/// Cores times MB, from which a root file system needs 2 GB.
const ONE_COMPUTE_UNIT: i64 = 8192;

fn many(schema: SchemaBuilder) -> Attr {
    object_list(schema).optional().validator(no_nulls())
}

fn workload(description: &str) -> SchemaBuilder {
    SchemaBuilder::new(description)
        .attr(
            "name",
            checks::name(LONGEST_NAME)
                .description("The workload's name, which identifies it from one plan to the next."),
        )
        .attr("description", note("A description, stored on the node."))
}

fn required(description: &str) -> Attr {
    string().required().description(description)
}

fn disk() -> SchemaBuilder {
    workload("Disks on SSD. Shrinking one, or growing one that a VM keeps mounted, replaces the deployment.")
        .attr("size", count_from(1).required().description("The size, in GB."))
}

fn zdb() -> SchemaBuilder {
    let mode = string().default("user").validator(one_of(["user", "seq"]));
    workload("0-db namespaces, on hard disks. Shrinking a namespace, or changing its mode, replaces the deployment.")
        .attr("size", count_from(1).required().description("The size, in GB."))
        .attr("password", required("The password for writing.").sensitive())
        .attr("public", flag("Whether anyone may read the namespace."))
        .attr("mode", mode.description("How keys are chosen: by the user, or sequentially."))
}

fn vm() -> SchemaBuilder {
    let is_sink = |it: &str| {
        url::Url::parse(it).is_ok_and(|it| matches!(it.scheme(), "redis" | "ws" | "wss"))
    };
    let mount = SchemaBuilder::new("The disks and file systems that the VM mounts.")
        .attr(
            "name",
            checks::name(LONGEST_NAME)
                .description("The name of a disk or a QSFS in this deployment."),
        )
        .attr("mount_point", required("The directory to mount it on."));
    let log = SchemaBuilder::new(
        "Where to send logs. Moving an `output` to another VM replaces the deployment.",
    )
    .attr(
        "zmachine",
        checks::name(LONGEST_NAME).description("The name of a VM in this deployment."),
    )
    .attr(
        "output",
        required("The URL that receives the logs.")
            .validator(text("must be a redis://, ws:// or wss:// URL", is_sink)),
    );
    let gpus = (list(Type::STRING).optional().validator(no_nulls()))
        .validator(each(matches("^[^/]+/[^/]+/[^/]+$")))
        .description(
            "The GPUs to attach, each as `slot/vendor/device`. Your twin must rent the node.",
        );
    machine::schema(
        "Virtual machines. A node cannot update a VM in place, so changing anything but its `zlogs` or `flist_checksum` replaces the deployment and loses its disks. To keep the disks, rename the VM in the same change.",
        LONGEST_NAME,
    )
    .attr("description", note("A description, stored on the node."))
    .attr("flist", machine::flist().required().description("The URL of the VM's image."))
    .attr("flist_checksum", machine::checksum())
    .attr("entrypoint", note("The command that the VM runs at startup."))
    .attr("rootfs_size", count_from(0).optional().description("The size of the root file system, in GB. With 0, the node uses its minimum size."))
    .attr("env_vars", map(Type::STRING).optional().validator(no_nulls()).description("The VM's environment variables."))
    .attr("gpus", gpus)
    .attr("mounts", many(mount))
    .attr("zlogs", many(log))
    .rule(located(["cpu", "memory", "rootfs_size"], "must give a large VM a root file system of at least 2 GB", |vm| {
        let [cpu, memory, root] = ["cpu", "memory", "rootfs_size"].map(|it| attr(vm, it).as_i64().unwrap_or(0));
        let words = format!("must be 0 or at least 2, because `cpu` times `memory` is at least {ONE_COMPUTE_UNIT}");
        let is_small = root == 1 && cpu.saturating_mul(memory) >= ONE_COMPUTE_UNIT;
        Vec::from_iter(is_small.then(|| ("rootfs_size".into(), words)))
    }))
}

fn qsfs() -> SchemaBuilder {
    let only = |choice: &str| {
        note(&format!("Only `{choice}` is supported, and it is the default."))
            .validator(one_of([choice]))
    };
    let encrypted = |schema: SchemaBuilder| {
        let key = required("The encryption key, in hex.").sensitive().validator(hex_digits(64));
        schema.attr("encryption_key", key).attr("encryption_algorithm", only("AES"))
    };
    let backends = || {
        many(
            SchemaBuilder::new("The 0-db namespaces to use.")
                .attr("address", required("The address of the 0-db, as `ip:port` or `[ip6]:port`."))
                .attr("namespace", required("The namespace's name."))
                .attr("password", required("The namespace's password.").sensitive()),
        )
    };
    let metadata = encrypted(SchemaBuilder::new("Where the metadata is stored."))
        .attr("type", only("zdb"))
        .attr("prefix", required("The prefix of the metadata keys."))
        .attr("backends", backends());
    let groups =
        object_list(SchemaBuilder::new("Where the data is stored.").attr("backends", backends()));
    let number = |description| count_from(0).required().description(description);
    encrypted(workload("Quantum-safe file systems, which spread shards of their data across 0-db namespaces."))
        .attr("cache", number("The size of the local cache, in MB."))
        .attr("minimal_shards", number("How many shards are needed to restore the data."))
        .attr("expected_shards", number("How many shards are written."))
        .attr("redundant_groups", number("How many groups may be lost."))
        .attr("redundant_nodes", number("How many nodes of each group may be lost."))
        .attr(
            "max_zdb_data_dir_size",
            number("The maximum size of local data, in MB. Above this size, the least used data is evicted."),
        )
        .attr("compression_algorithm", only("snappy"))
        .attr("metadata", object(metadata).required())
        .attr("groups", groups.required().validator(no_nulls()))
        .rule(located(
            ["minimal_shards", "expected_shards"],
            "must be in order: the minimal number of shards must not exceed the expected number",
            |it| {
                let shards =
                    attr(it, "minimal_shards").as_i64().zip(attr(it, "expected_shards").as_i64());
                let wrong = shards.filter(|(least, all)| least > all);
                Vec::from_iter(
                    wrong.map(|_| {
                        ("minimal_shards".into(), "must be at most `expected_shards`".into())
                    }),
                )
            },
        ))
}

pub(super) fn schema() -> SchemaBuilder {
    let zdb_results = SchemaBuilder::new("")
        .attr("namespace", string().computed().description("The namespace's name in 0-db."))
        .attr("ips", list(Type::STRING).computed().description("The IP addresses of the 0-db."))
        .attr("port", integer().computed().description("The port of the 0-db."));
    let qsfs_results = SchemaBuilder::new("").attr(
        "metrics_endpoint",
        string().computed().description("The URL of the metrics endpoint."),
    );
    let results = |schema, of| {
        output(
            object_list(schema),
            &format!("The computed attributes of each element of `{of}`, in the same order."),
        )
    };
    let network = checks::network_name().optional().modifier(RequiresReplace);
    let provider = integer().optional().validator(at_least(0)).modifier(checks::replaces_if_sent());
    SchemaBuilder::new(
        "VMs, disks, 0-db namespaces and QSFS on one node, under one contract. Adding, removing or reordering them is an update, unless that changes the number of public IPv4 addresses.",
    )
    .attr("name", checks::name(LONGEST_NAME).description("The deployment's name in ThreeFold's dashboard."))
    .attr("node_id", checks::node_id().modifier(RequiresReplace).description("The id of the node to deploy on."))
    .attr("network_name", network.description("The name of a network on the node. Required if there are VMs."))
    .attr("solution_type", checks::solution_type("vm/", "`vm/` followed by the deployment's name"))
    .attr("solution_provider", provider.description("An approved solution provider that gets a share of the fees."))
    .attr("disks", many(disk()))
    .attr("zdbs", many(zdb()))
    .attr("vms", many(vm()))
    .attr("qsfs", many(qsfs()))
    .attr("contract_id", output(integer(), "The id of the deployment's contract."))
    .attr("node_deployment_id", checks::node_contracts())
    .attr("ip_range", output(string(), "The network's subnet on the node, or empty."))
    .attr("vms_computed", results(machine::results(""), "vms"))
    .attr("zdbs_computed", results(zdb_results, "zdbs"))
    .attr("qsfs_computed", results(qsfs_results, "qsfs"))
    .rule(located(["disks", "zdbs", "vms", "qsfs"], "must have unique names, and refer only to workloads in this deployment", check_names))
    .rule(located(["node_id", "network_name", "vms"], "must specify the same node and network", check_placement))
}

fn check_placement(deployment: &Value) -> Findings {
    let vms = elements(deployment, &Path::root(), "vms");
    if !vms.is_empty() && attr(deployment, "network_name").is_null() {
        return vec![("network_name".into(), "must be set when there are `vms`".into())];
    }
    let of_vm = |(place, vm): &(Path, &Value)| {
        ["node_id", "network_name"].map(|it| mismatch(deployment, place, vm, it))
    };
    vms.iter().flat_map(of_vm).flatten().collect()
}

fn check_names(deployment: &Value) -> Findings {
    let all = |list| elements(deployment, &Path::root(), list);
    let mut names = Names::default();
    for (place, element) in ["disks", "zdbs", "vms", "qsfs"].into_iter().flat_map(all) {
        names.add(&place, element, "");
    }
    // Whether a name is certainly not that of an element of these lists.
    let lacks = |lists: &[&str], name: &Value| {
        let mut lists = lists.iter().map(|list| attr(deployment, list));
        let may_be = |it: &Value| attr(it, "name").is_unknown() || attr(it, "name") == name;
        name.as_str().is_some() && !lists.any(|it| it.is_unknown() || it.items().iter().any(may_be))
    };
    let (mut found, mut outputs) = (Findings::new(), BTreeSet::new());
    for (place, vm) in all("vms") {
        if ["public_ip", "public_ip6"].iter().any(|it| attr(vm, it).as_bool() == Some(true)) {
            names.add(&place, vm, "ip");
        }
        for (place, mount) in elements(vm, &place, "mounts") {
            if lacks(&["disks", "qsfs"], attr(mount, "name")) {
                found.push((
                    place.attr("name"),
                    "must name a disk or a QSFS of this deployment".into(),
                ));
            }
        }
        for (place, log) in elements(vm, &place, "zlogs") {
            if lacks(&["vms"], attr(log, "zmachine")) {
                found.push((place.attr("zmachine"), "must name a VM of this deployment".into()));
            }
            if attr(log, "output").as_str().is_some_and(|output| !outputs.insert(output)) {
                found.push((
                    place.attr("output"),
                    "must differ from every other `output`, because a workload's name is derived from it".into(),
                ));
            }
        }
    }
    [names.findings, found].concat()
}
