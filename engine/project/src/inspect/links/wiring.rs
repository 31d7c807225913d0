//! What a configuration says of dependencies, and its state does not.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use esker_lang::Config;
use esker_state::Objects;
use esker_value::{BlockAddress, Text};

use super::remote_reads::{RemoteRead, Tracer, is_remote_state};

#[derive(Default)]
pub(super) struct Wiring {
    /// For each output of the root module, the blocks that it reads.
    pub output_sources: BTreeMap<Text, Vec<BlockAddress>>,
    pub remote_reads_of_outputs: HashMap<Text, BTreeSet<RemoteRead>>,
    pub remote_reads_of_blocks: HashMap<BlockAddress, BTreeSet<RemoteRead>>,
}

impl Wiring {
    pub fn new(config: &Config, objects: &Objects) -> Self {
        let blocks =
            |names: BTreeSet<String>| names.iter().filter_map(|it| it.parse().ok()).collect();
        let sources = esker_core::output_sources(config).into_iter();
        let output_sources = sources.map(|(name, names)| (name, blocks(names))).collect();
        let mut wiring = Self { output_sources, ..Self::default() };
        if !config.modules.iter().any(|it| it.module.resources.keys().any(is_remote_state)) {
            return wiring;
        }
        let stored = HashSet::from_iter(objects.keys().map(|key| key.address.block()));
        let mut tracer = Tracer::new(config, &stored);
        for name in config.modules[0].module.outputs.keys() {
            wiring.remote_reads_of_outputs.insert(name.clone(), tracer.of_root_output(name));
        }
        for block in &stored {
            if let Some((module, _)) = config.declaration(&block.without_keys()) {
                let reads = tracer.of_block(module, &block.resource);
                wiring.remote_reads_of_blocks.insert(block.clone(), reads);
            }
        }
        wiring
    }
}
