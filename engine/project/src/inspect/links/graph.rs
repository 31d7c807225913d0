//! Joining the layouts of roots into one graph.

use std::collections::{BTreeSet, HashMap};

use esker_state::{Dependencies, Subject};
use esker_value::{Address, BlockAddress, InstanceKey, ModuleInstance};

use super::layout::Layout;
use super::remote_reads::{Outputs, RemoteRead};

pub(crate) type NodeId = usize;
type GroupId = usize;

/// A node reads groups of nodes, so N instances that read M cost N + M entries.
#[derive(Default)]
pub(crate) struct Links {
    /// The subjects of each layout in turn.
    pub nodes: Vec<Node>,
    pub groups: Vec<Group>,
}

pub(crate) struct Node {
    pub root: usize,
    pub subject: Subject,
    pub reads: Vec<GroupId>,
}

pub(crate) struct Group {
    pub members: Vec<NodeId>,
    /// The groups whose members it has too, at any depth.
    pub included: Vec<GroupId>,
    /// If the members are outputs of another root, the `terraform_remote_state` that reads them.
    pub through: Option<NodeId>,
}

/// What to do with a link that may exist, where neither the state nor the configuration can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubts {
    Include,
    LeaveOut,
}

/// A dependency is stored as a block. It means the instances of that block which lie in the same
/// instance of each module that both ends are in.
type Scope = (ModuleInstance, BlockAddress);

#[derive(Clone, PartialEq, Eq, Hash)]
enum GroupKey {
    Instances(Scope),
    /// A large set of dependencies, as it is seen from a module instance.
    Set(ModuleInstance, Dependencies),
    AllObjects,
    Outputs {
        through: Option<NodeId>,
        root: usize,
        wanted: Outputs,
    },
}

impl Links {
    pub fn new(layouts: &[&Layout], doubts: Doubts) -> Self {
        let (mut links, mut starts) = (Self::default(), Vec::new());
        for (root, layout) in layouts.iter().enumerate() {
            starts.push(links.nodes.len());
            let node = |subject| Node { root, subject, reads: Vec::new() };
            links.nodes.extend(layout.subjects().map(node));
        }
        for root in 0..layouts.len() {
            Linker::new(&mut links, layouts, &starts, root, doubts).link();
        }
        links
    }
}

/// Finds what the nodes of one root read.
struct Linker<'a> {
    links: &'a mut Links,
    layouts: &'a [&'a Layout],
    /// The first node of each root.
    starts: &'a [NodeId],
    root: usize,
    doubts: Doubts,
    instances: HashMap<Scope, Vec<(NodeId, &'a Address)>>,
    known_groups: HashMap<GroupKey, Option<GroupId>>,
}

impl<'a> Linker<'a> {
    fn new(
        links: &'a mut Links,
        layouts: &'a [&'a Layout],
        starts: &'a [NodeId],
        root: usize,
        doubts: Doubts,
    ) -> Self {
        let mut instances: HashMap<Scope, Vec<_>> = HashMap::new();
        for (key, node) in layouts[root].objects.keys().zip(starts[root]..) {
            let (address, block) = (&key.address, key.address.block());
            for depth in 0..=address.module.len() {
                let scope = (address.module.prefix(depth), block.clone());
                instances.entry(scope).or_default().push((node, address));
            }
        }
        Self { links, layouts, starts, root, doubts, instances, known_groups: HashMap::new() }
    }

    fn link(mut self) {
        let (layout, mut node) = (self.layouts[self.root], self.starts[self.root]);
        let remote_reads = layout.remote_reads();
        for (key, object) in &layout.objects {
            let remote = remote_reads.get(&key.address.block());
            let (module, set) = (&key.address.module, &object.dependencies);
            let mut keys =
                self.keys(module, if set.is_small() { set.own_blocks() } else { &[] }, remote);
            keys.extend((!set.is_small()).then(|| self.set_key(module, set)));
            self.links.nodes[node].reads = self.groups(keys);
            node += 1;
        }
        for name in &layout.outputs {
            let keys = match (&layout.wiring, self.doubts) {
                (Some(wiring), _) => {
                    let blocks = wiring.output_sources.get(name).map_or(&[][..], Vec::as_slice);
                    let remote = wiring.remote_reads_of_outputs.get(name);
                    self.keys(&ModuleInstance::root(), blocks, remote)
                }
                (None, Doubts::Include) => self.everything(),
                (None, Doubts::LeaveOut) => Vec::new(),
            };
            self.links.nodes[node].reads = self.groups(keys);
            node += 1;
        }
    }

    /// What a reader in `module` reads, given its blocks and its uses of remote states.
    fn keys(
        &self,
        module: &ModuleInstance,
        blocks: &[BlockAddress],
        remote: Option<&BTreeSet<RemoteRead>>,
    ) -> Vec<GroupKey> {
        let scope = |block: &BlockAddress| (module.shared_with(&block.module), block.clone());
        let mut keys = Vec::from_iter(blocks.iter().map(|it| GroupKey::Instances(scope(it))));
        for RemoteRead { block, key, outputs } in remote.into_iter().flatten() {
            let stored = self.instances.get(&scope(block)).into_iter().flatten();
            let stored =
                stored.filter(|(_, it)| key.as_ref().is_none_or(|key| is_key(&it.key, key)));
            let mut sources = Vec::from_iter(stored.map(|it| Some(*it)));
            if sources.is_empty() {
                sources.push(None);
            }
            keys.extend(sources.into_iter().flat_map(|source| self.outputs(source, outputs)));
        }
        keys
    }

    /// Makes the groups of the set's parts from the inside out, so that a long chain needs no recursion.
    fn set_key(&mut self, module: &ModuleInstance, set: &Dependencies) -> GroupKey {
        // Steps without a key narrow nothing down, and without them more readers share the groups.
        let last_keyed = module.iter().rposition(|step| step.key != InstanceKey::None);
        let module = module.prefix(last_keyed.map_or(0, |at| at + 1));
        let key = |part: &Dependencies| GroupKey::Set(module.clone(), part.clone());
        for part in set.parts(|part| self.known_groups.contains_key(&key(part))) {
            self.group(key(part));
        }
        key(set)
    }

    fn everything(&self) -> Vec<GroupKey> {
        let layout = self.layouts[self.root];
        let objects = (self.starts[self.root]..).zip(layout.objects.keys().map(|key| &key.address));
        let sources = objects.filter(|(_, address)| layout.remote_states.contains_key(address));
        let outputs = sources.flat_map(|source| self.outputs(Some(source), &Outputs::All));
        outputs.chain([GroupKey::AllObjects]).collect()
    }

    /// A remote state that is not stored yet may read any root that this one depends on.
    fn outputs(&self, source: Option<(NodeId, &Address)>, wanted: &Outputs) -> Vec<GroupKey> {
        let Layout { reads, remote_states, .. } = self.layouts[self.root];
        let matched = source.and_then(|(_, address)| remote_states.get(address));
        let is_unmatched = |root: &&usize| remote_states.values().flatten().all(|it| it != *root);
        let roots: Vec<&usize> = match matched.map(Vec::as_slice) {
            Some([root]) => vec![root],
            _ if self.doubts == Doubts::LeaveOut => Vec::new(),
            // Its settings may have changed since they were stored.
            Some([]) => reads.iter().filter(is_unmatched).collect(),
            Some(roots) => roots.iter().collect(),
            None => reads.iter().collect(),
        };
        let through = source.map(|(node, _)| node);
        let key = |root: &usize| GroupKey::Outputs { through, root: *root, wanted: wanted.clone() };
        roots.into_iter().map(key).collect()
    }

    fn groups(&mut self, keys: Vec<GroupKey>) -> Vec<GroupId> {
        let groups = BTreeSet::from_iter(keys.into_iter().filter_map(|key| self.group(key)));
        groups.into_iter().collect()
    }

    /// `None` if it would have no members.
    fn group(&mut self, key: GroupKey) -> Option<GroupId> {
        if let Some(known) = self.known_groups.get(&key) {
            return *known;
        }
        let mut included = Vec::new();
        let (members, through): (Vec<NodeId>, _) = match &key {
            GroupKey::Set(module, set) => {
                let inner =
                    set.included().iter().map(|it| GroupKey::Set(module.clone(), it.clone()));
                let keys =
                    self.keys(module, set.own_blocks(), None).into_iter().chain(inner).collect();
                included = self.groups(keys);
                (Vec::new(), None)
            }
            GroupKey::Instances(scope) => {
                (self.instances.get(scope).into_iter().flatten().map(|it| it.0).collect(), None)
            }
            GroupKey::AllObjects => {
                let count = self.layouts[self.root].objects.len();
                ((self.starts[self.root]..).take(count).collect(), None)
            }
            GroupKey::Outputs { through, root, wanted } => {
                let Layout { objects, outputs, .. } = self.layouts[*root];
                let outputs = outputs.iter().zip(self.starts[*root] + objects.len()..);
                let named = outputs.filter(|(it, _)| wanted.include(it));
                (named.map(|(_, node)| node).collect(), *through)
            }
        };
        let id = (members.len() + included.len() > 0).then_some(self.links.groups.len());
        self.links.groups.extend(id.map(|_| Group { members, included, through }));
        self.known_groups.insert(key, id);
        id
    }
}

fn is_key(key: &InstanceKey, text: &str) -> bool {
    match key {
        InstanceKey::None => true,
        InstanceKey::Index(index) => text.parse() == Ok(*index),
        InstanceKey::Key(key) => key == text,
    }
}
