//! Where a root module's state is: in Esker's own database, or in the file that Terraform uses.

use std::sync::Arc;

use esker_state::{Backend, DEFAULT_WORKSPACE, Postgres, RowBackend, SharedBackend, Store};
use esker_value::{Diagnostic, Environment};

use super::catalog::{self, Catalog, PG};
use super::file_keys::FileKeys;
use super::record::{self, Record};
use crate::result::Result;

#[derive(Clone)]
pub(crate) enum RootBackend {
    /// With no server, it is the `esker.db` in the root module's folder.
    Own(RowBackend, Option<Postgres>),
    Shared(Arc<SharedBackend>),
}

impl RootBackend {
    /// It reaches no server. With no record, it is `esker.db`.
    pub fn open(
        record: Option<&Record>,
        environment: &Environment,
        catalog: &Catalog,
        keys: &FileKeys,
    ) -> Result<Self> {
        let server = match record {
            Some(record @ Record { shared: Some(kind), .. }) => {
                let store = catalog.store(kind, &record.settings(), environment)?;
                let backend = SharedBackend::new(
                    store,
                    keys.state_cipher()?,
                    record::work_folder(environment),
                );
                return Ok(Self::Shared(Arc::new(backend)));
            }
            Some(record) => {
                Some(Postgres::new(catalog::settings(PG, &record.settings(), environment))?)
            }
            None => None,
        };
        let rows = server
            .as_ref()
            .map_or_else(|| RowBackend::in_folder(environment.folder()), RowBackend::on_server);
        Ok(Self::Own(rows.with_key(keys.own().current()?), server))
    }

    /// `selected` is the workspace as the user names it.
    pub fn store(&self, selected: &str) -> Result<Store, Diagnostic> {
        Ok(match self {
            Self::Own(rows, _) => rows.store(selected),
            Self::Shared(shared) => {
                Store::new(shared.clone(), &shared.store().resolve_workspace(selected)?)
            }
        })
    }

    /// For the name of a workspace as the backend lists it.
    pub fn listed(&self, workspace: &str) -> Store {
        match self {
            Self::Own(rows, _) => rows.store(workspace),
            Self::Shared(shared) => Store::new(shared.clone(), workspace),
        }
    }

    /// Creates what Terraform's `init` would for this workspace, such as a table.
    pub fn prepare(&self, store: &Store) -> Result<(), Diagnostic> {
        match self {
            Self::Own(..) => Ok(()),
            Self::Shared(shared) => shared.store().prepare(store.workspace()),
        }
    }

    /// The workspaces that can be used.
    pub fn stores(&self) -> Result<Vec<Store>> {
        let mut names = self.listed(DEFAULT_WORKSPACE).backend().workspaces()?;
        names.extend(self.store(DEFAULT_WORKSPACE).ok().map(|it| it.workspace().into()));
        Ok(names.iter().map(|name| self.listed(name)).collect())
    }

    /// For messages, and for telling one backend from another.
    pub fn place(&self) -> String {
        match self {
            Self::Own(_, None) => RowBackend::FILE_NAME.into(),
            Self::Own(_, Some(server)) => format!("Esker's own tables in {}", server.location()),
            Self::Shared(shared) => shared.identity(),
        }
    }

    /// An encryption setting that would have no effect here must not leave a state in the clear.
    pub fn refuse_other_encryption(&self, keys: &FileKeys) -> Result {
        let error = match self {
            Self::Shared(_) if keys.own().current()?.is_some() => {
                Diagnostic::error(format!("ESKER_STATE_KEY cannot encrypt {}, which is shared with Terraform", self.place()))
                    .help("unset it, and use OpenTofu's `encryption` block or TF_ENCRYPTION")
            }
            Self::Own(..) if keys.state_cipher()?.is_some_and(|it| it.encrypts()) => {
                Diagnostic::error(format!("The `encryption` block cannot encrypt {}", self.place()))
                    .help("run `esker init -migrate-state` to move the state to Terraform's file, or use ESKER_STATE_KEY")
            }
            _ => return Ok(()),
        };
        Err(error.into())
    }
}
