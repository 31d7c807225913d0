//! Test files with the modules that they run.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use esker_lang::{Config, Input, InputFlag, Module, TestFile, TestRun, Variable};
use esker_value::{Diagnostics, ModulePath, Text};

use crate::args::VariableFlags;
use crate::loading::{Loading, Purpose};
use crate::project::Project;

pub(in crate::commands) struct Suite {
    pub files: Vec<TestFile>,
    main: Arc<Config>,
    /// By the names of the file and the run.
    helpers: BTreeMap<(String, Text), Arc<Config>>,
}

impl Suite {
    pub fn load(
        project: &Project<'_>,
        (main, files): (Arc<Config>, Vec<TestFile>),
        (flags, purpose): (&VariableFlags, Purpose<'_>),
        problems: &mut Diagnostics,
    ) -> Self {
        let mut helpers = BTreeMap::new();
        let files_to_load = files.iter().filter(|_| !problems.has_errors()).collect::<Vec<_>>();
        for file in files_to_load {
            for (run, call) in file.runs.iter().filter_map(|it| Some((it, it.helper.as_ref()?))) {
                let loading = Loading::new(project, flags, false).for_purpose(purpose);
                if let Some((config, more)) = problems.keep(loading.helper(key(file, run), call)) {
                    problems.extend(more);
                    helpers.insert((file.name.clone(), run.name.clone()), config);
                }
            }
        }
        Self { files, main, helpers }
    }

    pub fn configs(&self) -> Vec<&Config> {
        std::iter::once(&self.main).chain(self.helpers.values()).map(Arc::as_ref).collect()
    }

    pub(super) fn config(&self, file: &TestFile, run: &TestRun) -> &Config {
        self.helpers.get(&(file.name.clone(), run.name.clone())).unwrap_or(&self.main)
    }

    /// The values from outside the test files, for any variable that a module or a file has.
    pub(super) fn inputs(
        &self,
        project: &Project<'_>,
        (folder, flags): (&str, &VariableFlags),
        problems: &mut Diagnostics,
    ) -> BTreeMap<Text, Input> {
        let read = self.files.iter().flat_map(TestFile::variables_read);
        let read = read.map(|(name, span)| (name.clone(), Arc::new(Variable::untyped(name, span))));
        let declared =
            self.configs().into_iter().rev().flat_map(|it| it.modules[0].module.variables.clone());
        let all = Module { variables: read.chain(declared).collect(), ..Module::default() };
        let beside = esker_lang::automatic_files(project.engine.environment(), Path::new(folder))
            .into_iter();
        let beside = beside.map(|name| InputFlag::File(Path::new(folder).join(name)));
        let (inputs, more) =
            project.inputs(&all, &VariableFlags(beside.chain(flags.0.clone()).collect()));
        problems.extend(more);
        inputs
    }
}

/// Where the peers install a run's module, and those that it calls.
fn key(file: &TestFile, run: &TestRun) -> ModulePath {
    let stem = file.name.trim_end_matches(".tftest.hcl").trim_end_matches(".tofutest.hcl");
    let parts = stem.split('/').filter(|part| !["", ".", ".."].contains(part));
    ["test"].into_iter().chain(parts).chain([run.name.as_str()]).map(Text::from).collect()
}
