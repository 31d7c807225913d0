//! `esker import`.

use esker_state::Outcome as RunOutcome;
use esker_value::Address;

use super::prepare::{Prepared, prepare};
use crate::Outcome;
use crate::args::Import;
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Import) -> Outcome {
    let (address, store) = (flags.address.parse::<Address>()?, project.store()?);
    project.writing(&store, "import", &flags.locking, |lock| {
        let state = store.read()?;
        let Prepared { config, variables, mut problems } = prepare(project, &state, &flags.variables, flags.input)?;
        let version = state.version.clone();
        let (edit, more) = project.block_on(project.engine.import(config, variables, state, (&address, &flags.id)))?;
        problems.extend(more);
        project.terminal.check(problems)?;
        let journal = store.journal(lock, &version);
        journal.submit(edit.into_iter().collect(), drop);
        journal.finish(RunOutcome::Succeeded)?;
        project.terminal.print(&format!("Import successful! {address} is now in the state.\nRun `esker plan` to compare it with the configuration.\n"))
    })
}
