//! Providers that `init` does not install, because their developer supplies them: a running one in
//! `TF_REATTACH_PROVIDERS`, or a binary in the CLI configuration's `dev_overrides`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use esker_provider::protocol::Launch;
use esker_value::{Diagnostic, Environment, ProviderSource};
use serde::Deserialize;

const VARIABLE: &str = "TF_REATTACH_PROVIDERS";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Running {
    protocol_version: Option<u8>,
    addr: Socket,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Socket {
    network: String,
    string: String,
}

#[derive(Default)]
pub(crate) struct Unmanaged {
    running: Vec<(ProviderSource, Launch)>,
    folders: Vec<(ProviderSource, PathBuf)>,
}

fn find<'a, T>(entries: &'a [(ProviderSource, T)], source: &ProviderSource) -> Option<&'a T> {
    entries.iter().find(|(it, _)| it.is_same_provider(source)).map(|(_, entry)| entry)
}

impl Unmanaged {
    pub fn read(environment: &Environment) -> Result<Self, Diagnostic> {
        let invalid = |cause: String| {
            Diagnostic::error(format!("{VARIABLE} is not valid: {cause}"))
                .help("set the variable to exactly what the provider printed, or unset it")
        };
        let listed: BTreeMap<String, Running> =
            serde_json::from_str(environment.text(VARIABLE).unwrap_or("{}"))
                .map_err(|it| invalid(it.to_string()))?;
        let running = listed.into_iter().map(|(name, Running { protocol_version, addr })| {
            // Older providers speak protocol 5, and do not say so.
            let protocol = protocol_version.filter(|it| *it != 0).unwrap_or(5);
            let source =
                name.parse().map_err(|it: esker_value::AddressError| invalid(it.to_string()))?;
            Ok((source, Launch::Running { protocol, network: addr.network, address: addr.string }))
        });
        Ok(Self {
            running: running.collect::<Result<_, Diagnostic>>()?,
            folders: esker_install::development_overrides(environment)?,
        })
    }

    pub fn contains(&self, source: &ProviderSource) -> bool {
        find(&self.running, source).is_some() || find(&self.folders, source).is_some()
    }

    pub fn launch(&self, source: &ProviderSource) -> Result<Option<Launch>, Diagnostic> {
        match (find(&self.running, source), find(&self.folders, source)) {
            // Each build may have other schemas, so none are kept.
            (None, Some(folder)) => Ok(Some(Launch::Executable {
                path: executable_in(folder, source)?,
                schema_cache: None,
            })),
            (running, _) => Ok(running.cloned()),
        }
    }

    /// What is stored with a build that nobody has released may not suit the released provider.
    pub fn warning(&self, source: &ProviderSource) -> Option<Diagnostic> {
        let folder =
            find(&self.folders, source).filter(|_| find(&self.running, source).is_none())?;
        Some(Diagnostic::warning("Provider development overrides are in effect").detail(format!(
            "{source} runs from `{}`, regardless of the version in the lock file.",
            folder.display()
        )))
    }
}

fn executable_in(folder: &Path, source: &ProviderSource) -> Result<PathBuf, Diagnostic> {
    let name = format!("terraform-provider-{}", source.name);
    let is_it = |path: &PathBuf| {
        let rest = path.file_name().and_then(|it| it.to_str()?.strip_prefix(&name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file()
    };
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(is_it).min().ok_or_else(|| {
        Diagnostic::error(format!("`{}` has no `{name}`", folder.display()))
            .help(format!("build the provider there, or remove {source} from `dev_overrides`"))
    })
}
