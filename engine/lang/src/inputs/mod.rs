//! The values that are given for the root module's variables. No error quotes one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use esker_value::{
    Diagnostic, Diagnostics, Environment, Source, Span, Text, Value, json, read_text,
};

use crate::config::unreadable;
use crate::eval::evaluate_constant;
use crate::{Expr, Module, Variable, parse_body, parse_expression};

/// How many values for undeclared variables get a warning of their own.
const WARNINGS: usize = 5;

/// A `-var` or a `-var-file`.
#[derive(Clone, Debug)]
pub enum InputFlag {
    /// `NAME=VALUE`.
    Var(String),
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Input {
    /// Not yet converted to the variable's type.
    pub value: Value,
    /// In a confidential source: the file, or one named like `-var zone` or `TF_VAR_zone`.
    pub origin: Span,
}

/// A value as it is given. Only the last for each variable is read, so only that can be wrong.
enum Given<'a> {
    Environment(&'a str),
    Flag(&'a str),
    File(Expr),
}

#[derive(Default)]
struct Gatherer<'a> {
    given: BTreeMap<Text, Given<'a>>,
    errors: Diagnostics,
}

/// From the weakest to the strongest: `TF_VAR_*`, `terraform.tfvars`, `terraform.tfvars.json`,
/// `*.auto.tfvars` and `*.auto.tfvars.json` by name, the root's files in `.esker.hcl`, and the flags in order.
pub fn gather_inputs(
    module: &Module,
    environment: &Environment,
    flags: &[InputFlag],
) -> (BTreeMap<Text, Input>, Diagnostics) {
    let mut gatherer = Gatherer::default();
    for (key, text) in environment.variables() {
        let Some(name) = key.to_str().and_then(|key| key.strip_prefix("TF_VAR_")) else { continue };
        let invalid = || Diagnostic::error(format!("TF_VAR_{name} is not valid UTF-8"));
        if let Some(text) = gatherer.errors.keep(text.to_str().ok_or_else(invalid)) {
            gatherer.given.insert(name.into(), Given::Environment(text));
        }
    }
    for name in automatic_files(environment, Path::new(".")) {
        gatherer.file(environment, &name);
    }
    for name in environment.profile().iter().flat_map(|it| &it.variable_files) {
        gatherer.file(environment, name);
    }
    for flag in flags {
        match flag {
            InputFlag::File(name) => gatherer.file(environment, name),
            InputFlag::Var(assignment) => gatherer.flag(assignment),
        }
    }
    gatherer.read(module)
}

/// The variables that a file sets, or `None` if it cannot be read.
pub fn names_in_variable_file(path: &Path) -> Option<Vec<Text>> {
    let mut gatherer = Gatherer::default();
    gatherer.file(&Environment::new(path.parent()?, []), path);
    gatherer.errors.or_ok(gatherer.given.into_keys().collect()).ok()
}

/// Reads text that is given for a variable: as it is, unless the declared type needs an expression.
pub fn parse_input(
    variable: &Variable,
    origin_name: &str,
    text: &str,
) -> Result<Input, Diagnostics> {
    let source = Source::setting(origin_name, text);
    let origin = source.span(0..text.len());
    if variable.ty.is_none_or(|ty| ty.is_primitive()) {
        return Ok(Input { value: text.into(), origin });
    }
    let value = parse_expression(source).and_then(|expr| Ok(evaluate_constant(&expr)?));
    let help = "this variable takes an expression, such as `[\"a\"]` or `{ a = 1 }`; check the shell's quoting";
    value
        .map(|value| Input { value, origin })
        .map_err(|errors| errors.map(|error| invalid_value(&variable.name, error.help(help))))
}

fn invalid_value(name: &str, mut error: Diagnostic) -> Diagnostic {
    let summary = format!("Invalid value for the variable `{name}`");
    let reason = std::mem::replace(&mut error.summary, summary);
    error.detail(reason + ".")
}

/// The names of the variable files in `folder` that are read without a flag. The loader reports an
/// unreadable folder.
pub fn automatic_files(environment: &Environment, folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(environment.resolve(folder)).into_iter().flatten().flatten();
    let ranked = entries.filter_map(|entry| {
        let name = entry.file_name();
        let text = name.to_string_lossy();
        let rank = match text.strip_suffix(".json").unwrap_or(&text) {
            "terraform.tfvars" => 0,
            stem if stem.ends_with(".auto.tfvars") => 1,
            _ => return None,
        };
        let is_skipped = entry.path().is_dir() || is_left_by_a_tool(&text, &entry.path());
        (!is_skipped).then_some((rank, name))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort();
    ranked.into_iter().map(|(_, name)| name.into()).collect()
}

/// Whether this is macOS's file of attributes or Emacs's lock for another file. Neither can hold
/// variables, and Terraform fails on both.
fn is_left_by_a_tool(name: &str, path: &Path) -> bool {
    const APPLE_DOUBLE: &[u8] = b"\x00\x05\x16\x07";
    match name.get(..2) {
        Some("._") => path.is_file() && fs::read(path).is_ok_and(|it| it.starts_with(APPLE_DOUBLE)),
        Some(".#") => !path.exists(),
        _ => false,
    }
}

impl<'a> Gatherer<'a> {
    fn flag(&mut self, assignment: &'a str) {
        match assignment.split_once('=') {
            Some((name, text)) => drop(self.given.insert(name.into(), Given::Flag(text))),
            None => {
                let error = Diagnostic::error("A `-var` option has no `=`");
                self.errors
                    .push(error.help("write `-var NAME=VALUE`, or `-var-file FILE` for a file"));
            }
        }
    }

    fn file(&mut self, environment: &Environment, path: &Path) {
        let name = path.to_string_lossy();
        let text = read_text(&environment.resolve(path)).map_err(|error| unreadable(&name, &error));
        let Some(text) = self.errors.keep(text) else { return };
        let is_json = name.ends_with(".json") || text.trim_start().starts_with('{');
        let source = Source::confidential(name, text);
        let values = if is_json { json_values(source) } else { native_values(source) };
        let values = self.errors.keep(values).unwrap_or_default();
        self.given.extend(values.into_iter().map(|(name, expr)| (name, Given::File(expr))));
    }

    fn read(self, module: &Module) -> (BTreeMap<Text, Input>, Diagnostics) {
        let Self { given, mut errors } = self;
        let (mut inputs, mut unused) = (BTreeMap::new(), Vec::new());
        let known = || module.variables.keys();
        for (name, given) in given {
            let input = match (given, module.variables.get(&name)) {
                (Given::Environment(text), Some(it)) => {
                    parse_input(it, &format!("TF_VAR_{name}"), text)
                }
                (Given::Flag(text), Some(it)) => parse_input(it, &format!("-var {name}"), text),
                (Given::File(expr), Some(_)) => evaluate_constant(&expr)
                    .map(|value| Input { value, origin: expr.span })
                    .map_err(|error| invalid_value(&name, error).into()),
                (Given::Flag(_), None) => {
                    let summary = format!(
                        "`-var` sets `{}`, which is not a declared variable",
                        name.escape_debug()
                    );
                    Err(Diagnostic::error(summary).suggest(&name, known()).into())
                }
                (Given::File(expr), None) => {
                    unused.push((name, expr.span));
                    continue;
                }
                (Given::Environment(_), None) => continue,
            };
            inputs.extend(errors.keep(input).map(|input| (name, input)));
        }
        for (name, span) in unused.iter().take(WARNINGS) {
            let summary =
                format!("`{}` has a value, but is not a declared variable", name.escape_debug());
            errors.push(Diagnostic::warning(summary).suggest(name, known()).at(*span));
        }
        if unused.len() > WARNINGS {
            let more = unused.len() - WARNINGS;
            errors.push(Diagnostic::warning(format!(
                "More values are set for undeclared variables: {more}"
            )));
        }
        (inputs, errors)
    }
}

fn native_values(source: &'static Source) -> Result<Vec<(Text, Expr)>, Diagnostics> {
    let body = parse_body(source)?;
    let errors = body.blocks.iter().map(|block| {
        Diagnostic::error("A variable file cannot contain blocks")
            .help("write `NAME = VALUE` here, and declare variables in a `.tf` file")
            .at(block.span)
    });
    errors
        .collect::<Diagnostics>()
        .or_ok(body.attributes.into_iter().map(|it| (it.name, it.value)).collect())
}

fn json_values(source: &'static Source) -> Result<Vec<(Text, Expr)>, Diagnostics> {
    let start = source.span(0..0);
    let invalid = |reason: &dyn std::fmt::Display| {
        Diagnostic::error(format!("`{}` is not a valid variable file: {reason}", source.name()))
    };
    let document = json::decode_untyped(source.text()).map_err(|error| invalid(&error))?;
    let fields = document.as_fields().ok_or_else(|| invalid(&"it must contain one JSON object"))?;
    // The key `//` is a comment.
    let values = fields.iter().filter(|(name, _)| **name != "//");
    Ok(values.map(|(name, value)| (name.clone(), Expr::literal(value.clone(), start))).collect())
}

#[cfg(test)]
mod tests;
