//! `esker plan -generate-config-out`.

use esker_core::Generated;
use esker_lang::Additions;
use esker_value::Diagnostic;

use super::config_file::ConfigFile;
use crate::load::{Loader, Prepared};
use crate::project::Project;
use crate::result::Result;
use crate::run::{PlanRequest, Planned, Planning, read_without_lock};

/// Writes the blocks that `import` blocks lack into `file`, and then plans as if that file had been there.
/// `on_written` is told how many it wrote, even if the plan then fails.
pub fn plan_and_generate(
    project: &Project,
    request: &PlanRequest,
    file: &ConfigFile,
    on_written: impl FnOnce(usize) -> Result,
) -> Result<Planned> {
    let state = read_without_lock(project)?;
    let loader = Loader::new(project, &request.variables.flags).asking(request.variables.may_ask);
    let additions = Additions { sources: Vec::new(), declares_import_targets: true };
    let mut prepared = Prepared::adding(project, &state, &loader, additions, false)?;

    if prepared.config.modules[0].module.resources.values().any(|it| it.is_unwritten) {
        let generating = project.engine().generate(
            prepared.config.clone(),
            prepared.variables.clone(),
            state.clone(),
            &request.options,
        );
        let Generated { resources, declarations, variables, warnings } =
            project.block_on(generating)??;
        let source = file.with(declarations.iter().chain(resources.values()));
        // It is loaded before it is written, or the folder would have it twice.
        let loaded =
            loader.config_with(Additions { sources: vec![source], declares_import_targets: false });
        file.write(source)?;
        on_written(resources.len())?;
        project.prompter().report(warnings);
        let (config, mut problems) = loaded?;
        problems.retain(Diagnostic::is_error);
        prepared.config = problems.or_ok(config)?;
        prepared.variables.extend(variables);
    } else {
        let warning = Diagnostic::warning(format!("`{}` was not written", file.name().display()));
        prepared.warnings.push(
            warning.detail(
                "No `import` block targets a missing resource block that Esker can generate.",
            ),
        );
    }
    Planning::of(project, prepared, request.options.clone())?
        .plan(state, request.options.observer.clone())
}
