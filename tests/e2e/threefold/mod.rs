//! The ThreeFold provider, against its simulator. Every project sets all three lists of URLs.

mod changes;
mod drift;
mod failures;
mod import;
mod lifecycle;
mod light;
mod listing;
mod network;
mod repair;
mod scheduler;
mod traffic;
mod twin;
mod validation;

use std::time::Duration;

use esker_grid_simulator::{Grid, MNEMONIC, World};
use serde_json::Value as Json;

use crate::project::{Project, Run, changes};

const EXAMPLE: &str = include_str!("../../../examples/threefold/main.hcl");

/// The steps that change something on the chain or on a node.
const CHANGES: [&str; 7] = [
    "update_twin",
    "create_name_contract",
    "create_node_contract",
    "update_node_contract",
    "cancel_contract",
    "zos.deployment.deploy",
    "zos.deployment.update",
];

/// A project that points at a simulator of its own.
struct Site {
    grid: Grid,
    project: Project,
}

fn network(nodes: &str, more: &str) -> String {
    format!(
        r#"resource "threefold_network" "net" {{
          name = "net"
          description = ""
          ip_range = "10.20.0.0/16"
          nodes = [{nodes}]
          {more}
        }}
        "#
    )
}

/// A deployment on node 11, in that network.
fn deployment(more: &str) -> String {
    format!(
        r#"resource "threefold_deployment" "app" {{
          name = "app"
          node_id = 11
          network_name = threefold_network.net.name
          {more}
        }}
        "#
    )
}

/// `more` comes last, and so overrides.
fn vm(name: &str, more: &str) -> String {
    let flist = "https://hub.example.com/base.flist";
    format!(
        r#"merge({{ name = "{name}", node_id = 11, network_name = "net", flist = "{flist}", cpu = 1, memory = 512 }}, {{ {more} }})"#
    )
}

fn member(name: &str, node: u32, more: &str) -> String {
    format!(
        r#"merge({{ name = "{name}", node_id = {node}, network_name = "net", cpu = 2, memory = 2048, disk_size = 10 }}, {{ {more} }})"#
    )
}

/// A network on nodes 11 to 13, and a cluster whose master is on 11.
fn cluster(workers: &[String], more: &str) -> String {
    let (master, workers) = (member("boss", 11, "mycelium = true"), workers.join(", "));
    network("11, 12, 13", "mycelium = true")
        + &format!(
            r#"resource "threefold_kubernetes" "k3s" {{
              network_name = threefold_network.net.name
              token = "hunter22"
              master = {master}
              workers = [{workers}]
              {more}
            }}
            "#
        )
}

/// A resource of each type that holds contracts, with every kind of workload among them.
fn everything() -> String {
    let key = "ab".repeat(32);
    let backends =
        r#"[{ address = "[2001:db8::1]:9900", namespace = "n", password = "opensesame" }]"#;
    let web = vm(
        "web",
        r#"public_ip = true, public_ip6 = true, planetary = true, mycelium = true, rootfs_size = 3
        description = "é <&>", entrypoint = "/init", env_vars = { b = "2", A = "" }
        mounts = [{ name = "files", mount_point = "/files" }, { name = "data", mount_point = "/data" }]
        zlogs = [{ zmachine = "web", output = "redis://192.0.2.9/logs" }]"#,
    );
    let app = deployment(&format!(
        r#"solution_provider = 3
        disks = [{{ name = "spare", size = 1 }}, {{ name = "data", size = 5 }}]
        zdbs = [{{ name = "db", size = 2, password = "opensesame", mode = "seq" }}]
        vms = [{web}, {}]
        qsfs = [{{
          name = "files", cache = 256, minimal_shards = 1, expected_shards = 2, redundant_groups = 0
          redundant_nodes = 0, max_zdb_data_dir_size = 8, encryption_key = "{key}"
          metadata = {{ prefix = "p", encryption_key = "{key}", backends = {backends} }}
          groups = [{{ backends = {backends} }}]
        }}]"#,
        vm("job", "")
    ));
    let gateways = r#"
        resource "threefold_gateway_name" "site" {
          name = "site"
          node_id = 11
          network_name = threefold_network.net.name
          backends = ["http://10.20.4.2:8080"]
        }
        resource "threefold_gateway_fqdn" "www" {
          name = "www"
          node_id = 11
          fqdn = "www.example.com"
          tls_pass_through = true
          solution_type = "shop"
          backends = ["[2001:db8::1]:443"]
        }
        "#;
    let workers = [member("one", 12, "planetary = true"), member("two", 15, "mycelium = true")];
    let cluster = cluster(&workers, "ssh_key = \"key\"");
    cluster.replace("[11, 12, 13]", "[11, 12, 13, 15]\nadd_wg_access = true") + &app + gateways
}

impl Site {
    fn bare(configuration: &str) -> Self {
        let (grid, project) = (Grid::start(), Project::new(configuration));
        let project = project.env("MNEMONIC", MNEMONIC).env("ESKER_POLL_INTERVAL", "0.01");
        Self { grid, project }
    }

    fn new(configuration: &str) -> Self {
        let site = Self::bare(configuration);
        site.settings("");
        site
    }

    fn applied(configuration: &str) -> Self {
        let site = Self::new(configuration);
        site.project.apply("");
        site
    }

    fn example() -> Self {
        let Self { grid, project } = Self::bare(EXAMPLE);
        let project = grid
            .urls()
            .iter()
            .fold(project, |it, (name, url)| it.env(&format!("TF_VAR_{name}"), url));
        Self { grid, project }
    }

    fn provider_block(&self, more: &str) -> String {
        let urls = self.grid.urls().map(|(name, url)| format!("{name} = [\"{url}\"]\n"));
        format!("provider \"threefold\" {{\n{}{more}\n}}\n", urls.concat())
    }

    fn settings(&self, more: &str) {
        self.project.write("provider.tf", self.provider_block(more));
    }

    fn configure(&self, configuration: &str) -> &Self {
        self.project.write("main.tf", configuration);
        self
    }

    fn try_apply(&self) -> Run {
        self.project.run("apply -auto-approve")
    }

    /// Each change as `type actions`, less the provider's name.
    fn planned(&self, arguments: &str) -> Vec<String> {
        let short = |change: &String| {
            let words: Vec<&str> = change.split(' ').collect();
            format!(
                "{} {}",
                words[0].trim_start_matches("threefold_").split('.').next().unwrap(),
                words[1]
            )
        };
        changes(&self.project.plan_json(arguments)).iter().map(short).collect()
    }

    /// Checks a plan, applies that very plan, and checks that nothing is then left to do.
    #[track_caller]
    fn change(&self, expected: &[&str]) {
        assert_eq!(self.planned(""), expected);
        self.project.run("apply saved.plan").success();
        self.project.assert_no_changes("");
        self.assert_accounted_for();
    }

    fn instances(&self) -> Vec<(String, Json)> {
        let state: Json =
            serde_json::from_str(&self.project.run("state pull").stdout).unwrap_or_default();
        let resources = state["resources"].as_array().into_iter().flatten();
        let all = resources
            .flat_map(|it| it["instances"].as_array().unwrap().iter().map(move |one| (it, one)));
        all.map(|(it, one)| (it["type"].as_str().unwrap().into(), one["attributes"].clone()))
            .collect()
    }

    /// The attributes of the first object of a type, or null.
    fn stored(&self, kind: &str) -> Json {
        let mut instances = self.instances().into_iter();
        instances.find(|(other, _)| *other == format!("threefold_{kind}")).unwrap_or_default().1
    }

    fn workload(&self, node: u32, name: &str) -> Json {
        self.grid.with(|world| world.workload(node, name))
    }

    #[track_caller]
    fn wait_until(&self, holds: impl Fn(&mut World) -> bool) {
        let pause = || std::thread::sleep(Duration::from_millis(10));
        assert!((0..6000).any(|_| self.grid.with(&holds) || (pause(), false).1));
    }

    /// The steps since the last call that changed something.
    fn take_writes(&self) -> Vec<String> {
        let mut steps = self.grid.with(|world| std::mem::take(&mut world.steps));
        steps.retain(|it| CHANGES.contains(&it.as_str()));
        steps
    }

    fn contracts(&self) -> Vec<u64> {
        self.grid.with(|world| world.contracts())
    }

    /// The state has every live contract and no other, and Esker has broken no rule of the protocol.
    #[track_caller]
    fn assert_accounted_for(&self) {
        let ids = |(_, it): &(String, Json)| -> Vec<u64> {
            let by_node =
                it["node_deployment_id"].as_object().into_iter().flat_map(|it| it.values());
            by_node.chain([&it["name_contract_id"]]).filter_map(Json::as_u64).collect()
        };
        let mut known: Vec<u64> = self.instances().iter().flat_map(ids).collect();
        known.sort_unstable();
        assert_eq!(known, self.contracts());
        assert_eq!(self.grid.with(|world| world.mistakes.clone()), [""; 0]);
    }

    #[track_caller]
    fn destroy(&self) {
        self.project.run("destroy -auto-approve").success();
        assert_eq!(
            self.grid.with(|world| (world.contracts(), world.mistakes.clone())),
            (vec![], vec![])
        );
    }

    /// With the faults gone, an apply gets there, and a destroy leaves no contract.
    #[track_caller]
    fn assert_converges(&self) {
        self.grid.with(World::clear_faults);
        self.project.apply("");
        self.project.run("plan -detailed-exitcode").success().never_says("Warning");
        self.assert_accounted_for();
        self.destroy();
    }
}
