//! Loading the configuration, whose module sources may need the values of variables.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use esker_lang::{Config, Input, Loaded, Module, Runtime, Surroundings, Variable};
use esker_value::{Diagnostics, Text};

use crate::args::VariableFlags;
use crate::diagnostics::tame;
use crate::project::Project;
use crate::terminal::Terminal;
use crate::{Outcome, selection};

type Inputs = (BTreeMap<Text, Input>, Diagnostics);

pub(crate) struct Loading<'a> {
    project: &'a Project<'a>,
    flags: &'a VariableFlags,
    may_ask: bool,
    /// In place of the one that the current folder has selected.
    workspace: Option<Text>,
    /// Read only once, as a variable file may be a pipe, and the plan must see the same values.
    inputs: RefCell<Option<Inputs>>,
}

impl<'a> Loading<'a> {
    pub fn new(project: &'a Project<'a>, flags: &'a VariableFlags, may_ask: bool) -> Self {
        Self { project, flags, may_ask, workspace: None, inputs: RefCell::default() }
    }

    pub fn in_workspace(self, name: &str) -> Self {
        Self { workspace: Some(name.into()), ..self }
    }

    /// The configuration, if it can be read at all, and what is wrong with it so far.
    pub fn config(&self) -> Outcome<(Arc<Config>, Diagnostics)> {
        let Loaded { config, diagnostics } = esker_lang::load(Path::new("."), self);
        match config {
            Some(config) => Ok((Arc::new(config), diagnostics)),
            None => Err(diagnostics),
        }
    }

    /// The values of root variables, with any that were asked for while loading.
    pub fn into_inputs(self, root: &Module) -> Inputs {
        std::mem::take(&mut self.inputs(root))
    }

    fn inputs(&self, root: &Module) -> RefMut<'_, Inputs> {
        let read = || self.project.inputs(root, self.flags);
        RefMut::map(self.inputs.borrow_mut(), |inputs| inputs.get_or_insert_with(read))
    }
}

impl Surroundings for Loading<'_> {
    fn runtime(&self) -> Runtime {
        self.project.engine.static_runtime()
    }

    fn start_dir(&self) -> Text {
        self.project.engine.start_dir.clone()
    }

    fn workspace(&self) -> Outcome<Text> {
        self.workspace
            .clone()
            .map_or_else(|| Ok(selection::current(self.project.terminal)?.into()), Ok)
    }

    fn input(&self, root: &Module, variable: &Variable) -> Outcome<Option<Input>> {
        let (inputs, problems) = &mut *self.inputs(root);
        problems.clone().or_ok(())?;
        if self.may_ask && variable.default.is_none() && !inputs.contains_key(&variable.name) {
            let answer = ask(self.project.terminal, variable)?;
            inputs.extend(answer.map(|answer| (variable.name.clone(), answer)));
        }
        Ok(inputs.get(&variable.name).cloned())
    }
}

/// `None` at the end of the input.
pub(crate) fn ask(terminal: &Terminal, variable: &Variable) -> Outcome<Option<Input>> {
    let name = &variable.name;
    let description = variable.description.iter().map(|text| format!("  {}\n", tame(text.trim())));
    let prompt = format!("var.{name}\n{}  Enter a value: ", description.collect::<String>());
    let answer = terminal.ask(&prompt, variable.is_secret())?;
    terminal.print("\n")?;
    let origin = format!("the answer for var.{name}");
    answer.map(|answer| esker_lang::parse_input(variable, &origin, &answer)).transpose()
}
