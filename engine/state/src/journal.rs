//! The one thread that writes state during a run. It commits edits in groups and in order, so an
//! intent never reaches the disk before the results that were submitted ahead of it.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::database::Stored;
use crate::rows::Writer;
use crate::{Edit, Lock, Outcome, State, StateError, Store, Version};

/// Operations that one commit released come back at about the same time. Waiting for a lull in
/// their edits puts them into one commit again, which saves a sync.
const LULL: Duration = Duration::from_micros(100);
/// The same while fewer are back than it released, as a thread may be slow to wake.
const LULL_FOR_STRAGGLERS: Duration = Duration::from_millis(1);
const LONGEST_GATHERING: Duration = Duration::from_millis(5);

/// Called on the journal's thread, once the edits are durable or cannot be made so.
type Receipt = Box<dyn FnOnce(Stored) + Send>;

/// One run's writes. It takes a serial with its first edit, so a run with none leaves no trace.
pub struct Journal {
    sender: Sender<(Vec<Edit>, Receipt)>,
    thread: JoinHandle<Run>,
}

struct Run {
    writer: Writer,
    failure: Option<StateError>,
}

impl Store {
    /// Starts a run on top of `base`, which was read under the lock.
    pub fn journal(&self, lock: &Lock, base: &Version) -> Journal {
        self.journal_for(usize::MAX, lock, base)
    }

    /// The same for a run that has at most `width` operations at once.
    pub fn journal_for(&self, width: usize, lock: &Lock, base: &Version) -> Journal {
        let (sender, receiver) = mpsc::channel();
        let run = Run { writer: Writer::new(self, lock, base), failure: None };
        Journal { sender, thread: std::thread::spawn(move || run.serve(&receiver, width)) }
    }

    /// Makes `edited` current as one run. `current` was read under the lock, here and below.
    pub fn rewrite(&self, lock: &Lock, current: &State, edited: &State) -> Stored {
        write_whole(Writer::new(self, lock, &current.version), current, edited)
    }

    /// The same for a state from elsewhere or from the past, with its lineage and at least its serial.
    pub fn replace(&self, lock: &Lock, current: &State, state: &State) -> Stored {
        let mut writer = Writer::new(self, lock, &current.version);
        writer.adopt(state);
        write_whole(writer, current, state)
    }

    /// Deletes the workspace. Its rows stay as history.
    pub fn delete(&self, lock: &Lock, current: &State) -> Stored {
        let mut writer = Writer::new(self, lock, &current.version);
        writer.end_lineage();
        write_whole(writer, current, &State::default())
    }
}

fn write_whole(mut writer: Writer, current: &State, target: &State) -> Stored {
    let mut edits = current.edits_to(target);
    if current.intents != target.intents {
        edits.extend(current.intents.iter().map(|intent| Edit::End(intent.key.clone())));
        edits.extend(target.intents.iter().cloned().map(Edit::Begin));
    }
    writer.commit(&edits)?;
    writer.close(Outcome::Succeeded)
}

impl Journal {
    /// Queues edits that are committed together.
    pub fn submit(&self, edits: Vec<Edit>, receipt: impl FnOnce(Stored) + Send + 'static) {
        if let Err(mpsc::SendError((_, receipt))) = self.sender.send((edits, Box::new(receipt))) {
            receipt(Err(writer_died()));
        }
    }

    /// Waits for all that is queued, and folds the write-ahead log into the main file.
    pub fn finish(self, outcome: Outcome) -> Stored {
        drop(self.sender);
        let run = self.thread.join().map_err(|_| writer_died())?;
        run.failure.map_or_else(|| run.writer.close(outcome), Err)
    }
}

impl Run {
    fn serve(mut self, queue: &Receiver<(Vec<Edit>, Receipt)>, width: usize) -> Self {
        let mut released = 0;
        while let Ok(first) = queue.recv() {
            let (start, mut next) = (Instant::now(), Some(first));
            let (mut edits, mut receipts, mut intents) = (Vec::new(), Vec::new(), 0);
            while let Some((more, receipt)) = next {
                intents += more.iter().filter(|edit| matches!(edit, Edit::Begin(_))).count();
                edits.extend(more);
                receipts.push(receipt);
                // Once every operation waits for its intent, no more can come.
                let may_wait = intents < width && start.elapsed() < LONGEST_GATHERING;
                let lull = if intents < released { LULL_FOR_STRAGGLERS } else { LULL };
                next = may_wait.then(|| queue.recv_timeout(lull).ok()).flatten();
            }
            released = intents;
            let result = self.commit(edits);
            receipts.into_iter().for_each(|receipt| receipt(result.clone()));
        }
        self
    }

    /// After one failure nothing more is written, since later edits build on the lost ones.
    fn commit(&mut self, edits: Vec<Edit>) -> Stored {
        if self.failure.is_none() && !edits.is_empty() {
            self.failure = self.writer.commit(&edits).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}

fn writer_died() -> StateError {
    StateError::Storage("the thread that writes it has stopped".into())
}
