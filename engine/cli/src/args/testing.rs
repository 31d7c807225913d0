//! The flags of `test`.

use std::path::PathBuf;

use clap::Args;

use super::shared::WarningFlags;
use super::values::VariableFlags;

#[derive(Args)]
pub(crate) struct Test {
    #[command(flatten)]
    pub folder: TestFolder,
    /// Run only this test file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub filter: Vec<String>,
    #[command(flatten)]
    pub variables: VariableFlags,
    /// Show the plan or the resulting state for each run block
    #[arg(long)]
    pub verbose: bool,
    /// Also write the results to this file in JUnit XML format
    #[arg(long, value_name = "FILE")]
    pub junit_xml: Option<PathBuf>,
    /// Limit the number of concurrent operations within a run block
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    pub parallelism: u32,
    /// Print each result as a line of JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub warnings: WarningFlags,
}

#[derive(Args)]
pub(crate) struct TestFolder {
    /// The folder to search for test files, in addition to the current folder
    #[arg(long, value_name = "DIR", default_value = "tests", value_parser = plain_path)]
    pub test_directory: String,
}

/// With `/`, and with no `./` before it and no `/` after.
pub(crate) fn plain_path(text: &str) -> Result<String, std::convert::Infallible> {
    let text = text.replace('\\', "/");
    let plain = text.trim_start_matches("./").trim_end_matches('/');
    Ok(if plain.is_empty() { "." } else { plain }.into())
}
