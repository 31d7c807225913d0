//! Hashing a file while it is written, so that a provider of a gigabyte is not read a second time.

use std::borrow::Borrow;
use std::io::{self, Read, Write};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::thread::{self, Builder};

use sha2::{Digest, Sha256};

const CHUNK_BYTES: usize = 1 << 18;
const WAITING_CHUNKS: usize = 16;

pub struct Copied {
    pub bytes: u64,
    /// The SHA-256, in hexadecimal digits.
    pub sum: String,
}

/// A long stream is read, hashed and written on three threads, as each of those is about as much work.
pub fn copy(mut source: impl Read, mut target: impl Write + Send) -> io::Result<Copied> {
    let first = next_chunk(&mut source)?;
    if first.len() < CHUNK_BYTES {
        target.write_all(&first)?;
        return Ok(hash([first]));
    }
    thread::scope(|scope| {
        let [(to_writer, unwritten), (to_hasher, unhashed)] =
            [(); 2].map(|()| sync_channel::<Arc<Vec<u8>>>(WAITING_CHUNKS));
        let write = move || unwritten.into_iter().try_for_each(|chunk| target.write_all(&chunk));
        let writer = Builder::new().spawn_scoped(scope, write)?;
        let hasher = Builder::new().spawn_scoped(scope, || hash(unhashed))?;
        let mut chunk = Arc::new(first);
        // Sending fails if the writer has failed, and the writer has the error.
        while !chunk.is_empty()
            && to_writer.send(chunk.clone()).and_then(|()| to_hasher.send(chunk)).is_ok()
        {
            chunk = Arc::new(next_chunk(&mut source)?);
        }
        drop((to_writer, to_hasher));
        writer.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok(hasher.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// Only the last one is short.
fn next_chunk(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    source.take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
    Ok(chunk)
}

fn hash(chunks: impl IntoIterator<Item = impl Borrow<Vec<u8>>>) -> Copied {
    let (mut bytes, mut hash) = (0, Sha256::new());
    for chunk in chunks {
        hash.update(chunk.borrow());
        bytes += chunk.borrow().len() as u64;
    }
    Copied { bytes, sum: hex::encode(hash.finalize()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: usize = CHUNK_BYTES * (WAITING_CHUNKS + 3);

    #[test]
    fn a_copy_of_any_length_is_whole_and_has_its_hash() {
        for length in [0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, LONG] {
            let (source, mut target) =
                (Vec::from_iter((0..length).map(|at| (at % 251) as u8)), vec![]);
            let Copied { bytes, sum } = copy(&source[..], &mut target).unwrap();
            assert!(target == source, "{length}");
            assert_eq!((bytes, sum), (length as u64, hex::encode(Sha256::digest(&source))));
        }
    }

    #[test]
    fn a_failure_on_either_side_ends_the_copy() {
        struct Damaged;

        impl Read for Damaged {
            fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
                Err(io::ErrorKind::InvalidData.into())
            }
        }

        let failure = |outcome: io::Result<Copied>| outcome.err().map(|error| error.kind());
        let damaged = io::repeat(0).take(LONG as u64).chain(Damaged);
        assert_eq!(failure(copy(damaged, io::sink())), Some(io::ErrorKind::InvalidData));
        let full_disk = &mut [0; 10][..];
        assert_eq!(failure(copy(io::repeat(0), full_disk)), Some(io::ErrorKind::WriteZero));
    }
}
