//! What the applier does before and after the operations of a block.

use std::sync::Arc;

use esker_plan::{Action, Goal};
use esker_state::{Edit, Object, ObjectKey};
use esker_value::{BlockAddress, Mode, Value};

use super::row::Ties;
use super::{Applier, Opened, departure, no_longer_has};
use crate::plan::load;
use crate::walk::{Block, Member, Visited};

impl Applier {
    /// Checks that the block has exactly the instances that were planned.
    pub(super) fn open(&self, block: &Block, writes: &[usize]) -> Visited {
        let expansion = self.walk.expand(block)?;
        let depart = |summary| departure(summary).at(block.resource.span);
        let planned = expansion.members.iter().enumerate().filter(|(_, it)| !it.is_stand_in);
        for (position, member) in planned.filter(|_| self.plan.goal == Goal::Converge) {
            let key = ObjectKey::from(self.walk.address(block, member));
            match self.plan.position(&key) {
                Some(at) if self.plan.changes[at].action != Action::Delete => {
                    self.members[at].get_or_init(|| position);
                }
                None if !self.plan.is_complete() || self.plan.prior.objects.contains_key(&key) => {}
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
            return Err(no_longer_has(&self.plan.changes[*at].key).at(block.resource.span).into());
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

    pub(super) fn ties(&self, block: &Block, opened: &Opened, member: &Member) -> Ties {
        let prevents = self.walk.prevents_destroy(block.module, &block.resource, Some(member.copy));
        Ties {
            dependencies: opened.dependencies.clone(),
            create_before_destroy: block.ty.mode == Mode::Managed
                && self.walk.setting.creating_first[block.node.index()].is_some(),
            prevent_destroy: prevents != Some(false),
            skips_destroy: block.resource.lifecycle.skips_destroy(),
        }
    }

    /// Makes the block's value. For its untouched objects, it checks the conditions, which may not
    /// have been known in the plan, and brings up to date what state remembers of the block.
    pub(super) async fn close(&self, block: &Block) -> Visited {
        let Some(opened) = self.opened[block.node.index()].get() else { return Ok(()) };
        let needs_objects = self.walk.setting.graph.is_referred_to(block.node)
            || block.resource.lifecycle.has_conditions();
        let (mut objects, mut edits) = (Vec::new(), Vec::new());
        for member in &opened.expansion.members {
            let key = ObjectKey::from(self.walk.address(block, member));
            let position = self.plan.position(&key);
            if let Some(result) = position.and_then(|at| self.results[at].get()) {
                objects.push(result.clone());
                continue;
            }
            let stored = self.plan.prior.objects.get(&key).filter(|_| !member.is_stand_in);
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
                && !self.walk.is_held_up(block.node, &key.address.module)
            {
                let address = &key.address;
                let checked = self.walk.require_preconditions(block, member, address);
                let checked = checked.and_then(|()| {
                    self.walk.require_postconditions(block, member, address, &value)
                });
                self.hold_up_unless(checked, block, address);
                let ties = self.ties(block, opened, member);
                if ties != Ties::of(object) {
                    edits.push(Edit::Put(key, ties.onto(Object::clone(object))));
                }
            }
            objects.push(value);
        }
        self.recorder.record(edits);
        self.walk.publish_block(block, &opened.expansion, &objects);
        Ok(())
    }
}
