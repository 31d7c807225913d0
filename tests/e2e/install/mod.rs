//! What `init` installs, from folders and from servers on loopback.
#![cfg(unix)]

mod logins;
mod modules;
mod providers;
mod settings;

use esker_simulator::Server;
use esker_simulator::registry::{Registry, TOKEN};

use crate::project::Project;

const HOSTS: [&str; 3] = ["registry.opentofu.org", "registry.terraform.io", "example.com"];

/// A folder for which every registry is the one that is given, and with more of the user's settings.
fn project(hcl: &str, registry: &Server<Registry>, more: &str) -> Project {
    let (project, url) = (Project::new(hcl), registry.url());
    let services = format!("{{ \"modules.v1\" = \"{url}/m/\", \"providers.v1\" = \"{url}/p/\" }}");
    let host = |host| {
        format!(
            "host \"{host}\" {{ services = {services} }}\ncredentials \"{host}\" {{ token = \"{TOKEN}\" }}\n"
        )
    };
    project.write("cli.tfrc", HOSTS.map(host).concat() + more);
    let settings = project.path("cli.tfrc");
    project.env("TF_CLI_CONFIG_FILE", settings.to_str().unwrap())
}

fn downloads(registry: &Server<Registry>) -> usize {
    let requests = registry.take_requests();
    requests
        .iter()
        .filter(|it| it.path().starts_with("/storage/") && !it.path().contains("SUMS"))
        .count()
}
