//! Planning a change again during apply, now that more is known.

use std::sync::Arc;

use esker_plan::{Action, Change};
use esker_provider::protocol;
use esker_state::{Object, Status};

use super::departure::departure;
use crate::problems::Result;
use crate::resource::{Block, ConfiguredInstance, contradiction, load};
use crate::walk::{Instance, Walk};

/// A change with its configuration evaluated again.
pub(super) struct PendingChange<'a> {
    change: &'a Change,
    configured: ConfiguredInstance<'a>,
    /// The object that an update starts from, with its marks.
    prior: Option<protocol::Instance>,
    /// Whether the last apply left that object unfinished.
    is_incomplete: bool,
}

impl<'a> PendingChange<'a> {
    pub async fn new(
        walk: &'a Walk,
        block: &'a Block,
        instance: &Instance,
        change: &'a Change,
        stored: Option<&Arc<Object>>,
    ) -> Result<Self> {
        let configured = walk.configure(block, instance, &change.key.address).await?;
        let Some(object) = stored.filter(|_| change.action == Action::Update) else {
            return Ok(Self { change, configured, prior: None, is_incomplete: false });
        };
        let prior = load(&block.ty, object).await?;
        let configured = configured.updating(&prior.value);
        let is_incomplete = object.status == Status::Incomplete;
        Ok(Self { change, configured, prior: Some(prior), is_incomplete })
    }

    pub fn configured(&self) -> &ConfiguredInstance<'a> {
        &self.configured
    }

    /// `None` unless the change is an update.
    pub fn prior(&self) -> Option<&protocol::Instance> {
        self.prior.as_ref()
    }

    /// Plans a create or an update again, and fails if that contradicts the plan.
    pub async fn replan(&self) -> Result<protocol::Instance> {
        let prior = self.prior();
        let proposal = self.configured.propose(prior, self.is_incomplete).await?;
        let error = match contradiction(&self.change.after, &proposal.planned.value) {
            Some(path) => departure(format!("`{path}` is no longer what the plan showed")).on(path),
            None if prior.is_some() && proposal.replaces() => {
                departure("The planned update now requires a replacement".into())
            }
            None => return Ok(proposal.planned),
        };
        Err(self.configured.locate(error.into(), &self.change.before))
    }
}
