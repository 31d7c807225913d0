//! `terraform` and `provider` blocks.

use esker_value::{Diagnostic, Diagnostics, Span, Text, Type, is_identifier};

use super::arguments::{Arguments, constant, invalid_name, labels, provider_name, written_list};
use super::module::declare;
use super::release::RequiredVersion;
use super::version::{self, Constraint};
use super::{Module, ProviderBlock, ProviderName, Repetition, RequiredProvider};
use crate::eval::evaluate_constant;
use crate::syntax::Item;
use crate::{Attribute, Block, Expr, not_supported};

pub(super) fn terraform_block(block: Block, module: &mut Module, errors: &mut Diagnostics) {
    let mut arguments = Arguments::new(block, errors);
    if let Some((text, span)) = arguments.text("required_version") {
        module.required_versions.extend(arguments.errors.keep(required_version(&text, span)));
    }
    for block in arguments.plain_blocks("required_providers") {
        required_providers(block, module, arguments.errors);
    }
    super::backend::decode(&mut arguments, &mut module.backend);
    module.encryption.extend(arguments.plain_blocks("encryption"));
    for block in arguments.blocks("provider_meta") {
        let declared = provider_meta(block, module, arguments.errors);
        arguments.errors.keep(declared);
    }
    arguments.refuse_argument("experiments", || {
        not_supported("`experiments`", "remove the argument; `optional()` works without it")
    });
    if let Some(edition) = arguments.take("language")
        && edition.as_keyword().is_none_or(|name| *name != "TF2021")
    {
        arguments.report(
            Diagnostic::error("The only edition of the language is `TF2021`"),
            edition.span,
        );
    }
    arguments.finish();
}

fn provider_meta(
    block: Block,
    module: &mut Module,
    errors: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    let [name] = labels(&block, ["PROVIDER"])?;
    check_local_name(&name, block.span)?;
    errors.extend(block.body.attributes.iter().filter_map(|it| evaluate_constant(&it.value).err()));
    for inner in &block.body.blocks {
        errors
            .push(Diagnostic::error("`provider_meta` cannot contain nested blocks").at(inner.span));
    }
    declare(&mut module.provider_metas, "`provider_meta` of", name, block, |it| it.span)
}

fn constraints(text: &str, span: Span) -> Result<Vec<Constraint>, Diagnostic> {
    version::parse(text).ok_or_else(|| {
        Diagnostic::error("Invalid version constraint")
            .help("write it as in `>= 1.5, < 2.0` or `~> 1.5`")
            .at(span)
    })
}

fn required_version(text: &str, span: Span) -> Result<RequiredVersion, Diagnostic> {
    let constraints = constraints(text, span)?;
    match constraints.iter().any(Constraint::is_prerelease) {
        true => Err(Diagnostic::error("`required_version` cannot name a prerelease").at(span)),
        false => Ok(RequiredVersion { constraints, span }),
    }
}

fn required_providers(block: Block, module: &mut Module, errors: &mut Diagnostics) {
    for inner in &block.body.blocks {
        let help = format!("write `{} = {{ source = \"…\" }}`", inner.type_name);
        errors.push(
            Diagnostic::error("`required_providers` cannot contain nested blocks")
                .help(help)
                .at(inner.span),
        );
    }
    for Attribute { name, name_span, value, .. } in block.body.attributes {
        errors.keep(check_local_name(&name, name_span));
        let mut required = RequiredProvider {
            source: None,
            version: None,
            configuration_aliases: Vec::new(),
            span: name_span,
        };
        match value.as_object() {
            Some(items) => {
                errors.extend(items.iter().filter_map(|item| required.set(&name, item).err()))
            }
            None => required.version = errors.keep(version_of(&value)),
        }
        errors.keep(declare(
            &mut module.required_providers,
            "required provider",
            name,
            required,
            |it| it.span,
        ));
    }
}

fn text_of(expr: &Expr, name: &str) -> Result<Text, Diagnostic> {
    let value = constant(expr, name, Type::STRING)?;
    Ok(value.and_then(|value| value.as_text().cloned()).unwrap_or_default())
}

/// The constraint on a provider's version, which may be empty.
fn version_of(expr: &Expr) -> Result<Text, Diagnostic> {
    let text = text_of(expr, "version")?;
    if !text.is_empty() {
        constraints(&text, expr.span)?;
    }
    Ok(text)
}

impl RequiredProvider {
    fn set(&mut self, local_name: &Text, Item { key, value, .. }: &Item) -> Result<(), Diagnostic> {
        match key.as_literal_text().map_or("", Text::as_str) {
            "source" => {
                let source = text_of(value, "source")?.parse();
                self.source = Some(source.map_err(|error| Diagnostic::from(error).at(value.span))?);
            }
            "version" => self.version = Some(version_of(value)?),
            "configuration_aliases" => {
                for item in written_list(value, "configuration_aliases")? {
                    let name = provider_name(item)?;
                    if name.local_name != *local_name {
                        let summary =
                            format!("An alias of this provider must start with `{local_name}.`");
                        return Err(Diagnostic::error(summary).at(item.span));
                    }
                    self.configuration_aliases.push(name);
                }
            }
            other => {
                return Err(Diagnostic::error("Unsupported key in `required_providers`")
                    .help("the provider's settings go in a `provider` block")
                    .suggest(other, ["source", "version", "configuration_aliases"])
                    .at(key.span));
            }
        }
        Ok(())
    }
}

fn check_local_name(name: &str, span: Span) -> Result<(), Diagnostic> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
    };
    if name.split('-').all(is_word) {
        return Ok(());
    }
    let error = Diagnostic::error(format!("Invalid provider name `{name}`"));
    Err(error.help("use lowercase letters and digits, with single dashes between them").at(span))
}

pub(super) fn provider_block(
    block: Block,
    errors: &mut Diagnostics,
) -> Result<ProviderBlock, Diagnostic> {
    let [local_name] = labels(&block, ["NAME"])?;
    errors.keep(check_local_name(&local_name, block.span));
    let mut arguments = Arguments::new(block, errors);
    let alias = arguments.text("alias");
    if let Some((_, span)) = alias.as_ref().filter(|(alias, _)| !is_identifier(alias)) {
        arguments.errors.push(invalid_name(*span));
    }
    let version = arguments.take("version").and_then(|version| {
        let warning = Diagnostic::warning("`version` in a `provider` block is deprecated");
        arguments.report(warning.help("move it to `required_providers`"), version.span);
        arguments.errors.keep(version_of(&version))
    });
    let for_each = arguments.take("for_each");
    if let Some(expr) = for_each.as_ref().filter(|_| alias.is_none()) {
        let error = Diagnostic::error("A `provider` block with `for_each` needs an `alias`");
        arguments.report(
            error.help("a default provider configuration always has exactly one instance"),
            expr.span,
        );
    }
    let repetition = for_each.map_or(Repetition::Single, Repetition::ForEach);
    for name in ["count", "depends_on", "source"] {
        arguments.refuse_argument(name, || {
            Diagnostic::error(format!("A `provider` block cannot have `{name}`"))
        });
    }
    let name = ProviderName { local_name, alias: alias.map(|(alias, _)| alias) };
    Ok(ProviderBlock {
        name,
        version,
        repetition,
        body: arguments.rest(),
        mock: None,
        span: arguments.span,
    })
}
