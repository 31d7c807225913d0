//! Serves a simulated ThreeFold Grid on loopback, on three ports from 5250 or the one given.

use esker_grid_simulator::{Grid, MNEMONIC};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let first: u16 = std::env::args().nth(1).map_or(Ok(5250), |port| port.parse())?;
    let grid = Grid::start_on([0, 1, 2].map(|offset| first.saturating_add(offset)))?;
    println!("export MNEMONIC='{MNEMONIC}'");
    for (name, url) in grid.urls() {
        println!("export TF_VAR_{name}={url}");
    }
    let mut shown = Vec::new();
    loop {
        std::thread::sleep(std::time::Duration::from_millis(200));
        let live = grid.with(|world| world.contracts());
        if live != std::mem::replace(&mut shown, live.clone()) {
            println!("# live contracts: {live:?}");
        }
    }
}
