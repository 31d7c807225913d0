//! The commands that question the state and its history, or look after them.

mod blame;
mod clear_copies;
mod diff;
pub(super) mod impact;
mod log;
pub(super) mod reading;
mod rekey;
mod report;
mod restore;
mod sql;
mod status;
mod upkeep;
pub(super) mod veil;

pub(super) use upkeep::write_backup;

use crate::Outcome;
use crate::args::Inspection;
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, command: Inspection) -> Outcome {
    match command {
        Inspection::Sql { query, csv, at, showing } => {
            sql::run(project, &query, at.at, showing, csv)
        }
        Inspection::Status { json } => status::run(project, json),
        Inspection::Log { address, limit, json } => {
            log::run(project, address.as_deref(), limit, json)
        }
        Inspection::Diff { from, to, showing } => diff::run(project, from, to, showing),
        Inspection::Blame { address, showing } => blame::run(project, &address, showing),
        Inspection::Report { out, showing } => report::run(project, out.as_deref(), showing),
        Inspection::Restore(flags) => restore::run(project, &flags),
        Inspection::Prune(flags) => upkeep::prune(project, &flags),
        Inspection::Backup { file, json } => upkeep::backup(project, &file, json),
        Inspection::Check { json } => upkeep::check(project, json),
        Inspection::Rekey { decrypt, locking } => rekey::run(project, decrypt, &locking),
        Inspection::DiscardUnsaved { locking } => super::rescue::discard(project, &locking),
    }
}
