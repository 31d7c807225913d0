//! Test files, and the configuration that each of their runs works on.

mod decode;
mod inputs;
mod staging;

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{Diagnostics, Environment, Region, ResourceId, Source, Span, Text, Value};
pub use inputs::TestValues;

use super::{Condition, ModuleCall, ProviderBlock, ProviderName, files};
use crate::{Expr, not_supported, parse_body};

pub struct TestFile {
    pub name: String,
    pub runs: Vec<TestRun>,
    variables: BTreeMap<Text, Expr>,
    providers: BTreeMap<ProviderName, Arc<ProviderBlock>>,
    overrides: Vec<Override>,
}

pub struct TestRun {
    pub name: Text,
    pub only_plans: bool,
    pub only_refreshes: bool,
    pub refreshes: bool,
    pub replace: Vec<esker_value::Address>,
    pub targets: Vec<Region>,
    /// A module to run in place of the one under test.
    pub helper: Option<ModuleCall>,
    pub assertions: Vec<Condition>,
    pub expected_failures: Vec<Expectation>,
    variables: BTreeMap<Text, Expr>,
    /// The module's name for a provider configuration, and the file's.
    providers: BTreeMap<ProviderName, (ProviderName, Span)>,
    overrides: Vec<Override>,
}

/// An element of `expect_failures`.
pub struct Expectation {
    pub subject: Checkable,
    pub span: Span,
}

/// Something in the root module that can have conditions.
pub enum Checkable {
    Variable(Text),
    Output(Text),
    Check(Text),
    /// With no key, any of its instances.
    Resource(esker_value::Address),
}

/// What a `mock_provider` block gives to computed attributes.
#[derive(Default)]
pub struct Mock {
    /// For each type, by an id with an empty name.
    defaults: BTreeMap<ResourceId, Values>,
    overrides: Vec<Override>,
}

/// An object of values for computed attributes, or for a module's outputs.
#[derive(Clone)]
pub struct Values {
    pub object: Value,
    pub span: Span,
}

struct Override {
    /// It has no keys.
    target: Region,
    values: Values,
}

/// The test files of the root module's folder and of `folder`, by name.
pub fn read_tests(
    environment: &Environment,
    folder: &str,
    errors: &mut Diagnostics,
) -> Vec<TestFile> {
    let mut names = std::collections::BTreeSet::new();
    for dir in [".", folder] {
        let entries = std::fs::read_dir(environment.resolve(dir)).into_iter().flatten().flatten();
        let listed = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        names.extend(listed.filter(|it| !it.starts_with('.')).map(|it| files::within(dir, &it)));
    }
    let is_test = |name: &&String| {
        let (stem, kind) = match name.strip_suffix(".hcl").or(name.strip_suffix(".json")) {
            Some(rest) => rest.rsplit_once('.').unwrap_or_default(),
            None => return false,
        };
        kind == "tofutest" || kind == "tftest" && !names.contains(&format!("{stem}.tofutest.hcl"))
    };
    names.iter().filter(is_test).filter_map(|name| read(environment, name, errors)).collect()
}

fn read(environment: &Environment, name: &str, errors: &mut Diagnostics) -> Option<TestFile> {
    if name.ends_with(".json") {
        errors.push(not_supported("tests in JSON", &format!("write `{name}` as a `.hcl` file")));
        return None;
    }
    let text =
        files::read_regular(&environment.resolve(name)).map_err(|it| files::unreadable(name, &it));
    let source = Source::new(name, errors.keep(text)?);
    let body = errors.keep(parse_body(source))?;
    Some(decode::file(source, body, errors))
}
