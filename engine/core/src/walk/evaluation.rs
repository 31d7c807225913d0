//! One evaluation of a configuration, as commands see it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use esker_lang::{Condition, ModuleId, Repetition, Resource, Runtime};
use esker_plan::{Plan, Variable, Verdict};
use esker_provider::protocol::CancellationToken;
use esker_value::function::Phase;
use esker_value::{
    Address, Diagnostic, Diagnostics, ModuleInstance, SecretFinder, Severity, Text, Type, Value,
    convert,
};
use petgraph::graph::NodeIndex;

use super::blocked::Blocked;
use super::conditions::Verdicts;
use super::ephemeral::Ephemerals;
use super::expansion::{Expansion, Instance, ModuleInstanceId};
use super::modules::ModuleInstances;
use super::policy::ErrorPolicy;
use super::repetition::Expander;
use super::scope::EvalScope;
use super::secrets::{self, SecretFinders};
use super::values::Values;
use crate::prepared::PreparedConfig;
use crate::problems::{Problems, Result};
use crate::resource::{Block, ConfiguredInstance};

/// Joins the parts of a walk, and has the steps that every command takes with a resource block.
pub(crate) struct Walk {
    pub prepared: Arc<PreparedConfig>,
    values: Values,
    expander: Expander,
    blocked: Blocked,
    verdicts: Verdicts,
    ephemerals: Ephemerals,
    finders: SecretFinders,
    problems: Problems,
}

impl Walk {
    /// A root variable that is not among `variables` is unknown.
    pub fn new(
        prepared: Arc<PreparedConfig>,
        runtime: Runtime,
        policy: ErrorPolicy,
        variables: BTreeMap<Text, Variable>,
    ) -> Self {
        Self {
            expander: Expander::new(runtime.phase),
            blocked: Blocked::new(prepared.clone()),
            verdicts: Verdicts::new(runtime.phase),
            ephemerals: Ephemerals::default(),
            finders: SecretFinders::new(&prepared.graph),
            problems: Problems::default(),
            values: Values::new(prepared.clone(), runtime, policy, variables),
            prepared,
        }
    }

    /// Evaluates again with a plan's time and variables, and goes on after errors.
    pub fn of_plan(prepared: Arc<PreparedConfig>, plan: &Plan) -> Self {
        let runtime = prepared.engine.runtime(Phase::Plan, plan.time);
        Self::new(prepared, runtime, ErrorPolicy::KeepGoing, plan.variables.clone())
    }

    pub fn runtime(&self) -> &Runtime {
        self.values.runtime()
    }

    pub fn modules(&self) -> &ModuleInstances {
        self.values.modules()
    }

    pub fn blocked(&self) -> &Blocked {
        &self.blocked
    }

    pub fn verdicts(&self) -> &Verdicts {
        &self.verdicts
    }

    pub fn ephemerals(&self) -> &Ephemerals {
        &self.ephemerals
    }

    pub fn problems(&self) -> &Problems {
        &self.problems
    }

    pub(super) fn policy(&self) -> ErrorPolicy {
        self.values.policy()
    }

    pub fn variables(&self) -> &BTreeMap<Text, Variable> {
        self.values.variables()
    }

    pub fn report(&self, problems: impl Into<Diagnostics>) {
        self.problems.report(problems);
    }

    /// Reports the errors of a result, and gives its value if it has one.
    pub fn keep<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|problems| self.report(problems)).ok()
    }

    /// Reports how a node went, and says whether the nodes after it may run.
    pub fn conclude(&self, result: Result) -> bool {
        self.keep(result).is_some() || self.policy() == ErrorPolicy::KeepGoing
    }

    /// All that has been reported, with secrets taken out.
    pub fn take_problems(&self) -> Diagnostics {
        secrets::hide(&self.values, self.problems.take())
    }

    pub fn variable_secrets(&self) -> &SecretFinder {
        self.finders.of_variables(&self.values)
    }

    pub async fn close_ephemerals(&self) {
        self.report(self.ephemerals.close().await);
    }

    /// A node's value in each instance of its module, if it has been evaluated.
    pub fn values(&self, node: NodeIndex) -> Option<&[Value]> {
        self.values.of(node)
    }

    pub(super) fn publish(&self, node: NodeIndex, values: Vec<Value>) {
        self.values.publish(node, values);
    }

    /// Makes a block's value in each module instance, once, from the objects of its instances.
    pub fn publish_block(&self, block: &Block, expansion: &Expansion, objects: &[Value]) {
        self.publish(block.node, expansion.collect(&block.resource.repetition, objects));
    }

    /// Gives a block one value in every module instance, whatever its repetition.
    pub fn publish_everywhere(&self, block: &Block, value: Value) {
        self.publish(block.node, vec![value; self.modules().addresses(block.module).len()]);
    }

    pub fn scope(&self, module: ModuleId, module_instance: ModuleInstanceId) -> EvalScope<'_> {
        EvalScope::new(&self.values, module, module_instance)
    }

    /// The scope inside one instance of a block in `module`.
    pub fn instance_scope<'a>(&'a self, module: ModuleId, instance: &'a Instance) -> EvalScope<'a> {
        EvalScope::of_instance(&self.values, module, instance)
    }

    pub fn address(&self, block: &Block, instance: &Instance) -> Address {
        let module = self.modules().addresses(block.module)[instance.module_instance].clone();
        Address { module, resource: block.resource.id.clone(), key: instance.key.clone() }
    }

    pub fn expand(&self, block: &Block) -> Result<Expansion> {
        self.expand_in(block.node, block.module, &block.resource.repetition)
    }

    /// Evaluates a node's repetition in each instance of `module`. Where the instances are not
    /// known, or the node is blocked, there is one placeholder.
    pub(super) fn expand_in(
        &self,
        node: NodeIndex,
        module: ModuleId,
        repetition: &Repetition,
    ) -> Result<Expansion> {
        let (mut expansion, mut problems) = (Expansion::default(), Diagnostics::new());
        for (id, address) in self.modules().addresses(module).iter().enumerate() {
            let instances = match self.blocked.contains(node, address) {
                true => Ok(None),
                false => self.expander.instances(&self.scope(module, id), repetition),
            };
            let instances = problems.keep(instances.map_err(|errors| within(address, errors)));
            expansion
                .add_group(instances.flatten().unwrap_or_else(|| vec![Instance::placeholder(id)]));
        }
        if self.policy() != ErrorPolicy::KeepGoing {
            return problems.or_ok(expansion);
        }
        self.report(problems);
        Ok(expansion)
    }

    /// Evaluates an instance's arguments, and has its provider validate them.
    pub async fn configure<'a>(
        &'a self,
        block: &'a Block,
        instance: &Instance,
        address: &'a Address,
    ) -> Result<ConfiguredInstance<'a>> {
        let config = self.arguments(block, instance, address)?;
        ConfiguredInstance::new(block, address, config, &self.problems).await
    }

    /// Evaluates an instance's arguments, as one object.
    pub fn arguments(
        &self,
        block: &Block,
        instance: &Instance,
        address: &Address,
    ) -> Result<Value> {
        let Block { module, resource, ty, .. } = block;
        let config = self.instance_scope(*module, instance).decode(
            &resource.body,
            &ty.schema,
            resource.span,
        );
        config.map_err(|errors| errors.map(|error| error.about(address)))
    }

    /// Reads a data source, and conceals the secrets that it repeats. `None` if it is in a `check`
    /// block and could not be read.
    pub async fn read_data(
        &self,
        block: &Block,
        configured: &ConfiguredInstance<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<Value>> {
        let read = configured
            .read_or_warn(cancel, |object| {
                self.finders.conceal_in_data(&self.values, block, object)
            })
            .await?;
        if let (None, Some(check), Some(id)) =
            (&read, &block.resource.check, self.modules().find(&configured.address.module))
        {
            let (node, scope) = (
                self.prepared.graph.modules[block.module].checks[check],
                self.scope(block.module, id),
            );
            let message = format!("{} could not be read.", configured.address);
            self.verdicts.keep_verdict(node, &scope, Verdict::Fail, Some(message));
        }
        Ok(read)
    }

    /// Evaluates preconditions or postconditions. The walk's policy says what a false one does.
    pub(super) fn require(
        &self,
        node: NodeIndex,
        scope: &EvalScope<'_>,
        noun: &str,
        conditions: &[Condition],
        subject: &dyn Display,
    ) -> Result {
        let describe = || {
            let mut problem = Diagnostic::warning(format!("A {noun} failed"));
            if self.policy() == ErrorPolicy::Strict {
                problem.severity = Severity::Error;
            }
            problem
        };
        let mut problems = self.verdicts.evaluate(node, scope, conditions, describe);
        problems.retain(|problem| problem.is_error() || self.policy() != ErrorPolicy::KeepGoing);
        self.problems.check(problems.map(|problem| problem.about(subject)))
    }

    pub fn require_preconditions(
        &self,
        block: &Block,
        instance: &Instance,
        address: &Address,
    ) -> Result {
        let conditions = &block.resource.lifecycle.preconditions;
        let scope = self.instance_scope(block.module, instance);
        self.require(block.node, &scope, "precondition", conditions, address)
    }

    pub fn require_postconditions(
        &self,
        block: &Block,
        instance: &Instance,
        address: &Address,
        object: &Value,
    ) -> Result {
        let conditions = &block.resource.lifecycle.postconditions;
        let scope = self.instance_scope(block.module, instance).with_self(None, object);
        self.require(block.node, &scope, "postcondition", conditions, address)
    }

    /// The value of a block's `prevent_destroy`, or `None` if that is not known. `module_instance`
    /// is `None` for one that is gone, in which only a constant is known.
    pub fn prevents_destroy(
        &self,
        module: ModuleId,
        resource: &Resource,
        module_instance: Option<ModuleInstanceId>,
    ) -> Option<bool> {
        let Some(expr) = &resource.lifecycle.prevent_destroy else { return Some(false) };
        let node = self.prepared.graph.modules[module].prevent_destroy.get(&resource.id)?;
        match self.values(*node).zip(module_instance) {
            Some((values, module_instance)) => values[module_instance].as_bool(),
            None => convert(&expr.constant()?, Type::BOOL).ok()?.as_bool(),
        }
    }
}

/// Names the module instance that some problems arose in, unless it is the root.
pub(super) fn within(module: &ModuleInstance, problems: Diagnostics) -> Diagnostics {
    if module.is_empty() {
        problems
    } else {
        problems.map(|it| if it.address.is_some() { it } else { it.about(module) })
    }
}
