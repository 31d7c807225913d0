//! `init`. It installs what the configuration needs, and starts no provider binary.

mod backend;
mod migration;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use backend::BackendOptions;
use esker_core::Engine;
use esker_install::{Installer, Reporter};
use esker_lang::{Config, InputFlag};
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics};

use crate::install::InstallOptions;
use crate::load::Loader;
use crate::project::Project;
use crate::result::Result;
use crate::state::declared;
use crate::test::Suite;

pub struct InitRequest {
    pub variables: Vec<InputFlag>,
    pub installing: InstallOptions,
    /// `None` leaves all state alone.
    pub backend: Option<BackendOptions>,
    pub test_folder: String,
    /// A module to copy into the folder first.
    pub template: Option<String>,
}

/// What `init` did. It has succeeded unless there is an error among the problems.
#[derive(Default)]
pub struct Initialized {
    /// A line for each thing done.
    pub lines: Vec<String>,
    pub problems: Diagnostics,
}

pub fn run(project: &Project, request: &InitRequest, reporter: &dyn Reporter) -> Initialized {
    let (installer, mut done) = (project.installer(reporter), Initialized::default());
    let outcome = initialize(project, request, &installer, &mut done);
    done.problems.keep(outcome);
    done
}

/// Installs only the modules, those of tests too. It takes no notice of `request.backend`.
pub fn get_modules(
    project: &Project,
    request: &InitRequest,
    reporter: &dyn Reporter,
) -> Result<Diagnostics> {
    let installer = project.installer(reporter);
    let loader = Loader::new(project, &request.variables)
        .for_purpose(request.installing.purpose(&installer));
    let (config, mut problems) = loader.config_and_inputs()?;
    tests(project, &installer, &config, request, &mut problems);
    Ok(problems)
}

fn initialize(
    project: &Project,
    request: &InitRequest,
    installer: &Installer<'_>,
    Initialized { lines, problems }: &mut Initialized,
) -> Result {
    let InitRequest { variables, installing, .. } = request;
    if let Some(source) = &request.template {
        if !esker_lang::load_root(project.environment()).files.is_empty() {
            let error = Diagnostic::error("This folder already has a configuration");
            return Err(error.help("run `init -from-module` in an empty folder").into());
        }
        installer.copy_module(source)?;
    }
    let loader = Loader::new(project, variables).for_purpose(installing.purpose(installer));
    let config;
    (config, *problems) = loader.config_and_inputs()?;
    let engine = installing.engine(project, &[&config])?;
    problems.extend(project.block_on(engine.check_providers(&config))?);
    let mut state = State::default();
    if let Some(options) = request.backend.as_ref().filter(|_| !problems.has_errors()) {
        let root = &config.modules[0].module;
        let backend =
            backend::take_up(project, root, declared::evaluate(root, &loader)?, options, lines)?;
        // A workspace that these settings do not have is an error only once it is used.
        if let Ok(store) = backend.store(&project.workspace()?) {
            state = store.read()?;
        }
    }
    if problems.has_errors() {
        return Ok(());
    }
    let suite = tests(project, installer, &config, request, problems);
    let engine = installing.install_providers(project, installer, &suite.configs(), &state)?;
    lines.extend(summary(&engine, &config));
    Ok(())
}

/// Installs the tests' own modules. A fault in a test must not keep anyone from planning.
fn tests(
    project: &Project,
    installer: &Installer<'_>,
    config: &Arc<Config>,
    request: &InitRequest,
    problems: &mut Diagnostics,
) -> Suite {
    let mut faults = Diagnostics::new();
    let files = esker_lang::read_tests(project.environment(), &request.test_folder, &mut faults);
    let loader = || {
        Loader::new(project, &request.variables).for_purpose(request.installing.purpose(installer))
    };
    let suite = Suite::load(config.clone(), files, loader, &mut faults);
    let first = faults.iter().find(|it| it.is_error());
    problems.extend(
        first.map(|it| Diagnostic::warning("The tests cannot be run").detail(it.to_string())),
    );
    suite
}

fn summary(engine: &Engine, config: &Config) -> Vec<String> {
    if config.modules[0].module.files.is_empty() {
        return vec![
            "Esker initialized in an empty directory! Add a .hcl or .tf file to begin.".into(),
        ];
    }
    let modules = config
        .modules
        .iter()
        .skip(1)
        .map(|module| format!("- {} is in {}", module.path, module.dir));
    let built_in = config.providers.iter().filter(|it| engine.has_built_in(it));
    let providers = built_in.map(|provider| {
        let required =
            config.modules[provider.module].module.required_providers.get(&provider.local_name);
        let has_version =
            engine.stand_ins().any(|(source, _)| source.is_same_provider(&provider.address.source));
        match required.and_then(|required| required.version.as_ref()).filter(|_| !has_version) {
            Some(version) => format!(
                "- provider {} is built in, so the version constraint {version:?} has no effect",
                provider.local_name
            ),
            None => format!("- provider {} is built in", provider.local_name),
        }
    });
    let done = "Esker has been successfully initialized!".to_owned();
    modules.chain(providers.collect::<BTreeSet<_>>()).chain([done]).collect()
}
