//! The two states of a move: making sure that they are two, and locking both.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use esker_state::{DEFAULT_WORKSPACE, Lock, State, Store};
use esker_value::{Diagnostic, Diagnostics, printable};

use crate::data_folder;
use crate::load::Loader;
use crate::paths::{real, way};
use crate::project::Project;
use crate::result::Result;
use crate::state::root_backend::RootBackend;
use crate::state::{Held, LockOptions};

const COMMAND: &str = "state mv";

pub(super) struct Ends<'a> {
    pub source: End<'a>,
    pub destination: End<'a>,
    /// The destination as seen from the source, which is the same in every checkout.
    pub label: String,
}

/// A state that is locked, and that has passed all checks.
pub(super) struct End<'a> {
    pub project: &'a Project,
    pub state: State,
    store: Store,
    lock: Held<'a, Arc<dyn Lock>>,
    /// From the source's folder.
    folder: PathBuf,
}

impl<'a> Ends<'a> {
    pub fn lock(
        source: &'a Project,
        destination: &'a Project,
        locking: LockOptions,
    ) -> Result<Self> {
        let folder =
            PathBuf::from(way(source.environment().folder(), destination.environment().folder()));
        let blamed = |problems| blame(&folder, problems);
        refuse_unfit(source, destination, &folder)?;
        let open = |project: &Project| {
            project.state().refuse_changed_backend()?;
            let store = project.state().unchecked()?;
            Result::<_>::Ok((place(project, &store)?, store))
        };
        let ((our_place, ours), (their_place, theirs)) =
            (open(source)?, open(destination).map_err(blamed)?);
        // Two servers may each have a bucket of one name.
        if our_place == their_place && ours.version()?.lineage == theirs.version()?.lineage {
            return Err(Diagnostic::error(
                "`-to` refers to the state that the resources are already in",
            )
            .help("to move resources within one state, leave out `-to`")
            .into());
        }

        let lock_ours = || source.state().lock_unchecked(&ours, COMMAND, locking);
        // The warning about `-lock=false` is given once.
        let quietly = LockOptions { is_unwanted: false, ..locking };
        let lock_theirs =
            || destination.state().lock_unchecked(&theirs, COMMAND, quietly).map_err(blamed);
        let (our_lock, their_lock) =
            match (source.state().backend()?, destination.state().backend()?) {
                // `esker.db` has one lock for all its workspaces.
                (RootBackend::Own(rows, None), RootBackend::Own(their_rows, None))
                    if our_place.0 == their_place.0 =>
                {
                    let whole = source.state().lock_history(rows, None, COMMAND, locking)?;
                    let part = |project: &'a Project, rows, store: &Store| {
                        let lock = Arc::from(whole.of_workspace(rows, store.workspace()));
                        Held::new(lock, None, project.environment(), project.prompter())
                    };
                    (part(source, rows, &ours), part(destination, their_rows, &theirs))
                }
                // Every move locks in this order, so two opposite moves never wait for each other.
                _ if our_place <= their_place => (lock_ours()?, lock_theirs()?),
                _ => {
                    let first = lock_theirs()?;
                    (lock_ours()?, first)
                }
            };

        let mut label =
            format!("{} of `{}`", destination.state().backend()?.place(), folder.display());
        if theirs.workspace() != DEFAULT_WORKSPACE {
            label += &format!(" (workspace {})", theirs.workspace());
        }
        let end = |project: &'a Project, store: Store, lock, folder| {
            let state = project.state().read_locked(&store)?;
            Result::<_>::Ok(End { project, state, store, lock, folder })
        };
        Ok(Self {
            source: end(source, ours, our_lock, PathBuf::from("."))?,
            destination: end(destination, theirs, their_lock, folder.clone()).map_err(blamed)?,
            label: printable(&label),
        })
    }
}

impl End<'_> {
    /// Gives the state as it is stored afterwards. A shared state is offered even with no change,
    /// since a killed run may have left its work in the journal alone.
    pub fn write(&self, current: &State, edited: &State) -> Result<State> {
        if edited != current || current.is_shared {
            self.lock.rewrite(current, edited)?;
        }
        Ok(self.store.read()?)
    }

    pub fn is_encrypted(&self) -> Result<bool> {
        Ok(match self.project.state().backend()? {
            RootBackend::Own(..) => self.project.keys().own().current()?.is_some(),
            RootBackend::Shared(shared) => shared.is_encrypted(),
        })
    }

    pub fn blame(&self, problems: Diagnostics) -> Diagnostics {
        blame(&self.folder, problems)
    }
}

/// Says that errors are about the destination, since their advice is for that folder.
fn blame(folder: &Path, problems: Diagnostics) -> Diagnostics {
    problems.map(|mut problem| {
        problem.summary = format!("In the destination `{}`: {}", folder.display(), problem.summary);
        problem
    })
}

fn refuse_unfit(source: &Project, destination: &Project, folder: &Path) -> Result<(), Diagnostic> {
    let (ours, theirs) = (source.environment(), destination.environment());
    if ours.folder() == theirs.folder() {
        return Ok(());
    }
    let no_root = || Diagnostic::error(format!("`{}` is not a root module", folder.display()));
    if esker_lang::load_root(theirs).files.is_empty() {
        return Err(no_root().detail("It has no configuration files."));
    }
    // A folder that has a state is a root module too, whoever calls it.
    let is_called = || {
        let config = Loader::new(source, &[]).config().ok();
        let mut modules = config.iter().flat_map(|(config, _)| &config.modules);
        modules.any(|it| real(&ours.resolve(&*it.dir)) == theirs.folder())
    };
    let has_state = || {
        let store = destination.state().unchecked();
        store.is_ok_and(|it| it.version().is_ok_and(|it| !it.lineage.is_empty()))
    };
    if destination.state().declared().is_none() && !has_state() && is_called() {
        return Err(no_root()
            .detail("This root module calls it as a child module, so its resources belong in this state.")
            .help("leave `-to` out, and begin the new address with `module.NAME`"));
    }
    let [our_data, their_data] = [ours, theirs].map(|it| real(&it.resolve(data_folder::own(it))));
    if our_data == their_data {
        return Err(Diagnostic::error("TF_DATA_DIR gives both root modules the same data folder")
            .detail("A data folder records the backend of one root module, so two cannot share it.")
            .help("set the destination's data folder with `-to-env=TF_DATA_DIR=PATH`"));
    }
    Ok(())
}

/// Where a state is and its workspace, in the same words for whoever asks. A file has its whole path.
fn place(project: &Project, store: &Store) -> Result<(PathBuf, String)> {
    let environment = project.environment();
    Ok(match project.state().backend()? {
        own @ RootBackend::Own(_, None) => {
            (real(&environment.resolve(own.place())), store.workspace().into())
        }
        own @ RootBackend::Own(..) => (own.place().into(), store.workspace().into()),
        RootBackend::Shared(shared) => {
            let location = shared.store().location(store.workspace());
            let file = environment.resolve(&location).canonicalize();
            (file.unwrap_or(location.into()), String::new())
        }
    })
}
