//! How far each block has come: its instances, the objects written so far, and its failures.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use esker_plan::{Action, Goal, Plan};
use esker_state::{Dependencies, Edit, Object, ObjectKey};
use esker_value::{Address, Diagnostics, Mode, Value};
use petgraph::graph::NodeIndex;

use super::departure::{no_longer_has, now_has};
use super::lifecycle::StoredLifecycle;
use crate::graph::Gathering;
use crate::problems::Result;
use crate::resource::{Block, load};
use crate::walk::{Expansion, Instance, Walk};

/// A change is named by its position in the plan's changes.
pub(super) struct BlockProgress {
    walk: Arc<Walk>,
    plan: Arc<Plan>,
    /// For each resource's node, once it has been opened.
    opened: Vec<OnceLock<Opened>>,
    /// For each change, the position of its instance in its block's expansion.
    positions: Vec<OnceLock<usize>>,
    /// For each change, the object once it has been written.
    results: Vec<OnceLock<Value>>,
    dependencies: Gathering<Dependencies>,
    has_failed: AtomicBool,
}

struct Opened {
    expansion: Expansion,
    dependencies: Dependencies,
}

impl BlockProgress {
    pub fn new(walk: Arc<Walk>, plan: Arc<Plan>) -> Self {
        Self {
            opened: walk.prepared.graph.nodes.node_indices().map(|_| OnceLock::new()).collect(),
            positions: plan.changes.iter().map(|_| OnceLock::new()).collect(),
            results: plan.changes.iter().map(|_| OnceLock::new()).collect(),
            dependencies: Gathering::new(&walk.prepared.graph),
            has_failed: AtomicBool::new(false),
            walk,
            plan,
        }
    }

    /// The instance that a change is for, and what the state is to remember of its block. `None` if
    /// the block is blocked in the change's module instance.
    pub fn instance_of(
        &self,
        block: &Block,
        change: usize,
    ) -> Option<(&Instance, StoredLifecycle)> {
        let opened = self.opened[block.node.index()].get()?;
        let instance = &opened.expansion.instances[*self.positions[change].get()?];
        Some((instance, self.lifecycle(block, opened, instance)))
    }

    pub fn succeed(&self, change: usize, object: Value) {
        self.results[change].get_or_init(|| object);
    }

    pub fn has_succeeded(&self, change: usize) -> bool {
        self.results[change].get().is_some()
    }

    /// Blocks what depends on the block, but only in the module instance of `address`.
    pub fn fail(&self, block: &Block, address: &Address, problems: Diagnostics) {
        self.walk.report(problems);
        self.has_failed.store(true, Ordering::Relaxed);
        self.walk.blocked().insert(block.node, address.module.clone());
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Checks that the block has exactly the instances that were planned.
    pub fn open(&self, block: &Block, writes: &[usize]) -> Result {
        let expansion = self.walk.expand(block)?;
        let planned = expansion.instances.iter().enumerate().filter(|(_, it)| !it.is_placeholder);
        for (position, instance) in planned.filter(|_| self.plan.goal == Goal::Converge) {
            let key = ObjectKey::from(self.walk.address(block, instance));
            match self.plan.position(&key) {
                Some(at) if self.plan.changes[at].action != Action::Delete => {
                    self.positions[at].get_or_init(|| position);
                }
                None if !self.plan.is_complete() || self.plan.prior.objects.contains_key(&key) => {}
                _ => return Err(now_has(&key).at(block.resource.span).into()),
            }
        }
        let is_missing = |at: &&usize| {
            let module = &self.plan.changes[**at].key.address.module;
            self.positions[**at].get().is_none()
                && !self.walk.blocked().contains(block.node, module)
        };
        if let Some(at) = writes.iter().find(is_missing) {
            return Err(no_longer_has(&self.plan.changes[*at].key).at(block.resource.span).into());
        }
        let dependencies = self.dependencies(block);
        self.opened[block.node.index()].get_or_init(|| Opened { expansion, dependencies });
        Ok(())
    }

    /// A data source, or a block with no instances, may leave no object in the state through which
    /// to order a destroy. So its dependencies count as direct dependencies too.
    fn dependencies(&self, block: &Block) -> Dependencies {
        let prepared = &self.walk.prepared;
        let join = |resources: Vec<NodeIndex>, sets: Vec<&Dependencies>| {
            let (mut blocks, mut sets) = (Vec::new(), Vec::from_iter(sets.into_iter().cloned()));
            for node in resources {
                let (Some(address), Some(opened)) =
                    (prepared.block_address(node), self.opened[node.index()].get())
                else {
                    continue;
                };
                if address.resource.mode == Mode::Data || opened.expansion.instances.is_empty() {
                    sets.push(opened.dependencies.clone());
                }
                blocks.push(address);
            }
            Dependencies::union(blocks, sets)
        };
        self.dependencies.before(&prepared.graph, block.node, join).clone()
    }

    fn lifecycle(&self, block: &Block, opened: &Opened, instance: &Instance) -> StoredLifecycle {
        let prevents = self.walk.prevents_destroy(
            block.module,
            &block.resource,
            Some(instance.module_instance),
        );
        StoredLifecycle {
            dependencies: opened.dependencies.clone(),
            create_before_destroy: block.ty.mode == Mode::Managed
                && self.walk.prepared.create_before_destroy[block.node.index()].is_some(),
            prevent_destroy: prevents != Some(false),
            skips_destroy: block.resource.lifecycle.skips_destroy(),
        }
    }

    /// Makes the block's value. For its untouched objects, it checks the conditions, which may not
    /// have been known in the plan, and gives the edits that update their stored lifecycle.
    pub async fn close(&self, block: &Block) -> Result<Vec<Edit>> {
        let Some(opened) = self.opened[block.node.index()].get() else { return Ok(Vec::new()) };
        let needs_objects = self.walk.prepared.graph.is_referred_to(block.node)
            || block.resource.lifecycle.has_conditions();
        let (mut objects, mut edits) = (Vec::new(), Vec::new());
        for instance in &opened.expansion.instances {
            let key = ObjectKey::from(self.walk.address(block, instance));
            let position = self.plan.position(&key);
            if let Some(result) = position.and_then(|at| self.results[at].get()) {
                objects.push(result.clone());
                continue;
            }
            let stored = self.plan.prior.objects.get(&key).filter(|_| !instance.is_placeholder);
            let value = match stored.filter(|_| needs_objects) {
                Some(object) => load(&block.ty, object).await?.value,
                None => Value::unknown(block.ty.schema.ty()),
            };
            let is_planned = self.plan.is_complete()
                || position.is_some()
                || block.ty.mode == Mode::Data
                || self.plan.unchanged.binary_search(&key.address).is_ok();
            if let Some(object) = stored
                && is_planned
                && self.plan.goal == Goal::Converge
                && !self.walk.blocked().contains(block.node, &key.address.module)
            {
                let address = &key.address;
                let checked = self.walk.require_preconditions(block, instance, address);
                let checked = checked.and_then(|()| {
                    self.walk.require_postconditions(block, instance, address, &value)
                });
                if let Err(problems) = checked {
                    self.fail(block, address, problems);
                }
                let lifecycle = self.lifecycle(block, opened, instance);
                if lifecycle != StoredLifecycle::of(object) {
                    edits.push(Edit::Put(key, lifecycle.onto(Object::clone(object))));
                }
            }
            objects.push(value);
        }
        self.walk.publish_block(block, &opened.expansion, &objects);
        Ok(edits)
    }
}
