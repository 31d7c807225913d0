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
        .attr("name", checks::name(LONGEST_NAME).description("Its name, by which plans know it."))
        .attr("description", note("A note that the node keeps."))
}

fn required(description: &str) -> Attr {
    string().required().description(description)
}

fn disk() -> SchemaBuilder {
    workload("Disks on SSD. Shrinking one, or growing one that a VM keeps mounted, replaces the deployment.")
        .attr("size", count_from(1).required().description("In GB."))
}

fn zdb() -> SchemaBuilder {
    let mode = string().default("user").validator(one_of(["user", "seq"]));
    workload("Namespaces of 0-db, on hard disks. Shrinking one, or changing its mode, replaces the deployment.")
        .attr("size", count_from(1).required().description("In GB."))
        .attr("password", required("The password for writing.").sensitive())
        .attr("public", flag("Anyone may read it."))
        .attr("mode", mode.description("Who makes keys: the user, or a sequence."))
}

fn vm() -> SchemaBuilder {
    let is_sink = |it: &str| {
        url::Url::parse(it).is_ok_and(|it| matches!(it.scheme(), "redis" | "ws" | "wss"))
    };
    let mount = SchemaBuilder::new("What it mounts.")
        .attr(
            "name",
            checks::name(LONGEST_NAME).description("A disk or a QSFS of this deployment."),
        )
        .attr("mount_point", required("The folder."));
    let log =
        SchemaBuilder::new("Where logs go. Giving an `output` another VM replaces the deployment.")
            .attr("zmachine", checks::name(LONGEST_NAME).description("A VM of this deployment."))
            .attr(
                "output",
                required("The receiver.")
                    .validator(text("must be a redis://, ws:// or wss:// URL", is_sink)),
            );
    let gpus = (list(Type::STRING).optional().validator(no_nulls()))
        .validator(each(matches("^[^/]+/[^/]+/[^/]+$")))
        .description("Each as `slot/vendor/device`. The twin must rent the node.");
    machine::schema(
        "Virtual machines. A node cannot change one, so changing more than its `zlogs` or `flist_checksum` replaces the deployment and loses its disks. To keep them, rename the VM in the same change.",
        LONGEST_NAME,
    )
    .attr("description", note("A note that the node keeps."))
    .attr("flist", machine::flist().required().description("Its image."))
    .attr("flist_checksum", machine::checksum())
    .attr("entrypoint", note("The command that it starts with."))
    .attr("rootfs_size", count_from(0).optional().description("In GB. With 0, the node gives the least."))
    .attr("env_vars", map(Type::STRING).optional().validator(no_nulls()).description("Its environment."))
    .attr("gpus", gpus)
    .attr("mounts", many(mount))
    .attr("zlogs", many(log))
    .rule(located(["cpu", "memory", "rootfs_size"], "must leave a large VM 2 GB of root", |vm| {
        let [cpu, memory, root] = ["cpu", "memory", "rootfs_size"].map(|it| attr(vm, it).as_i64().unwrap_or(0));
        let words = format!("must be 0 or at least 2, as `cpu` times `memory` reaches {ONE_COMPUTE_UNIT}");
        let is_small = root == 1 && cpu.saturating_mul(memory) >= ONE_COMPUTE_UNIT;
        Vec::from_iter(is_small.then(|| ("rootfs_size".into(), words)))
    }))
}

fn qsfs() -> SchemaBuilder {
    let only = |choice: &str| {
        note(&format!("Only `{choice}`, which is also the default.")).validator(one_of([choice]))
    };
    let encrypted = |schema: SchemaBuilder| {
        let key = required("The key, in hex.").sensitive().validator(hex_digits(64));
        schema.attr("encryption_key", key).attr("encryption_algorithm", only("AES"))
    };
    let backends = || {
        many(
            SchemaBuilder::new("Namespaces of 0-db.")
                .attr("address", required("`ip:port`, or `[ip6]:port`."))
                .attr("namespace", required("Its name."))
                .attr("password", required("Its password.").sensitive()),
        )
    };
    let metadata = encrypted(SchemaBuilder::new("Where its metadata lies."))
        .attr("type", only("zdb"))
        .attr("prefix", required("What the keys start with."))
        .attr("backends", backends());
    let groups =
        object_list(SchemaBuilder::new("Where its data lies.").attr("backends", backends()));
    let number = |description| count_from(0).required().description(description);
    encrypted(workload("Quantum-safe file systems, which spread shards of their data over 0-db."))
        .attr("cache", number("The local cache, in MB."))
        .attr("minimal_shards", number("How many shards restore the data."))
        .attr("expected_shards", number("How many shards are written."))
        .attr("redundant_groups", number("How many groups may be lost."))
        .attr("redundant_nodes", number("How many nodes of each group may be lost."))
        .attr(
            "max_zdb_data_dir_size",
            number("The MB of local data, past which the least used goes."),
        )
        .attr("compression_algorithm", only("snappy"))
        .attr("metadata", object(metadata).required())
        .attr("groups", groups.required().validator(no_nulls()))
        .rule(located(
            ["minimal_shards", "expected_shards"],
            "must be in rising order, or equal",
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
        .attr("namespace", string().computed().description("Its name in 0-db."))
        .attr("ips", list(Type::STRING).computed().description("The addresses of its 0-db."))
        .attr("port", integer().computed().description("The port of its 0-db."));
    let qsfs_results = SchemaBuilder::new("")
        .attr("metrics_endpoint", string().computed().description("The URL of its metrics."));
    let results = |schema, of| {
        output(object_list(schema), &format!("The results of `{of}`, in their order."))
    };
    let network = checks::network_name().optional().modifier(RequiresReplace);
    let provider = integer().optional().validator(at_least(0)).modifier(checks::replaces_if_sent());
    SchemaBuilder::new(
        "VMs, disks, 0-db namespaces and QSFS on one node, under one contract. Adding, removing or reordering them is an update, unless that changes the number of public IPv4 addresses.",
    )
    .attr("name", checks::name(LONGEST_NAME).description("Its name in ThreeFold's dashboard."))
    .attr("node_id", checks::node_id().modifier(RequiresReplace).description("Its node."))
    .attr("network_name", network.description("A network that is on the node. VMs need one."))
    .attr("solution_type", checks::solution_type("vm/", "`vm/` and the name"))
    .attr("solution_provider", provider.description("An approved provider that gets a share of the fees."))
    .attr("disks", many(disk()))
    .attr("zdbs", many(zdb()))
    .attr("vms", many(vm()))
    .attr("qsfs", many(qsfs()))
    .attr("contract_id", output(integer(), "Its contract."))
    .attr("node_deployment_id", checks::node_contracts())
    .attr("ip_range", output(string(), "The network's subnet on the node, or empty."))
    .attr("vms_computed", results(machine::results(""), "vms"))
    .attr("zdbs_computed", results(zdb_results, "zdbs"))
    .attr("qsfs_computed", results(qsfs_results, "qsfs"))
    .rule(located(["disks", "zdbs", "vms", "qsfs"], "must have unique names, and refer only to each other", check_names))
    .rule(located(["node_id", "network_name", "vms"], "must agree on the node and the network", check_placement))
}

fn check_placement(deployment: &Value) -> Findings {
    let vms = elements(deployment, &Path::root(), "vms");
    if !vms.is_empty() && attr(deployment, "network_name").is_null() {
        return vec![("network_name".into(), "must be set, as there are `vms`".into())];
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
                    "must differ from every other, as it names a workload".into(),
                ));
            }
        }
    }
    [names.findings, found].concat()
}
