//! The `list` blocks that a query runs: those of the query files, or those that stand for types on the command line.

use std::collections::BTreeSet;

use esker_emit::{Block, Expression};
use esker_lang::{Module, ProviderName, implied_provider, read_queries};
use esker_value::{Diagnostic, Environment, Mode, ResourceId, Source, is_identifier};

use crate::result::Result;

/// A type on the command line is listed in full.
const NO_LIMIT: i64 = 1_000_000;

pub(super) struct Lists {
    /// What to add to the root module.
    pub sources: Vec<&'static Source>,
    /// The blocks that stand for types. If there are any, the query files give only providers and variables.
    for_types: BTreeSet<ResourceId>,
}

impl Lists {
    pub fn new(environment: &Environment, types: &[String]) -> Result<Self> {
        let mut this = Self { sources: read_queries(environment)?, for_types: BTreeSet::new() };
        if let Some(odd) = types.iter().find(|it| !is_identifier(it)) {
            let error = Diagnostic::error(format!(
                "`{}` is not the name of a resource type",
                odd.escape_debug()
            ));
            return Err(error.help("write a name such as `aws_vpc`").into());
        }
        if types.is_empty() {
            return Ok(this);
        }
        let (root, mut blocks) = (esker_lang::load_root(environment), String::new());
        for type_name in BTreeSet::from_iter(types) {
            for provider in providers_of(&root, type_name) {
                let name = this.free_name(provider.alias.as_deref().unwrap_or("all"));
                let arguments = vec![
                    ("provider".into(), Expression::reference(provider.to_string().split('.'))),
                    ("limit".into(), Expression::Number(NO_LIMIT.into())),
                ];
                blocks += &Block::new("list", [type_name.as_str(), &name], arguments).to_string();
                this.for_types.insert(ResourceId {
                    mode: Mode::List,
                    type_name: type_name.as_str().into(),
                    name: name.as_str().into(),
                });
            }
        }
        this.sources.push(Source::new("(command line).tfquery.hcl", blocks));
        Ok(this)
    }

    /// A name that no query file can have given to a block.
    fn free_name(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.sources.iter().any(|it| it.text().contains(&format!("\"{name}\""))) {
            name.push('_');
        }
        name
    }

    pub fn are_of_types(&self) -> bool {
        !self.for_types.is_empty()
    }

    /// The blocks to run, of a root module that has been loaded with `sources`.
    pub fn chosen(&self, root: &Module) -> Result<BTreeSet<ResourceId>> {
        let written = root.resources.keys().filter(|it| it.mode == Mode::List).cloned();
        let chosen = if self.are_of_types() { self.for_types.clone() } else { written.collect() };
        match chosen.is_empty() {
            true => Err(nothing_to_query().into()),
            false => Ok(chosen),
        }
    }
}

pub(super) fn nothing_to_query() -> Diagnostic {
    Diagnostic::error("There is nothing to query")
        .help("name resource types, as in `esker query aws_vpc`, or write `list` blocks in a file whose name ends in `.tfquery.hcl`")
}

/// Each configuration that the root module has for a type's provider, or else the default one.
fn providers_of(root: &Module, type_name: &str) -> Vec<ProviderName> {
    let implied = implied_provider(type_name);
    let names = Vec::from_iter(
        root.provider_blocks.keys().filter(|it| it.local_name == implied.local_name).cloned(),
    );
    if names.is_empty() { vec![implied] } else { names }
}

/// Whether a root module has anything for a query to run.
pub(super) fn has_lists(environment: &Environment, types: &[String]) -> Result<bool> {
    if types.is_empty() {
        return Ok(!read_queries(environment)?.is_empty());
    }
    let root = esker_lang::load_root(environment);
    Ok(types.iter().map(|it| implied_provider(it).local_name).any(|name| {
        root.required_providers.contains_key(&name)
            || root
                .provider_blocks
                .keys()
                .chain(root.resources.values().map(|it| &it.provider))
                .any(|it| it.local_name == name)
    }))
}
