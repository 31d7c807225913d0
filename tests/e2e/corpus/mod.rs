//! The recorded cases in `fixtures`. The README in each folder there describes its format.

mod expressions;
mod json;
// Their provisioners are written for `sh`.
#[cfg(unix)]
mod recording;
#[cfg(unix)]
mod scenarios;

use std::path::{Path, PathBuf};

use crate::batch::{attempt, check_all};
use crate::project::{Run, files_in};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

/// The files of cases, of which there must be some. `ESKER_CASES` keeps those whose paths hold it.
fn case_files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let wanted = std::env::var("ESKER_CASES").unwrap_or_default();
    let mut files = files_in(&fixture(folder));
    files.retain(|file| {
        file.extension().is_some_and(|it| it == extension)
            && file.to_string_lossy().contains(&wanted)
    });
    assert!(!files.is_empty(), "no cases in fixtures/{folder} match {wanted:?}");
    files
}

/// A panic that Esker catches ends with status 1, as a proper error does.
fn no_crash(run: Run) -> Run {
    run.never_says("panicked").never_says("internal error")
}
