//! `state report -all`.

use std::sync::Arc;

use esker_report::state_page::{Item, StatePage};
use esker_state::Subject;
use esker_value::Value;

use super::reading::read_each;
use super::upstream_secrets;
use crate::inspect::page::{Part, WITHOUT_CONFIGURATION, joined};
use crate::prompter::Prompter;
use crate::result::Result;
use crate::roots::Roots;

pub fn page(
    roots: &Roots<'_>,
    prompter: &Arc<dyn Prompter>,
    shows_sensitive: bool,
) -> Result<StatePage> {
    let mut parts = read_each(roots, prompter, |root| {
        let state = root.state(None)?;
        let layout = root.layout(state.as_deref(), WITHOUT_CONFIGURATION)?;
        let mut part = Part::new(&root.project, state.as_deref(), layout, shows_sensitive)?;
        (part.root.name, part.root.reads) =
            (Some(root.name().into()), roots.depends_on(root.at).collect());
        Ok(part)
    })?;
    let outputs = Vec::from_iter(parts.iter_mut().map(output_values));
    for (at, part) in parts.iter_mut().enumerate() {
        let finder = upstream_secrets::finder(roots, at, &outputs);
        part.items.iter_mut().flat_map(values).for_each(|it| *it = finder.conceal_within(it));
    }
    Ok(joined(parts))
}

/// Each version of each output.
fn output_values(part: &mut Part) -> Vec<Value> {
    let outputs = part.items.iter_mut().filter(|it| matches!(it.subject, Subject::Output(_)));
    outputs.flat_map(values).filter_map(|it| it.get("value").cloned()).collect()
}

/// An item's attributes, as they are and as they were.
fn values(item: &mut Item) -> impl Iterator<Item = &mut Value> {
    let past = item.changes.iter_mut().flat_map(|it| [&mut it.before, &mut it.after]);
    past.chain([&mut item.attributes])
}
