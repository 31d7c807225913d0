//! Where changes come from. The engine traces that in the configuration; for another engine's plan,
//! its JSON tells a part.

use esker_state::ObjectKey;
use esker_value::{Address, BlockAddress, Path, Step, Text, Value};

use crate::{Action, Change, Location, OutputChange, Reason};

/// The most attributes of one change that are traced, and the most parts of each.
const MOST_TRACED: usize = 8;

pub trait Explain {
    /// One for each attribute or argument that brings the change about.
    fn threads(&self, change: &Change) -> Vec<Thread>;

    /// The resource blocks that refer to a block with no other resource in between.
    fn referrers(&self, block: &BlockAddress) -> Vec<BlockAddress>;

    fn location(&self, block: &BlockAddress) -> Option<Location>;

    /// Where a part of an output of the root module comes from.
    fn output(&self, _name: &Text, _part: &Path) -> Option<Thread> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub topic: Topic,
    pub location: Option<Location>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Its keys may lie inside a secret.
    Attribute(Path),
    /// `count`, `for_each`, `enabled` or `replace_triggered_by`.
    Argument(Text),
    /// A data source is read only after the changes that are its sources.
    Wait,
    /// The block is gone. The location is where the base revision has it.
    Removal,
}

/// One way from an attribute back to what gives it its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The last is where the way ends. With none, that is the attribute's own expression.
    pub via: Vec<Hop>,
    pub end: End,
    /// Or else it is one of the candidates.
    pub is_certain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    /// Such as `var.zone`, `module.net.local.id` or `random_id.suffix.hex`.
    pub name: String,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum End {
    /// An expression, a root variable, or an object that this plan leaves as it is.
    Origin,
    /// Another change in the plan, and the attribute that is read from it.
    Change(ObjectKey, Option<Text>),
    /// A `terraform_remote_state`, and a part of its outputs that another root's plan changes.
    Foreseen(Address, Path),
    /// The input does not tell what lies behind the last hop.
    Untold,
}

impl End {
    pub fn is_change(&self) -> bool {
        matches!(self, Self::Change(..) | Self::Foreseen(..))
    }
}

impl OutputChange {
    /// The first of the innermost parts that differ. If there may be more, it gives the whole too.
    pub fn differing_parts(&self) -> Vec<Path> {
        let mut found = Vec::new();
        collect_parts([Some(&self.before), Some(&self.after)], &Path::root(), &mut found);
        found.extend([0, MOST_TRACED].contains(&found.len()).then(Path::root));
        found
    }
}

impl Source {
    /// With no old values to go by, only another change in the plan is sure to be a cause.
    pub fn keep_changes(sources: &mut Vec<Self>) {
        let is_change = |source: &Self| source.end.is_change();
        if sources.iter().any(is_change) {
            sources.retain(is_change);
            sources.iter_mut().for_each(|source| source.is_certain = true);
        }
    }
}

impl Change {
    /// The attributes that force a replacement, or that an update is for.
    pub fn telling_paths(&self) -> impl Iterator<Item = &Path> {
        let is_replaced = self.action == Action::Replace;
        let causes = self.causes.iter().filter(move |cause| cause.replaces || !is_replaced);
        causes.map(|cause| &cause.path).take(MOST_TRACED)
    }

    /// The first of the innermost parts at or below `path` that differ.
    pub fn differing_parts(&self, path: &Path) -> Vec<Path> {
        let mut found = Vec::new();
        collect_parts([&self.before, &self.after].map(|it| it.at(path)), path, &mut found);
        if found.is_empty() { vec![path.clone()] } else { found }
    }

    /// Whether what a reference reads from its object may differ afterwards.
    pub fn alters(&self, path: &[Step]) -> bool {
        match self.action {
            Action::NoOp => false,
            action
                if matches!(action, Action::Update | Action::Replace)
                    || self.reason == Some(Reason::Foreseen) =>
            {
                let reach =
                    |value: &Value| (0..=path.len()).rfind(|at| value.at(&path[..*at]).is_some());
                let depth = reach(&self.before).min(reach(&self.after)).unwrap_or(0);
                let [before, after] = [&self.before, &self.after].map(|it| it.at(&path[..depth]));
                before != after
            }
            _ => true,
        }
    }
}

fn collect_parts(sides: [Option<&Value>; 2], path: &Path, found: &mut Vec<Path>) {
    let steps: Vec<Step> = match sides {
        _ if sides[0] == sides[1] || found.len() == MOST_TRACED => return,
        [Some(old), Some(new)] if let Some((old, new)) = old.as_fields().zip(new.as_fields()) => {
            let added = new.keys().iter().filter(|key| old.get(key).is_none());
            old.keys().iter().chain(added).cloned().map(Step::Key).collect()
        }
        [Some(old), Some(new)]
            if !old.items().is_empty()
                && is_ordered(old)
                && is_ordered(new)
                && old.items().len() == new.items().len() =>
        {
            (0..old.items().len()).map(Step::Index).collect()
        }
        _ => return found.push(path.clone()),
    };
    for step in steps {
        let parts = sides.map(|side| side?.at(std::slice::from_ref(&step)));
        if parts[0] != parts[1] {
            collect_parts(parts, &path.join(step), found);
        }
    }
}

fn is_ordered(value: &Value) -> bool {
    matches!(value.view(), esker_value::View::List(_) | esker_value::View::Tuple(_))
}
