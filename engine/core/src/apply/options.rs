//! What an apply is given, and what it gives back.

use std::sync::Arc;

use esker_plan::Counts;
use esker_provider::protocol::CancellationToken;
use esker_state::{Sanction, State};
use esker_value::Diagnostics;

use crate::event::Observer;

pub struct ApplyOptions {
    /// The most operations at once. At least 1.
    pub parallelism: usize,
    /// Whether time has passed since the plan was made, in which files that it read may have
    /// changed.
    pub is_delayed: bool,
    /// Once set, nothing new starts, and providers stop waiting. Commands run to their end.
    pub stop: CancellationToken,
    /// Once set, commands are killed too. Set `stop` first.
    pub abort: CancellationToken,
    pub observer: Arc<dyn Observer>,
    pub sanction: Sanction,
}

#[derive(Default)]
pub struct Applied {
    pub counts: Counts,
    /// The apply is complete unless there is an error here.
    pub problems: Diagnostics,
    /// The true state, if it could not be written. It is the only record of the latest work.
    pub unsaved: Option<State>,
}
