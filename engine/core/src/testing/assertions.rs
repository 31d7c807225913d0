//! Evaluating the `assert` blocks of a test run.

use esker_lang::{Condition, ProviderName, Scope, Target, TestValues};
use esker_plan::Verdict;
use esker_value::function::Function;
use esker_value::{Diagnostic, Diagnostics, Mode, Span, Value};

use crate::console::Console;
use crate::evaluated::Evaluated;

use crate::walk::{Walk, judge};

/// The root module after a run, as its assertions see it.
pub struct Aftermath<'a> {
    walk: &'a Walk,
    values: &'a TestValues,
    /// As an object.
    outputs: Value,
}

impl<'a> Aftermath<'a> {
    pub fn of_plan(planned: &'a Evaluated, values: &'a TestValues) -> Self {
        Self::new(planned.walk(), values)
    }

    /// Outputs are as they were stored, since evaluating them again may give another time or id.
    pub fn of_state(console: &'a Console, values: &'a TestValues) -> Result<Self, Diagnostics> {
        let (stored, mut this) = (&console.state().outputs, Self::new(console.walk(), values));
        let fields = this.outputs.as_fields().unwrap_or_default().iter();
        let items =
            fields.map(|(name, value)| stored.get(name).map_or(Ok(value.clone()), |it| it.value()));
        this.outputs = this.outputs.with_items(items.collect::<Result<_, _>>()?);
        Ok(this)
    }

    fn new(walk: &'a Walk, values: &'a TestValues) -> Self {
        let outputs = walk.prepared.graph.modules[0].outputs.iter().map(|(name, node)| {
            (name, walk.values(*node).and_then(<[_]>::first).cloned().unwrap_or(Value::UNKNOWN))
        });
        Self { walk, values, outputs: Value::object(outputs) }
    }

    pub fn outputs(&self) -> Value {
        self.outputs.clone()
    }

    /// `Ok` holds the failure of an assertion that is false.
    pub fn judge(&self, rule: &Condition) -> Result<Option<Diagnostic>, Diagnostics> {
        let (config, span) = (&self.walk.prepared.config, rule.condition.span());
        let faults = rule.expressions().into_iter().flat_map(|it| config.check_assertion(it));
        faults.collect::<Diagnostics>().or_ok(())?;
        let evaluate = |expr: &_| esker_lang::evaluate(expr, self.walk.runtime(), self);
        match judge(evaluate, rule)? {
            (Verdict::Unknown, _) => Err(Diagnostic::error("The condition's value is not known")
                .help("use `command = apply`, or give the value in a mock or an override with `override_during = plan`")
                .at(span)
                .into()),
            (_, message) => Ok(message.map(|message| {
                let left = rule.condition.compared().and_then(|left| evaluate(left).ok());
                let label =
                    left.map_or("this condition is false".into(), |it| format!("the left side is {it}"));
                Diagnostic::error("Test assertion failed").detail(message).at(span).label(label)
})),
        }
    }
}

impl Scope for Aftermath<'_> {
    fn resolve(&self, target: &Target, span: Span) -> Result<Value, Diagnostic> {
        let declared = &self.walk.prepared.config.modules[0].module.variables;
        match target {
            Target::Variable(name) if !declared.contains_key(name) => {
                self.values.resolve(target, span)
            }
            Target::Resource(id) if id.mode == Mode::Managed && id.type_name == "run" => {
                self.values.resolve(target, span)
            }
            Target::Resource(id) if id.mode == Mode::Managed && id.type_name == "output" => {
                self.outputs.get(&id.name).cloned().ok_or_else(|| {
                    Diagnostic::error(format!("The module has no output `{}`", id.name))
                        .suggest(&id.name, self.outputs.as_fields().unwrap_or_default().keys())
                        .at(span)
                })
            }
            _ => self.walk.scope(0, 0).resolve(target, span),
        }
    }

    fn function(
        &self,
        provider: &ProviderName,
        name: &str,
    ) -> Result<Box<dyn Function>, Diagnostics> {
        self.walk.scope(0, 0).function(provider, name)
    }
}
