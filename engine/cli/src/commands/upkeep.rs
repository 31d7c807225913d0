//! The commands that look after the state: `state prune`, `backup`, `check`, `rekey` and
//! `discard-unsaved`, and `force-unlock`.

use std::path::Path;

use esker_project::manage::encryption::{self, KeyInUse, Rekeyed};
use esker_project::manage::unlock;
use esker_project::manage::upkeep::{self, Keep, Pruning};
use esker_project::{Project, Result};
use esker_state::Pruned;
use esker_value::Diagnostic;
use serde_json::json;

use crate::args::{ForceUnlock, LockFlags, Prune};
use crate::terminal::Terminal;

/// How many faults an error names.
const FAULTS_NAMED: usize = 20;

pub(super) fn prune(project: &Project, terminal: &Terminal, flags: &Prune) -> Result {
    // The parser demands one of the two.
    let keep =
        flags.before.map_or(Keep::Last(flags.keep.unwrap_or(u32::MAX) as usize), Keep::Since);
    let Pruning { oldest, erased: Pruned { runs, versions } } =
        upkeep::prune(project, keep, flags.dry_run, flags.locking.options())?;
    let verb = if flags.dry_run { "Would erase" } else { "Erased" };
    terminal.print(&format!(
        "{verb} {runs} run(s) and {versions} old version(s). The oldest state kept is serial {oldest}.\n"
    ))
}

pub(super) fn backup(project: &Project, terminal: &Terminal, path: &Path, json: bool) -> Result {
    upkeep::backup(project, path)?;
    match json {
        true => terminal.print_json(&json!({"file": path.to_string_lossy()})),
        false => terminal.print(&format!("Saved a copy in {}.\n", path.display())),
    }
}

pub(super) fn check(project: &Project, terminal: &Terminal, json: bool) -> Result {
    let faults = upkeep::check(project)?;
    if json {
        terminal.print_json(&json!({"sound": faults.is_empty(), "faults": faults}))?;
    } else if faults.is_empty() {
        terminal.print("No damage was found in the state or its history.\n")?;
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "The state is damaged in {} place(s), and was left untouched",
        faults.len()
    ))
    .detail(faults[..faults.len().min(FAULTS_NAMED)].join("\n"))
    .help("restore a backup, or recover what is readable with `esker state pull -at` or `-allow-incomplete`")
    .into())
}

pub(super) fn rekey(
    project: &Project,
    terminal: &Terminal,
    decrypt: bool,
    locking: &LockFlags,
) -> Result {
    let Rekeyed { key, warning } = encryption::rekey(project, decrypt, locking.options())?;
    let text = match key {
        KeyInUse::None => "The state is no longer encrypted. Unset ESKER_STATE_KEY",
        KeyInUse::New => "The state is encrypted. Set ESKER_STATE_KEY to the new key",
        KeyInUse::Current => "The state is encrypted. Keep ESKER_STATE_KEY set",
    };
    terminal.print(&format!("{text}.\nBackups and saved plans were not changed.\n"))?;
    terminal.report(warning.into_iter().collect());
    Ok(())
}

pub(super) fn discard_unsaved(
    project: &Project,
    terminal: &Terminal,
    locking: &LockFlags,
) -> Result {
    upkeep::discard_unsaved(project, locking.options())?;
    terminal.print(
        "The unsaved changes are discarded. Import or delete any object that is missing from the state.\n",
    )
}

pub(super) fn force_unlock(project: &Project, terminal: &Terminal, flags: &ForceUnlock) -> Result {
    let Some(name) =
        unlock::run(project, flags.id.as_deref(), terminal.approval(flags.force, true))?
    else {
        return terminal.print("The state is not locked.\n");
    };
    terminal.print(&format!("The state has been unlocked. The lock was held by {name}.\n"))
}
