//! Data sources: read while planning if that is safe, and otherwise during apply.

use std::sync::Arc;

use esker_lang::Target;
use esker_plan::{Action, Change, Goal, Reason};
use esker_state::{Object, ObjectKey, Status};
use esker_value::Value;

use super::block::Finding;
use super::{Planner, load};
use crate::Step;
use crate::resource::Configured;
use crate::resource::ignoring::map_computed;
use crate::walk::{Block, Member, Visited};

impl Planner {
    pub(super) async fn plan_data(
        &self,
        block: &Block,
        member: &Member,
        key: &ObjectKey,
        stored: Option<&Arc<Object>>,
    ) -> Visited<Finding> {
        let (ty, address, goal) = (&block.ty, &key.address, self.options.goal);
        if let Some(object) = stored.filter(|_| self.settled.contains(address)) {
            let value = load(ty, object).await?.value;
            return Ok(Finding {
                refreshed: Some(object.clone()),
                ..Finding::new(key.clone(), value)
            });
        }
        self.walk.require_preconditions(block, member, address)?;
        let configured = Configured::new(&self.walk, block, member, address).await?;
        let unread = || {
            configured.mark(map_computed(
                &ty.schema.block,
                &configured.bare_config,
                &|it, value| {
                    if value.is_null() { Value::unknown(it.ty()) } else { value.clone() }
                },
            ))
        };
        let mut finding = Finding::new(key.clone(), Value::NULL);
        let mut reason;
        if self.offline.is_some() {
            (finding.value, reason) =
                Box::pin(self.read_offline((block, member), &configured, unread())).await;
        } else {
            reason = self.reason_to_wait(block, member, &configured);
            let read = match reason {
                None => {
                    let finish = self.announce(key, Step::Read);
                    configured.read_or_warn(&self.cancel).await?.inspect(finish)
                }
                Some(_) => None,
            };
            if let Some(value) = &read {
                let object =
                    ty.store(&value.clone().into(), Status::Ready, stored.map(Arc::as_ref))?;
                finding.refreshed = Some(Arc::new(object));
            }
            finding.value = read.unwrap_or_else(unread);
        }
        self.walk.require_postconditions(block, member, address, &finding.value)?;
        if block.resource.check.is_some() {
            reason = Some(Reason::Check);
        }
        if reason.is_some() && goal == Goal::Converge {
            let change =
                self.change(ty, key, Action::Read, ty.absent().value, finding.value.clone());
            finding.change = Some(Change { reason, ..change });
        }
        Ok(finding)
    }

    pub(super) fn reason_to_wait(
        &self,
        block: &Block,
        member: &Member,
        configured: &Configured<'_>,
    ) -> Option<Reason> {
        if configured.config.has_pending() {
            return Some(Reason::ConfigUnknown);
        }
        let waits = block.ty.settings().has_pending() || self.waits_for_a_change(block, member);
        waits.then_some(Reason::DependencyPending)
    }

    /// Whether reading now could see the world from before a change that the data source is
    /// meant to follow. As in Terraform, a reference through a local does not count,
    /// unless a condition would judge the old world.
    fn waits_for_a_change(&self, block: &Block, member: &Member) -> bool {
        let (config, graph) = (&self.walk.setting.config, &self.walk.setting.graph);
        let upstream = |module, target: &Target| {
            let node = graph.target(config, module, target);
            node.is_some_and(|node| self.has_pending(node) || self.has_pending_before(node))
        };
        let mut siblings =
            graph.before(block.node).filter_map(|node| self.pending[node.index()].get());
        let mut others =
            block.resource.depends_on.iter().filter(|it| !matches!(it.target, Target::Resource(_)));
        let caller_of = |module: usize| config.modules[module].caller.as_ref();
        let mut callers =
            std::iter::successors(caller_of(block.module), |(parent, _)| caller_of(*parent));
        (block.resource.lifecycle.has_conditions() && self.has_pending_before(block.node))
            || siblings.any(|copies| copies[member.copy])
            || others.any(|reference| upstream(block.module, &reference.target))
            || callers.any(|(parent, call)| {
                call.depends_on.iter().any(|it| upstream(*parent, &it.target))
            })
    }
}
