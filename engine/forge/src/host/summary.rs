//! GitHub's job summary.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use esker_value::Diagnostic;

/// For one step. With a byte more, GitHub shows none of it.
const LARGEST: u64 = 1 << 20;

/// An error here is a warning.
pub(super) fn append(path: &Path, markdown: &str) -> Result<(), Diagnostic> {
    let text = format!("\n{}\n", markdown.trim_end());
    let write = || {
        let mut file = OpenOptions::new().append(true).create(true).open(path)?;
        if file.metadata()?.len() + text.len() as u64 > LARGEST {
            return Err(io::Error::other("this step's summary would exceed the limit of 1 MiB"));
        }
        file.write_all(text.as_bytes())
    };
    write().map_err(|error| {
        Diagnostic::warning(format!("The review was not added to the job summary: {error}"))
    })
}
