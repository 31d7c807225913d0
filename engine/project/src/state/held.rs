//! The locks that a project holds.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use esker_state::{Lock, RowBackend};
use esker_value::{Diagnostic, Environment};

use crate::gitignore;
use crate::prompter::Prompter;

#[derive(Clone, Copy, Default)]
pub struct LockOptions {
    /// How long to wait for another run's lock.
    pub timeout: Duration,
    /// `-lock=false`, which only gives a warning.
    pub is_unwanted: bool,
}

/// A lock that is held. When it ends, it warns if it has made an `esker.db` that git would pick up.
pub(crate) struct Held<'a, L> {
    lock: L,
    /// The same lock, if it would outlive the process.
    lasting: Option<Arc<dyn Lock>>,
    environment: &'a Environment,
    prompter: &'a dyn Prompter,
    had_file: bool,
}

/// The locks that would outlive the process, for whoever has to end it early.
#[derive(Clone, Default)]
pub(crate) struct LastingLocks(Arc<Mutex<Vec<Weak<dyn Lock>>>>);

/// Whether the root module's folder has an `esker.db`.
pub(crate) fn has_file(environment: &Environment) -> bool {
    environment.resolve(RowBackend::FILE_NAME).symlink_metadata().is_ok()
}

impl<'a, L> Held<'a, L> {
    pub fn new(
        lock: L,
        lasting: Option<Arc<dyn Lock>>,
        environment: &'a Environment,
        prompter: &'a dyn Prompter,
    ) -> Self {
        Self { lock, lasting, environment, prompter, had_file: has_file(environment) }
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
        self.lasting.iter().for_each(|lock| release(&**lock, self.prompter));
        if !self.had_file && has_file(self.environment) {
            self.prompter.warn_of(gitignore::warn_unless_ignored(self.environment));
        }
    }
}

impl LastingLocks {
    /// Keeps any release waiting while `take` runs, so that it misses no lock.
    pub fn add<E>(
        &self,
        take: impl FnOnce() -> Result<Arc<dyn Lock>, E>,
    ) -> Result<Arc<dyn Lock>, E> {
        let mut locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        take().inspect(|lock| locks.push(Arc::downgrade(lock)))
    }

    /// For just before the process ends. No lock can be taken afterwards.
    pub fn release_for_good(&self, prompter: &dyn Prompter) {
        let locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        locks.iter().filter_map(Weak::upgrade).for_each(|lock| release(&*lock, prompter));
        let _kept_locked = std::mem::ManuallyDrop::new(locks);
    }
}

fn release(lock: &dyn Lock, prompter: &dyn Prompter) {
    if let Err(error) = lock.release() {
        prompter.warn(Diagnostic::warning("The state may still be locked").detail(error.cause()));
    }
}
