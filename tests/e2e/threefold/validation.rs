//! What `validate` catches, with no mnemonic and no network.

use super::{Site, cluster, deployment, member, network, vm};

/// Each configuration gets an error with its words, and nothing is asked of the grid.
#[track_caller]
fn assert_refused(cases: &[(String, &str)]) {
    let site = Site::new("");
    for (configuration, words) in cases {
        site.configure(configuration);
        let run = site.project.finish(site.project.command("validate").env_remove("MNEMONIC"));
        run.error(&[words, "main.tf"]);
    }
    assert!(site.grid.with(|world| world.steps.is_empty()));
}

#[test]
fn a_deployments_limits_are_checked_at_their_paths() {
    let app = |more: &str| {
        network("11", "") + &deployment(more).replace("threefold_network.net.name", "\"net\"")
    };
    let second = |more: &str| {
        app(&format!(
            "disks = [{{ name = \"bip\", size = 1 }}]\nvms = [{}, {}]",
            vm("a", ""),
            vm("b", more)
        ))
    };
    let qsfs = |more: &str| {
        let key = "0".repeat(64);
        app(&format!(
            r#"qsfs = [merge({{ name = "q", cache = 1, minimal_shards = 2, expected_shards = 2, redundant_groups = 0,
              redundant_nodes = 0, max_zdb_data_dir_size = 1, encryption_key = "{key}", groups = [],
              metadata = {{ prefix = "", encryption_key = "{key}" }} }}, {{ {more} }})]"#
        ))
    };
    let log = |vm, output| format!("{{ zmachine = \"{vm}\", output = \"{output}\" }}");
    assert_refused(&[
        (second("cpu = 33"), "`vms[1].cpu` must be between 1 and 32"),
        (second("memory = 249"), "`vms[1].memory`"),
        (
            second("cpu = 4, memory = 2048, rootfs_size = 1"),
            "`vms[1].rootfs_size` must be 0 or at least 2",
        ),
        (second("flist = \"https://hub.example.com/a.tar\""), "`vms[1].flist`"),
        (second("node_id = 12"), "`vms[1].node_id` must equal"),
        (second("network_name = \"other\""), "`vms[1].network_name` must equal"),
        (second("name = \"a\""), "`vms[1].name` must differ"),
        (second("name = \"ygg\""), "`vms[1].name` must not be"),
        (second(&format!("name = \"{}\"", "n".repeat(37))), "`vms[1].name` must match"),
        (
            second(&format!("name = \"{}\", public_ip6 = true", "n".repeat(35))),
            "`vms[1].name` must have at most 34",
        ),
        (
            second("public_ip = true"),
            "`vms[1].name` must not equal the name of another workload once `ip` is appended",
        ),
        (second("mycelium_ip_seed = \"abcdef\""), "`vms[1].mycelium_ip_seed`"),
        (second("gpus = [\"0000:28:00.0\"]"), "`vms[1].gpus[0]`"),
        (second("env_vars = { A = null }"), "`vms[1].env_vars` must not contain null"),
        // An unknown value elsewhere in the list does not hold up the check.
        (
            second("description = timestamp(), mounts = [{ name = \"a\", mount_point = \"/\" }]"),
            "`vms[1].mounts[0].name` must name a disk",
        ),
        (second(&format!("zlogs = [{}]", log("c", "ws://x"))), "`vms[1].zlogs[0].zmachine`"),
        (second(&format!("zlogs = [{}]", log("a", "http://x"))), "`vms[1].zlogs[0].output`"),
        (
            second(&format!("zlogs = [{}, {}]", log("a", "ws://x"), log("b", "ws://x"))),
            "`vms[1].zlogs[1].output` must differ",
        ),
        (second("").replace("network_name = \"net\"\n", ""), "`network_name` must be set"),
        (app("disks = [{ name = \"d\", size = 0 }]"), "`disks[0].size`"),
        (app("disks = [null]"), "`disks` must not contain null"),
        (
            app("zdbs = [{ name = \"d\", size = 1, password = \"\", mode = \"x\" }]"),
            "`zdbs[0].mode`",
        ),
        (app("contract_id = 1"), "contract_id"),
        (
            app(&format!("solution_type = \"{}\"", "é".repeat(201))),
            "`solution_type` must have at most 400 bytes",
        ),
        (qsfs("minimal_shards = 3"), "`qsfs[0].minimal_shards` must be at most"),
        (qsfs("encryption_key = \"00\""), "`qsfs[0].encryption_key`"),
        (qsfs("compression_algorithm = \"zip\""), "`qsfs[0].compression_algorithm`"),
    ]);
}

#[test]
fn the_other_types_limits_are_checked_at_their_paths() {
    let worker = |name: &str, more| cluster(&[member(name, 11, more)], "");
    let gateway = |kind: &str, more: &str| {
        format!(
            "resource \"threefold_gateway_{kind}\" \"g\" {{\nnode_id = 11\n{}\n}}",
            more.replace("; ", "\n")
        )
    };
    let named = |more: &str| gateway("name", &format!("name = \"site\"; {more}"));
    assert_refused(&[
        (network("", ""), "`nodes` must have"),
        (network("11, 11", ""), "`nodes` must not list a node twice"),
        (network("11, 1.5", ""), "`nodes[1]`"),
        (network("0", ""), "`nodes[0]`"),
        (network("11", "").replace("/16", "/24"), "`ip_range`"),
        (network("11", "").replace("20.0.0", "20.1.0"), "`ip_range`"),
        (network("11", "").replace("name = \"net\"", "name = \"pub\""), "`name` must not be"),
        (network("11", "mycelium_keys = { 11 = \"00\" }"), "`mycelium_keys` must match"),
        (
            network("11", &format!("mycelium_keys = {{ 12 = \"{}\" }}", "0".repeat(64))),
            "`mycelium_keys` must have only ids",
        ),
        (worker("one", "").replace("hunter22", "short"), "`token`"),
        (worker("one", "disk_size = 10241"), "`workers[0].disk_size`"),
        (worker("boss", ""), "`workers[0].name` must differ"),
        (
            worker("bossdisk", ""),
            "`master.name` must not equal the name of another workload once `disk` is appended",
        ),
        (worker(&"n".repeat(33), ""), "`workers[0].name` must match"),
        (
            worker("one", "network_name = \"other\"")
                .replace("threefold_network.net.name", "\"net\""),
            "`workers[0].network_name`",
        ),
        (named("backends = []"), "`backends` must have"),
        (
            named("backends = [\"http://[::2]\", \"http://127.0.0.1\"]"),
            "`backends[1]` must be `http://ip`",
        ),
        (named("backends = [\"http://example.com\"]"), "`backends[0]`"),
        (
            named("backends = [\"http://192.0.2.1\"]; tls_passthrough = true"),
            "`backends[0]` must be `ip:port`",
        ),
        (
            gateway("name", "name = \"Site\"; backends = [\"http://192.0.2.1\"]"),
            "`name` must match",
        ),
        (
            gateway("fqdn", "name = \"a\"; fqdn = \"example\"; backends = [\"http://192.0.2.1\"]"),
            "`fqdn` must match",
        ),
        ("resource \"threefold_scheduler\" \"s\" { mru = -1 }".into(), "`mru`"),
    ]);
}

#[test]
fn settings_are_checked_and_a_mnemonic_is_never_shown() {
    let site = Site::new(&cluster(&[member("one", 11, "entry_point = \"/init\"")], ""));
    for setting in ["key_type = \"rsa\"", "network = \"moon\"", "rmb_timeout = \"1m\""] {
        site.settings(setting);
        site.project.run("validate").error(&[&format!("`{}`", setting.split(' ').next().unwrap())]);
    }
    site.project.write("provider.tf", site.provider_block("").replacen("ws://", "http://", 1));
    site.project.run("validate").error(&["`substrate_url[0]` must be a ws://"]);
    site.settings("mnemonic = \"correct horse battery staple\"");
    site.project.run("validate").error(&["`mnemonic` must be"]).never_says("horse");

    site.settings("graphql_url = []");
    site.project
        .run("validate")
        .success()
        .says(&["`graphql_url` should not be set", "`workers[0].entry_point` should not be set"]);
    let with = |name, value| {
        site.project.finish(site.project.command("apply -auto-approve").env(name, value))
    };
    with("MNEMONIC", "correct horse").error(&["MNEMONIC must be"]).never_says("horse");
    with("MNEMONIC", "").error(&["has no mnemonic"]);
    with("NETWORK", "moon").error(&["NETWORK is \"moon\""]);
}
