//! Where a state is, as far as that is known, so that a `terraform_remote_state` can be matched
//! with a backend. It holds settings that may be secret, and is never shown.

use std::path::Path;

use esker_lang::{Partial, PartialSettings};
use esker_state::{DEFAULT_WORKSPACE, RowBackend};
use esker_store::local::{STATE_FILE, WORKSPACE_FOLDER};
use esker_value::Environment;

use crate::paths::real;
use crate::state::{LOCAL, PG};

#[derive(Clone)]
pub(super) struct Place {
    pub kind: String,
    /// Such as a bucket.
    container: Vec<Partial>,
    /// What the state may be called there.
    names: Vec<Partial>,
    /// Two spellings may lead to one server, so these only choose between places that fit.
    server: Vec<Option<Partial>>,
}

/// How well two places agree, from the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    /// Too little is known to rule it out.
    Possible,
    /// The name is the same, and the rest is not known or is spelled otherwise.
    Likely,
    Exact,
}

struct Given<'a> {
    settings: &'a PartialSettings,
    workspace: &'a Partial,
    environment: &'a Environment,
}

impl Place {
    pub fn new(
        kind: &str,
        settings: &PartialSettings,
        workspace: &Partial,
        environment: &Environment,
    ) -> Self {
        let it = Given { settings, workspace, environment };
        let required = |name| settings.get(name).unwrap_or(Partial::ANY);
        let or = |name, variable, usual: &str| it.setting(name, variable).unwrap_or(usual.into());
        let with_workspace = |name: Partial| vec![name.then("/").then(workspace.clone())];
        let (container, names, server): (_, _, &[(&str, &str)]) = match kind {
            LOCAL => (vec![], it.files(), &[]),
            "s3" => {
                let prefix = or("workspace_key_prefix", "", "env:");
                let prefix = if prefix.known() == Some("") { prefix } else { prefix.then("/") };
                let named = prefix.then(workspace.clone()).then("/").then(required("key"));
                let server =
                    &[("endpoints.s3", "AWS_ENDPOINT_URL_S3"), ("endpoint", "AWS_ENDPOINT_URL")];
                (vec![required("bucket")], it.by_workspace(required("key"), named), server)
            }
            "gcs" => {
                let prefix = or("prefix", "", "");
                let prefix =
                    prefix.known().map_or(prefix.clone(), |it| it.trim_matches('/').into());
                (
                    vec![required("bucket")],
                    with_workspace(prefix),
                    &[("storage_custom_endpoint", "")],
                )
            }
            "azurerm" => {
                let named = required("key").then("env:").then(workspace.clone());
                let container = vec![required("storage_account_name"), required("container_name")];
                (container, it.by_workspace(required("key"), named), &[])
            }
            "consul" => {
                let named = required("path").then("-env:").then(workspace.clone());
                let server = &[("address", "CONSUL_HTTP_ADDR"), ("datacenter", "")];
                (vec![], it.by_workspace(required("path"), named), server)
            }
            "http" => (
                vec![],
                vec![it.setting("address", "TF_HTTP_ADDRESS").unwrap_or(Partial::ANY)],
                &[],
            ),
            "kubernetes" => {
                let server = &[
                    ("host", "KUBE_HOST"),
                    ("config_path", "KUBE_CONFIG_PATH"),
                    ("config_context", "KUBE_CTX"),
                ];
                (
                    vec![or("namespace", "KUBE_NAMESPACE", "default")],
                    with_workspace(required("secret_suffix")),
                    server,
                )
            }
            PG => {
                let schema = or("schema_name", "PG_SCHEMA_NAME", "terraform_remote_state");
                let server = &[
                    ("conn_str", "PG_CONN_STR"),
                    ("", "PGHOST"),
                    ("", "PGPORT"),
                    ("", "PGDATABASE"),
                ];
                (vec![or("table_name", "PG_TABLE_NAME", "states")], with_workspace(schema), server)
            }
            "remote" | "cloud" => {
                let prefixed = || or("workspaces.prefix", "", "").then(workspace.clone());
                let organization = it.setting("organization", "TF_CLOUD_ORGANIZATION");
                let container = vec![
                    or("hostname", "TF_CLOUD_HOSTNAME", "app.terraform.io"),
                    organization.unwrap_or(Partial::ANY),
                ];
                (container, vec![settings.get("workspaces.name").unwrap_or_else(prefixed)], &[])
            }
            _ => (vec![], vec![Partial::ANY], &[]),
        };
        let server = server.iter().map(|(name, variable)| it.setting(name, variable)).collect();
        Self {
            kind: if kind == "cloud" { "remote" } else { kind }.into(),
            container,
            names,
            server,
        }
    }

    pub fn fit(&self, other: &Self) -> Fit {
        let mut containers = self.container.iter().zip(&other.container);
        let names = || self.names.iter().flat_map(|a| other.names.iter().map(move |b| (a, b)));
        let is_same = |(a, b): (&Partial, &Partial)| a.known().is_some() && a == b;
        let may_fit = self.kind == other.kind
            && containers.clone().all(|(a, b)| a.may_equal(b))
            && names().any(|(a, b)| a.may_equal(b));
        let is_known = self.server.iter().flatten().all(|it| it.known().is_some());
        match () {
            () if !may_fit => Fit::No,
            () if !names().any(is_same) => Fit::Possible,
            () if containers.all(is_same) && is_known && self.server == other.server => Fit::Exact,
            () => Fit::Likely,
        }
    }
}

impl Given<'_> {
    fn setting(&self, name: &str, variable: &str) -> Option<Partial> {
        let written = Some(name).filter(|it| !it.is_empty()).and_then(|it| self.settings.get(it));
        written.or_else(|| self.environment.text(variable).map(Into::into))
    }

    fn by_workspace(&self, in_default: Partial, in_other: Partial) -> Vec<Partial> {
        match self.workspace.known() {
            Some(DEFAULT_WORKSPACE) => vec![in_default],
            Some(_) => vec![in_other],
            None => vec![in_default, in_other],
        }
    }

    /// A folder or an `esker.db` stands for Terraform's usual files beside it.
    fn files(&self) -> Vec<Partial> {
        let path = self.setting("path", "").unwrap_or(STATE_FILE.into());
        let given = path.known().map(|it| self.environment.folder().join(it));
        let database = given.and_then(|it| match it.is_dir() {
            true => Some(it.join(RowBackend::FILE_NAME)),
            false => it.extension().is_some_and(|it| it == "db").then_some(it),
        });
        let beside = |name| {
            database.as_ref().map(|it| Partial::from(&*it.with_file_name(name).to_string_lossy()))
        };
        let workspaces = beside(WORKSPACE_FOLDER).or(self.setting("workspace_dir", ""));
        let named =
            workspaces.unwrap_or(WORKSPACE_FOLDER.into()).then("/").then(self.workspace.clone());
        let files =
            self.by_workspace(beside(STATE_FILE).unwrap_or(path), named.then("/").then(STATE_FILE));
        let mut names =
            Vec::from_iter(files.into_iter().map(|it| absolute(&it, self.environment.folder())));
        names.extend(database.map(|it| in_database(&it, self.workspace)));
        names
    }
}

impl Place {
    /// A root's `esker.db` may be a link, and others may read the file that it leads to.
    pub fn with_database_in(mut self, folder: &Path, workspace: &Partial) -> Self {
        let database = folder.join(RowBackend::FILE_NAME);
        self.names.extend(
            (self.kind == LOCAL && database.is_symlink())
                .then(|| in_database(&database, workspace)),
        );
        self
    }
}

fn in_database(file: &Path, workspace: &Partial) -> Partial {
    Partial::from(&*real(file).to_string_lossy()).then("#").then(workspace.clone())
}

/// A path that starts at `folder`, as an absolute one with its links followed.
pub(super) fn absolute(path: &Partial, folder: &Path) -> Partial {
    let text = |path: &str| real(&folder.join(path)).to_string_lossy().into_owned();
    match path {
        Partial::Known(path) => Partial::Known(text(path)),
        Partial::Between { start, end } => {
            // What comes before a `..` may be taken back by it.
            let (is_open, end) = end.rsplit_once("..").map_or((false, &**end), |it| (true, it.1));
            let (known, rest) = start.rsplit_once('/').unwrap_or((".", start));
            let start = match start.is_empty() || is_open {
                true => String::new(),
                false => format!("{}/{rest}", text(&format!("{known}/")).trim_end_matches('/')),
            };
            Partial::Between { start, end: end.trim_start_matches("./").replace("/./", "/") }
        }
    }
}
