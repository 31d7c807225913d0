//! Serves a simulated MAAS on loopback, on port 5240 or the one given.

use esker_simulator::Server;
use esker_simulator::maas::{ADMIN_KEY, Maas};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).map_or(Ok(5240), |port| port.parse())?;
    let server = Server::start_on(port, Maas::default())
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    println!("export MAAS_API_KEY={ADMIN_KEY}\nexport TF_VAR_api_url={}/MAAS", server.url());
    loop {
        std::thread::park();
    }
}
