//! All that one root adds to the graph.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use esker_state::{Dependencies, Objects, Snapshot, Subject};
use esker_value::{Address, BlockAddress, Diagnostic, Text, Value};

use super::remote_reads::{Outputs, RemoteRead, is_remote_state};
use super::wiring::Wiring;
use crate::inspect::redaction::give_types;
use crate::load::{Loader, Purpose};
use crate::project::Project;
use crate::result::Result;

#[derive(Default)]
pub(crate) struct Layout {
    pub objects: Objects,
    pub outputs: Vec<Text>,
    /// The roots that it may read, by position.
    pub reads: Vec<usize>,
    /// The roots that each `terraform_remote_state` in the state may have read. That is at most
    /// one, unless too little is known of their backends.
    pub(super) remote_states: BTreeMap<Address, Vec<usize>>,
    /// `None` unless the configuration has been read.
    pub(super) wiring: Option<Wiring>,
}

impl Layout {
    pub fn of(snapshot: &dyn Snapshot) -> Result<Self> {
        let (objects, outputs) = (snapshot.objects()?, snapshot.outputs()?.into_keys().collect());
        Ok(Self { objects, outputs, ..Self::default() })
    }

    /// If there is no configuration, or it has errors, a warning begins with `consequence`.
    pub fn read_configuration(&mut self, project: &Project, consequence: &str) {
        // For this purpose, no provider has to be installed.
        let purpose = Purpose::Installing { installer: None, upgrades: false };
        let loaded = Loader::new(project, project.state().variable_flags())
            .for_purpose(purpose)
            .config()
            .ok();
        let loaded = loaded.filter(|(config, problems)| {
            !problems.has_errors() && !config.modules[0].module.files.is_empty()
        });
        self.wiring = loaded.map(|(config, _)| Wiring::new(&config, &self.objects));
        if self.wiring.is_none() {
            let summary = format!("{consequence}, since the configuration cannot be read");
            let help = "run `esker init` or `esker validate` in the root module's folder";
            project.prompter().warn(Diagnostic::warning(summary).help(help));
        }
    }

    /// Sorted.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        let objects = self.objects.keys().cloned().map(Subject::Object);
        objects.chain(self.outputs.iter().cloned().map(Subject::Output))
    }

    /// `roots_of` gets the attributes of each `terraform_remote_state`.
    pub fn match_remote_states(
        &mut self,
        project: &Project,
        roots_of: impl Fn(&Value) -> Vec<usize>,
    ) -> Result {
        let mut stored = self.objects.clone();
        stored.retain(|key, _| is_remote_state(&key.address.resource));
        // Without its type, `config` from Terraform's file is still in the wrapper that gives it.
        give_types(project, stored.iter_mut())?;
        for (key, object) in stored {
            self.remote_states.insert(key.address, roots_of(&object.value()?));
        }
        Ok(())
    }

    /// What each stored block reads of remote states.
    ///
    /// The state may have a dependency on a remote state that the configuration does not show. If
    /// another of the block's dependencies has it too, then it is an indirect one. Otherwise the
    /// configuration has changed, and the block is taken to read every output.
    pub(super) fn remote_reads(&self) -> HashMap<BlockAddress, BTreeSet<RemoteRead>> {
        let traced = self.wiring.as_ref().map(|it| it.remote_reads_of_blocks.clone());
        let mut reads = traced.unwrap_or_default();
        let mut stored: HashMap<BlockAddress, HashSet<&Dependencies>> = HashMap::new();
        let mut remotes: HashMap<&Dependencies, BTreeSet<&BlockAddress>> = HashMap::new();
        for (key, object) in &self.objects {
            stored.entry(key.address.block()).or_default().insert(&object.dependencies);
            for part in object.dependencies.parts(|part| remotes.contains_key(part)) {
                let own = part.own_blocks().iter().filter(|it| is_remote_state(&it.resource));
                let inner = part.included().iter().flat_map(|it| remotes[it].iter().copied());
                remotes.insert(part, own.chain(inner).collect());
            }
        }
        let remotes_of = |block: &BlockAddress| {
            BTreeSet::from_iter(
                stored
                    .get(block)
                    .into_iter()
                    .flatten()
                    .flat_map(|set| remotes[set].iter().copied()),
            )
        };
        let mut unexplained = Vec::new();
        for (block, sets) in &stored {
            for remote in remotes_of(block) {
                let is_shown = |it: &BlockAddress| {
                    reads.get(it).is_some_and(|reads| reads.iter().any(|it| it.block == *remote))
                };
                let has_it = |it: &BlockAddress| {
                    it != block && (is_shown(it) || remotes_of(it).contains(remote))
                };
                let is_indirect = || {
                    reads.contains_key(block)
                        && sets.iter().flat_map(|set| set.blocks()).any(has_it)
                };
                if !is_shown(block) && !is_indirect() {
                    unexplained.push((block, remote.clone()));
                }
            }
        }
        for (reader, block) in unexplained {
            let read = RemoteRead { block, key: None, outputs: Outputs::All };
            reads.entry(reader.clone()).or_default().insert(read);
        }
        reads
    }
}
