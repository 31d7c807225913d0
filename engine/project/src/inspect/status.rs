//! `state status`.

use esker_state::{Intent, LockInfo, ObjectKey, Outcome, Run};

use crate::project::Project;
use crate::result::Result;

/// What is going on in a workspace, and what earlier runs left unfinished.
#[derive(Default)]
pub struct Status {
    pub workspace: String,
    pub lock: Option<LockInfo>,
    pub last_run: Option<Run>,
    pub in_flight: Vec<OpenOperation>,
    pub interrupted: Vec<OpenOperation>,
    pub tainted: Vec<ObjectKey>,
    pub incomplete: Vec<ObjectKey>,
    pub deposed: Vec<ObjectKey>,
}

/// An operation that has no recorded end, and the run that began it.
pub struct OpenOperation {
    pub intent: Intent,
    pub serial: u64,
}

pub fn status(project: &Project) -> Result<Status> {
    let store = project.read_state()?;
    let snapshot = store.snapshot()?;
    let last_run = snapshot.as_ref().map(|it| it.history().last_run()).transpose()?;
    let mut status = Status {
        workspace: store.workspace().into(),
        last_run: last_run.flatten(),
        lock: store.lock_holder()?,
        ..Status::default()
    };
    let Some(snapshot) = snapshot else { return Ok(status) };
    let running = status.last_run.as_ref().filter(|run| run.outcome == Outcome::Running);
    for (intent, serial) in snapshot.intents()? {
        let is_running = running.is_some_and(|run| run.serial == serial);
        let list = if is_running { &mut status.in_flight } else { &mut status.interrupted };
        list.push(OpenOperation { intent, serial });
    }
    for (key, object) in snapshot.unsettled_objects()? {
        let list = match object.status {
            _ if key.deposed.is_some() => &mut status.deposed,
            esker_state::Status::Incomplete => &mut status.incomplete,
            _ => &mut status.tainted,
        };
        list.push(key);
    }
    let unsaved = project.state().unsaved_work(&store).refuse(&snapshot.version()?);
    project.prompter().warn_of(unsaved.err());
    Ok(status)
}
