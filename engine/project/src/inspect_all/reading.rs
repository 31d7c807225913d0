//! Reading the state of every root.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use esker_lang::Variable;
use esker_state::Snapshot;
use esker_value::{Diagnostic, Diagnostics};

use crate::inspect::links::Layout;
use crate::inspect::{Moment, state_if_any};
use crate::project::Project;
use crate::prompter::Prompter;
use crate::result::Result;
use crate::roots::{Ending, Order, Roots, Run, Turn};

pub(super) struct OpenRoot<'a> {
    roots: &'a Roots<'a>,
    pub at: usize,
    pub project: Project,
}

/// What `read` gives for each root. If it fails for any, the errors name each such root.
pub(super) fn read_each<T: Send>(
    roots: &Roots<'_>,
    prompter: &Arc<dyn Prompter>,
    read: impl Fn(&OpenRoot<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    // A failure is kept as a result, so that it never makes another root be skipped.
    let read_one = |turn: &Turn<'_>| {
        let collector = Arc::new(Collector { problems: Mutex::default(), inner: prompter.clone() });
        let open = |project| OpenRoot { roots, at: turn.position(), project };
        let found = turn.open(collector.clone()).and_then(|project| read(&open(project)));
        let warnings = std::mem::take(&mut *collector.problems());
        Ok::<_, Infallible>((warnings, found))
    };
    let mut outcomes = BTreeMap::new();
    Run::new(roots, None, None)?.each(Order::Any, read_one, |at, ending| {
        if let Ending::Done(outcome) = ending {
            outcomes.insert(at, outcome);
        }
    });
    let (mut found, mut problems) = (Vec::new(), Diagnostics::new());
    for (at, (warnings, outcome)) in outcomes {
        let named = |mut problem: Diagnostic| {
            problem.summary =
                format!("In the root `{}`: {}", roots.all()[at].name, problem.summary);
            problem
        };
        prompter.report(warnings.map(named));
        found.extend(problems.keep(outcome.map_err(|it| it.map(named))));
    }
    problems.or_ok(found)
}

impl OpenRoot<'_> {
    pub fn name(&self) -> &str {
        &self.roots.all()[self.at].name
    }

    /// `None`, with a warning, for a root that has not been applied yet.
    pub fn state(&self, at: Option<Moment>) -> Result<Option<Box<dyn Snapshot>>> {
        let state = state_if_any(&self.project, at)?;
        if state.is_none() {
            let when = if at.is_some() {
                "There was no state at that time"
            } else {
                "There is no state yet"
            };
            self.project.prompter().warn(Diagnostic::warning(when));
        }
        Ok(state)
    }

    /// With the roots that it reads. It warns of `consequence` if the configuration cannot be read.
    pub fn layout(&self, state: Option<&dyn Snapshot>, consequence: &str) -> Result<Layout> {
        let Self { roots, at, project } = self;
        let mut layout = state.map(Layout::of).transpose()?.unwrap_or_default();
        layout.reads = roots.depends_on(*at).chain(roots.may_depend_on(*at)).collect();
        layout.match_remote_states(project, |attributes| roots.read_by(*at, attributes))?;
        if state.is_some() {
            layout.read_configuration(project, consequence);
        }
        Ok(layout)
    }
}

/// Holds back a root's warnings, so that they are shown in the order of the roots.
struct Collector {
    problems: Mutex<Diagnostics>,
    inner: Arc<dyn Prompter>,
}

impl Collector {
    fn problems(&self) -> MutexGuard<'_, Diagnostics> {
        self.problems.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Prompter for Collector {
    fn report(&self, problems: Diagnostics) {
        self.problems().extend(problems);
    }

    fn ask_for_variable(&self, _: &Variable) -> Result<Option<String>> {
        Ok(None)
    }

    fn ask_for_approval(&self, _: &str) -> Result<Option<bool>> {
        Ok(None)
    }

    fn show_unsaved_state(&self, file: &[u8]) {
        self.inner.show_unsaved_state(file);
    }

    fn before_exit(&self, clean_up: Box<dyn Fn() + Send>) {
        self.inner.before_exit(clean_up);
    }
}
