//! The nodes that every command treats alike: modules, variables, locals, outputs and providers.

use esker_lang::{Body, ModuleId, Output, Variable};
use esker_plan::Subject;
use esker_provider::protocol::ConfigureRequest;
use esker_value::function::Phase;
use esker_value::{Diagnostic, Diagnostics, Marks, ModuleInstance, Names, Source, Symbol, Value};
use petgraph::graph::NodeIndex;

use super::{Expansion, ModuleCopies, Visited, Walk};
use crate::graph::{Kind, Node};
use crate::resource::locate;

impl Walk {
    /// Visits a node that is no resource.
    pub async fn visit(&self, node: NodeIndex) -> Visited {
        let Node { module, kind } = &self.setting.graph.nodes[node];
        let module = *module;
        match kind {
            Kind::Expand => self.expand_module(node, module),
            Kind::Finish => {
                self.finish_module(node, module);
                Ok(())
            }
            Kind::Variable(variable) => {
                self.in_each_copy(node, |copy| self.variable(module, copy, variable))
            }
            Kind::Validate(variable) => {
                self.in_each_copy(node, |copy| self.validate_variable(node, copy, variable))
            }
            Kind::Local(local) => {
                self.in_each_copy(node, |copy| self.place(module, copy).evaluate(&local.value))
            }
            Kind::Output(output) => self.in_each_copy(node, |copy| self.output(node, copy, output)),
            Kind::Guard(resource) => match &resource.lifecycle.prevent_destroy {
                Some(expr) => self.in_each_copy(node, |copy| self.guard(module, copy, expr)),
                None => Ok(()),
            },
            Kind::Check(check) => self.in_each_copy(node, |copy| self.assert(node, copy, check)),
            // A plan evaluates it together with its resource.
            Kind::Import(import) if self.runtime.phase == Phase::Validate => {
                self.imports(import).map(drop)
            }
            Kind::Import(_) => Ok(()),
            Kind::Provider(slot) => self.configure(module, *slot).await,
            Kind::Ephemeral(resource) => self.open(node, resource).await,
            // Its provider or its type is missing, which has been reported.
            Kind::Resource(_) => Ok(()),
        }
    }

    fn in_each_copy(&self, node: NodeIndex, evaluate: impl Fn(usize) -> Visited<Value>) -> Visited {
        let mut problems = Diagnostics::new();
        let copies = self.copies(self.setting.graph.nodes[node].module).iter().enumerate();
        let values = copies.map(|(copy, address)| {
            if self.is_held_up(node, address) {
                return Value::UNKNOWN;
            }
            problems
                .keep(evaluate(copy).map_err(|errors| within(address, errors)))
                .unwrap_or(Value::UNKNOWN)
        });
        self.publish(node, values.collect());
        problems.or_ok(())
    }

    fn expand_module(&self, node: NodeIndex, module: ModuleId) -> Visited {
        let copies = match &self.setting.config.modules[module].caller {
            None => ModuleCopies {
                expansion: Expansion::of_root(),
                addresses: vec![ModuleInstance::root()],
            },
            Some((parent, call)) => {
                let expansion = self.expand_in(node, *parent, &call.repetition);
                let expansion =
                    expansion.map_err(|errors| errors.map(|error| error.or_at(call.span)))?;
                let parents = self.copies(*parent);
                let members = expansion.members.iter();
                let addresses = members
                    .map(|it| parents[it.copy].child(call.name.clone(), it.key.clone()))
                    .collect();
                ModuleCopies { expansion, addresses }
            }
        };
        self.modules[module].get_or_init(|| copies);
        Ok(())
    }

    fn finish_module(&self, node: NodeIndex, module: ModuleId) {
        let declared = &self.setting.config.modules[module];
        let (Some((_, call)), Some(copies)) = (&declared.caller, self.modules[module].get()) else {
            return;
        };
        let names = Names::new(&declared.module.outputs.keys().cloned().collect::<Vec<_>>());
        let nodes = &self.setting.graph.modules[module].outputs;
        let outputs: Vec<Option<&[Value]>> =
            names.iter().map(|name| self.values(nodes[name])).collect();
        let instance = |copy: usize| {
            let values = outputs
                .iter()
                .map(|values| values.map_or(Value::UNKNOWN, |values| values[copy].clone()));
            Value::object_of(names, values.collect())
        };
        let instances: Vec<Value> = (0..copies.addresses.len()).map(instance).collect();
        self.publish(node, copies.expansion.collect(&call.repetition, &instances));
    }

    fn variable(&self, module: ModuleId, copy: usize, variable: &Variable) -> Visited<Value> {
        let (Some((parent, call)), Some(copies)) =
            (&self.setting.config.modules[module].caller, self.modules[module].get())
        else {
            return Ok(match self.variables.get(&variable.name) {
                Some(given) => given.value.clone(),
                None if self.runtime.revision.is_some() => {
                    let placeholder = Value::UNKNOWN.with_symbol(Symbol::of(&variable.name));
                    variable.finish(Some(placeholder), variable.span)?
                }
                None => variable.unknown(),
            });
        };
        Ok(match call.arguments.get(&variable.name) {
            Some(expr) => {
                let given =
                    self.place_of(*parent, &copies.expansion.members[copy]).evaluate(expr)?;
                variable.finish(Some(given), expr.span())?
            }
            // The loader has reported that it is missing.
            None if variable.default.is_none() => Value::UNKNOWN,
            None => variable.finish(None, call.span)?,
        })
    }

    fn validate_variable(
        &self,
        node: NodeIndex,
        copy: usize,
        variable: &Variable,
    ) -> Visited<Value> {
        let (module, name) = (self.setting.graph.nodes[node].module, &variable.name);
        let describe = || {
            let error = Diagnostic::error(format!("The value of `var.{name}` is not valid"));
            match &self.setting.config.modules[module].caller {
                Some((_, call)) => match call.arguments.get(name) {
                    Some(argument) => error.also(argument.span(), "the value is given here"),
                    None => error,
                },
                None => match self.variables.get(name).and_then(|given| given.origin.as_ref()) {
                    Some(origin) => error.help(format!("the value comes from {origin}")),
                    None => error,
                },
            }
        };
        let place = self.place(module, copy).with_arguments();
        self.failures(node, &place, &variable.validations, describe).or_ok(Value::NULL)
    }

    fn output(&self, node: NodeIndex, copy: usize, output: &Output) -> Visited<Value> {
        let module = self.setting.graph.nodes[node].module;
        let place = self.place(module, copy);
        if !output.preconditions.is_empty() {
            let name = Subject::Output(output.name.clone()).within(&self.copies(module)[copy]);
            self.require(node, &place, ("precondition", &output.preconditions), &name)?;
        }
        let mut value = place.evaluate(&output.value)?;
        if module == 0 {
            value = value.with_stored_numbers();
        }
        if output.ephemeral {
            value = value.with_marks(Marks::EPHEMERAL);
        } else if value.deep_marks().is_ephemeral() {
            let summary = format!("The output `{}` cannot take an ephemeral value", output.name);
            let help = match module {
                0 => "it would be stored, so wrap the value in `ephemeralasnull(…)`",
                _ => "add `ephemeral = true` to the output",
            };
            return Err(Diagnostic::error(summary).at(output.value.span()).help(help).into());
        }
        // As with a variable, only the plan can tell which blocks will use a module's constant.
        if module != 0 && self.runtime.phase == Phase::Validate && !value.is_unknown() {
            value = Value::UNKNOWN.with_marks(value.marks());
        }
        if output.sensitive {
            return Ok(value.with_marks(Marks::SENSITIVE));
        }
        // With every variable unknown, more can seem sensitive than will be.
        let is_certain = self.runtime.phase != Phase::Validate || value.marks().is_sensitive();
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

    async fn configure(&self, module: ModuleId, slot: usize) -> Visited {
        let (declared, slot) =
            (self.setting.config.providers.get(slot), &self.setting.providers.slots[slot]);
        let Some(provider) = &slot.provider else { return Ok(()) };
        let block = declared.and_then(|declared| declared.block.as_ref());
        let connects = matches!(self.runtime.phase, Phase::Plan | Phase::Apply);
        // A module on its own is valid without the settings that its caller will give.
        if block.map_or(!connects, |block| block.mock.is_some()) {
            return Ok(());
        }
        let empty = Body::default();
        let body = block.map_or(&empty, |block| &block.body);
        let header =
            declared.map_or_else(|| Source::setting("the state", "").span(0..0), |it| it.span);
        let about = |problems: Diagnostics| problems.map(|problem| problem.about(&slot.address));
        let schema = provider.settings_schema().await.map_err(about)?;
        let settings = self.place(module, 0).decode(body, &schema, header).map_err(about)?;
        let secrets = schema.block.mark_secrets(settings.clone());
        let located = |problems| about(locate(problems, Some((body, header)), &[&secrets]));
        self.check(located(provider.validate_settings(&settings).await))?;
        if connects {
            log::debug!("configuring {}", slot.address);
            let bare = settings.unmarked_deep();
            let request = ConfigureRequest::new(&slot.address, &bare, &self.runtime.environment);
            let connection = match self.runtime.revision {
                Some(_) => provider.configure_offline(request).await,
                None => provider.configure(request).await,
            };
            let connection = connection.map_err(located)?;
            self.report(located(connection.warnings()));
            slot.connect(connection, secrets);
        }
        Ok(())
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
