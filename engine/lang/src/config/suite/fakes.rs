//! Mocks and overrides: the values that a test gives in place of a provider's or a module's.

use std::collections::BTreeMap;

use esker_value::{
    Address, Diagnostic, Diagnostics, Environment, InstanceKey, Mode, ModuleInstance, ModuleStep,
    Region, ResourceId, Span, Text, Value,
};

use super::reading::{file_names, read_body};
use crate::config::Config;
use crate::config::arguments::{Arguments, labels};
use crate::config::module::declare;
use crate::config::refactoring::region;
use crate::syntax::parse_mock_json;
use crate::{Block, Expr, Runtime, Scope, evaluate};

/// What a `mock_provider` block gives to computed attributes.
#[derive(Clone)]
pub struct Mock {
    /// For each type, by an id with an empty name.
    defaults: BTreeMap<ResourceId, Values>,
    overrides: Overrides,
    /// For all other types. It has no values.
    rest: Values,
}

/// An object of values for computed attributes, or for a module's outputs.
#[derive(Clone)]
pub struct Values {
    /// Empty until a run evaluates `expr`.
    pub object: Value,
    expr: Option<Expr>,
    /// Whether a plan knows them already. Otherwise what is computed is unknown until apply.
    pub is_for_plan: bool,
    pub span: Span,
}

/// By their targets. A target with no key stands for all instances.
pub(in crate::config) type Overrides = BTreeMap<Region, Values>;

impl Values {
    fn none(is_for_plan: bool, span: Span) -> Self {
        Self { object: Value::object(Vec::<(Text, Value)>::new()), expr: None, is_for_plan, span }
    }

    /// `is_for_plan` holds unless the block has `override_during`.
    fn decode(mut arguments: Arguments<'_>, name: &'static str, is_for_plan: bool) -> Self {
        let expr = arguments.take(name);
        let span = expr.as_ref().map_or(arguments.span, |expr| expr.span);
        let values = Self { expr, ..Self::none(during_plan(&mut arguments, is_for_plan), span) };
        arguments.finish();
        values
    }

    pub(super) fn evaluate(
        &mut self,
        runtime: &Runtime,
        scope: &dyn Scope,
    ) -> Result<(), Diagnostics> {
        let Some(expr) = &self.expr else { return Ok(()) };
        let object = evaluate(expr, runtime, scope)?.unmarked_deep();
        if object.as_fields().is_none() {
            return Err(Diagnostic::error("The values of a mock or an override must be an object")
                .at(expr.span)
                .into());
        }
        self.object = object;
        Ok(())
    }
}

fn during_plan(arguments: &mut Arguments<'_>, by_default: bool) -> bool {
    match by_default {
        true => !arguments.choice("override_during", "plan", "apply"),
        false => arguments.choice("override_during", "apply", "plan"),
    }
}

/// The `override_*` blocks of a file, a run or a mock.
pub(super) fn overrides(
    arguments: &mut Arguments<'_>,
    takes_modules: bool,
    is_for_plan: bool,
) -> Overrides {
    let kinds = [
        ("override_resource", Some(Mode::Managed), "values", "a resource"),
        ("override_data", Some(Mode::Data), "values", "a data source"),
        ("override_module", None, "outputs", "a module"),
    ];
    let mut all = Overrides::new();
    for (type_name, mode, argument, noun) in kinds {
        let is_allowed = mode.is_some() || takes_modules;
        for block in is_allowed.then(|| arguments.plain_blocks(type_name)).into_iter().flatten() {
            let mut inner = Arguments::new(block, arguments.errors);
            let expr = inner.required("target");
            let values = Values::decode(inner, argument, is_for_plan);
            let declared = region(&expr, "target").and_then(|target| {
                if target.resource.as_ref().map(|(id, _)| id.mode) != mode {
                    return Err(Diagnostic::error(format!("`{type_name}` must target {noun}"))
                        .at(expr.span));
                }
                declare(&mut all, "override of", target, values, |it| it.span)
            });
            arguments.errors.keep(declared);
        }
    }
    all
}

impl Mock {
    /// `block` is what is left of a `mock_provider` block without its `alias` and `for_each`.
    pub(super) fn decode(
        block: Block,
        is_for_plan: bool,
        environment: &Environment,
        errors: &mut Diagnostics,
    ) -> Self {
        let mut arguments = Arguments::new(block, errors);
        let rest = Values::none(is_for_plan, arguments.span);
        let mut mock = Self { defaults: BTreeMap::new(), overrides: Overrides::new(), rest };
        let (is_for_plan, source) =
            (during_plan(&mut arguments, is_for_plan), arguments.text("source"));
        let mut shared = mock.clone();
        mock.add(arguments, is_for_plan);
        if let Some((folder, span)) = source {
            let added = shared.add_folder(environment, &folder, is_for_plan, errors);
            errors.keep(added.map_err(|error| error.at(span)));
        }
        // What the block itself says comes before what its `source` says.
        shared.defaults.extend(mock.defaults);
        shared.overrides.extend(mock.overrides);
        shared
    }

    fn add_folder(
        &mut self,
        environment: &Environment,
        folder: &str,
        is_for_plan: bool,
        errors: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let names = file_names(environment, folder).map_err(|error| {
            Diagnostic::error(format!("Cannot open the folder `{folder}`: {error}"))
                .help("`source` is a folder of .tfmock.hcl files, relative to the root module")
        })?;
        for name in
            names.iter().filter(|it| it.ends_with(".tfmock.hcl") || it.ends_with(".tfmock.json"))
        {
            if let Some(whole) = errors.keep(read_body(environment, name, "mock", parse_mock_json))
            {
                self.add(Arguments::new(whole, errors), is_for_plan);
            }
        }
        Ok(())
    }

    fn add(&mut self, mut arguments: Arguments<'_>, is_for_plan: bool) {
        for (target, values) in overrides(&mut arguments, false, is_for_plan) {
            arguments.errors.keep(declare(
                &mut self.overrides,
                "override of",
                target,
                values,
                |it| it.span,
            ));
        }
        for (type_name, mode) in [("mock_resource", Mode::Managed), ("mock_data", Mode::Data)] {
            for block in arguments.blocks(type_name) {
                let Some([type_name]) = arguments.errors.keep(labels(&block, ["TYPE"])) else {
                    continue;
                };
                let values = Values::decode(
                    Arguments::new(block, arguments.errors),
                    "defaults",
                    is_for_plan,
                );
                let id = ResourceId { mode, type_name, name: Text::default() };
                arguments
                    .errors
                    .keep(declare(&mut self.defaults, "mock", id, values, |it| it.span));
            }
        }
        arguments.finish();
    }

    pub(super) fn all_values(&mut self) -> impl Iterator<Item = &mut Values> {
        self.defaults.values_mut().chain(self.overrides.values_mut())
    }
}

fn key_fits(target: &InstanceKey, key: &InstanceKey) -> bool {
    *target == InstanceKey::None || target == key
}

fn steps_fit(target: &[ModuleStep], steps: &[ModuleStep]) -> bool {
    target.len() == steps.len()
        && target.iter().zip(steps).all(|(a, b)| a.name == b.name && key_fits(&a.key, &b.key))
}

/// Of several that fit, one with a key sorts last, and so comes first here.
fn of_resource<'a>(overrides: &'a Overrides, address: &Address) -> Option<&'a Values> {
    let fits = |Region { module, resource }: &Region| {
        resource
            .as_ref()
            .is_some_and(|(id, key)| *id == address.resource && key_fits(key, &address.key))
            && steps_fit(module, &address.module)
    };
    overrides.iter().rfind(|(target, _)| fits(target)).map(|(_, values)| values)
}

impl Config {
    /// What an override or a mock gives to an object, whose provider is then not called.
    /// `provider` is a position in [`Config::providers`].
    pub fn faked(&self, provider: usize, address: &Address) -> Option<Values> {
        let mock = self.providers.get(provider).and_then(|it| it.block.as_ref()?.mock.as_deref());
        if mock.is_none() && self.overridden.is_empty() {
            return None;
        }
        let of_mock = mock.map(|mock| {
            let ty = ResourceId { name: Text::default(), ..address.resource.clone() };
            of_resource(&mock.overrides, address).or(mock.defaults.get(&ty)).unwrap_or(&mock.rest)
        });
        of_resource(&self.overridden, address).or(of_mock).cloned().or_else(|| {
            let mut around = (1..=address.module.len()).map(|depth| address.module.prefix(depth));
            Some(Values::none(true, around.find_map(|it| self.faked_outputs(&it))?.span))
        })
    }

    /// The outputs that an override gives to one instance of a module.
    pub fn faked_outputs(&self, module: &ModuleInstance) -> Option<&Values> {
        let fits = |target: &Region| target.resource.is_none() && steps_fit(&target.module, module);
        self.overridden.iter().rfind(|(target, _)| fits(target)).map(|(_, values)| values)
    }
}
