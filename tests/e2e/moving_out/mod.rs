//! `state mv -to`, between the root modules `app` and `data`.
#![cfg(unix)]

mod bucket;
mod destinations;
mod kills;
mod objects;

use serde_json::Value as Json;

use crate::project::{Project, Run};

const MOVE: &str = "state mv -to=../data terraform_data.db terraform_data.main";
const KEPT: &str = "resource \"terraform_data\" \"kept\" {}\n";
const LOCAL: &str = "terraform {\nbackend \"local\" {}\n}\n";

fn database(name: &str) -> String {
    format!(
        "resource \"terraform_data\" \"{name}\" {{\ncount = 2\ninput = sensitive(\"hunter2\")\n}}\n"
    )
}

struct Roots(Project);

impl Roots {
    /// `app` has created the database, and its block has moved to `data` since.
    fn new(backends: [&str; 2]) -> Self {
        let roots = Self::unapplied(backends);
        roots.app("apply -auto-approve").success();
        roots.data("apply -auto-approve").success();
        roots.move_block();
        roots
    }

    fn unapplied([app, data]: [&str; 2]) -> Self {
        let roots = Self(Project::empty().env("AWS_EC2_METADATA_DISABLED", "true"));
        roots.0.write("app/main.tf", database("db") + KEPT);
        roots.0.write("data/main.tf", KEPT);
        for (name, backend) in [("app", app), ("data", data)].iter().filter(|it| !it.1.is_empty()) {
            roots.0.write(&format!("{name}/backend.tf"), backend);
            roots.0.run(&format!("-chdir={name} init")).success();
        }
        roots
    }

    fn move_block(&self) {
        self.0.write("app/main.tf", KEPT);
        self.0.write("data/main.tf", database("main") + KEPT);
    }

    fn app(&self, arguments: &str) -> Run {
        self.0.run(&format!("-chdir=app {arguments}"))
    }

    fn data(&self, arguments: &str) -> Run {
        self.0.run(&format!("-chdir=data {arguments}"))
    }

    /// The ids of the instances of a resource.
    fn ids(&self, root: &str, name: &str) -> Vec<Json> {
        let state = self.0.run(&format!("-chdir={root} state pull")).success().json();
        let found = state["resources"].as_array().unwrap().iter().filter(|it| it["name"] == name);
        let instances = found.flat_map(|it| it["instances"].as_array().unwrap());
        instances.map(|it| it["attributes"]["id"].clone()).collect()
    }

    #[track_caller]
    fn assert_moved(&self, ids: &[Json]) {
        assert_eq!((self.ids("app", "db"), &self.ids("data", "main")[..]), (vec![], ids));
        self.app("plan -detailed-exitcode").success();
        self.data("plan -detailed-exitcode").success();
    }
}
