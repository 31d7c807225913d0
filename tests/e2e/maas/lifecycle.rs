//! Every attribute, from create to import and destroy.

use esker_simulator::maas::{ADMIN_KEY, Status};
use serde_json::json;

use super::Site;

#[test]
fn the_example_goes_through_its_whole_life() {
    let site = Site::with_key(include_str!("../../../examples/maas/main.hcl"), ADMIN_KEY);
    let project = &site.project;
    project.assert_same_plan_however_saved();
    project.apply("").says(&["192.0.2.1"]).never_says("nginx");
    assert_eq!(site.machine(1).user_data, b"#cloud-config\npackages: [nginx]\n");
    assert_eq!(
        (site.machine(1).hostname, site.machine(1).tags),
        ("web".into(), ["web".into()].into())
    );
    project.assert_no_changes("");

    site.writes();
    project.apply("-var quick_erase=true").says(&["0 added, 1 changed, 0 destroyed"]);
    assert_eq!(site.writes(), [""; 0]);

    project
        .apply("-var series=jammy")
        .says(&["# forces replacement", "1 added, 0 changed, 1 destroyed"]);
    assert_eq!((site.machine(1).erasures, site.machine(1).series), (vec!["quick"], "jammy".into()));
    project.assert_no_changes("-var series=jammy");

    site.server.with(|maas| maas.machines[0].is_powered = false);
    project
        .run("plan -var series=jammy")
        .says(&["changed outside of Esker", r#"power_state = "on" -> "off""#]);

    std::fs::remove_file(project.path("esker.db")).unwrap();
    project.run("import maas_instance.web sys001").success();
    project
        .apply("-var series=jammy")
        .says(&["only in the state", "0 added, 1 changed, 0 destroyed"]);
    project.assert_no_changes("-var series=jammy");
    assert_eq!(site.actions(""), "[delete,create]");

    project.run("destroy -auto-approve").success();
    assert_eq!((site.in_use(), site.machine(1).erasures), (vec![], vec!["quick", "full"]));
}

#[test]
fn every_input_reaches_maas_in_its_own_spelling() {
    let site = Site::new(
        r##"hostname = "node-3"
system_id = "sys003"
architecture = "amd64"
cpu_count = 8
memory = 65536
tags = ["gpu", "ssd"]
not_tags = ["old", "slow"]
pool = "research"
zone { name = "east" }
distro_series = "ubuntu/jammy"
hwe_kernel = "hwe-22.04"
comment = "a&b=c"
install_kvm = true
user_data = "#cloud-config\n>>>"
deploy_hostname = "big"
deploy_tags = ["gpu", "new"]
release_erase = false
release_erase_secure = true"##,
    );
    site.project.apply("");
    site.project.assert_no_changes("");
    site.project.run("destroy -auto-approve").success();
    let writes: Vec<String> = site
        .writes()
        .iter()
        .map(|it| it.split("&agent_name=esker-").next().unwrap().into())
        .collect();
    assert_eq!(
        writes,
        [
            "POST machines/?op=allocate name=node-3&system_id=sys003&arch=amd64&cpu_count=8&mem=65536&tags=gpu&tags=ssd&not_tags=old&not_tags=slow&pool=research&zone=east",
            "PUT machines/sys003/ hostname=big",
            "POST tags/ name=new",
            "POST tags/new/?op=update_nodes add=sys003",
            "POST machines/sys003/?op=deploy distro_series=ubuntu%2Fjammy&hwe_kernel=hwe-22.04&comment=a%26b%3Dc&install_kvm=true&user_data=I2Nsb3VkLWNvbmZpZwo%2BPj4%3D",
            "POST tags/new/?op=update_nodes remove=sys003",
            "PUT machines/sys003/ hostname=node-3",
            "POST machines/sys003/?op=release erase=true&secure_erase=true",
        ]
    );
}

#[test]
fn the_facts_come_from_the_machine() {
    let site = Site::new("");
    site.project.apply("");
    let (stored, interface) = (
        site.stored(),
        json!([{"mac_address": "52:54:00:00:00:01", "resource_uri": "/MAAS/api/2.0/nodes/sys001/interfaces/1/"}]),
    );
    assert_eq!(stored["schema_version"], 1);
    let expected = json!({
        "id": "sys001", "system_id": "sys001", "hostname": "node-1", "fqdn": "node-1.maas", "pool": "default",
        "owner": "admin", "status": 6, "storage": 500107,
        "ip_addresses": ["192.0.2.1"], "macaddress_set": interface, "pxe_mac": interface, "osystem": "ubuntu",
        "boot_type": null, "routers": null, "swap_size": null, "netboot": false, "disable_ipv4": false, "tag_names": [],
        "release_erase": true, "release_erase_quick": false, "install_kvm": false,
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&stored["values"][name], value, "{name}");
    }
    assert_eq!(stored["values"]["zone"][0]["name"], "default");
    assert_eq!(stored["values"]["physicalblockdevice_set"][0]["size"], 500_107_862_016_u64);
}

#[test]
fn state_holds_only_the_hash_of_user_data() {
    let site = Site::new(r##"user_data = "#cloud-config\n""##);
    site.project.plan_json("");
    site.project.run("apply saved.plan").success();
    assert_eq!(site.machine(1).user_data, b"#cloud-config\n");
    let hash = "c0af657a8122db11fb8541f90feab7871c2c3d71";
    assert_eq!(site.stored()["values"]["user_data"], hash);
    assert!(
        !String::from_utf8_lossy(&std::fs::read(site.project.path("esker.db")).unwrap())
            .contains("cloud-config")
    );
    site.configure(&format!("user_data = \"{hash}\""));
    assert_eq!(site.actions(""), "[delete,create]");
}

#[test]
fn each_attribute_replaces_or_updates_as_its_rule_says() {
    let site = Site::new("");
    site.project.apply("");
    let replacing = [
        "hostname = \"node-2\"",
        "system_id = \"sys002\"",
        "architecture = \"amd64\"",
        "cpu_count = 1",
        "memory = 1",
        "tags = [\"gpu\"]",
        "not_tags = [\"gpu\"]",
        "pool = \"research\"",
        "distro_series = \"noble\"",
        "hwe_kernel = \"ga-24.04\"",
        "user_data = \"x\"",
        "deploy_hostname = \"a\"",
        "deploy_tags = [\"a\"]",
        "osystem = \"centos\"",
        "ip_addresses = [\"192.0.2.9\"]",
    ];
    let updating = [
        "comment = \"x\"",
        "install_kvm = true",
        "release_erase = false",
        "release_erase_quick = true",
        "zone { name = \"east\" }",
        "power_state = \"off\"",
        "timeouts { delete = \"2h\" }",
    ];
    let nothing = [
        "tags = []",
        "not_tags = []",
        "pool = \"default\"",
        "deploy_tags = []",
        "cpu_count = 0",
        "distro_series = \"\"",
        "user_data = \"\"",
        "deploy_hostname = \"\"",
        "release_erase = true",
        "hostname = \"node-1\"",
        "zone { name = \"default\" }",
    ];
    for (settings, actions) in
        [(&replacing[..], "[delete,create]"), (&updating, "[update]"), (&nothing, "[no-op]")]
    {
        for setting in settings {
            site.configure(setting);
            assert_eq!(site.actions(""), actions, "{setting}");
        }
    }
}

#[test]
fn a_configured_fact_is_kept_with_a_warning() {
    let site = Site::new("power_state = \"off\"\nmacaddress_set { mac_address = \"aa\" }");
    site.project.apply("").says(&["Warning: ", "has no effect"]);
    site.project.assert_no_changes("");
    assert_eq!(site.stored()["values"]["power_state"], "off");
}

#[test]
fn bad_values_are_refused_with_no_request() {
    let site = Site::new(
        "deploy_hostname = \"-web\"\ndeploy_tags = [\"a b\"]\ncpu_count = 1.5\nmemory = -1\ninstall_rackd = true
zone { name = \"a\" }\nzone { name = \"b\" }\ntimeouts { create = \"soon\" }",
    );
    site.project.write("provider.tf", "provider \"maas\" { api_version = \"1.0\" }");
    let names = [
        "`deploy_hostname`",
        "`deploy_tags[0]`",
        "`cpu_count`",
        "`memory`",
        "`zone`",
        "`timeouts.create`",
        "`api_version`",
    ];
    site.project.run("validate").error(&names).says(&["Warning: `install_rackd`"]);
    assert!(site.server.take_requests().is_empty());
}

#[test]
fn credentials_are_asked_for_at_the_first_request() {
    let site = Site::new("");
    site.project.apply("");
    site.server.take_requests();
    let with_key = |command: &str, key: &str| {
        site.project.finish(site.project.command(command).env("MAAS_API_KEY", key))
    };
    with_key("validate", "").success();
    with_key("plan -refresh=false -detailed-exitcode", "").success();
    with_key("plan", "").error(&["maas_instance.web", "`api_key`", "MAAS_API_KEY"]);
    with_key("plan", "hunter2:hunter3").error(&["three parts"]).never_says("hunter");
    assert!(site.server.take_requests().is_empty());
    with_key("plan", "hunter1:hunter2:hunter3")
        .error(&["401", "GET", "invalid access token"])
        .never_says("hunter");
}

#[test]
fn a_machine_that_someone_else_has_now_is_never_touched() {
    let site = Site::new("");
    site.project.apply("");
    site.server.with(|maas| {
        maas.machines[0].make_ready();
        (maas.machines[0].status, maas.machines[0].owner) =
            (Status::Deployed, Some("admin".into()));
        maas.machines[0].series = "noble".into();
    });
    assert_eq!(site.actions(""), "[create]");
    site.writes();
    site.project.run("destroy -auto-approve -refresh=false").success();
    assert_eq!((site.writes(), site.in_use()), (vec![], vec![Status::Deployed]));
}

#[test]
fn import_takes_only_our_own_deployed_machine() {
    let site = Site::new("hostname = \"node-1\"\ndeploy_hostname = \"web\"");
    site.server.with(|maas| {
        for (machine, (status, owner)) in maas.machines.iter_mut().zip([
            (Status::Deployed, "admin"),
            (Status::Deployed, "user"),
            (Status::Allocated, "admin"),
        ]) {
            (machine.status, machine.owner) = (status, Some(owner.into()));
        }
        maas.machines[0].hostname = "web".into();
    });
    for id in ["sys002", "nothing", "''", "../tags"] {
        site.project
            .run(&format!("import maas_instance.web {id}"))
            .error(&["admin has no machine"]);
    }
    site.project.run("import maas_instance.web sys003").error(&["sys003 is Allocated"]);
    site.project.run("import maas_instance.web sys001").success();
    assert_eq!(site.actions(""), "[update]");
    site.project.apply("");
    site.project.assert_no_changes("");
}

#[test]
fn the_original_providers_state_plans_nothing() {
    let site = Site::new("deploy_tags = [\"gpu\"]\ncomment = \"x\"");
    site.server.with(|maas| {
        (maas.machines[2].status, maas.machines[2].owner) = (Status::Deployed, Some("admin".into()))
    });
    let attributes = json!({
        "id": "sys003", "deploy_tags": ["gpu"], "comment": "x", "release_erase": true, "release_erase_quick": false,
        "release_erase_secure": false, "install_kvm": false, "zone": [], "macaddress_set": [], "pxe_mac": [],
    });
    let state = json!({"version": 4, "serial": 1, "lineage": "x", "resources": [{
        "mode": "managed", "type": "maas_instance", "name": "web", "provider": "provider[\"registry.terraform.io/negronjl/maas\"]",
        "instances": [{"schema_version": 0, "attributes": attributes, "private": "eyJzY2hlbWFfdmVyc2lvbiI6IjEifQ=="}],
    }]});
    site.project.run_with_stdin("state push -", &state.to_string()).success();
    site.project.assert_no_changes("");
    site.project.apply("");
    site.server.with(|maas| maas.machines[2].is_powered = true);
    site.project.apply("");
    assert_eq!(site.stored()["values"]["power_state"], "on");
    site.project.run("destroy -auto-approve").success();
    assert_eq!((site.in_use(), site.machine(3).tags), (vec![], ["ssd".into()].into()));
}

#[test]
fn instances_in_parallel_share_a_new_tag() {
    let site = Site::new("count = 3\ndeploy_tags = [\"fleet\"]");
    site.project.apply("");
    assert!((1..=3).all(|number| site.machine(number).tags.contains("fleet")));
}
