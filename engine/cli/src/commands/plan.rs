//! `esker plan`, and the planning that `apply` and `destroy` begin with.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use esker_core::{Evaluated, PlanOptions};
use esker_lang::Config;
use esker_plan::{Goal, Plan, Variable};
use esker_state::{State, Store};
use esker_value::{Diagnostic, Diagnostics, Text};

use super::prepare::{Prepared, prepare};
use crate::args::{self, Mode, Planning};
use crate::progress::{Detail, Progress};
use crate::project::Project;
use crate::terminal::is_set;
use crate::{Outcome, key, private_file, stream};

pub(super) fn run(project: &Project<'_>, flags: &args::Plan) -> Outcome<ExitCode> {
    flags.out.iter().try_for_each(|path| refuse_to_overwrite(path))?;
    let state = read_without_lock(project)?;
    let mut request = Request::new(project, &state, &flags.mode, &flags.planning)?;
    let plan = request.plan(project, state)?;
    if let Some(path) = &flags.out {
        let saved = match key::current()? {
            None => private_file::create(path).and_then(|mut file| plan.write_to(&mut file)),
            Some(_) => {
                let mut bytes = Vec::new();
                plan.write_to(&mut bytes)?;
                private_file::write(path, &key::seal(bytes)?).map(drop)
            }
        };
        saved.map_err(|error| {
            Diagnostic::error(format!("Cannot save the plan to `{}`: {error}", path.display()))
        })?;
        if plan.has_changes() && !is_set("TF_IN_AUTOMATION") {
            let name = path.to_string_lossy();
            let word = shlex::try_quote(&name).unwrap_or_else(|_| name.clone());
            project.terminal.print(&format!(
                "\nSaved the plan. To apply exactly this, run:\n  esker apply {word}\n"
            ))?;
        }
    }
    let has_changes = plan.has_changes();
    // The process is about to end, which frees a large plan much sooner.
    std::mem::forget((plan, request));
    Ok(ExitCode::from(if flags.detailed_exitcode && has_changes { 2 } else { 0 }))
}

pub(super) fn read_without_lock(project: &Project<'_>) -> Outcome<State> {
    let store = project.store()?;
    let mut state = store.read()?;
    // The intents of a run that is still going, or that has ended since, are not interrupted.
    if !state.intents.is_empty() && is_changing(&store, &state)? {
        state.intents.clear();
        project.terminal.warn(Diagnostic::warning(
            "Another run is changing the state, so this plan is already stale",
        ));
    }
    Ok(state)
}

fn is_changing(store: &Store, state: &State) -> Outcome<bool> {
    let is_held = store.lock_holder()?.is_some_and(|holder| holder.may_write(store.workspace()));
    Ok(is_held || store.version()? != state.version)
}

/// What a command asks to have planned.
pub(super) struct Request {
    pub config: Arc<Config>,
    pub variables: BTreeMap<Text, Variable>,
    options: PlanOptions,
    show_sensitive: bool,
    /// To show with the first plan.
    warnings: Diagnostics,
}

impl Request {
    pub fn new(
        project: &Project<'_>,
        state: &State,
        mode: &Mode,
        flags: &Planning,
    ) -> Outcome<Self> {
        let options = flags.options(mode)?;
        let Prepared { config, variables, problems: warnings } =
            prepare(project, state, &flags.variables, flags.input)?;
        if config.modules[0].module.files.is_empty() && options.goal == Goal::Converge {
            return Err(Diagnostic::error("There are no configuration files here")
                .detail("A plan with no configuration would destroy everything.")
                .help("add a .hcl or .tf file, or if that is what you want, run `esker destroy`")
                .into());
        }
        Ok(Self { config, variables, options, show_sensitive: flags.show_sensitive, warnings })
    }

    /// Plans and shows the plan.
    pub fn plan(&mut self, project: &Project<'_>, state: State) -> Outcome<Plan> {
        let terminal = project.terminal;
        let reads =
            terminal.is_stream().then(|| Progress::start(0, Detail::Json, Default::default()));
        self.options.observer = reads.as_ref().map(Progress::observer);
        let evaluated = self.evaluate(project, state);
        reads.into_iter().for_each(Progress::finish);
        let (evaluated, problems) = evaluated?;
        let plan = evaluated.into_plan();
        terminal.write(|out| match terminal.is_stream() {
            true => stream::plan(&plan).try_for_each(|line| out.write_all(line.as_bytes())),
            false => esker_report::write_plan(out, &plan, terminal.style(self.show_sensitive)),
        })?;
        terminal.check(problems).map(|()| plan)
    }

    /// Gives the warnings too.
    pub fn evaluate(
        &mut self,
        project: &Project<'_>,
        state: State,
    ) -> Outcome<(Evaluated, Diagnostics)> {
        log::info!(
            "planning from serial {}, with {} objects",
            state.version.serial,
            state.objects.len()
        );
        let (config, variables) = (self.config.clone(), self.variables.clone());
        let (plan, more) = project.block_on(project.engine.plan(
            config,
            variables,
            state,
            self.options.clone(),
        ))?;
        let mut problems = std::mem::take(&mut self.warnings);
        problems.extend(more);
        let Some(plan) = plan else { return Err(problems) };
        Ok((plan, problems))
    }

    pub fn go_on_from(&mut self, applied: Arc<Plan>) {
        self.options.earlier.push(applied);
    }
}

/// One slip of the shell's completion must not cost the state or the configuration.
pub(super) fn refuse_to_overwrite(path: &Path) -> Outcome {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let native = name.strip_suffix(".json").unwrap_or(&name);
    let is_input = [".tf", ".tofu", ".hcl", ".tfvars", ".tfstate"]
        .iter()
        .any(|ending| native.ends_with(ending));
    if name.starts_with(Store::FILE_NAME) || (is_input && path.exists()) {
        let error = Diagnostic::error(format!("`-out` would overwrite `{}`", path.display()));
        return Err(error.help("choose another name, such as `change.plan`").into());
    }
    Ok(())
}

/// The one way to a saved plan, which it decrypts if need be.
pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let is_endless = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    let bytes = if is_endless {
        Err(std::io::Error::other("it is not a regular file"))
    } else {
        std::fs::read(path)
    };
    let refusal = |error| Diagnostic::error(format!("Cannot read `{}`: {error}", path.display()));
    key::open(path, bytes.map_err(refusal)?)
}

pub(super) fn unreadable(path: &Path, cause: &dyn std::error::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot use `{}` as a plan: {cause}", path.display()))
        .help("save one with `esker plan -out=FILE`")
}
