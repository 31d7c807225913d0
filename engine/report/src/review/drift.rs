//! Telling the drift that matters from the drift that does not, and the report of `esker drift`.

use esker_plan::{Action, Change, Goal};
use esker_value::{Diagnostic, Diagnostics, Path, Value};
use foldhash::{HashMap, HashSet};

use super::blanks::{are_alike, differing_parts};
use super::items::Item;
use super::model::{Context, Input, Kind, Origin, Review};
use super::sentence::say;
use super::shown_name;
use super::study::{Evidence, Study, argument};
use crate::diff::FlatLine;

impl Study<'_> {
    /// `None` if nothing has happened to the object that is worth showing.
    pub(super) fn drift_kind(&self, drift: &Change) -> Option<Kind> {
        let parts = match drift.action {
            Action::NoOp => return None,
            Action::Delete => return Some(Kind::Drift),
            _ => differing_parts(&drift.before, &drift.after),
        };
        let plan = self.plan;
        let is_undone = match plan.position(&drift.key).map(|at| &plan.changes[at]) {
            Some(change) => parts.iter().any(|path| overwrites(change, path)),
            // A plan that only refreshes, or that defers the object, does not say what an apply would do.
            None => {
                plan.goal == Goal::Refresh
                    || plan.unchanged.binary_search(&drift.key.address).is_err()
            }
        };
        (!parts.is_empty()).then_some(if is_undone { Kind::Drift } else { Kind::Refresh })
    }
}

/// A computed part that turns unknown along with some other change is not set back by that.
fn overwrites(change: &Change, path: &Path) -> bool {
    let is_unknown = (0..=path.len())
        .any(|depth| change.after.at(&path[..depth]).is_some_and(Value::is_unknown));
    let is_asked_for = || change.causes.iter().any(|it| argument(&it.path) == argument(path));
    matches!(change.action, Action::Update | Action::Replace)
        && !are_alike(change.before.at(path), change.after.at(path))
        && (!is_unknown || is_asked_for())
}

impl Review {
    /// Only what has happened outside, and what an apply would do because of that. `earlier` comes
    /// with the name of this root in it, if it is a report of several.
    pub fn of_drift(
        context: Context,
        evidence: &Evidence<'_>,
        problems: &Diagnostics,
        earlier: Option<(&Self, Option<&str>)>,
    ) -> Self {
        let study = Study::new(evidence);
        let (mut items, others): (Vec<Item>, Vec<Item>) =
            study.items().into_iter().partition(|it| it.traits.class.origin == Origin::Drift);
        let known = earlier.map(|(report, root)| report.drifted_lines(root)).unwrap_or_default();
        for item in items.iter_mut().filter(|it| it.traits.class.kind == Kind::Drift) {
            let lines = known.get(&*shown_name(&item.member.address, &study));
            // An object that is gone has no lines.
            if lines.is_some_and(|it| {
                it.is_empty() == item.lines.is_empty()
                    && item.lines.iter().all(|line| it.contains(line))
            }) {
                item.traits.class.origin = Origin::Earlier;
            }
        }
        let has_others = others.iter().any(|it| it.traits.class.kind != Kind::Output);
        let note =
            has_others.then(|| say("The configuration has changes too, which `esker plan` shows"));
        Self::of(
            Context { input: Input::Drift, ..context },
            &study,
            items,
            Vec::from_iter(note),
            problems,
        )
    }

    /// Whether an object is gone or an apply would undo something, beyond what an earlier report has.
    pub fn has_new_drift(&self) -> bool {
        self.groups
            .iter()
            .any(|it| (it.class.kind, it.class.origin) == (Kind::Drift, Origin::Drift))
    }

    /// Refuses a report that could hide drift which nobody has seen.
    pub fn check_as_earlier(&self, now: &Context) -> Result<(), Diagnostic> {
        let Context { input, folder, workspace, .. } = &self.context;
        let refusal = match () {
            () if *input != Input::Drift => "is not a drift report",
            () if (folder, workspace) != (&now.folder, &now.workspace) => {
                "is for another folder or workspace"
            }
            () => return Ok(()),
        };
        Err(Diagnostic::error(format!("The `-since` file {refusal}"))
            .help("pass a file with the output of `esker drift -format=json` for this folder and workspace"))
    }

    fn drifted_lines(&self, root: Option<&str>) -> HashMap<&str, HashSet<&FlatLine>> {
        let variants = self
            .groups
            .iter()
            .filter(|it| it.class.kind == Kind::Drift && it.plan.as_deref() == root)
            .flat_map(|it| &it.variants);
        variants
            .flat_map(|variant| {
                variant
                    .objects
                    .iter()
                    .map(|it| (it.address.as_str(), variant.diff.iter().collect()))
            })
            .collect()
    }
}
