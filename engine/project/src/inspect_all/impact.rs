//! `impact -all`.

use std::sync::Arc;

use super::reading::read_each;
use crate::inspect::impact::follow;
use crate::inspect::links::{Doubts, Links};
use crate::inspect::{Direction, Reached};
use crate::prompter::Prompter;
use crate::result::Result;
use crate::roots::Roots;

/// It starts from what `text` names in any root, and goes on through `terraform_remote_state`.
pub fn impact(
    roots: &Roots<'_>,
    prompter: &Arc<dyn Prompter>,
    text: &str,
    direction: Direction,
) -> Result<Vec<Reached>> {
    let layouts = read_each(roots, prompter, |root| {
        root.layout(
            root.state(None)?.as_deref(),
            "Each output is assumed to depend on every resource",
        )
    })?;
    let names = Vec::from_iter(roots.all().iter().map(|root| root.name.as_str()));
    follow(&Links::new(&Vec::from_iter(&layouts), Doubts::Include), &names, text, direction)
}
