//! Each type from apply to destroy.

use esker_grid_simulator::{ED25519_SEED, FLIST_CHECKSUM, FLIST_PATH, MNEMONIC};
use serde_json::json;

use super::{Site, cluster, deployment, member, network, vm};

#[test]
fn the_example_is_applied_updated_repaired_and_destroyed() {
    let site = Site::example();
    site.project.assert_same_plan_however_saved();
    let run = site.project.apply("").says(&["https://example.gw.example.com"]).never_says(MNEMONIC);
    run.never_says(site.stored("network")["external_sk"].as_str().unwrap()).never_says("Warning");
    site.project.assert_no_changes("");
    site.assert_accounted_for();
    let (contracts, web) = (site.contracts(), site.stored("deployment"));
    assert_eq!((contracts.len(), &web["ip_range"]), (4, &json!("10.20.3.0/24")));
    assert_eq!(site.workload(11, "example")["type"], "network");
    assert_eq!(
        site.workload(11, "web")["data"]["mounts"],
        json!([{"name": "data", "mountpoint": "/data"}])
    );
    let label =
        site.grid.with(|world| world.terms(web["contract_id"].as_u64().unwrap())).unwrap().1;
    assert_eq!(label, r#"{"version":3,"type":"vm","name":"web","projectName":"vm/web"}"#);

    site.project.write("terraform.tfvars", "spare_disks = 1");
    site.change(&["deployment update"]);
    assert_eq!(site.workload(11, "spare0")["result"]["state"], "ok");
    assert_eq!(
        (site.contracts(), &site.stored("deployment")["vms_computed"]),
        (contracts, &web["vms_computed"])
    );

    site.grid.with(|world| world.cancel(web["contract_id"].as_u64().unwrap()));
    site.change(&["deployment create", "gateway_name delete+create"]);
    site.project.write("terraform.tfvars", "ssh_key = \"another\"");
    site.change(&["deployment delete+create", "gateway_name delete+create"]);
    site.destroy();
}

#[test]
fn a_cluster_is_applied_updated_repaired_and_destroyed() {
    let (one, two) = (member("one", 11, "public_ip = true"), member("two", 12, "planetary = true"));
    let site = Site::new(&cluster(&[one.clone(), two.clone()], "ssh_key = \"key\""));
    site.project.apply("").never_says("hunter22");
    site.project.assert_no_changes("");
    let first = site.stored("kubernetes");
    assert_eq!(first["nodes_ip_range"], json!({"11": "10.20.3.0/24", "12": "10.20.4.0/24"}));
    assert_eq!(first["workers_computed"]["one"]["computed_ip"], "198.51.100.2/24");
    assert_eq!(site.workload(11, "boss")["data"]["env"]["K3S_URL"], "");
    assert_eq!(site.workload(12, "two")["data"]["env"]["K3S_URL"], "https://10.20.3.2:6443");

    // One worker is added, one moves, and their order changes.
    let workers = [member("three", 11, ""), member("two", 13, "cpu = 4"), one.clone()];
    site.configure(&cluster(&workers, "ssh_key = \"key\"")).change(&["kubernetes update"]);
    let second = site.stored("kubernetes");
    assert_eq!(second["workers_computed"]["one"], first["workers_computed"]["one"]);
    assert_eq!(second["node_deployment_id"]["11"], first["node_deployment_id"]["11"]);
    assert!(second["node_deployment_id"]["12"].is_null());

    for node in ["13", "11"] {
        site.grid.with(|world| world.cancel(second["node_deployment_id"][node].as_u64().unwrap()));
        site.wait_until(|world| world.is_idle());
        site.project.run("plan").says(&["has been cancelled"]);
        site.change(&["kubernetes update"]);
    }
    assert_eq!(site.stored("kubernetes")["master_computed"]["ip"], first["master_computed"]["ip"]);
    site.destroy();
}

#[test]
fn every_kind_of_workload_is_sent_and_read() {
    let key = "AB".repeat(32);
    let backends = r#"[{ address = "[${threefold_deployment.store.zdbs_computed[0].ips[0]}]:9900",
        namespace = threefold_deployment.store.zdbs_computed[0].namespace, password = "opensesame" }]"#;
    let site = Site::new("");
    let more = format!(
        r#"flist = "{}{FLIST_PATH}", flist_checksum = "{FLIST_CHECKSUM}", public_ip = true, public_ip6 = true,
        planetary = true, mycelium_ip_seed = "ABCDEF012345", rootfs_size = 3, description = "é <&> \"",
        env_vars = {{ b = "2", A = "" }}, mounts = [{{ name = "files", mount_point = "/files" }}],
        zlogs = [{{ zmachine = "web", output = "redis://192.0.2.9/logs" }}]"#,
        site.grid.proxy.url()
    );
    let app = deployment(&format!(
        r#"solution_provider = 3
        vms = [{}]
        qsfs = [{{
          name = "files", cache = 64, minimal_shards = 1, expected_shards = 1, redundant_groups = 0
          redundant_nodes = 0, max_zdb_data_dir_size = 8, encryption_key = "{key}"
          metadata = {{ prefix = "p", encryption_key = "{}", backends = {backends} }}
          groups = [{{ backends = {backends} }}]
        }}]"#,
        vm("web", &more),
        "12".repeat(32)
    ));
    let rest = r#"
        resource "threefold_deployment" "store" {
          name = "store"
          node_id = 14
          zdbs = [{ name = "db", size = 2, password = "opensesame" }]
        }
        resource "threefold_gateway_fqdn" "www" {
          name = "www"
          node_id = 11
          fqdn = "www.example.com"
          tls_pass_through = true
          backends = ["[2001:db8::1]:443"]
        }"#;
    let configuration = network("11", "mycelium = true") + &app + rest;
    site.configure(&configuration.replace(FLIST_CHECKSUM, "feed"))
        .try_apply()
        .error(&["`flist_checksum`", FLIST_CHECKSUM]);
    site.configure(&configuration).project.apply("").never_says("opensesame").never_says(&key);
    site.project.assert_no_changes("");
    let app = site.stored("deployment");
    let web = &app["vms_computed"][0];
    assert_eq!(
        (&web["computed_ip"], &web["mycelium_ip_seed"]),
        (&json!("198.51.100.2/24"), &json!("abcdef012345"))
    );
    assert!(
        web.as_object().unwrap().values().all(|it| it.as_str().is_some_and(|it| !it.is_empty()))
    );
    assert_eq!(app["qsfs_computed"], json!([{"metrics_endpoint": "http://[300::9]:9100/metrics"}]));
    let meta = &site.workload(11, "files")["data"]["config"]["meta"]["config"];
    assert_eq!(
        (&meta["backends"][0]["address"], &meta["encryption"]["key"]),
        (&json!("[2001:db8::14:db]:9900"), &json!("12".repeat(32)))
    );
    assert_eq!(site.workload(11, "www")["data"]["tls_passthrough"], true);

    let changed = configuration
        .replace("opensesame", "other")
        .replace("name = \"www\"", "name = \"www\"\nsolution_type = \"shop\"");
    site.configure(&changed).change(&[
        "deployment update",
        "deployment update",
        "gateway_fqdn update",
    ]);
    site.destroy();
}

#[test]
fn an_ed25519_account_works_and_the_wrong_key_type_is_pointed_out() {
    let site = Site::new(&network("11", ""));
    site.settings(&format!("mnemonic = \"{ED25519_SEED}\""));
    site.try_apply()
        .error(&[
            "has no twin",
            "`key_type = \"ed25519\"`, with which this mnemonic belongs to twin 43",
        ])
        .never_says(&ED25519_SEED[2..]);
    site.settings(&format!("mnemonic = \"{ED25519_SEED}\"\nkey_type = \"ed25519\""));
    site.assert_converges();
}

#[test]
fn concurrent_resources_share_no_nonce_no_port_and_no_address() {
    let site = Site::new("");
    let many = |provider: &str, label: &str| {
        let more =
            format!("count = 4\nprovider = {provider}\nvms = [{}, {}]", vm("a", ""), vm("b", ""));
        deployment(&more)
            .replacen("\"app\"", &format!("\"{label}\""), 1)
            .replace("\"app\"", &format!("\"{label}${{count.index}}\""))
    };
    let other = site.provider_block("alias = \"other\"");
    site.configure(
        &[network("11", ""), other, many("threefold", "left"), many("threefold.other", "right")]
            .concat(),
    );
    site.project.apply("");
    site.assert_accounted_for();
    let instances = site.instances();
    let vms = instances.iter().flat_map(|(_, it)| it["vms_computed"].as_array()).flatten();
    assert_eq!(
        vms.map(|it| it["ip"].to_string()).collect::<std::collections::BTreeSet<_>>().len(),
        16
    );
    site.destroy();
}

#[test]
fn each_list_of_urls_is_tried_in_order() {
    let site = Site::new(&(network("13, 14", "") + "resource \"threefold_scheduler\" \"any\" {}"));
    // The proxy is no WebSocket, and has nothing at this path.
    let wrong = |name: &str| {
        format!("{}/none", site.grid.proxy.url())
            .replace("http", if name == "proxy_url" { "http" } else { "ws" })
    };
    let block = |only_wrong: &str| {
        let lists = site.grid.urls().map(|(name, url)| match name == only_wrong {
            true => format!("{name} = [\"{}\"]\n", wrong(name)),
            false => format!("{name} = [\"{}\", \"{url}\"]\n", wrong(name)),
        });
        site.project
            .write("provider.tf", format!("provider \"threefold\" {{\n{}}}", lists.concat()));
    };
    block("relay_url");
    site.try_apply().error(&["the RMB relay answered 404"]).never_says("eyJ");
    block("");
    site.project.apply("");
    site.destroy();
}
