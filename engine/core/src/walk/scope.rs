//! What a reference means at one place in the configuration.

use std::sync::Arc;

use esker_lang::{
    Body, Expr, ModuleCall, ModuleId, Place, ProviderName, Provisioner, Reference, Repetition,
    Resource, Scope, Target,
};
use esker_value::function::{Function, Phase};
use esker_value::{
    Diagnostic, Diagnostics, InstanceKey, Marks, ModuleInstance, Schema, Span, Text, Type, Value,
};

use super::expansion::{Instance, ModuleInstanceId};
use super::policy::ErrorPolicy;
use super::values::Values;
use crate::graph::{Kind, names_itself};
use crate::prepared::PreparedConfig;
use crate::problems::Result;

/// One instance of a module, and within it perhaps one instance of a block.
#[derive(Clone, Copy)]
pub(crate) struct EvalScope<'a> {
    values: &'a Values,
    module: ModuleId,
    module_instance: ModuleInstanceId,
    instance: Option<&'a Instance>,
    /// In a provisioner or a postcondition: the value of `self`, and the resource whose name
    /// means the same.
    own: Option<(Option<&'a Resource>, &'a Value)>,
    /// While validating: whether variables have the values that their module's caller gives.
    sees_arguments: bool,
}

impl<'a> EvalScope<'a> {
    pub(super) fn new(
        values: &'a Values,
        module: ModuleId,
        module_instance: ModuleInstanceId,
    ) -> Self {
        Self { values, module, module_instance, instance: None, own: None, sees_arguments: false }
    }

    /// The scope inside one instance of a block in `module`, which adds `count` and `each`.
    pub(super) fn of_instance(
        values: &'a Values,
        module: ModuleId,
        instance: &'a Instance,
    ) -> Self {
        Self { instance: Some(instance), ..Self::new(values, module, instance.module_instance) }
    }

    pub fn with_self(self, resource: Option<&'a Resource>, object: &'a Value) -> Self {
        Self { own: Some((resource, object)), ..self }
    }

    /// For a variable's validations, which judge its value as soon as that is known.
    pub fn with_arguments(self) -> Self {
        Self { sees_arguments: true, ..self }
    }

    pub fn evaluate(&self, expr: &Expr) -> Result<Value> {
        esker_lang::evaluate(expr, self.values.runtime(), self)
    }

    pub fn module(&self) -> ModuleId {
        self.module
    }

    pub fn module_instance(&self) -> ModuleInstanceId {
        self.module_instance
    }

    pub fn module_address(&self) -> &'a ModuleInstance {
        &self.values.modules().addresses(self.module)[self.module_instance]
    }

    pub fn key(&self) -> InstanceKey {
        self.instance.map(|instance| instance.key.clone()).unwrap_or_default()
    }

    pub fn lookup(&self, target: &Target, span: Span) -> Result<Value, Diagnostic> {
        self.resolve(target, span)
    }

    pub fn value_of(&self, reference: &Reference) -> Option<Value> {
        self.resolve(&reference.target, reference.span).ok()
    }

    pub fn decode(&self, body: &Body, schema: &Schema, header: Span) -> Result<Value> {
        esker_lang::decode_body(body, schema, header, self.values.runtime(), self)
    }

    /// A provisioner's arguments, as one object.
    pub fn provisioner_arguments(&self, declared: &Provisioner) -> Result<Value> {
        let arguments =
            self.decode(&declared.body, esker_provision::schema(declared.kind), declared.span)?;
        esker_provision::check(declared.kind, &arguments)
            .map_err(|error| error.at(declared.span))?;
        Ok(arguments)
    }

    /// `self`, or its resource by name, which the planner allows only where it has one instance.
    fn own_object(&self, target: &Target) -> Option<Value> {
        let (resource, object) = self.own?;
        if *target == Target::SelfObject {
            return Some(object.clone());
        }
        let resource = resource.filter(|resource| names_itself(resource, target))?;
        Some(match (&resource.repetition, &self.instance?.key) {
            (Repetition::Single | Repetition::Enabled(_), _) => object.clone(),
            (_, InstanceKey::None) => Value::UNKNOWN,
            (_, InstanceKey::Index(_)) => Value::tuple([object.clone()]),
            (_, InstanceKey::Key(key)) => Value::object([(key, object.clone())]),
        })
    }

    /// Validation also looks into blocks that will have no instances, where `var.list[0]` is fine
    /// with an empty list. So it treats a child module's variables as unknown, like the root's.
    fn masked_variable(&self, name: &Text) -> Option<Value> {
        if self.values.runtime().phase != Phase::Validate || self.sees_arguments {
            return None;
        }
        self.values.prepared().config.modules[self.module]
            .module
            .variables
            .get(name)
            .map(|it| it.unknown())
    }

    fn node_value(&self, target: &Target, span: Span) -> Result<Option<Value>, Diagnostic> {
        let PreparedConfig { config, graph, .. } = self.values.prepared();
        let Some(node) = graph.target(config, self.module, target) else { return Ok(None) };
        let Some(values) = self.values.of(node) else { return Ok(None) };
        let Target::ModuleOutput { call, key, output } = target else {
            return Ok(values.get(self.module_instance).cloned());
        };
        let child = graph.nodes[node].module;
        let Some(expansion) = self.values.modules().expansion(child) else { return Ok(None) };
        if !expansion.is_known(self.module_instance) {
            return Ok(Some(Value::UNKNOWN));
        }
        let is_output = matches!(graph.nodes[node].kind, Kind::Output(_));
        let read = |at: usize| values[if is_output { at } else { self.module_instance }].clone();
        if let Some(summary) = expansion.summary(self.module_instance, target, read) {
            return Ok(Some(summary));
        }
        let repetition = &config.modules[self.module].module.calls[call].repetition;
        let instance = |key: &InstanceKey| {
            let key = as_key_of(repetition, key);
            let missing = || match repetition {
                Repetition::Enabled(_) => {
                    Diagnostic::error(format!("`module.{call}` is null, because it is not enabled"))
                        .help(format!(
                            "guard the reference, as in `try(module.{call}.{output}, null)`"
                        ))
                        .at(span)
                }
                _ => Diagnostic::error(format!("`module.{call}` has no instance {key}")).at(span),
            };
            expansion.position(self.module_instance, &key).ok_or_else(missing)
        };
        if is_output {
            return Ok(Some(values[instance(key)?].clone()));
        }
        let whole = &values[self.module_instance];
        let found = match (repetition, key) {
            // What looks like an output is an instance's key, written as a name.
            (Repetition::ForEach(_), InstanceKey::None) => {
                instance(&InstanceKey::Key(output.clone()))?;
                whole.get(output).cloned()
            }
            // What looks like a key is an output, written as a string.
            (Repetition::Single | Repetition::Enabled(_), InstanceKey::Key(name)) => {
                whole.get(name).and_then(|value| {
                    let part = if value.is_unknown() {
                        Some(Value::UNKNOWN)
                    } else {
                        value.get(output).cloned()
                    };
                    part.map(|part| part.with_marks(value.marks()))
                })
            }
            // The loader has reported it, unless `try` or `can` is there to catch it.
            _ => None,
        };
        let missing =
            || Diagnostic::error(format!("`module.{call}{key}` has no `{output}`")).at(span);
        found.ok_or_else(missing).map(Some)
    }
}

/// Converts a literal key as an index does: `[0]` also finds the key "0", and `["0"]` the index.
fn as_key_of(repetition: &Repetition, key: &InstanceKey) -> InstanceKey {
    match (repetition, key) {
        (Repetition::Count(_), InstanceKey::Key(text)) => {
            text.parse().map_or(key.clone(), InstanceKey::Index)
        }
        (Repetition::ForEach(_), InstanceKey::Index(index)) => {
            InstanceKey::Key(Text::from(index.to_string()))
        }
        _ => key.clone(),
    }
}

impl Scope for EvalScope<'_> {
    /// A function does not depend on a provider's settings, so every alias has the same ones.
    fn function(&self, named: &ProviderName, name: &str) -> Result<Box<dyn Function>, Diagnostics> {
        let provider = &named.local_name;
        let PreparedConfig { config, engine, .. } = self.values.prepared();
        let module = &config.modules[self.module].module;
        let required = module.required_providers.get(provider).ok_or_else(|| {
            Diagnostic::error(format!("This module does not require a provider `{provider}`"))
                .help("add it to `required_providers`, and run `esker init`")
        })?;
        let is_passed = |(_, call): &(_, Arc<ModuleCall>)| call.providers.contains_key(named);
        if named.alias.is_some()
            && !module.provider_blocks.contains_key(named)
            && !required.configuration_aliases.contains(named)
            && !config.modules[self.module].caller.as_ref().is_some_and(is_passed)
        {
            let error = Diagnostic::error(format!("There is no provider configuration `{named}`"));
            return Err(error.help(format!("write `provider::{provider}::{name}(…)`")).into());
        }
        engine.provider(&engine.source_in(module, provider))?.function(name)
    }

    /// What has `self` runs between the operations of its own block, which may write files.
    fn place(&self) -> Option<Place> {
        let is_plain = self.own.is_none() && !self.sees_arguments;
        is_plain.then_some(Place { module: self.module, instance: self.module_instance })
    }

    fn resolve(&self, target: &Target, span: Span) -> Result<Value, Diagnostic> {
        let key = |ty| self.instance.map(|instance| instance.key_value(ty));
        let found = match target {
            _ if let Some(object) = self.own_object(target) => Some(object),
            Target::Variable(name) if let Some(value) = self.masked_variable(name) => Some(value),
            Target::CountIndex => key(Type::NUMBER),
            Target::EachKey => key(Type::STRING),
            Target::EachValue => self.instance.map(|instance| instance.value.clone()),
            Target::PathModule => {
                Some(self.values.prepared().config.modules[self.module].dir.as_str().into())
            }
            Target::PathRoot => Some(self.values.prepared().config.modules[0].dir.as_str().into()),
            Target::PathCwd => Some(self.values.runtime().environment.path_cwd().into()),
            Target::Workspace => Some(self.values.prepared().workspace.clone().into()),
            Target::Applying => {
                let is_applying = match self.values.runtime().phase {
                    Phase::Validate => Value::unknown_not_null(Type::BOOL),
                    phase => (phase == Phase::Apply).into(),
                };
                Some(is_applying.with_marks(Marks::EPHEMERAL))
            }
            _ => self.node_value(target, span)?,
        };
        match found {
            Some(value) => Ok(value),
            // What it refers to has failed or is not declared, and has been reported.
            None if self.values.policy() == ErrorPolicy::KeepGoing => Ok(Value::UNKNOWN),
            None => Err(Diagnostic::error(format!("`{target}` has no value here")).at(span)),
        }
    }
}
