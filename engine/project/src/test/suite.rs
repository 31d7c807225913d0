//! Test files with the modules that they run.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use esker_lang::{Config, Input, InputFlag, Module, TestFile, TestRun, Variable};
use esker_value::{Diagnostics, Environment, ModulePath, Text};

use crate::load::Loader;

pub(crate) struct Suite {
    files: Vec<TestFile>,
    main: Arc<Config>,
    /// By the file's name and the run's position in it.
    helpers: BTreeMap<(String, usize), Arc<Config>>,
}

impl Suite {
    pub fn load<'a>(
        main: Arc<Config>,
        files: Vec<TestFile>,
        loader: impl Fn() -> Loader<'a>,
        problems: &mut Diagnostics,
    ) -> Self {
        let mut helpers = BTreeMap::new();
        let files_to_load = files.iter().filter(|_| !problems.has_errors()).collect::<Vec<_>>();
        for file in files_to_load {
            for (at, run) in file.runs.iter().enumerate() {
                let Some(call) = &run.helper else { continue };
                if let Some((config, more)) = problems.keep(loader().helper(key(file, run), call)) {
                    problems.extend(more);
                    helpers.insert((file.name.clone(), at), config);
                }
            }
        }
        Self { files, main, helpers }
    }

    pub fn files(&self) -> &[TestFile] {
        &self.files
    }

    pub fn configs(&self) -> Vec<&Config> {
        std::iter::once(&self.main).chain(self.helpers.values()).map(Arc::as_ref).collect()
    }

    pub(super) fn config(&self, file: &TestFile, run: usize) -> &Config {
        self.helpers.get(&(file.name.clone(), run)).unwrap_or(&self.main)
    }

    /// The values from outside the test files, for any variable that a module or a file has.
    pub(super) fn inputs(
        &self,
        environment: &Environment,
        folder: &str,
        flags: &[InputFlag],
        problems: &mut Diagnostics,
    ) -> BTreeMap<Text, Input> {
        let read = self.files.iter().flat_map(TestFile::variables_read);
        let read = read.map(|(name, span)| (name.clone(), Arc::new(Variable::untyped(name, span))));
        let declared =
            self.configs().into_iter().rev().flat_map(|it| it.modules[0].module.variables.clone());
        let in_files = self.files.iter().flat_map(|file| file.declared.clone());
        let all = Module {
            variables: read.chain(in_files).chain(declared).collect(),
            ..Module::default()
        };
        let beside = esker_lang::automatic_files(environment, Path::new(folder)).into_iter();
        let beside = beside.map(|name| InputFlag::File(Path::new(folder).join(name)));
        let flags = Vec::from_iter(beside.chain(flags.iter().cloned()));
        let (inputs, more) = esker_lang::gather_inputs(&all, environment, &flags);
        problems.extend(more);
        inputs
    }
}

/// Where Terraform and OpenTofu install a run's module, and those that it calls.
fn key(file: &TestFile, run: &TestRun) -> ModulePath {
    let stem = file.name.rsplitn(3, '.').last().unwrap_or_default();
    let parts = stem.split('/').filter(|part| !["", ".", ".."].contains(part));
    ["test"].into_iter().chain(parts).chain([run.name.as_str()]).map(Text::from).collect()
}
