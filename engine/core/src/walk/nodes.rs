//! The nodes that every command treats alike: modules, variables, locals, outputs, checks,
//! providers and ephemeral resources.

use std::borrow::Cow;
use std::sync::Arc;

use esker_lang::{Check, Expr, ModuleId, Output, Resource, Variable};
use esker_plan::Subject;

use esker_value::function::Phase;
use esker_value::{Diagnostic, Diagnostics, Marks, Names, Span, Symbol, Value};
use petgraph::graph::NodeIndex;

use super::evaluation::{Walk, within};
use super::expansion::{Expansion, Instance, ModuleInstanceId};
use super::imports::check_import;
use super::policy::ErrorPolicy;
use super::providers::{ProviderSetup, block_for};
use super::repetition::plain_switch;
use crate::graph::{Kind, Node};
use crate::problems::Result;

use crate::resource::Block;

/// Evaluates a node that is no resource or data source, and publishes its values.
pub(crate) async fn evaluate_node(walk: &Walk, node: NodeIndex) -> Result {
    let Node { module, kind } = &walk.prepared.graph.nodes[node];
    let it = NodeEvaluator { walk, node, module: *module };
    match kind {
        Kind::Expand => it.expand_module(),
        Kind::Finish => {
            it.finish_module();
            Ok(())
        }
        Kind::Variable(variable) => it.in_each_module_instance(|id| it.variable(id, variable)),
        Kind::Validate(variable) => {
            it.in_each_module_instance(|id| it.validate_variable(id, variable))
        }
        Kind::Local(local) => {
            it.in_each_module_instance(|id| walk.scope(*module, id).evaluate(&local.value))
        }
        Kind::Output(output) => it.in_each_module_instance(|id| it.output(id, output)),
        Kind::PreventDestroy(resource) => match &resource.lifecycle.prevent_destroy {
            Some(expr) => it.in_each_module_instance(|id| it.prevent_destroy(id, expr)),
            None => Ok(()),
        },
        Kind::Check(check) => it.in_each_module_instance(|id| it.check(id, check)),
        // A plan evaluates it together with its resource.
        Kind::Import(import) if walk.runtime().phase == Phase::Validate => {
            check_import(walk, import).await
        }
        Kind::Import(_) => Ok(()),
        Kind::Provider(id) => ProviderSetup::new(walk, *id).run().await,
        Kind::Ephemeral(resource) => it.ephemeral(resource).await,
        // Its provider or its type is missing, which has been reported.
        Kind::Resource(_) => Ok(()),
    }
}

#[derive(Clone, Copy)]
struct NodeEvaluator<'a> {
    walk: &'a Walk,
    node: NodeIndex,
    module: ModuleId,
}

impl NodeEvaluator<'_> {
    fn in_each_module_instance(
        self,
        evaluate: impl Fn(ModuleInstanceId) -> Result<Value>,
    ) -> Result {
        let Self { walk, node, module } = self;
        let mut problems = Diagnostics::new();
        let values = walk.modules().addresses(module).iter().enumerate().map(|(id, address)| {
            if walk.blocked().contains(node, address) {
                return Value::UNKNOWN;
            }
            problems
                .keep(evaluate(id).map_err(|errors| within(address, errors)))
                .unwrap_or(Value::UNKNOWN)
        });
        walk.publish(node, values.collect());
        problems.or_ok(())
    }

    fn expand_module(self) -> Result {
        let Self { walk, node, module } = self;
        let expansion = match &walk.prepared.config.modules[module].caller {
            None => Expansion::of_root(),
            Some((parent, call)) => walk
                .expand_in(node, *parent, &call.repetition)
                .map_err(|errors| errors.map(|error| error.or_at(call.span)))?,
        };
        walk.modules().set(module, expansion);
        Ok(())
    }

    fn finish_module(self) {
        let Self { walk, node, module } = self;
        let declared = &walk.prepared.config.modules[module];
        let (Some((_, call)), Some(expansion)) =
            (&declared.caller, walk.modules().expansion(module))
        else {
            return;
        };
        let names = Names::new(&declared.module.outputs.keys().cloned().collect::<Vec<_>>());
        let nodes = &walk.prepared.graph.modules[module].outputs;
        let outputs: Vec<Option<&[Value]>> =
            names.iter().map(|name| walk.values(nodes[name])).collect();
        let instance = |id: ModuleInstanceId| {
            let values = outputs
                .iter()
                .map(|values| values.map_or(Value::UNKNOWN, |values| values[id].clone()));
            Value::object_of(names, values.collect())
        };
        let instances: Vec<Value> = (0..expansion.instances.len()).map(instance).collect();
        walk.publish(node, expansion.collect(&call.repetition, &instances));
    }

    fn variable(self, id: ModuleInstanceId, variable: &Variable) -> Result<Value> {
        let walk = self.walk;
        let Some((parent, call, instance)) = walk.modules().caller(self.module, id) else {
            return Ok(match walk.variables().get(&variable.name) {
                Some(given) => {
                    if given.origin.is_some() {
                        self.warn_if_deprecated(0, variable, &given.value, variable.span);
                    }
                    given.value.clone()
                }
                None if walk.runtime().revision.is_some() => {
                    let placeholder = Value::UNKNOWN.with_symbol(Symbol::of(&variable.name));
                    variable.finish(Some(placeholder), variable.span)?
                }
                None => variable.unknown(),
            });
        };
        Ok(match call.arguments.get(&variable.name) {
            Some(expr) => {
                let given = walk.instance_scope(parent, instance).evaluate(expr)?;
                self.warn_if_deprecated(parent, variable, &given, expr.span());
                walk.runtime().assign(variable, given, expr.span())?
            }
            // The loader has reported that it is missing.
            None if variable.default.is_none() => Value::UNKNOWN,
            None => variable.finish(None, call.span)?,
        })
    }

    /// A module that wraps another passes on every variable, so a null does not count.
    fn warn_if_deprecated(self, caller: ModuleId, variable: &Variable, given: &Value, span: Span) {
        let Some(advice) = &variable.deprecated else { return };
        let is_set = match self.walk.runtime().phase {
            Phase::Validate => !given.is_null() && !given.is_unknown(),
            phase => phase == Phase::Plan && !given.is_null(),
        };
        if is_set && !self.walk.prepared.config.ignores_deprecations(caller) {
            let warning =
                Diagnostic::warning(format!("The variable `{}` is deprecated", variable.name));
            self.walk.report(warning.detail(advice.as_str()).at(span));
        }
    }

    fn validate_variable(self, id: ModuleInstanceId, variable: &Variable) -> Result<Value> {
        let (Self { walk, node, module }, name) = (self, &variable.name);
        let describe = || {
            let error = Diagnostic::error(format!("The value of `var.{name}` is not valid"));
            match &walk.prepared.config.modules[module].caller {
                Some((_, call)) => match call.arguments.get(name) {
                    Some(argument) => error.also(argument.span(), "the value is given here"),
                    None => error,
                },
                None => match walk.variables().get(name).and_then(|given| given.origin.as_ref()) {
                    Some(origin) => error.help(format!("the value comes from {origin}")),
                    None => error,
                },
            }
        };
        let scope = walk.scope(module, id).with_arguments();
        walk.verdicts().evaluate(node, &scope, &variable.validations, describe).or_ok(Value::NULL)
    }

    fn output(self, id: ModuleInstanceId, output: &Output) -> Result<Value> {
        let Self { walk, node, module } = self;
        let scope = walk.scope(module, id);
        if let Some(faked) = walk.prepared.config.faked_outputs(scope.module_address()) {
            let value = faked.object.get(&output.name).cloned().unwrap_or(Value::NULL);
            return Ok(if output.sensitive { value.with_marks(Marks::SENSITIVE) } else { value });
        }
        if !output.preconditions.is_empty() {
            let name = Subject::Output(output.name.clone()).within(scope.module_address());
            walk.require(node, &scope, "precondition", &output.preconditions, &name)?;
        }
        let mut value = output.converted(scope.evaluate(&output.value)?)?;
        if module == 0 {
            value = value.with_stored_numbers();
        }
        if output.ephemeral {
            value = value.with_marks(Marks::EPHEMERAL);
        } else if value.deep_marks().is_ephemeral() {
            let summary = format!("The output `{}` cannot take an ephemeral value", output.name);
            let help = match module {
                0 => {
                    "root module outputs are stored in the state, so wrap the value in `ephemeralasnull(…)`"
                }
                _ => "add `ephemeral = true` to the output",
            };
            return Err(Diagnostic::error(summary).at(output.value.span()).help(help).into());
        }
        // As with a variable, only the plan can tell which blocks will use a module's constant.
        if module != 0 && walk.runtime().phase == Phase::Validate && !value.is_unknown() {
            value = Value::UNKNOWN.with_marks(value.marks());
        }
        if output.sensitive {
            return Ok(value.with_marks(Marks::SENSITIVE));
        }
        // With every variable unknown, more can seem sensitive than will be.
        let is_certain = walk.runtime().phase != Phase::Validate || value.marks().is_sensitive();
        if module == 0 && is_certain && value.deep_marks().is_sensitive() {
            return Err(Diagnostic::error(format!(
                "The output `{}` would show a sensitive value",
                output.name
            ))
            .at(output.value.span())
            .help("add `sensitive = true` to the output, or wrap the value in `nonsensitive(…)`")
            .into());
        }
        Ok(value)
    }

    /// A failed assertion is a warning. If the check's data source could not be read, none is tried.
    fn check(self, id: ModuleInstanceId, check: &Check) -> Result<Value> {
        let (walk, scope) = (self.walk, self.walk.scope(self.module, id));
        if walk.verdicts().has_failed(self.node, id) {
            return Ok(Value::NULL);
        }
        let name = Subject::Check(check.name.clone()).within(scope.module_address());
        let describe = || Diagnostic::warning(format!("An assertion of {name} failed"));
        let mut problems = walk.verdicts().evaluate(self.node, &scope, &check.assertions, describe);
        problems.retain(|problem| problem.is_error() || walk.policy() != ErrorPolicy::KeepGoing);
        walk.problems().check(problems).map(|()| Value::NULL)
    }

    fn prevent_destroy(self, id: ModuleInstanceId, expr: &Expr) -> Result<Value> {
        let value = self.walk.scope(self.module, id).evaluate(expr)?;
        let switch = plain_switch("prevent_destroy", &value);
        Ok(switch.map_err(|error| error.at(expr.span()))?.map_or(Value::UNKNOWN, Value::from))
    }

    async fn ephemeral(self, resource: &Arc<Resource>) -> Result {
        let Self { walk, node, module } = self;
        let prepared = &walk.prepared;
        // A missing provider or type has been reported.
        let Some(ty) = prepared.providers.of_block(&prepared.config, module, resource) else {
            return Ok(());
        };
        let block = Block { node, module, resource: resource.clone(), ty: ty.clone() };
        let (expansion, mut objects) = (walk.expand(&block)?, Vec::new());
        for instance in &expansion.instances {
            objects.push(Box::pin(self.open_ephemeral(&block, instance)).await?);
        }
        // The marks are on each instance, so that `for_each` can go over them all.
        let values = expansion.collect(&resource.repetition, &objects).into_iter();
        let marked = |value: Value| match value.is_unknown() && !resource.repetition.has_keys() {
            true => value.with_marks(Marks::EPHEMERAL),
            false => value,
        };
        walk.publish(node, values.map(marked).collect());
        Ok(())
    }

    async fn open_ephemeral(self, block: &Block, instance: &Instance) -> Result<Value> {
        let (walk, address) = (self.walk, self.walk.address(block, instance));
        let is_real = walk.modules().is_real(block.module, instance);
        let block = &*if is_real {
            block_for(walk, block, instance, &address)?
        } else {
            Cow::Borrowed(block)
        };
        let ty = &block.ty;
        walk.require_preconditions(block, instance, &address)?;
        let configured = walk.configure(block, instance, &address).await?;
        let is_ready = matches!(walk.runtime().phase, Phase::Plan | Phase::Apply)
            && walk.runtime().revision.is_none()
            && ty.connection().is_ok()
            && !walk.ephemerals().is_postponed(block.node)
            && is_real
            && !(configured.config.has_unknown() || ty.settings().has_unknown());
        let object = match is_ready {
            true => walk.ephemerals().open(block, &configured).await?,
            false => Value::unknown(ty.schema.ty()),
        };
        let object = object.with_marks(Marks::EPHEMERAL);
        walk.require_postconditions(block, instance, &address, &object).map(|()| object)
    }
}
