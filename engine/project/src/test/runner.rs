//! The runs of one test file, and destroying what they made.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_core::{
    Aftermath, ApplyOptions, CancellationToken, Evaluated, Missing, PlanOptions, Selection,
    is_failed_check, resolve_variables, sift_failures,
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

const PARALLELISM: usize = 10;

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
    values: TestValues,
    /// One for each module that has been applied, the latest last.
    applied: Vec<(Scratch, Stage)>,
}

/// A module, as one run sets it up.
#[derive(Clone)]
struct Stage {
    config: Arc<Config>,
    variables: BTreeMap<Text, Variable>,
}

pub struct Ran {
    pub status: Status,
    pub problems: Diagnostics,
    /// What `-verbose` shows.
    pub detail: Vec<u8>,
}

impl Ran {
    pub(super) fn skipped() -> Self {
        Self { status: Status::Skip, problems: Diagnostics::new(), detail: Vec::new() }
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

impl Stage {
    fn folder(&self) -> &str {
        &self.config.modules[0].dir
    }
}

fn options(goal: Goal) -> PlanOptions {
    PlanOptions::new(goal, PARALLELISM)
}

impl<'a> Runner<'a> {
    pub fn new(
        project: &'a Project,
        suite: &'a Suite,
        file: &'a TestFile,
        variables: BTreeMap<Text, Input>,
        stopping: &'a Stopping,
    ) -> Self {
        let values = TestValues { variables, runs: BTreeMap::new() };
        Self { project, suite, file, stopping, values, applied: Vec::new() }
    }

    pub fn run(&mut self, run: &TestRun, verbose: Option<Style>) -> Ran {
        let mut ran = Ran { status: Status::Pass, ..Ran::skipped() };
        if let Err(problems) = self.try_run(run, verbose, &mut ran) {
            ran.status = Status::Error;
            ran.problems.extend(problems);
        }
        ran
    }

    fn try_run(&mut self, run: &TestRun, verbose: Option<Style>, ran: &mut Ran) -> Result {
        let project = self.project;
        let (stage, values) = self.stage(run, ran)?;
        let targets = run.targets.iter().map(|it| it.to_string().parse());
        let options = PlanOptions {
            refresh: run.refreshes,
            replace: run.replace.clone(),
            selection: match run.targets[..] {
                [] => Selection::All,
                _ => Selection::Only(targets.collect::<Result<_, _>>()?),
            },
            ..options(if run.only_refreshes { Goal::Refresh } else { Goal::Converge })
        };
        let (planned, problems) = match run.only_plans {
            true => self.plan(&stage, options)?,
            false => (None, self.converge(run, &stage, options)?),
        };
        ran.check(sift_failures(&stage.config, &run.expected_failures, problems))?;
        let console;
        let aftermath = match &planned {
            Some(planned) => {
                if let Some(style) = verbose {
                    esker_report::write_plan(&mut ran.detail, &planned.plan, style)?;
                }
                Aftermath::of_plan(planned, &values)
            }
            None => {
                let state = self.state(&stage)?;
                if let Some(style) = verbose {
                    for (key, object) in &state.objects {
                        esker_report::write_object(&mut ran.detail, key, object, None, style)?;
                    }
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

    fn stage(&self, run: &TestRun, ran: &mut Ran) -> Result<(Stage, TestValues)> {
        let (config, runtime) =
            (self.suite.config(self.file, run), self.project.engine().test_runtime());
        let root = &config.modules[0].module;
        let values = self.file.values_for((run, root), &self.values, &runtime)?;
        let (variables, problems) = resolve_variables(root, &values.variables, Missing::Error);
        ran.check(problems)?;
        let (config, problems) = config.staged((self.file, run), &values, &runtime);
        ran.check(problems)?;
        Ok((Stage { config: Arc::new(config), variables }, values))
    }

    fn position(&self, stage: &Stage) -> Option<usize> {
        self.applied.iter().position(|(_, other)| other.folder() == stage.folder())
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
        let Stage { config, variables } = stage.clone();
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
                        warning.help("to expect that, write `command = plan`").at(expected.span),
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
            parallelism: PARALLELISM,
            is_delayed: false,
            stop,
            abort: self.stopping.abort.clone(),
            observer: Arc::new(()),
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
            let destroyed =
                self.plan(stage, options(Goal::Destroy)).and_then(|(planned, problems)| {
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
