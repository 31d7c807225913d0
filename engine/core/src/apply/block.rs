//! What the applier does before and after the operations of a block.

use std::sync::Arc;

use esker_plan::{Action, Goal};
use esker_state::{Edit, Object, ObjectKey};
use esker_value::{BlockAddress, Mode, Value};

use super::{Applier, Opened, change_at, departure};
use crate::plan::load;
use crate::walk::{Block, Visited};

impl Applier {
    /// Checks that the block has exactly the instances that were planned.
    pub(super) fn open(&self, block: &Block, writes: &[usize]) -> Visited {
        let expansion = self.walk.expand(block)?;
        let depart = |summary| departure(summary).at(block.resource.span);
        let planned = expansion.members.iter().enumerate().filter(|(_, it)| !it.is_stand_in);
        for (position, member) in planned.filter(|_| self.plan.goal == Goal::Converge) {
            let key = ObjectKey::from(self.walk.address(block, member));
            match change_at(&self.plan, &key) {
                Some(at) if self.plan.changes[at].action != Action::Delete => {
                    self.members[at].get_or_init(|| position);
                }
                None if self.plan.prior.objects.contains_key(&key) => {}
                _ => {
                    return Err(depart(format!(
                        "The configuration now has {key}, which the plan did not"
                    ))
                    .into());
                }
            }
        }
        let is_missing = |at: &&usize| {
            let module = &self.plan.changes[**at].key.address.module;
            self.members[**at].get().is_none() && !self.walk.is_held_up(block.node, module)
        };
        if let Some(at) = writes.iter().find(is_missing) {
            return Err(depart(format!(
                "The configuration no longer has {}",
                self.plan.changes[*at].key
            ))
            .into());
        }
        let dependencies = self.dependencies(block);
        self.opened[block.node.index()].get_or_init(|| Opened { expansion, dependencies });
        Ok(())
    }

    /// A data source, or a block with no instances, may leave no row for a destroy to follow. So
    /// what it depends on counts as direct.
    fn dependencies(&self, block: &Block) -> Arc<[BlockAddress]> {
        let setting = &self.walk.setting;
        let mut blocks = Vec::new();
        for node in setting.graph.resources_before(block.node).iter() {
            let (Some(address), Some(opened)) =
                (setting.block_address(*node), self.opened[node.index()].get())
            else {
                continue;
            };
            if address.resource.mode == Mode::Data || opened.expansion.members.is_empty() {
                blocks.extend(opened.dependencies.iter().cloned());
            }
            blocks.push(address);
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks.into()
    }

    /// Makes the block's value, and brings the dependencies of its untouched objects up to date.
    pub(super) async fn close(&self, block: &Block) -> Visited {
        let Some(Opened { expansion, dependencies }) = self.opened[block.node.index()].get() else {
            return Ok(());
        };
        let is_referred_to = self.walk.setting.graph.is_referred_to(block.node);
        let (mut objects, mut edits) = (Vec::new(), Vec::new());
        for member in &expansion.members {
            let key = ObjectKey::from(self.walk.address(block, member));
            if let Some(result) = change_at(&self.plan, &key).and_then(|at| self.results[at].get())
            {
                objects.push(result.clone());
                continue;
            }
            let stored = self.plan.prior.objects.get(&key);
            objects.push(match stored.filter(|_| is_referred_to) {
                Some(object) => load(&block.ty, object).await?.value,
                None => Value::unknown(block.ty.schema.ty()),
            });
            let is_outdated =
                |it: &&Arc<Object>| it.dependencies != *dependencies || it.create_before_destroy;
            let is_settled = self.plan.goal == Goal::Converge
                && !self.walk.is_held_up(block.node, &key.address.module);
            if let Some(object) = stored.filter(is_outdated).filter(|_| is_settled) {
                let object = Object {
                    dependencies: dependencies.clone(),
                    create_before_destroy: false,
                    ..Object::clone(object)
                };
                edits.push(Edit::Put(key, Arc::new(object)));
            }
        }
        self.recorder.record(edits);
        self.walk.publish_block(block, expansion, &objects);
        Ok(())
    }
}
