//! `impact`: following dependencies from some objects, within one root or across roots.

use std::collections::{BTreeMap, BTreeSet};

use esker_state::Subject;
use esker_value::Address;
use serde::Serialize;

use super::addresses::{absent, within};
use super::history::state_at;
use super::links::{Doubts, Layout, Links, NodeId};
use crate::project::Project;
use crate::result::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDependants,
    ToDependencies,
}

/// An object or an output that is some steps away from the start.
#[derive(Serialize)]
pub struct Reached {
    /// `None` unless the question was about all roots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    pub address: String,
    pub depth: usize,
}

/// What is one step from the objects that `text` names, then what is two steps away, and so on.
pub fn impact(project: &Project, text: &str, direction: Direction) -> Result<Vec<Reached>> {
    let mut layout = Layout::of(&*state_at(project, None)?)?;
    let follows_outputs = direction == Direction::ToDependants || text.starts_with("output.");
    if follows_outputs && !layout.outputs.is_empty() {
        layout.read_configuration(project, "Outputs are not included");
    }
    follow(&Links::new(&[&layout], Doubts::LeaveOut), &[], text, direction)
}

/// `names` has the name of each root, or is empty if the question is about one.
pub(crate) fn follow(
    links: &Links,
    names: &[&str],
    text: &str,
    direction: Direction,
) -> Result<Vec<Reached>> {
    let start = named_by(links, text)?;
    // A deposed object is listed by its address, like the object that replaced it.
    let place = |node: NodeId| match &links.nodes[node].subject {
        Subject::Object(key) => (links.nodes[node].root, key.address.to_string()),
        output => (links.nodes[node].root, output.to_string()),
    };
    let mut listed = BTreeSet::from_iter(start.iter().copied().map(place));
    let found =
        distances(links, &start, direction).into_iter().map(|(depth, it)| (depth, place(it)));
    let found = found.filter(|(_, place)| listed.insert(place.clone()));
    let reached = |(depth, (root, address)): (_, (usize, _))| Reached {
        depth,
        root: names.get(root).map(ToString::to_string),
        address,
    };
    Ok(found.map(reached).collect())
}

/// There is at least one.
fn named_by(links: &Links, text: &str) -> Result<Vec<NodeId>> {
    let addresses = links.nodes.iter().filter_map(|node| match &node.subject {
        Subject::Object(key) => Some(key.address.clone()),
        Subject::Output(_) => None,
    });
    let all: Vec<Address> = BTreeSet::from_iter(addresses).into_iter().collect();
    let matching = within(&[text], &all)?.0;
    let is_named = |node: &NodeId| match &links.nodes[*node].subject {
        Subject::Object(key) => matching.binary_search(&&key.address).is_ok(),
        Subject::Output(name) => text.strip_prefix("output.") == Some(name),
    };
    let found = Vec::from_iter((0..links.nodes.len()).filter(is_named));
    if found.is_empty() { Err(absent(text, &all).into()) } else { Ok(found) }
}

/// Pairs of a distance and a node, sorted. A node may come more than once.
///
/// A way into another root passes a `terraform_remote_state`, which counts as a step. But the way
/// goes on only to what uses that one output, and not to all that depends on the data source.
fn distances(links: &Links, start: &[NodeId], direction: Direction) -> BTreeSet<(usize, NodeId)> {
    let mut leaving = vec![Vec::new(); links.nodes.len()];
    let mut arriving = vec![Vec::new(); links.groups.len()];
    let reading = links.nodes.iter().enumerate();
    let reading = reading.flat_map(|(node, it)| it.reads.iter().map(move |group| (node, *group)));
    let belonging = links.groups.iter().enumerate();
    let belonging =
        belonging.flat_map(|(group, it)| it.members.iter().map(move |node| (*node, group)));
    let (from, to): (Vec<_>, Vec<_>) = match direction {
        Direction::ToDependants => (belonging.collect(), reading.collect()),
        Direction::ToDependencies => (reading.collect(), belonging.collect()),
    };
    from.into_iter().for_each(|(node, group)| leaving[node].push(group));
    to.into_iter().for_each(|(node, group)| arriving[group].push(node));

    let mut onward = vec![Vec::new(); links.groups.len()];
    for (outer, group) in links.groups.iter().enumerate() {
        for &inner in &group.included {
            match direction {
                Direction::ToDependants => onward[inner].push(outer),
                Direction::ToDependencies => onward[outer].push(inner),
            }
        }
    }

    // Each node's groups and each group's nodes are taken when first reached, so the work is linear.
    let (mut found, mut pending) = (BTreeSet::new(), BTreeMap::from([(0, start.to_vec())]));
    for (group, nodes) in links.groups.iter().zip(&mut arriving) {
        if group.through.is_some_and(|node| start.binary_search(&node).is_ok()) {
            pending.entry(1).or_default().append(nodes);
        }
    }
    while let Some((depth, nodes)) = pending.pop_first() {
        for node in nodes {
            found.insert((depth, node));
            while let Some(group) = leaving[node].pop() {
                leaving[node].append(&mut onward[group]);
                let through = links.groups[group].through;
                found.extend(through.map(|it| (depth + 1, it)));
                let next = depth + 1 + usize::from(through.is_some());
                pending.entry(next).or_default().append(&mut arriving[group]);
            }
        }
    }
    found
}
