//! A configuration as one run sees it: with the file's providers, mocks and overrides.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_value::{Diagnostic, Diagnostics, Region, Value};

use super::{Overrides, TestFile, TestRun, TestValues, Values};
use crate::config::{
    Config, Module, ModuleId, ModuleNode, Output, PassedProvider, ProviderBlock, ProviderName,
    Repetition, providers,
};
use crate::{Body, Expr, Input, Runtime, Target, evaluate};

type Blocks = BTreeMap<ProviderName, Arc<ProviderBlock>>;

impl Config {
    pub fn staged(
        &self,
        (file, run): (&TestFile, &TestRun),
        values: &TestValues,
        runtime: &Runtime,
    ) -> (Self, Diagnostics) {
        let mut errors = Diagnostics::new();
        let mut overridden = file.overrides.clone();
        // The file's overrides are for the module under test, which a helper need not resemble.
        overridden.retain(|target, _| run.helper.is_none() || self.module_with(target).is_some());
        overridden.extend(run.overrides.clone());
        for (target, given) in &mut overridden {
            errors.keep(given.evaluate(runtime, values));
            errors.extend(self.misfit(target, given));
        }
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
            root.calls.values().flat_map(|it| it.providers.values()).any(|it| it.name == *name)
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
            let ProviderBlock { body, repetition, mock, .. } = Arc::make_mut(block);
            settle_body(body, &values, runtime, &mut errors);
            if let Repetition::ForEach(expr) = repetition {
                settle(expr, &values, runtime, &mut errors);
            }
            for given in mock.iter_mut().flat_map(|mock| Arc::make_mut(mock).all_values()) {
                errors.keep(given.evaluate(runtime, &values));
            }
        }
        let (modules, providers) = with_providers(modules, &blocks, &mut errors);
        (Self { modules, providers, ignored_files: Default::default(), overridden }, errors)
    }

    /// The module that is an override's target, or declares it.
    fn module_with(&self, target: &Region) -> Option<&Module> {
        let module = &self.modules[self.module_at(&target.module)?].module;
        target.resource.iter().all(|(id, _)| module.resources.contains_key(id)).then_some(module)
    }

    fn misfit(&self, target: &Region, values: &Values) -> Option<Diagnostic> {
        let warning = match self.module_with(target) {
            Some(_) if target.resource.is_some() => return None,
            Some(module) => {
                let mut names = values.object.as_fields()?.keys().iter();
                let stray = names.find(|name| !module.outputs.contains_key(*name))?;
                Diagnostic::warning(format!("`{target}` has no output `{}`", stray.escape_debug()))
                    .suggest(stray, module.outputs.keys())
            }
            None => Diagnostic::warning(format!("There is no `{target}` to override")),
        };
        Some(warning.at(values.span))
    }

    fn copy_tree(
        &self,
        id: ModuleId,
        parent: Option<ModuleId>,
        overridden: &Overrides,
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
fn hollowed(module: &Module, Values { object, span, .. }: &Values) -> Module {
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
    let passed =
        run.providers.iter().filter_map(|(inside, PassedProvider { name: outside, span, .. })| {
            let missing = || {
                Diagnostic::error(format!("The test file has no provider `{outside}`")).at(*span)
            };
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
fn settle_body(body: &mut Body, values: &TestValues, runtime: &Runtime, errors: &mut Diagnostics) {
    body.attributes.iter_mut().for_each(|it| settle(&mut it.value, values, runtime, errors));
    body.blocks.iter_mut().for_each(|block| settle_body(&mut block.body, values, runtime, errors));
}

/// What reads `each` is left to the module, which evaluates it for each instance.
fn settle(expr: &mut Expr, values: &TestValues, runtime: &Runtime, errors: &mut Diagnostics) {
    if !expr.references().iter().any(|it| matches!(it.target, Target::EachKey | Target::EachValue))
    {
        let value = errors.keep(evaluate(expr, runtime, values));
        *expr = Expr::literal(value.unwrap_or(Value::UNKNOWN), expr.span);
    }
}
