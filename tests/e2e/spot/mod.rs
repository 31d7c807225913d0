//! The Spot provider against its simulator.

mod data;
mod faults;
mod lifecycle;
mod listing;
mod login;
mod resources;
mod validation;

use std::path::Path;

use esker_simulator::Server;
use esker_simulator::spot::{Spot, environment};
use serde_json::{Value as Json, json};

use crate::project::Project;
use lifecycle::{CLOUDSPACES, Cluster, ON_DEMAND_POOLS, SPOT_POOLS, forget, stored};

type Simulator = Server<Spot>;

/// A simulator, and a project that is logged in to it.
fn start(hcl: &str) -> (Simulator, Project) {
    let spot = Server::start(Spot::default());
    let project = Project::new(hcl).env("ESKER_POLL_INTERVAL", "0.01");
    let project = environment(&spot.url()).iter().fold(project, |it, (name, to)| it.env(name, to));
    (spot, project)
}

fn cloudspace(more: &str) -> String {
    format!("resource spot_cloudspace a {{\nname = \"a\"\nregion = \"uk-lon-1\"\n{more}\n}}\n")
}

fn pool(more: &str) -> String {
    let fixed = "cloudspace_name = \"a\"\nserver_class = \"gp.vs1.medium-lon\"";
    format!("resource spot_spotnodepool a {{\n{fixed}\n{more}\n}}\n")
}

fn small_pool(more: &str) -> String {
    pool(&format!("bid_price = 0.01\ndesired_server_count = 1\n{more}"))
}

/// The bodies of the patches since the log was last taken.
fn patches(spot: &Simulator) -> Vec<Json> {
    let requests = spot.take_requests();
    requests.iter().filter(|it| it.method == "PATCH").map(|it| it.json().unwrap()).collect()
}

/// How many requests since the log was last taken have each phrase in their first line.
fn requests<const N: usize>(spot: &Simulator, phrases: [&str; N]) -> [usize; N] {
    let log = spot.take_requests();
    phrases.map(|phrase| log.iter().filter(|it| it.line().contains(phrase)).count())
}

impl Cluster for Simulator {
    fn host(&self) -> String {
        "127.0.0.1:6443".into()
    }

    fn objects(&self, collection: &str) -> Vec<Json> {
        self.with(|spot| spot.objects(collection))
    }

    fn edit(&self, collection: &str, name: &str, patch: &Json) {
        self.with(|spot| spot.edit(collection, name, patch));
    }

    fn remove(&self, collection: &str, name: &str) {
        self.with(|spot| spot.remove(collection, name));
    }

    fn assert_admits(&self, kubeconfig: &Path) {
        let text = std::fs::read_to_string(kubeconfig).unwrap();
        let file: Json = serde_saphyr::from_str(&text).unwrap();
        assert_eq!(file["clusters"][0]["cluster"]["server"], format!("https://{}/", self.host()));
        let token = &file["users"][0]["user"]["token"];
        assert!(self.with(|spot| spot.login.issued.iter().any(|(issued, _)| token == issued)));
    }
}

#[test]
fn the_lifecycle_passes_on_the_simulator() {
    let (spot, project) = start("");
    spot.with(|spot| spot.runs_controllers = false);
    lifecycle::run(&project, &spot);
    assert_eq!(spot.with(|spot| spot.dropped_fields().join(", ")), "");
}

#[test]
fn the_example_works_from_apply_to_destroy() {
    let (spot, project) = start(include_str!("../../../examples/spot/main.hcl"));
    project.assert_same_plan_however_saved();
    project.apply("").says(&["3 added", "https://demo.spot.invalid/"]).never_says("Warning");
    project.assert_no_changes("");
    project.apply("-var bid_price=0.02").says(&["0 added, 1 changed, 0 destroyed"]);

    let moved = "-var region=uk-lon-1";
    project.apply(moved).says(&["3 added, 0 changed, 3 destroyed"]);
    project.assert_no_changes(moved);
    spot.edit_only(ON_DEMAND_POOLS, json!({ "spec": { "desired": 9 } }));
    project.apply(moved).says(&["9 -> 1", "0 added, 1 changed"]);

    forget(&project, "spot_spotnodepool");
    let id = spot.only_name(SPOT_POOLS);
    project.run(&format!("import {moved} spot_spotnodepool.workers {id}")).success();
    project.assert_no_changes(moved);
    project.run(&format!("destroy -auto-approve {moved}")).success();
    assert_eq!(spot.counts(), [0, 0, 0]);
}
