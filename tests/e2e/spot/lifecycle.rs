//! One life of each resource, for the simulator and for a real Kubernetes API server. Neither runs
//! controllers here: the test plays them.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::project::{Project, Run};

pub const CLOUDSPACES: &str = "cloudspaces";
pub const SPOT_POOLS: &str = "spotnodepools";
pub const ON_DEMAND_POOLS: &str = "ondemandnodepools";
/// Each collection, with its resource in the configuration.
const RESOURCES: [(&str, &str); 3] = [
    (CLOUDSPACES, "spot_cloudspace.main"),
    (SPOT_POOLS, "spot_spotnodepool.main"),
    (ON_DEMAND_POOLS, "spot_ondemandnodepool.main"),
];

/// The API server, behind Esker's back.
pub trait Cluster {
    /// What a cloudspace gives as its endpoint.
    fn host(&self) -> String;
    fn objects(&self, collection: &str) -> Vec<Json>;
    /// A merge patch, of the `status` or of the rest.
    fn edit(&self, collection: &str, name: &str, patch: &Json);
    fn remove(&self, collection: &str, name: &str);
    /// Asserts that the file's current context has access.
    fn assert_admits(&self, kubeconfig: &Path);

    #[track_caller]
    fn only(&self, collection: &str) -> Json {
        let mut objects = self.objects(collection);
        assert_eq!(objects.len(), 1, "{collection}: {objects:?}");
        objects.remove(0)
    }

    #[track_caller]
    fn only_name(&self, collection: &str) -> String {
        self.only(collection)["metadata"]["name"].as_str().unwrap().into()
    }

    #[track_caller]
    fn edit_only(&self, collection: &str, patch: Json) {
        self.edit(collection, &self.only_name(collection), &patch);
    }

    fn counts(&self) -> [usize; 3] {
        RESOURCES.map(|(collection, _)| self.objects(collection).len())
    }
}

/// The attributes of the first resource or data source of a type in the state.
#[track_caller]
pub fn stored(project: &Project, mode: &str, ty: &str) -> Json {
    let state = project.state_json();
    let mut resources = state["resources"].as_array().unwrap().iter();
    let resource = resources.find(|it| it["mode"] == mode && it["type"] == ty).expect(ty);
    resource["instances"][0]["attributes"].clone()
}

/// Takes the resources whose types start with `prefix` out of the state.
pub fn forget(project: &Project, prefix: &str) {
    let mut state = project.state_json();
    let resources = state["resources"].as_array_mut().unwrap();
    resources.retain(|it| !it["type"].as_str().unwrap().starts_with(prefix));
    project.run_with_stdin("state push -force -", &state.to_string()).success();
}

pub fn run(project: &Project, cluster: &dyn Cluster) {
    project.write("main.tf", include_str!("../../../fixtures/spot/lifecycle.hcl"));
    let steps = [create, connect, update_beside_a_controller, drift, replace, import];
    for step in steps {
        step(project, cluster);
        project.assert_no_changes("");
    }
    project.run("destroy -auto-approve").success().says(&["3 destroyed"]);
    assert_eq!(cluster.counts(), [0, 0, 0]);
}

/// Applies, and gives a new cloudspace its endpoint meanwhile.
fn apply_and_provision(project: &Project, cluster: &dyn Cluster) -> Run {
    let mut apply = project.command("apply -auto-approve").spawn().unwrap();
    let is_new = |cloudspace: &Json| cloudspace["status"].is_null();
    while apply.try_wait().unwrap().is_none() {
        if cluster.objects(CLOUDSPACES).iter().any(is_new) {
            assert_eq!(cluster.objects(SPOT_POOLS).len(), 0, "the pool must wait");
            let time = "2026-01-02T03:04:05+02:00";
            let status =
                json!({ "APIServerEndpoint": cluster.host(), "firstReadyTimestamp": time });
            cluster.edit_only(CLOUDSPACES, json!({ "status": status }));
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    project.collect(apply.wait_with_output().unwrap()).success().never_says("Warning")
}

fn create(project: &Project, cluster: &dyn Cluster) {
    project.run("plan -var region=uk-lon-2").error(&["did you mean `uk-lon-1`?"]);
    apply_and_provision(project, cluster).says(&["3 added"]);
    let cloudspace = json!({
        "cloud": "default", "region": "us-central-dfw-1", "HAControlPlane": false, "cni": "calico",
        "webhook": "https://hooks.invalid/spot", "deploymentType": "gen2", "kubernetesVersion": "1.31.1",
    });
    assert_eq!(cluster.only(CLOUDSPACES)["spec"], cloudspace);
    let spec = json!({
        "cloudSpace": "main", "serverClass": "gp.vs1.medium-dfw", "desired": 2, "bidPrice": "0.010",
        "autoscaling": { "enabled": true, "minNodes": 2, "maxNodes": 4 },
        "customLabels": { "role": "worker", "tier": "low" },
        "customAnnotations": { "owner": "platform" },
        "customTaints": [
            { "key": "spot", "effect": "NoSchedule" },
            { "key": "gpu", "value": "none", "effect": "NoExecute" },
        ],
    });
    let pool = cluster.only(SPOT_POOLS);
    assert_eq!(pool["spec"], spec);
    assert_eq!(pool["metadata"]["labels"], json!({ "ngpc.rxt.io/cloudspace": "main" }));
    let first_ready = &stored(project, "managed", "spot_cloudspace")["first_ready_timestamp"];
    assert_eq!(first_ready, "2026-01-02T01:04:05Z");
}

fn connect(project: &Project, cluster: &dyn Cluster) {
    project.write("data.tf", r#"data "spot_cloudspace" "main" { name = "main" }"#);
    project.apply("");
    let data = stored(project, "data", "spot_cloudspace");
    project.write("kubeconfig", data["kubeconfig"].as_str().unwrap());
    cluster.assert_admits(&project.path("kubeconfig"));
    project.write("data.tf", "");
    project.apply("");
}

fn update_beside_a_controller(project: &Project, cluster: &dyn Cluster) {
    let settings = r#"-var webhook= -var bid=0.02 -var scales=false -var 'labels={role="web"}'"#;
    let plan = project.run(&format!("plan -out=saved.plan {settings}"));
    plan.success().says(&["0 to add, 3 to change, 0 to destroy"]);
    let pool = cluster.only_name(SPOT_POOLS);
    cluster.edit_only(CLOUDSPACES, json!({ "spec": { "bidRequests": [pool] } }));
    cluster.edit_only(
        SPOT_POOLS,
        json!({ "spec": { "desired": 4, "customLabels": { "zone": "a" } } }),
    );
    cluster.edit_only(SPOT_POOLS, json!({ "status": { "bidStatus": "Won", "wonCount": 4 } }));
    project.run("apply saved.plan").success();

    let cloudspace = &cluster.only(CLOUDSPACES)["spec"];
    assert_eq!((&cloudspace["bidRequests"], cloudspace.get("webhook")), (&json!([pool]), None));
    let spec = &cluster.only(SPOT_POOLS)["spec"];
    assert_eq!(spec["customLabels"], json!({ "role": "web", "zone": "a" }));
    assert_eq!(spec["autoscaling"], json!({ "enabled": false }));
    assert_eq!((&spec["bidPrice"], &spec["desired"]), (&json!("0.020"), &json!(3)));
    assert_eq!(cluster.only(ON_DEMAND_POOLS)["spec"]["desired"], 2);

    project.apply(settings).says(&["1 changed"]);
    assert_eq!(cluster.only(SPOT_POOLS)["spec"]["customLabels"], json!({ "role": "web" }));
    project.assert_no_changes(settings);
    assert_eq!(stored(project, "managed", "spot_cloudspace")["spotnodepool_ids"], json!([pool]));
    assert_eq!(stored(project, "managed", "spot_spotnodepool")["won_count"], 4);
    project.apply("").says(&["0 added, 3 changed"]);
}

fn drift(project: &Project, cluster: &dyn Cluster) {
    let before = cluster.only(SPOT_POOLS)["spec"].clone();
    let damage = json!({ "customLabels": null, "customTaints": [], "bidPrice": "0.0101" });
    cluster.edit_only(SPOT_POOLS, json!({ "spec": damage }));
    cluster.edit_only(CLOUDSPACES, json!({ "spec": { "HAControlPlane": true } }));
    cluster.remove(ON_DEMAND_POOLS, &cluster.only_name(ON_DEMAND_POOLS));
    project.apply("").says(&["0.0101 -> 0.01", "1 added, 2 changed, 0 destroyed"]);
    assert_eq!(cluster.only(SPOT_POOLS)["spec"], before);
    assert_eq!(cluster.only(CLOUDSPACES)["spec"]["HAControlPlane"], false);
    assert_eq!(cluster.counts(), [1, 1, 1]);
}

fn replace(project: &Project, cluster: &dyn Cluster) {
    let pool = cluster.only_name(SPOT_POOLS);
    project.write("terraform.tfvars", r#"region = "uk-lon-1""#);
    apply_and_provision(project, cluster).says(&["3 added, 0 changed, 3 destroyed"]);
    assert_eq!(cluster.only(CLOUDSPACES)["spec"]["region"], "uk-lon-1");
    assert_ne!(cluster.only_name(SPOT_POOLS), pool);
}

fn import(project: &Project, cluster: &dyn Cluster) {
    forget(project, "spot_");
    project.run("apply -auto-approve").error(&["already has a cloudspace", "esker import"]);
    project.run("import spot_cloudspace.main other").error(&["There is no `spot_cloudspace`"]);
    for (collection, address) in RESOURCES {
        project.run(&format!("import {address} {}", cluster.only_name(collection))).success();
    }
    // Only `wait_until_ready` and `timeouts`, which Spot does not hold.
    let before = cluster.only(CLOUDSPACES);
    project.apply("").says(&["0 added, 1 changed, 0 destroyed"]);
    assert_eq!(cluster.only(CLOUDSPACES), before);
}
