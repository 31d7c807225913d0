//! The modules of one configuration. They lie where Terraform puts them, and are listed in its
//! manifest, because `path.module` ends up in objects and must not change with the tool.

mod bucket;
mod checksum;
mod copies;
mod fetch;
mod repository;
mod source;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) use copies::ModuleCopies;
use esker_lang::{Constraints, Version};
use esker_value::{Diagnostic, Environment, ModulePath};
use serde::{Deserialize, Serialize};
use source::{Package, Source};

use crate::files::{self, ShownPath, failed};
use crate::{Installer, Result};

const MANIFEST: &str = "modules.json";

pub struct Modules {
    /// The root module's folder.
    root: ShownPath,
    /// From there.
    folder: PathBuf,
    records: BTreeMap<String, Record>,
    /// The calls of absolute paths so far: each path, and the link to it.
    links: Vec<(PathBuf, PathBuf)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Record>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    dir: PathBuf,
}

/// One `module` block whose source is no relative path.
pub struct Call<'a> {
    path: &'a ModulePath,
    key: String,
    written: &'a str,
    source: Source,
    constraints: Constraints,
}

impl<'a> Call<'a> {
    pub fn new(path: &'a ModulePath, written: &'a str, version: Option<&str>) -> Result<Self> {
        let source = Source::parse(written)?;
        if version.is_some() && !matches!(source.package, Package::Registry { .. }) {
            return Err(Diagnostic::error("Only a module from a registry can have a `version`")
                .help("remove `version`; for git, end the source with `?ref=TAG`"));
        }
        let constraints = Constraints::of_module(version.unwrap_or_default()).ok_or_else(|| {
            Diagnostic::error("Invalid version constraint").help("write it as in `~> 1.5`")
        })?;
        Ok(Self { path, key: key_of(path), written, source, constraints })
    }
}

fn key_of(path: &ModulePath) -> String {
    path.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(".")
}

impl Modules {
    pub fn read(environment: &Environment, data_folder: &Path) -> Self {
        let (root, folder) = (ShownPath::new(environment, "."), data_folder.join("modules"));
        let manifest: Manifest = files::read_record(&root.absolute.join(&folder).join(MANIFEST));
        let records = manifest.modules.into_iter().map(|it| (it.key.clone(), it)).collect();
        Self { root, folder, records, links: Vec::new() }
    }

    /// The version that is installed for a call, if it came from a registry.
    pub fn version(&self, path: &ModulePath) -> Option<&str> {
        self.records.get(&key_of(path))?.version.as_deref().filter(|it| !it.is_empty())
    }

    /// The module's folder, from the root module's.
    pub fn find(&self, call: &Call<'_>) -> Result<PathBuf> {
        let error =
            Diagnostic::error(format!("`{}` is not installed", call.path)).help("run `esker init`");
        let record =
            self.records.get(&call.key).filter(|it| self.root.absolute.join(&it.dir).is_dir());
        let Some(Record { source, version, dir, .. }) = record else { return Err(error) };
        let version = version.as_deref().and_then(Version::of_module);
        if !Source::parse(source).is_ok_and(|source| source.is_same(&call.source)) {
            Err(error.detail("The module's `source` has changed."))
        } else if let Some(version) = version.filter(|version| !call.constraints.allows(version)) {
            Err(error.detail(format!("Version {version} is installed, but the module's `version` constraint does not allow it.")))
        } else {
            Ok(dir.clone())
        }
    }

    /// To be called for each module as it is loaded.
    pub fn note_use(&mut self, call: &Call<'_>) {
        if let Package::Folder(folder) = &call.source.package {
            self.links.push((folder.clone(), self.folder.join(&call.key)));
        }
    }

    /// Terraform links the first call of an absolute path, and copies the folder for each later call.
    /// Esker links them all, so that no call runs an outdated copy.
    pub fn stands_for_copy(&self, link: &Path) -> bool {
        let Some(at) = self.links.iter().position(|(_, it)| it == link) else { return false };
        self.links[..at].iter().any(|(folder, _)| *folder == self.links[at].0)
    }

    /// Copies the module from another checkout, if that has it at a version that will do.
    pub fn borrow(&mut self, call: &Call<'_>, other: &Self) -> Result<()> {
        let record = other.records.get(&call.key).filter(|_| other.find(call).is_ok());
        let Some((record, Ok(within))) = record.map(|it| (it, it.dir.strip_prefix(&other.folder)))
        else {
            return Ok(());
        };
        if self.find(call).is_err() && !matches!(call.source.package, Package::Folder(_)) {
            let [from, to] = [other, self].map(|it| it.root.join(&it.folder).join(&call.key));
            files::copy_folder(&from.absolute, &to.absolute)
                .map_err(failed("copy", &from.shown))?;
            self.records.insert(
                call.key.clone(),
                Record { dir: self.folder.join(within), ..record.clone() },
            );
        }
        Ok(())
    }

    /// Keeps what is installed already, unless it `upgrades`.
    pub fn install(
        &mut self,
        call: &Call<'_>,
        installer: &Installer<'_>,
        upgrades: bool,
    ) -> Result<PathBuf> {
        match self.find(call) {
            Ok(dir) if !upgrades => Ok(dir),
            _ => self.replace(call, installer).map_err(|error| {
                crate::caused(
                    format!("Cannot install `{}` from {}", call.path, call.source.package),
                    error,
                )
            }),
        }
    }

    fn replace(&mut self, call: &Call<'_>, installer: &Installer<'_>) -> Result<PathBuf> {
        let Call { key, source, .. } = call;
        let (version, recorded) = match &source.package {
            package @ Package::Registry { host, name } => {
                let subfolder = source.subfolder.to_string_lossy();
                let address = format!("{package}//{subfolder}").trim_end_matches('/').to_owned();
                (Some(installer.choose_module(host, name, &call.constraints)?), address)
            }
            _ => (None, call.written.to_owned()),
        };
        let target = self.root.join(&self.folder).join(key);
        let scratch = files::draft_folder(&target)?;
        let draft = scratch.path().join("package");
        let subfolder = match &source.package {
            Package::Folder(folder) => {
                folder.read_dir().map_err(failed("read", folder))?;
                files::link_folder(folder, &draft).map_err(failed("link", folder))?;
                fetch::subfolder(&draft, &source.subfolder)?
            }
            package => installer.copy_package(source, version.as_deref(), &draft, || {
                let release = format!("{package} {}", version.as_deref().unwrap_or_default());
                installer.reporter.note(&format!(
                    "- downloading {} for {}",
                    release.trim(),
                    call.path
                ));
            })?,
        };
        let dir: PathBuf = self.folder.join(key).join(subfolder).components().collect();
        // A run that ends in between must not leave the old record on the new files.
        self.records.remove(key);
        self.save()?;
        files::replace_folder(&target, &draft)?;
        self.records.insert(
            key.clone(),
            Record { key: key.clone(), source: recorded, version, dir: dir.clone() },
        );
        self.save().map(|()| dir)
    }

    fn save(&self) -> Result<()> {
        let manifest = Manifest { modules: self.records.values().cloned().collect() };
        files::write_record(&self.root.join(&self.folder).join(MANIFEST), &manifest)
    }
}
