//! `state report -all -json`.

use std::sync::Arc;

use super::reading::read_each;
use super::upstream_secrets;
use crate::inspect::Overview;
use crate::inspect::whole::overview_of;
use crate::prompter::Prompter;
use crate::result::Result;
use crate::roots::Roots;

/// One for each root.
pub fn overviews(
    roots: &Roots<'_>,
    prompter: &Arc<dyn Prompter>,
    shows_sensitive: bool,
) -> Result<Vec<Overview>> {
    let found = read_each(roots, prompter, |root| {
        let state = root.state(None)?;
        let overview = match &state {
            Some(state) => overview_of(&root.project, &**state, shows_sensitive)?,
            None => Overview { workspace: root.project.workspace()?.into(), ..Overview::default() },
        };
        Ok((overview, upstream_secrets::output_values(state.as_deref())?))
    })?;
    let (mut overviews, outputs): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    for (at, overview) in overviews.iter_mut().enumerate().filter(|_| !shows_sensitive) {
        let finder = upstream_secrets::finder(roots, at, &outputs);
        overview.attributes.iter_mut().for_each(|it| *it = finder.conceal_within(it));
        overview.outputs.values_mut().for_each(|it| *it = finder.conceal(it));
    }
    Ok(overviews)
}
