//! Bringing the lock file and the installed providers into line with a configuration.

mod cache;
mod fetch;
mod folder;
mod installed;
mod lock;
mod mirror;
mod origin;
mod package;
mod registry;
mod signature;

use std::path::Path;

use esker_lang::Constraints;
use esker_value::{Diagnostic, Diagnostics, ProviderSource, Span};
pub(crate) use folder::folders_of;
pub use installed::{Executable, Installed};
use lock::Entry;
pub use lock::LockFile;
pub use origin::Origin;
pub(crate) use package::Packages;
use semver::Version;

use crate::files::ShownPath;
use crate::{Installer, Result};

#[derive(Clone)]
pub struct Wanted {
    /// With the host under which it is to be locked.
    pub source: ProviderSource,
    pub constraints: Constraints,
    pub span: Option<Span>,
}

pub struct ProviderOptions<'a> {
    /// Where to look instead of where the user's settings say.
    pub origins: &'a [Origin],
    /// Whether to choose versions anew, although they are locked.
    pub upgrades: bool,
    pub may_write_lock: bool,
}

#[derive(Clone, Copy)]
struct Release<'a> {
    source: &'a ProviderSource,
    version: &'a Version,
    platform: &'a str,
}

/// Reads a version as a registry or a mirror may spell it, such as `1.1` for `1.1.0`.
fn parse_version(name: &str) -> Option<Version> {
    let lenient = || esker_lang::Version::of_provider(name)?.to_string().parse().ok();
    name.parse().ok().or_else(lenient)
}

/// In Go's words, such as `linux_amd64`.
pub fn own_platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{system}_{processor}")
}

impl Wanted {
    fn explain(&self, verb: &str, error: Diagnostic) -> Diagnostic {
        let error = crate::caused(format!("Cannot {verb} the provider {}", self.source), error);
        self.span.into_iter().fold(error, Diagnostic::or_at)
    }
}

impl Installer<'_> {
    /// Changes nothing in the folder unless all succeed. Of the lock file's other entries, those
    /// stay that `is_kept` says.
    pub fn install_providers(
        &self,
        all: &[Wanted],
        is_kept: impl Fn(&ProviderSource) -> bool,
        data_folder: &Path,
        options: &ProviderOptions<'_>,
    ) -> Result<(), Diagnostics> {
        let (locked, earlier) =
            (LockFile::read(&self.environment)?, Installed::read(&self.environment, data_folder));
        let (mut lock, mut installed, mut problems) =
            (locked.clone(), Installed::default(), Diagnostics::new());
        lock.entries.retain(|it, _| {
            is_kept(it) || all.iter().any(|wanted| wanted.source.is_same_provider(it))
        });
        for wanted in all {
            let wanted = &self.with_mirrored_host(wanted, &locked, options);
            let name = wanted.source.to_string();
            let outcome = self.install(wanted, &locked, earlier.0.get(&name), options);
            if let Some((entry, executable)) =
                problems.keep(outcome.map_err(|it| wanted.explain("install", it)))
            {
                lock.entries.insert(wanted.source.clone(), entry);
                installed.0.insert(name, executable);
            }
        }
        problems.or_ok(())?;
        if lock != locked && options.may_write_lock {
            lock.write(&self.environment)?;
            self.reporter.note("- .terraform.lock.hcl has changed; commit it");
        }
        if installed != earlier {
            installed.write(&self.environment, data_folder)?;
        }
        Ok(())
    }

    /// A mirror that was set up for Terraform has its providers under Terraform's registry. It must
    /// not be bypassed for OpenTofu's registry, where the same name may be someone else's.
    fn with_mirrored_host(
        &self,
        wanted: &Wanted,
        lock: &LockFile,
        options: &ProviderOptions<'_>,
    ) -> Wanted {
        let own = &wanted.source;
        let twin = ProviderSource { host: crate::TERRAFORMS_REGISTRY.into(), ..own.clone() };
        let is_mirrored = |source: &ProviderSource| {
            self.origins(source, options).iter().flatten().any(|origin| match origin {
                Origin::Folder(mirror) => {
                    !folders_of(&ShownPath::new(&self.environment, mirror), source).is_empty()
                }
                Origin::Mirror(_) => true,
                Origin::Registry => false,
            })
        };
        let is_open = own.host == ProviderSource::DEFAULT_HOST && !lock.entries.contains_key(own);
        match is_open && !is_mirrored(own) && is_mirrored(&twin) {
            true => Wanted { source: twin, ..wanted.clone() },
            false => wanted.clone(),
        }
    }

    fn origins(
        &self,
        source: &ProviderSource,
        options: &ProviderOptions<'_>,
    ) -> Result<Vec<Origin>> {
        match options.origins {
            [] => Ok(self.network()?.settings.origins(source)),
            given => Ok(given.to_vec()),
        }
    }

    fn install(
        &self,
        wanted: &Wanted,
        locked: &LockFile,
        earlier: Option<&Executable>,
        options: &ProviderOptions<'_>,
    ) -> Result<(Entry, Executable)> {
        let source = &wanted.source;
        let (mut entry, origins) = self.entry_for(wanted, locked, options)?;
        let version = entry.version.clone();
        let is_locked = !entry.hashes.is_empty();
        if let Some(current) = earlier.filter(|it| is_locked && it.objection(&entry).is_none()) {
            self.reporter.note(&format!("- provider {source} {version} is already installed"));
            return Ok((entry, current.clone()));
        }
        let release = Release { source, version: &version, platform: &own_platform() };
        let (package, signer) = match self.cached(release, &entry)? {
            Some(package) => (package, None),
            None => {
                let (package, offer) = self.fetch(release, &origins)?;
                if !entry.admits(&package.hashes) {
                    return Err(Diagnostic::error(format!(
                        "The package of {version} matches none of the lock file's checksums"
                    ))
                    .help(
                        "if the lock file was made on another platform, run `esker providers lock`",
                    ));
                }
                entry.hashes.extend(offer.siblings.into_iter().filter(|_| !is_locked));
                (package, offer.signer)
            }
        };
        entry.hashes.extend(package.hashes.iter().filter(|it| it.starts_with("h1:")).cloned());
        let executable = Executable::new(package, &source.name, version.clone())?;
        let signed = signer.map(|key| format!(", signed with the key {key}")).unwrap_or_default();
        self.reporter.note(&format!("- provider {source} {version} is installed{signed}"));
        Ok((entry, executable))
    }

    /// The version to use, with the hashes that are locked for it, and where to look for it.
    fn entry_for(
        &self,
        wanted: &Wanted,
        lock: &LockFile,
        options: &ProviderOptions<'_>,
    ) -> Result<(Entry, Vec<Origin>)> {
        let Wanted { source, constraints, .. } = wanted;
        if [&source.host, &source.namespace, &source.name].iter().any(|it| it.starts_with('.')) {
            return Err(Diagnostic::error(
                "No part of a provider's source address may start with a dot",
            ));
        }
        let origins = self.origins(source, options)?;
        let locked = lock.entries.get(source);
        let version = match locked.filter(|_| !options.upgrades).map(|entry| &entry.version) {
            Some(version) if constraints.allows(&version.into()) => version.clone(),
            Some(version) => {
                let summary = format!(
                    "The lock file has {version}, which does not match the version constraint \"{constraints}\""
                );
                return Err(Diagnostic::error(summary).help("run `esker init -upgrade`"));
            }
            None if options.may_write_lock => self.choose(wanted, &origins)?,
            None => {
                return Err(Diagnostic::error(
                    "Installing the provider would change the lock file",
                )
                .help("run `esker init` without `-lockfile=readonly`"));
            }
        };
        let hashes = locked.filter(|it| it.version == version).map(|it| it.hashes.clone());
        let entry = Entry {
            version,
            constraints: constraints.to_string(),
            hashes: hashes.unwrap_or_default(),
        };
        Ok((entry, origins))
    }

    /// Adds the hashes of each platform's package to the lock file.
    pub fn lock_providers(
        &self,
        all: &[Wanted],
        platforms: &[String],
        options: &ProviderOptions<'_>,
    ) -> Result<(), Diagnostics> {
        let (locked, mut problems) = (LockFile::read(&self.environment)?, Diagnostics::new());
        let mut lock = locked.clone();
        for wanted in all {
            let entry = || {
                let (source, (mut entry, origins)) =
                    (&wanted.source, self.entry_for(wanted, &locked, options)?);
                for platform in platforms {
                    let version = &entry.version;
                    let (package, offer) =
                        self.fetch(Release { source, version, platform }, &origins)?;
                    self.reporter
                        .note(&format!("- provider {source} {version} is locked for {platform}"));
                    entry.hashes.extend(package.hashes.into_iter().chain(offer.siblings));
                }
                Ok((source.clone(), entry))
            };
            lock.entries
                .extend(problems.keep(entry().map_err(|error| wanted.explain("lock", error))));
        }
        problems.or_ok(())?;
        if lock != locked {
            lock.write(&self.environment)?;
        }
        Ok(())
    }
}
