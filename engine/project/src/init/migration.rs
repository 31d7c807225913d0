//! Moving the state of all workspaces, with its history, to another backend.

use std::io::ErrorKind;
use std::path::PathBuf;

use esker_state::{DEFAULT_WORKSPACE, Postgres, RowBackend};
use esker_value::Diagnostic;

use crate::manage::upkeep::write_backup;
use crate::project::Project;
use crate::result::Result;
use crate::state::LockOptions;

pub(super) struct Migration<'a> {
    project: &'a Project,
    source: RowBackend,
    target: RowBackend,
    /// What messages call the two.
    origin: &'a str,
    destination: &'a str,
    leaves_file: bool,
}

/// With no server, the state is in the root module's folder.
pub(super) fn place(server: Option<&Postgres>) -> &str {
    server.map_or(RowBackend::FILE_NAME, Postgres::location)
}

impl<'a> Migration<'a> {
    pub fn new(
        project: &'a Project,
        from: Option<&'a Postgres>,
        to: Option<&'a Postgres>,
    ) -> Result<Self> {
        Ok(Self {
            project,
            source: project.state().backend_on(from)?,
            target: project.state().backend_on(to)?,
            origin: place(from),
            destination: place(to),
            leaves_file: from.is_none(),
        })
    }

    /// Both ends stay locked until `switch` has recorded the move.
    pub fn run(
        &self,
        force: bool,
        locking: LockOptions,
        switch: impl FnOnce() -> Result<(), Diagnostic>,
    ) -> Result<Vec<String>> {
        let (Self { origin, destination, .. }, state) = (self, self.project.state());
        let _source_lock = state.lock_history(&self.source, None, "init", locking)?;
        let target_lock = state.lock_history(&self.target, None, "init", locking)?;
        // The notes about unsaved work would stay behind.
        state.unsaved_work(&self.source.store(DEFAULT_WORKSPACE)).refuse_in_any_workspace()?;
        let mut lines = Vec::from_iter(self.make_room(force)?);
        if !target_lock.copy_from(&self.source)? {
            return Err(Diagnostic::error(format!("{origin} is gone")).into());
        }
        lines.push(format!("- copied the state and its history from {origin} to {destination}"));
        if !self.leaves_file {
            lines.push(
                "- the old copy is still there, and others use it until they run `esker init`"
                    .into(),
            );
            return Ok(switch().map(|()| lines)?);
        }
        let spare = self.keep_copy(&self.source, "moved")?;
        switch()?;
        for suffix in ["", "-wal", "-shm"] {
            let path =
                self.project.environment().resolve(format!("{}{suffix}", RowBackend::FILE_NAME));
            match std::fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        lines.push(format!("- esker.db is now {}, which nothing reads", spare.display()));
        Ok(lines)
    }

    /// Runs that only the target has are overwritten only by force, and after a backup.
    fn make_room(&self, force: bool) -> Result<Option<String>> {
        let (place, diverged) = (self.destination, self.target.diverged_from(&self.source)?);
        if diverged.is_empty() {
            return Ok(None);
        }
        if !force {
            return Err(Diagnostic::error(format!("There is another state in {place} already"))
                .detail(format!(
                    "A copy would drop runs of these workspaces: {}.",
                    diverged.join(", ")
                ))
                .help("use that state with `-reconfigure`, or overwrite it with `-force-copy`")
                .into());
        }
        Ok(Some(format!(
            "- what was in {place} is saved in {}",
            self.keep_copy(&self.target, "replaced")?.display()
        )))
    }

    /// Its name is one that git is told to ignore.
    fn keep_copy(&self, backend: &RowBackend, why: &str) -> Result<PathBuf> {
        let mut names =
            (1..).map(|number| PathBuf::from(format!("{}-{why}-{number}", RowBackend::FILE_NAME)));
        let path = names
            .find(|path| self.project.environment().resolve(path).symlink_metadata().is_err())
            .unwrap_or_default();
        write_backup(self.project, backend, &path).map(|()| path)
    }
}
