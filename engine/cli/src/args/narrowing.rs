//! `-target` and `-exclude`.

use std::path::{Path, PathBuf};

use clap::Args;
use esker_core::Selection;
use esker_value::{Diagnostic, Diagnostics, Environment, Pattern, Source, read_text};

use super::shared::conflict;

#[derive(Args)]
pub(crate) struct Narrowing {
    /// Limit the operation to this resource, module or glob, and its dependencies; may be repeated
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<Pattern>,
    /// Read -target addresses from this file, one per line
    #[arg(long, value_name = "FILE")]
    target_file: Vec<PathBuf>,
    /// Skip this resource, module or glob, and everything that depends on it; may be repeated
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<Pattern>,
    /// Read -exclude addresses from this file, one per line
    #[arg(long, value_name = "FILE")]
    exclude_file: Vec<PathBuf>,
}

impl Narrowing {
    pub fn is_given(&self) -> bool {
        self.has_targets() || self.has_exclusions()
    }

    fn has_targets(&self) -> bool {
        !self.target.is_empty() || !self.target_file.is_empty()
    }

    fn has_exclusions(&self) -> bool {
        !self.exclude.is_empty() || !self.exclude_file.is_empty()
    }

    /// A file of targets that has none selects nothing, rather than everything.
    pub fn selection(&self, environment: &Environment) -> Result<Selection, Diagnostics> {
        let all = |given: &[Pattern], files: &[PathBuf]| {
            let listed = files
                .iter()
                .map(|path| patterns_in(environment, path))
                .collect::<Result<Vec<_>, _>>()?;
            Ok::<_, Diagnostics>(
                given.iter().cloned().chain(listed.into_iter().flatten()).collect(),
            )
        };
        Ok(match (self.has_targets(), self.has_exclusions()) {
            (true, true) => return Err(conflict("-target", "-exclude").into()),
            (true, false) => Selection::Only(all(&self.target, &self.target_file)?),
            (false, true) => Selection::Except(all(&self.exclude, &self.exclude_file)?),
            (false, false) => Selection::All,
        })
    }
}

/// Blank lines, and those that start with `#`, say nothing.
fn patterns_in(environment: &Environment, path: &Path) -> Result<Vec<Pattern>, Diagnostics> {
    let name = path.display().to_string();
    let text = read_text(&environment.resolve(path))
        .map_err(|error| Diagnostic::error(format!("Cannot read `{name}`: {error}")))?;
    let (source, mut start) = (Source::new(name, text), 0);
    let (mut patterns, mut problems) = (Vec::new(), Diagnostics::new());
    for line in source.text().split_inclusive('\n') {
        let span = source.span(start..start + line.trim_end().len());
        start += line.len();
        if !line.trim().is_empty() && !line.trim().starts_with('#') {
            let pattern = line.trim().parse().map_err(|error| Diagnostic::from(error).at(span));
            patterns.extend(problems.keep(pattern));
        }
    }
    problems.or_ok(patterns)
}
