//! Merging override files into the blocks of the other files, before any block is decoded.

use esker_value::{Diagnostic, Diagnostics, Text};
use foldhash::{HashMap, HashSet};

use super::variable::{self, OriginalDefaults};
use crate::{Attribute, Block, Body, Expr};

const CONDITIONS: [&str; 3] = ["postcondition", "precondition", "validation"];
const STATE_STORES: [&str; 2] = ["backend", "cloud"];

/// The type and the labels of a block, and for a provider its alias.
type Header = Vec<Text>;

struct Merger<'a> {
    blocks: &'a mut Vec<Block>,
    /// The position of each block, and within a `check` that of its data source.
    headers: HashMap<Header, (usize, Option<usize>)>,
    /// The position of each local value's block, and its own in there.
    locals: HashMap<Text, (usize, usize)>,
    original_defaults: OriginalDefaults,
    errors: &'a mut Diagnostics,
}

/// Applies the blocks of each override file in turn.
pub(super) fn apply(
    blocks: &mut Vec<Block>,
    files: Vec<Vec<Block>>,
    errors: &mut Diagnostics,
) -> OriginalDefaults {
    let original_defaults = OriginalDefaults::default();
    if files.is_empty() {
        return original_defaults;
    }
    let (mut headers, mut locals) = (HashMap::default(), HashMap::default());
    for (at, block) in blocks.iter().enumerate() {
        headers.insert(header(block), (at, None));
        if block.type_name == "locals" {
            let names = block.body.attributes.iter().enumerate();
            locals.extend(names.map(|(inner, it)| (it.name.clone(), (at, inner))));
        } else if block.type_name == "check" {
            let nested = block.body.blocks.iter().enumerate();
            headers.extend(nested.map(|(inner, it)| (header(it), (at, Some(inner)))));
        }
    }
    let mut merger = Merger { blocks, headers, locals, original_defaults, errors };
    for file in files {
        merger.drop_settings(&file);
        for block in file {
            let span = block.span;
            let merged = merger.merge(block).map_err(|error| error.at(span));
            merger.errors.keep(merged);
        }
    }
    merger.original_defaults
}

fn header(block: &Block) -> Header {
    let alias = block.body.attribute("alias").filter(|_| block.type_name == "provider");
    let alias = alias.and_then(|it| it.value.constant()?.as_text().cloned());
    let labels = block.labels.iter().map(|label| label.text.clone());
    std::iter::once(block.type_name.clone()).chain(labels).chain(alias).collect()
}

fn nothing_to_override(what: &str) -> Diagnostic {
    Diagnostic::error(format!("There is no {what} to override"))
        .help("declare it in a file that is not an override file, or rename this file")
}

fn cannot_override(what: &str) -> Diagnostic {
    Diagnostic::error(format!("An override file cannot contain {what}"))
        .help("move it to a file that is not an override file")
}

impl Merger<'_> {
    fn merge(&mut self, mut block: Block) -> Result<(), Diagnostic> {
        let header = header(&block);
        match (block.type_name.as_str(), self.headers.get(&header)) {
            (name @ ("check" | "import" | "moved" | "removed"), _) => {
                return Err(cannot_override(&format!("`{name}` blocks")));
            }
            ("locals", _) => self.merge_locals(block),
            (
                "data" | "ephemeral" | "module" | "output" | "provider" | "resource" | "variable",
                Some(place),
            ) => {
                let outer = &mut self.blocks[place.0];
                let base = match place.1 {
                    Some(inner) => &mut outer.body.blocks[inner],
                    None => outer,
                };
                if block.type_name == "variable" && block.body.attribute("type").is_some() {
                    change_type(base, &mut block, &mut self.original_defaults);
                }
                merge_block(base, block.body, self.errors);
            }
            // A provider's default configuration is there even if it is not written.
            ("provider", None) if block.body.attribute("alias").is_none() => {
                self.headers.insert(header, (self.blocks.len(), None));
                self.blocks.push(block);
            }
            (
                kind @ ("data" | "ephemeral" | "module" | "output" | "provider" | "resource"
                | "variable"),
                None,
            ) => {
                let name = header[1..].join(".");
                return Err(nothing_to_override(&format!("{kind} `{}`", name.escape_debug())));
            }
            ("terraform", _) => self.add_settings(block),
            // These are refused later.
            _ => self.blocks.push(block),
        }
        Ok(())
    }

    fn merge_locals(&mut self, mut block: Block) {
        for local in std::mem::take(&mut block.body.attributes) {
            match self.locals.get(&local.name) {
                Some(&(at, inner)) => self.blocks[at].body.attributes[inner] = local,
                None => {
                    let what = format!("local value `{}`", local.name.escape_debug());
                    self.errors.push(nothing_to_override(&what).at(local.name_span));
                }
            }
        }
        // Any labels or nested blocks are refused later.
        self.blocks.push(block);
    }

    /// Adds a `terraform` block to what is left of the others.
    fn add_settings(&mut self, mut block: Block) {
        for meta in block.body.blocks.extract_if(.., |it| it.type_name == "provider_meta") {
            let warning = Diagnostic::warning("`provider_meta` has no effect in an override file");
            self.errors.push(warning.at(meta.span));
        }
        self.blocks.push(block);
    }

    /// Takes out of the `terraform` blocks so far whatever `file` sets anew.
    fn drop_settings(&mut self, file: &[Block]) {
        let is_settings = |block: &Block| block.type_name == "terraform";
        let is_requirements = |block: &Block| block.type_name == "required_providers";
        let (mut settings, mut providers) = (HashSet::default(), HashSet::default());
        for body in file.iter().filter(|it| is_settings(it)).map(|it| &it.body) {
            settings.extend(body.attributes.iter().map(|it| it.name.as_str()));
            for block in &body.blocks {
                if is_requirements(block) {
                    providers.extend(block.body.attributes.iter().map(|it| it.name.as_str()));
                } else if STATE_STORES.contains(&block.type_name.as_str()) {
                    settings.extend(STATE_STORES);
                }
            }
        }
        if settings.is_empty() && providers.is_empty() {
            return;
        }
        for body in self.blocks.iter_mut().filter(|it| is_settings(it)).map(|it| &mut it.body) {
            remove(body, &settings);
            let requirements = body.blocks.iter_mut().filter(|it| is_requirements(it));
            requirements.for_each(|block| remove(&mut block.body, &providers));
        }
    }
}

fn remove(body: &mut Body, names: &HashSet<&str>) {
    body.attributes.retain(|it| !names.contains(it.name.as_str()));
    body.blocks.retain(|it| !names.contains(it.generated_type().as_str()));
}

fn take(body: &mut Body, name: &str) -> Option<Attribute> {
    body.attributes.extract_if(.., |it| it.name == name).next()
}

fn is_empty_collection(expr: &Expr) -> bool {
    expr.as_tuple().is_some_and(<[_]>::is_empty) || expr.as_object().is_some_and(<[_]>::is_empty)
}

fn merge_block(base: &mut Block, mut new: Body, errors: &mut Diagnostics) {
    if let Some(it) = take(&mut new, "depends_on").filter(|it| !is_empty_collection(&it.value)) {
        errors.push(cannot_override("`depends_on`").at(it.name_span));
    }
    let sets = |body: &Body, name| body.attribute(name).is_some();
    match base.type_name.as_str() {
        "variable" | "output" => refuse_conditions(&mut new, errors),
        "data" | "ephemeral" | "module" | "resource" if sets(&new, "count") => {
            take(&mut base.body, "for_each");
            for block in base.body.blocks.iter_mut().filter(|it| it.type_name == "lifecycle") {
                take(&mut block.body, "enabled");
            }
        }
        "data" | "ephemeral" | "module" | "resource" if sets(&base.body, "count") => {
            pass_over(&mut new, "for_each", "the original block has `count`", errors);
        }
        _ => {}
    }
    if base.type_name == "module" {
        keep_unless_filled(&base.body, &mut new, "providers", errors);
    }
    // In a provider, a block of that name would be one of its own.
    if base.type_name != "provider" {
        merge_nested("lifecycle", &mut base.body, &mut new, |base, new| {
            adjust_lifecycle(base, new, errors);
        });
    }
    merge_nested("_", &mut base.body, &mut new, |_, _| {});
    replace_parts(&mut base.body, new);
}

/// Moves the parts of a nested block into its namesake, after `adjust` has seen both.
fn merge_nested(
    name: &str,
    base: &mut Body,
    new: &mut Body,
    mut adjust: impl FnMut(&Body, &mut Body),
) {
    let is_it = |block: &Block| block.type_name == name && block.labels.is_empty();
    for mut block in new.blocks.extract_if(.., |it| is_it(it)) {
        match base.blocks.iter_mut().find(|it| is_it(it)) {
            Some(old) => {
                adjust(&old.body, &mut block.body);
                replace_parts(&mut old.body, block.body);
            }
            None => {
                adjust(&Body::default(), &mut block.body);
                base.blocks.push(block);
            }
        }
    }
}

/// Each argument takes the place of its namesake, and each block that of all blocks of its type.
fn replace_parts(base: &mut Body, new: Body) {
    let blocks = new.blocks.iter().map(Block::generated_type);
    let names = new.attributes.iter().map(|it| &it.name).chain(blocks);
    remove(base, &names.map(Text::as_str).collect());
    base.append(new);
}

fn refuse_conditions(body: &mut Body, errors: &mut Diagnostics) {
    for block in body.blocks.extract_if(.., |it| CONDITIONS.contains(&it.type_name.as_str())) {
        errors.push(cannot_override(&format!("`{}` blocks", block.type_name)).at(block.span));
    }
}

fn adjust_lifecycle(base: &Body, new: &mut Body, errors: &mut Diagnostics) {
    refuse_conditions(new, errors);
    for name in ["enabled", "replace_triggered_by"] {
        pass_over(new, name, "it is read only from the original block", errors);
    }
    let lists =
        |body: &Body| body.attribute("ignore_changes").map(|it| it.value.as_tuple().is_some());
    if (lists(base), lists(new)) == (Some(false), Some(true)) {
        pass_over(new, "ignore_changes", "the original block ignores all changes", errors);
    }
    keep_unless_filled(base, new, "ignore_changes", errors);
}

/// Drops an override that OpenTofu does not apply, so that both give the same plan.
fn pass_over(new: &mut Body, name: &str, reason: &str, errors: &mut Diagnostics) {
    if let Some(it) = take(new, name) {
        let warning =
            Diagnostic::warning(format!("This `{name}` overrides nothing, because {reason}"));
        errors.push(warning.help("change the original block").at(it.name_span));
    }
}

fn keep_unless_filled(base: &Body, new: &mut Body, name: &str, errors: &mut Diagnostics) {
    let is_empty = |body: &Body| body.attribute(name).map(|it| is_empty_collection(&it.value));
    if (is_empty(base), is_empty(new)) == (Some(false), Some(true)) {
        pass_over(new, name, "it is empty", errors);
    }
}

/// Prepares a variable for an override that gives it another type.
fn change_type(base: &mut Block, new: &mut Block, originals: &mut OriginalDefaults) {
    if let Ok(it) = variable::decode(base.clone(), originals, &mut Diagnostics::new()) {
        originals.insert(it.name, it.defaults);
    }
    // A default first passes through the type of the block that it is written in.
    match new.body.attribute("default") {
        Some(_) => convert_default(new, &OriginalDefaults::default()),
        None => convert_default(base, originals),
    }
}

fn convert_default(variable: &mut Block, originals: &OriginalDefaults) {
    let decoded = variable::decode(variable.clone(), originals, &mut Diagnostics::new());
    let value = decoded.ok().and_then(|it| it.default).filter(|value| !value.is_unknown());
    let written = variable.body.attributes.iter_mut().find(|it| it.name == "default");
    if let Some((written, value)) = written.zip(value) {
        written.value = Expr::literal(value, written.value.span);
    }
}

#[cfg(test)]
mod tests;
