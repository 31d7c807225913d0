//! Test files, and the configuration that each of their runs works on.

mod decode;
mod fakes;
mod inputs;
mod reading;
mod staging;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_value::{Diagnostics, Environment, Region, Span, Text};
pub(super) use fakes::Overrides;
pub use fakes::{Mock, Values};
pub use inputs::TestValues;

use super::{Condition, ModuleCall, PassedProvider, ProviderBlock, ProviderName, Variable};
use crate::Expr;
use crate::syntax::parse_test_json;

pub struct TestFile {
    pub name: String,
    pub runs: Vec<TestRun>,
    /// Its `variable` blocks, which are for its own expressions.
    pub declared: BTreeMap<Text, Arc<Variable>>,
    variables: BTreeMap<Text, Expr>,
    providers: BTreeMap<ProviderName, Arc<ProviderBlock>>,
    overrides: Overrides,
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
    /// Runs with the same key share a state, whatever their modules are.
    pub state_key: Option<Text>,
    pub assertions: Vec<Condition>,
    pub expected_failures: Vec<Expectation>,
    variables: BTreeMap<Text, Expr>,
    /// By the module's name for the configuration.
    providers: BTreeMap<ProviderName, PassedProvider>,
    overrides: Overrides,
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

/// The test files of the root module's folder and of `folder`, by name.
pub fn read_tests(
    environment: &Environment,
    folder: &str,
    errors: &mut Diagnostics,
) -> Vec<TestFile> {
    let listed = [".", folder].into_iter().flat_map(|it| reading::file_names(environment, it));
    let names: BTreeSet<String> = listed.flatten().collect();
    let read = |name: &String| {
        let (rest, ending) =
            name.rsplit_once('.').filter(|(_, it)| ["hcl", "json"].contains(it))?;
        let is_for_opentofu = match rest.rsplit_once('.')? {
            (_, "tofutest") => true,
            (stem, "tftest") if !names.contains(&format!("{stem}.tofutest.{ending}")) => false,
            _ => return None,
        };
        let whole = errors.keep(reading::read_body(environment, name, "test", parse_test_json))?;
        Some(decode::file(whole, is_for_opentofu, environment, errors))
    };
    names.iter().filter_map(read).collect()
}
