//! One root module's turn in a pass over them all.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use esker_core::Foresight;
use esker_plan::Goal;

use super::board::Board;
use super::forecast::{Forecast, Published};
use super::foresight::{Outlook, Reader, View};
use super::root::Root;
use super::survey::Roots;
use crate::load::Variables;
use crate::project::Project;
use crate::prompter::Prompter;
use crate::result::Result;
use crate::run::{self, PlanRequest, Planned};

pub struct Turn<'a> {
    pub(super) roots: &'a Roots<'a>,
    pub(super) reader: Arc<Reader>,
    pub(super) published: RefCell<Published>,
}

impl<'a> Turn<'a> {
    pub(super) fn new(roots: &'a Roots<'a>, board: Arc<Board>, root: usize) -> Self {
        let (environment, directory) =
            (roots.all()[root].environment.clone(), roots.directory.clone());
        let (states, (is_early, foreseen)) = (roots.session.remote_states(), Default::default());
        let reader = Reader { root, environment, board, directory, states, is_early, foreseen };
        Self { roots, reader: Arc::new(reader), published: RefCell::default() }
    }

    /// Its root's position among all roots.
    pub fn position(&self) -> usize {
        self.reader.root
    }

    pub fn root(&self) -> &'a Root {
        &self.roots.all()[self.position()]
    }

    pub fn open(&self, prompter: Arc<dyn Prompter>) -> Result<Project> {
        self.roots.open(self.position(), prompter)
    }

    /// Nothing is asked for, since the question would not say which root it is about.
    pub fn variables(&self) -> Variables {
        Variables { flags: self.roots.flags_of(self.position()), may_ask: false }
    }

    /// Plans from the outputs that the roots before it have planned, and hands its own on.
    pub fn plan(&self, project: &Project, request: &PlanRequest) -> Result<Planned> {
        let planned = run::plan(project, &self.request(request, View::Planned, false))?;
        self.published.borrow_mut().planned = Forecast::if_changed(&planned.plan);
        Ok(planned)
    }

    /// Whether a destroy has nothing left to do. The outputs that its plan would read may be gone.
    pub fn is_destroyed(&self, project: &Project, request: &PlanRequest) -> Result<bool> {
        let mut upstream =
            self.roots.depends_on(self.position()).chain(self.roots.may_depend_on(self.position()));
        if request.options.goal != Goal::Destroy || upstream.next().is_none() {
            return Ok(false);
        }
        let state = project.read_state()?.read()?;
        Ok(state.is_empty() && state.intents.is_empty())
    }

    /// Whether the work has failed only because it came too early, and will be done again.
    pub fn is_early(&self) -> bool {
        self.reader.is_early.load(Ordering::Relaxed)
    }

    /// A destroy comes before that of the roots which it reads, so it reads their states.
    pub(super) fn request(
        &self,
        request: &PlanRequest,
        view: View,
        is_offline: bool,
    ) -> PlanRequest {
        let mut request =
            PlanRequest { variables: self.variables(), options: request.options.clone() };
        request.options.foresight =
            (request.options.goal != Goal::Destroy).then(|| self.foresight(view, is_offline));
        request
    }

    pub(super) fn foresight(&self, view: View, is_offline: bool) -> Arc<dyn Foresight> {
        Arc::new(Outlook { reader: self.reader.clone(), view, is_offline })
    }
}
