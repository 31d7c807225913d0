//! What `query` and `-generate-config-out` add to the root module's own files.

use std::path::Path;

use esker_value::{Diagnostic, Diagnostics, Environment, Source};

use super::files::{
    is_hcl_file, is_override, is_query_file, is_terraform_file, read_source, tofu_twin,
};

#[derive(Clone, Default)]
pub struct Additions {
    /// Query files, and files that are yet to be written.
    pub sources: Vec<&'static Source>,
    /// Whether the target of an `import` block counts as declared although it has no block.
    pub declares_import_targets: bool,
}

fn file_names(folder: &Path) -> Vec<String> {
    let entries =
        std::fs::read_dir(folder).into_iter().flatten().flatten().filter(|it| !it.path().is_dir());
    let mut names = Vec::from_iter(entries.map(|it| it.file_name().to_string_lossy().into_owned()));
    names.sort();
    names
}

/// The root module's query files, by name.
pub fn read_queries(environment: &Environment) -> Result<Vec<&'static Source>, Diagnostics> {
    let (folder, mut errors) = (environment.working_folder(), Diagnostics::new());
    let read = |name: String| errors.keep(read_source(&folder.join(&name), &name));
    let sources = file_names(&folder)
        .into_iter()
        .filter(|name| is_query_file(name))
        .filter_map(read)
        .collect();
    errors.or_ok(sources)
}

/// Fails unless a new HCL file at `path` would be read together with all the files beside it.
pub fn check_new_file(path: &Path) -> Result<(), Diagnostic> {
    let name = &*path.file_name().unwrap_or_default().to_string_lossy();
    let others = file_names(&path.with_file_name(""));
    let has_terraform_files = others.iter().any(|it| is_terraform_file(it));
    let hcl_file = others.iter().find(|it| is_hcl_file(it)).filter(|_| !has_terraform_files);
    let twin = others
        .iter()
        .find(|it| tofu_twin(name).as_ref() == Some(it) || tofu_twin(it).as_deref() == Some(name));
    let problem = match (hcl_file, twin) {
        _ if is_hcl_file(name) && has_terraform_files => {
            "would be ignored, since this folder has Terraform files".into()
        }
        _ if !is_hcl_file(name) && !is_terraform_file(name) => {
            "would not be read as configuration".into()
        }
        _ if name.ends_with(".json") => "would be read as JSON, and Esker writes HCL".into(),
        _ if is_override(name) => "would be read as an override file".into(),
        (Some(hidden), _) if is_terraform_file(name) => {
            format!("would make Esker ignore `{hidden}` and every other `.hcl` file beside it")
        }
        (_, Some(twin)) => format!("cannot be read together with `{twin}`"),
        _ => return Ok(()),
    };
    let ending = if hcl_file.is_some() { "hcl" } else { "tf" };
    Err(Diagnostic::error(format!("A file named `{name}` {problem}"))
        .help(format!("choose another name, such as `generated.{ending}`")))
}
