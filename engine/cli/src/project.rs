//! The folder that a command works in: its configuration, its variables and its state.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use esker_core::{Engine, STACK_BYTES};
use esker_lang::{Config, Input, Module};
use esker_state::{Lock, Store};
use esker_value::{Diagnostic, Diagnostics, Text};
use tokio::runtime::{Builder, Runtime};

use crate::args::{LockFlags, VariableFlags};
use crate::loading::Loading;
use crate::plugins::Plugins;
use crate::terminal::Terminal;
use crate::{Outcome, backend, git, provenance, selection};

/// Each has a large stack, as every thread of the runtime has.
const BLOCKING_THREADS: usize = 16;

pub(crate) struct Project<'a> {
    pub engine: Engine,
    pub plugins: Arc<Plugins>,
    pub terminal: &'a Terminal,
    /// What history records of the command.
    pub command_line: String,
    runtime: OnceCell<Runtime>,
    store: RefCell<Option<Store>>,
    is_writing: Cell<bool>,
}

impl<'a> Project<'a> {
    pub fn new(engine: Engine, plugins: Arc<Plugins>, terminal: &'a Terminal) -> Self {
        let (command_line, runtime, store, is_writing) = Default::default();
        Self { engine, plugins, terminal, command_line, runtime, store, is_writing }
    }

    /// The runtime starts on first use, as commands that only read state need none.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Outcome<T> {
        let runtime = match self.runtime.get() {
            Some(runtime) => runtime,
            None => {
                let mut builder = Builder::new_multi_thread();
                builder
                    .enable_all()
                    .thread_stack_size(STACK_BYTES)
                    .max_blocking_threads(BLOCKING_THREADS);
                let runtime = builder.build()?;
                self.runtime.get_or_init(|| runtime)
            }
        };
        Ok(runtime.block_on(work))
    }

    /// For commands that use the values of variables only to find modules.
    pub fn load(&self, flags: &VariableFlags) -> Outcome<(Arc<Config>, Diagnostics)> {
        Loading::new(self, flags, false).config_and_inputs()
    }

    /// The values that the environment, the files and the flags give to root variables.
    pub fn inputs(
        &self,
        root: &Module,
        flags: &VariableFlags,
    ) -> (BTreeMap<Text, Input>, Diagnostics) {
        esker_lang::gather_inputs(root, self.engine.environment(), &flags.0)
    }

    /// Every command that uses state gets that of the selected workspace here, once.
    pub fn store(&self) -> Outcome<Store> {
        Ok(self.default_store()?.in_workspace(&selection::current(self.terminal)?))
    }

    /// For commands that name their workspace.
    pub fn default_store(&self) -> Outcome<Store> {
        if let Some(store) = &*self.store.borrow() {
            return Ok(store.clone());
        }
        if let Some(warning) = has_file().then(git::warn_if_tracked).flatten() {
            self.terminal.warn(warning);
        }
        // An earlier release made its folder with no `.gitignore`.
        self.terminal.report(backend::protect_old_folder().into_iter().collect());
        let store = backend::store(backend::server()?.as_ref())?;
        Ok(self.store.borrow_mut().insert(store).clone())
    }

    /// For when the backend has changed.
    pub fn forget_store(&self) {
        self.store.take();
    }

    /// Whether the caller is within [`Self::writing`], and so is about to change the state.
    pub fn is_writing(&self) -> bool {
        self.is_writing.get()
    }

    /// Holds the lock while `write` runs, and afterwards warns if a new file is exposed to git.
    pub fn writing<T>(
        &self,
        store: &Store,
        command: &str,
        flags: &LockFlags,
        write: impl FnOnce(&Lock) -> Outcome<T>,
    ) -> Outcome<T> {
        if !flags.lock {
            let warning = Diagnostic::warning("`-lock=false` has no effect");
            self.terminal.warn(warning.detail(
                "Esker always locks the state to write it. A lock never outlives its process.",
            ));
        }
        if !flags.lock_timeout.is_zero()
            && let Some(holder) = store.lock_holder()?
        {
            self.terminal.warn(Diagnostic::warning(format!("Waiting for the lock of {holder}")));
        }
        let lock =
            store.lock(command, provenance::gather(&self.command_line), flags.lock_timeout)?;
        let existed = has_file();
        let was_writing = self.is_writing.replace(true);
        let outcome = write(&lock);
        self.is_writing.set(was_writing);
        if let Some(warning) = (!existed && has_file()).then(git::warn_unless_ignored).flatten() {
            self.terminal.warn(warning);
        }
        outcome
    }
}

/// Whether the folder has a state database.
pub(crate) fn has_file() -> bool {
    Path::new(Store::FILE_NAME).symlink_metadata().is_ok()
}

impl Drop for Project<'_> {
    fn drop(&mut self) {
        for provider in self.plugins.take_found() {
            // One that does not go by itself is killed.
            let _ = self.block_on(provider.shut_down());
        }
        // The exit does not wait for blocked calls. No thread is detached, as glibc can crash in
        // detaching one that is ending: the runtime joins its own, and this handle is never dropped.
        if let Some(runtime) = self.runtime.take() {
            std::mem::forget(std::thread::Builder::new().spawn(move || drop(runtime)));
        }
    }
}
