//! `esker import`.

use esker_state::{Lineage, Outcome};
use esker_value::Address;

use crate::load::{Prepared, Variables};
use crate::project::Project;
use crate::result::Result;
use crate::state::LockOptions;

/// Takes the object that its provider calls `id` into the state, at `address`.
pub fn import(
    project: &Project,
    address: &Address,
    id: &str,
    given: &Variables,
    locking: LockOptions,
) -> Result {
    let store = project.state().unchecked()?;
    let lock = project.state().lock_unchecked(&store, "import", locking)?;
    let state = store.read()?;
    let Prepared { config, variables, warnings: mut problems } =
        Prepared::new(project, &state, given, true)?;
    let mut writer = lock.writer(&state.version, Lineage::Keep);
    let (edit, more) =
        project.block_on(project.engine().import(config, variables, state, (address, id)))?;
    problems.extend(more);
    project.prompter().check(problems)?;
    edit.into_iter().try_for_each(|edit| writer.commit(&[edit]))?;
    Ok(writer.finish(Outcome::Succeeded)?)
}
