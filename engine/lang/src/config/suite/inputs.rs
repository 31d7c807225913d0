//! What `var` and `run` mean in a test file, and the values that a run gives to its module.

use std::collections::BTreeMap;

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
        // As in OpenTofu, an expression sees a default sooner than the file's value.
        let (mut visible, mut given) = (outside.clone(), outside.clone());
        for (name, variable) in &module.variables {
            if let Some(value) = variable.default.clone() {
                let default = Input { value, origin: variable.span };
                visible.variables.entry(name.clone()).or_insert(default);
            }
        }
        let mut errors = Diagnostics::new();
        let of_file = self.variables.iter().filter(|(name, _)| !run.variables.contains_key(*name));
        for (name, expr) in &self.variables {
            if let Ok(value) = evaluate(expr, runtime, outside) {
                visible.variables.entry(name.clone()).or_insert(Input { value, origin: expr.span });
            }
        }
        for (name, expr) in of_file.chain(&run.variables) {
            let value = evaluate(expr, runtime, &visible);
            // The file's value may come from a later run, and be meant for another module.
            if value.is_ok()
                || module.variables.contains_key(name)
                || run.variables.contains_key(name)
            {
                let input = errors.keep(value).map(|value| Input { value, origin: expr.span });
                given.variables.extend(input.map(|input| (name.clone(), input)));
            }
        }
        errors.or_ok(given)
    }
}
