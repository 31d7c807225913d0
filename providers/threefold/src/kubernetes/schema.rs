//! The attributes of `threefold_kubernetes`.

use esker_provider::rule::located;
use esker_provider::validator::{between, matches};
use esker_provider::{
    Attr, Path, RequiresReplace, SchemaBuilder, Type, Value, integer, map, object, object_list,
    object_map, string,
};

use super::{ENTRY_POINT, FLIST};
use crate::checks::{
    self, Findings, LONGEST_NAME, Names, mismatch, no_effect, no_nulls, note, output,
};
use crate::machine;
use crate::values::{attr, elements};

/// `image` finishes each attribute that says what a member runs.
fn member(description: &str, image: fn(Attr) -> Attr) -> SchemaBuilder {
    let disk = integer().required().validator(between(1, 10_240));
    machine::schema(description, LONGEST_NAME - "disk".len())
        .attr("disk_size", disk.description("The size of the data disk, in GB."))
        .attr("description", note("A description, stored only in the state."))
        .attr("flist", image(machine::flist().default(FLIST)))
        .attr("entry_point", image(string().default(ENTRY_POINT)))
        .attr("flist_checksum", image(string().optional()))
}

pub(super) fn schema() -> SchemaBuilder {
    let master = member(
        "The master. Changing any of its settings that are sent to the node replaces the cluster.",
        |it| it.description("Applies to every member, unless it is also set on the cluster."),
    );
    let worker = member(
        "The workers. Adding, removing or moving a worker is an in-place update, unless it changes the number of public IPv4 addresses of a remaining contract. Changing any other setting that is sent to the node replaces the cluster.",
        |it| {
            it.validator(no_effect(
                "the value on the cluster or the master applies to every member",
            ))
        },
    );
    let token = (string().required().sensitive().modifier(RequiresReplace))
        .validator(matches("^[A-Za-z0-9]{6,15}$"))
        .description("The token that members use to join the cluster.");
    let network = checks::network_name().required().modifier(RequiresReplace);
    let ssh_key = string().default("").modifier(RequiresReplace);
    SchemaBuilder::new("A K3s cluster, with one contract for each node that it is on.")
        .attr("master", object(master).required())
        .attr("workers", object_list(worker).required().validator(no_nulls()))
        .attr("token", token)
        .attr(
            "network_name",
            network.description("The name of a network that is on every member's node."),
        )
        .attr("ssh_key", ssh_key.description("An SSH public key to install on every member."))
        .attr(
            "flist",
            machine::flist()
                .optional()
                .description("The image for every member. Changing it replaces the cluster."),
        )
        .attr(
            "entry_point",
            note(
                "The command that every member runs at startup. Changing it replaces the cluster.",
            ),
        )
        .attr("flist_checksum", machine::checksum())
        .attr(
            "solution_type",
            checks::solution_type("kubernetes/", "`kubernetes/` followed by the master's name"),
        )
        .attr(
            "master_computed",
            output(object(machine::results("")), "The master's computed attributes."),
        )
        .attr(
            "workers_computed",
            output(
                object_map(machine::results("")),
                "The workers' computed attributes, keyed by name.",
            ),
        )
        .attr("node_deployment_id", checks::node_contracts())
        .attr(
            "nodes_ip_range",
            output(map(Type::STRING), "The network's subnet on each node, keyed by node id."),
        )
        .rule(located(
            ["master", "workers", "network_name"],
            "must have unique names, and use the same network",
            check_members,
        ))
}

fn check_members(cluster: &Value) -> Findings {
    let master = (Path::from("master"), attr(cluster, "master"));
    let members = [vec![master], elements(cluster, &Path::root(), "workers")].concat();
    let (mut names, mut found) = (Names::default(), Findings::new());
    members.iter().for_each(|(place, member)| names.add(place, member, ""));
    // What is wrong with a name would only be said again of those made from it.
    for (place, member) in members.iter().filter(|_| names.findings.is_empty()).collect::<Vec<_>>()
    {
        names.add(place, member, "disk");
        if ["public_ip", "public_ip6"].iter().any(|it| attr(member, it).as_bool() == Some(true)) {
            names.add(place, member, "ip");
        }
    }
    found.extend(
        members.iter().flat_map(|(place, it)| mismatch(cluster, place, it, "network_name")),
    );
    [names.findings, found].concat()
}
