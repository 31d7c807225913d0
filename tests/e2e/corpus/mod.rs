//! The recorded cases in `fixtures`. The README in each folder there describes its format.

mod expressions;
mod json;
// Their provisioners are written for `sh`.
#[cfg(unix)]
mod recording;
#[cfg(unix)]
mod scenarios;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use crate::project::Run;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

/// Every file in a folder, at any depth.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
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

/// Runs every job, on all cores, and then fails with the failures that they gave.
fn check_all<T: Sync>(jobs: &[T], check: impl Fn(&T) -> Vec<String> + Sync) {
    let queue = Mutex::new(jobs.iter());
    let next = || queue.lock().unwrap().next();
    let work = || std::iter::from_fn(next).flat_map(&check).collect::<Vec<_>>();
    let failures: Vec<String> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// Gives the message of a failed assertion, so that the other cases still run.
fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        panic.downcast::<String>().map_or_else(|_| "see the panic above".into(), |text| *text)
    })
}

/// A panic that Esker catches ends with status 1, as a proper error does.
fn no_crash(run: Run) -> Run {
    run.never_says("panicked").never_says("internal error")
}
