//! Copying Terraform's state into each workspace for which Esker has none.

use esker_lang::Module;
use esker_state::{DEFAULT_WORKSPACE, State, Store};
use esker_value::{Diagnostic, Diagnostics};

use crate::project::Project;
use crate::prompter::as_warning;
use crate::result::Result;
use crate::state::LockOptions;
use crate::state::adoption::{Standing, is_established, origin_of, standing};
use crate::state::declared::DeclaredBackend;
use crate::state::terraform::TerraformStates;

/// Adds a line for each workspace to `report`.
pub(super) fn adopt_all(
    project: &Project,
    root: &Module,
    locking: LockOptions,
    report: &mut Vec<String>,
) -> Diagnostics {
    let mut problems = Diagnostics::new();
    let Some(store) = problems.keep(project.state().unchecked()) else { return problems };
    let declared = DeclaredBackend::of(root);
    let theirs = match TerraformStates::find(project.environment(), declared.as_ref()) {
        Ok(theirs) => theirs,
        Err(refusal) => {
            let is_over = problems.keep(store.read()).is_some_and(|own| is_established(&own));
            problems.extend((!is_over).then_some(refusal));
            return problems;
        }
    };
    for name in problems.keep(theirs.workspaces()).unwrap_or_default() {
        let line = adopt(project, &theirs, &store.in_workspace(&name), locking);
        report.extend(problems.keep(line).flatten());
    }
    if declared.is_some_and(|it| !it.is_pg()) {
        report.push(
            "- the backend `local` only says where to adopt from; state is in esker.db".into(),
        );
    }
    problems
}

fn adopt(
    project: &Project,
    theirs: &TerraformStates,
    store: &Store,
    locking: LockOptions,
) -> Result<Option<String>> {
    let name = store.workspace();
    if name == DEFAULT_WORKSPACE && theirs.states(name).is_empty() {
        return Ok(None);
    }
    // Most runs have nothing to adopt, and so need not wait for the lock.
    let own = store.read()?;
    let (file, line) = match standing(theirs, store, &own) {
        Ok(Standing::Unadopted(place, mut file)) => {
            file.set_origin(&origin_of(&file))?;
            let count = file.objects.len();
            (*file, format!("- adopted {count} object(s) from {place} into the workspace {name:?}"))
        }
        Ok(Standing::Settled) if own.version.serial == 0 && name != DEFAULT_WORKSPACE => {
            (State::default(), format!("- adopted the empty workspace {name:?}"))
        }
        Ok(Standing::Settled) => return Ok(None),
        Ok(Standing::Diverged(error)) => return Err(as_warning(error).into()),
        Err(error) if is_established(&own) => return Err(as_warning(error).into()),
        Err(error) => return Err(error.into()),
    };
    let lock = project.state().lock_unchecked(store, "init", locking)?;
    if store.version()? != own.version {
        let error = Diagnostic::error("Another run has changed the state");
        return Err(error.help("run `esker init` again").into());
    }
    lock.replace(&own, &file)?;
    Ok(Some(line))
}
