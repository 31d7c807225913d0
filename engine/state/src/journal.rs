//! The one thread that writes state during a run. It commits edits in groups and in order, so an
//! intent never reaches the disk before the results that were submitted ahead of it.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use crate::sqlite::Writer;
use crate::{Edit, Lock, State, StateError, Store, Version};

/// Called on the journal's thread, once the edits are durable or cannot be made so.
type Receipt = Box<dyn FnOnce(Result<(), StateError>) + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
}

/// State could not be written.
#[derive(Debug)]
pub struct Unsaved {
    pub error: StateError,
    /// The edits that are not on disk, in order.
    pub edits: Vec<Edit>,
}

/// One run's writes. It takes a serial with its first edit, so a run with none leaves no trace.
pub struct Journal {
    sender: Sender<(Vec<Edit>, Receipt)>,
    thread: JoinHandle<Run>,
}

struct Run {
    writer: Writer,
    unsaved: Option<Unsaved>,
}

impl Store {
    /// Starts a run on top of `base`, which was read under the lock.
    pub fn journal(&self, _lock: &Lock, base: &Version, command: &str) -> Journal {
        let (sender, receiver) = mpsc::channel();
        let run = Run { writer: Writer::new(self.clone(), base, command), unsaved: None };
        Journal { sender, thread: std::thread::spawn(move || run.serve(&receiver)) }
    }

    /// Makes `state` current as one run, with its lineage and at least its serial. `current` was
    /// read under the lock.
    pub fn replace(&self, _lock: &Lock, current: &State, state: &State) -> Result<(), StateError> {
        let mut writer = Writer::new(self.clone(), &current.version, "state push");
        writer.adopt(state);
        let mut edits = current.edits_to(state);
        edits.extend(current.intents.iter().map(|intent| Edit::End(intent.key.clone())));
        writer.commit(&edits)?;
        writer.close(Outcome::Succeeded)
    }
}

impl Journal {
    /// Queues edits that are committed together.
    pub fn submit(
        &self,
        edits: Vec<Edit>,
        receipt: impl FnOnce(Result<(), StateError>) + Send + 'static,
    ) {
        if let Err(mpsc::SendError((_, receipt))) = self.sender.send((edits, Box::new(receipt))) {
            receipt(Err(writer_died()));
        }
    }

    /// Waits for all that is queued, and folds the write-ahead log into the main file.
    pub fn finish(self, outcome: Outcome) -> Result<(), Unsaved> {
        drop(self.sender);
        let bare = |error| Unsaved { error, edits: Vec::new() };
        let run = self.thread.join().map_err(|_| bare(writer_died()))?;
        match run.unsaved {
            Some(unsaved) => Err(unsaved),
            None => run.writer.close(outcome).map_err(bare),
        }
    }
}

impl Run {
    fn serve(mut self, queue: &Receiver<(Vec<Edit>, Receipt)>) -> Self {
        while let Ok(first) = queue.recv() {
            let (edits, receipts): (Vec<_>, Vec<_>) =
                std::iter::once(first).chain(queue.try_iter()).unzip();
            let result = self.commit(edits.into_iter().flatten().collect());
            receipts.into_iter().for_each(|receipt| receipt(result.clone()));
        }
        self
    }

    /// After one failure nothing more is written, since later edits build on the lost ones.
    fn commit(&mut self, edits: Vec<Edit>) -> Result<(), StateError> {
        if self.unsaved.is_none() && !edits.is_empty() {
            self.unsaved =
                self.writer.commit(&edits).err().map(|error| Unsaved { error, edits: Vec::new() });
        }
        let Some(unsaved) = &mut self.unsaved else { return Ok(()) };
        unsaved.edits.extend(edits);
        Err(unsaved.error.clone())
    }
}

fn writer_died() -> StateError {
    StateError::Storage("the thread that writes it has stopped".into())
}
