//! The plan file: a line that names the release, a checksum, and the plan in postcard's encoding.
//! Like Terraform's, it is for the release that wrote it and no other.

use std::io::{self, Write};

use postcard::ser_flavors::Flavor;

use crate::Plan;

const CHUNK_BYTES: usize = 256 << 10;
const MAGIC: &str = "esker plan ";
/// Raise the second part with any change to the plan's data within a release.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/7");

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanFileError {
    #[error("it is not a plan that Esker saved")]
    NotAPlan,
    #[error("a different release of Esker saved it")]
    OtherRelease,
    #[error("it is damaged or truncated")]
    Damaged,
}

/// Hands the bytes on in chunks, so that a large plan is not in memory twice.
struct Sink<'a> {
    chunk: Vec<u8>,
    sum: crc32fast::Hasher,
    out: &'a mut dyn Write,
    /// postcard's errors carry no cause.
    failure: &'a mut Option<io::Error>,
}

impl Sink<'_> {
    fn send(&mut self) -> postcard::Result<()> {
        self.sum.update(&self.chunk);
        *self.failure = self.out.write_all(&self.chunk).err();
        self.chunk.clear();
        self.failure.as_ref().map_or(Ok(()), |_| Err(postcard::Error::SerializeBufferFull))
    }
}

impl Flavor for Sink<'_> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.chunk.push(byte);
        Ok(())
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.chunk.extend_from_slice(bytes);
        if self.chunk.len() < CHUNK_BYTES { Ok(()) } else { self.send() }
    }

    fn finalize(mut self) -> postcard::Result<()> {
        self.send()?;
        self.chunk.extend(self.sum.clone().finalize().to_le_bytes());
        self.send()
    }
}

impl Plan {
    /// The bytes hold sensitive values in the clear.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut failure = None;
        let chunk = format!("{MAGIC}{FORMAT}\n").into_bytes();
        let sink = Sink { chunk, sum: crc32fast::Hasher::new(), out, failure: &mut failure };
        let written = postcard::serialize_with_flavor(self, sink);
        written.map_err(|error| failure.unwrap_or_else(|| io::Error::other(error)))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PlanFileError> {
        if !bytes.starts_with(MAGIC.as_bytes()) {
            return Err(PlanFileError::NotAPlan);
        }
        let checked = bytes
            .split_last_chunk()
            .filter(|(rest, sum)| crc32fast::hash(rest).to_le_bytes() == **sum);
        let (checked, _) = checked.ok_or(PlanFileError::Damaged)?;
        let body = checked.strip_prefix(format!("{MAGIC}{FORMAT}\n").as_bytes());
        postcard::from_bytes(body.ok_or(PlanFileError::OtherRelease)?)
            .map_err(|_| PlanFileError::Damaged)
    }
}
