//! Serves a simulated HCP Terraform on loopback until it is stopped. Its argument is a port.

use esker_simulator::Server;
use esker_simulator::tfc::{Hcp, TOKEN};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).map_or(Ok(8743), |port| port.parse())?;
    let server = Server::start_on(port, Hcp::default())
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    println!("export TF_VAR_address={}", server.url());
    println!("export TFE_TOKEN={TOKEN}");
    loop {
        std::thread::park();
    }
}
