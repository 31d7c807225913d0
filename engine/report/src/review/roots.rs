//! One review of a repository's root modules.

use esker_value::Diagnostics;

use super::model::{Context, Graph, Input, Kind, Node, Review, RootRow, RootStatus};
use super::sentence::{Sentence, code, say};

const MOST_TWINS: usize = 20;

pub struct RootPart {
    pub name: String,
    /// From the folder of the whole review.
    pub path: String,
    pub workspace: String,
    pub depends_on: Vec<String>,
    /// Or else the name of the root whose failure it was skipped for.
    pub review: Result<Review, String>,
    /// Set if it has changes that an apply may be held to.
    pub digest: Option<String>,
}

/// An object that one root destroys, while another creates one like it.
pub struct Twin {
    /// Each is a root's name and an address.
    pub from: (String, String),
    pub to: (String, String),
    /// What would move it instead.
    pub command: String,
}

impl Review {
    /// Changes go by risk, whichever root they are in. `problems` are about no single root.
    pub fn of_roots(
        mut context: Context,
        parts: Vec<RootPart>,
        twins: &[Twin],
        problems: &Diagnostics,
    ) -> Self {
        let mut reviews = parts.iter().filter_map(|it| it.review.as_ref().ok()).peekable();
        context.has_state = reviews.peek().is_none() || reviews.any(|it| it.context.has_state);
        let digest = context.digest.take();
        let mut whole = Self::failed(context, problems, &[]);
        whole.roots = Some(parts.iter().map(row).collect());
        let reviews = parts.into_iter().filter_map(|RootPart { name, path, review, .. }| {
            let mut review = review.ok()?;
            review.put_places_below(&path);
            Some((name, review))
        });
        whole.absorb(reviews.collect());
        let notes = whole.twin_notes(twins);
        whole.notes.splice(..0, notes);
        whole.graph = whole.graph_of_roots();
        // What is denied, or has failed in any root, must not be applied on merge.
        whole.context.digest = digest.filter(|_| !whole.has_failed() && whole.denials() == 0);
        whole
    }

    fn put_places_below(&mut self, way: &str) {
        let groups = self.groups.iter_mut().flat_map(|it| {
            [&mut it.why, &mut it.remarks, &mut it.effects]
                .into_iter()
                .flatten()
                .chain([&mut it.root])
        });
        groups.chain(&mut self.notes).for_each(|it| it.put_places_below(way));
        let problems = self.errors.iter_mut().chain(&mut self.warnings);
        problems.flat_map(|it| &mut it.location).for_each(|it| it.put_below(way));
    }

    /// An address that the review does not show as it is has a secret in its key.
    fn twin_notes(&self, twins: &[Twin]) -> Vec<Sentence> {
        let groups = self.groups.iter().filter(|_| !twins.is_empty());
        let shown = groups.flat_map(|group| {
            group.members().filter_map(|it| Some((group.plan.as_ref()?, &it.address)))
        });
        let shown = foldhash::HashSet::from_iter(shown);
        let twins = twins.iter().filter(|it| {
            [&it.from, &it.to].iter().all(|(root, address)| shown.contains(&(root, address)))
        });
        let mut notes = Vec::from_iter(twins.map(|Twin { from, to, command }| {
            let said = code(&from.0).say(" destroys ").code(&from.1).say(", and ").code(&to.0);
            said.say(" creates one like it. If it has only moved, keep it with ").code(command)
        }));
        if notes.len() > MOST_TWINS {
            let rest = notes.drain(MOST_TWINS..).count();
            notes.push(say(&format!(
                "{rest} more objects are destroyed in one root and created in another"
            )));
        }
        notes
    }

    fn graph_of_roots(&self) -> Graph {
        let rows = self.roots.as_deref().unwrap_or_default();
        let nodes = rows.iter().map(|row| Node {
            block: row.name.clone(),
            change: self.groups.iter().position(|it| it.plan.as_ref() == Some(&row.name)),
        });
        let edges = rows.iter().enumerate().flat_map(|(reader, row)| {
            row.depends_on.iter().filter_map(move |name| {
                Some([rows.iter().position(|it| it.name == *name)?, reader])
            })
        });
        Graph { nodes: nodes.collect(), edges: edges.collect() }
    }

    /// The roots that have something to show, by risk, and the others.
    pub(super) fn root_rows(&self) -> (Vec<&RootRow>, Vec<&RootRow>) {
        let mut rows = Vec::from_iter(self.roots.iter().flatten());
        rows.sort_by_key(|it| it.status);
        rows.into_iter().partition(|it| it.status != RootStatus::Unchanged)
    }
}

fn row(RootPart { name, path, workspace, depends_on, review, digest }: &RootPart) -> RootRow {
    let (status, summary) = match review {
        Err(failed) => (RootStatus::Skipped, say("Skipped, because ").code(failed).say(" failed")),
        Ok(review) if review.has_failed() => (RootStatus::Failed, say("Failed")),
        Ok(review) => {
            let status = match () {
                () if review.denials() > 0 => RootStatus::Denied,
                () if review.groups.iter().any(|it| it.is_dangerous()) => RootStatus::Dangerous,
                () if review.groups.iter().all(|it| it.class.kind == Kind::Refresh) => {
                    RootStatus::Unchanged
                }
                () => RootStatus::Changed,
            };
            let is_new = review.context.input != Input::Offline && !review.context.has_state;
            (status, review.verdict().say(if is_new { " (no state yet)" } else { "" }))
        }
    };
    RootRow {
        name: name.clone(),
        path: path.clone(),
        workspace: workspace.clone(),
        depends_on: depends_on.clone(),
        counts: review.as_ref().map(|it| it.counts.clone()).unwrap_or_default(),
        digest: digest.clone(),
        status,
        summary,
    }
}

impl RootRow {
    pub(super) fn sign(&self) -> &'static str {
        match self.status {
            RootStatus::Failed | RootStatus::Skipped | RootStatus::Denied => "❌ ",
            RootStatus::Dangerous => "⚠️ ",
            RootStatus::Changed | RootStatus::Unchanged => "",
        }
    }

    /// Its name, its changes, and the roots that it depends on.
    pub(super) fn cells(&self, most_names: usize) -> [Sentence; 3] {
        let upstream =
            Sentence::default().list(self.depends_on.iter().map(code).collect(), "and", most_names);
        [code(&self.name), self.summary.clone(), upstream]
    }
}
