//! Data sources: read while planning if that is safe, and otherwise during apply.

use std::sync::Arc;

use esker_lang::Target;
use esker_plan::{Action, Change, Goal, Reason};
use esker_state::{Object, ObjectKey, Status};
use esker_value::Value;
use esker_value::schema::{Block as Attributes, Nesting};

use super::Planner;
use super::block::Finding;
use crate::resource::Configured;
use crate::walk::{Block, Member, Visited};

impl Planner {
    pub(super) async fn plan_data(
        &self,
        block: &Block,
        member: &Member,
        key: &ObjectKey,
        stored: Option<&Arc<Object>>,
    ) -> Visited<Finding> {
        let ty = &block.ty;
        let configured = Configured::new(&self.walk, block, member, &key.address).await?;
        let reason = match configured.config.has_unknown() {
            true => Some(Reason::ConfigUnknown),
            false => self.waits_for_a_change(block, member).then_some(Reason::DependencyPending),
        };
        if reason.is_some() {
            let after =
                configured.mark(with_computed_unknown(&ty.schema.block, &configured.bare_config));
            let change = Change {
                reason,
                ..self.change(ty, key, Action::Read, ty.absent().value, after.clone())
            };
            let change = (self.options.goal == Goal::Converge).then_some(change);
            return Ok(Finding { change, ..Finding::new(key.clone(), after) });
        }
        let value = configured.read_data(&self.cancel).await?;
        let object = ty.store(&value.clone().into(), Status::Ready, stored.map(Arc::as_ref))?;
        Ok(Finding { refreshed: Some(Arc::new(object)), ..Finding::new(key.clone(), value) })
    }

    /// Whether reading now could see the world from before a change that the data source is
    /// meant to follow. As in Terraform, a reference through a local does not count.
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
        siblings.any(|copies| copies[member.copy])
            || others.any(|reference| upstream(block.module, &reference.target))
            || callers.any(|(parent, call)| {
                call.depends_on.iter().any(|it| upstream(*parent, &it.target))
            })
    }
}

/// The configuration, with each computed attribute that it leaves out unknown.
fn with_computed_unknown(attributes: &Attributes, object: &Value) -> Value {
    let items = attributes.iter().zip(object.items()).map(|((_, attribute), item)| match attribute
        .nested()
    {
        _ if attribute.computed && item.is_null() => Value::unknown(attribute.ty()),
        Some(nested) if nested.nesting == Nesting::Single => {
            with_computed_unknown(&nested.block, item)
        }
        Some(nested) => item.with_items(
            item.items().iter().map(|it| with_computed_unknown(&nested.block, it)).collect(),
        ),
        None => item.clone(),
    });
    object.with_items(items.collect())
}
