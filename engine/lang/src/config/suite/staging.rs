//! A configuration as one run sees it: with the file's providers, mocks and overrides.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_value::{Diagnostic, Diagnostics, Region, ResourceId, Text, Value};

use super::{Override, TestFile, TestRun, TestValues, Values};
use crate::config::{
    Config, Module, ModuleId, ModuleNode, Output, ProviderBlock, ProviderName, Resource, providers,
};
use crate::{Body, Expr, Input, Runtime, evaluate};

type Blocks = BTreeMap<ProviderName, Arc<ProviderBlock>>;

impl Config {
    /// The values that an override or a mock gives to a block, whose provider is then not called.
    pub fn faked(&self, module: ModuleId, resource: &Resource) -> Option<&Values> {
        let node = &self.modules[module];
        let provider = &self.providers[*node.providers.get(&resource.provider)?];
        let mock = provider.block.as_ref().and_then(|block| block.mock.as_deref());
        if mock.is_none() && self.overridden.is_empty() {
            return None;
        }
        let key = esker_value::InstanceKey::None;
        let own =
            Region { module: (&node.path).into(), resource: Some((resource.id.clone(), key)) };
        if let Some(values) = self.overridden.get(&own) {
            return Some(values);
        }
        let overriding = mock?.overrides.iter().find(|it| it.target == own).map(|it| &it.values);
        let ty = ResourceId { name: Text::default(), ..resource.id.clone() };
        overriding.or(mock?.defaults.get(&ty))
    }

    pub fn staged(
        &self,
        (file, run): (&TestFile, &TestRun),
        values: &TestValues,
        runtime: &Runtime,
    ) -> (Self, Diagnostics) {
        let mut errors = Diagnostics::new();
        let overrides = file.overrides.iter().chain(&run.overrides);
        errors.extend(overrides.clone().filter_map(|it| self.misfit(it)));
        let overridden: BTreeMap<_, _> =
            overrides.map(|it| (it.target.clone(), it.values.clone())).collect();
        let mut modules = Vec::new();
        self.copy_tree(0, None, &overridden, &mut modules);

        // One that nothing uses may refer to a run that is yet to come.
        let mut blocks = chosen_providers(file, run, &mut errors);
        let (tried, configs) =
            with_providers(self.modules.clone(), &blocks, &mut Diagnostics::new());
        let used = tried.iter().flat_map(|node| node.providers.values()).map(|at| &configs[*at]);
        let used = used.filter(|it| it.module == 0).filter_map(|it| Some(&it.block.as_ref()?.name));
        let used: BTreeSet<&ProviderName> = used.collect();
        let root = &self.modules[0].module;
        let is_passed = |name: &ProviderName| {
            root.calls.values().flat_map(|it| it.providers.values()).any(|(it, _)| it == name)
        };
        blocks.retain(|name, _| {
            used.contains(name) || is_passed(name) || root.provider_blocks.contains_key(name)
        });
        let mut values = values.clone();
        for (name, variable) in &root.variables {
            let given = values.variables.get(name).map(|it| it.value.clone());
            if let Ok(value) = variable.finish(given, variable.span) {
                values.variables.insert(name.clone(), Input { value, origin: variable.span });
            }
        }
        for block in blocks.values_mut() {
            settle(&mut Arc::make_mut(block).body, &values, runtime, &mut errors);
        }
        let (modules, providers) = with_providers(modules, &blocks, &mut errors);
        (Self { modules, providers, ignored_files: Default::default(), overridden }, errors)
    }

    fn misfit(&self, Override { target, values }: &Override) -> Option<Diagnostic> {
        let step = |id: ModuleId, name: &Text| self.modules[id].children.get(name).copied();
        let found = target.module.iter().try_fold(0, |id, it| step(id, &it.name));
        let problem = match (found.map(|id| &self.modules[id].module), &target.resource) {
            (Some(module), Some((id, _))) if module.resources.contains_key(id) => return None,
            (Some(module), None) => {
                let mut names = values.object.as_fields()?.keys().iter();
                let stray = names.find(|name| !module.outputs.contains_key(*name))?;
                Diagnostic::warning(format!("`{target}` has no output `{}`", stray.escape_debug()))
                    .suggest(stray, module.outputs.keys())
            }
            _ => Diagnostic::error(format!("There is no `{target}` to override")),
        };
        Some(problem.at(values.span))
    }

    fn copy_tree(
        &self,
        id: ModuleId,
        parent: Option<ModuleId>,
        overridden: &BTreeMap<Region, Values>,
        copies: &mut Vec<ModuleNode>,
    ) -> ModuleId {
        let (mut node, own) = (self.modules[id].clone(), copies.len());
        node.caller = parent.zip(node.caller.map(|(_, call)| call));
        let mut children = std::mem::take(&mut node.children);
        if let Some(outputs) =
            overridden.get(&Region { module: (&node.path).into(), resource: None })
        {
            node.module = Arc::new(hollowed(&node.module, outputs));
            children.clear();
        }
        copies.push(node);
        for (name, child) in children {
            let copy = self.copy_tree(child, Some(own), overridden, copies);
            copies[own].children.insert(name, copy);
        }
        own
    }
}

/// The module with nothing but its variables, and the given outputs.
fn hollowed(module: &Module, Values { object, span }: &Values) -> Module {
    let outputs = module.outputs.iter().map(|(name, output)| {
        let value = Expr::literal(object.get(name).cloned().unwrap_or(Value::NULL), *span);
        let (preconditions, depends_on) = Default::default();
        let output = Output { value, preconditions, depends_on, ..Output::clone(output) };
        (name.clone(), Arc::new(output))
    });
    let variables = module.variables.iter().map(|(name, variable)| {
        let unchecked = crate::Variable { validations: Vec::new(), ..(**variable).clone() };
        (name.clone(), Arc::new(unchecked))
    });
    Module {
        files: module.files.clone(),
        variables: variables.collect(),
        outputs: outputs.collect(),
        required_providers: module.required_providers.clone(),
        ..Module::default()
    }
}

fn chosen_providers(file: &TestFile, run: &TestRun, errors: &mut Diagnostics) -> Blocks {
    if run.providers.is_empty() {
        return file.providers.clone();
    }
    let passed = run.providers.iter().filter_map(|(inside, (outside, span))| {
        let missing =
            || Diagnostic::error(format!("The file has no provider `{outside}`")).at(*span);
        let block = errors.keep(file.providers.get(outside).ok_or_else(missing))?;
        Some((
            inside.clone(),
            Arc::new(ProviderBlock { name: inside.clone(), ..(**block).clone() }),
        ))
    });
    passed.collect()
}

fn with_providers(
    mut modules: Vec<ModuleNode>,
    blocks: &Blocks,
    errors: &mut Diagnostics,
) -> (Vec<ModuleNode>, Vec<crate::ProviderConfig>) {
    Arc::make_mut(&mut modules[0].module).provider_blocks.extend(blocks.clone());
    let configs = providers::resolve(&mut modules, errors);
    (modules, configs)
}

/// Puts values in place of expressions, as the module knows nothing of `run`.
fn settle(body: &mut Body, values: &TestValues, runtime: &Runtime, errors: &mut Diagnostics) {
    for attribute in &mut body.attributes {
        let value = errors.keep(evaluate(&attribute.value, runtime, values));
        attribute.value = Expr::literal(value.unwrap_or(Value::UNKNOWN), attribute.value.span);
    }
    body.blocks.iter_mut().for_each(|block| settle(&mut block.body, values, runtime, errors));
}
