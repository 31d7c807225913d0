//! Moving the state of all workspaces to another backend.

use std::io::ErrorKind;
use std::path::PathBuf;

use esker_state::{DEFAULT_WORKSPACE, RowBackend, State, Store, tfstate};
use esker_value::Diagnostic;

use crate::files;
use crate::manage::upkeep::write_backup;
use crate::project::Project;
use crate::result::Result;
use crate::state::divergence::{Standing, standing_of};
use crate::state::root_backend::RootBackend;
use crate::state::terraform::TerraformState;
use crate::state::{LockOptions, workspace};

const COMMAND: &str = "init";

pub(super) struct Migration<'a> {
    project: &'a Project,
    source: RootBackend,
    target: &'a RootBackend,
    /// Overwrites what the target has and the source lacks, after a backup.
    force: bool,
    locking: LockOptions,
}

/// What to do with one workspace.
struct Step {
    from: Store,
    to: Store,
    state: State,
    replaced: State,
    needs_backup: bool,
}

impl<'a> Migration<'a> {
    pub fn new(
        project: &'a Project,
        source: RootBackend,
        target: &'a RootBackend,
        force: bool,
        locking: LockOptions,
    ) -> Self {
        Self { project, source, target, force, locking }
    }

    /// Esker's own state stays locked until `switch` has recorded the move.
    pub fn run(
        &self,
        switch: impl FnOnce() -> Result<(), Diagnostic>,
        lines: &mut Vec<String>,
    ) -> Result {
        let (state, origin, destination) =
            (self.project.state(), self.source.place(), self.target.place());
        self.refuse_decryption()?;
        let own = if let RootBackend::Own(rows, _) = &self.source { Some(rows) } else { None };
        let _lock =
            own.map(|rows| state.lock_history(rows, None, COMMAND, self.locking)).transpose()?;
        // The notes about unsaved work would stay behind.
        for store in self.source.stores()? {
            state.unsaved_work(&store).refuse(&store.version()?)?;
        }
        match (own, self.target) {
            (Some(source), RootBackend::Own(target, _)) => {
                self.copy_with_history(source, target, lines)?;
                lines.push(format!(
                    "- copied the state and its history from {origin} to {destination}"
                ));
            }
            _ => {
                let steps = self.source.stores()?.into_iter().map(|from| self.step(from));
                let steps = steps.collect::<Result<Vec<_>>>()?;
                steps.into_iter().flatten().try_for_each(|step| self.take(step, lines))?;
                lines.push(format!("- moved the state from {origin} to {destination}"));
            }
        }
        self.retire_source(switch, lines)
    }

    fn refuse_decryption(&self) -> Result {
        let has_key = self.project.keys().own().current()?.is_some();
        let is_encrypted = |backend: &RootBackend| match backend {
            RootBackend::Own(..) => has_key,
            RootBackend::Shared(shared) => shared.is_encrypted(),
        };
        if is_encrypted(&self.source) && !is_encrypted(self.target) {
            return Err(Diagnostic::error(format!("The state is encrypted, but would be stored unencrypted in {}", self.target.place()))
                .help("add OpenTofu's `encryption` block with a `state` method, or first run `esker state rekey -decrypt`")
                .into());
        }
        Ok(())
    }

    /// Runs that only the target has are overwritten only by force.
    fn copy_with_history(
        &self,
        source: &RowBackend,
        target: &RowBackend,
        lines: &mut Vec<String>,
    ) -> Result {
        let lock = self.project.state().lock_history(target, None, COMMAND, self.locking)?;
        let diverged = target.diverged_from(source)?;
        if !diverged.is_empty() {
            self.refuse_unless_forced(format!(
                "Copying the state would overwrite runs in these workspaces: {}.",
                diverged.join(", ")
            ))?;
            let copy = self.keep_copy(target, "replaced")?;
            lines.push(format!(
                "- the previous state in {} is backed up in {}",
                self.target.place(),
                copy.display()
            ));
        }
        match lock.copy_from(source)? {
            true => Ok(()),
            false => {
                Err(Diagnostic::error(format!("{} no longer exists", self.source.place())).into())
            }
        }
    }

    /// A `cloud` block with one workspace has its own name for the default one, and one with tags has
    /// no default one at all.
    fn destination(&self, from: &Store) -> Result<Store> {
        let (name, chosen) = (from.workspace(), workspace::overriding(self.project.environment()));
        let is_default =
            self.source.store(DEFAULT_WORKSPACE).is_ok_and(|it| it.workspace() == name);
        if !is_default || chosen.as_deref() == Some(name) {
            return Ok(self.target.store(name)?);
        }
        Ok(self
            .target
            .store(DEFAULT_WORKSPACE)
            .or_else(|_| self.target.store(chosen.as_deref().unwrap_or(name)))
            .map_err(|_| {
                Diagnostic::error(
                    "The new backend has no default workspace, so the default state needs a name",
                )
                .help("run `TF_WORKSPACE=NAME esker init -migrate-state`")
            })?)
    }

    /// `None` if the target's state is the one to go on from.
    fn step(&self, from: Store) -> Result<Option<Step>> {
        let state = from.read()?;
        if state.version.lineage.is_empty() && from.workspace() == DEFAULT_WORKSPACE {
            return Ok(None);
        }
        let to = self.destination(&from)?;
        self.target.prepare(&to)?;
        let (replaced, name) = (to.read()?, self.target.place());
        let theirs = TerraformState { name, path: None, text: Ok(tfstate::write(&replaced)?) };
        let is_as_adopted = state.origin().is_some_and(|it| {
            it.lineage == replaced.version.lineage && state.version.serial == it.serial.max(1)
        });
        let needs_backup = match replaced.version.lineage.is_empty() {
            true => false,
            false => match standing_of(theirs, &from, &state)? {
                Standing::Settled => false,
                Standing::OnlyTerraforms(_) => return Ok(None),
                Standing::Diverged(_) if is_as_adopted => return Ok(None),
                Standing::Diverged(_) => {
                    self.refuse_unless_forced(format!(
                        "In the workspace {:?}, each state has changes that the other does not.",
                        from.workspace()
                    ))?;
                    true
                }
            },
        };
        Ok(Some(Step { from, to, state, replaced, needs_backup }))
    }

    fn take(
        &self,
        Step { from, to, state, replaced, needs_backup }: Step,
        lines: &mut Vec<String>,
    ) -> Result {
        let access = self.project.state();
        let source_lock =
            from.backend().is_shared().then(|| access.lock_unchecked(&from, COMMAND, self.locking));
        let (_source_lock, lock) =
            (source_lock.transpose()?, access.lock_unchecked(&to, COMMAND, self.locking)?);
        if from.version()? != state.version || to.version()? != replaced.version {
            let error = Diagnostic::error("Another run has changed the state");
            return Err(error.help("run `esker init -migrate-state` again").into());
        }
        if needs_backup {
            let name = self
                .free_name(|number| format!("replaced-{}.tfstate.{number}.backup", to.workspace()));
            let bytes =
                access.keys().seal_state(tfstate::write(&replaced)?.into(), &replaced.version)?;
            files::replace_private(&self.project.environment().resolve(&name), &bytes)?;
            lines.push(format!(
                "- the previous state in {} is backed up in {}",
                self.target.place(),
                name.display()
            ));
        }
        lock.replace(&replaced, &state)?;
        // The old name would select an empty state.
        if from.workspace() != to.workspace() && self.project.workspace()? == from.workspace() {
            workspace::select(self.project.environment(), to.workspace())?;
        }
        Ok(())
    }

    fn refuse_unless_forced(&self, cause: String) -> Result {
        if self.force {
            return Ok(());
        }
        Err(Diagnostic::error(format!("There is already another state in {}", self.target.place()))
            .detail(cause)
            .help(
                "to overwrite that state, add `-force-copy`; to use it instead, add \
                 `-reconfigure` or move `esker.db` away",
            )
            .into())
    }

    /// Esker's own state would stay in use for as long as it exists, so only a copy of it is kept.
    fn retire_source(
        &self,
        switch: impl FnOnce() -> Result<(), Diagnostic>,
        lines: &mut Vec<String>,
    ) -> Result {
        let (rows, server) = match (&self.source, self.target) {
            (RootBackend::Own(rows, None), _) => (rows, None),
            (RootBackend::Own(rows, server), RootBackend::Shared(_)) => (rows, server.as_ref()),
            _ => {
                lines.push(
                    "- the old backend still has its copy of the state, which other users will use until they run `init`".into(),
                );
                return Ok(switch()?);
            }
        };
        let spare = self.keep_copy(rows, "moved")?;
        switch()?;
        match server {
            Some(server) => server.drop_own_tables()?,
            None => {
                ["", "-wal", "-shm"].into_iter().try_for_each(
                    |suffix| match std::fs::remove_file(
                        self.project
                            .environment()
                            .resolve(format!("{}{suffix}", RowBackend::FILE_NAME)),
                    ) {
                        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                        _ => Ok(()),
                    },
                )?
            }
        }
        lines.push(format!(
            "- the old state from {} is backed up in {}, which Esker does not use",
            self.source.place(),
            spare.display()
        ));
        if matches!(self.target, RootBackend::Shared(_))
            && self.project.keys().own().current()?.is_some()
        {
            lines.push(
                "- unset ESKER_STATE_KEY, since the `encryption` block encrypts the state now"
                    .into(),
            );
        }
        Ok(())
    }

    /// Its name is one that git is told to ignore.
    fn keep_copy(&self, rows: &RowBackend, why: &str) -> Result<PathBuf> {
        let name = self.free_name(|number| format!("{}-{why}-{number}", RowBackend::FILE_NAME));
        write_backup(self.project, &name, |copy| {
            Ok(copy
                .lock(None, &self.project.state().lock_request(COMMAND, Default::default()))?
                .copy_from(rows)?)
        })?;
        Ok(name)
    }

    fn free_name(&self, name: impl Fn(u32) -> String) -> PathBuf {
        let is_free =
            |name: &String| self.project.environment().resolve(name).symlink_metadata().is_err();
        (1..).map(name).find(is_free).unwrap_or_default().into()
    }
}
