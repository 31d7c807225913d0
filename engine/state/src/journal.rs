//! The one thread that writes state during a run. It commits edits in groups and in order, so an
//! intent never reaches the disk before the results that were submitted ahead of it.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::error::{Result, StateError};
use crate::lock::Writer;
use crate::model::Edit;
use crate::run::Outcome;

/// Operations that one commit released come back at about the same time. Waiting for a lull in
/// their edits puts them into one commit again, which saves a sync.
const LULL: Duration = Duration::from_micros(100);
/// The same while fewer are back than it released, as a thread may be slow to wake.
const LULL_FOR_STRAGGLERS: Duration = Duration::from_millis(1);
const LONGEST_GATHERING: Duration = Duration::from_millis(5);

/// Called on the journal's thread, once the edits are durable or cannot be made so.
type Receipt = Box<dyn FnOnce(Result) + Send>;

/// One run's writes. It takes a serial with its first edit, so a run with none leaves no trace.
pub struct Journal {
    sender: Sender<(Vec<Edit>, Receipt)>,
    thread: JoinHandle<Run>,
}

struct Run {
    writer: Box<dyn Writer>,
    failure: Option<StateError>,
}

impl Journal {
    /// For a run that has at most `width` operations at once.
    pub fn new(writer: Box<dyn Writer>, width: usize) -> Self {
        let ((sender, receiver), run) = (mpsc::channel(), Run { writer, failure: None });
        Self { sender, thread: std::thread::spawn(move || run.serve(&receiver, width)) }
    }

    /// Queues edits that are committed together.
    pub fn submit(&self, edits: Vec<Edit>, receipt: impl FnOnce(Result) + Send + 'static) {
        if let Err(mpsc::SendError((_, receipt))) = self.sender.send((edits, Box::new(receipt))) {
            receipt(Err(writer_died()));
        }
    }

    /// Waits for all that is queued, and ends the run.
    pub fn finish(self, outcome: Outcome) -> Result {
        drop(self.sender);
        let run = self.thread.join().map_err(|_| writer_died())?;
        run.failure.map_or_else(|| run.writer.finish(outcome), Err)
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
    fn commit(&mut self, edits: Vec<Edit>) -> Result {
        if self.failure.is_none() && !edits.is_empty() {
            self.failure = self.writer.commit(&edits).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}

fn writer_died() -> StateError {
    StateError::Storage("the thread that writes it has stopped".into())
}
