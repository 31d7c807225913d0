//! The test files that one command runs.

use std::collections::BTreeMap;

use esker_lang::{Input, InputFlag, TestFile};

use esker_state::ObjectKey;
use esker_value::{Diagnostic, Diagnostics, Text};

use super::runner::{Ran, Runner, Status, Stopping, Verbose};
use super::scratch;
use super::suite::Suite;
use crate::load::Loader;
use crate::project::Project;
use crate::result::Result;

pub struct TestRequest {
    /// Where test files are, besides the root module's folder.
    pub folder: String,
    /// The names of the files to run, or none for all.
    pub only: Vec<String>,
    pub variables: Vec<InputFlag>,
}

pub trait TestListener {
    /// There is one result for each of the file's runs.
    fn ran(&mut self, file: &TestFile, runs: Vec<Ran>) -> Result;

    /// `left` are the objects that could not be destroyed.
    fn cleaned_up(&mut self, file: &TestFile, left: Vec<ObjectKey>, problems: Diagnostics);
}

pub struct Tests<'a> {
    project: &'a Project,
    suite: Suite,
    inputs: BTreeMap<Text, Input>,
}

impl<'a> Tests<'a> {
    pub fn load(project: &'a Project, request: &TestRequest) -> Result<Self> {
        let (TestRequest { folder, only, variables }, environment) =
            (request, project.environment());
        let loader = || Loader::new(project, variables);
        let (main, mut problems) = loader().config()?;
        let mut files = esker_lang::read_tests(environment, folder, &mut problems);
        for name in only.iter().filter(|name| files.iter().all(|it| it.name != **name)) {
            let warning = Diagnostic::warning(format!("There is no test file `{name}`"));
            problems.push(warning.suggest(name, files.iter().map(|it| &it.name)));
        }
        files.retain(|file| only.is_empty() || only.contains(&file.name));
        let suite = Suite::load(main, files, loader, &mut problems);
        let inputs = suite.inputs(environment, folder, variables, &mut problems);
        problems.extend(scratch::leftovers(environment));
        project.prompter().check(problems)?;
        Ok(Self { project, suite, inputs })
    }

    pub fn files(&self) -> &[TestFile] {
        self.suite.files()
    }

    /// With `verbose`, each result has its run's plan or state.
    pub fn run(
        &self,
        stopping: &Stopping,
        verbose: Option<Verbose>,
        parallelism: usize,
        listener: &mut dyn TestListener,
    ) -> Result {
        for file in self.files() {
            let mut runner = Runner::new(
                self.project,
                &self.suite,
                file,
                self.inputs.clone(),
                stopping,
                parallelism,
            );
            let mut runs = Vec::new();
            for run in 0..file.runs.len() {
                let has_erred = runs.iter().any(|it: &Ran| it.status == Status::Error);
                runs.push(match has_erred || stopping.stop.is_cancelled() {
                    true => Ran::skipped(),
                    false => runner.run(run, verbose),
                });
            }
            // Whatever becomes of the output, what the runs made is destroyed.
            let shown = listener.ran(file, runs);
            let (left, problems) = runner.clean_up();
            listener.cleaned_up(file, left, problems);
            shown?;
        }
        Ok(())
    }
}
