//! What is an update, and what replaces.

use super::{Site, cluster, deployment, member, network, vm};

const MOUNT: &str = r#"mounts = [{ name = "data", mount_point = "/data" }], mycelium = true"#;
const REPLACED: [&str; 1] = ["deployment delete+create"];

fn app(vms: &[String]) -> String {
    let stores = r#"disks = [{ name = "data", size = 5 }, { name = "spare", size = 7 }]
        zdbs = [{ name = "db", size = 3, password = "one" }]"#;
    network("11", "mycelium = true") + &deployment(&format!("{stores}\nvms = [{}]", vms.join(", ")))
}

#[test]
fn what_a_node_cannot_follow_replaces_a_deployment() {
    let log = r#"zlogs = [{ zmachine = "web", output = "ws://192.0.2.1" }]"#;
    let base = app(&[vm("web", MOUNT), vm("job", log)]);
    let site = Site::applied(&base);
    let unknown = "\nresource \"terraform_data\" \"late\" {}";
    for (old, new) in [
        ("size = 5", "size = 6"),
        ("size = 7", "size = 6"),
        ("size = 3", "size = 2"),
        ("size = 3", "size = 3, mode = \"seq\""),
        ("memory = 512", "memory = 1024"),
        ("mycelium = true }", "mycelium = false }"),
        ("mycelium = true }", "mycelium_ip_seed = \"000000000000\" }"),
        ("zmachine = \"web\"", "zmachine = \"job\""),
        ("vms = [", &format!("vms = [{}, ", vm("new", "public_ip = true"))),
        ("name = \"app\"", "name = \"app\"\nsolution_provider = 3"),
    ] {
        assert_eq!(
            site.configure(&base.replace(old, new)).planned("-refresh=false"),
            REPLACED,
            "{new}"
        );
    }
    let swapped = base.replace("\"spare\"", "\"was\"").replace("\"db\"", "\"spare\"");
    assert_eq!(site.configure(&swapped).planned("-refresh=false"), REPLACED);
    let late = base.replace("cpu = 1", "cpu = 1, description = terraform_data.late.id") + unknown;
    assert!(site.configure(&late).planned("-refresh=false").contains(&REPLACED[0].into()));
    site.project.run("plan").says(&["To keep the disks, rename the VM"]);
}

#[test]
fn the_rest_is_an_update_that_keeps_the_contract_and_the_results() {
    let site = Site::applied(&app(&[vm("web", MOUNT), vm("job", "")]));
    let first = site.stored("deployment");
    let seed = &first["vms_computed"][0]["mycelium_ip_seed"];
    let log = r#"zlogs = [{ zmachine = "job", output = "ws://192.0.2.1" }], planetary = false, gpus = []"#;
    let next = app(&[
        vm("new", "description = terraform_data.late.id"),
        vm("job", log),
        vm("web", &format!("{MOUNT}, mycelium_ip_seed = {seed}")),
    ])
    .replace("size = 7", "size = 8")
    .replace("size = 5", "size = 5, description = \"notes\"")
    .replace("size = 3, password = \"one\"", "size = 4, password = \"two\", public = true")
    .replace("name = \"app\"", "name = \"shop\"\nsolution_provider = 0");
    site.configure(&(next + "resource \"terraform_data\" \"late\" {}"));
    let plan = site.project.plan_json("");
    let after = &plan["resource_changes"][1]["change"]["after"];
    assert_eq!(
        (&after["vms_computed"][2], &after["zdbs_computed"]),
        (&first["vms_computed"][0], &first["zdbs_computed"])
    );
    site.change(&["terraform_data create", "deployment update"]);
    let versions =
        ["web", "job", "new", "spare", "db"].map(|name| site.workload(11, name)["version"].clone());
    assert_eq!(versions, [0, 0, 1, 1, 1]);
    assert_eq!(site.stored("deployment")["vms_computed"][0]["ip"], "10.20.2.4");

    // Under a new name a VM may change, and its disk may grow.
    let renamed = app(&[vm("web2", &format!("{MOUNT}, cpu = 2"))]).replace("size = 5", "size = 9");
    let renamed = renamed.replace("size = 7", "size = 8").replace("size = 3", "size = 4");
    site.configure(&(renamed + "resource \"terraform_data\" \"late\" {}"))
        .change(&["deployment update"]);
    assert!(
        site.workload(11, "web").is_null()
            && site.workload(11, "data")["data"]["size"] == 9u64 << 30
    );
    assert_eq!(site.stored("deployment")["contract_id"], first["contract_id"]);
}

#[test]
fn a_name_that_is_not_known_yet_never_costs_a_disk() {
    let site = Site::applied(&app(&[vm("web", "")]));
    let late = |name: &str| {
        let named = app(&[vm("", "name = terraform_data.name.output, cpu = 2")]);
        site.configure(&format!(
            "{named}resource \"terraform_data\" \"name\" {{ input = \"{name}\" }}"
        ));
    };
    let contracts = site.contracts();
    late("web");
    site.try_apply().exits(1);
    assert_eq!(site.planned(""), REPLACED);
    late("web2");
    site.change(&["terraform_data update", "deployment update"]);
    assert_eq!(site.contracts(), contracts);
}

#[test]
fn a_cluster_is_replaced_only_for_what_its_members_cannot_follow() {
    let worker = |more| member("one", 12, more);
    let site = Site::applied(&cluster(&[worker("")], ""));
    let same_image =
        "flist = \"https://hub.grid.tf/tf-official-apps/threefolddev-k3s-v1.31.0.flist\"";
    for (configuration, action) in [
        (cluster(&[], ""), "update"),
        (cluster(&[worker("description = \"note\", public_ip = false")], same_image), "update"),
        (
            cluster(&[worker(""), member("two", 13, "public_ip = true")], "solution_type = \"x\""),
            "update",
        ),
        (cluster(&[worker(""), member("two", 11, "public_ip = true")], ""), "delete+create"),
        (cluster(&[worker("disk_size = 11")], ""), "delete+create"),
        (cluster(&[worker("")], "entry_point = \"/init\""), "delete+create"),
        (cluster(&[worker("")], "ssh_key = \"new\""), "delete+create"),
        (cluster(&[worker("")], "").replace("hunter22", "hunter23"), "delete+create"),
        (cluster(&[worker("")], "").replace("boss", "chief"), "delete+create"),
    ] {
        let planned = site.configure(&configuration).planned("-refresh=false");
        assert_eq!(planned, [format!("kubernetes {action}")], "{configuration}");
    }
}
