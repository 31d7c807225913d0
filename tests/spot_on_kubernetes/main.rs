//! The Spot provider's lifecycle on a real Kubernetes API server. `.ci/spot-on-kubernetes` starts
//! the server and runs this.

#![allow(clippy::disallowed_methods, reason = "the environment says which server to use")]

#[path = "../e2e/spot/lifecycle.rs"]
mod lifecycle;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/project.rs"]
mod project;

use std::process::Command;

use esker_simulator::spot::{NAMESPACE, REFRESH_TOKEN, catalog};
use esker_simulator::{Request, Response, Server};
use serde_json::{Value as Json, json};

use lifecycle::Cluster;
use project::Project;

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run .ci/spot-on-kubernetes"))
}

struct Kubectl {
    server: String,
    kubeconfig: String,
}

impl Kubectl {
    fn run(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("kubectl");
        command.args(["--kubeconfig", &self.kubeconfig, "--namespace", NAMESPACE]);
        let output = command.args(arguments).output().expect("kubectl on PATH");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Cluster for Kubectl {
    fn host(&self) -> String {
        self.server.trim_start_matches("https://").into()
    }

    fn objects(&self, collection: &str) -> Vec<Json> {
        let list: Json = serde_json::from_str(&self.run(&["get", collection, "-ojson"])).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    fn edit(&self, collection: &str, name: &str, patch: &Json) {
        let text = patch.to_string();
        let mut arguments = vec!["patch", collection, name, "--type=merge", "--patch", &text];
        arguments.extend(patch.get("status").map(|_| "--subresource=status"));
        self.run(&arguments);
    }

    fn remove(&self, collection: &str, name: &str) {
        self.run(&["delete", collection, name]);
    }

    fn assert_admits(&self, kubeconfig: &std::path::Path) {
        let user =
            Self { server: self.server.clone(), kubeconfig: kubeconfig.display().to_string() };
        assert_eq!(user.objects("cloudspaces").len(), 1);
    }
}

#[test]
fn the_lifecycle_passes_on_a_real_api_server() {
    let kubectl = Kubectl { server: setting("KUBE_SERVER"), kubeconfig: setting("KUBECONFIG") };
    assert!(kubectl.server.starts_with("https://127.0.0.1:"), "the server must be on loopback");
    let grant = json!({ "id_token": setting("KUBE_TOKEN") });
    let login = Server::start(move |_: &Request| Response::json(200, &grant));
    let project = Project::empty()
        .env("NGPC_APISERVER", &kubectl.server)
        .env("SPOT_AUTH_URL", &login.url())
        .env("RXTSPOT_TOKEN", REFRESH_TOKEN)
        .env("SSL_CERT_FILE", &setting("KUBE_CA"))
        .env("ESKER_POLL_INTERVAL", "0.05");
    let offers =
        json!({ "apiVersion": "v1", "kind": "List", "items": catalog().collect::<Json>() });
    project.write("catalog.json", offers.to_string());
    kubectl.run(&["create", "-f", project.path("catalog.json").to_str().unwrap()]);
    lifecycle::run(&project, &kubectl);
}
