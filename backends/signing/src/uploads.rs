//! Telling a run's own write from another's, after a conditional write was refused.

use aws_lc_rs::digest::{SHA256, digest};
use esker_store::{Result, StoredFile, Upload};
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

/// The answer to one conditional write.
pub enum Written {
    /// With the file's new tag.
    Stored(String),
    /// The condition did not hold. This is the error if the file turns out to be unchanged.
    Refused(Diagnostic),
}

impl Uploads {
    /// Stores a file and gives its tag, for a service that heeds conditions. `write` gets the tag to expect.
    pub async fn put<W, R>(
        &mut self,
        upload: &Upload<'_>,
        location: &str,
        mut write: impl FnMut(Option<String>) -> W,
        read: impl Fn() -> R,
    ) -> Result<Option<String>>
    where
        W: Future<Output = Result<Written>>,
        R: Future<Output = Result<Option<StoredFile>>>,
    {
        self.begin(upload.bytes);
        let mut expected = upload.replaces.map(String::from);
        let tag = loop {
            let refusal = match write(expected.clone()).await? {
                Written::Stored(tag) => break Some(tag),
                Written::Refused(refusal) => refusal,
            };
            let current = read().await?;
            match self.explain(current, expected.as_deref(), location)? {
                Refusal::AlreadyStored(tag) => break tag,
                Refusal::OwnEarlierWrite(tag) => expected = tag,
                Refusal::Unchanged => return Err(refusal),
            }
        };
        self.confirm();
        Ok(tag)
    }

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
            .detail("Esker has not overwritten the state")),
        }
    }
}

fn hash(bytes: &[u8]) -> Vec<u8> {
    digest(&SHA256, bytes).as_ref().into()
}
