//! The MAAS provider, against its simulator.

mod choosing;
mod failures;
mod lifecycle;
mod listing;
mod outside;

use esker_simulator::Server;
use esker_simulator::maas::{ADMIN_KEY, Maas, Machine, Status};
use serde_json::Value as Json;

use crate::project::Project;

/// A project whose environment points at a simulator of its own.
struct Site {
    server: Server<Maas>,
    project: Project,
}

fn instance(arguments: &str) -> String {
    format!("resource \"maas_instance\" \"web\" {{\n{arguments}\n}}\n")
}

impl Site {
    fn new(arguments: &str) -> Self {
        Self::with_key(&instance(arguments), ADMIN_KEY)
    }

    fn with_key(configuration: &str, key: &str) -> Self {
        let server = Server::start(Maas::default());
        let url = format!("{}/MAAS", server.url());
        let project =
            Project::new(configuration).env("MAAS_API_URL", &url).env("TF_VAR_api_url", &url);
        Self {
            project: project.env("MAAS_API_KEY", key).env("ESKER_POLL_INTERVAL", "0.005"),
            server,
        }
    }

    fn configure(&self, arguments: &str) {
        self.project.write("main.tf", instance(arguments));
    }

    fn machine(&self, number: usize) -> Machine {
        self.server.with(|maas| maas.machines[number - 1].clone())
    }

    /// The statuses of the machines that are not free.
    fn in_use(&self) -> Vec<Status> {
        self.server.with(|maas| {
            maas.machines.iter().map(|it| it.status).filter(|it| *it != Status::Ready).collect()
        })
    }

    /// The stored instance, or null.
    fn stored(&self) -> Json {
        self.project.run("show -json").json()["values"]["root_module"]["resources"][0].clone()
    }

    fn actions(&self, arguments: &str) -> String {
        self.project.plan_json(arguments)["resource_changes"][0]["change"]["actions"]
            .to_string()
            .replace('"', "")
    }

    /// The requests other than GET since the last call, each with its body.
    fn writes(&self) -> Vec<String> {
        let requests =
            self.server.take_requests().into_iter().filter(|request| request.method != "GET");
        requests
            .map(|it| {
                format!(
                    "{} {}",
                    it.line().replace("/MAAS/api/2.0/", ""),
                    String::from_utf8(it.body).unwrap()
                )
            })
            .collect()
    }

    /// Applies, and checks that exactly one machine is then deployed, and that destroy frees it.
    #[track_caller]
    fn assert_converges(&self) {
        self.server.clear_faults();
        self.project.apply("");
        self.project.assert_no_changes("");
        assert_eq!(self.in_use(), [Status::Deployed]);
        self.project.run("destroy -auto-approve").success();
        assert_eq!(self.in_use(), []);
        assert_eq!((self.machine(1).hostname, self.machine(1).tags.len()), ("node-1".into(), 0));
    }
}
