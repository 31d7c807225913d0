//! Fetches providers and modules, and finds them again. Internal.
//!
//! Only an [`Installer`] reaches a network. Nothing in a provider's package runs before the
//! package has matched the lock file.

mod archive;
mod fetched;
mod files;
mod hashing;
mod login;
mod memo;
mod modules;
mod network;
mod providers;
mod settings;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use esker_store::OpenObjects;
use esker_value::{Diagnostic, Environment, ProviderSource};
pub use fetched::Fetched;
pub use login::{Dialogue, log_out};
pub use modules::{Call, Modules};
pub use providers::{
    Executable, Installed, LockFile, Origin, ProviderOptions, Wanted, own_platform,
};

use crate::network::Network;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

const TERRAFORMS_REGISTRY: &str = "registry.terraform.io";

pub trait Reporter {
    /// A line about what is being done.
    fn note(&self, line: &str);

    fn warn(&self, warning: Diagnostic);

    /// How far a download is, in bytes. It is over at the next note.
    fn progress(&self, done: u64, total: Option<u64>);
}

/// By the name that a module's source gives them, such as `s3`.
pub type ModuleSources = BTreeMap<&'static str, OpenObjects>;

pub struct Installer<'a> {
    reporter: &'a dyn Reporter,
    environment: Environment,
    network: OnceCell<Result<Network>>,
    module_sources: ModuleSources,
    fetched: Fetched,
}

impl<'a> Installer<'a> {
    pub fn new(reporter: &'a dyn Reporter, environment: &Environment) -> Self {
        Self {
            reporter,
            environment: environment.clone(),
            network: OnceCell::new(),
            module_sources: ModuleSources::new(),
            fetched: Fetched::default(),
        }
    }

    #[must_use]
    pub fn with_module_sources(self, module_sources: ModuleSources) -> Self {
        Self { module_sources, ..self }
    }

    /// Lets it use what other installers have fetched, and add to that.
    #[must_use]
    pub fn sharing(self, fetched: Fetched) -> Self {
        Self { fetched, ..self }
    }

    /// The user's settings are read only once there is something to fetch.
    fn network(&self) -> Result<&Network> {
        let open = || {
            let settings =
                settings::Settings::load(&self.environment, &|it| self.reporter.warn(it))?;
            Network::new(settings, self.fetched.answers.clone())
        };
        self.network.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// Warns of a listed release whose `name` could not be parsed, since it is passed over.
    fn valid_version<T>(&self, parsed: Option<T>, name: &str, owner: &str) -> Option<T> {
        if parsed.is_none() {
            let summary = format!("The release {name:?} of {owner} is ignored");
            self.reporter.warn(
                Diagnostic::warning(summary).detail("The release's name is not a valid version."),
            );
        }
        parsed
    }
}

/// What the CLI configuration, `terraform login` and `TF_TOKEN_*` say about one host.
pub struct KnownHost {
    pub token: Option<String>,
    /// The address of a service, if a `host` block gives it in place of discovery.
    pub service: Option<String>,
}

impl KnownHost {
    pub fn find(environment: &Environment, host: &str, service: &str) -> Result<Self> {
        // Only `init` reports the settings that Esker does not use.
        let (settings, host) =
            (settings::Settings::load(environment, &|_| ())?, settings::host_name(host));
        let service = settings.hosts.get(&host).and_then(|services| services[service].as_str());
        Ok(Self { token: settings.credentials.token(&host)?, service: service.map(Into::into) })
    }
}

/// The providers in the CLI configuration's `dev_overrides`, each with the folder of its binary.
pub fn development_overrides(environment: &Environment) -> Result<Vec<(ProviderSource, PathBuf)>> {
    // Every command asks, and only `init` is to fail over a fault in some other setting.
    let is_mentioned =
        |path: &PathBuf| esker_value::read_text(path).is_ok_and(|it| it.contains("dev_overrides"));
    match settings::files(environment).iter().any(is_mentioned) {
        true => Ok(settings::Settings::load(environment, &|_| ())?.overrides),
        false => Ok(Vec::new()),
    }
}

/// Makes an error the cause of another.
fn caused(summary: String, mut error: Diagnostic) -> Diagnostic {
    let cause = std::mem::replace(&mut error.summary, summary);
    let detail = format!("{cause}. {}", error.detail.take().unwrap_or_default());
    error.detail(detail.trim_end())
}
