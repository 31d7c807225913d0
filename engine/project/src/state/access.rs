//! The one way to a root module's state. It refuses a state that may not be the true one: the backend
//! has changed, Terraform has a state that Esker's own lacks, or a run could not save its work.

use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use esker_lang::{Backend, InputFlag, Module};
use esker_state::{Lock, LockInfo, LockRequest, RowBackend, RowLock, State, StateError, Store};
use esker_value::{Diagnostic, Diagnostics, Environment};

use super::catalog::{Catalog, LOCAL};
use super::declared::{self, BackendSettings};
use super::file_keys::FileKeys;
use super::held::{self, Held, LastingLocks, LockOptions};
use super::record::{self, Record};
use super::root_backend::RootBackend;
use super::root_values::RootValues;
use super::terraform::{self, TerraformStates};
use super::unsaved::UnsavedWork;
use super::{divergence, overrides, provenance, unfinished_move, workspace};
use crate::gitignore;
use crate::prompter::Prompter;
use crate::result::Result;

pub(crate) struct StateAccess {
    values: Arc<RootValues>,
    keys: Arc<FileKeys>,
    catalog: Arc<Catalog>,
    prompter: Arc<dyn Prompter>,
    /// What history records of the command.
    command_line: String,
    backend: OnceLock<Result<RootBackend>>,
    lasting: LastingLocks,
    release_before_exit: Once,
}

/// A workspace that is locked, and that has passed all checks.
pub(crate) struct LockedState<'a> {
    pub lock: Held<'a, Arc<dyn Lock>>,
    pub current: State,
}

impl StateAccess {
    pub fn new(
        values: Arc<RootValues>,
        keys: Arc<FileKeys>,
        catalog: Arc<Catalog>,
        prompter: Arc<dyn Prompter>,
        command_line: String,
    ) -> Self {
        let (backend, lasting) = Default::default();
        Self {
            values,
            keys,
            catalog,
            prompter,
            command_line,
            backend,
            lasting,
            release_before_exit: Once::new(),
        }
    }

    /// The `-var` and `-var-file` that the project was opened with.
    pub fn variable_flags(&self) -> &[InputFlag] {
        self.values.flags()
    }

    pub fn keys(&self) -> &FileKeys {
        &self.keys
    }

    pub fn command_line(&self) -> &str {
        &self.command_line
    }

    pub fn workspace(&self) -> Result<String, Diagnostic> {
        workspace::selected(self.environment(), &*self.prompter)
    }

    /// The selected workspace, for a command that only reads. It warns a reader who finds nothing
    /// only because Terraform has the state.
    pub fn read(&self) -> Result<Store> {
        let store = self.unchecked()?;
        if matches!(self.backend()?, RootBackend::Own(..)) && store.version()?.lineage.is_empty() {
            self.refuse_changed_backend()?;
            self.prompter.warn_of(self.hidden_state(&store, &store.read()?));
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
        self.refuse_changed_backend()?;
        let lock = self.lock_unchecked(store, command, options)?;
        Ok(LockedState { lock, current: self.read_locked(store)? })
    }

    /// The state for such a command, once it has the lock.
    pub fn read_locked(&self, store: &Store) -> Result<State> {
        let current = store.read()?;
        self.unsaved_work(store).refuse(&current.version)?;
        self.hidden_state(store, &current).map_or(Ok(current), |it| Err(it.into()))
    }

    /// The selected workspace, for a command that checks it against a configuration with
    /// [`Self::problems_for`], or that is the remedy for what the checks find.
    pub fn unchecked(&self) -> Result<Store> {
        Ok(self.backend()?.store(&self.workspace()?)?)
    }

    /// A lock for such a command.
    pub fn lock_unchecked(
        &self,
        store: &Store,
        command: &str,
        options: LockOptions,
    ) -> Result<Held<'_, Arc<dyn Lock>>> {
        let is_shared = store.backend().is_shared();
        let request = self.announce_lock(command, options, || store.lock_holder())?;
        if is_shared {
            record::protect_work_folder(self.environment());
            let (lasting, prompter) = (self.lasting.clone(), Arc::downgrade(&self.prompter));
            let release =
                move || prompter.upgrade().iter().for_each(|it| lasting.release_for_good(&**it));
            self.release_before_exit.call_once(|| self.prompter.before_exit(Box::new(release)));
        }
        let attempt = || store.backend().try_lock(store.workspace(), &request).map(Arc::from);
        let lock = request.wait(|| self.lasting.add(attempt))?;
        Ok(Held::new(lock.clone(), Some(lock), self.environment(), &*self.prompter))
    }

    /// A lock for changing the history in Esker's own database. With no workspace, it is for all of them.
    pub fn lock_history(
        &self,
        rows: &RowBackend,
        workspace: Option<&str>,
        command: &str,
        options: LockOptions,
    ) -> Result<Held<'_, RowLock>> {
        let lock = rows
            .lock(workspace, &self.announce_lock(command, options, || rows.holder(workspace))?)?;
        Ok(Held::new(lock, None, self.environment(), &*self.prompter))
    }

    /// The backend in use.
    pub fn backend(&self) -> Result<&RootBackend> {
        let backend = self.backend.get_or_init(|| {
            let environment = self.environment();
            let tracked = self.has_file().then(|| gitignore::warn_if_tracked(environment));
            self.prompter.warn_of(tracked.flatten());
            // An earlier release made its folder with no `.gitignore`.
            self.prompter.warn_of(record::protect_old_folder(environment));
            let record = match Record::read(environment)? {
                None if !self.has_file() => self.implied_record()?,
                record => record,
            };
            overrides::refuse_changed_profile(environment, record.as_ref())?;
            let backend = self.open(record.as_ref())?;
            // For Esker's own state, that would make every command read the configuration.
            if matches!(backend, RootBackend::Shared(_)) {
                backend.refuse_other_encryption(&self.keys)?;
            }
            Ok(backend)
        });
        backend.as_ref().map_err(Diagnostics::clone)
    }

    pub fn open(&self, record: Option<&Record>) -> Result<RootBackend> {
        RootBackend::open(record, self.environment(), &self.catalog, &self.keys)
    }

    /// The backend `local` with no settings, if a folder with no block for it has signs of Terraform.
    pub fn implied_local(&self) -> Result<Option<Record>> {
        let is_implied =
            terraform::has_local_state(self.environment()) || self.keys.state_cipher()?.is_some();
        let (configured, overriding) = Default::default();
        Ok(is_implied.then(|| Record { shared: Some(LOCAL.into()), configured, overriding }))
    }

    pub fn has_file(&self) -> bool {
        held::has_file(self.environment())
    }

    /// The root module's block, even where the rest of the configuration is broken.
    pub fn declared(&self) -> Option<&Backend> {
        self.values.settings().backend.as_ref()
    }

    pub fn unsaved_work(&self, store: &Store) -> UnsavedWork<'_> {
        UnsavedWork::new(self.environment(), &self.keys, store.clone())
    }

    pub fn lock_request(&self, command: &str, timeout: Duration) -> LockRequest {
        LockRequest::new(
            command,
            provenance::gather(self.environment(), &self.command_line),
            timeout,
        )
    }

    /// What is wrong with planning `root` from `own`. `settings` are the backend's, if they have
    /// been evaluated. `applies` says that the state is about to change.
    pub fn problems_for(
        &self,
        root: &Module,
        settings: Option<&BackendSettings>,
        own: &State,
        applies: bool,
    ) -> Diagnostics {
        let check = || {
            record::refuse_change(self.environment(), root.backend.as_ref(), settings)?;
            let backend = self.backend()?;
            if esker_encryption::Encryption::is_configured(root, self.environment()) {
                backend.refuse_other_encryption(&self.keys)?;
            }
            let store = backend.listed(&own.version.workspace);
            let unsaved = self.unsaved_work(&store).refuse(&own.version).err();
            let theirs = self.terraforms_states(root.backend.as_ref());
            let terraforms =
                theirs.and_then(|theirs| divergence::problem(theirs, &store, own, applies));
            Ok(unsaved
                .into_iter()
                .chain(terraforms)
                .chain(unfinished_move::refuse(own).err())
                .collect())
        };
        check().unwrap_or_else(|problems| problems)
    }

    /// For after a question to the user, during which Terraform may have run.
    pub fn refuse_diverged(&self, store: &Store) -> Result {
        let Some(theirs) = self.terraforms_states(self.declared()) else { return Ok(()) };
        let problem = divergence::problem(theirs, store, &store.read()?, true);
        problem.filter(Diagnostic::is_error).map_or(Ok(()), |error| Err(error.into()))
    }

    pub fn refuse_changed_backend(&self) -> Result {
        esker_lang::refuse_ignored_backends(self.environment())?;
        Ok(record::refuse_change(self.environment(), self.declared(), None)?)
    }

    /// The error for a workspace that is empty in Esker's own state, and not in Terraform's.
    pub fn hidden_state(&self, store: &Store, own: &State) -> Option<Diagnostic> {
        let theirs = own.objects.is_empty().then(|| self.terraforms_states(self.declared()))??;
        divergence::problem(theirs, store, own, false).filter(Diagnostic::is_error)
    }

    /// `None` if the state is shared with Terraform, so that there is no second one.
    pub fn terraforms_states(
        &self,
        declared: Option<&Backend>,
    ) -> Option<Result<TerraformStates, Diagnostic>> {
        let Ok(RootBackend::Own(_, server)) = self.backend() else { return None };
        Some(TerraformStates::find(self.environment(), declared, server.as_ref()))
    }

    fn environment(&self) -> &Environment {
        self.values.environment()
    }

    /// For a folder in which `init` has recorded nothing, and which has no `esker.db`.
    fn implied_record(&self) -> Result<Option<Record>> {
        let environment = self.environment();
        match self.declared() {
            Some(block) if block.kind == LOCAL => {
                let configured = declared::evaluate(self.values.root(), &*self.values)?;
                let overriding = terraform::recorded_overrides(environment, LOCAL, &configured)?;
                Ok(Some(Record { shared: Some(LOCAL.into()), configured, overriding }))
            }
            Some(block) => Err(record::not_initialized(block).into()),
            None => match terraform::recorded_backend(environment)? {
                Some(record) if record.kind() != LOCAL || !record.overriding.is_empty() => {
                    Err(terraform::elsewhere(environment, record.kind()).into())
                }
                _ => self.implied_local(),
            },
        }
    }

    fn announce_lock(
        &self,
        command: &str,
        options: LockOptions,
        holder: impl FnOnce() -> Result<Option<LockInfo>, StateError>,
    ) -> Result<LockRequest> {
        if options.is_unwanted {
            let warning = Diagnostic::warning("`-lock=false` has no effect");
            self.prompter.warn(warning.detail("Esker always locks the state to write it."));
        }
        if !options.timeout.is_zero()
            && let Some(holder) = holder()?
        {
            self.prompter
                .warn(Diagnostic::warning(format!("Waiting for the state lock held by {holder}")));
        }
        Ok(self.lock_request(command, options.timeout))
    }
}
