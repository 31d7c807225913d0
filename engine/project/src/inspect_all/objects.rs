//! The objects of every root, for `query -all`.

use std::sync::Arc;

use esker_state::Objects;

use super::reading::read_each;
use crate::inspect::state_if_any;
use crate::prompter::Prompter;
use crate::result::Result;
use crate::roots::Roots;

/// One entry for each root. It is an error if any state cannot be read, since its objects would pass for unmanaged.
pub(crate) fn stored_objects(
    roots: &Roots<'_>,
    prompter: &Arc<dyn Prompter>,
) -> Result<Vec<Objects>> {
    read_each(roots, prompter, |root| {
        Ok(state_if_any(&root.project, None)?
            .map(|state| state.objects())
            .transpose()?
            .unwrap_or_default())
    })
}
