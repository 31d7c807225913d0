//! `module` blocks.

use std::collections::BTreeMap;

use esker_value::{Diagnostic, Diagnostics, Text, Type, Value};

use super::arguments::{Arguments, constant, labels, provider_instance, provider_name};
use super::module::declare;
use super::{Module, ModuleCall, PassedProvider, ProviderName};
use crate::{Block, Expr};

pub(super) fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

pub(super) fn decode(block: Block, errors: &mut Diagnostics) -> Result<ModuleCall, Diagnostic> {
    let [name] = labels(&block, ["NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    let (source, version) = (arguments.required("source"), arguments.take("version"));
    let enabled = arguments.single("lifecycle").and_then(|mut lifecycle| {
        let enabled = lifecycle.take("enabled");
        lifecycle.finish();
        enabled
    });
    let (repetition, depends_on) = (arguments.repetition(enabled), arguments.depends_on());
    let providers = arguments.take("providers");
    let providers =
        providers.map(|expr| passed_providers(&expr, arguments.errors)).unwrap_or_default();
    let ignores_deprecations = arguments.flag("ignore_nested_deprecations").unwrap_or(false);
    let body = arguments.rest();
    for block in body.blocks {
        let help = format!("to set a variable, write `{} = {{ … }}`", block.generated_type());
        arguments.report(
            Diagnostic::error("A `module` block cannot contain nested blocks").help(help),
            block.span,
        );
    }
    Ok(ModuleCall {
        name,
        source,
        version,
        repetition,
        depends_on,
        arguments: body.attributes.into_iter().map(|it| (it.name, it.value)).collect(),
        providers,
        ignores_deprecations,
        span: arguments.span,
    })
}

impl ModuleCall {
    /// The expressions that choose an instance of a provider for the module.
    pub fn provider_keys(&self) -> impl Iterator<Item = &Expr> {
        self.providers.values().filter_map(|passed| passed.key.as_ref())
    }

    /// Its `version` argument.
    pub fn version(&self) -> Option<&Expr> {
        self.version.as_ref()
    }

    /// Whether the module that it calls may differ with the variables, or with anything else.
    pub(super) fn is_computed(&self) -> bool {
        std::iter::once(&self.source).chain(&self.version).any(|expr| expr.folded().is_none())
    }

    /// The values of `source` and `version`, or `None` if there is no source, which has been
    /// reported.
    pub(super) fn origin(
        &self,
        mut value_of: impl FnMut(&str, &Expr) -> Result<Value, Diagnostics>,
    ) -> Result<Option<(Text, Option<Text>)>, Diagnostics> {
        if self.source.span == self.span {
            return Ok(None);
        }
        let mut text_of = |name: &str, expr: &Expr| -> Result<_, Diagnostics> {
            let value =
                constant(&Expr::literal(value_of(name, expr)?, expr.span), name, Type::STRING)?;
            Ok(value.and_then(|value| value.as_text().cloned()))
        };
        let null = || Diagnostic::error("`source` cannot be null").at(self.source.span);
        let source = text_of("source", &self.source)?.ok_or_else(null)?;
        let Some(written) = &self.version else { return Ok(Some((source, None))) };
        let version = text_of("version", written)?;
        if version.is_some() && is_local(&source) {
            let error =
                Diagnostic::error("A local module cannot have a `version`").help("remove it");
            return Err(error.at(written.span).into());
        }
        Ok(Some((source, version)))
    }
}

pub(super) fn passed_providers(
    expr: &Expr,
    errors: &mut Diagnostics,
) -> BTreeMap<ProviderName, PassedProvider> {
    let items = expr.as_object().ok_or_else(|| {
        Diagnostic::error("`providers` must be a static object in braces")
            .help("write it as in `{ aws = aws.east }`")
            .at(expr.span)
    });
    let mut passed = BTreeMap::new();
    for item in errors.keep(items).unwrap_or_default() {
        let names =
            errors.keep(provider_name(&item.key)).zip(errors.keep(provider_instance(&item.value)));
        if let Some((inside, (name, key))) = names {
            let entry = PassedProvider { name, key, span: item.key.span.to(item.value.span) };
            errors.keep(declare(&mut passed, "passed provider", inside, entry, |it| it.span));
        }
    }
    passed
}

/// Checks the arguments against the variables of the called module.
pub(super) fn match_arguments(call: &ModuleCall, called: &Module, errors: &mut Diagnostics) {
    let module = &call.name;
    for (name, value) in
        call.arguments.iter().filter(|(name, _)| !called.variables.contains_key(*name))
    {
        let error = Diagnostic::error(format!("`module.{module}` has no variable `{name}`"));
        errors.push(error.suggest(name, called.variables.keys()).at(value.span));
    }
    for (name, variable) in &called.variables {
        if variable.default.is_none() && !call.arguments.contains_key(name) {
            let error = Diagnostic::error(format!(
                "The required argument `{name}` of `module.{module}` is missing"
            ));
            errors.push(error.at(call.span).also(variable.span, "this variable has no default"));
        }
    }
}
