//! Records what Esker sends, for `.ci/threefold-clients` to verify with ThreeFold's own clients.

use esker_grid_simulator::ED25519_SEED;
use serde_json::{Value as Json, json};

use super::{Site, everything};

#[test]
#[ignore = "only .ci/threefold-clients reads what it records"]
fn is_recorded_for_both_kinds_of_key() {
    let file = std::env::var_os("ESKER_THREEFOLD_TRAFFIC").expect("a file to write");
    let ed25519 = format!("mnemonic = \"{ED25519_SEED}\"\nkey_type = \"ed25519\"");
    let record = |settings: &str| {
        let site = Site::new(&everything());
        site.settings(settings);
        site.project.apply("");
        // These updates add, change and remove workloads. Node 14 is spoken to in the clear.
        site.grid.with(|world| world.node(11).set_state("web", "error"));
        site.configure(&everything().replace("13, 15", "14, 15").replace("size = 1 ", "size = 2 "));
        site.change(&["deployment update", "network update"]);
        site.destroy();
        site.grid.with(|world| json!({"twins": world.keys(), "traffic": world.traffic}))
    };
    std::fs::write(file, Json::from_iter(["", &ed25519].map(record)).to_string()).unwrap();
}
