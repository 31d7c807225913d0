//! How far each root module has come in one pass over them all.

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use esker_value::Diagnostic;

use super::forecast::Published;
use super::links::Links;

pub(super) struct Board {
    progress: Mutex<Progress>,
    changed: Condvar,
    /// Two roots in one folder would write the same files, so they take turns.
    folders: Vec<PathBuf>,
}

struct Progress {
    links: Links,
    stages: Vec<Stage>,
}

#[derive(Clone)]
pub(super) enum Stage {
    /// It takes no part, but what depends on it still comes after what it depends on.
    LeftOut,
    Waiting,
    Running,
    Done(Arc<Published>),
    /// Because of this root, which may be itself.
    Failed(usize),
}

pub(super) enum Task {
    Run(usize),
    /// The second root has failed.
    Skip(usize, usize),
}

impl Board {
    pub fn new(links: Links, chosen: &[bool], folders: Vec<PathBuf>) -> Self {
        let stages =
            chosen.iter().map(|it| if *it { Stage::Waiting } else { Stage::LeftOut }).collect();
        Self { progress: Mutex::new(Progress { links, stages }), changed: Condvar::new(), folders }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a root can go ahead. `None` once no root is left.
    pub fn next(&self) -> Option<Task> {
        let mut progress = self.progress();
        loop {
            let with = |wanted: fn(&Stage) -> bool| {
                Vec::from_iter((0..self.folders.len()).filter(|at| wanted(&progress.stages[*at])))
            };
            let (waiting, running) =
                (with(|it| matches!(it, Stage::Waiting)), with(|it| matches!(it, Stage::Running)));
            if waiting.is_empty() && running.is_empty() {
                return None;
            }
            let is_free =
                |at: &usize| running.iter().all(|it| self.folders[*it] != self.folders[*at]);
            if let Some(task) = waiting.into_iter().filter(is_free).find_map(|at| progress.task(at))
            {
                let (Task::Run(at) | Task::Skip(at, _)) = task;
                progress.stages[at] = Stage::Running;
                return Some(task);
            }
            progress = self.changed.wait(progress).unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub fn set(&self, root: usize, stage: Stage) {
        self.progress().stages[root] = stage;
        self.changed.notify_all();
    }

    pub fn stage(&self, root: usize) -> Stage {
        self.progress().stages[root].clone()
    }

    /// Notes a link that has shown only in a plan, unless it would close a cycle.
    pub fn link(&self, reader: usize, read: usize, place: &str) -> Result<(), Diagnostic> {
        self.progress().links.add(reader, read, place)
    }

    pub fn upstream(&self, root: usize) -> Vec<usize> {
        self.progress().links.upstream(root).collect()
    }

    pub fn links(&self) -> Links {
        self.progress().links.clone()
    }
}

impl Progress {
    /// `None` while it has to wait.
    fn task(&self, root: usize) -> Option<Task> {
        let (mut pending, mut seen, mut failed) = (vec![root], vec![root], None);
        while let Some(reader) = pending.pop() {
            for read in self.links.upstream(reader) {
                match self.stages[read] {
                    Stage::Waiting | Stage::Running => return None,
                    Stage::Failed(cause) => failed = failed.or(Some(cause)),
                    Stage::LeftOut if !seen.contains(&read) => {
                        seen.push(read);
                        pending.push(read);
                    }
                    Stage::LeftOut | Stage::Done(_) => {}
                }
            }
        }
        Some(failed.map_or(Task::Run(root), |cause| Task::Skip(root, cause)))
    }
}
