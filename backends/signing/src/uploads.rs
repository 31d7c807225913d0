//! Telling a run's own write from another's, after a conditional write was refused.

use aws_lc_rs::digest::{SHA256, digest};
use esker_store::{Result, StoredFile};
use esker_value::Diagnostic;

/// The hashes of the uploads since the last one that is known to be stored. Any of them may have
/// arrived although its answer did not.
#[derive(Default)]
pub struct Uploads(Vec<Vec<u8>>);

/// Why a conditional write was refused, if nobody else has written. Each holds the file's tag.
pub enum Refusal {
    /// An earlier attempt has stored these very bytes.
    AlreadyStored(Option<String>),
    /// An earlier upload, which seemed to fail, has arrived.
    OwnEarlierWrite(Option<String>),
    /// The file is still the expected one.
    Unchanged,
}

impl Uploads {
    pub fn begin(&mut self, bytes: &[u8]) {
        self.0.push(hash(bytes));
    }

    pub fn confirm(&mut self) {
        self.0.clear();
    }

    /// `current` is what the store holds now. It is an error if somebody else wrote that.
    pub fn explain(
        &self,
        current: Option<StoredFile>,
        expected: Option<&str>,
        location: &str,
    ) -> Result<Refusal> {
        let (found, tag) = current.map(|it| (hash(&it.bytes), it.tag)).unzip();
        let tag = tag.flatten();
        match found {
            Some(found) if self.0.last() == Some(&found) => Ok(Refusal::AlreadyStored(tag)),
            _ if tag.as_deref() == expected => Ok(Refusal::Unchanged),
            Some(found) if self.0.contains(&found) => Ok(Refusal::OwnEarlierWrite(tag)),
            _ => Err(Diagnostic::error(format!(
                "Another program has changed the state at {location} since Esker read it"
            ))
            .detail("Esker has not overwritten it")),
        }
    }
}

fn hash(bytes: &[u8]) -> Vec<u8> {
    digest(&SHA256, bytes).as_ref().into()
}
