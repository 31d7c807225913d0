//! Encrypting whole files: a state, a saved plan, or a record of a run's journal.

use crate::store::Result;

/// Every call blocks, and may come from any thread. Keys are made or fetched once, and then kept.
pub trait Cipher: Send + Sync {
    /// False if `seal` gives the contents back as they are.
    fn encrypts(&self) -> bool;

    /// If it encrypts, the result is JSON on one line. A state's serial and lineage stay in the clear.
    fn seal(&self, contents: Vec<u8>, state: Option<(u64, &str)>) -> Result<Vec<u8>>;

    /// It refuses a file that is not encrypted, unless a method allows that. The error's summary
    /// reads on from the file's name, as in "is encrypted with another key".
    fn open(&self, file: Vec<u8>) -> Result<Opened>;
}

pub struct Opened {
    pub contents: Vec<u8>,
    /// True if only a fallback could read it. The next apply then writes it again, even unchanged.
    pub is_outdated: bool,
}
