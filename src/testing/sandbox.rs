//! A temporary root module, and the commands that a test runs on it.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use esker_core::{PlanOptions, STACK_BYTES};
use esker_plan::Goal;
use esker_project::run::{self, ApplyRequest, PlanRequest, PlanSource};
use esker_project::{Approval, Invocation, LockOptions, Project, Prompter, Variables, inspect};
use esker_provider::{Provider, Result};
use esker_value::json::Plain;
use esker_value::{Address, Diagnostic, Diagnostics, Environment};
use tempfile::TempDir;

use super::planned::Planned;
use super::unattended::Unattended;
use crate::assembly;

const PARALLELISM: usize = 10;

/// A root module and its state in a temporary folder, with one provider beside the built-in ones.
///
/// Each method works like the command of its name, and blocks until that is done, so a test's mock service needs a thread of its own.
/// The provider sees no environment variable but those from [`Sandbox::with_variable`], so it cannot pick up real credentials that way.
/// Dropping a sandbox deletes its folder, and destroys nothing else.
pub struct Sandbox {
    provider: Provider,
    environment: Environment,
    user: Arc<Unattended>,
    _folder: TempDir,
}

impl Sandbox {
    /// Creates the folder, with no configuration and no state.
    pub fn new(provider: Provider) -> Result<Self> {
        let folder = TempDir::with_prefix("esker-")?;
        let environment = Environment::new(folder.path(), []);
        Ok(Self { provider, environment, user: Arc::default(), _folder: folder })
    }

    /// Sets an environment variable, such as a provider's token or `TF_VAR_zone`.
    #[must_use]
    pub fn with_variable(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Self { environment: self.environment.with_variable(name, value), ..self }
    }

    /// The root module's folder, where relative paths start.
    pub fn folder(&self) -> &Path {
        self.environment.folder()
    }

    /// Writes `main.hcl`, in place of any earlier configuration.
    pub fn configure(&self, hcl: &str) -> Result<()> {
        Ok(std::fs::write(self.folder().join("main.hcl"), hcl)?)
    }

    /// Validates the configuration, reads the objects in the state, and plans. It changes nothing.
    pub fn plan(&self) -> Result<Planned> {
        self.run(|project| {
            let planned = run::plan(project, &plan_request(Goal::Converge))?;
            if planned.problems.has_errors() {
                return Err(planned.problems);
            }
            self.user.report(planned.problems);
            Ok(Planned(planned.plan))
        })
    }

    /// Applies the configuration, and then plans again. It is an error if that plan has changes,
    /// which usually means that `read` disagrees with `create` or `update`.
    pub fn apply(&self) -> Result<()> {
        self.run(|project| self.apply_for(project, Goal::Converge))?;
        let next = self.plan()?;
        match next.has_changes() {
            true => Err(Diagnostic::error(format!(
                "The plan after the apply still has changes. If the plan reports changes outside of Esker, then `read` \
 returned other values than `create` or `update` did.\n\n{next}"
            ))),
            false => Ok(()),
        }
    }

    /// Destroys every object in the state.
    pub fn destroy(&self) -> Result<()> {
        self.run(|project| self.apply_for(project, Goal::Destroy))
    }

    /// Imports the object with `id` into a resource instance that the configuration declares.
    pub fn import(&self, address: &str, id: &str) -> Result<()> {
        let address: Address = address.parse()?;
        self.run(|project| {
            run::import(project, &address, id, &Variables::default(), LockOptions::default())
        })
    }

    /// The attributes that the state has for a resource instance, sensitive ones included.
    pub fn attributes(&self, address: &str) -> Result<serde_json::Value> {
        address.parse::<Address>()?;
        let objects =
            self.run(|project| Ok(inspect::find(project, address, None, true)?.objects))?;
        let current = objects.objects.iter().find(|(key, _)| key.deposed.is_none());
        let (_, object) = current.ok_or_else(|| {
            Diagnostic::error(format!("The state has only deposed objects at {address}"))
        })?;
        Ok(serde_json::to_value(Plain(&object.value()?.unmarked_deep()))?)
    }

    /// The warnings since the last call of this method, each as one line.
    pub fn take_warnings(&self) -> Vec<String> {
        self.user.take_warnings()
    }

    fn apply_for(&self, project: &Project, goal: Goal) -> Result<(), Diagnostics> {
        let request = ApplyRequest {
            source: PlanSource::Fresh(plan_request(goal)),
            approval: Approval::Given,
            expectation: None,
            agreement: None,
            policies: None,
            parallelism: PARALLELISM,
            locking: LockOptions::default(),
            allows_kept_objects: false,
            is_in_ci: false,
        };
        run::apply(project, &request, &mut &*self.user).map(drop)
    }

    /// The engine needs a large stack, and cannot block on its runtime within that of an async test.
    fn run<T: Send>(
        &self,
        work: impl FnOnce(&Project) -> Result<T, Diagnostics> + Send,
    ) -> Result<T> {
        let command = || {
            let mut session = assembly::session();
            session.add_provider(self.provider.clone());
            work(&session.open(
                self.environment.clone(),
                self.user.clone(),
                Invocation::default(),
            )?)
        };
        std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, command)?;
            let outcome = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            outcome.map_err(|problems| Diagnostic::error(problems.to_string().trim_end()))
        })
    }
}

fn plan_request(goal: Goal) -> PlanRequest {
    PlanRequest { options: PlanOptions::new(goal, PARALLELISM), variables: Variables::default() }
}
