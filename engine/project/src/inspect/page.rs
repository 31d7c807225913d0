//! What the page of `state report` shows.

use esker_report::state_page::{Item, Root, RootRun, StatePage};
use esker_state::{Snapshot, Work};

use super::chronicle;
use super::history::{state_at, time_text};
use super::links::{Doubts, Layout, Links};
use super::log::Log;
use crate::project::Project;
use crate::result::Result;

/// One root's part of the page.
pub(crate) struct Part {
    pub root: Root,
    /// Sorted by subject.
    pub items: Vec<Item>,
    layout: Layout,
}

pub(crate) const WITHOUT_CONFIGURATION: &str = "The page does not show the dependencies of outputs";

pub fn page(project: &Project, shows_sensitive: bool) -> Result<StatePage> {
    let state = state_at(project, None)?;
    let mut part = Part::new(project, Some(&*state), Layout::of(&*state)?, shows_sensitive)?;
    drop(state);
    if !part.layout.outputs.is_empty() {
        part.layout.read_configuration(project, WITHOUT_CONFIGURATION);
    }
    Ok(joined(vec![part]))
}

impl Part {
    pub fn new(
        project: &Project,
        state: Option<&dyn Snapshot>,
        layout: Layout,
        shows_sensitive: bool,
    ) -> Result<Self> {
        let workspace = project.workspace()?;
        let mut root =
            Root { name: None, workspace, serial: 0, reads: Vec::new(), runs: Vec::new() };
        let Some(state) = state else { return Ok(Self { root, items: Vec::new(), layout }) };
        let log = Log::of(state.history())?;
        root.serial = state.version()?.serial;
        root.runs.extend(log.entries().map(|(run, changes)| RootRun {
            run: run.clone(),
            time: time_text(run.time()),
            requests: log.work(run.serial).and_then(Work::requests),
            digest: log.work(run.serial).and_then(|it| it.sanction.digest.clone()),
            is_pruned: changes.is_none(),
        }));
        root.runs.reverse();
        Ok(Self { root, items: chronicle::items(project, state, &log, shows_sensitive)?, layout })
    }
}

pub(crate) fn joined(parts: Vec<Part>) -> StatePage {
    let layouts = Vec::from_iter(parts.iter().map(|it| &it.layout));
    let Links { nodes, groups } = Links::new(&layouts, Doubts::LeaveOut);
    let (mut roots, mut items) = (Vec::new(), Vec::new());
    for (at, part) in parts.into_iter().enumerate() {
        roots.push(part.root);
        items.extend(part.items.into_iter().map(|item| Item { root: at, ..item }));
    }
    // With the removed items last, each of the others has the position of its node.
    items.sort_by_key(|item| item.status == Item::REMOVED);
    items.iter_mut().zip(nodes).for_each(|(item, node)| item.reads = node.reads);
    for (at, group) in groups.iter().enumerate() {
        group.through.into_iter().for_each(|remote_state| items[remote_state].reads.push(at));
    }
    let (groups, included) = groups.into_iter().map(|it| (it.members, it.included)).unzip();
    StatePage { roots, items, groups, included }
}
