//! Turns the operator's `Workspace` manifests into a configuration.

mod manifest;
mod module;
mod spec;
mod yaml;

use std::path::PathBuf;

use esker_value::{Diagnostic, Diagnostics, Environment, Source, read_text};

use manifest::Manifest;

/// The configuration for all of `files`, and the problems found. Beside an error it is incomplete.
pub fn convert(environment: &Environment, files: &[PathBuf]) -> (String, Diagnostics) {
    let (mut module, mut problems) = (module::Module::default(), Diagnostics::new());
    let Some(reader) = problems.keep(spec::Reader::new()) else { return (String::new(), problems) };
    for file in files {
        let Some(manifests) = problems.keep(read(environment, file)) else { continue };
        if !manifests.iter().any(|manifest| matches!(manifest, Manifest::Workspace(_))) {
            let error = Diagnostic::error(format!("`{}` contains no Workspace", file.display()));
            problems.push(error.help(format!(
                "a Workspace manifest has `kind: Workspace` and `apiVersion: {}`",
                manifest::API_VERSION
            )));
        }
        for manifest in manifests {
            match manifest {
                Manifest::Workspace(workspace) => {
                    let spec = reader.read(&workspace.spec, &mut problems);
                    module.add(&workspace, spec);
                }
                Manifest::Other { what, span } => {
                    module.skip(&what);
                    let warning =
                        format!("Skipped {what}, which is not an HCP Terraform Workspace");
                    problems.push(Diagnostic::warning(warning).at(span));
                }
            }
        }
    }
    (module.text(), problems)
}

fn read(environment: &Environment, file: &std::path::Path) -> Result<Vec<Manifest>, Diagnostics> {
    let text = read_text(&environment.resolve(file))
        .map_err(|error| Diagnostic::error(format!("Cannot read `{}`: {error}", file.display())))?;
    // Manifests may hold Secrets, so errors do not quote their lines.
    manifest::all(yaml::documents(Source::confidential(file.display().to_string(), text))?)
}
