//! What `esker init` installs, and `esker providers lock`.

use std::cell::RefCell;

use esker_core::{Engine, Need};
use esker_install::{Installer, LockFile, Origin, ProviderOptions, Reporter, Wanted, own_platform};
use esker_lang::Config;
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, ProviderSource};
use indicatif::{ProgressBar, ProgressStyle};

use crate::args::{Init, Lock};
use crate::diagnostics::tame;
use crate::loading::{Loading, Purpose};
use crate::project::Project;
use crate::terminal::Terminal;
use crate::{Outcome, pins, selection};

/// Shows each step as it happens, or else keeps them.
pub(super) struct Steps<'a> {
    terminal: Option<&'a Terminal>,
    bar: RefCell<Option<ProgressBar>>,
    kept: RefCell<(Vec<String>, Diagnostics)>,
}

impl<'a> Steps<'a> {
    pub fn new(terminal: &'a Terminal, is_quiet: bool) -> Self {
        Self {
            terminal: (!is_quiet).then_some(terminal),
            bar: RefCell::default(),
            kept: RefCell::default(),
        }
    }

    /// The lines that have not been shown, and the warnings.
    pub fn finish(&self) -> (Vec<String>, Diagnostics) {
        self.clear_bar();
        self.kept.take()
    }

    fn clear_bar(&self) {
        self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Reporter for Steps<'_> {
    fn note(&self, line: &str) {
        self.clear_bar();
        let mut kept = self.kept.borrow_mut();
        match self.terminal {
            Some(terminal) => _ = kept.1.keep(terminal.print(&format!("{}\n", tame(line)))),
            None => kept.0.push(line.into()),
        }
    }

    fn warn(&self, warning: Diagnostic) {
        self.kept.borrow_mut().1.push(warning);
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        if self.terminal.is_some_and(Terminal::is_lively) {
            let template = match total {
                Some(_) => "  {bar:30} {bytes} of {total_bytes}, {eta} left",
                None => "  {bytes}",
            };
            let style = || ProgressStyle::with_template(template).expect("the template is valid");
            let start = || ProgressBar::new(total.unwrap_or(0)).with_style(style());
            self.bar.borrow_mut().get_or_insert_with(start).set_position(done);
        }
    }
}

pub(super) fn installer<'a>(project: &Project<'_>, steps: &'a Steps<'_>) -> Installer<'a> {
    Installer::new(steps, project.engine.environment())
}

/// To install each module as it is called.
pub(super) fn purpose<'a>(installer: &'a Installer<'a>, flags: &Init) -> Purpose<'a> {
    let installer = flags.installing.get.then_some(installer);
    Purpose::Installing { installer, upgrades: flags.installing.upgrade }
}

/// The engine as it will be after `init`. The root module's configuration comes first.
pub(super) fn engine(project: &Project<'_>, configs: &[&Config], flags: &Init) -> Outcome<Engine> {
    // A built-in provider takes a binary's place only if the lock file can lose the binary's entry.
    let upgrades = flags.installing.upgrade
        && flags.installing.lockfile.is_none()
        && !configs[0].modules[0].module.files.is_empty();
    Ok(pins::obeyed(
        &project.engine,
        configs,
        &LockFile::read(project.engine.environment())?,
        upgrades,
    ))
}

/// Gives the engine that runs them. The root module's configuration comes first.
pub(super) fn providers(
    project: &Project<'_>,
    installer: &Installer<'_>,
    configs: &[&Config],
    init @ Init { installing: flags, backend, .. }: &Init,
) -> Outcome<Engine> {
    let state = if *backend { project.store()?.read()? } else { State::default() };
    let (environment, engine) = (project.engine.environment(), engine(project, configs, init)?);
    let needs = engine.needs(configs, &state).into_iter().filter(|need| !need.is_built_in);
    let origins: Vec<Origin> = flags.plugin_dir.iter().cloned().map(Origin::Folder).collect();
    let (upgrades, may_write_lock) = (flags.upgrade, flags.lockfile.is_none());
    let options = ProviderOptions { origins: &origins, upgrades, may_write_lock };
    // `project.engine` has a provider built in only if the lock file's entry agrees with that.
    // With no configuration, as in the wrong folder, nothing says that an entry is unused.
    let is_kept = |source: &_| {
        project.engine.is_built_in(source) || configs[0].modules[0].module.files.is_empty()
    };
    let wanted = with_hosts(needs, &LockFile::read(environment)?, &state);
    installer.install_providers(&wanted, is_kept, &selection::terraforms_folder(), &options)?;
    Ok(engine)
}

/// In a copy of the folder at another revision, installs the providers that the original lacks.
/// Gives the engine that runs them.
pub(super) fn providers_of_base(
    project: &Project<'_>,
    installer: &Installer<'_>,
    (engine, config): (&Engine, &Config),
) -> Outcome<Engine> {
    let (environment, state) = (engine.environment(), State::default());
    let lock = LockFile::read(environment)?;
    let engine = pins::obeyed_in_base(engine, config, &lock);
    let needs = engine.needs(&[config], &state).into_iter();
    let lacking =
        needs.filter(|it| !it.is_built_in && project.plugins.executable(&it.source).is_err());
    let wanted = with_hosts(lacking, &lock, &state);
    let options = ProviderOptions { origins: &[], upgrades: false, may_write_lock: true };
    installer.install_providers(
        &wanted,
        |_| true,
        &selection::terraforms_folder_in_copy(),
        &options,
    )?;
    project.plugins.base.get_or_init(|| environment.clone());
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

pub(super) fn lock(project: &Project<'_>, flags: &Lock) -> Outcome {
    let purpose = Purpose::Installing { installer: None, upgrades: false };
    let loading = Loading::new(project, &flags.variables, false).for_purpose(purpose);
    let (config, problems) = loading.config_and_inputs()?;
    project.terminal.check(problems)?;
    let (environment, state) = (project.engine.environment(), project.store()?.read()?);
    let lock = LockFile::read(environment)?;
    let engine = pins::obeyed(&project.engine, &[&config], &lock, false);
    let mut needs = engine.needs(&[&config], &state);
    let named = flags.providers.iter().map(|text| text.parse());
    let named: Vec<ProviderSource> = named.collect::<Result<_, _>>()?;
    let is_needed =
        |source: &&ProviderSource| needs.iter().any(|it| it.source.is_same_provider(source));
    if let Some(stray) = named.iter().find(|source| !is_needed(source)) {
        return Err(Diagnostic::error(format!("Nothing here needs the provider {stray}")).into());
    }
    needs.retain(|Need { source, is_built_in, .. }| match named[..] {
        // A built-in one is locked only for the peers' sake.
        [] => !is_built_in || lock.versions().any(|(locked, _)| locked.is_same_provider(source)),
        _ => named.iter().any(|it| it.is_same_provider(source)),
    });
    let origin = match (&flags.fs_mirror, &flags.net_mirror) {
        (Some(folder), _) => Origin::Folder(folder.clone()),
        (_, Some(address)) => Origin::mirror(address)?,
        _ => Origin::Registry,
    };
    let options = ProviderOptions { origins: &[origin], upgrades: false, may_write_lock: true };
    let platforms = if flags.platform.is_empty() { &vec![own_platform()] } else { &flags.platform };
    let steps = Steps::new(project.terminal, false);
    let wanted = with_hosts(needs.into_iter(), &lock, &state);
    let outcome = installer(project, &steps).lock_providers(&wanted, platforms, &options);
    let (_, mut problems) = steps.finish();
    problems.keep(outcome);
    project.terminal.check(problems)?;
    project.terminal.print("Success! The lock file is up to date.\n")
}
