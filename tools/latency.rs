//! How near a refresh and an apply come to what a service's latency allows.
//!
//! It runs the Spot provider against its simulator, which answers each call after 50 ms.
//!
//! ```sh
//! cargo run --example latency -- target/release/esker
//! ```

#![allow(clippy::disallowed_methods, reason = "it runs in one folder")]

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use esker_simulator::spot::{Spot, environment};
use esker_simulator::{Fault, Server};

const LATENCY: Duration = Duration::from_millis(50);
const PARALLELISM: u32 = 10;
const CONFIGURATION: &str = r#"
variable "pools" {}

resource "spot_cloudspace" "main" {
  name   = "main"
  region = "uk-lon-1"
}

resource "spot_ondemandnodepool" "pool" {
  count                = var.pools
  cloudspace_name      = spot_cloudspace.main.name
  server_class         = "gp.vs1.medium-lon"
  desired_server_count = 1
}
"#;

fn esker(folder: &Path, spot: &Server<Spot>, arguments: &str) -> Result<Duration, String> {
    let program = std::env::args_os().nth(1).ok_or("name a build of esker")?;
    let mut command = Command::new(std::path::absolute(program).map_err(|it| it.to_string())?);
    command.args(arguments.split(' ')).arg(format!("-parallelism={PARALLELISM}"));
    command.current_dir(folder).env_clear().envs(environment(&spot.url()));
    let start = Instant::now();
    let output = command.output().map_err(|error| error.to_string())?;
    match output.status.success() {
        true => Ok(start.elapsed()),
        false => Err(format!("`{arguments}` failed:\n{}", String::from_utf8_lossy(&output.stderr))),
    }
}

fn measure() -> Result<(), String> {
    // Here, since syncing is free where the temporary folder is in memory.
    let folder = tempfile::tempdir_in(".").map_err(|error| error.to_string())?;
    std::fs::write(folder.path().join("main.tf"), CONFIGURATION)
        .map_err(|error| error.to_string())?;
    let spot = Server::start(Spot::default());
    spot.with(|spot| spot.runs_controllers = false);
    esker(folder.path(), &spot, "apply -auto-approve -var pools=0")?;
    spot.inject("*", usize::MAX, Fault::Delay(LATENCY));
    println!(
        "| Step | Calls | Calls × latency ÷ parallelism | Measured | Over |\n|---|---|---|---|---|"
    );
    for (step, arguments) in [
        ("apply", "apply -auto-approve -var pools=1000"),
        ("refresh", "plan -detailed-exitcode -var pools=1000"),
    ] {
        spot.take_requests();
        let took = esker(folder.path(), &spot, arguments)?.as_secs_f64();
        let calls = spot.take_requests().len();
        let ideal = calls as f64 * LATENCY.as_secs_f64() / f64::from(PARALLELISM);
        println!(
            "| {step} | {calls} | {ideal:.2} s | {took:.2} s | {:.0}% |",
            (took / ideal - 1.0) * 100.0
        );
    }
    Ok(())
}

fn main() -> ExitCode {
    measure()
        .map_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
