//! The runs of one test file, and destroying what they made.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use esker_core::{
    Aftermath, ApplyOptions, CancellationToken, Evaluated, Missing, PlanOptions, Refresh,
    Selection, is_failed_check, resolve_variables, sift_failures, untested_checks,
};
use esker_lang::{Config, Input, TestFile, TestRun, TestValues};
use esker_plan::{Goal, Plan, Variable};
use esker_report::Style;
use esker_state::{ObjectKey, State};
use esker_value::{Diagnostic, Diagnostics, Mode, Text};
use serde::Serialize;

use super::scratch::Scratch;
use super::suite::Suite;
use crate::project::Project;
use crate::result::Result;

/// Of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Skip,
    Pass,
    Fail,
    Error,
}

/// After `stop`, no run starts. After `abort`, the clean-up stops too.
pub struct Stopping {
    pub stop: CancellationToken,
    pub abort: CancellationToken,
}

pub(super) struct Runner<'a> {
    project: &'a Project,
    suite: &'a Suite,
    file: &'a TestFile,
    stopping: &'a Stopping,
    parallelism: usize,
    values: TestValues,
    /// One for each state that has been applied, the latest last.
    applied: Vec<(Scratch, Stage)>,
}

/// A module, as one run sets it up.
#[derive(Clone)]
struct Stage {
    config: Arc<Config>,
    variables: BTreeMap<Text, Variable>,
    state_key: StateKey,
}

/// Runs with the same key share a state.
#[derive(Clone, PartialEq)]
enum StateKey {
    Main,
    /// The folder of the module that a run names.
    Helper(String),
    Written(Text),
}

/// How `-verbose` shows a run's plan or state.
#[derive(Clone, Copy)]
pub enum Verbose {
    Text(Style),
    Json,
}

pub struct Ran {
    pub status: Status,
    pub problems: Diagnostics,
    /// What `-verbose` shows.
    pub detail: Vec<u8>,
    /// When it began, and how long it took. `None` if it was skipped.
    pub timing: Option<(SystemTime, Duration)>,
}

impl Ran {
    pub(super) fn skipped() -> Self {
        Self {
            status: Status::Skip,
            problems: Diagnostics::new(),
            detail: Vec::new(),
            timing: None,
        }
    }

    /// Keeps warnings, and hands on errors.
    fn check(&mut self, problems: Diagnostics) -> Result {
        if problems.has_errors() {
            return Err(problems);
        }
        self.problems.extend(problems);
        Ok(())
    }
}

impl<'a> Runner<'a> {
    pub fn new(
        project: &'a Project,
        suite: &'a Suite,
        file: &'a TestFile,
        variables: BTreeMap<Text, Input>,
        stopping: &'a Stopping,
        parallelism: usize,
    ) -> Self {
        let values = TestValues { variables, runs: BTreeMap::new() };
        Self { project, suite, file, stopping, parallelism, values, applied: Vec::new() }
    }

    /// `at` is the position of a run in the file.
    pub fn run(&mut self, at: usize, verbose: Option<Verbose>) -> Ran {
        let start = SystemTime::now();
        let mut ran = Ran { status: Status::Pass, ..Ran::skipped() };
        if let Err(problems) = self.try_run(at, verbose, &mut ran) {
            ran.status = Status::Error;
            ran.problems.extend(problems);
        }
        Ran { timing: Some((start, start.elapsed().unwrap_or_default())), ..ran }
    }

    fn try_run(&mut self, at: usize, verbose: Option<Verbose>, ran: &mut Ran) -> Result {
        let (project, run) = (self.project, &self.file.runs[at]);
        let (stage, values) = self.stage(at, ran)?;
        let targets = run.targets.iter().map(|it| it.to_string().parse());
        let options = PlanOptions {
            refresh: if run.refreshes { Refresh::All } else { Refresh::Off },
            replace: run.replace.clone(),
            selection: match run.targets[..] {
                [] => Selection::All,
                _ => Selection::Only(targets.collect::<Result<_, _>>()?),
            },
            // Assertions may read what was planned before a failure that is expected.
            keeps_errored: run.only_plans,
            ..PlanOptions::new(
                if run.only_refreshes { Goal::Refresh } else { Goal::Converge },
                self.parallelism,
            )
        };
        let (planned, mut problems) = match run.only_plans {
            true => self.plan(&stage, options)?,
            false => (None, self.converge(run, &stage, options)?),
        };
        problems.extend(planned.iter().flat_map(|it| untested_checks(&stage.config, &it.plan)));
        ran.check(sift_failures(&stage.config, &run.expected_failures, problems))?;
        let console;
        let aftermath = match &planned {
            Some(planned) => {
                match verbose {
                    Some(Verbose::Text(style)) => {
                        esker_report::write_plan(&mut ran.detail, &planned.plan, style)?
                    }
                    Some(Verbose::Json) => {
                        esker_plan::json::write_plan(&mut ran.detail, &planned.plan)?
                    }
                    None => {}
                }
                Aftermath::of_plan(planned, &values)
            }
            None => {
                let state = self.state(&stage)?;
                match verbose {
                    Some(Verbose::Text(style)) => {
                        state.objects.iter().try_for_each(|(key, object)| {
                            esker_report::write_object(&mut ran.detail, key, object, None, style)
                        })?
                    }
                    Some(Verbose::Json) => esker_plan::json::write_state(&mut ran.detail, &state)?,
                    None => {}
                }
                // What does not evaluate has been reported, or was expected to fail.
                (console, _) = project.block_on(project.engine().console(
                    stage.config,
                    stage.variables,
                    state,
                ))?;
                Aftermath::of_state(&console, &values)?
            }
        };
        self.values.runs.insert(run.name.clone(), aftermath.outputs());
        for rule in &run.assertions {
            let (status, problems) = match aftermath.judge(rule) {
                Ok(None) => continue,
                Ok(Some(failure)) => (Status::Fail, failure.into()),
                Err(problems) => (Status::Error, problems),
            };
            ran.status = ran.status.max(status);
            ran.problems.extend(problems);
        }
        Ok(())
    }

    fn stage(&self, at: usize, ran: &mut Ran) -> Result<(Stage, TestValues)> {
        let run = &self.file.runs[at];
        let (config, runtime) =
            (self.suite.config(self.file, at), self.project.engine().test_runtime());
        let root = &config.modules[0].module;
        let values = self.file.values_for((run, root), &self.values, &runtime)?;
        let (variables, problems) = resolve_variables(root, &values.variables, Missing::Error);
        ran.check(problems)?;
        let (config, problems) = config.staged((self.file, run), &values, &runtime);
        ran.check(problems)?;
        let state_key = match (&run.state_key, &run.helper) {
            (Some(key), _) if !key.is_empty() => StateKey::Written(key.clone()),
            (None, Some(_)) => StateKey::Helper(config.modules[0].dir.clone()),
            _ => StateKey::Main,
        };
        Ok((Stage { config: Arc::new(config), variables, state_key }, values))
    }

    fn position(&self, stage: &Stage) -> Option<usize> {
        self.applied.iter().position(|(_, other)| other.state_key == stage.state_key)
    }

    fn state(&self, stage: &Stage) -> Result<State> {
        let stored = self.position(stage).map(|at| self.applied[at].0.store().read());
        Ok(stored.transpose()?.unwrap_or_default())
    }

    fn plan(
        &self,
        stage: &Stage,
        options: PlanOptions,
    ) -> Result<(Option<Evaluated>, Diagnostics)> {
        let Stage { config, variables, .. } = stage.clone();
        self.project.block_on(self.project.engine().plan(
            config,
            variables,
            self.state(stage)?,
            options,
        ))
    }

    /// Gives the problems of applying, which alone can be expected.
    fn converge(
        &mut self,
        run: &TestRun,
        stage: &Stage,
        mut options: PlanOptions,
    ) -> Result<Diagnostics> {
        let mut all = Diagnostics::new();
        loop {
            let (planned, mut problems) = self.plan(stage, options.clone())?;
            let Some(Evaluated { plan, .. }) = planned else {
                if let Some(expected) = run.expected_failures.first() {
                    let warning =
                        Diagnostic::warning("The plan failed, so nothing could be applied");
                    problems.push(
                        warning
                            .help("if the failure is expected, set `command = plan`")
                            .at(expected.span),
                    );
                }
                return Err(problems);
            };
            // The apply looks at each check again.
            problems.retain(|it| !is_failed_check(&stage.config, it));
            all.extend(problems);
            let scratch = match self.position(stage) {
                Some(at) => self.applied.remove(at).0,
                None => Scratch::new(self.project)?,
            };
            self.applied.push((scratch, stage.clone()));
            let plan = Arc::new(plan);
            all.extend(self.apply_latest(plan.clone(), self.stopping.stop.clone())?);
            if plan.deferred.is_empty() || all.has_errors() {
                return Ok(all);
            }
            options.earlier.push(plan);
        }
    }

    fn apply_latest(&self, plan: Arc<Plan>, stop: CancellationToken) -> Result<Diagnostics> {
        let (scratch, stage) = &self.applied[self.applied.len() - 1];
        let options = ApplyOptions {
            parallelism: self.parallelism,
            is_delayed: false,
            stop,
            abort: self.stopping.abort.clone(),
            observer: Arc::new(()),
            sanction: Default::default(),
        };
        let applying =
            self.project.engine().apply(stage.config.clone(), plan, scratch.writer()?, options);
        let mut applied = self.project.block_on(applying)?;
        let rescue = self.project.state().unsaved_work(scratch.store());
        let unsaved =
            applied.unsaved.map(|state| rescue.save_for_test(self.project.prompter(), &state));
        applied.problems.extend(unsaved);
        Ok(applied.problems)
    }

    /// Gives the objects that could not be destroyed, and why.
    pub fn clean_up(mut self) -> (Vec<ObjectKey>, Diagnostics) {
        let (mut left, mut problems) = (Vec::new(), Diagnostics::new());
        while let Some((_, stage)) = self.applied.last() {
            let destroyed = self
                .plan(stage, PlanOptions::new(Goal::Destroy, self.parallelism))
                .and_then(|(planned, problems)| {
                    let plan = Arc::new(planned.ok_or(problems)?.plan);
                    self.apply_latest(plan, self.stopping.abort.clone())?.or_ok(())
                });
            let Some((scratch, _)) = self.applied.pop() else { break };
            let state = problems.keep(scratch.store().read());
            let keys = state
                .iter()
                .flat_map(|it| it.objects.keys().chain(it.intents.iter().map(|it| &it.key)));
            let keys: Vec<_> =
                keys.filter(|it| it.address.resource.mode == Mode::Managed).cloned().collect();
            if keys.is_empty() && state.is_some() {
                problems.keep(scratch.remove());
                continue;
            }
            problems.keep(destroyed);
            let names: Vec<String> = keys.iter().map(ToString::to_string).collect();
            let error = Diagnostic::error(format!("{} left objects behind", self.file.name));
            problems.push(error.detail(names.join("\n")).help(scratch.advice()));
            left.extend(keys);
        }
        (left, problems)
    }
}
