//! Providers that their developer supplies, and that `init` does not install.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::{REQUIRED, calls, count, thing};
use crate::project::{Project, example};

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

fn uninstalled() -> Project {
    Project::new(&(thing("name = \"a\"") + REQUIRED))
}

#[test]
fn a_running_provider_is_used_and_left_running() {
    let host =
        Project::empty().through(example("fake-plugin")).env("TF_PLUGIN_MAGIC_COOKIE", COOKIE);
    let mut provider =
        host.command("").env("PLUGIN_UNIX_SOCKET_DIR", host.path("")).spawn().unwrap();
    BufReader::new(provider.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let running = json!({"acme/fake": {"ProtocolVersion": 5, "Addr": {"Network": "unix", "String": host.path("socket")}}});
    let project = uninstalled().env("TF_REATTACH_PROVIDERS", &running.to_string());
    let runs = ["init", "apply -auto-approve", "plan -detailed-exitcode"].map(|it| project.run(it));
    provider.kill().and_then(|()| provider.wait()).unwrap();
    runs.into_iter().for_each(|run| drop(run.success()));
    let noted = calls(&host);
    assert_eq!(["apply with", "shutdown"].map(|it| count(&noted, it)), [1, 0]);
    project.run("plan").error(&["Cannot reach the running provider"]);
}

#[test]
fn an_override_needs_no_init_and_is_warned_about() {
    let project =
        uninstalled().env("TF_CLI_CONFIG_FILE", "cli.tfrc").env("TF_DISABLE_PLUGIN_TLS", "1");
    let folder = project.path("bin");
    project.write(
        "cli.tfrc",
        format!("provider_installation {{\ndev_overrides {{\n\"acme/fake\" = {folder:?}\n}}\n}}"),
    );
    project.run("plan").error(&["has no `terraform-provider-fake`"]);
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(example("fake-plugin"), folder.join("terraform-provider-fake"))
        .unwrap();
    project.apply("").says(&["development overrides are in effect", "1 added"]);
}
