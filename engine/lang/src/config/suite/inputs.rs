//! What `var` and `run` mean in a test file, and the values that a run gives to its module.

use std::collections::{BTreeMap, BTreeSet};

use esker_value::{Diagnostic, Diagnostics, Mode, Span, Text, Value};

use super::{TestFile, TestRun};
use crate::{Expr, Input, Module, Runtime, Scope, Target, evaluate};

#[derive(Clone, Default)]
pub struct TestValues {
    pub variables: BTreeMap<Text, Input>,
    /// The outputs of each earlier run, as an object.
    pub runs: BTreeMap<Text, Value>,
}

impl Scope for TestValues {
    fn resolve(&self, target: &Target, span: Span) -> Result<Value, Diagnostic> {
        let found = match target {
            Target::Variable(name) => {
                self.variables.get(name).map(|it| it.value.clone()).ok_or_else(|| {
                    Diagnostic::error(format!("`{target}` has no value in this test"))
                        .suggest(name, self.variables.keys())
                })
            }
            Target::Resource(id) if id.mode == Mode::Managed && id.type_name == "run" => {
                self.runs.get(&id.name).cloned().ok_or_else(|| {
                    Diagnostic::error(format!("No earlier run is named `{}`", id.name))
                        .suggest(&id.name, self.runs.keys())
                })
            }
            _ => Err(Diagnostic::error(format!("`{target}` is not available here"))
                .help("use `var`, `run` and functions")),
        };
        found.map_err(|error| error.at(span))
    }
}

impl TestFile {
    /// The variables that its expressions read, declared anywhere or not.
    pub fn variables_read(&self) -> impl Iterator<Item = (Text, Span)> {
        let own = self.runs.iter().flat_map(|run| {
            run.variables.values().chain(run.assertions.iter().flat_map(|it| it.expressions()))
        });
        let in_providers = self.providers.values().flat_map(|block| block.body.references());
        let references = own.chain(self.variables.values()).flat_map(Expr::references);
        references.chain(in_providers).filter_map(|reference| match reference.target {
            Target::Variable(name) => Some((name, reference.span)),
            _ => None,
        })
    }

    /// Adds the file's variables and then the run's to those from outside the file.
    pub fn values_for(
        &self,
        (run, module): (&TestRun, &Module),
        outside: &TestValues,
        runtime: &Runtime,
    ) -> Result<TestValues, Diagnostics> {
        let (mut given, mut errors) = (outside.clone(), Diagnostics::new());
        for (name, variable) in &self.declared {
            let input = given.variables.get(name);
            if input.is_some() || variable.default.is_some() {
                let origin = input.map_or(variable.span, |it| it.origin);
                let value = errors.keep(variable.finish(input.map(|it| it.value.clone()), origin));
                given.variables.extend(value.map(|value| (name.clone(), Input { value, origin })));
            }
        }
        // OpenTofu lets an expression read a default of the module, and Terraform refuses that.
        let mut visible = given.clone();
        for (name, variable) in &module.variables {
            if let Some(value) = variable.default.clone() {
                visible
                    .variables
                    .entry(name.clone())
                    .or_insert(Input { value, origin: variable.span });
            }
        }
        for (name, expr) in self.variables_in_order() {
            match evaluate(expr, runtime, &visible) {
                Ok(value) => {
                    let input = Input { value, origin: expr.span };
                    visible.variables.insert(name.clone(), input.clone());
                    given.variables.insert(name.clone(), input);
                }
                // The file's value may come from a later run, and be meant for another module.
                Err(_)
                    if !module.variables.contains_key(name) || run.variables.contains_key(name) => {
                }
                Err(more) => errors.extend(more),
            }
        }
        for (name, expr) in &run.variables {
            let value = errors.keep(evaluate(expr, runtime, &visible));
            given
                .variables
                .extend(value.map(|value| (name.clone(), Input { value, origin: expr.span })));
        }
        errors.or_ok(given)
    }

    /// The file's variables, each after those of the file that it reads, unless they form a cycle.
    fn variables_in_order(&self) -> Vec<(&Text, &Expr)> {
        let (mut ordered, mut met) = (Vec::new(), BTreeSet::new());
        let mut pending = Vec::from_iter(self.variables.iter().rev().map(|entry| (entry, false)));
        while let Some((entry @ (name, expr), is_ready)) = pending.pop() {
            if is_ready {
                ordered.push(entry);
            } else if met.insert(name) {
                pending.push((entry, true));
                pending.extend(expr.references().iter().filter_map(|it| match &it.target {
                    Target::Variable(read) => Some((self.variables.get_key_value(read)?, false)),
                    _ => None,
                }));
            }
        }
        ordered
    }
}
