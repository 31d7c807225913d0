//! The one way to a root module's state. It refuses a state that may not be the true one: the
//! backend has changed, Terraform's state has not been adopted, or a run could not save its work.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use esker_lang::Module;
use esker_state::{
    Lock, LockInfo, LockRequest, PgSettings, Postgres, RowBackend, RowLock, State, StateError,
    Store,
};
use esker_value::{Diagnostic, Diagnostics, Environment};

use super::declared::DeclaredBackend;
use super::unsaved::UnsavedWork;
use super::{adoption, provenance, record, workspace};
use crate::gitignore;
use crate::keys::Keys;
use crate::prompter::Prompter;
use crate::result::Result;

#[derive(Clone, Copy, Default)]
pub struct LockOptions {
    /// How long to wait for another run's lock.
    pub timeout: Duration,
    /// `-lock=false`, which only gives a warning.
    pub is_unwanted: bool,
}

pub(crate) struct StateAccess {
    environment: Environment,
    keys: Keys,
    prompter: Arc<dyn Prompter>,
    /// What history records of the command.
    command_line: String,
    /// From its first use on.
    backend: Mutex<Option<RowBackend>>,
}

/// A lock that is held. When it ends, it warns if it has made an `esker.db` that git would pick up.
pub(crate) struct Held<'a, L> {
    lock: L,
    access: &'a StateAccess,
    had_file: bool,
}

/// A workspace that is locked, and that has passed all checks.
pub(crate) struct LockedState<'a> {
    pub lock: Held<'a, Box<dyn Lock>>,
    pub current: State,
}

impl StateAccess {
    pub fn new(
        environment: Environment,
        keys: Keys,
        prompter: Arc<dyn Prompter>,
        command_line: String,
    ) -> Self {
        Self { environment, keys, prompter, command_line, backend: Mutex::default() }
    }

    pub fn workspace(&self) -> Result<String, Diagnostic> {
        workspace::selected(&self.environment, &*self.prompter)
    }

    /// The selected workspace, for a command that only reads. It warns a reader who finds nothing
    /// only because the state is still Terraform's.
    pub fn read(&self) -> Result<Store> {
        let store = self.unchecked()?;
        if store.version()?.lineage.is_empty() {
            self.refuse_changed_backend()?;
            self.prompter.warn_of(adoption::pending(&self.environment, &store, &store.read()?));
        }
        Ok(store)
    }

    /// For a command that changes a workspace with no plan.
    pub fn lock(
        &self,
        store: &Store,
        command: &str,
        options: LockOptions,
    ) -> Result<LockedState<'_>> {
        let (lock, current) = (self.lock_unchecked(store, command, options)?, store.read()?);
        self.refuse_other_states(store, &current)?;
        Ok(LockedState { lock, current })
    }

    /// The selected workspace, for a command that checks it against a configuration with
    /// [`Self::problems_for`], or that is the remedy for what the checks find.
    pub fn unchecked(&self) -> Result<Store> {
        Ok(self.backend()?.store(&self.workspace()?))
    }

    /// A lock for such a command.
    pub fn lock_unchecked(
        &self,
        store: &Store,
        command: &str,
        options: LockOptions,
    ) -> Result<Held<'_, Box<dyn Lock>>> {
        self.hold(command, options, || store.lock_holder(), |request| store.lock(request))
    }

    /// A lock for changing history itself. With no workspace, it is for all of them.
    pub fn lock_history(
        &self,
        backend: &RowBackend,
        workspace: Option<&str>,
        command: &str,
        options: LockOptions,
    ) -> Result<Held<'_, RowLock>> {
        self.hold(command, options, || backend.holder(workspace), |it| backend.lock(workspace, it))
    }

    /// The backend that `init` has recorded.
    pub fn backend(&self) -> Result<RowBackend> {
        let mut known = self.backend.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(backend) = &*known {
            return Ok(backend.clone());
        }
        let tracked = self.has_file().then(|| gitignore::warn_if_tracked(&self.environment));
        self.prompter.warn_of(tracked.flatten());
        // An earlier release made its folder with no `.gitignore`.
        self.prompter.warn_of(record::protect_old_folder(&self.environment));
        let backend = self.backend_on(record::server(&self.environment)?.as_ref())?;
        Ok(known.insert(backend).clone())
    }

    /// With no server, it is the `esker.db` in the root module's folder.
    pub fn backend_on(&self, server: Option<&Postgres>) -> Result<RowBackend, Diagnostic> {
        let local = || RowBackend::in_folder(self.environment.folder());
        Ok(server.map_or_else(local, RowBackend::on_server).with_key(self.keys.current()?))
    }

    /// For when `init` has recorded another backend.
    pub fn forget_backend(&self) {
        self.backend.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// Whether the root module's folder has an `esker.db`.
    pub fn has_file(&self) -> bool {
        self.environment.resolve(RowBackend::FILE_NAME).symlink_metadata().is_ok()
    }

    pub fn unsaved_work(&self, store: &Store) -> UnsavedWork<'_> {
        UnsavedWork::new(&self.environment, &self.keys, store.clone())
    }

    pub fn lock_request(&self, command: &str, timeout: Duration) -> LockRequest {
        LockRequest::new(
            command,
            provenance::gather(&self.environment, &self.command_line),
            timeout,
        )
    }

    /// What is wrong with planning `root` from `own`. `settings` are the backend's, if they have
    /// been evaluated. `applies` says that the state is about to change.
    pub fn problems_for(
        &self,
        root: &Module,
        settings: Option<&PgSettings>,
        own: &State,
        applies: bool,
    ) -> Diagnostics {
        let (environment, declared) = (&self.environment, DeclaredBackend::of(root));
        if let Err(change) = record::refuse_change(environment, declared.as_ref(), settings) {
            return change.into();
        }
        let store = match self.backend() {
            Ok(backend) => backend.store(&own.version.workspace),
            Err(problems) => return problems,
        };
        // Loading has reported a backend that Esker lacks.
        let is_supported = declared.as_ref().and_then(DeclaredBackend::refusal).is_none();
        let terraforms = is_supported
            .then(|| adoption::problem(environment, declared.as_ref(), &store, own, applies));
        let unsaved = self.unsaved_work(&store).refuse(&own.version).err();
        unsaved.into_iter().chain(terraforms.flatten()).collect()
    }

    /// For after a question to the user, during which Terraform may have run.
    pub fn refuse_diverged(&self, store: &Store) -> Result {
        let (declared, own) = (DeclaredBackend::in_folder(&self.environment), store.read()?);
        let problem = adoption::problem(&self.environment, declared.as_ref(), store, &own, true);
        problem.filter(Diagnostic::is_error).map_or(Ok(()), |error| Err(error.into()))
    }

    pub fn refuse_changed_backend(&self) -> Result {
        esker_lang::refuse_ignored_backends(&self.environment)?;
        let declared = DeclaredBackend::in_folder(&self.environment);
        Ok(record::refuse_change(&self.environment, declared.as_ref(), None)?)
    }

    pub fn refuse_other_states(&self, store: &Store, own: &State) -> Result {
        self.refuse_changed_backend()?;
        self.unsaved_work(store).refuse(&own.version)?;
        adoption::pending(&self.environment, store, own).map_or(Ok(()), |error| Err(error.into()))
    }

    fn hold<L>(
        &self,
        command: &str,
        options: LockOptions,
        holder: impl FnOnce() -> Result<Option<LockInfo>, StateError>,
        take: impl FnOnce(&LockRequest) -> Result<L, StateError>,
    ) -> Result<Held<'_, L>> {
        if options.is_unwanted {
            let warning = Diagnostic::warning("`-lock=false` has no effect");
            self.prompter.warn(warning.detail(
                "Esker always locks the state to write it. A lock never outlives its process.",
            ));
        }
        if !options.timeout.is_zero()
            && let Some(holder) = holder()?
        {
            self.prompter.warn(Diagnostic::warning(format!("Waiting for the lock of {holder}")));
        }
        let lock = take(&self.lock_request(command, options.timeout))?;
        Ok(Held { lock, access: self, had_file: self.has_file() })
    }
}

impl<L> std::ops::Deref for Held<'_, L> {
    type Target = L;

    fn deref(&self) -> &L {
        &self.lock
    }
}

impl<L> Drop for Held<'_, L> {
    fn drop(&mut self) {
        if !self.had_file && self.access.has_file() {
            self.access.prompter.warn_of(gitignore::warn_unless_ignored(&self.access.environment));
        }
    }
}
