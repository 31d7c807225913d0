//! Installing the providers that a configuration needs, and locking their versions.

use std::path::{Path, PathBuf};

use esker_core::{Engine, Need};
use esker_install::{Installer, LockFile, Origin, ProviderOptions, Reporter, Wanted, own_platform};
use esker_lang::{Config, InputFlag};
use esker_state::State;
use esker_value::{Diagnostic, ProviderSource};

use crate::data_folder;
use crate::load::Purpose;
use crate::project::Project;
use crate::providers::pins;
use crate::requirements::Requirements;
use crate::result::Result;

/// How `init` installs.
pub struct InstallOptions {
    /// Takes the newest versions that the constraints allow, whatever is locked or installed.
    pub upgrades: bool,
    pub installs_modules: bool,
    /// If there are any, providers come only from these filesystem mirrors.
    pub plugin_folders: Vec<PathBuf>,
    pub may_write_lock_file: bool,
}

/// What `providers lock` asks for.
pub struct LockFileRequest<'a> {
    /// With none, it locks all that are needed.
    pub providers: &'a [String],
    /// With none, it is this machine's.
    pub platforms: &'a [String],
    pub origin: Origin,
    pub variables: &'a [InputFlag],
}

/// What `providers mirror` asks for.
pub struct MirrorRequest<'a> {
    pub folder: &'a Path,
    /// With none, it is this machine's.
    pub platforms: &'a [String],
    /// Otherwise it takes the newest versions that the constraints allow.
    pub obeys_lock_file: bool,
    pub variables: &'a [InputFlag],
}

impl InstallOptions {
    /// To install each module as it is called.
    pub(crate) fn purpose<'a>(&self, installer: &'a Installer<'a>) -> Purpose<'a> {
        let installer = self.installs_modules.then_some(installer);
        Purpose::Installing { installer, upgrades: self.upgrades }
    }

    /// The engine as it will be after `init`. The root module's configuration comes first.
    pub(crate) fn engine(&self, project: &Project, configs: &[&Config]) -> Result<Engine> {
        // A built-in provider takes a binary's place only if the lock file can lose the binary's entry.
        let upgrades = self.upgrades && self.may_write_lock_file && !is_empty(configs[0]);
        let lock = LockFile::read(project.environment())?;
        Ok(pins::obeyed(project.engine(), configs, &lock, upgrades))
    }

    /// Installs what `configs` and `state` need, and gives the engine that runs it.
    pub(crate) fn install_providers(
        &self,
        project: &Project,
        installer: &Installer<'_>,
        configs: &[&Config],
        state: &State,
    ) -> Result<Engine> {
        let (environment, engine) = (project.environment(), self.engine(project, configs)?);
        let needs = engine
            .needs(configs, state)
            .into_iter()
            .filter(|need| project.binaries().is_to_install(need));
        let origins: Vec<Origin> =
            self.plugin_folders.iter().cloned().map(Origin::Folder).collect();
        let (upgrades, may_write_lock) = (self.upgrades, self.may_write_lock_file);
        let options = ProviderOptions { origins: &origins, upgrades, may_write_lock };
        // The project's engine has a provider built in only if the lock file's entry agrees with that.
        // With no configuration, as in the wrong folder, nothing says that an entry is unused.
        let is_kept = |source: &_| {
            project.engine().is_built_in(source)
                || project.binaries().is_unmanaged(source)
                || is_empty(configs[0])
        };
        let wanted = with_hosts(needs, &LockFile::read(environment)?, state);
        installer.install_providers(
            &wanted,
            is_kept,
            &data_folder::terraforms(environment),
            &options,
        )?;
        Ok(engine)
    }
}

fn is_empty(config: &Config) -> bool {
    config.modules[0].module.files.is_empty()
}

/// Installs the providers that a base revision needs and the work tree lacks, and gives the engine
/// that runs them.
pub(crate) fn providers_of_base(
    base: &Project,
    installer: &Installer<'_>,
    config: &Config,
) -> Result<Engine> {
    let (lock, state) = (LockFile::read(base.environment())?, State::default());
    let engine = pins::obeyed_in_base(base.engine(), config, &lock);
    let needs = engine.needs(&[config], &state).into_iter();
    let lacking = needs.filter(|it| {
        base.binaries().is_to_install(it) && base.binaries().executable(&it.source).is_err()
    });
    let wanted = with_hosts(lacking, &lock, &state);
    let options = ProviderOptions { origins: &[], upgrades: false, may_write_lock: true };
    installer.install_providers(
        &wanted,
        |_| true,
        &data_folder::of_base(base.environment()),
        &options,
    )?;
    Ok(engine)
}

/// A source that names no host keeps the one that the lock file or the state has.
fn with_hosts(needs: impl Iterator<Item = Need>, lock: &LockFile, state: &State) -> Vec<Wanted> {
    let mut stored: Vec<_> = state.objects.values().map(|object| &object.provider.source).collect();
    stored.dedup();
    let locked: Vec<_> = lock.versions().map(|(source, _)| source).collect();
    let wanted = needs.map(|Need { mut source, constraints, span, .. }| {
        if source.host == ProviderSource::DEFAULT_HOST {
            source = source.as_among(&[&locked, &stored]);
        }
        Wanted { source, constraints, span }
    });
    wanted.collect()
}

/// Adds the checksums of packages for other platforms to the lock file.
pub fn lock_providers(
    project: &Project,
    request: LockFileRequest<'_>,
    reporter: &dyn Reporter,
) -> Result {
    let Requirements { mut needs, lock, state, .. } =
        Requirements::find(project, request.variables)?;
    let named = request.providers.iter().map(|text| text.parse());
    let named: Vec<ProviderSource> = named.collect::<Result<_, _>>()?;
    let is_needed =
        |source: &&ProviderSource| needs.iter().any(|it| it.source.is_same_provider(source));
    if let Some(stray) = named.iter().find(|source| !is_needed(source)) {
        return Err(Diagnostic::error(format!(
            "The configuration does not require the provider {stray}"
        ))
        .into());
    }
    needs.retain(|Need { source, is_built_in, .. }| match named[..] {
        // A built-in one is locked only for the sake of Terraform and OpenTofu.
        [] => !is_built_in || lock.versions().any(|(locked, _)| locked.is_same_provider(source)),
        _ => named.iter().any(|it| it.is_same_provider(source)),
    });
    let options =
        ProviderOptions { origins: &[request.origin], upgrades: false, may_write_lock: true };
    let platforms =
        if request.platforms.is_empty() { &[own_platform()] } else { request.platforms };
    let wanted = with_hosts(needs.into_iter(), &lock, &state);
    project.installer(reporter).lock_providers(&wanted, platforms, &options)
}

/// Downloads the providers that the configuration needs into a folder.
pub fn mirror_providers(
    project: &Project,
    request: MirrorRequest<'_>,
    reporter: &dyn Reporter,
) -> Result {
    let Requirements { engine, mut needs, lock, state, .. } =
        Requirements::find(project, request.variables)?;
    // A binary that Esker stands in for is mirrored too, for Terraform and for other versions.
    needs.retain(|need| {
        !need.is_built_in || engine.stand_ins().any(|(it, _)| it.is_same_provider(&need.source))
    });
    let wanted = with_hosts(needs.into_iter(), &lock, &state);
    let platforms =
        if request.platforms.is_empty() { &[own_platform()] } else { request.platforms };
    let lock = if request.obeys_lock_file { lock } else { LockFile::default() };
    project.installer(reporter).mirror_providers(&wanted, &lock, platforms, request.folder)
}
