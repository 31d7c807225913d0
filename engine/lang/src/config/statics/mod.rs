//! Evaluating while modules are loaded, when only variables and local values can be known.

use std::sync::Arc;

use esker_value::limits::STATIC_DEPTH;
use esker_value::{Diagnostic, Diagnostics, ModulePath, Span, Text, Value};
use foldhash::HashMap;

use super::{Module, ModuleCall, Variable};
use crate::{Expr, Input, Runtime, Scope, Target, evaluate};

type Computed = Result<Value, Diagnostics>;

/// What a module's `source` may depend on outside the files. Nothing is asked for until one needs it.
pub trait Surroundings {
    fn runtime(&self) -> Runtime;

    fn workspace(&self) -> Result<Text, Diagnostics>;

    /// The value that is given for a variable of the root module.
    fn input(&self, root: &Module, variable: &Variable) -> Result<Option<Input>, Diagnostics>;

    /// The folder of a module whose source is no relative path, from the root module's folder.
    fn package(
        &self,
        path: &ModulePath,
        _source: &str,
        _version: Option<&str>,
    ) -> Result<String, Diagnostic> {
        Err(Diagnostic::error(format!("`{path}` is not installed")))
    }

    /// If so, a wrong reference or module argument is only a warning. It does not matter to what is
    /// installed, and Terraform's `init` does not look.
    fn only_installs(&self) -> bool {
        false
    }

    /// Whether `link` is a symbolic link that `init` made where Terraform makes a copy, and that
    /// `path.module` therefore does not follow.
    fn stands_for_copy(&self, _link: &std::path::Path) -> bool {
        false
    }
}

/// A module on the way from the root to the one that is being loaded.
pub(super) struct Level {
    pub dir: String,
    pub path: ModulePath,
    pub module: Arc<Module>,
    /// `None` for the root.
    pub call: Option<Arc<ModuleCall>>,
    pub known: HashMap<Target, Computed>,
}

pub(super) struct Statics<'a> {
    surroundings: &'a dyn Surroundings,
    runtime: Runtime,
    levels: &'a mut [Level],
    /// How many references lead to the one in hand.
    depth: usize,
}

impl Scope for HashMap<Target, Value> {
    fn resolve(&self, target: &Target, _: Span) -> Result<Value, Diagnostic> {
        self.get(target).cloned().ok_or_else(|| not_static(target))
    }
}

fn not_static(target: &Target) -> Diagnostic {
    Diagnostic::error(format!("`{target}` is not known when modules are loaded"))
        .help("use only variables, local values, functions, `path` and `terraform.workspace`")
}

fn undeclared(target: &Target) -> Diagnostic {
    Diagnostic::error(format!("`{target}` is not declared"))
}

impl<'a> Statics<'a> {
    pub fn new(surroundings: &'a dyn Surroundings, levels: &'a mut [Level]) -> Self {
        Self { surroundings, runtime: surroundings.runtime(), levels, depth: 0 }
    }

    /// The value of the argument `name` of a call in the last module.
    pub fn argument(&mut self, name: &str, expr: &Expr) -> Computed {
        let explain = |error: Diagnostic| match error.span {
            Some(span)
                if span.source().name() == expr.span.source().name()
                    && expr.span.range().contains(&span.range().start) =>
            {
                error
            }
            Some(_) => error.also(expr.span, format!("needed by this `{name}`")),
            None => error,
        };
        let value = self.expr(self.levels.len() - 1, expr).map_err(|errors| errors.map(explain))?;
        let error = if value.deep_marks().is_secret() {
            Diagnostic::error(format!("A module's `{name}` cannot be sensitive or ephemeral"))
                .help("the value is shown in errors and plans; if it is not secret, wrap it in `nonsensitive`")
        } else if value.is_unknown() {
            Diagnostic::error(format!("This `{name}` is not known when modules are loaded"))
                .help("leave out functions such as `timestamp` and `uuid`")
        } else {
            return Ok(value);
        };
        Err(error.at(expr.span).into())
    }

    /// References are resolved first, so that `try` cannot turn one that is not static into
    /// another module.
    pub fn expr(&mut self, level: usize, expr: &Expr) -> Computed {
        let mut scope = HashMap::default();
        for reference in expr.references() {
            let value = self.remembered(level, &reference.target, reference.span)?;
            scope.insert(reference.target, value);
        }
        evaluate(expr, &self.runtime, &scope)
    }

    fn remembered(&mut self, level: usize, target: &Target, span: Span) -> Computed {
        if let Some(known) = self.levels[level].known.get(target) {
            return known.clone();
        }
        if self.depth >= STATIC_DEPTH {
            let summary =
                format!("This chain of references is longer than the limit of {STATIC_DEPTH}");
            return Err(Diagnostic::error(summary).at(span).into());
        }
        // Only a reference from within its own value finds this.
        let cycle = Diagnostic::error(format!("Cycle: `{target}` depends on itself")).at(span);
        self.levels[level].known.insert(target.clone(), Err(cycle.into()));
        self.depth += 1;
        let value = self.target(level, target, span);
        self.depth -= 1;
        self.levels[level].known.insert(target.clone(), value.clone());
        value
    }

    fn target(&mut self, level: usize, target: &Target, span: Span) -> Computed {
        let module = Arc::clone(&self.levels[level].module);
        let error = match target {
            Target::Variable(name) => match module.variables.get(name) {
                Some(variable) => return self.variable(level, variable),
                None => undeclared(target).suggest(name, module.variables.keys()),
            },
            Target::Local(name) => match module.locals.get(name) {
                Some(local) => return self.expr(level, &local.value),
                None => undeclared(target).suggest(name, module.locals.keys()),
            },
            Target::PathModule => return Ok(self.levels[level].dir.as_str().into()),
            Target::PathRoot => return Ok(".".into()),
            Target::PathCwd => return Ok(self.runtime.environment.path_cwd().into()),
            Target::Workspace => return Ok(self.surroundings.workspace()?.into()),
            _ => not_static(target),
        };
        Err(error.at(span).into())
    }

    fn variable(&mut self, level: usize, variable: &Variable) -> Computed {
        let Some(call) = self.levels[level].call.clone() else {
            return self.root_variable(variable);
        };
        let argument = call.arguments.get(&variable.name);
        let given = argument.map(|expr| self.expr(level - 1, expr)).transpose()?;
        Ok(variable.finish(given, argument.map_or(call.span, Expr::span))?)
    }

    fn root_variable(&self, variable: &Variable) -> Computed {
        let finished = match self.surroundings.input(&self.levels[0].module, variable)? {
            Some(Input { value, origin }) => variable.finish(Some(value), origin),
            None => variable.finish(None, variable.span).map_err(|error| {
                error.help(format!(
                    "set it with `-var`, a variable file or TF_VAR_{}",
                    variable.name
                ))
            }),
        };
        Ok(finished?)
    }
}

#[cfg(test)]
mod tests;
