//! Whether a built-in provider may run in place of its binary. The constraints of all modules and the
//! lock file must allow the version that it implements.
//!
//! Where the constraints do not, `init` locks another version. So every other command goes by the
//! lock file, and only checks the constraints.

use esker_core::{Engine, Need};
use esker_install::LockFile;
use esker_lang::{Config, Version};
use esker_provider::Provider;
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, Environment, ProviderSource};

/// The built-in providers that the environment leaves in use.
pub(crate) fn switched_on(
    mut providers: Vec<Provider>,
    environment: &Environment,
) -> Result<Vec<Provider>, Diagnostic> {
    match environment.text("ESKER_BUILTIN_PROVIDERS").unwrap_or_default() {
        "" | "on" => {}
        // This one has no binary, since Terraform has it built in too.
        "off" => providers.retain(|it| it.source() == ProviderSource::implied_by("terraform")),
        _ => return Err(Diagnostic::error("ESKER_BUILTIN_PROVIDERS must be `on` or `off`")),
    }
    Ok(providers)
}

/// A built-in provider, and what a folder asks of it.
struct BuiltIn {
    source: ProviderSource,
    version: Version,
    locked: Option<Version>,
    need: Option<Need>,
}

impl BuiltIn {
    fn all(engine: &Engine, configs: &[&Config], lock: &LockFile) -> Vec<Self> {
        let mut needs = engine.needs(configs, &State::default());
        let built_in = engine.stand_ins().filter_map(|(source, version)| {
            let at = needs.iter().position(|need| need.source.is_same_provider(&source));
            let locked = lock.versions().find(|(locked, _)| locked.is_same_provider(&source));
            Some(Self {
                version: Version::of_provider(version)?,
                locked: locked.map(|(_, version)| Version::from(version)),
                need: at.map(|at| needs.swap_remove(at)),
                source,
            })
        });
        built_in.collect()
    }

    fn constraints_allow(&self, version: &Version) -> bool {
        self.need.as_ref().is_none_or(|need| need.constraints.allows(version))
    }

    /// An upgrade chooses anew, but never goes back from a later version that is still allowed.
    fn is_allowed(&self, upgrades: bool) -> bool {
        let lock_allows = self.locked.as_ref().is_none_or(|locked| {
            *locked == self.version
                || upgrades && (*locked < self.version || !self.constraints_allow(locked))
        });
        lock_allows && self.constraints_allow(&self.version)
    }
}

/// The engine, with binaries in place of the built-in providers that are not allowed.
pub(crate) fn obeyed(
    engine: &Engine,
    configs: &[&Config],
    lock: &LockFile,
    upgrades: bool,
) -> Engine {
    let built_in = BuiltIn::all(engine, configs, lock).into_iter();
    let pinned_out = built_in.filter(|it| !it.is_allowed(upgrades));
    engine.with_pinned_out(pinned_out.map(|it| it.source).collect())
}

/// The engine for the base of a review. As with any provider, a binary that the branch runs plans
/// the base too, since the two plans share one state.
pub(crate) fn obeyed_in_base(branch: &Engine, config: &Config, lock: &LockFile) -> Engine {
    let built_in = BuiltIn::all(branch, &[config], lock).into_iter();
    let pinned_out = built_in.filter(|it| !it.is_allowed(false) || !branch.is_built_in(&it.source));
    branch.with_pinned_out(pinned_out.map(|it| it.source).collect())
}

/// Errors for the built-in providers in use that the configuration's constraints do not allow.
pub(crate) fn check(engine: &Engine, config: &Config) -> Diagnostics {
    let lock = LockFile::read(engine.environment());
    let mut in_use = BuiltIn::all(engine, &[config], lock.as_ref().unwrap_or(&LockFile::default()));
    in_use.retain(|it| it.need.as_ref().is_some_and(|need| need.is_built_in));
    // A lock file that cannot be read may pin another version.
    if let Some(error) = lock.err().filter(|_| !in_use.is_empty()) {
        return error.into();
    }
    let errors = in_use.into_iter().filter_map(|BuiltIn { source, version, locked, need }| {
        let Need { constraints, span, .. } = need.filter(|it| !it.constraints.allows(&version))?;
        let flag = if locked.is_some() { " -upgrade" } else { "" };
        let error = Diagnostic::error(format!("The provider {source} is not installed"))
            .detail(format!(
                "The built-in provider is version {version}, which does not match the version \
                 constraint \"{constraints}\"."
            ))
            .help(format!("run `esker init{flag}` to install the provider binary, or change the constraint to allow {version}"));
        Some(span.into_iter().fold(error, Diagnostic::at))
    });
    errors.collect()
}
