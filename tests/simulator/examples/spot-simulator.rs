//! Serves a simulator of Rackspace Spot on loopback, and prints the settings that lead to it.

use std::error::Error;

use esker_simulator::Server;
use esker_simulator::spot::{Spot, environment};

const PORT: u16 = 8471;

fn main() -> Result<(), Box<dyn Error>> {
    let port = std::env::args().nth(1).map_or(Ok(PORT), |port| port.parse());
    let port = port.map_err(|_| "usage: spot-simulator [PORT]")?;
    let server = Server::start_on(port, Spot::default())
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    for (name, value) in environment(&server.url()) {
        println!("export {name}={value}");
    }
    println!("export ESKER_POLL_INTERVAL=0.2");
    loop {
        std::thread::park();
    }
}
