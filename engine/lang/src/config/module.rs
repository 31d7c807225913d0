//! Gathering the top-level blocks of a folder's files into a module.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;
use std::sync::Arc;

use esker_value::{Diagnostic, Diagnostics, Marks, Mode, Source, Span, Value, is_identifier};

use super::arguments::{Arguments, invalid_name, labels};
use super::{
    Local, Module, Output, Resource, calls, files, lifecycle, overrides, refactoring, resource,
    settings, variable,
};
use crate::constraint::mismatch;
use crate::{Block, Body, not_supported};

const BLOCK_TYPES: [&str; 13] = [
    "check",
    "data",
    "ephemeral",
    "import",
    "locals",
    "module",
    "moved",
    "output",
    "provider",
    "removed",
    "resource",
    "terraform",
    "variable",
];

const QUERY_BLOCK_TYPES: [&str; 4] = ["list", "locals", "provider", "variable"];

pub(super) const ACTIONS_HELP: &str = "a `terraform_data` with a provisioner can do the same work";

pub(super) fn assemble(files: Vec<(&'static Source, Body)>, errors: &mut Diagnostics) -> Module {
    let mut module = Module::default();
    let (mut blocks, mut overriding) = (Vec::new(), Vec::new());
    for (source, mut body) in files {
        module.files.push(source);
        for attribute in body.attributes {
            let error = Diagnostic::error(format!(
                "The argument `{}` is outside any block",
                attribute.name
            ))
            .help("put it in a `locals` block, or in a `.tfvars` file if it sets a variable");
            errors.push(error.at(attribute.name_span));
        }
        let is_query = files::is_query_file(source.name());
        errors.extend(
            body.blocks.extract_if(.., |it| !fits(it, is_query)).map(|it| misplaced(&it, is_query)),
        );
        match files::is_override(source.name()) {
            true => overriding.push(body.blocks),
            false => blocks.extend(body.blocks),
        }
    }
    let originals = overrides::apply(&mut blocks, overriding, errors);
    for block in blocks {
        let span = block.span;
        if let Err(error) = module.add(block, &originals, errors) {
            errors.push(error.or_at(span));
        }
    }
    module
}

fn fits(block: &Block, is_query: bool) -> bool {
    if is_query {
        QUERY_BLOCK_TYPES.contains(&block.type_name.as_str())
    } else {
        block.type_name != "list"
    }
}

fn misplaced(block: &Block, is_query: bool) -> Diagnostic {
    let error = match is_query {
        true => Diagnostic::error(format!(
            "Unsupported block type `{}` in a query file",
            block.type_name
        ))
        .help("a query file can contain `list`, `locals`, `provider` and `variable` blocks")
        .suggest(&block.type_name, QUERY_BLOCK_TYPES),
        false => Diagnostic::error("A `list` block belongs in a query file")
            .help("move it to a file whose name ends in `.tfquery.hcl`, and run `esker query`"),
    };
    error.at(block.span)
}

/// Adds something under a name that nothing else has. `what` says what it is.
pub(super) fn declare<K: Ord + Display, V>(
    declared: &mut BTreeMap<K, V>,
    what: &str,
    name: K,
    item: V,
    span_of: fn(&V) -> Span,
) -> Result<(), Diagnostic> {
    match declared.entry(name) {
        Entry::Vacant(free) => {
            free.insert(item);
            Ok(())
        }
        Entry::Occupied(first) => {
            Err(Diagnostic::error(format!("The {what} `{}` is declared twice", first.key()))
                .at(span_of(&item))
                .also(span_of(first.get()), "first declared here"))
        }
    }
}

impl Module {
    fn add(
        &mut self,
        block: Block,
        originals: &variable::OriginalDefaults,
        errors: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        match block.type_name.as_str() {
            "resource" => self.add_resource(resource::decode(Mode::Managed, block, errors)?),
            "data" => self.add_resource(resource::decode(Mode::Data, block, errors)?),
            "variable" => {
                let it = Arc::new(variable::decode(block, originals, errors)?);
                declare(&mut self.variables, "variable", it.name.clone(), it, |it| it.span)
            }
            "output" => {
                let it = Arc::new(output(block, errors)?);
                declare(&mut self.outputs, "output", it.name.clone(), it, |it| it.span)
            }
            "module" => {
                let it = Arc::new(calls::decode(block, errors)?);
                declare(&mut self.calls, "module", it.name.clone(), it, |it| it.span)
            }
            "provider" => {
                let it = Arc::new(settings::provider_block(block, errors)?);
                declare(
                    &mut self.provider_blocks,
                    "provider configuration",
                    it.name.clone(),
                    it,
                    |it| it.span,
                )
            }
            "locals" => labels(&block, []).map(|[]| self.add_locals(block.body, errors)),
            "terraform" => {
                labels(&block, []).map(|[]| settings::terraform_block(block, self, errors))
            }
            "moved" => refactoring::moved(block, errors).map(|it| self.moves.extend(it)),
            "removed" => refactoring::removed(block, errors).map(|it| self.removals.extend(it)),
            "import" => {
                refactoring::import(block, errors).map(|it| self.imports.extend(it.map(Arc::new)))
            }
            "check" => {
                let (it, data) = lifecycle::check(block, errors)?;
                errors.extend(data.and_then(|data| self.add_resource(data).err()));
                declare(&mut self.checks, "check", it.name.clone(), Arc::new(it), |it| it.span)
            }
            "ephemeral" => self.add_resource(resource::decode(Mode::Ephemeral, block, errors)?),
            "list" => self.add_resource(resource::decode_list(block, errors)?),
            "action" => Err(not_supported("actions", ACTIONS_HELP)),
            other => Err(Diagnostic::error(format!("Unsupported block type `{other}`"))
                .suggest(other, BLOCK_TYPES)),
        }
    }

    /// Declares each `import` block's target that can be generated, and has no block.
    pub(super) fn declare_import_targets(&mut self) {
        for import in self.imports.iter().filter(|it| it.can_be_generated()) {
            self.resources
                .entry(import.resource.clone())
                .or_insert_with(|| Arc::new(resource::unwritten(import)));
        }
    }

    fn add_resource(&mut self, it: Resource) -> Result<(), Diagnostic> {
        declare(&mut self.resources, it.id.mode.noun(), it.id.clone(), Arc::new(it), |it| it.span)
    }

    fn add_locals(&mut self, body: Body, errors: &mut Diagnostics) {
        for block in body.blocks {
            let help = format!("write `{} = {{ … }}`", block.type_name);
            errors.push(
                Diagnostic::error("A `locals` block cannot contain nested blocks")
                    .help(help)
                    .at(block.span),
            );
        }
        for attribute in body.attributes {
            if !is_identifier(&attribute.name) {
                errors.push(invalid_name(attribute.name_span));
            }
            let it = Arc::new(Local {
                name: attribute.name,
                value: attribute.value,
                span: attribute.name_span,
            });
            errors
                .keep(declare(&mut self.locals, "local value", it.name.clone(), it, |it| it.span));
        }
    }
}

fn output(block: Block, errors: &mut Diagnostics) -> Result<Output, Diagnostic> {
    let [name] = labels(&block, ["NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    let output = Output {
        name,
        description: arguments.text("description").map(|(text, _)| text),
        value: arguments.required("value"),
        sensitive: arguments.flag("sensitive").unwrap_or(false),
        ephemeral: arguments.flag("ephemeral").unwrap_or(false),
        constraint: arguments
            .take("type")
            .and_then(|it| arguments.errors.keep(variable::variable_type(&it))),
        deprecated: arguments.deprecated(),
        preconditions: arguments.conditions("precondition"),
        depends_on: arguments.depends_on(),
        span: arguments.span,
    };

    arguments.finish();
    Ok(output)
}

impl Output {
    /// The value as the output's `type`, if it has one.
    pub fn converted(&self, value: Value) -> Result<Value, Diagnostic> {
        let Some((ty, defaults)) = &self.constraint else { return Ok(value) };
        // The mark keeps the keys of the value out of the error.
        let value = if self.sensitive { value.with_marks(Marks::SENSITIVE) } else { value };
        defaults.convert(&value, *ty).map_err(|error| {
            mismatch(&format!("Invalid value for the output `{}`", self.name), error)
                .at(self.value.span)
        })
    }
}
